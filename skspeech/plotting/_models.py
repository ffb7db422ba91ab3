"""Getting at what a display shows, inside a Pipeline, a search or a wrapper."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.items import is_path
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from .._core.validation import check_audio
from ..augmentation import Augmented
from ..frontends import EfferentTransformer


def one_utterance(X: Any, rate: float | None) -> Sequences:
    """Return a path, an array or a container of one utterance as ``Sequences``."""
    is_bare = is_path(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "iuf")
    utterance = Sequences([X] if is_bare else X, rate)
    if len(utterance) != 1:
        raise ValueError(
            f"A display shows one utterance, but X holds {len(utterance)}. Pass X[[index]], "
            "which keeps the rate."
        )
    return utterance


def one_waveform(X: Any, sample_rate: float | None, model: Any = None) -> Any:
    """One utterance of audio in memory; a bare array may take the model's ``sample_rate``."""
    audio = check_audio(one_utterance(X, sample_rate))
    if (rate := audio.rate or getattr(steps_of(model)[0], "sample_rate", None)) is None:
        raise ValueError(
            "The sample rate of X is unknown, as it is a bare array. Pass sample_rate, a path, or "
            "Sequences of one utterance, as data[[index]] gives."
        )
    return check_audio(audio.with_items(audio, rate))


def steps_of(model: Any) -> list[Any]:
    """The estimators that data passes through, in order."""
    if isinstance(model, Pipeline):
        used = (step for _, step in model.steps if step not in (None, "passthrough"))
        return [inner for step in used for inner in steps_of(step)]
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if isinstance(model, Augmented):
        return steps_of(getattr(model, "estimator_", model.estimator))
    if isinstance(model, FrozenEstimator):
        return steps_of(model.estimator)
    return [model]


def find_step(
    model: Any, attributes: Sequence[str], wanted: str, *, first: bool = False
) -> tuple[list[Any], Any]:
    """The last (or first) step with one of these attributes, and the steps before it."""
    steps = steps_of(model)
    for index in range(len(steps))[:: 1 if first else -1]:
        step = steps[index]
        while step is not None and not any(hasattr(step, name) for name in attributes):
            step = getattr(step, "estimator_", None)
        if step is not None:
            check_is_fitted(step)
            return steps[:index], step
    check_is_fitted(model)
    names = ", ".join(type(step).__name__ for step in steps)
    raise TypeError(
        f"This display needs {wanted}, but the estimator has only {names}. If one of them "
        "combines several networks, pass one of those."
    )


def run_steps(steps: Sequence[Any], X: Utterances) -> Any:
    """Pass utterances through fitted steps, which must leave frames with a rate."""
    for step in steps:
        X = step.transform(X)
    if not isinstance(X, Sequences) or X[0].ndim != 2 or X.rate is None:
        raise ValueError(
            "This display needs frames with a frame rate. Pass audio and a Pipeline that starts "
            "with a front end and has no TimePooling, or Sequences of frames with their rate."
        )
    return X


def fitted_on(transformer: Any, X: Utterances) -> Any:
    """The transformer if it is fitted, or else a clone fitted on X."""
    try:
        check_is_fitted(transformer)
    except NotFittedError:
        return clone(transformer).fit(X)
    return transformer


def run_front_end(front_end: Any, audio: Utterances) -> tuple[Any, Array | None]:
    """Frames, and their channels' frequencies."""
    steps = steps_of(fitted_on(front_end, audio))
    if len(steps) == 1 and isinstance(steps[0], EfferentTransformer):
        ear = steps[0]._as_fitted()
        if ear.output == "cepstra":  # which would hide the channels
            steps = [
                clone(ear).set_params(output="spectrum", sample_rate=ear.sample_rate_).fit(audio)
            ]
    frames = run_steps(steps, audio)
    return frames, channel_frequencies(steps, frames[0].shape[1])


def channel_frequencies(steps: Sequence[Any], width: int) -> Array | None:
    """The frequency of each feature after these steps, if they still are a filterbank's."""
    front_ends = (step for step in steps if hasattr(step, "center_frequencies_"))
    frequencies = next((step.center_frequencies_ for step in front_ends), None)
    if frequencies is None or len(frequencies) != width:
        return None
    return None if any(getattr(s, "n_cepstra", None) == width for s in steps) else frequencies

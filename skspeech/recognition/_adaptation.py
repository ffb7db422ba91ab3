"""Fitting the acoustic model to one speaker."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._alignment.flat_start import first_speech_state
from .._alignment.mixtures import Mixtures
from .._alignment.speaker_transforms import TransformEstimator, apply_transform
from .._core.params import check_choice
from .._core.sequences import Sequences
from .._core.types import Array
from ._acoustics import Acoustics
from ._states import TRAINING_BEAM, StateModel

METHODS = ("fmllr", "input", "output", "all")
# The first pass is by a model that expects transformed features, so a second is much better.
_FMLLR_ROUNDS = 2


def check_methods(name: str, methods: Any) -> list[str]:
    """None, a method, or several to apply in turn."""
    if methods is None:
        return []
    listed = methods if isinstance(methods, list | tuple) else [methods]
    return [check_choice(name, method, METHODS) for method in listed]


def check_adaptable(methods: Sequence[str], estimator: Any, is_normalised: bool) -> None:
    if "fmllr" in methods and not is_normalised:
        raise ValueError(
            'Adapting by "fmllr" needs a model that was fitted with adaptation="fmllr". Fit it '
            'so, or adapt by "input".'
        )
    if set(methods) - {"fmllr"} and not hasattr(estimator, "adapt"):
        raise ValueError(
            f"{type(estimator).__name__} has no adapt method, which adaptation by {methods} "
            'needs. Use a network as estimator, or fit with adaptation="fmllr".'
        )


def adapt_acoustics(
    acoustics: Acoustics,
    frames: Sequences,
    transcribe: Callable[[Acoustics, Sequences], Sequence[Sequence[str]]],
    methods: Sequence[str],
    states: StateModel,
    mixtures: Mixtures | None,
) -> Acoustics:
    """Apply each method in turn, to the states of what ``transcribe`` says was spoken."""
    for method in methods:
        for _ in range(_FMLLR_ROUNDS if method == "fmllr" else 1):
            paths = states.align(acoustics, frames, transcribe(acoustics, frames), TRAINING_BEAM)
            labels = {
                i: path.tied(states.tying) for i, path in enumerate(paths) if path is not None
            }
            if method != "fmllr":
                acoustics = _adapt_network(acoustics, frames, labels, method)
            elif labels and mixtures is not None:
                codes = np.concatenate(list(labels.values()))
                acoustics = _adapt_features(
                    acoustics, frames[list(labels)], codes, states, mixtures
                )
    return acoustics


def _adapt_features(
    acoustics: Acoustics, frames: Sequences, codes: Array, states: StateModel, mixtures: Mixtures
) -> Acoustics:
    assert acoustics.projection is not None and acoustics.transform is not None
    first = first_speech_state(states.tying)
    speech = codes >= first
    if not speech.any():
        return acoustics
    values = np.concatenate([acoustics.projection(each) for each in frames])[speech]
    occupancy = np.exp(acoustics.log_priors) * (np.arange(states.tying.n_tied) >= first)
    estimator, transform = TransformEstimator(mixtures, occupancy), acoustics.transform
    for _ in range(3):
        components = mixtures.best_components(apply_transform(transform, values), codes[speech])
        transform = estimator.estimate(values, codes[speech], components, transform)
    return replace(acoustics, transform=transform)


def _adapt_network(
    acoustics: Acoustics, frames: Sequences, labels: dict[int, Array], method: str
) -> Acoustics:
    known = acoustics.trained
    labels = {index: each for index, each in labels.items() if np.isin(each, known).all()}
    if not labels:
        return acoustics
    features = acoustics.features(frames[list(labels)])
    adapted = acoustics.estimator.adapt(features, list(labels.values()), method=method)
    return replace(acoustics, estimator=adapted)

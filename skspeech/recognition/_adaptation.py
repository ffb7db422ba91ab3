"""Fitting the acoustic model to one speaker."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._alignment.pauses import mark_speech, without_long_pauses
from .._alignment.units import Transcripts
from .._core.params import check_choice
from .._core.sequences import Sequences
from .._core.types import Array
from ._acoustic_model import TRAINING_BEAM
from ._class_recogniser import ClassRecogniser
from ._hybrid_model import HybridModel
from ._recogniser import Recogniser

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


def adapt(
    recogniser: Recogniser[HybridModel] | ClassRecogniser,
    frames: Sequences,
    methods: Sequence[str],
    transcripts: Transcripts | None = None,
) -> HybridModel:
    """Apply each method in turn, to the states of the transcripts or else of a first pass."""
    model = recogniser.model
    check_adaptable(methods, model.scorer.estimator, model.scorer.speaker_model is not None)
    frames = without_long_pauses(mark_speech(frames, model.scorer.speech_threshold, transcripts))
    for method in methods:
        for _ in range(_FMLLR_ROUNDS if method == "fmllr" else 1):
            said = transcripts or replace(recogniser.first_pass(), model=model).transcribe(frames)
            paths = model.align(frames, said, TRAINING_BEAM)
            # Where a first pass found no words, it may have rejected speech, which is no pause.
            usable = [bool(transcripts or words) for words in said]
            labels = {
                i: path.tied(model.tying) for i, path in enumerate(paths) if path and usable[i]
            }
            if method == "fmllr":
                model = _adapt_features(model, frames, labels)
            else:
                model = adapt_network(model, frames, labels, method)
    return model


def adapt_network(
    model: HybridModel, frames: Sequences, labels: dict[int, Array], method: str
) -> HybridModel:
    """Train the network a little on the utterances that have ``labels``, by their index."""
    scorer = model.scorer
    known = {i: each for i, each in labels.items() if np.isin(each, scorer.trained_states).all()}
    if not known:
        return model
    features = scorer.features(frames[list(known)])
    network = scorer.estimator.adapt(features, list(known.values()), method=method)
    return model.with_scorer(estimator=network)


def _adapt_features(model: HybridModel, frames: Sequences, labels: dict[int, Array]) -> HybridModel:
    speaker_model = model.scorer.speaker_model
    if not labels or speaker_model is None:
        return model
    occupancy = np.exp(model.scorer.log_priors)
    occupancy[: model.tying.n_nonspeech] = 0
    tied_states = np.concatenate(list(labels.values()))
    adapted = speaker_model.adapted(frames[list(labels)], tied_states, occupancy)
    return model.with_scorer(speaker_model=adapted)

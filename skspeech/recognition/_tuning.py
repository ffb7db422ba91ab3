"""What is learned from held-out speech: the search's weights, and the confidences."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from .._alignment.units import Transcripts
from .._core.sequences import Sequences
from .._core.spelling import fold
from .._core.types import Array
from ._acoustic_model import SearchSettings
from ._calibration import calibrate
from ._confidence import ConfidenceModel
from ._recogniser import Recogniser

# The sentences that are ranked again, and the ratio of neighbouring weights on the grid.
_N_BEST, _WEIGHT_STEP = 50, 1.3
# In steps of the grid: how far from a search its sentences say anything.
_REACH = 2
_MAX_SEARCHES = 10


class TuningSet(NamedTuple):
    """Utterances that were not trained on, with their recogniser, which may be adapted to them."""

    recogniser: Recogniser
    frames: Sequences
    transcripts: Transcripts


def tune_confidences(
    confidence: ConfidenceModel, sets: Sequence[TuningSet], settings: SearchSettings
) -> ConfidenceModel:
    """Calibrate, and fit the weights to what a search with these settings gets right and wrong."""
    confidence = calibrate(confidence, [(each.recogniser.model, *each[1:]) for each in sets])
    if sets[0].recogniser.language.is_closed:
        return confidence
    found, are_right = [], []
    for recogniser, frames, transcripts in sets:
        found += (own := replace(recogniser, settings=settings).evidence(frames))
        for evidence, said in zip(own, transcripts, strict=True):
            edits = Levenshtein.editops([*map(fold, said)], [*map(fold, evidence.words)])
            wrong = {edit.dest_pos for edit in edits if edit.tag != "delete"}
            are_right += [index not in wrong for index in range(len(evidence.words))]
    return confidence.with_weights_for(found, np.array(are_right))


def tune(sets: Sequence[TuningSet], *, weight: bool, penalty: bool) -> SearchSettings:
    """Search once, and rank its sentences again on a grid of weights and penalties.

    Other weights may favour sentences that no search has found yet, so a new best point gets a
    search of its own, whose sentences join the others (as in minimum error rate training).

    Held-out speech has the noise of training, and any other noise adds words. So a penalty near 0
    goes up a step, if errors stay level there and are more a step below. A second step would lose
    faint and fast words.
    """
    start = sets[0].recogniser.settings
    if not (weight or penalty):
        return start

    def weights(point: tuple[int, int]) -> dict[str, float]:
        lm_weight = start.lm_weight * _WEIGHT_STEP ** point[0]
        word_penalty = start.word_penalty + point[1] * max(lm_weight, 1)
        return {"lm_weight": round(lm_weight, 2), "word_penalty": round(word_penalty, 2)}

    steps = range(-_REACH, _REACH + 1)
    offsets = list(product(steps if weight else [0], steps if penalty else [0]))
    best, searched = (0, 0), set[tuple[int, int]]()
    tables = [np.empty((0, 4)) for each in sets for _ in each.transcripts]
    while best not in searched:
        searched.add(best)
        found = [table for each in sets for table in _candidates(each, weights(best))]
        tables = [np.vstack(pair) for pair in zip(tables, found, strict=True)]
        near = {(a + da, b + db) for a, b in searched for da, db in offsets}
        grid = sorted(near if len(searched) < _MAX_SEARCHES else searched)
        errors = np.array([_errors(tables, **weights(point)) for point in grid])
        # Error counts are noisy, so each step away from the start has to earn its place.
        margin = 0.3 * np.sqrt(errors.min() + 1)
        best = grid[np.argmin(errors + margin * np.abs(grid).sum(axis=1))]
    lower, chosen, safer = (weights((best[0], best[1] + step)) for step in (-1, 0, 1))
    if penalty and chosen["word_penalty"] < chosen["lm_weight"] / 2:
        below, here, above = (_errors(tables, **each) for each in (lower, chosen, safer))
        chosen = safer if above <= here + margin and above < below else chosen
    return sets[0].recogniser.with_settings(**chosen).settings


def _candidates(data: TuningSet, weights: dict[str, float]) -> list[Array]:
    """For each utterance, rows of a sentence's acoustic score, LM score, words and errors."""

    def scored_as(words: Sequence[str]) -> Sequence[str]:
        """Where words are spelled, so many are wrong that only their letters show progress."""
        keys = [*map(fold, words)]
        return " ".join(keys) if data.recogniser.graph.spells else keys

    found = data.recogniser.with_settings(**weights).first_pass().sentences(data.frames, _N_BEST)
    tables = []
    for said, sentences in zip(data.transcripts, found, strict=True):
        rows = [
            (acoustic, lm, n_penalties, Levenshtein.distance(scored_as(said), scored_as(words)))
            for words, acoustic, lm, n_penalties in sentences
        ]
        tables.append(np.array(rows))
    return tables


def _errors(tables: Sequence[Array], lm_weight: float, word_penalty: float) -> float:
    factors = np.array([1, lm_weight, -word_penalty])
    return sum(table[(table[:, :3] @ factors).argmax(), 3] for table in tables)

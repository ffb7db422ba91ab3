"""How likely recognised words are to be right, and whether they were said at all.

A filler model competes with the words. It takes the best state at each frame, in any order, so
it fits any sound. A word's *deficit* is how far its score lies below the filler's, and its
*misfit* is its deficit a frame over that of a typical right word: about 1 if it was said.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from .._alignment.units import Transcripts
from .._core.params import check_fitted_array, check_number
from .._core.spelling import fold
from .._core.types import Array

# The misfit at which commands and other speech are equally likely, from development speakers. A
# filler of phones can follow any word, and so gains more on it than a filler of whole words.
_EVEN_MISFIT_OF_PHONES, _EVEN_MISFIT_OF_WORDS = 4.0, 2.2
# The odds of a command fall with this power of the misfit.
_STEEPNESS = 4.0
# A few frames say little, so each word's misfit is drawn towards 1 by this many.
_PRIOR_FRAMES = 10
_SUREST_SHARE = 0.999
# The weights of a word's features, in the order of ``_features``, and how far they may move.
_USUAL_WEIGHTS = (0.5, 0.45, -4.0, 0.0, 0.0, 0.0, 0.0)
_PRIOR_SPREAD = np.array([1.0, 0.3, 1.0, 0.3, 0.1, 0.1, 0.1])
# Those of an ordinary word, which the features are measured from.
_USUAL_FRAMES, _USUAL_LM_SCORE = 30, -4.0


class Evidence(NamedTuple):
    """What a search knows of a sentence's words, and of the sound between them."""

    words: list[str]
    shares: Array  # of the probability of the words at the same time
    deficits: Array
    n_frames: Array
    lm_scores: Array
    gap_deficit: float = 0.0
    n_gap_frames: int = 0


@dataclass(frozen=True)
class ConfidenceModel:
    """A logistic regression from a word's evidence to the probability that it is right."""

    typical_deficit: float
    weights: Sequence[float] = _USUAL_WEIGHTS

    @classmethod
    def checked(cls, saved: Mapping[str, Any]) -> "ConfidenceModel":
        return cls(
            check_number("typical_deficit", saved["typical_deficit"], above=0),
            check_fitted_array("weights", saved["weights"], (len(_USUAL_WEIGHTS),), float).tolist(),
        )

    def arrays(self) -> dict[str, Any]:
        return {"typical_deficit": self.typical_deficit, "weights": np.array(self.weights)}

    def confidences(self, evidence: Evidence) -> Array:
        return expit(self._features(evidence) @ self.weights)

    def probability_of_words(self, evidence: Evidence, *, whole_words: bool) -> float:
        """The probability that the sentence explains the sound, rather than the filler."""
        # Speech that the words leave to the pauses counts against them.
        left_out = max(0.0, evidence.gap_deficit - self.typical_deficit * evidence.n_gap_frames)
        misfit = self._misfit(evidence.deficits.sum() + left_out, evidence.n_frames.sum())
        even = _EVEN_MISFIT_OF_WORDS if whole_words else _EVEN_MISFIT_OF_PHONES
        return float(1 / (1 + (misfit / even) ** _STEEPNESS))

    def scaled_to(
        self, found: Sequence[Evidence], transcripts: Transcripts, factor: float = 1.0
    ) -> "ConfidenceModel":
        """With the typical deficit of the right words among these, times ``factor``."""
        rates = np.concatenate([each.deficits / each.n_frames for each in found])
        rates = rates[_are_right(found, transcripts) & (rates > 0)]
        return (
            replace(self, typical_deficit=factor * float(np.median(rates))) if len(rates) else self
        )

    def calibrated(self, found: Sequence[Evidence], transcripts: Transcripts) -> "ConfidenceModel":
        """Fitted to utterances that were not trained on. With few, it stays near the usual."""
        model = self.scaled_to(found, transcripts)
        features = np.concatenate([model._features(each) for each in found])
        signs = np.where(_are_right(found, transcripts), 1, -1)

        def loss(weights: Array) -> float:
            prior = np.square((weights - _USUAL_WEIGHTS) / _PRIOR_SPREAD).sum() / 2
            return prior - log_expit(signs * (features @ weights)).sum()

        return replace(model, weights=minimize(loss, _USUAL_WEIGHTS).x.round(3).tolist())

    def _features(self, evidence: Evidence) -> Array:
        odds = logit(np.clip(evidence.shares, 1 - _SUREST_SHARE, _SUREST_SHARE))
        surest, likely = logit(_SUREST_SHARE), evidence.lm_scores - _USUAL_LM_SCORE
        beside = np.pad(odds, 1, constant_values=surest)
        return np.column_stack(
            [
                np.ones_like(odds),
                odds,
                np.log(self._misfit(evidence.deficits, evidence.n_frames)),
                np.log(evidence.n_frames / _USUAL_FRAMES),
                likely,
                # An error tends to spoil its neighbours.
                np.append(likely, 0)[1:],
                np.minimum(beside[:-2], beside[2:]) - surest,
            ]
        )

    def _misfit(self, deficits: Array, n_frames: Array) -> Array:
        typical_frames = np.maximum(deficits, 0) / self.typical_deficit
        return (typical_frames + _PRIOR_FRAMES) / (n_frames + _PRIOR_FRAMES)


def _are_right(found: Sequence[Evidence], transcripts: Transcripts) -> Array:
    """For each word found, whether it is in its place in the transcript."""
    marks = []
    for evidence, said in zip(found, transcripts, strict=True):
        edits = Levenshtein.editops([*map(fold, said)], [*map(fold, evidence.words)])
        wrong = {edit.dest_pos for edit in edits if edit.tag != "delete"}
        marks += [index not in wrong for index in range(len(evidence.words))]
    return np.array(marks, dtype=bool)

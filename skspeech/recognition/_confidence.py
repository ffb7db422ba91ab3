"""How likely it is that a phone, a word or a sentence was said.

A filler competes with the words. It is the sum of all the states at each frame, so it fits any
sound. A *deficit* is how far a score lies below the filler's. What deficit a frame is usual
depends on the acoustic model and its features, so ``_calibration.py`` measures it, for right words
and for wrong ones.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit, ndtri
from scipy.stats import median_abs_deviation

from .._core.params import check_fitted_array, check_number
from .._core.types import Array

# Odds are even so far along from a right word's deficit to a wrong word's: further where the first
# is a larger share of the second, since such a model loses more to a new voice or room. They fall
# with this power of a deficit. All were chosen on development speakers of Arabic commands, FSDD and
# wake words, also in noise and rooms, with networks and with Gaussians.
_SHARES, _EVEN_PLACES, _SLOPE = (0.25, 0.4), (0.3, 0.6), 4.0
# A model has learned nothing if new words have this share of wrong ones' deficit. Chosen on half
# minutes of LibriSpeech's training speakers, with their own text and with another.
_UNLEARNED_SHARE = 0.9
# The deviation of a word's log deficit, as on AN4's held-out speakers.
_SPREAD = 0.4
_SUREST_SHARE = 0.999
# The weights of a word's features, in the order of ``_features``, and how far they may move.
_USUAL_WEIGHTS = (-1.5, 0.5, 0.5, 0.0, 0.0, 0.0, 0.0)
_PRIOR_SPREAD = np.array([1.0, 0.3, 0.6, 0.3, 0.1, 0.1, 0.1])
# With these, a word without rivals has the probability that its sound alone gives.
_GRAMMAR_WEIGHTS = (-0.5 * logit(_SUREST_SHARE), 0.5, 1.0, 0.0, 0.0, 0.0, 0.0)
# Those of an ordinary word, which the features are measured from.
_USUAL_FRAMES, _USUAL_LM_SCORE = 30, -4.0


class Evidence(NamedTuple):
    """What a search knows of a sentence's words, and of the sound between them."""

    words: list[str]
    shares: Array  # of the probability of the words at the same time
    deficits: Array
    n_frames: Array
    lm_scores: Array
    n_left_over: int = 0  # frames of speech that no word takes


@dataclass(frozen=True)
class ConfidenceModel:
    """The usual deficit a frame of right and of wrong words.

    ``weights`` are a logistic regression, which adds what a search knows of a word's rivals.
    """

    right: float = 1.0
    wrong: float = 5.0
    weights: Sequence[float] = _USUAL_WEIGHTS

    @classmethod
    def checked(cls, saved: Mapping[str, Any]) -> "ConfidenceModel":
        right, wrong = (check_number(name, saved[name], above=0) for name in ("right", "wrong"))
        weights = check_fitted_array("weights", saved["weights"], (len(_USUAL_WEIGHTS),), float)
        return cls(right, wrong, weights.tolist())

    @classmethod
    def measured(cls, right: float, wrong: float) -> "ConfidenceModel":
        """With the usual weights, in which the sound counts as two log-normal densities say."""
        model, weights = cls(right, wrong), np.array(_USUAL_WEIGHTS)
        weights[2] *= max(np.log(wrong / right), 0) / _SPREAD**2 / _SLOPE
        weights[0] -= weights[2] * model.log_odds(np.sqrt(right * wrong), 1)
        return replace(model, weights=weights.tolist())

    def arrays(self) -> dict[str, Any]:
        return vars(self) | {"weights": np.array(self.weights)}

    def for_a_grammar(self) -> "ConfidenceModel":
        """The weights were fitted to the many rivals of an n-gram model."""
        return replace(self, weights=_GRAMMAR_WEIGHTS)

    def among(self, transcripts: Sequence[Array]) -> "ConfidenceModel":
        """For these transcripts, which may have been trained on: their words' deficits and sizes.

        Training improves the fit of wrong words as much as that of right ones, so the threshold
        falls with the usual deficit, but not into the spread of the transcripts. A model that fails
        on new words has only learned its text by heart, which it can do with any text.
        """
        if not (transcripts := [each for each in transcripts if each.size]):
            return self
        usual = np.median(np.divide(*np.hstack(transcripts)))
        if self.right > _UNLEARNED_SHARE * self.wrong:
            return replace(self, right=usual / 2, wrong=usual / 2)
        logs = np.log([max(np.divide(*each.sum(axis=1)), 1e-3) for each in transcripts])
        high = np.exp(np.median(logs) + ndtri(0.95) * median_abs_deviation(logs, scale="normal"))
        scale = min(max(self._even - self.right + usual, high) / self._even, 1)
        return replace(self, right=scale * self.right, wrong=scale * self.wrong)

    def log_odds(self, deficits: ArrayLike, n_frames: ArrayLike) -> Array:
        """For right against wrong, by the sound alone. They are bounded, as a deficit may be 0."""
        return -_SLOPE * np.log(np.maximum(np.divide(deficits, n_frames) / self._even, 1 / 8))

    def probability_of_words(self, evidence: Evidence) -> float:
        """The probability that the sentence was said. Speech left over counts as wrong words."""
        # Half a command is no command, so a poor word weighs more than a good one, however short.
        rate = np.sqrt(np.mean(np.square(evidence.deficits / evidence.n_frames)))
        left_over = self.wrong * evidence.n_left_over / evidence.n_frames.sum()
        return float(expit(self.log_odds(np.hypot(rate, left_over), 1)))

    @property
    def _even(self) -> float:
        place = np.interp(self.right / self.wrong, _SHARES, _EVEN_PLACES)
        return min(self.right + place * (self.wrong - self.right), self.wrong)

    def confidences(self, evidence: Evidence) -> Array:
        return expit(self._features(evidence) @ self.weights)

    def with_weights_for(self, found: Sequence[Evidence], are_right: Array) -> "ConfidenceModel":
        """Fitted to the words of searches. With few, the weights stay near these."""
        features = np.concatenate([self._features(each) for each in found])
        signs = np.where(are_right, 1, -1)

        def loss(weights: Array) -> float:
            prior = np.square((weights - self.weights) / _PRIOR_SPREAD).sum() / 2
            return prior - log_expit(signs * (features @ weights)).sum()

        return replace(self, weights=minimize(loss, self.weights).x.round(3).tolist())

    def _features(self, evidence: Evidence) -> Array:
        odds = logit(np.clip(evidence.shares, 1 - _SUREST_SHARE, _SUREST_SHARE))
        surest, likely = logit(_SUREST_SHARE), evidence.lm_scores - _USUAL_LM_SCORE
        beside = np.pad(odds, 1, constant_values=surest)
        return np.column_stack(
            [
                np.ones_like(odds),
                odds,
                self.log_odds(evidence.deficits, evidence.n_frames),
                np.log(evidence.n_frames / _USUAL_FRAMES),
                likely,
                # An error tends to spoil its neighbours.
                np.append(likely, 0)[1:],
                np.minimum(beside[:-2], beside[2:]) - surest,
            ]
        )

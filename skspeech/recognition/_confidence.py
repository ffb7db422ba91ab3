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
from scipy.special import expit, log_expit, logit

from .._core.params import check_fitted_array, check_number
from .._core.types import Array

# A right word's deficit, as a share of a wrong word's. Below the first, a few speakers who fit very
# well would have all others rejected; above the second, a poor fit would switch rejection off.
# Above the last, the model cannot tell a new word from a wrong one.
_LEAST_SHARE, _MOST_SHARE, _UNLEARNED_SHARE = 0.2, 0.45, 0.85
_SUREST_SHARE = 0.999
# The weights of a word's features, in the order of ``_features``, and how far they may move.
_USUAL_WEIGHTS = (-1.5, 0.5, 0.5, 0.0, 0.0, 0.0, 0.0)
_PRIOR_SPREAD = np.array([1.0, 0.3, 0.3, 0.3, 0.1, 0.1, 0.1])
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
    """The median deficit a frame of right and of wrong words, and how steeply the odds change.

    ``weights`` are a logistic regression, which adds what a search knows of a word's rivals.
    """

    right: float = 1.0
    wrong: float = 5.0
    slope: float = 5.0
    weights: Sequence[float] = _USUAL_WEIGHTS

    @classmethod
    def checked(cls, saved: Mapping[str, Any]) -> "ConfidenceModel":
        right, wrong, slope = (
            check_number(name, saved[name], above=0) for name in ("right", "wrong", "slope")
        )
        weights = check_fitted_array("weights", saved["weights"], (len(_USUAL_WEIGHTS),), float)
        return cls(right, wrong, slope, weights.tolist())

    def arrays(self) -> dict[str, Any]:
        return vars(self) | {"weights": np.array(self.weights)}

    def for_a_grammar(self) -> "ConfidenceModel":
        """The weights were fitted to the many rivals of an n-gram model."""
        return replace(self, weights=_GRAMMAR_WEIGHTS)

    def among(self, usual: float) -> "ConfidenceModel":
        """For transcripts with this median deficit a frame, which may have been trained on.

        Even wrong words fit well then, so more is asked of all. A model that fails on new words has
        only learned its text by heart, which it can do with any text.
        """
        if self.right > _UNLEARNED_SHARE * self.wrong:
            return replace(self, right=_LEAST_SHARE * usual, wrong=usual)
        return replace(self, right=min(self.right, max(usual, _LEAST_SHARE * self.wrong)))

    def log_odds(self, deficits: ArrayLike, n_frames: ArrayLike) -> Array:
        """For right against wrong, by the sound alone."""
        rates = np.maximum(np.divide(deficits, n_frames), self.right / 4)
        return self.slope * np.log(np.sqrt(self.right * self.wrong) / rates)

    def probability_of_words(self, evidence: Evidence) -> float:
        """The probability that the sentence was said. Speech left over counts as wrong words."""
        share = np.clip(self.right / self.wrong, _LEAST_SHARE, _MOST_SHARE)
        bounded = replace(self, right=share * self.wrong)
        # Half a command is no command, so a poor word weighs more than a good one, however short.
        rate = np.sqrt(np.mean(np.square(evidence.deficits / evidence.n_frames)))
        left_over = self.wrong * evidence.n_left_over / evidence.n_frames.sum()
        return float(expit(bounded.log_odds(rate + left_over, 1)))

    def confidences(self, evidence: Evidence) -> Array:
        return expit(self._features(evidence) @ self.weights)

    def with_weights_for(self, found: Sequence[Evidence], are_right: Array) -> "ConfidenceModel":
        """Fitted to the words of searches. With few, the weights stay near the usual."""
        features = np.concatenate([self._features(each) for each in found])
        signs = np.where(are_right, 1, -1)

        def loss(weights: Array) -> float:
            prior = np.square((weights - _USUAL_WEIGHTS) / _PRIOR_SPREAD).sum() / 2
            return prior - log_expit(signs * (features @ weights)).sum()

        return replace(self, weights=minimize(loss, _USUAL_WEIGHTS).x.round(3).tolist())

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

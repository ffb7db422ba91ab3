"""Several recognisers as one, by confusion networks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._core.base import SequenceInputMixin, stores_parameters, tagged
from .._core.composition import NamedEstimators
from .._core.docstrings import FITTED, documented
from .._core.parallel import parallel_map
from .._core.params import check_integer
from .._core.types import Array, Utterances
from ..language._confusion import combine, consensus, from_hypothesis, from_nbest
from ._decoding import MAX_N_BEST, DecoderMixin, word_accuracy
from ._ensemble import check_weights
from ._functions import reach
from ._results import Hypothesis

_X = """X : utterances
    What the decoders take."""


@stores_parameters
@tagged(required=True)
class CombinedDecoder(SequenceInputMixin, NamedEstimators):
    """A vote among recognisers, word by word.

    Each recogniser's best sentences become a confusion network: a row of slots, each with the
    probabilities of its rival words. The networks are aligned and averaged, and each slot gives
    its likeliest word. It gains most from systems that are about equally good and err
    differently, such as those with different front ends.

    Parameters
    ----------
    decoders : list of (str, estimator)
        Decoders, or Pipelines that end in one, all taking the same X. Wrap one that is already
        fitted in ``FrozenEstimator``. ``set_params`` reaches them by name.
    weights : array-like of shape (n_decoders,), optional
        By default equal. The heaviest, or else the first, breaks ties.
    n_best : int, default=30
        Sentences from each decoder. With 1, the best words vote with their confidences (ROVER).
    n_jobs : int, optional
        Decoders that work at once.

    Attributes
    ----------
    decoders_ : list of estimators
        The fitted decoders.
    weights_ : ndarray of shape (n_decoders,)
        Their weights, which sum to 1.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import CombinedDecoder, FrameGMMClassifier, HybridHMMDecoder
    >>> from skspeech import MFCCTransformer, PLPTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> X, y = make_spoken_digits(30, n_classes=2, return_X_y=True)
    >>> mfcc = make_pipeline(MFCCTransformer(), HybridHMMDecoder(FrameGMMClassifier()))
    >>> plp = make_pipeline(PLPTransformer(), HybridHMMDecoder(FrameGMMClassifier()))
    >>> CombinedDecoder([("mfcc", mfcc), ("plp", plp)]).fit(X, y).score(X, y)
    1.0
    """

    _list_parameter = "decoders"

    decoders: Sequence[tuple[str, Any]]
    _: KW_ONLY
    weights: Any = None
    n_best: int = 30
    n_jobs: int | None = None

    @documented(_X, returns=FITTED)
    def fit(self, X: Utterances, y: Any) -> Self:
        """Train each decoder.

        Parameters
        ----------
        y : array-like of shape (n_utterances,)
            Transcripts: strings or lists of words.
        """
        decoders = [clone(decoder) for _, decoder in self._named_estimators()]
        weights = check_weights(self.weights, self.decoders)
        check_integer("n_best", self.n_best, at_least=1, at_most=MAX_N_BEST)
        self.decoders_ = parallel_map(lambda each: each.fit(X, y), decoders, n_jobs=self.n_jobs)
        self.weights_ = weights
        return self

    @documented(_X)
    def decode(self, X: Utterances, *, n_best: int = 1) -> list[Hypothesis]:
        """Recognise the words, with their times and confidences.

        Parameters
        ----------
        n_best : int, default=1
            Must be 1: a vote has no runners-up.

        Returns
        -------
        list of Hypothesis
            One for each utterance. No single path stands behind it, so its scores are NaN.
        """
        check_is_fitted(self)
        check_integer("n_best", n_best, at_least=1, at_most=1)
        weights = self._fitted_array("weights_", (len(self.decoders_),), float)
        hear = partial(_networks, X, self.n_best)
        systems = parallel_map(hear, self.decoders_, n_jobs=self.n_jobs)
        results = []
        for votes in zip(*systems, strict=True):
            words = consensus(combine([network for _, network in votes], weights.tolist()))
            unscored = Hypothesis(words, np.nan, np.nan, np.nan)
            results.append(replace(unscored, id=votes[0][0].id, duration=votes[0][0].duration))
        return results

    @documented(_X, like=DecoderMixin.predict)
    def predict(self, X: Utterances) -> Array:
        """Recognise the words."""
        return np.array([hypothesis.text for hypothesis in self.decode(X)], dtype=object)

    @documented(_X, like=DecoderMixin.score)
    def score(self, X: Utterances, y: Any, sample_weight: Any = None) -> float:
        """Word accuracy: 1 less the word error rate, pooled and blind to case and punctuation."""
        return word_accuracy(y, self.predict(X), sample_weight, normalize=True)


def _networks(X: Utterances, n_best: int, model: Any) -> list[tuple[Hypothesis, Any]]:
    decoder, X = reach(model, X, "decode")
    if n_best == 1 or isinstance(decoder, CombinedDecoder):
        return [(best, from_hypothesis(best.words)) for best in decoder.decode(X)]
    results = []
    for best in decoder.decode(X, n_best=n_best):
        listed = [best, *best.alternatives]
        words, scores = [each.words for each in listed], [each.score for each in listed]
        results.append((best, from_nbest(words, scores, 1 / decoder._recogniser().settings.scale)))
    return results

"""Any scikit-learn transformer, on frames."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from .._alignment.targets import frame_targets
from .._core.base import SequenceTransformer, stores_parameters, unchanged_on_error
from .._core.docstrings import FITTED, FRAMES, NAMES_IN, NAMES_OUT, NEW_FRAMES, documented
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from .._core.validation import Rows, batches_of_rows, check_frames


@stores_parameters
class FrameWise(MetaEstimatorMixin, SequenceTransformer):
    """Fit a table transformer on all frames, and apply it to each.

    Parameters
    ----------
    estimator : transformer
        Any scikit-learn transformer or Pipeline of them; it is cloned. One that needs y, such
        as ``LinearDiscriminantAnalysis``, gets a class for each frame: frame labels stand, a
        label per utterance becomes ``n_states`` ordered states, and transcripts are aligned.
    n_states : int, default=5
        States per label.
    lexicon : Lexicon, dict, path or "letters", optional
        Pronunciations for aligning transcripts, as in :class:`HybridHMMDecoder`.

    Attributes
    ----------
    estimator_ : transformer
        The fitted clone.
    n_features_in_ : int
        Features per input frame.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.decomposition import PCA
    >>> from skspeech import FrameWise
    >>> rng = np.random.default_rng(0)
    >>> utterances = [rng.normal(size=(20, 13)), rng.normal(size=(35, 13))]
    >>> FrameWise(PCA(4)).fit_transform(utterances)[1].shape
    (35, 4)
    """

    estimator: Any
    _: KW_ONLY
    n_states: int = 5
    lexicon: Any = None

    @documented(FRAMES, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Fit the transformer on the frames of all utterances.

        Parameters
        ----------
        y : array-like of shape (n_utterances,), optional
            A label, an array of frame labels or a transcript for each utterance. Ignored if
            the transformer needs none.
        """
        if not hasattr(self.estimator, "transform"):
            raise TypeError(f"estimator must have a transform method; got {self.estimator!r}.")
        with unchanged_on_error(self):
            rows = Rows.from_frames(check_frames(self, X, reset=True))
            codes = None
            if _needs_targets(self.estimator):
                codes = frame_targets(rows, y, n_states=self.n_states, lexicon=self.lexicon).codes
            # Stacked frames are nearly collinear, which is too much for solvers in float32.
            self.estimator_ = clone(self.estimator).fit(rows.values.astype(np.float64), codes)
        return self

    @documented(FRAMES, returns=NEW_FRAMES)
    def transform(self, X: Utterances) -> Sequences:
        """Transform each frame."""
        frames = check_frames(self, X, reset=False)
        results: list[Array] = []
        for rows in batches_of_rows(frames, np.float64):
            table = self.estimator_.transform(rows.values)
            results += rows.split(
                np.asarray(table.toarray() if issparse(table) else table, np.float32)
            )
        return frames.with_items(results)

    @available_if(lambda self: hasattr(self.estimator, "get_feature_names_out"))
    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output as the transformer does."""
        names = self._input_names(input_features)
        return self.estimator_.get_feature_names_out(names)


def _needs_targets(estimator: Any) -> bool:
    """Whether the estimator, or one nested in it, learns from y."""
    if isinstance(estimator, FrozenEstimator | type) or not hasattr(estimator, "__sklearn_tags__"):
        return False
    nested = (value for name, value in estimator.get_params().items() if "__" not in name)
    return get_tags(estimator).target_tags.required or any(map(_needs_targets, nested))

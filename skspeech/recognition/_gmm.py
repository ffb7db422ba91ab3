"""The Gaussian mixture frame classifier."""

from dataclasses import KW_ONLY
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._alignment.mixtures import Mixtures, fit_mixtures
from .._core.base import Estimator, stores_parameters, unchanged_on_error
from .._core.blas import single_blas_thread
from .._core.docstrings import FITTED, LABELS, ROWS, documented
from .._core.frame_classifier import FrameClassifierMixin
from .._core.params import check_flag, check_integer, check_number
from .._core.types import Array, Utterances
from .._core.validation import Rows, check_rows

MAX_COMPONENTS = 1024


@stores_parameters
class FrameGMMClassifier(FrameClassifierMixin, Estimator):
    """A mixture of diagonal Gaussians for each class of rows or frames.

    As the ``estimator`` of :class:`HybridHMMDecoder` it gives the classical GMM-HMM. Mixtures
    grow by splitting, so the fit needs no random numbers. Features should be nearly
    uncorrelated, as cepstra are.

    Parameters
    ----------
    n_components : int, default=8
        The most Gaussians for a class. A class has at most one for each 40 of its rows.
    max_iter : int, default=4
        Steps of expectation maximisation after each split.
    variance_floor : float, default=0.01
        The least variance, as a share of the feature's overall variance.
    warm_start : bool, default=False
        Whether ``fit`` starts from the last fit's mixtures, if the classes are the same.

    Attributes
    ----------
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the rows.
    weights_ : ndarray of shape (n_classes, n_components)
        The mixture weights; 0 where a class has fewer components.
    means_, variances_ : ndarray of shape (n_classes, n_components, n_features)
        The Gaussians.
    n_iter_ : int
        Steps run at the final size.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import FrameGMMClassifier
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> ring = np.hypot(*X.T) > 1
    >>> FrameGMMClassifier().fit(X, ring).score(X, ring) > 0.9
    True
    """

    _is_generative = True

    n_components: int = 8
    _: KW_ONLY
    max_iter: int = 4
    variance_floor: float = 0.01
    warm_start: bool = False

    @documented(ROWS, LABELS, returns=FITTED)
    def fit(self, X: Utterances, y: Any) -> Self:
        """Fit each class's mixture."""
        size = check_integer("n_components", self.n_components, at_least=1, at_most=MAX_COMPONENTS)
        n_iter = check_integer("max_iter", self.max_iter, at_least=1)
        floor = check_number("variance_floor", self.variance_floor, at_least=1e-6)
        warm = check_flag("warm_start", self.warm_start) and hasattr(self, "weights_")
        start, known = (self._mixtures, self.classes_) if warm else (None, ())
        with unchanged_on_error(self), single_blas_thread():
            rows = check_rows(self, X, reset=not warm)
            codes = self._fit_labels(rows, y)
            start = start if np.array_equal(known, self.classes_) else None
            fit = partial(fit_mixtures, n_iter=n_iter, variance_floor=floor)
            mixtures = fit(rows.values, codes, len(self.classes_), size, start=start)
            self.weights_, self.means_ = mixtures.weights, mixtures.means
            self.variances_, self._mixtures = mixtures.variances, mixtures
            self.class_prior_ = np.bincount(codes) / len(codes)
            self.n_iter_ = n_iter
        return self

    @property
    def context_frames_(self) -> tuple[int, int]:
        """Each frame is scored alone."""
        check_is_fitted(self)
        return 0, 0

    @cached_property
    def _mixtures(self) -> Mixtures:
        return Mixtures.checked(
            self.weights_, self.means_, self.variances_, len(self.classes_), self.n_features_in_
        )

    @single_blas_thread()
    def _row_log_proba(self, rows: Rows) -> Array:
        priors = self._fitted_array("class_prior_", (len(self.classes_),))
        scores = self._mixtures.log_likelihoods(rows.values)
        scores += np.log(priors)
        scores -= scores.max(axis=1, keepdims=True)
        scores -= np.log(np.exp(np.maximum(scores, -50)).sum(axis=1, keepdims=True))
        return scores

"""The time-delay network for whole utterances."""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.utils import get_tags

from .._core.base import stores_parameters, tagged
from .._core.docstrings import BY_CLASS, FRAMES, documented
from .._core.frame_classifier import UtteranceClassifierMixin
from .._core.labels import check_labels, encode_classes, label_matrix
from .._core.params import check_choice
from .._core.types import Array, Utterances
from .._core.validation import Rows
from .._engine.classes import class_indices
from .._engine.distortion import safe_feature_share
from .._engine.evidence import EvidenceMixin
from .._engine.layers import Dropout, Layer, Scale
from .._engine.losses import CLASS_LOSSES, BinaryCrossEntropy, CrossEntropy, Loss
from .._engine.time_layers import Pooling
from .._engine.training import Training
from ._time_delay import TimeDelayNetwork

_LABEL_SMOOTHING = 0.1


@stores_parameters
@tagged(multi_label=True)
class TDNNClassifier(UtteranceClassifierMixin, EvidenceMixin, TimeDelayNetwork):
    """A time-delay neural network: one label for an utterance of any length.

    Each layer applies the same weights to a window at every moment, and the last is pooled over
    time, so a pattern is recognised wherever it lies. The input needs no scaling and no deltas.
    Energies with a long upper tail, such as a raw cochleagram, are compressed by a cube root.
    A 2-D array is taken as one series of single values in each row.

    For several labels at once, give y as a matrix of 0 and 1 with a column for each label.
    ``transform`` gives an embedding of each utterance.

    Parameters
    ----------
    pooling : {"mean_max", "mean", "max", "integrate"}, default="mean_max"
        What the output layer reads of each unit of the last hidden layer. "integrate" is
        Waibel's: that layer has one unit for each class, the class's output reads that unit's
        mean alone, and windows do not reach beyond the utterance.
    loss : {"cross_entropy", "squared_error", "cfm"}, default="cross_entropy"
        Softmax cross-entropy with smoothed labels; or, on logistic outputs, squared error or the
        classification figure of merit. The last two do not give calibrated probabilities.
    distortion : float, default=1.0
        From 0 to 2, how much each utterance is changed at random in training: cropped, stretched,
        masked, and its features offset and, unless they are bands, mixed. This helps with new
        speakers and microphones. The mixing and offsets are scaled down where the classes differ
        only in a steady way, such as in level; see ``feature_distortion_``.
    frequency_shift : float, default=0
        The most channels by which training shifts an utterance up or down. Only for features in
        order of frequency, such as a filterbank or a cochleagram.
    weight_decay : float, "auto" or "evidence", default="auto"
        As in :class:`FrameMLPClassifier`. "auto" is 0.05; with blocks it is 800 over the number
        of steps, from 0.05 to 0.5.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, or the column numbers of a multilabel y.
    multilabel_ : bool
        Whether y was a matrix of labels.
    feature_distortion_ : float
        The strength of the mixing and offsets in training, from 0 to ``distortion``.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import MFCCTransformer, TDNNClassifier
    >>> from skspeech.datasets import make_spoken_digits
    >>> X, y = make_spoken_digits(60, n_classes=3, return_X_y=True)
    >>> model = make_pipeline(MFCCTransformer(), TDNNClassifier(max_iter=20, random_state=0))
    >>> model.fit(X[:45], y[:45]).score(X[45:], y[45:]) > 0.9
    True

    The network of Waibel and others (1989), for 15 frames of 16 bands and three classes:

    >>> import numpy as np
    >>> waibel = TDNNClassifier(
    ...     (8, 3), context=(3, 5), dilation=1, activation="logistic", pooling="integrate",
    ...     loss="squared_error", distortion=0, dropout=0, max_iter=1,
    ... ).fit(np.random.default_rng(0).normal(size=(3, 15, 16)), ["b", "d", "g"])
    >>> sum(weights.size for weights in waibel.coefs_ + waibel.intercepts_)
    521
    """

    hidden_layer_sizes: Any = "auto"
    _: KW_ONLY
    loss: str = "cross_entropy"

    @documented(FRAMES, returns=BY_CLASS)
    def predict_log_proba(self, X: Utterances) -> Array:
        """The natural logarithm of each class's probability."""
        network, loss = self._network, self._as_fitted()._loss()
        scores = self._outputs(network, self._check_rows(X, reset=False), loss.log_proba)
        scores = scores.astype(float)
        return scores if self.multilabel_ else log_softmax(scores, axis=1)

    @documented(FRAMES)
    def predict(self, X: Utterances) -> Array:
        """The most probable class, or after a multilabel fit each label that is likelier than not.

        Returns
        -------
        ndarray of shape (n_utterances,) or (n_utterances, n_classes)
            The labels, or a matrix of 0 and 1.
        """
        if getattr(self, "multilabel_", False):
            return (self.predict_proba(X) > 0.5).astype(int)
        return super().predict(X)

    def _fit_targets(self, rows: Rows, y: Any) -> Array:
        matrix = (
            label_matrix(y, rows.n_samples) if get_tags(self).classifier_tags.multi_label else None
        )
        self.multilabel_ = matrix is not None
        if matrix is None:
            self.classes_, codes = encode_classes(check_labels(y, rows.n_samples))
            return codes
        if self.class_weight is not None or self.loss != "cross_entropy":
            raise ValueError(
                'A multilabel y needs loss="cross_entropy" and no class_weight. To weigh its '
                "samples, pass sample_weight to fit."
            )
        self.classes_ = np.arange(matrix.shape[1])
        return matrix

    def _encode_targets(self, rows: Rows, y: Any) -> Array:
        if not self.multilabel_:
            return class_indices(check_labels(y, rows.n_samples), self.classes_)
        matrix = label_matrix(y, rows.n_samples)
        if matrix is None or matrix.shape[1] != len(self.classes_):
            raise ValueError(
                f"y_val must be a matrix of 0 and 1 with {len(self.classes_)} columns."
            )
        return matrix

    def _layers(self) -> dict[str, Layer]:
        n_classes = len(self.classes_)
        if check_choice("pooling", self.pooling, (*Pooling.KINDS, "integrate")) != "integrate":
            # Outputs start near the classes' mean share, where logistic ones are not saturated.
            return self._pooled_layers(n_classes, bias=-math.log(n_classes - 1))
        if self._sizes()[-1] != n_classes:
            raise ValueError(
                'pooling="integrate" needs one unit for each class in the last hidden layer, but '
                f"hidden_layer_sizes is {self._sizes()} and y has {n_classes} classes."
            )
        return {
            **self._hidden_layers(),
            "pooling": Pooling("mean", pads=False),
            "dropout": Dropout(self.dropout),
            # A logistic unit's range spans most of the output's.
            "output": Scale(weight=8, bias=-4),
        }

    def _loss(self) -> Loss:
        loss = CLASS_LOSSES[check_choice("loss", self.loss, CLASS_LOSSES)]
        if self.multilabel_:
            return BinaryCrossEntropy()
        return CrossEntropy(_LABEL_SMOOTHING) if loss is CrossEntropy else loss()

    def _feature_share(self, training: Training) -> float:
        classes = np.asarray(training.examples.targets)
        if self.multilabel_:  # each combination of labels is a class
            classes = np.unique(classes, axis=0, return_inverse=True)[1].ravel()
        return safe_feature_share(training.examples.rows, classes, training.network.scaling)

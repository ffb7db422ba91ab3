"""What the meta-estimators over time-delay networks share."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ..._core.base import Estimator, SequenceInputMixin
from ..._core.docstrings import BY_CLASS, FRAMES, documented
from ..._core.frame_classifier import UtteranceClassifierMixin
from ..._core.labels import check_labels, encode_classes
from ..._core.params import draw_seed
from ..._core.sequences import Sequences
from ..._core.types import Array, Seed, Utterances
from ..._core.validation import check_frames
from ..._engine.classes import class_indices
from ..._engine.estimator import check_sample_weight
from ..._engine.training import Training
from .._tdnn import TDNNClassifier

LABELS_AND_WEIGHTS = """y : array-like of shape (n_utterances,)
    The labels.
sample_weight : array-like of shape (n_utterances,), optional
    Each utterance's weight in the loss."""


def plan(
    net: TDNNClassifier,
    frames: Sequences,
    labels: Array,
    weights: Array,
    *,
    compress: bool | None = None,
    classes: Array | None = None,
) -> Training:
    """As the net would plan its own fit, from any weights that it has.

    Nets that are to be joined must ``compress`` alike, and those to be mixed need all ``classes``.
    """
    is_new = not hasattr(net, "weights_")
    rows = net._check_rows(frames, reset=is_new)
    if is_new:
        net._fit_input(rows, compress)
    net.classes_, net.multilabel_ = encode_classes(labels)[0] if classes is None else classes, False
    return net._plan(rows, class_indices(labels, net.classes_), weights)


class TDNNComposite(SequenceInputMixin, UtteranceClassifierMixin, Estimator):
    """A classifier of utterances that is built from copies of a ``TDNNClassifier``.

    A subclass defines ``predict_proba``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_features_in_ : int
        Features per frame.
    """

    random_state: Seed

    def _check_training_data(
        self, X: Utterances, y: Any, sample_weight: Any
    ) -> tuple[Sequences, Array, Array]:
        frames = check_frames(self, X, reset=True)
        labels = check_labels(y, len(frames))
        self.classes_ = encode_classes(labels)[0]
        weights = check_sample_weight(1 if sample_weight is None else sample_weight, len(frames))
        return frames, labels, weights

    def _template(self, name: str, default: TDNNClassifier) -> TDNNClassifier:
        """An unfitted copy of the parameter ``name``, with our seed if we have one."""
        given = getattr(self, name)
        if given is not None and not isinstance(given, TDNNClassifier):
            raise ValueError(f"{name} must be a TDNNClassifier or None; got {given!r}.")
        net: TDNNClassifier = clone(default if given is None else given)
        if self.random_state is not None:
            net.set_params(random_state=draw_seed(self.random_state))
        return net

    @documented(FRAMES, returns=BY_CLASS)
    def predict_log_proba(self, X: Utterances) -> Array:
        """The natural logarithm of each class's probability."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))

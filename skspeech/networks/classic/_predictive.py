"""The predictive acoustic model."""

from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from ..._core.base import SequenceInputMixin, stores_parameters
from ..._core.blas import single_blas_thread
from ..._core.params import check_integer, check_positive_array
from ..._core.types import Array, Floats
from ..._core.validation import Rows
from ..._engine.architecture import MAX_CONTEXT, check_sizes, hidden_layers
from ..._engine.arrays import Runs, replicate
from ..._engine.batches import Batch, Examples, forward_passes, require_context
from ..._engine.estimator import FrameNetworkClassifier
from ..._engine.layers import Dense, Layer, Parameter
from ..._engine.losses import SquaredError, log_softmax
from ..._engine.time_layers import TimeDelay, Trim
from ..._engine.training import Training

# A class's error variance is blended with that of all classes, which counts as this many frames.
_POOLED_FRAMES = 20
_MIN_VARIANCE = 1e-4


class HiddenControl(Layer):
    """Rectified units whose biases are chosen by each row's label."""

    def __init__(self, n_labels: int) -> None:
        super().__init__()
        self.n_labels = n_labels

    def build(self, n_inputs: int) -> int:
        self.biases = Parameter("coef", (self.n_labels, n_inputs), spread=0.3)
        return n_inputs

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._labels = runs.labels
        self._output = self._outputs(*runs.values.shape)
        np.add(runs.values, self.biases.value[runs.labels], out=self._output)
        return runs.with_values(np.maximum(self._output, 0, out=self._output))

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        gradient *= self._output > 0
        rows = np.arange(len(gradient))
        shape = self.n_labels, len(rows)
        membership = csr_array((np.ones_like(gradient[:, 0]), (self._labels, rows)), shape)
        self.biases.gradient[:] = membership @ gradient
        return gradient


class PredictionError(SquaredError):
    """Squared error against the last frame of each run."""

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        return super().__call__(outputs, batch._replace(targets=_last_frames(batch)))


@stores_parameters
class PredictiveNetwork(SequenceInputMixin, FrameNetworkClassifier):
    """An acoustic model that scores each class by how well it predicts the next frame.

    Levin's hidden-control network: one net predicts a frame from those before it and from a code
    for the class. The errors are taken as Gaussian, with a variance for each class and feature,
    and Bayes' rule gives posteriors, so a decoder takes it as it takes any frame classifier. It
    is not trained to tell classes apart, and it runs once for each class.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(128,)
        Rectified units in each hidden layer. The class sets the first layer's biases.
    context : int, default=1
        Past frames that the prediction is made from.
    dilation : int, default=5
        The distance in frames between them, and from the last of them to the predicted frame.
        Neighbouring frames overlap, more so with deltas, and predict each other in any class.

    Attributes
    ----------
    variances_ : ndarray of shape (n_classes, n_features)
        The mean squared prediction errors, on standardised features.
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the training frames.
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases. ``coefs_[1]`` holds a row of biases for each class.
    loss_curve_, validation_loss_curve_ : list of float
        Half the mean squared error in each epoch.

    Examples
    --------
    Two signals with the same values, which differ only in how one frame follows another.

    >>> import numpy as np
    >>> from skspeech import PredictiveNetwork
    >>> phases = np.arange(200)[:, None]
    >>> X, y = [np.sin(0.2 * phases), np.sin(2.9 * phases)], ["slow", "fast"]
    >>> net = PredictiveNetwork((16,), dilation=1, learning_rate_init=0.02, max_iter=20)
    >>> net.set_params(random_state=0).fit(X, y).predict(X).tolist()
    ['slow', 'fast']
    """

    _class_axes: ClassVar = {"control.biases": 0}
    class_weight = None

    hidden_layer_sizes: Any = (128,)
    _: KW_ONLY
    context: int = 1
    dilation: int = 5
    weight_decay: float = 0.01
    learning_rate_init: float = 0.005

    def _layers(self) -> dict[str, Layer]:
        first, *rest = check_sizes(self.hidden_layer_sizes, at_least=1)
        taps = check_integer("context", self.context, at_least=1, at_most=MAX_CONTEXT)
        gap = check_integer("dilation", self.dilation, at_least=1, at_most=MAX_CONTEXT // taps)
        past = TimeDelay(first, "identity", taps, gap, ahead=0)
        upper = hidden_layers(rest, [(1, 1)] * len(rest), "relu", 0)
        control = HiddenControl(len(self.classes_))
        lower = {"gap": Trim(gap, 0, from_end=True), "past": past, "control": control}
        return {**lower, **upper, "output": Dense(self.n_features_in_)}

    def _shown_layers(self) -> list[str]:
        # Above the layer that all classes share, activity depends on the class being tried.
        return ["past"]

    def _loss(self) -> Any:
        return PredictionError()

    @single_blas_thread()
    def _train(self, training: Training) -> None:
        super()._train(training)
        counts = np.zeros(len(self.classes_))
        squares = np.zeros((len(counts), self.n_features_in_))
        every_frame = replace(training.examples, chosen=None)
        for outputs, batch in forward_passes(training.network, every_frame):
            weights = batch.weights.astype(float) * len(batch.weights)
            errors = np.square(outputs.values - _last_frames(batch), dtype=np.float64)
            np.add.at(squares, batch.targets, errors * weights[:, None])
            np.add.at(counts, batch.targets, weights)
        squares += _POOLED_FRAMES * squares.sum(axis=0) / counts.sum()
        variances = squares / (counts[:, None] + _POOLED_FRAMES)
        self.variances_ = np.maximum(variances, _MIN_VARIANCE).astype(np.float32)
        self.class_prior_ = np.maximum(counts / counts.sum(), 1e-30).astype(np.float32)

    @single_blas_thread()
    def _row_log_proba(self, rows: Rows) -> Array:
        shared, controlled = self._network.split("past")
        controlled, n_classes = replicate(controlled), len(self.classes_)
        require_context(shared, rows)
        shape = n_classes, self.n_features_in_
        variances = check_positive_array("variances_", self.variances_, shape)
        priors = check_positive_array("class_prior_", self.class_prior_, (n_classes,))
        scores = np.empty((n_classes, rows.offsets[-1]), dtype=np.float32)
        for past, batch in forward_passes(shared, Examples(rows)):
            frames = _last_frames(batch)
            for code in range(n_classes):
                errors = controlled.forward(past._replace(labels=np.array([code])), None).values
                errors -= frames
                scores[code, batch.index] = np.square(errors, out=errors) @ (-0.5 / variances[code])
        return log_softmax(scores.T + np.log(priors) - np.log(variances).sum(axis=1) / 2)


def _last_frames(batch: Batch) -> Floats:
    return batch.inputs.values[batch.inputs.lengths.cumsum() - 1]

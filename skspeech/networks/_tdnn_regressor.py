"""The time-delay network that gives a number for each utterance."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_consistent_length

from .._core.base import stores_parameters, tagged
from .._core.docstrings import FRAMES, documented
from .._core.labels import require_y
from .._core.types import Array, Floats, Utterances
from .._core.validation import MAX_FEATURE_VALUE, Rows, check_values
from .._engine.layers import Layer
from .._engine.losses import Loss, SquaredError
from .._engine.scaling import standardisation
from ._time_delay import TimeDelayNetwork


@stores_parameters
@tagged(multi_output=True, poor_score=True)  # on a table, whose columns it takes for a series
class TDNNRegressor(RegressorMixin, TimeDelayNetwork):
    """A time-delay neural network: one number, or several, for an utterance of any length.

    It is the network of :class:`TDNNClassifier`, trained on the squared error. Use it for a
    rating, an age, a level of noise and the like. Neither X nor y needs scaling. Pooling forgets
    how long the utterance was, so the network cannot count.

    Parameters
    ----------
    pooling : {"mean_max", "mean", "max"}, default="mean_max"
        What the output layer reads of each unit of the last hidden layer.
    distortion : float, default=1.0
        From 0 to 2, how much each utterance is cropped, stretched and masked at random in
        training. Its features are left as they are, since a number often lies in their level.

    Attributes
    ----------
    target_mean_, target_scale_ : ndarray of shape (n_outputs,)
        The targets' standardisation.
    y_ndim_ : int
        The dimensions of y, and so of a prediction: 1 or 2.
    loss_curve_, validation_loss_curve_ : list of float
        Half the mean squared standardised error in each epoch.

    Examples
    --------
    The target is the frequency of a noisy oscillation.

    >>> import numpy as np
    >>> from skspeech import TDNNRegressor
    >>> rng = np.random.default_rng(0)
    >>> y = rng.uniform(0.2, 1.2, 100)
    >>> X = [np.sin(each * np.arange(40))[:, None] + rng.normal(0, 0.1, (40, 1)) for each in y]
    >>> net = TDNNRegressor(max_iter=15, random_state=0).fit(X[:80], y[:80])
    >>> net.score(X[80:], y[80:]) > 0.9
    True
    """

    class_weight, frequency_shift = None, 0

    hidden_layer_sizes: Any = "auto"

    @documented(FRAMES)
    def predict(self, X: Utterances) -> Array:
        """Estimate the targets.

        Returns
        -------
        ndarray of shape (n_utterances,) or (n_utterances, n_outputs)
            In the units of y.
        """
        outputs = self._outputs(self._network, self._check_rows(X, reset=False))
        scale = self._fitted_array("target_scale_", outputs.shape[1:], float)
        mean = self._fitted_array("target_mean_", outputs.shape[1:], float)
        estimates = outputs * scale + mean
        return estimates[:, 0] if self.y_ndim_ == 1 else estimates

    def _fit_targets(self, rows: Rows, y: Any) -> Floats:
        targets = _check_numbers(rows, y)
        if not hasattr(self, "weights_"):
            columns = targets.reshape(len(targets), -1)
            self.target_mean_ = columns.mean(axis=0)
            self.target_scale_ = standardisation([columns - self.target_mean_])[1].astype(float)
            self.y_ndim_ = targets.ndim
        return self._encode_targets(rows, targets)

    def _encode_targets(self, rows: Rows, y: Any) -> Floats:
        columns = _check_numbers(rows, y).reshape(rows.n_samples, -1)
        if columns.shape[1] != len(self.target_mean_):
            raise ValueError(
                f"y has {columns.shape[1]} columns, but the network has "
                f"{len(self.target_mean_)} outputs."
            )
        return ((columns - self.target_mean_) / self.target_scale_).astype(np.float32)

    def _layers(self) -> dict[str, Layer]:
        return self._pooled_layers(len(self.target_mean_), bias=0)

    def _loss(self) -> Loss:
        return SquaredError()


def _check_numbers(rows: Rows, y: Any) -> Array:
    require_y(y, "TDNNRegressor")
    targets = check_array(y, ensure_2d=False, dtype=float, input_name="y")
    check_consistent_length(rows.lengths, targets)
    check_values(targets, "y", MAX_FEATURE_VALUE)
    return targets

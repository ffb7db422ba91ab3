"""The feed-forward frame classifier."""

from dataclasses import KW_ONLY
from typing import Any

from .._core.base import stores_parameters
from .._core.validation import Rows
from .._engine.architecture import check_sizes, check_windows, hidden_layers, upper_stride
from .._engine.batches import Examples
from .._engine.layers import Layer, with_rounding
from .._engine.time_layers import TimeDelay
from ._acoustic import AcousticNetwork

# Neighbouring outputs share the work of time-delay layers, but make a batch less varied.
_OUTPUTS_PER_RUN = 16


@stores_parameters
class FrameMLPClassifier(AcousticNetwork):
    """A multi-layer perceptron that classifies each frame from a window around it.

    It can be a recogniser's acoustic model. The window is gathered for each batch, so
    memory does not grow with ``context``. With a context for several layers it is a time-delay
    network over frames. On a 2-D table it is a plain perceptron. ``transform`` gives the log
    posteriors, floored at -20, as tandem features for a later step.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(256, 256)
        Units in each hidden layer.
    context : int or tuple of int, default=11
        Frames in the first layer's window, or in each layer's from the first. The edge frames
        stand in for those beyond the utterance. A table has no context.
    dilation : int or tuple of int, default=1
        The distance in frames between a window's taps, likewise.

    Attributes
    ----------
    coefs_ : list of ndarray of shape (n_taps, n_inputs, n_units)
        Each layer's weights, earliest frame first. The first act on standardised input.
    intercepts_ : list of ndarray of shape (n_units,)
        Each layer's biases.
    weight_precisions_ : ndarray of shape (n_layers,)
        With ``weight_decay="evidence"``, the inverse variance of each layer's prior.
    uses_context_ : bool
        False after a fit on a table.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import FrameMLPClassifier
    >>> rng = np.random.default_rng(0)
    >>> labels = [np.repeat([0, 1, 2], n) for n in (20, 30, 40)]
    >>> frames = [each[:, None] + rng.normal(0, 0.3, (len(each), 4)) for each in labels]
    >>> net = FrameMLPClassifier((32,), max_iter=20, random_state=0).fit(frames, labels)
    >>> net.predict_frame_log_proba(frames)[0].shape
    (60, 3)
    >>> net.score(frames, labels) > 0.9
    True
    """

    hidden_layer_sizes: Any = (256, 256)
    _: KW_ONLY
    context: Any = 11
    dilation: Any = 1
    activation: str = "relu"
    dropout: float = 0.1

    def _fit_input(self, rows: Rows) -> None:
        super()._fit_input(rows)
        self.uses_context_ = rows.sequences is not None

    def _windows(self) -> list[tuple[int, int]]:
        """The window of each layer, the output layer's included."""
        n_layers = len(check_sizes(self.hidden_layer_sizes)) + 1
        windows = check_windows(self.context, self.dilation, n_layers)
        return windows if self.uses_context_ else [(1, 1)] * n_layers

    def _layers(self) -> dict[str, Layer]:
        sizes, windows = check_sizes(self.hidden_layer_sizes), self._windows()
        layers = hidden_layers(sizes, windows, self.activation, self.dropout)
        layers["output"] = TimeDelay(len(self.classes_), "identity", *windows[-1])
        return with_rounding(layers)

    def _examples(self, rows: Rows, **fields: Any) -> Examples:
        if stride := upper_stride(self._windows()):
            return Examples(rows, run_length=_OUTPUTS_PER_RUN, stride=stride, **fields)
        return Examples(rows, **fields)

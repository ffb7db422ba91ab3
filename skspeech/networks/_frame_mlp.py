"""The feed-forward frame classifier."""

from dataclasses import KW_ONLY
from typing import Any

from .._core.base import stores_parameters
from .._core.types import Seed
from .._core.validation import Rows
from .._engine.architecture import check_sizes, check_windows, hidden_layers, upper_stride
from .._engine.batches import Examples
from .._engine.layers import Layer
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
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        Of the hidden units.
    dropout : float, default=0.1
        The share of hidden units that is silenced in each training step.
    weight_decay : float or "evidence", default=0.05
        AdamW's decoupled weight decay. "evidence" puts a Gaussian prior on each layer's weights
        instead, and sets its strength after each epoch by MacKay's evidence rule.
    learning_rate_init : float, default=0.002
        The peak learning rate. The rate rises to it in the first 5% of training and then falls
        linearly to zero.
    batch_size : int or "auto", default="auto"
        Frames in each step. "auto" is 256, or fewer on small data.
    max_iter : int or "auto", default="auto"
        Epochs. "auto" is 8, or up to 200 where that would be under 1,000 steps.
    early_stopping : bool, default=False
        Whether to stop when the validation loss stalls, and keep the best epoch's weights.
    validation_fraction : float, default=0.1
        The share that ``early_stopping`` holds out: whole speakers where there are at least
        three, else whole utterances, or rows of a table; but never all of a class.
    n_iter_no_change : int, default=5
        Epochs without a better validation loss before stopping, but at least 200 steps. The rate
        then falls to zero over this many more epochs.
    class_weight : dict or "balanced", optional
        Each class's weight in the loss.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the last fit's weights, with a new learning-rate schedule.
        The classes may change: those that stay keep their output weights.
    random_state : int or RandomState, optional
        Seeds the weights, the order of the data and the validation split.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    label_unit_ : {"frame", "utterance"}
        What y labelled, and so what ``predict`` labels.
    coefs_ : list of ndarray of shape (n_taps, n_inputs, n_units)
        Each layer's weights, earliest frame first. The first act on standardised input.
    intercepts_ : list of ndarray of shape (n_units,)
        Each layer's biases.
    weights_ : dict of ndarray
        The same arrays by name, such as "hidden1.coef" and "output.intercept".
    context_frames_ : tuple of int
        How many frames before and after its own an output depends on.
    mean_, scale_ : ndarray of shape (n_features,)
        The input's standardisation.
    weight_precisions_ : ndarray of shape (n_layers,)
        With ``weight_decay="evidence"``, the inverse variance of each layer's prior.
    uses_context_ : bool
        False after a fit on a table.
    loss_curve_, validation_loss_curve_ : list of float
        The mean loss in each epoch, in nats; the second is empty without validation data.
    n_iter_ : int
        Epochs run.
    n_features_in_ : int
        Features per frame.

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
    weight_decay: float | str = 0.05
    learning_rate_init: float = 0.002
    batch_size: int | str = "auto"
    max_iter: int | str = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    class_weight: Any = None
    warm_start: bool = False
    random_state: Seed = None
    verbose: int = 0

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
        hidden = hidden_layers(sizes, windows, self.activation, self.dropout)
        return {**hidden, "output": TimeDelay(len(self.classes_), "identity", *windows[-1])}

    def _examples(self, rows: Rows, **fields: Any) -> Examples:
        if stride := upper_stride(self._windows()):
            return Examples(rows, run_length=_OUTPUTS_PER_RUN, stride=stride, **fields)
        return Examples(rows, **fields)

"""The recurrent frame classifier."""

from dataclasses import replace
from typing import Any

from .._core.base import SequenceInputMixin
from .._core.params import check_choice, check_flag, check_integer
from .._core.types import Array, Seed
from .._engine.architecture import MAX_CONTEXT, check_sizes
from .._engine.batches import Examples
from .._engine.classifier import find_labels
from .._engine.layers import Dense, Dropout, Layer
from .._engine.recurrent import CELLS
from .._engine.time_layers import TimeDelay, Trim
from ._adaptation import AdaptableClassifier
from ._tandem import TandemMixin

# Gradients flow back through a run's targets and through the frames that warm up its state.
_OUTPUTS_PER_RUN = 32
_WARM_UP_FRAMES = 8


class FrameRNNClassifier(SequenceInputMixin, TandemMixin, AdaptableClassifier):
    """A recurrent network that classifies each frame from its past and a few frames ahead.

    Robinson's acoustic model: the output at frame ``t + delay`` is trained on the label of frame
    ``t``, and is shifted back for you. Training unrolls stretches of 32 frames. In prediction the
    state starts afresh every 1,024 frames, from the 8 frames before.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(192,)
        State units in each recurrent layer.
    cell : {"gru", "logistic"}, default="gru"
        Gated recurrent units, or Robinson's logistic state units, which cost a third as much.
    delay : int, default=6
        Frames of look-ahead. A frame's posterior depends on no later input.
    feedback : bool, default=False
        Whether the last frame's posteriors are an input of the top recurrent layer.
    dropout, weight_decay, learning_rate_init, batch_size, max_iter, early_stopping
        As in :class:`FrameMLPClassifier`.
    validation_fraction, n_iter_no_change, class_weight, warm_start, random_state, verbose
        As in :class:`FrameMLPClassifier`.

    Attributes
    ----------
    coefs_ : list of ndarray
        For each layer its input weights, of shape (1, n_inputs, n_gates * n_units), and its
        recurrent weights; then any feedback weights; then the output weights.
    intercepts_ : list of ndarray
        Each layer's biases.
    classes_, label_unit_, mean_, scale_, loss_curve_, validation_loss_curve_, n_iter_
        As in :class:`FrameMLPClassifier`.
    n_features_in_ : int
        Features per frame.

    Examples
    --------
    The label is the sign that the input had three frames before.

    >>> import numpy as np
    >>> from skspeech import FrameRNNClassifier
    >>> frames = np.random.default_rng(0).choice([-1.0, 1.0], (20, 100, 1))
    >>> labels = list(np.roll(frames[:, :, 0] > 0, 3, axis=1))
    >>> net = FrameRNNClassifier((16,), delay=0, learning_rate_init=0.03, max_iter=30)
    >>> net.set_params(random_state=0).fit(frames, labels).score(frames, labels) > 0.95
    True
    """

    _auto_batch_size = 512

    def __init__(
        self,
        hidden_layer_sizes: Any = (192,),
        *,
        cell: str = "gru",
        delay: int = 6,
        feedback: bool = False,
        dropout: float = 0.1,
        weight_decay: float | str = 0.05,
        learning_rate_init: float = 0.005,
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.cell = cell
        self.delay = delay
        self.feedback = feedback
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.learning_rate_init = learning_rate_init
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    def _layers(self) -> list[Layer]:
        sizes = check_sizes(self.hidden_layer_sizes, at_least=1)
        cell = CELLS[check_choice("cell", self.cell, CELLS)]
        delay = check_integer("delay", self.delay, at_least=0, at_most=MAX_CONTEXT)
        output = Dense(len(self.classes_))
        fed_back = output if check_flag("feedback", self.feedback) else None
        layers: list[Layer] = []
        for depth, size in enumerate(sizes, start=1):
            drive = TimeDelay(cell.n_gates * size)
            drive.has_units = False
            state = cell(size, fed_back if depth == len(sizes) else None)
            layers += [drive, state, Dropout(self.dropout)]
        return [*layers, Trim(_WARM_UP_FRAMES, delay), output]

    def _carry_outputs_over(self, old_classes: Array, old_width: int) -> None:
        super()._carry_outputs_over(old_classes, old_width)
        if self.feedback and len(self.coefs_[-2]) == len(old_classes):
            places = find_labels(self.classes_, old_classes)
            fed_back = self.coefs_[-2][places] * (places >= 0)[:, None]
            self.coefs_ = [*self.coefs_[:-2], fed_back, self.coefs_[-1]]

    def _cut(self, examples: Examples) -> Examples:
        return replace(examples, run_length=_OUTPUTS_PER_RUN)

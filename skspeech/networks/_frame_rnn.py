"""The recurrent frame classifier."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from .._core.base import SequenceInputMixin, stores_parameters
from .._core.params import check_choice, check_flag, check_integer
from .._core.types import Floats
from .._core.validation import Rows
from .._engine.architecture import MAX_CONTEXT, check_sizes
from .._engine.arrays import Runs
from .._engine.batches import Examples
from .._engine.layers import Dense, Dropout, Layer, Parameter
from .._engine.losses import log_softmax
from .._engine.recurrent import CELLS, Cell, Recurrent
from .._engine.time_layers import TimeDelay, Trim
from ._acoustic import AcousticNetwork

# Gradients flow back through a run's targets and through the frames that warm up its state.
_OUTPUTS_PER_RUN = 32
_WARM_UP_FRAMES = 8
# A state has no reason to remember more than training unrolls, and fades soon after that.
_MEMORY_FRAMES = 2 * (_OUTPUTS_PER_RUN + _WARM_UP_FRAMES)


class PosteriorFeedback(Recurrent):
    """State units that also read the posteriors that ``output`` makes of their last states."""

    def __init__(self, n_units: int, cell: Cell, output: Dense) -> None:
        super().__init__(n_units, cell)
        self._output = output

    def build(self, n_inputs: int) -> int:
        super().build(n_inputs)
        self.class_coef = Parameter("coef", (self._output.n_units, n_inputs), spread=0.1)
        return self.n_units

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._posteriors = np.zeros((len(runs.values), self._output.n_units), dtype=np.float32)
        return super().forward(runs, rng)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        self._by_scores = np.zeros_like(self._posteriors)
        result = super().backward(gradient, propagate)
        np.matmul(self._posteriors.T, self._gates, out=self.class_coef.gradient)
        # The output layer lies above, so it has already written its own share.
        self._output.coef.gradient += self._lasts.T @ self._by_scores
        self._output.intercept.gradient += self._by_scores.sum(axis=0)
        return result

    def _recur(self, now: slice) -> None:
        super()._recur(now)
        scores = self._lasts[now] @ self._output.coef.value + self._output.intercept.value
        np.exp(np.maximum(log_softmax(scores), -30), out=self._posteriors[now])
        self._gates[now] += self._posteriors[now] @ self.class_coef.value

    def _recur_back(self, now: slice) -> Floats:
        posteriors = self._posteriors[now]
        pull = posteriors * (self._gates[now] @ self.class_coef.value.T)
        self._by_scores[now] = pull - posteriors * pull.sum(axis=1, keepdims=True)
        return super()._recur_back(now) + self._by_scores[now] @ self._output.coef.value.T


@stores_parameters
class FrameRNNClassifier(SequenceInputMixin, AcousticNetwork):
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
    batch_size : int or "auto", default="auto"
        Frames in each step. "auto" is 512, or fewer on small data.

    Attributes
    ----------
    coefs_ : list of ndarray
        For each layer its input weights, of shape (1, n_inputs, n_gates * n_units), and its
        recurrent weights; then any feedback weights; then the output weights.
    intercepts_ : list of ndarray
        Each layer's biases.
    context_frames_ : tuple of int
        The frames before an output that matter in practice, 80, and the ``delay``.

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
    _class_axes: ClassVar = {**AcousticNetwork._class_axes, "feedback.class_coef": 0}

    hidden_layer_sizes: Any = (192,)
    _: KW_ONLY
    cell: str = "gru"
    delay: int = 6
    feedback: bool = False
    dropout: float = 0.1
    learning_rate_init: float = 0.005

    @property
    def context_frames_(self) -> tuple[int, int]:
        """How many frames before and after its own an output depends on, in practice."""
        return _MEMORY_FRAMES, self._network.after

    def _layers(self) -> dict[str, Layer]:
        sizes = check_sizes(self.hidden_layer_sizes, at_least=1)
        cell = CELLS[check_choice("cell", self.cell, CELLS)]
        delay = check_integer("delay", self.delay, at_least=0, at_most=MAX_CONTEXT)
        output = Dense(len(self.classes_))
        layers: dict[str, Layer] = {}
        for depth, size in enumerate(sizes, start=1):
            layers[f"gates{depth}"] = gates = TimeDelay(cell.n_gates * size)
            gates.has_units = False
            if check_flag("feedback", self.feedback) and depth == len(sizes):
                layers["feedback"] = PosteriorFeedback(size, cell, output)
            else:
                layers[f"recurrent{depth}"] = Recurrent(size, cell)
            layers[f"dropout{depth}"] = Dropout(self.dropout)
        return {**layers, "delay": Trim(_WARM_UP_FRAMES, delay), "output": output}

    def _examples(self, rows: Rows, **fields: Any) -> Examples:
        return Examples(rows, run_length=_OUTPUTS_PER_RUN, **fields)

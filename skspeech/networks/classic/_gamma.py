"""The frame classifier with a gamma-filter memory."""

import numpy as np
from scipy.special import expit, gammaln, xlogy

from ..._core.base import SequenceInputMixin
from ..._core.docstrings import documented
from ..._core.types import Array, Floats
from ..._engine.arrays import Runs
from ..._engine.layers import Layer, Parameter
from ..._engine.time_layers import TimeDelay, Windows
from .._frame_mlp import FrameMLPClassifier

# The filter reads this many frames for each tap, which bounds the depth that it can learn.
_FRAMES_PER_TAP = 4


class GammaMemory(Layer):
    """The taps of a gamma filter with a learned rate, from a window of ``span`` frames.

    Each tap follows the one before it: x_k(t) = (1 - rate) x_k(t - 1) + rate x_k-1(t - 1). The
    filter starts at rest on the window's first frame. The deepest tap comes first.
    """

    # One weight must travel as far as thousands do together, so its steps are magnified.
    _LEVERAGE = 4.0

    def __init__(self, taps: int, span: int) -> None:
        super().__init__()
        self.taps, self.span = taps, span

    def build(self, n_inputs: int) -> int:
        self.logit = Parameter("intercept", (1,), centre=1 / self._LEVERAGE)
        return n_inputs // self.span * self.taps

    @property
    def rate(self) -> float:
        return float(expit(self._LEVERAGE * self.logit.value[0]))

    def responses(self) -> tuple[Array, Array]:
        """Each tap's weight on each frame of the window, and its derivative in the rate."""
        # A frame reaches tap k after n steps when its k-th move, of chance `rate`, is the n-th.
        order, lag = np.arange(1, self.taps)[:, None], np.arange(self.span)
        waits, rate = np.maximum(lag - order, 0), min(self.rate, 1 - 1e-9)
        ways = np.where(lag >= order, gammaln(order + waits) - gammaln(waits + 1), -np.inf)
        chance = np.exp(ways - gammaln(order) + xlogy(order, rate) + xlogy(waits, 1 - rate))
        weights = np.vstack([lag == 0, chance])
        slopes = np.vstack([0 * lag, chance * (order / max(rate, 1e-9) - waits / (1 - rate))])
        weights[:, -1] += 1 - weights.sum(axis=1)
        slopes[:, -1] -= slopes.sum(axis=1)
        return np.flip(weights).astype(np.float32), np.flip(slopes).astype(np.float32)

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._weights, self._slopes = self.responses()
        self._input = runs.values.reshape(len(runs.values), self.span, -1)
        return runs.with_values((self._weights @ self._input).reshape(len(self._input), -1))

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        by_rate = np.vdot(gradient, self._slopes @ self._input)
        self.logit.gradient[0] = by_rate * self._LEVERAGE * self.rate * (1 - self.rate)
        if not propagate:
            return gradient
        by_tap = gradient.reshape(len(gradient), self.taps, -1)
        return (self._weights.T @ by_tap).reshape(len(gradient), -1)


@documented()
class GammaMLPClassifier(SequenceInputMixin, FrameMLPClassifier):
    """A frame perceptron whose window on the past stretches by learning.

    The first layer reads the taps of a gamma filter (Principe, de Vries and de Oliveira) in place
    of single frames. At a rate of 1 the taps are the window of :class:`FrameMLPClassifier`. At a
    lower rate, tap ``k`` averages frames that lie about ``k / rate`` behind the newest, up to
    ``4 * context`` in all. The rate is trained with the weights.

    Parameters
    ----------
    context : int or tuple of int, default=11
        Taps of the filter, of which the newest is ``(context - 1) // 2`` frames ahead.

    Attributes
    ----------
    depth_ : float
        The mean age in frames of what the deepest tap holds, counted from the newest tap.
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases. The first of ``intercepts_`` sets the rate.

    Examples
    --------
    The label is the sign that a slow signal had four frames before, beyond a window of three.

    >>> import numpy as np
    >>> from skspeech import GammaMLPClassifier
    >>> frames = np.random.default_rng(0).normal(size=(20, 50, 1)).repeat(3, axis=1)
    >>> labels = list(np.roll(frames[:, :, 0] > 0, 4, axis=1))
    >>> net = GammaMLPClassifier((8,), context=3, learning_rate_init=0.02, max_iter=10)
    >>> net.set_params(random_state=0).fit(frames, labels).depth_ > 4
    True
    """

    @property
    def depth_(self) -> float:
        """The mean age in frames of what the deepest tap holds."""
        windows, memory = self._network["windows"], self._network["memory"]
        assert isinstance(windows, Windows) and isinstance(memory, GammaMemory)
        ages = range((memory.span - 1) * windows.dilation, -1, -windows.dilation)
        return float(memory.responses()[0][0] @ ages)

    def _layers(self) -> dict[str, Layer]:
        layers = super()._layers()
        name, first = next(iter(layers.items()))
        assert isinstance(first, TimeDelay)
        taps, dilation = first.windows.taps, first.windows.dilation
        span = _FRAMES_PER_TAP * taps
        layers[name] = TimeDelay(first.n_units, first.activation)
        windows = Windows(span, dilation, ahead=(taps - 1) // 2)
        return {"windows": windows, "memory": GammaMemory(taps, span), **layers}

"""Layers that look across the frames of a run."""

import numpy as np
from scipy.special import expit, gammaln, xlogy

from .._core.types import Array, Floats
from . import kernels
from .arrays import Runs, ranges
from .layers import Dense, Layer, Parameter


class Windows(Layer):
    """Sets ``taps`` frames that lie ``dilation`` apart side by side, wherever they fit in a run.

    ``ahead`` of the taps follow the frame that the window stands for; by default half.
    """

    def __init__(self, taps: int, dilation: int = 1, ahead: int | None = None) -> None:
        super().__init__()
        self.taps, self.dilation = taps, dilation
        self.after = dilation * ((taps - 1) // 2 if ahead is None else ahead)
        self.before = dilation * (taps - 1) - self.after

    def build(self, n_inputs: int) -> int:
        return self.taps * n_inputs

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._shape = n_rows, width = runs.values.shape
        self._gap, hop = self.dilation // runs.spacing, runs.stride // runs.spacing
        lengths = (runs.lengths - (self.taps - 1) * self._gap + hop - 1) // hop
        # Where the windows tile the input, they are the input.
        self._tiled = (self.taps == 1 and hop == 1) or n_rows == len(lengths) * self.taps
        if self._tiled:
            windows = runs.values.reshape(-1, self.taps * width)
        else:
            self._starts = ranges(runs.starts, lengths, hop)
            windows = self._outputs(len(self._starts), self.taps * width)
            kernels.take_windows(runs.values, self._starts, self._gap, windows)
        return Runs(windows, lengths, runs.stride, runs.stride, runs.labels)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        if not propagate:
            return gradient
        if self._tiled:
            return gradient.reshape(self._shape)
        result = self._input_gradients(*self._shape)
        kernels.add_windows(self._isa, gradient, self._starts, self._gap, result)
        return result


class TimeDelay(Dense):
    """A dense layer on ``Windows``, whose weights are shared over time."""

    def __init__(
        self,
        n_units: int,
        activation: str = "identity",
        taps: int = 1,
        dilation: int = 1,
        ahead: int | None = None,
    ) -> None:
        super().__init__(n_units, activation)
        self.windows = Windows(taps, dilation, ahead)
        self.before, self.after = self.windows.before, self.windows.after

    def build(self, n_inputs: int) -> int:
        return self._declare(self.windows.taps, n_inputs)

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        return super().forward(self.windows.forward(runs, rng), rng)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        return self.windows.backward(super().backward(gradient, propagate), propagate)


class Trim(Layer):
    """Asks for more context, and drops as many rows from the start of each run, or the end.

    After a recurrent layer, ``before`` warms up the state and ``after`` delays the targets.
    """

    def __init__(self, before: int, after: int, *, from_end: bool = False) -> None:
        super().__init__()
        self.before, self.after = before, after
        self._skipped = 0 if from_end else before + after

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        lengths = runs.lengths - self.before - self.after
        self._shape, self._kept = runs.values.shape, ranges(runs.starts + self._skipped, lengths)
        return runs._replace(values=runs.values[self._kept], lengths=lengths)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        result = self._input_gradients(*self._shape)
        result[:] = 0
        result[self._kept] = gradient
        return result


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
        self.parameters = [Parameter("intercept", (1,), centre=1 / self._LEVERAGE)]
        return n_inputs // self.span * self.taps

    @property
    def rate(self) -> float:
        return float(expit(self._LEVERAGE * self.parameters[0].value[0]))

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
        return runs.holding((self._weights @ self._input).reshape(len(self._input), -1))

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        by_rate = np.vdot(gradient, self._slopes @ self._input)
        self.parameters[0].gradient[0] = by_rate * self._LEVERAGE * self.rate * (1 - self.rate)
        if not propagate:
            return gradient
        by_tap = gradient.reshape(len(gradient), self.taps, -1)
        return (self._weights.T @ by_tap).reshape(len(gradient), -1)


class Pooling(Layer):
    """One row for each run: its units' means over time, their maxima, or both."""

    KINDS = ("mean", "max", "mean_max")

    def __init__(self, kind: str) -> None:
        super().__init__()
        self.kind = kind

    def build(self, n_inputs: int) -> int:
        first = n_inputs if self.kind == "max" else 0
        last = n_inputs if self.kind == "mean" else 2 * n_inputs
        self._kept = slice(first, last)
        return last - first

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._lengths, self._shape = runs.lengths, runs.values.shape
        n_runs, width = len(runs.lengths), self._shape[1]
        self._both = self._outputs(n_runs, 2 * width)
        self._when = np.empty((n_runs, width), dtype=np.int32)
        kernels.pool(self._isa, runs.values, runs.lengths, self._both, self._when)
        return Runs(np.ascontiguousarray(self._both[:, self._kept]), np.ones_like(runs.lengths))

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        both = np.zeros_like(self._both)
        both[:, self._kept] = gradient
        result = self._input_gradients(*self._shape)
        kernels.pool_backward(self._isa, both, self._lengths, self._when, result)
        return result

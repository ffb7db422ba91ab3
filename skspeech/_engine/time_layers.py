"""Layers that look across the frames of a run."""

import numpy as np

from .._core.types import Floats
from . import kernels
from .arrays import Buffer, Runs, ranges
from .layers import Dense, Layer


class TimeDelay(Dense):
    """A dense layer on ``taps`` frames that lie ``dilation`` apart, wherever they fit in a run."""

    def __init__(
        self, n_units: int, activation: str = "identity", taps: int = 1, dilation: int = 1
    ) -> None:
        super().__init__(n_units, activation)
        self.taps, self.dilation = taps, dilation
        self.before, self.after = taps // 2 * dilation, (taps - 1) // 2 * dilation
        self._windows, self._frame_gradients = Buffer(), Buffer()

    def build(self, n_inputs: int) -> int:
        return self._declare(self.taps, n_inputs)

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
            windows = self._windows(len(self._starts), self.taps * width)
            kernels.take_windows(runs.values, self._starts, self._gap, windows)
        return super().forward(Runs(windows, lengths, runs.stride, runs.stride), rng)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        gradient = super().backward(gradient, propagate)
        if not propagate:
            return gradient
        if self._tiled:
            return gradient.reshape(self._shape)
        result = self._frame_gradients(*self._shape)
        kernels.add_windows(self._isa, gradient, self._starts, self._gap, result)
        return result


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

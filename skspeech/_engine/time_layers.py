"""Layers that look across the frames of a run."""

import numpy as np

from .._core.types import Floats
from . import block_kernels, kernels
from .arrays import Runs, ranges
from .layers import Dense, Layer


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
        gap, hop = self.dilation // runs.spacing, runs.stride // runs.spacing
        lengths = (runs.lengths - (self.taps - 1) * gap + hop - 1) // hop
        # Where the windows tile the input, they are the input.
        self._tiled = (self.taps == 1 and hop == 1) or n_rows == len(lengths) * self.taps
        if self._tiled:
            windows = runs.values.reshape(-1, self.taps * width)
        else:
            taps = gap * np.arange(self.taps)
            self._sources = ranges(runs.starts, lengths, hop)[:, None] + taps
            windows = self._outputs(len(self._sources), self.taps * width)
            block_kernels.move_patches(self._isa, runs.values, self._sources, windows)
        return Runs(windows, lengths, runs.stride, runs.stride, runs.labels)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        if not propagate:
            return gradient
        if self._tiled:
            return gradient.reshape(self._shape)
        result = self._input_gradients(*self._shape)
        result[:] = 0
        block_kernels.move_patches(self._isa, result, self._sources, gradient, transposed=True)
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


class Pooling(Layer):
    """One row for each run: its units' means over time, their maxima, or both.

    Without ``pads``, only the positions whose windows lie inside the utterance are pooled.
    """

    KINDS = ("mean", "max", "mean_max")
    pools = True

    def __init__(self, kind: str, *, pads: bool = True) -> None:
        super().__init__()
        self.kind, self.pads = kind, pads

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

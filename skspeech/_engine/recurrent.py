"""Recurrent layers, trained by back-propagation through time."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._core.types import Floats
from . import kernels
from .arrays import Buffer, Runs, ranges
from .layers import Layer, Parameter


class Cell(NamedTuple):
    """A kind of state unit.

    ``step`` takes an instruction set, what the gates get from the input and from the last states,
    and the last states; it writes the new states. ``step_back`` takes the new states' gradient in
    their place. It turns the gates' inputs into their gradients, and that gradient into the part
    that reaches the last states directly.
    """

    n_gates: int
    initial_gain: float
    step: Callable[[int, Floats, Floats, Floats, Floats], None]
    step_back: Callable[[int, Floats, Floats, Floats, Floats], None]


def _logistic(isa: int, gates: Floats, recurrent: Floats, last: Floats, state: Floats) -> None:
    # Less one half: centring changes only what the biases mean, and makes training much quicker.
    gates[:] = state[:] = np.tanh((gates + recurrent) / 2) / 2


def _logistic_back(
    isa: int, gates: Floats, recurrent: Floats, last: Floats, gradient: Floats
) -> None:
    gates[:] = recurrent[:] = gradient * (0.25 - gates**2)
    gradient[:] = 0


CELLS = {
    # Gated recurrent units, with the reset gate applied after the recurrent weights.
    "gru": Cell(3, 1.0, kernels.gru, kernels.gru_backward),
    # Robinson's state units: s(t) = logistic(input(t) + V s(t - 1)).
    "logistic": Cell(1, 3.0, _logistic, _logistic_back),
}


class Recurrent(Layer):
    """State units that start each run at zero. Its input has ``cell.n_gates`` values for each.

    Inside, rows are in order of time and the longest runs come first, so that each step works on
    one block that holds only the runs still going.
    """

    has_units = True

    def __init__(self, n_units: int, cell: Cell) -> None:
        super().__init__()
        self.n_units, self.cell = n_units, cell
        self._buffers = Buffer(), Buffer(), Buffer(), Buffer()

    def build(self, n_inputs: int) -> int:
        spread = self.cell.initial_gain / math.sqrt(self.n_units)
        self.coef = Parameter("coef", (self.n_units, n_inputs), spread=spread)
        return self.n_units

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        n_rows, width = runs.values.shape
        going = len(runs.lengths) - np.bincount(runs.lengths).cumsum()[:-1]
        starts = runs.starts[np.argsort(-runs.lengths, kind="stable")]
        self._order = starts[ranges(0 * going, going)] + np.arange(len(going)).repeat(going)
        self._steps = [slice(*each) for each in pairwise([0, *going.cumsum().tolist()])]
        self._gates, self._recurrent = (buffer(n_rows, width) for buffer in self._buffers[:2])
        self._lasts, states = (buffer(n_rows, self.n_units) for buffer in self._buffers[2:])
        runs.values.take(self._order, axis=0, out=self._gates, mode="clip")

        self._lasts[self._steps[0]] = self._recurrent[self._steps[0]] = 0
        self.cell.step(self._isa, *self._at(self._steps[0]), states[self._steps[0]])
        for before, now in pairwise(self._steps):
            self._lasts[now] = states[before][: now.stop - now.start]
            self._recur(now)
            self.cell.step(self._isa, *self._at(now), states[now])
        output = self._outputs(n_rows, self.n_units)
        output[self._order] = states
        return runs.with_values(output)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        gradient = gradient[self._order]
        self._transposed = np.ascontiguousarray(self.coef.value.T)
        for before, now in reversed(list(pairwise(self._steps))):
            self.cell.step_back(self._isa, *self._at(now), gradient[now])
            gradient[before][: now.stop - now.start] += gradient[now] + self._recur_back(now)
        self.cell.step_back(self._isa, *self._at(self._steps[0]), gradient[self._steps[0]])
        if self.coef.trainable:
            np.matmul(self._lasts.T, self._recurrent, out=self.coef.gradient)
        result = self._input_gradients(*self._gates.shape)
        result[self._order] = self._gates
        return result

    def _at(self, now: slice) -> tuple[Floats, Floats, Floats]:
        return self._gates[now], self._recurrent[now], self._lasts[now]

    def _recur(self, now: slice) -> None:
        """Give the gates what they get from the last states."""
        np.matmul(self._lasts[now], self.coef.value, out=self._recurrent[now])

    def _recur_back(self, now: slice) -> Floats:
        """The last states' gradient through ``_recur``."""
        return self._recurrent[now] @ self._transposed

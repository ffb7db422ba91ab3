"""Recurrent layers, trained by back-propagation through time."""

import math
from itertools import pairwise
from typing import ClassVar

import numpy as np

from .._core.types import Floats
from . import kernels
from .arrays import Buffer, Runs, ranges
from .layers import Dense, Layer, Parameter
from .losses import log_softmax


class Recurrent(Layer):
    """State units that start each run at zero. Its input is their drive, ``n_gates`` per unit.

    With ``feedback``, that output layer's last posteriors drive the units too.

    Inside, rows are in order of time and the longest runs come first, so that each step works on
    one block that holds only the runs still going.
    """

    has_units = True
    n_gates: ClassVar[int]
    _initial_gain: ClassVar[float]

    def __init__(self, n_units: int, feedback: Dense | None = None) -> None:
        super().__init__()
        self.n_units, self.feedback = n_units, feedback
        self._buffers = Buffer(), Buffer(), Buffer(), Buffer()

    def build(self, n_inputs: int) -> int:
        spread = self._initial_gain / math.sqrt(self.n_units)
        self.coef = Parameter("coef", (self.n_units, n_inputs), spread=spread)
        self.parameters = [self.coef]
        if self.feedback is not None:
            self.feedback_coef = Parameter("coef", (self.feedback.n_units, n_inputs), spread=0.1)
            self.parameters.append(self.feedback_coef)
        return self.n_units

    def _step(self, now: slice) -> None:
        """Write the states from the drives, the echoes and the last states."""
        raise NotImplementedError

    def _step_back(self, now: slice, gradient: Floats) -> None:
        """Turn drives and echoes into their gradients, and ``gradient`` into what skips them."""
        raise NotImplementedError

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        n_rows, width = runs.values.shape
        going = len(runs.lengths) - np.bincount(runs.lengths).cumsum()[:-1]
        starts = runs.starts[np.argsort(-runs.lengths, kind="stable")]
        self._order = starts[ranges(0 * going, going)] + np.arange(len(going)).repeat(going)
        self._steps = [slice(*each) for each in pairwise([0, *going.cumsum().tolist()])]
        self._drives, self._echoes = (buffer(n_rows, width) for buffer in self._buffers[:2])
        self._lasts, self._states = (buffer(n_rows, self.n_units) for buffer in self._buffers[2:])
        runs.values.take(self._order, axis=0, out=self._drives, mode="clip")
        if self.feedback is not None:
            self._posteriors = np.zeros((n_rows, self.feedback.n_units), dtype=np.float32)

        self._lasts[self._steps[0]] = self._echoes[self._steps[0]] = 0
        self._step(self._steps[0])
        for before, now in pairwise(self._steps):
            last = self._lasts[now]
            last[:] = self._states[before][: len(last)]
            np.matmul(last, self.coef.value, out=self._echoes[now])
            if self.feedback is not None:
                scores = last @ self.feedback.coef.value + self.feedback.intercept.value
                np.exp(np.maximum(log_softmax(scores), -30), out=self._posteriors[now])
                self._drives[now] += self._posteriors[now] @ self.feedback_coef.value
            self._step(now)
        output = self._outputs(n_rows, self.n_units)
        output[self._order] = self._states
        return runs.holding(output)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        gradient = gradient[self._order]
        transposed = np.ascontiguousarray(self.coef.value.T)
        if self.feedback is not None:
            by_scores = np.zeros_like(self._posteriors)
        for before, now in reversed(list(pairwise(self._steps))):
            self._step_back(now, gradient[now])
            carried = gradient[now] + self._echoes[now] @ transposed
            if self.feedback is not None:
                posteriors = self._posteriors[now]
                pull = posteriors * (self._drives[now] @ self.feedback_coef.value.T)
                by_scores[now] = pull - posteriors * pull.sum(axis=1, keepdims=True)
                carried += by_scores[now] @ self.feedback.coef.value.T
            gradient[before][: len(carried)] += carried
        self._step_back(self._steps[0], gradient[self._steps[0]])

        if self.coef.trainable:
            np.matmul(self._lasts.T, self._echoes, out=self.coef.gradient)
        if self.feedback is not None:
            np.matmul(self._posteriors.T, self._drives, out=self.feedback_coef.gradient)
            # The output layer lies above, so it has already written its own share.
            self.feedback.coef.gradient += self._lasts.T @ by_scores
            self.feedback.intercept.gradient += by_scores.sum(axis=0)
        result = self._input_gradients(*self._drives.shape)
        result[self._order] = self._drives
        return result


class LogisticRecurrent(Recurrent):
    """Robinson's state units: s(t) = logistic(drive(t) + V s(t - 1)), less one half."""

    n_gates = 1
    _initial_gain = 3.0

    def _step(self, now: slice) -> None:
        # Centring changes only what the biases mean, and training is much quicker for it.
        self._states[now] = np.tanh((self._drives[now] + self._echoes[now]) / 2) / 2

    def _step_back(self, now: slice, gradient: Floats) -> None:
        self._drives[now] = self._echoes[now] = gradient * (0.25 - self._states[now] ** 2)
        gradient[:] = 0


class GatedRecurrent(Recurrent):
    """Gated recurrent units, with the reset gate applied after the recurrent weights."""

    n_gates = 3
    _initial_gain = 1.0

    def _step(self, now: slice) -> None:
        kernels.gru(
            self._isa, self._drives[now], self._echoes[now], self._lasts[now], self._states[now]
        )

    def _step_back(self, now: slice, gradient: Floats) -> None:
        kernels.gru_backward(
            self._isa, self._drives[now], self._echoes[now], self._lasts[now], gradient
        )


CELLS: dict[str, type[Recurrent]] = {"gru": GatedRecurrent, "logistic": LogisticRecurrent}

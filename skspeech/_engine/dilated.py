"""Convolutions and residual blocks that train on every few frames, and predict on all."""

import numpy as np

from .._core.types import Floats
from .arrays import Buffer, Runs, ranges
from .blocks import Convolution
from .layers import Layer, Parameter


class FirstConvolution(Convolution):
    """A convolution that thins the frames to their ``stride``, as a first time-delay layer does."""

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self.strides = runs.stride, self.strides[1]
        return super().forward(runs, rng)._replace(spacing=runs.stride)


class Dilated(Layer):
    """Spreads the taps of a layer that pads inside its runs ``dilation`` frames apart.

    Rows that lie so far apart go through as they are. Closer ones are dealt into a run for each
    phase, and put back in order afterwards.
    """

    def __init__(self, inner: Layer, dilation: int) -> None:
        super().__init__()
        self.inner, self.dilation, self.has_units = inner, dilation, inner.has_units
        self._dealt = Buffer()

    def parts(self) -> dict[str, Parameter | Layer]:
        return self.inner.parts()

    def build(self, n_inputs: int) -> int:
        return self.inner.build(n_inputs)

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        n_phases, self._order = self.dilation // runs.spacing, None
        if n_phases == 1:
            return self.inner.forward(runs, rng)
        phases = np.arange(n_phases)
        lengths = -((phases - runs.lengths[:, None]) // n_phases).ravel()
        self._order = ranges((runs.starts[:, None] + phases).ravel(), lengths, n_phases)
        dealt = runs.values.take(self._order, 0, self._dealt(*runs.values.shape), "clip")
        result = self.inner.forward(Runs(dealt, lengths[lengths > 0]), rng).values
        output = self._outputs(*result.shape)
        output[self._order] = result
        return runs.with_values(output)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        if self._order is None:
            return self.inner.backward(gradient, propagate)
        by_dealt = self.inner.backward(gradient[self._order], propagate)
        result = self._input_gradients(*by_dealt.shape)
        result[self._order] = by_dealt
        return result

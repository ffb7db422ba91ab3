"""The layers of a deep time-delay network: convolutions, layer norm and residual blocks.

They pad inside each run, so they ask for no context, and no run's output depends on another run.
"""

import math
from collections.abc import Iterator

import numpy as np

from .._core.params import check_number
from .._core.types import Floats
from . import block_kernels, kernels
from .arrays import Buffer, Runs, ranges
from .layers import Dense, Layer, Parameter, matrix_product

# Patches are gathered this many values at a time, to be multiplied while they are in the cache.
_PATCH_VALUES = 65_536
_LEAST_PATCHES = 256


class Convolution(Layer):
    """Filters over time and frequency. Columns are ``n_bands`` bands of some channels each.

    ``taps`` and ``strides`` are (time, frequency). With strides s, n rows or bands become
    ceil(n / s), and output k is centred on inputs k s to k s + s - 1. A run's edge rows stand in
    for those beyond it, and bands beyond the edges are zero. One band filters over time alone.
    As a first layer it also thins the runs to their own ``stride``, as a time-delay layer does.
    """

    has_units = True

    def __init__(
        self,
        n_channels: int,
        n_bands: int,
        taps: tuple[int, int],
        strides: tuple[int, int],
        activation: str = "identity",
    ) -> None:
        super().__init__()
        self.n_channels, self.n_bands, self.activation = n_channels, n_bands, activation
        self.taps, self.strides = taps, strides
        # Taps before the first of the inputs that an output stands for.
        self.margins = tuple((n - stride + 1) // 2 for n, stride in zip(taps, strides, strict=True))
        self.n_output_bands = -(-n_bands // strides[1])
        self._code = kernels.ACTIVATIONS.index(activation)
        self._patches, self._partial_sums = Buffer(), Buffer()

    def build(self, n_inputs: int) -> int:
        shape = *self.taps, n_inputs // self.n_bands
        gain = 2 if self.activation == "relu" else 1
        spread = math.sqrt(gain / math.prod(shape))
        self.coef = Parameter("coef", (*shape, self.n_channels), spread=spread)
        self.intercept = Parameter("intercept", (self.n_channels,))
        self._columns = self.strides[1] * shape[2], self.margins[1] * shape[2]
        return self.n_output_bands * self.n_channels

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._multiply = matrix_product(self._isa, rounded=rng is not None)
        step = self.strides[0] * runs.stride // runs.spacing
        lengths = -(-runs.lengths // step)
        firsts = runs.starts
        rows = ranges(firsts - self.margins[0], lengths, step)
        low, high = (edge.repeat(lengths)[:, None] for edge in (firsts, firsts + runs.lengths - 1))
        self._sources = np.clip(rows[:, None] + np.arange(self.taps[0]), low, high)
        n_rows, self._input = len(rows), runs.values
        self._output = self._outputs(n_rows * self.n_output_bands, self.n_channels)
        coef = self.coef.value.reshape(-1, self.n_channels)
        for _, places, patches in self._tiles():
            self._multiply(patches, coef, self._output[places])
            kernels.activate(self._isa, self._output[places], self.intercept.value, self._code)
        return Runs(self._output.reshape(n_rows, -1), lengths, runs.stride, *runs[3:])

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        by_output = gradient.reshape(self._output.shape)
        kernels.activate_backward(
            self._isa, by_output, self._output, self.intercept.gradient, self._code
        )
        coef = self.coef.value.reshape(-1, self.n_channels)
        by_coef = self.coef.gradient.reshape(coef.shape)
        by_input = self._input_gradients(*self._input.shape) if propagate else gradient
        if propagate:
            by_input[:] = 0
        for rows, places, patches in self._tiles():
            if self.coef.trainable:
                part = self._partial_sums(*coef.shape) if rows.start else by_coef
                self._multiply(patches.T, by_output[places], part)
                if rows.start:
                    by_coef += part
            if propagate:
                self._multiply(by_output[places], coef.T, patches)
                sources = self._sources[rows]
                block_kernels.move_patches(
                    self._isa, by_input, sources, patches, *self._columns, True
                )
        return by_input

    def _tiles(self) -> Iterator[tuple[slice, slice, Floats]]:
        """Some output rows, the same as (row, band) places, and the input patch of each place."""
        bands, size = self.n_output_bands, math.prod(self.coef.shape[:3])
        step = math.ceil(max(_PATCH_VALUES // size, _LEAST_PATCHES) / bands)
        for first in range(0, len(self._sources), step):
            sources = self._sources[first : first + step]
            patches = self._patches(len(sources) * bands, size)
            block_kernels.move_patches(self._isa, self._input, sources, patches, *self._columns)
            yield slice(first, first + step), slice(first * bands, (first + step) * bands), patches


class LayerNorm(Layer):
    """Gives each row zero mean and unit variance. The next layer's weights set its scale."""

    def __init__(self) -> None:
        super().__init__()
        self._gains = Buffer()

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        output, gains = self._outputs(*runs.values.shape), self._gains(len(runs.values), 1)
        block_kernels.normalise(self._isa, runs.values, output, gains)
        self._kept = output, gains
        return runs.with_values(output)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        block_kernels.normalise_backward(self._isa, gradient, *self._kept)
        return gradient


class ResidualBlock(Layer):
    """Adds to its input: a depthwise convolution, layer norm, a wider SiLU layer, a projection.

    The convolution filters each column over an odd number of ``taps``, with zeros beyond the
    run. Dropout silences the same columns of the addition throughout a run, since neighbouring
    frames would make up for single ones.
    """

    has_units = True
    EXPANSION = 2

    def __init__(self, taps: int = 7, dropout: float = 0.0) -> None:
        super().__init__()
        self.taps = taps
        self.dropout = check_number("dropout", dropout, at_least=0, at_most=0.99)
        self._normalised, self._gains = Buffer(), Buffer()
        self._hidden, self._slopes = Buffer(), Buffer()

    def build(self, n_inputs: int) -> int:
        wide = self.EXPANSION * n_inputs
        self.depthwise_coef = Parameter("coef", (self.taps, n_inputs), spread=self.taps**-0.5)
        self.depthwise_intercept = Parameter("intercept", (n_inputs,))
        self.expand_coef = Parameter("coef", (n_inputs, wide), spread=n_inputs**-0.5)
        self.expand_intercept = Parameter("intercept", (wide,))
        # A block that starts near the identity lets a deep stack learn from the first step.
        self.project_coef = Parameter("coef", (wide, n_inputs), spread=0.5 * wide**-0.5)
        self.project_intercept = Parameter("intercept", (n_inputs,))
        return n_inputs

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        isa, x, lengths = self._isa, runs.values, runs.lengths
        multiply = self._multiply = matrix_product(isa, rounded=rng is not None, bits=8)
        normalised, gains = self._normalised(*x.shape), self._gains(len(x), 1)
        filters = self.depthwise_coef.value, self.depthwise_intercept.value
        block_kernels.depthwise(isa, x, lengths, *filters, normalised, gains)

        hidden = self._hidden(len(x), self.EXPANSION * x.shape[1])
        slopes = None if rng is None else self._slopes(*hidden.shape)
        multiply(normalised, self.expand_coef.value, hidden)
        block_kernels.silu(isa, hidden, self.expand_intercept.value, slopes)

        masks = np.ones((len(lengths), x.shape[1]), dtype=np.float32)
        if rng is not None and self.dropout:
            kernels.dropout(isa, masks, masks, self.dropout, int(rng.random() * 2**32))
        output = self._outputs(*x.shape)
        multiply(hidden, self.project_coef.value, output)
        block_kernels.add_branch(isa, output, self.project_intercept.value, masks, lengths, x)
        self._kept = x, lengths, normalised, gains, hidden, slopes, masks, output
        return runs.with_values(output)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        # Each gradient takes the place of an activity that is done with, and still in the cache.
        x, lengths, normalised, gains, hidden, slopes, masks, narrow = self._kept
        assert slopes is not None
        isa, multiply = self._isa, self._multiply
        by_filters = self.depthwise_coef.gradient, self.depthwise_intercept.gradient
        by_expand, by_project = self.expand_intercept.gradient, self.project_intercept.gradient
        for total in (*by_filters, by_expand, by_project):
            total[:] = 0

        block_kernels.add_branch_backward(isa, gradient, masks, lengths, narrow, by_project)
        if self.project_coef.trainable:
            multiply(hidden.T, narrow, self.project_coef.gradient)
        multiply(narrow, self.project_coef.value.T, hidden)
        block_kernels.silu_backward(isa, hidden, slopes, by_expand)
        if self.expand_coef.trainable:
            multiply(normalised.T, hidden, self.expand_coef.gradient)
        multiply(hidden, self.expand_coef.value.T, narrow)
        filters = self.depthwise_coef.value
        block_kernels.depthwise_backward(
            isa, narrow, x, lengths, filters, normalised, gains, gradient, *by_filters
        )
        return gradient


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


def along_frequency(
    n_bands: int,
    n_channels: int,
    width: int,
    taps: int,
    step: int,
    activation: str = "relu",
    dilation: int = 1,
) -> dict[str, Layer]:
    """The way into a stack for frames of bands: two convolutions, and a projection to ``width``."""
    # Filters cover the same share of the spectrum, however finely it is divided.
    hop = max(1, round(n_bands / 20))
    first = Convolution(n_channels, n_bands, (taps, 2 * hop + 1), (step, hop), activation)
    second = Convolution(n_channels, first.n_output_bands, (3, 3), (1, 2), activation)
    return {
        "convolution1": first,
        "convolution2": _spread(second, dilation),
        "projection": Dense(width, rounded=True),
    }


def residual_stack(n_blocks: int, taps: int, dropout: float, dilation: int = 1) -> dict[str, Layer]:
    """The blocks of any deep network, by name."""
    blocks = (_spread(ResidualBlock(taps, dropout), dilation) for _ in range(n_blocks))
    return {f"block{depth}": block for depth, block in enumerate(blocks, start=1)}


def _spread(layer: Layer, dilation: int) -> Layer:
    return Dilated(layer, dilation) if dilation > 1 else layer

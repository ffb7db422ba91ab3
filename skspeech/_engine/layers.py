"""Layers that treat each row alike."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np

from .._core import products
from .._core.cpu import instruction_set
from .._core.params import check_number
from .._core.types import Array, Floats
from . import kernels
from .arrays import Buffer, Replicable, Runs

# Variance of the initial weights times the number of inputs, which keeps activity level.
_INITIAL_GAIN = {"identity": 1.0, "relu": 2.0, "tanh": 1.0, "logistic": 4.0}
# With fewer weights than this, rounding a layer's factors takes longer than it saves.
_LEAST_ROUNDED = 2048


class Parameter(Replicable):
    """An array of weights with its gradient. Only a "coef" decays."""

    value: Floats
    gradient: Floats

    def __init__(
        self,
        kind: Literal["coef", "intercept"],
        shape: tuple[int, ...],
        *,
        spread: float = 0.0,
        centre: float | Array = 0.0,
    ) -> None:
        self.kind, self.shape, self.spread, self.centre = kind, shape, spread, centre
        self.trainable = True

    def initialise(self, rng: np.random.Generator) -> None:
        self.value = rng.standard_normal(self.shape, dtype=np.float32)
        self.value *= self.spread
        self.value += self.centre


class Layer(Replicable):
    """One step of a network. It keeps what ``backward`` needs from the last ``forward``."""

    # Frames of input needed before the first output and after the last.
    before = 0
    after = 0
    # This layer's addition to the loss in the last training pass.
    penalty = 0.0
    # Whether the output is the activity of units, which users may look at.
    has_units = False
    # Whether the output has one row for each run.
    pools = False
    # Whether the windows below may reach beyond an utterance, where its edge frames are repeated.
    pads = True

    def __init__(self) -> None:
        self._isa = instruction_set()
        self._outputs, self._input_gradients = Buffer(), Buffer()

    def parts(self) -> dict[str, "Parameter | Layer"]:
        """The public attributes that are parameters or layers."""
        return {
            name: part
            for name, part in vars(self).items()
            if isinstance(part, Parameter | Layer) and name[0] != "_"
        }

    @property
    def parameters(self) -> dict[str, Parameter]:
        """Every parameter in this layer, under a name such as "hidden1.coef"."""
        found = {}
        for name, part in self.parts().items():
            if isinstance(part, Parameter):
                found[name] = part
            else:
                found |= {f"{name}.{inner}": each for inner, each in part.parameters.items()}
        return found

    def build(self, n_inputs: int) -> int:
        """Declare the parameters, and return the width of the output."""
        return n_inputs

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        """Compute the output, leaving the input as it is. ``rng`` is given only in training."""
        raise NotImplementedError

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        """Write the parameters' gradients; return the input's, which counts if ``propagate``.

        ``gradient`` may be overwritten.
        """
        raise NotImplementedError

    def freeze(self) -> None:
        """Keep this layer's parameters as they are in training."""
        for parameter in self.parameters.values():
            parameter.trainable = False


def matrix_product(isa: int, *, rounded: bool, bits: int = 16) -> Callable[..., object]:
    """A function of (a, b, out) that writes ``a @ b``.

    With ``rounded``, which is precise enough for training, the factors are rounded to as few as
    ``bits`` on processors where that is faster.
    """
    is_faster = rounded and products.is_faster(isa)
    return partial(products.multiply, isa, bits=bits) if is_faster else np.matmul


class Dense(Layer):
    """An affine map and an activation. If ``rounded``, training may multiply in 16 bits."""

    has_units = True

    def __init__(
        self, n_units: int, activation: str = "identity", *, rounded: bool = False
    ) -> None:
        super().__init__()
        self.n_units, self.activation, self.rounded = n_units, activation, rounded
        self.initial_gain, self.initial_bias = _INITIAL_GAIN[activation], 0.0
        self._code = kernels.ACTIVATIONS.index(activation)

    @staticmethod
    def identity(width: int) -> "Dense":
        """A built layer that, until it is trained, changes nothing."""
        layer = Dense(width)
        layer.build(width)
        layer.coef.value = np.eye(width, dtype=np.float32)
        layer.intercept.value = np.zeros(width, dtype=np.float32)
        return layer

    def build(self, n_inputs: int) -> int:
        return self._declare(n_inputs)

    def _declare(self, *inputs: int) -> int:
        spread = math.sqrt(self.initial_gain / math.prod(inputs))
        self.coef = Parameter("coef", (*inputs, self.n_units), spread=spread)
        self.intercept = Parameter("intercept", (self.n_units,), centre=self.initial_bias)
        return self.n_units

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._input = runs.values
        self._output = self._outputs(len(runs.values), self.n_units)
        rounded = self.rounded and rng is not None and self.coef.value.size >= _LEAST_ROUNDED
        self._multiply = matrix_product(self._isa, rounded=rounded)
        self._multiply(self._input, self.coef.value.reshape(-1, self.n_units), self._output)
        kernels.activate(self._isa, self._output, self.intercept.value, self._code)
        return runs.with_values(self._output)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        kernels.activate_backward(
            self._isa, gradient, self._output, self.intercept.gradient, self._code
        )
        if self.coef.trainable:
            self._multiply(self._input.T, gradient, self.coef.gradient.reshape(-1, self.n_units))
        if not propagate:
            return gradient
        result = self._input_gradients(*self._input.shape)
        self._multiply(gradient, self.coef.value.reshape(-1, self.n_units).T, result)
        return result


def with_rounding(layers: dict[str, Layer]) -> dict[str, Layer]:
    """The same layers, of which the dense ones may now train in 16 bits."""
    for layer in layers.values():
        if isinstance(layer, Dense):
            layer.rounded = True
    return layers


class Scale(Layer):
    """A weight and a bias for each unit, with no connections between units."""

    def __init__(self, weight: float = 1.0, bias: float = 0.0) -> None:
        super().__init__()
        self._initial = weight, bias

    def build(self, n_inputs: int) -> int:
        self.coef = Parameter("coef", (n_inputs,), centre=self._initial[0])
        self.intercept = Parameter("intercept", (n_inputs,), centre=self._initial[1])
        return n_inputs

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._input = runs.values
        return runs.with_values(runs.values * self.coef.value + self.intercept.value)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        self.coef.gradient[:] = (gradient * self._input).sum(axis=0)
        self.intercept.gradient[:] = gradient.sum(axis=0)
        return gradient * self.coef.value


class Dropout(Layer):
    """Silences a random share of the units in training."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = check_number("dropout", rate, at_least=0, at_most=0.99)

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        if rng is None or self.rate == 0:
            return runs
        self._seed = int(rng.random() * 2**32)
        output = self._outputs(*runs.values.shape)
        kernels.dropout(self._isa, runs.values, output, self.rate, self._seed)
        return runs.with_values(output)

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        if self.rate > 0:
            kernels.dropout(self._isa, gradient, gradient, self.rate, self._seed)
        return gradient

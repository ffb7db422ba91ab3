"""Layers joined into a network, and its weights as plain arrays."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from .._core.params import check_fitted_array
from .._core.types import Floats
from .arrays import Runs
from .layers import Layer, Parameter

# Training keeps four arrays of this size: 8 GB.
MAX_WEIGHTS = 500_000_000


class Network(Layer):
    """Layers in series. It holds buffers, so each call of an estimator makes its own."""

    def __init__(self, layers: Iterable[Layer]) -> None:
        super().__init__()
        self.layers = list(layers)
        self.before = sum(layer.before for layer in self.layers)
        self.after = sum(layer.after for layer in self.layers)
        self._collect_parameters()

    def build(self, n_inputs: int) -> int:
        for layer in self.layers:
            n_inputs = layer.build(n_inputs)
        self._collect_parameters()
        if (size := sum(math.prod(each.shape) for each in self.parameters)) > MAX_WEIGHTS:
            raise ValueError(
                f"This network would have {size:,} weights, and the limit is {MAX_WEIGHTS:,}. "
                "Use smaller hidden_layer_sizes, less context or fewer classes."
            )
        return n_inputs

    def _collect_parameters(self) -> None:
        self.parameters = [each for layer in self.layers for each in layer.parameters]

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        for layer in self.layers:
            runs = layer.forward(runs, rng)
        self.penalty = sum(layer.penalty for layer in self.layers)
        return runs

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        lowest = 0
        while not (propagate or lowest == len(self.layers) or _learns(self.layers[lowest])):
            lowest += 1
        for index in reversed(range(lowest, len(self.layers))):
            gradient = self.layers[index].backward(gradient, propagate or index > lowest)
        return gradient

    def initialise(self, rng: np.random.Generator) -> None:
        """Draw new weights."""
        for parameter in self.parameters:
            parameter.initialise(rng)

    def of_kind(self, kind: str) -> list[Parameter]:
        """The parameters that are a "coef", or an "intercept", from input to output."""
        return [parameter for parameter in self.parameters if parameter.kind == kind]

    def load(self, coefs: Sequence[Floats], intercepts: Sequence[Floats]) -> None:
        """Use saved weights, which are checked, and never written to."""
        for kind, arrays in (("coef", coefs), ("intercept", intercepts)):
            parameters = self.of_kind(kind)
            if len(arrays) != len(parameters):
                raise ValueError(
                    f"The fitted model is damaged, or its layers were changed after fit: {kind}s_ "
                    f"holds {len(arrays)} arrays instead of {len(parameters)}. Fit it again."
                )
            for index, (parameter, array) in enumerate(zip(parameters, arrays, strict=True)):
                parameter.value = check_fitted_array(f"{kind}s_[{index}]", array, parameter.shape)


def _learns(layer: Layer) -> bool:
    return any(parameter.trainable for parameter in layer.parameters)

"""Named layers joined into a network, and its weights as plain arrays."""

import copy
import math
from collections.abc import Mapping
from typing import Self

import numpy as np

from .._core.params import check_fitted_array
from .._core.types import Floats
from .arrays import Runs
from .layers import Layer, Parameter
from .scaling import Scaling

# Training keeps four arrays of this size: 8 GB.
MAX_WEIGHTS = 500_000_000


class Series(Layer):
    """Named layers, each of which reads the one before."""

    def __init__(self, layers: Mapping[str, Layer]) -> None:
        super().__init__()
        self.layers = dict(layers)
        self.before = sum(layer.before for layer in layers.values())
        self.after = sum(layer.after for layer in layers.values())
        self.pools = any(layer.pools for layer in layers.values())
        self.pads = all(layer.pads for layer in layers.values())

    def __getitem__(self, name: str) -> Layer:
        return self.layers[name]

    def parts(self) -> dict[str, Parameter | Layer]:
        return dict(self.layers)

    def build(self, n_inputs: int) -> int:
        for layer in self.layers.values():
            n_inputs = layer.build(n_inputs)
        return n_inputs

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        for layer in self.layers.values():
            runs = layer.forward(runs, rng)
        self.penalty = sum(layer.penalty for layer in self.layers.values())
        return runs

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        layers = list(self.layers.values())
        while layers and not (propagate or _learns(layers[0])):
            del layers[0]
        for layer in reversed(layers):
            gradient = layer.backward(gradient, propagate or layer is not layers[0])
        return gradient


class Network(Series):
    """All that a fitted estimator computes with: the scaling of its input, and its layers."""

    def __init__(self, layers: Mapping[str, Layer], scaling: Scaling) -> None:
        super().__init__(layers)
        self.scaling = scaling
        self.build(len(scaling.mean))
        if (size := sum(math.prod(each.shape) for each in self.parameters.values())) > MAX_WEIGHTS:
            raise ValueError(
                f"This network would have {size:,} weights, and the limit is {MAX_WEIGHTS:,}. "
                "Use smaller hidden_layer_sizes, less context or fewer classes."
            )

    def initialise(self, rng: np.random.Generator) -> None:
        """Draw new weights."""
        for parameter in self.parameters.values():
            parameter.initialise(rng)

    def weights(self) -> dict[str, Floats]:
        """A copy of each parameter's value, by name."""
        return {name: np.array(each.value) for name, each in self.parameters.items()}

    def load(self, weights: Mapping[str, Floats]) -> None:
        """Use these weights, which are checked, and never written to."""
        parameters = self.parameters
        if odd := sorted(parameters.keys() ^ weights.keys()):
            raise ValueError(
                f"The fitted model is damaged: its layers and its weights_ differ in {odd}. Load "
                "or fit it again."
            )
        for name, each in parameters.items():
            each.value = check_fitted_array(f"weights_[{name!r}]", weights[name], each.shape)

    def with_layers(self, layers: Mapping[str, Layer]) -> Self:
        """A network of other layers, which are already built, on the same input."""
        network = copy.copy(self)
        Series.__init__(network, layers)
        return network

    def split(self, name: str) -> tuple[Self, Self]:
        """The layers up to and including this one, and the rest. Both share our weights."""
        items, end = list(self.layers.items()), list(self.layers).index(name) + 1
        return self.with_layers(dict(items[:end])), self.with_layers(dict(items[end:]))


def _learns(layer: Layer) -> bool:
    return any(parameter.trainable for parameter in layer.parameters.values())

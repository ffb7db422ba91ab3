"""AdamW, and its schedule."""

import math
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

import numpy as np

from .._core.cpu import instruction_set
from .._core.types import Floats
from . import kernels
from .arrays import LINE, aligned_zeros
from .layers import Layer

BETAS, EPSILON = (0.9, 0.99), 1e-8
_WARM_UP = 0.05
# Weights in one piece of a step's work, which a thread takes at a time.
_BLOCK = 2**18


class AdamW:
    """Moves a network's weights into one vector, which it then updates in place.

    The vector holds the weights that decay, then the other trainable ones, then the frozen ones.
    """

    def __init__(self, network: Layer, weight_decay: float) -> None:
        self.weight_decay, self.n_steps, self._isa = weight_decay, 0, instruction_set()
        parameters = network.parameters
        groups = {
            name: (each.kind != "coef") if each.trainable else 2
            for name, each in parameters.items()
        }
        self.places: dict[str, slice] = {}
        sizes = [0, 0, 0]
        for name in sorted(parameters, key=groups.__getitem__):
            size = parameters[name].value.size
            self.places[name] = slice(sum(sizes), sum(sizes) + size)
            sizes[groups[name]] += size + -size % LINE
        self._n_decaying, n_trainable, size = accumulate(sizes)
        self.blocks = [
            slice(start, min(start + _BLOCK, end))
            for first, end in ((0, self._n_decaying), (self._n_decaying, n_trainable))
            for start in range(first, end, _BLOCK)
        ]
        self.weights = aligned_zeros(size)
        self._means, self._squares = aligned_zeros(n_trainable), aligned_zeros(n_trainable)
        for name, parameter in parameters.items():
            self.weights[self.places[name]] = parameter.value.ravel()
            parameter.value = self.weights[self.places[name]].reshape(parameter.shape)

    def step(
        self,
        gradient: Floats,
        rate: float,
        gain: float = 1.0,
        apply: Callable[..., Iterable[Any]] = map,
    ) -> None:
        """Move against ``gain`` times a gradient that is laid out as the weights are."""
        self.n_steps += 1
        correction = math.sqrt(1 - BETAS[1] ** self.n_steps)
        step = rate * correction / (1 - BETAS[0] ** self.n_steps)

        def update(block: slice) -> None:
            keep = 1 - rate * self.weight_decay * (block.start < self._n_decaying)
            state = self.weights[block], gradient[block], self._means[block], self._squares[block]
            kernels.adam(self._isa, *state, step, keep, gain, *BETAS, EPSILON * correction)

        list(apply(update, self.blocks))

    def mean_square_gradient(self, name: str) -> np.ndarray:
        """The running mean of one parameter's squared gradient."""
        return self._squares[self.places[name]] / (1 - BETAS[1] ** self.n_steps)


def schedule(progress: float) -> float:
    """The share of the peak learning rate, from 0 to 1 of training: a quick rise, a slow fall."""
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))

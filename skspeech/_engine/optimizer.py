"""AdamW, and its schedule."""

import math
from collections.abc import Sequence

import numpy as np

from .._core.cpu import instruction_set
from .._core.types import Floats
from . import kernels
from .arrays import aligned_zeros
from .layers import Parameter

_BETA1, _BETA2, _EPSILON = 0.9, 0.99, 1e-8
_WARM_UP = 0.05


class AdamW:
    """Takes a copy of each parameter's value, which it then updates in place."""

    def __init__(self, parameters: Sequence[Parameter], weight_decay: float) -> None:
        self.weight_decay = weight_decay
        self.n_steps = 0
        self._isa = instruction_set()
        self.parameters = [parameter for parameter in parameters if parameter.trainable]
        # Gaussian priors on the weights, which unlike decay pass through Adam's scaling.
        self.penalties = [0.0] * len(self.parameters)
        self._states: list[tuple[Floats, Floats, Floats, Floats]] = []
        for parameter in parameters:
            value, gradient = (aligned_zeros(parameter.value.size) for _ in range(2))
            value[:] = parameter.value.ravel()
            parameter.value = value.reshape(parameter.shape)
            parameter.gradient = gradient.reshape(parameter.shape)
            if parameter.trainable:
                moments = aligned_zeros(value.size), aligned_zeros(value.size)
                self._states.append((value, gradient, *moments))

    def step(self, rate: float) -> None:
        """Move each parameter against its gradient."""
        self.n_steps += 1
        correction = math.sqrt(1 - _BETA2**self.n_steps)
        step = rate * correction / (1 - _BETA1**self.n_steps)
        constants = _BETA1, _BETA2, _EPSILON * correction
        for each, state, penalty in zip(self.parameters, self._states, self.penalties, strict=True):
            keep = 1 - rate * self.weight_decay if each.kind == "coef" else 1.0
            kernels.adam(self._isa, *state, step, keep, penalty, *constants)

    def mean_square_gradient(self, index: int) -> np.ndarray:
        """The running mean of one parameter's squared gradient."""
        return self._states[index][3] / (1 - _BETA2**self.n_steps)


def schedule(progress: float) -> float:
    """The share of the peak learning rate, from 0 to 1 of training: a quick rise, a slow fall."""
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))

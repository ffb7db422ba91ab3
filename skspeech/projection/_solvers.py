"""The two ways to train projection units on sphered rows: in batch, and on line.

A unit is one row of ``weights``: its direction in the sphered space, then its bias.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np
from scipy.optimize import minimize
from sklearn.utils import gen_batches

from .._core.types import Array
from ._indices import INDICES, bcm_by_chance, modification, moments, saturate, shows_clusters

_SEARCH_ROWS = 3000
_SEARCH_ITERATIONS = 30
_ROWS_PER_HELD_OUT = 3
# The inhibition between two identical units is 1 / _SOFTNESS times its strength.
_SOFTNESS = 0.02
# Saturation keeps the BCM index within tenths; this brings it to the others' scale.
_SATURATED_BCM_SCALE = 8.0
_ONLINE_BATCH = 32
_THRESHOLD_MEMORY = 128  # rows


@dataclass(frozen=True)
class Objective:
    """What a unit minimises: minus its index, plus inhibition from the units before it."""

    index: str
    ceiling: float | Array | None  # an array holds one row for each unit
    inhibition: float

    @property
    def saturating(self) -> bool:
        return self.ceiling is not None

    def normalised(self, weights: Array) -> Array:
        """Give projections unit variance, but for linear BCM units, whose rule sets its scale."""
        if self.index == "bcm" and not self.saturating:
            return weights
        return np.column_stack([_unit(weights[:, :-1])[0], weights[:, -1]])

    def with_bias(self, directions: Array) -> Array:
        """Only BCM needs a bias: it looks for clusters on one side of its threshold."""
        return np.column_stack([directions, np.full(len(directions), float(self.index == "bcm"))])

    def respond(self, weights: Array, sphered: Array) -> Array:
        weights = self.normalised(weights)
        net_input = weights[:, :-1] @ sphered.T + weights[:, -1:]
        return saturate(net_input, self.ceiling)

    def index_loss(
        self, weights: Array, sphered: Array, response: Array, response_moments: Array
    ) -> tuple[Array, Array]:
        """Each unit's loss and its gradient. The moments may be sliding ones."""
        value, by_moments = INDICES[self.index](response_moments)
        # asinh keeps a huge index from overpowering the inhibition.
        scale = _SATURATED_BCM_SCALE if self.index == "bcm" and self.saturating else 1.0
        pull = modification(response, -by_moments * scale / np.hypot(1, scale * value))
        if self.ceiling is not None:
            pull *= 1 - np.square(response / self.ceiling)
        by_direction = pull @ sphered / len(sphered)
        if self.index != "bcm" or self.saturating:
            by_direction = _through_normalisation(by_direction, weights[:, :-1])
        by_bias = pull.mean(axis=1) * (self.index == "bcm")
        return -np.arcsinh(scale * value), np.column_stack([by_direction, by_bias])

    def inhibition_loss(
        self, weights: Array, others: Array, inhibits: Array | float = 1.0
    ) -> tuple[Array, Array]:
        """A loss that grows steeply with a unit's correlation with the others, and its gradient."""
        neighbours = _unit(others[:, :-1])[0]
        correlation = inhibits * (_unit(weights[:, :-1])[0] @ neighbours.T)
        room = 1 + _SOFTNESS - correlation**2
        lateral = 2 * (1 + _SOFTNESS) * self.inhibition * correlation / room**2
        gradient = np.zeros_like(weights)
        gradient[:, :-1] = _through_normalisation(lateral @ neighbours, weights[:, :-1])
        return self.inhibition * (correlation**2 / room).sum(axis=1), gradient

    def __call__(self, weights: Array, sphered: Array, earlier: Array) -> tuple[Array, Array]:
        response = self.respond(weights, sphered)
        loss, gradient = self.index_loss(weights, sphered, response, moments(response))
        inhibition, lateral = self.inhibition_loss(weights, earlier)
        return loss + inhibition, gradient + lateral


class Found(NamedTuple):
    weights: Array
    objective: Objective
    n_iter: int


@dataclass(frozen=True)
class Search:
    """Finds one unit at a time in shuffled, sphered rows."""

    sphered: Array
    rng: np.random.RandomState
    n_init: int
    max_iter: int
    tol: float
    needs_clusters: bool

    def units(self, objectives: Sequence[Objective]) -> Iterator[Found]:
        """Each time, of the units under each ceiling, the one that lies furthest beyond chance."""
        earlier = np.zeros((0, self.sphered.shape[1] + 1))

        def significance(unit: Found) -> float:
            loss = unit.objective(unit.weights, self.sphered, earlier)[0][0]
            expected, spread = bcm_by_chance(cast(float, unit.objective.ceiling))
            return (np.sinh(-loss) / _SATURATED_BCM_SCALE - expected) / spread

        while found := [unit for each in objectives if (unit := self._find(each, earlier))]:
            yield (best := found[0] if len(found) == 1 else max(found, key=significance))
            earlier = np.vstack([earlier, best.weights])

    def _find(self, objective: Objective, earlier: Array) -> Found | None:
        """Follow several starts a short way, then the best to its end."""
        sphered, size = self.sphered, max(_SEARCH_ROWS, 20 * self.sphered.shape[1])
        if sphered.shape[1] == 0:  # the unit waits for a feature that varies
            idle = Found(objective.with_bias(np.zeros((1, 0))), objective, 0)
            return None if self.needs_clusters else idle
        if self.needs_clusters:
            size = min(size, len(sphered) - len(sphered) // _ROWS_PER_HELD_OUT)
        sample = sphered[:size]
        starts = _starts(objective, sample, earlier, self.rng, self.n_init)
        candidates, _ = _descend(objective, starts, sample, earlier, _SEARCH_ITERATIONS, self.tol)
        if self.needs_clusters:
            projections = _unit(candidates[:, :-1])[0] @ sphered.T
            candidates = candidates[[shows_clusters(u[:size], u[size:]) for u in projections]]
            if len(candidates) == 0:
                return None
        best = candidates[[np.argmin(objective(candidates, sphered, earlier)[0])]]
        unit, n_iter = _descend(objective, best, sphered, earlier, self.max_iter, self.tol)
        if objective.index == "skewness":
            unit *= np.copysign(1, moments(objective.respond(unit, sphered))[1, 0])
        return Found(unit, objective, n_iter)


def learn_online(
    objective: Objective, weights: Array, sliding: Array, sphered: Array, learning_rate: float
) -> tuple[Array, Array]:
    """One pass of the stochastic rule. ``sliding`` holds the moments; its first row is theta."""
    earlier = np.tri(len(weights), k=-1)
    for batch in gen_batches(len(sphered), _ONLINE_BATCH):
        rows = sphered[batch]
        response = objective.respond(weights, rows)
        sliding = sliding + (moments(response) - sliding) * (len(rows) / _THRESHOLD_MEMORY)
        gradient = objective.index_loss(weights, rows, response, sliding)[1]
        gradient += objective.inhibition_loss(weights, weights, earlier)[1]
        # One outlier must not throw a unit off what it has found.
        limit = 2 * np.sqrt(weights.shape[1] * _ONLINE_BATCH / len(rows))
        gradient /= np.maximum(1, np.linalg.norm(gradient, axis=1, keepdims=True) / limit)
        step = learning_rate * len(rows) / _ONLINE_BATCH
        weights = objective.normalised(weights - step * gradient)
    return weights, sliding


def random_units(
    objective: Objective, count: int, n_axes: int, rng: np.random.RandomState
) -> Array:
    return objective.with_bias(_unit(rng.standard_normal((count, n_axes)))[0])


def _starts(
    objective: Objective, sample: Array, earlier: Array, rng: np.random.RandomState, count: int
) -> Array:
    """Half at random, and half the best of the principal axes and the axes of fourth moments."""
    n_axes = sample.shape[1]
    weighted = sample * np.linalg.norm(sample, axis=1, keepdims=True)
    axes = np.vstack([np.eye(n_axes), np.linalg.eigh(weighted.T @ weighted)[1].T])
    axes *= np.copysign(1, moments(axes @ sample.T)[1])[:, None]
    guesses = objective.with_bias(axes)
    best = guesses[np.argsort(objective(guesses, sample, earlier)[0])[: count // 2]]
    return np.vstack([best, random_units(objective, count - len(best), n_axes, rng)])


def _descend(
    objective: Objective, weights: Array, sphered: Array, earlier: Array, max_iter: int, tol: float
) -> tuple[Array, int]:
    def total(flat: Array) -> tuple[float, Array]:
        loss, gradient = objective(flat.reshape(weights.shape), sphered, earlier)
        return loss.sum(), gradient.ravel()

    options = {"maxiter": max_iter, "ftol": tol, "gtol": tol}
    result = minimize(total, weights.ravel(), jac=True, method="L-BFGS-B", options=options)
    return objective.normalised(result.x.reshape(weights.shape)), result.nit


def _unit(directions: Array) -> tuple[Array, Array]:
    length = np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-12)
    return directions / length, length


def _through_normalisation(gradient: Array, directions: Array) -> Array:
    unit, length = _unit(directions)
    return (gradient - unit * (gradient * unit).sum(axis=1, keepdims=True)) / length

"""A distance that stresses the directions in which the nodes' conclusions differ.

The nodes are running means with counts, so it needs no statistics beside them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.linalg import cholesky, qr, svd
from scipy.linalg import solve_triangular

from .._core.types import Array
from ._fuzzy import per_span
from ._nodes import COUNT, Nodes

# The share by which the correlations within groups are shrunk.
_SHRINKAGE = 0.35
# The weight of a direction in which the groups' means agree, as their shapes may still differ.
_LEAST_WEIGHT = 0.2
# A spread or a mean is half believed once it rests on so many nodes or examples.
_HALF_BELIEVED = 5
# Of a feature's variance, at least this share is taken to lie within the groups.
_LEAST_WITHIN = 0.01
_EXAMPLES_TO_SPARE = 20
_TINY = 1e-30


class Discriminant:
    """Whitens the spread within groups of nodes, and weighs directions by that between them.

    Its distances are on the scale of the fuzzy ones, and it stands in for a ``RuleLayer``.
    """

    def __init__(self, nodes: Nodes, groupings: Sequence[Array]) -> None:
        self._columns = columns = nodes.varying
        self._ranges, knows = nodes.ranges[columns], nodes.knows[:, columns]
        weights, centres = knows * nodes.statistics[:, [COUNT]], nodes.positions[:, columns]
        self._centres = centres = np.where(knows, centres, (_shares(weights) * centres).sum(axis=0))
        each = [_spreads(centres, weights, groups) for groups in groupings]
        within, between, n_free = (np.vstack(rows) for rows in zip(*each, strict=True))
        # A feature that few examples have, such as a new one, would set their nodes apart.
        known_to = weights.sum(axis=0) + _EXAMPLES_TO_SPARE
        coverage = known_to / known_to.max(initial=0)
        within, between = within / np.sqrt(len(each)), between * coverage / np.sqrt(len(each))
        is_wide = len(nodes) < len(columns) and bool(knows.all())
        self.importance = np.zeros(len(nodes.ranges))
        projection, self.importance[columns], variance, spectrum = _project(
            within, between, n_free.mean(axis=0) * coverage, is_wide
        )
        self.n_directions = max(1, spectrum.sum() ** 2 / (spectrum @ spectrum + _TINY))

        n_terms = nodes.degrees.shape[2]
        self._parts = []  # each node is compared over the features that it knows
        for known in knows[:1] if knows.all() else np.unique(knows, axis=0):
            members = slice(None) if knows.all() else (knows == known).all(axis=1)
            part, share = projection[known], coverage[known]
            gain = _shares(variance[known] * share**2) @ np.square(part).sum(axis=1)
            part *= share[:, None] * (n_terms - 1) / np.sqrt(gain * share @ share + _TINY)
            places = centres[members][:, known] @ part
            places = np.column_stack([places, np.square(places).sum(axis=1), np.ones(len(places))])
            self._parts.append((members, known, part, places))

    def activate(self, rows: Array) -> Array:
        """One minus each row's distance to each node."""
        positions = (rows[:, self._columns] - self._ranges[:, 0]) * per_span(self._ranges)
        return 1 - self._distances_from(positions.clip(0, 1))

    def distances(self, chosen: Array) -> Array:
        """Each chosen node's distance to every node."""
        return self._distances_from(self._centres[chosen])

    def _distances_from(self, positions: Array) -> Array:
        squares = np.empty((len(positions), len(self._centres)), np.float32)
        for members, known, projection, places in self._parts:
            points = positions[:, known] @ projection
            terms = [-2 * points, np.ones(len(points)), np.square(points).sum(axis=1)]
            squares[:, members] = np.column_stack(terms) @ places.T
        return np.sqrt(np.abs(squares, out=squares), out=squares)


def _shares(weights: Array) -> Array:
    return weights / (weights.sum(axis=0) + _TINY)


def _spreads(centres: Array, weights: Array, groups: Array) -> tuple[Array, Array, Array]:
    """Factors of the covariance within and between groups, and the first's degrees of freedom."""
    names, index = np.unique(groups, return_inverse=True)
    members = (names[:, None] == groups).astype(np.float64)
    sizes = members @ weights
    means = members @ (weights * centres) / (sizes + _TINY)
    shares = _shares(sizes / (sizes + _HALF_BELIEVED))  # a small class counts nearly in full
    return (
        (centres - means[index]) * np.sqrt(_shares(weights)),
        (means - (shares * means).sum(axis=0)) * np.sqrt(shares),
        np.count_nonzero(weights, axis=0) - np.count_nonzero(sizes, axis=0),
    )


def _project(within: Array, between: Array, n_free: Array, is_wide: bool) -> tuple[Array, ...]:
    """The projection; each feature's importance and variance; each direction's weight."""
    measured, belief = np.square(within).sum(axis=0), n_free / (n_free + _HALF_BELIEVED)
    variance = measured + np.square(between).sum(axis=0) + 1e-12
    unmeasured = (1 - belief) * variance.sum() / max(len(variance), 1)
    scale = (belief * _SHRINKAGE * measured + unmeasured + _LEAST_WITHIN * variance) ** -0.5
    within = within * scale * np.sqrt((1 - _SHRINKAGE) * belief)
    if is_wide:  # outside the span of the nodes, a row is equally far from them all
        basis = qr(np.vstack([within, between * scale]).T)[0]
        within, basis = within @ basis, basis.T * scale
    else:
        basis = np.diag(scale)
    root = cholesky(within.T @ within + np.eye(len(basis)))
    if basis.size:  # SciPy refuses empty matrices before version 1.14
        basis = solve_triangular(root, basis, lower=True, check_finite=False)
    whitening = basis.T
    _, ratios, directions = svd(between @ whitening, full_matrices=False)
    explained, telling = ratios**2 / (1 + ratios**2), whitening @ directions.T
    gains = np.sqrt(explained + _LEAST_WEIGHT) - np.sqrt(_LEAST_WEIGHT)
    return (
        np.sqrt(_LEAST_WEIGHT) * whitening + (telling * gains) @ directions,
        np.sqrt(np.square(telling) @ explained * variance),
        variance,
        np.append(explained, np.zeros(len(basis) - len(explained))) + _LEAST_WEIGHT,
    )

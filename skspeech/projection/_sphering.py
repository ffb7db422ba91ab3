"""Running sphering, so that units learn alike whatever the features' scales and correlations."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import null_space
from sklearn.utils import gen_batches

from .._core.types import Array

# Below these, a spread is rounding rather than data.
_MIN_RELATIVE_SPREAD = 1e-13
_MIN_RELATIVE_EIGENVALUE = 1e-10
_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class Spread:
    """Mean, variance and leading principal axes of the rows seen so far.

    ``factor.T @ factor`` is their scatter matrix, cut to its leading axes. Once the features are
    standardised, the rows of ``factor`` are orthogonal, longest first.
    """

    n_rows: int
    mean: Array
    variance: Array
    factor: Array

    @classmethod
    def empty(cls, n_features: int) -> "Spread":
        return cls(0, np.zeros(n_features), np.zeros(n_features), np.zeros((0, n_features)))

    def updated(self, rows: Array, max_axes: int) -> "Spread":
        spread = self
        size = max(_ROWS_AT_ONCE, _ROWS_AT_ONCE**2 // rows.shape[1])
        for batch in gen_batches(len(rows), size):
            spread = spread._with_batch(rows[batch].astype(np.float64), max_axes)
        return spread

    def maps(self, n_axes: int) -> tuple[Array, Array]:
        """The sphering map and its inverse, both of shape (n_axes, n_features).

        ``(x - mean) @ sphering.T`` has unit covariance. A projection ``w`` of the input has the
        coordinates ``inverse @ w``; coordinates ``v`` are the projection ``v @ sphering``.
        """
        inverse = self.factor[:n_axes] / np.sqrt(self.n_rows)
        weight = _standardising_weight(self.mean, self.variance)
        axes = inverse * weight
        return axes * weight / np.square(axes).sum(axis=1, keepdims=True), inverse

    def remaining_axes(self, n_axes: int, taken: Array, count: int) -> Array:
        """The principal axes of what the ``taken`` directions leave, all in sphered coordinates.

        They keep their relative spreads, with a mean variance of 1. Those beyond the rank are 0.
        """
        weight = _standardising_weight(self.mean, self.variance)
        free = null_space(taken) if taken.size else np.eye(taken.shape[1])  # before SciPy 1.14
        lengths = np.linalg.norm(self.factor[:n_axes] * weight, axis=1)
        axes, spreads, _ = np.linalg.svd(free.T * lengths, full_matrices=False)
        axes = (free @ axes[:, :count] * spreads[:count]).T
        axes *= np.sqrt(len(axes) / (np.square(axes).sum() or 1))
        return np.pad(axes, ((0, count - len(axes)), (0, 0)))

    def _with_batch(self, rows: Array, max_axes: int) -> "Spread":
        total = self.n_rows + len(rows)
        batch_mean = rows.mean(axis=0)
        shift = batch_mean - self.mean
        new = np.vstack([rows - batch_mean, shift * np.sqrt(self.n_rows * len(rows) / total)])
        mean = self.mean + shift * (len(rows) / total)
        variance = (self.n_rows * self.variance + np.square(new).sum(axis=0)) / total

        stacked = np.vstack([self.factor, new])
        scaled = stacked * _standardising_weight(mean, variance)
        wide = len(scaled) < scaled.shape[1]
        values, vectors = np.linalg.eigh(scaled @ scaled.T if wide else scaled.T @ scaled)
        kept = np.flatnonzero(values > _MIN_RELATIVE_EIGENVALUE * values[-1])[::-1][:max_axes]
        if wide:
            factor = vectors[:, kept].T @ stacked
        else:
            factor = (vectors[:, kept] * np.sqrt(values[kept])).T * np.sqrt(variance)
        return Spread(total, mean, variance, factor)


def _standardising_weight(mean: Array, variance: Array) -> Array:
    """One over each feature's spread, and 0 for a constant one."""
    spread = np.sqrt(variance)
    varies = spread > _MIN_RELATIVE_SPREAD * np.abs(mean)
    return np.divide(1.0, spread, out=np.zeros_like(spread), where=varies)

"""An affine map of each speaker's features to the Gaussians (feature-space MLLR)."""

import numpy as np

from .._core.types import Array, Floats
from .mixtures import Mixtures

# The model's own statistics count as this many frames, so little speech gives little change.
_PRIOR_FRAMES = 150
_BLOCK = 2048


def identity_transform(width: int) -> Floats:
    """A transform is (n_features, n_features + 1): a matrix, then an offset."""
    return np.eye(width, width + 1, dtype=np.float32)


def apply_transform(transform: Floats, values: Floats) -> Floats:
    return values @ transform[:, :-1].T + transform[:, -1]


class TransformEstimator:
    """Estimates transforms towards one set of mixtures."""

    def __init__(self, mixtures: Mixtures, occupancy: Array) -> None:
        """``occupancy`` is how common each class is in the frames that will be used."""
        self._means = mixtures.means.astype(np.float32)
        self._precisions = (1 / mixtures.variances).astype(np.float32)
        shares = mixtures.weights * occupancy[:, None] / occupancy.sum()
        used = shares > 0
        weighted = (_PRIOR_FRAMES * shares[used, None] * self._precisions[used]).astype(np.float32)
        self._prior = _statistics(self._means[used], self._means[used], weighted)
        diagonal = np.arange(self._means.shape[2])
        self._prior[0][:, diagonal, diagonal] += weighted.T @ mixtures.variances[used]

    def estimate(self, values: Floats, codes: Array, components: Array, start: Floats) -> Floats:
        """The transform under which ``values`` are likeliest, given each frame's Gaussian."""
        means, precisions = self._means[codes, components], self._precisions[codes, components]
        quadratic, linear = _statistics(values, means, precisions)
        quadratic, linear = quadratic + self._prior[0], linear + self._prior[1]
        count = len(values) + _PRIOR_FRAMES
        return maximise_rows(start, quadratic, linear, count, 10).astype(np.float32)


def maximise_rows(
    start: Array, quadratic: Array, linear: Array, count: float, n_iter: int
) -> Array:
    """Raise count log|det A| + sum_i (w_i linear_i - w_i quadratic_i w_i / 2), row by row.

    Row w_i is row i of A, followed by an offset if there is one (Gales, 1998).
    """
    transform = start.astype(np.float64)
    width = len(transform)
    inverses = np.linalg.inv(quadratic)
    free = np.einsum("ijk,ik->ij", inverses, linear)
    for _ in range(n_iter):
        inverse = np.linalg.inv(transform[:, :width])
        for row in range(width):
            cofactors = inverse[:, row].copy()
            direction = inverses[row, :, :width] @ cofactors
            a, b = direction[:width] @ cofactors, free[row, :width] @ cofactors
            new = free[row] + direction * (np.sqrt(b * b + 4 * a * count) - b) / (2 * a)
            change = new[:width] - transform[row, :width]
            inverse -= np.outer(cofactors, change @ inverse) / (1 + change @ cofactors)
            transform[row] = new
    return transform


def _statistics(values: Floats, means: Floats, precisions: Floats) -> tuple[Array, Array]:
    width = values.shape[1]
    quadratic, linear = np.zeros((width, width + 1, width + 1)), np.zeros((width, width + 1))
    for start in range(0, len(values), _BLOCK):
        block = slice(start, start + _BLOCK)
        extended = np.vstack([values[block].T, np.ones(len(values[block]), dtype=np.float32)])
        linear += (extended @ (means[block] * precisions[block])).T
        for row in range(width + 1):
            sums = ((extended[row:] * extended[row]) @ precisions[block]).T
            quadratic[:, row, row:] += sums
            quadratic[:, row + 1 :, row] += sums[:, 1:]
    return quadratic, linear

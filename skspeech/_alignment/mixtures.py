"""A mixture of diagonal Gaussians for each class."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.params import check_fitted_array
from .._core.types import Array, Floats

FRAMES_PER_BLOCK, FRAMES_PER_COMPONENT = 4096, 40
# A component's variance is its own and this many frames' worth of its class's.
_PRIOR_FRAMES = 5
_SPLIT_DISTANCE = 0.2  # standard deviations, as in HTK
_TERMS_PER_BLOCK = 2**17
_LOWEST_EXPONENT = np.float32(-30)  # below it, exp would be slow and add nothing
_FARTHEST = 1e6  # standard deviations; the squares of more would overflow


@dataclass(frozen=True)
class Mixtures:
    """Weights (n_classes, n_components), means and variances (..., n_features).

    A class with fewer components has weights of 0 after its own.
    """

    weights: Array
    means: Array
    variances: Array

    @classmethod
    def checked(
        cls, weights: Array, means: Array, variances: Array, n_classes: int, n_features: int
    ) -> "Mixtures":
        weights = check_fitted_array("weights", weights, (n_classes, None), np.float64)
        means = check_fitted_array("means", means, (*weights.shape, n_features), np.float64)
        variances = check_fitted_array("variances", variances, means.shape, np.float64)
        if variances.min() <= 0 or weights.min() < 0 or weights[:, 0].min() == 0:
            raise ValueError("The fitted model is damaged: a variance or weight is not positive.")
        return cls(weights, means, variances)

    def log_likelihoods(self, values: Array, classes: Array | None = None) -> Floats:
        """Of shape (n_rows, n_classes), for all classes or for those given."""
        coefficients = self._coefficients if classes is None else self._coefficients[:, classes]
        n_components, n_classes, width = coefficients.shape
        coefficients = coefficients.reshape(-1, width)
        result = np.empty((len(values), n_classes), dtype=np.float32)
        size = max(32, _TERMS_PER_BLOCK // len(coefficients))
        for start in range(0, len(values), size):
            terms = coefficients @ self._powers(values[start : start + size]).T
            best, shares = _shares(terms.reshape(n_components, -1))
            best += np.log(shares.sum(axis=0))
            result[start : start + size] = best.reshape(n_classes, -1).T
        return result

    def blocks(self, values: Array, classes: Array | None = None) -> Iterator[Floats]:
        """The log likelihoods, in blocks of a bounded size."""
        for start in range(0, len(values), FRAMES_PER_BLOCK):
            yield self.log_likelihoods(values[start : start + FRAMES_PER_BLOCK], classes)

    def best_components(self, values: Array, codes: Array) -> Array:
        """Each row's likeliest component of its own class."""
        best = np.zeros(len(codes), dtype=np.intp)
        for code, rows in rows_by_class(codes):
            best[rows] = (self._coefficients[:, code] @ self._powers(values[rows]).T).argmax(axis=0)
        return best

    @cached_property
    def _standard(self) -> tuple[Floats, Floats]:
        """A centre and scale that keep float32 exact enough, whatever the features' units."""
        centre = self.means[:, 0].mean(axis=0)
        spread = np.sqrt(self.means[:, 0].var(axis=0) + self.variances[:, 0].mean(axis=0))
        return centre.astype(np.float32), spread.astype(np.float32)

    @cached_property
    def _coefficients(self) -> Floats:
        centre, spread = self._standard
        variances = self.variances / spread.astype(float) ** 2
        table = _coefficients(self.weights, (self.means - centre) / spread, variances)
        table[..., -1] -= np.log(spread).sum()
        return np.ascontiguousarray(table.swapaxes(0, 1))

    def _powers(self, values: Array) -> Floats:
        return _powers(values, *self._standard)


def fit_mixtures(
    values: Array,
    codes: Array,
    n_classes: int,
    n_components: int,
    *,
    start: Mixtures | None = None,
    n_iter: int = 2,
    variance_floor: float = 0.01,
) -> Mixtures:
    """Grow each class's mixture by splitting, with ``n_iter`` steps of EM at each size.

    A class has as many components as its rows can support. One with no rows gets the Gaussian of
    all the data. The floor is a share of each feature's overall variance.
    """
    centre, spread = moments(values)
    weights = np.zeros((n_classes, n_components))
    weights[:, 0] = 1
    means = np.zeros((n_classes, n_components, values.shape[1]))
    variances = np.ones_like(means)
    for code, rows in rows_by_class(codes):
        powers = _powers(values[rows], centre, spread)
        mixture = _maximise(powers.sum(axis=0, dtype=np.float64)[None], None, variance_floor)
        pooled = mixture[2]
        size = int(np.clip(len(rows) // FRAMES_PER_COMPONENT, 1, n_components))
        if start is not None and size > 1:
            kept = np.flatnonzero(start.weights[code])[:size]
            mixture = (
                start.weights[code, kept],
                (start.means[code, kept] - centre) / spread,
                start.variances[code, kept] / spread.astype(float) ** 2,
            )
        reached = 1
        while reached < size:
            reached = min(size, 2 * max(reached, len(mixture[0])))
            mixture = _split(*mixture, reached)
            for _ in range(n_iter):
                shares = _shares(_coefficients(*mixture) @ powers.T)[1]
                sums = ((shares / shares.sum(axis=0)) @ powers).astype(np.float64)
                mixture = _maximise(sums[sums[:, -1] > 1], pooled, variance_floor)
        for table, part in zip((weights, means, variances), mixture, strict=True):
            table[code, : len(part)] = part
    used = max(1, np.count_nonzero(weights.any(axis=0)))
    means, variances = means * spread + centre, variances * spread.astype(float) ** 2
    return Mixtures(*(table[:, :used].copy() for table in (weights, means, variances)))


def moments(values: Array) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation; 1 for that of a constant column."""
    centre = values.mean(axis=0, dtype=np.float64)
    blocks = np.array_split(values, -(-values.size // _TERMS_PER_BLOCK))
    spread = np.sqrt(sum(((block - centre) ** 2).sum(axis=0) for block in blocks) / len(values))
    spread[spread <= np.maximum(1e-6 * np.abs(centre), 1e-30)] = 1
    return centre.astype(np.float32), spread.astype(np.float32)


def rows_by_class(codes: Array) -> Iterator[tuple[int, Array]]:
    """Each code that occurs and is not negative, with its rows."""
    narrow = codes.astype(np.int16) if codes.max() < 2**15 else codes  # sorts in linear time
    order = np.argsort(narrow, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(narrow[order])) + 1):
        if codes[rows[0]] >= 0:
            yield int(codes[rows[0]]), rows


def _powers(values: Array, centre: Floats, spread: Floats) -> Floats:
    """Rows of x, x squared and 1, in which a Gaussian's log density is linear."""
    limit = _FARTHEST * spread
    scaled = (np.clip(values - centre, -limit, limit) / spread).astype(np.float32, copy=False)
    return np.hstack([scaled, scaled * scaled, np.ones((len(values), 1), dtype=np.float32)])


def _coefficients(weights: Array, means: Array, variances: Array) -> Floats:
    log_weights = np.where(weights > 0, np.log(np.maximum(weights, 1e-30)), -1e30)
    constant = log_weights - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(-1)
    parts = [means / variances, -0.5 / variances, constant[..., None]]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def _shares(terms: Floats) -> tuple[Floats, Floats]:
    """Each column's largest log term, and the terms relative to it. Overwrites ``terms``."""
    best = terms.max(axis=0)
    terms -= best
    return best, np.exp(np.maximum(terms, _LOWEST_EXPONENT, out=terms), out=terms)


def _maximise(sums: Array, pooled: Array | None, floor: float) -> tuple[Array, Array, Array]:
    counts, width = sums[:, -1:], sums.shape[1] // 2
    means = sums[:, :width] / counts
    scatter = sums[:, width:-1] - counts * means**2
    # A class of a few rows borrows one row's worth of the overall variance.
    prior, strength = (1.0, 1) if pooled is None else (pooled, _PRIOR_FRAMES)
    variances = (scatter + strength * prior) / (counts + strength)
    return counts[:, 0] / counts.sum(), means, np.maximum(variances, floor)


def _split(weights: Array, means: Array, variances: Array, size: int) -> tuple[Array, Array, Array]:
    """Halve the heaviest components, to make up to ``size``."""
    chosen = np.argsort(-weights, kind="stable")[: size - len(weights)]
    weights, means = weights.copy(), means.copy()
    weights[chosen] /= 2
    # Signs that differ by component and size, so that successive splits take new directions.
    signs = np.sign(np.sin((chosen[:, None] + size) * np.arange(1, means.shape[1] + 1) ** 2))
    shift = _SPLIT_DISTANCE * np.sqrt(variances[chosen]) * signs
    moved = means[chosen] + shift
    means[chosen] -= shift
    return (
        np.concatenate([weights, weights[chosen]]),
        np.concatenate([means, moved]),
        np.concatenate([variances, variances[chosen]]),
    )

"""Projection indices: how interesting a unit's responses are, and the gradient of that.

Each index is a function of the moments E[c^2], E[c^3] and E[c^4] of the responses c. It returns
one value per unit, to be maximised, and its derivatives by those three moments.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import Polynomial
from scipy.special import ndtri

from .._core.types import Array

_TINY = 1e-12
_GAP_BINS = 7  # tenths of a standard deviation
_FULLEST_GAP = 0.7
_LEAST_DEPTH = 1.5


def saturate(net_input: Array, ceiling: float | Array | None) -> Array:
    """A unit's response; without a ceiling it is linear."""
    return net_input if ceiling is None else ceiling * np.tanh(net_input / ceiling)


def moments(response: Array) -> Array:
    """E[c^2], E[c^3] and E[c^4] of (n_units, n_rows) responses, as (3, n_units)."""
    square = np.square(response)
    sums = [
        square.sum(axis=1),
        np.einsum("ij,ij->i", square, response),
        np.einsum("ij,ij->i", square, square),
    ]
    return np.array(sums) / response.shape[1]


def modification(response: Array, by_moments: Array) -> Array:
    """Each row's pull on the index. For BCM this is phi = c (c - theta), with theta = E[c^2]."""
    second, third, fourth = by_moments[:, :, None]
    return response * (2 * second + response * (3 * third + 4 * fourth * response))


def bcm(m: Array) -> tuple[Array, Array]:
    """Minus the BCM risk."""
    theta = m[0]
    ones = np.ones_like(theta)
    return m[1] / 3 - theta**2 / 4, np.array([-theta / 2, ones / 3, 0 * ones])


@cache
def bcm_by_chance(ceiling: float) -> tuple[float, float]:
    """A saturating unit's index on a Gaussian projection, and its spread for a single row."""
    projection = ndtri((np.arange(1000) + 0.5) / 1000)
    responses = saturate(projection + np.linspace(0, 3, 61)[:, None], ceiling)
    values = bcm(moments(responses))[0]
    best = responses[values.argmax()]
    influence = best**3 / 3 - best**2 * np.mean(best**2) / 2
    # Sphering fixes the mean and the variance, so their share of the spread is gone.
    fixed = Polynomial.fit(projection, influence, 2)(projection)
    return float(values.max()), float(np.std(influence - fixed))


def shows_clusters(searched: Array, held_out: Array) -> bool:
    """Whether the clearest gap in a projection of unit variance is a gap in other rows too."""
    counts = [np.histogram(each, 200, (-10, 10))[0] for each in (searched, held_out)]
    density, check = (np.convolve(each, np.ones(_GAP_BINS), "same") for each in counts)
    lower_peak = np.minimum(*(np.maximum.accumulate(density[::way])[::way] for way in (1, -1)))
    gap = _depth(lower_peak, density).argmax()
    peak = min(check[density[: gap + 1].argmax()], check[gap + density[gap:].argmax()])
    return bool(_depth(peak, check[gap]) > _LEAST_DEPTH)


def _depth(peak: Array, gap: Array) -> Array:
    """By how many standard errors a gap holds fewer rows than it may beside such a peak."""
    return (_FULLEST_GAP * peak - gap) / np.sqrt(_FULLEST_GAP * (peak + gap) + _TINY)


def skewness(m: Array) -> tuple[Array, Array]:
    """The size of the skewness."""
    power = m[0] + _TINY
    value = m[1] / power**1.5
    return np.abs(value), np.sign(value) * np.array([-1.5 * value / power, power**-1.5, 0 * power])


def kurtosis(m: Array) -> tuple[Array, Array]:
    """The size of the excess kurtosis: heavy tails count, and so do two equal clusters."""
    power = m[0] + _TINY
    ratio = m[2] / power**2
    by_moments = np.array([-2 * ratio / power, 0 * power, power**-2.0])
    return np.abs(ratio - 3), np.sign(ratio - 3) * by_moments


INDICES: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "bcm": bcm,
    "skewness": skewness,
    "kurtosis": kurtosis,
}

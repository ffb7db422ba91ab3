"""Triangular membership functions, evenly spaced over each variable's range."""

from functools import reduce
from typing import Any

import numpy as np

from .._core.types import Array

_FOLD = 32
# A fence stands this many widths beyond the middle 98% of the values: 9 sigma for a Gaussian.
_FENCE = 1.5
# If a value lies beyond it, the range ends at the last tame value, at most this far out.
_MARGIN = 0.4
_FENCE_SAMPLE = 2000
_ROWS_PER_STRAY = 20
_HANDFUL = 6
FEWEST_WITH_MEDIAN = 3
_TERMS = {
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very low", "low", "high", "very high"),
    5: ("very low", "low", "medium", "high", "very high"),
}


def term_names(n_terms: int) -> tuple[str, ...]:
    return _TERMS.get(n_terms) or tuple(f"level {level + 1}" for level in range(n_terms))


def ranges_of(rows: Array) -> Array:
    """Each column's least and greatest value, as (n_columns, 2)."""
    if len(rows) > _FOLD**2:  # NumPy reduces wide rows several times faster than narrow ones
        whole = len(rows) // _FOLD
        wide = rows[: whole * _FOLD].reshape(whole, _FOLD * rows.shape[1])
        ends = [end.reshape(_FOLD, rows.shape[1]) for end in (wide.min(axis=0), wide.max(axis=0))]
        rows = np.vstack([*ends, rows[whole * _FOLD :]])
    return np.array([rows.min(axis=0), rows.max(axis=0)], np.float64).T


def fenced_ranges(rows: Array, groups: Array | None = None, trusted: Any = ()) -> Array:
    """The ranges of the rows, cut short where a few wild values would blunt a feature.

    The fences lie well outside the bulk of the rows, and of each group that is large enough to
    have a median. A smaller group counts only if it is among those ``trusted``.
    """
    bulks = [_bulk(rows, len(rows) // _ROWS_PER_STRAY)]
    if groups is not None:
        order = np.argsort(groups, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            if len(members) >= FEWEST_WITH_MEDIAN or groups[members[0]] in trusted:
                bulks.append(_bulk(rows[_thinned(members)], (len(members) - 1) // 2))
    bulk, ranges = reduce(union, bulks), ranges_of(rows)
    outward = np.diff(bulk) * [-1, 1]
    # A feature that is nearly always the same has no bulk to measure its other values by.
    wild = (np.abs(ranges - bulk) > _FENCE * np.abs(outward)) & (outward != 0)
    for column, end in np.argwhere(wild):
        beyond = (rows[:, column] - bulk[column, end]) / outward[column, end]
        reach = min(beyond[beyond <= _FENCE].max(), _MARGIN)
        ranges[column, end] = bulk[column, end] + reach * outward[column, end]
    return ranges


def _bulk(rows: Array, most_strays: int) -> Array:
    """Each column's range without its outermost 1%, or a handful of values if that is more."""
    sample = np.sort(_thinned(rows), axis=0)
    strays = min(most_strays, max(_HANDFUL, -(-len(sample) // 100)))
    return sample[[strays, -1 - strays]].T


def _thinned(rows: Array) -> Array:
    return rows[:: -(-len(rows) // _FENCE_SAMPLE)]


def union(first: Array, second: Array) -> Array:
    return np.column_stack([np.minimum(first, second)[:, 0], np.maximum(first, second)[:, 1]])


def covers(outer: Array, inner: Array) -> bool:
    return not np.count_nonzero((outer - inner) * (1, -1) > 0)


def per_span(ranges: Array) -> Array:
    """One over each range's width, and 0 for a constant."""
    span = ranges[:, 1] - ranges[:, 0]
    return np.divide(1.0, span, out=np.zeros(len(span)), where=span > 0)


def fuzzify(values: Array, ranges: Array, n_terms: int) -> Array:
    """Degrees (..., n_variables, n_terms) of values (..., n_variables). A constant is medium."""
    scale = per_span(ranges)
    position = np.where(scale > 0, np.clip((values - ranges[:, 0]) * scale, 0, 1), 0.5)
    return np.maximum(0, 1 - np.abs(position[..., None] * (n_terms - 1) - np.arange(n_terms)))


def refuzzify(degrees: Array, old: Array, new: Array) -> Array:
    """Express (n_nodes, n_variables, n_terms) degrees over other ranges.

    A node's degrees are a mean over its examples. One stand-in example between each two
    neighbouring peaks gives the same mean, and keeps the node's centre and its spread.
    """
    changed = np.flatnonzero((old != new).any(axis=1))
    if len(changed) == 0:
        return degrees
    n_terms = degrees.shape[-1]
    mass = degrees[:, changed].astype(np.float64)
    around = np.pad(mass + 1e-30, ((0, 0), (0, 0), (1, 1)))
    upward = mass * around[..., 2:] / (around[..., 2:] + around[..., :-2])
    downward = mass * around[..., :-2] / (around[..., 2:] + around[..., :-2])
    low, high = old[changed].T
    moved = np.zeros_like(mass)
    for term in range(n_terms - 1):
        weight = upward[..., term] + downward[..., term + 1]
        position = (term + downward[..., term + 1] / np.maximum(weight, 1e-300)) / (n_terms - 1)
        moved += weight[..., None] * fuzzify(low + position * (high - low), new[changed], n_terms)
    degrees = degrees.copy()
    degrees[:, changed] = moved
    return degrees

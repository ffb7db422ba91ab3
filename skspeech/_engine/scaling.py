"""How a network scales its input, measured a block of frames at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .._core.types import Floats
from .._core.validation import Rows, batches_of_rows

# Scaled values are held within this, here as in kernels.h, so that no outlier overflows a layer.
INPUT_LIMIT = 1e6
_BLOCK_VALUES = 2**18
_SAMPLED_ROWS = 10_000


class Scaling(NamedTuple):
    """A frame becomes ``(frame - mean) / scale``, after its cube root is taken if need be."""

    mean: Floats
    scale: Floats
    cube_root: bool = False


def blocks(rows: Rows) -> Iterator[Floats]:
    """All rows in order, in blocks that fit the cache."""
    for part in [rows] if rows.sequences is None else batches_of_rows(rows.sequences):
        step = max(_BLOCK_VALUES // part.values.shape[1], 1)
        yield from (part.values[start : start + step] for start in range(0, len(part.values), step))


def standardisation(parts: Iterable[Floats]) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation over these blocks; a constant column gets 1."""
    count, origin, total, squares = 0, np.zeros(1), np.zeros(1), np.zeros(1)
    for part in parts:
        # Sums about a point among the data keep their precision far from zero.
        origin = origin if count else part.mean(axis=0, dtype=np.float64)
        deviations = part - origin
        count, total = count + len(part), total + deviations.sum(axis=0)
        squares = squares + np.einsum("ij,ij->j", deviations, deviations)
    mean = origin + total / count
    scale = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    scale[scale <= np.maximum(1e-6 * np.abs(mean), 1e-30)] = 1
    return mean.astype(np.float32), scale.astype(np.float32)


def has_long_tail(rows: Rows) -> bool:
    """Whether these are energies that a cube root makes more symmetric."""
    step, kept = rows.offsets[-1] // _SAMPLED_ROWS + 1, []
    for block in blocks(rows):
        if block.min() < 0:
            return False
        kept.append(block[::step].copy())
    sample = np.concatenate(kept)
    return _skewness(sample) > max(0.5, abs(_skewness(np.cbrt(sample))))


def _skewness(values: Floats) -> float:
    mean, scale = standardisation([values])
    return float(np.mean(((values - mean) / scale) ** 3))

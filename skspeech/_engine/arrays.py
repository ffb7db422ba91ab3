"""The arrays that pass through a network, and the memory they reuse."""

from typing import NamedTuple

import numpy as np

from .._core.types import Array, Floats

_CACHE_LINE = 64


class Runs(NamedTuple):
    """Runs of frames of any lengths, end to end with no padding.

    Rows lie ``spacing`` frames apart. The first time-delay layer thins them to ``stride``.
    ``labels`` are the batch's targets, for a network that takes them as an input.
    """

    values: Floats
    lengths: Array
    spacing: int = 1
    stride: int = 1
    labels: Array | None = None

    def holding(self, values: Floats) -> "Runs":
        """The same runs with other values."""
        return Runs(values, *self[1:])

    @property
    def starts(self) -> Array:
        """Each run's first row."""
        return self.lengths.cumsum() - self.lengths


class Buffer:
    """Memory that every batch reuses: a call overwrites what the last one returned."""

    def __init__(self) -> None:
        self._memory = aligned_zeros(0)

    def __call__(self, rows: int, columns: int) -> Floats:
        size = rows * columns
        if size > len(self._memory):
            self._memory = aligned_zeros(size + size // 8)
        return self._memory[:size].reshape(rows, columns)


def aligned_zeros(size: int) -> Floats:
    """A vector that starts on a cache line, so that no vector load straddles two."""
    memory = np.zeros(size + _CACHE_LINE // 4, dtype=np.float32)
    skip = -memory.ctypes.data % _CACHE_LINE // 4
    return memory[skip : skip + size]


def ranges(starts: Array, counts: Array, step: int = 1) -> Array:
    """``start, start + step, ...`` with ``count`` entries for each start, end to end."""
    ends = counts.cumsum()
    result = (starts - step * (ends - counts)).repeat(counts)
    result += np.arange(0, step * len(result), step)
    return result

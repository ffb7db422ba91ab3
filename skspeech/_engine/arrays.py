"""The arrays that pass through a network, and the memory they reuse."""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._core.types import Array, Floats

Part = TypeVar("Part")

# Floats in a cache line.
LINE = 16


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

    def with_values(self, values: Floats) -> "Runs":
        """The same runs with other values."""
        return Runs(values, *self[1:])

    @property
    def starts(self) -> Array:
        """Each run's first row."""
        return self.lengths.cumsum() - self.lengths


class Buffer:
    """Memory that every batch reuses: a call overwrites what the last one returned."""

    _memory: Floats = np.zeros(0, dtype=np.float32)

    def __call__(self, rows: int, columns: int) -> Floats:
        size = rows * columns
        if size > len(self._memory):
            self._memory = aligned_zeros(size + size // 8)
        return self._memory[:size].reshape(rows, columns)


class Replicable:
    """A part of a network that holds the state of one pass, so that each thread needs its own."""


def replicate(part: Part) -> Part:
    """A copy for another thread. It shares every array, and has empty buffers."""
    return _copy(part, {})


def _copy(value: Any, copies: dict[int, Any]) -> Any:
    kind = type(value)
    if kind is Buffer:
        return Buffer()
    if kind is list or kind is tuple:
        return kind(_copy(each, copies) for each in value)
    if kind is dict:
        return {name: _copy(each, copies) for name, each in value.items()}
    if not isinstance(value, Replicable):
        return value
    if id(value) not in copies:
        copies[id(value)] = object.__new__(kind)
        copies[id(value)].__dict__ = _copy(vars(value), copies)
    return copies[id(value)]


def aligned_zeros(size: int) -> Floats:
    """A vector that starts on a cache line, so that no vector load straddles two."""
    memory = np.zeros(size + LINE, dtype=np.float32)
    skip = -(memory.ctypes.data // 4) % LINE
    return memory[skip : skip + size]


def ranges(starts: Array, counts: Array, step: int = 1) -> Array:
    """``start, start + step, ...`` with ``count`` entries for each start, end to end."""
    ends = counts.cumsum()
    result = (starts - step * (ends - counts)).repeat(counts)
    result += np.arange(0, step * len(result), step)
    return result

"""Sample rates, changing them, and mixing channels down to one."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr

from ..params import check_number
from ..types import Array, Floats

MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 384_000
# Samples at a time: few enough for the cache, and for Ctrl-C to be seen at once.
BLOCK = 2**16
# Seconds by which a time stamp may be late with no audio missing, since many are rounded.
SHORTEST_GAP = 0.015

# Correlation is measured on one sample in so many: a prime, to be in step with no usual tone.
_STRIDE = 31
# Channels that correlate less than this would mostly cancel; one of them is wired in reverse.
_OPPOSITE_PHASE = -0.5


def check_sample_rate(name: str, value: Any) -> int:
    """Return a sample rate as an int."""
    rate = check_number(f"{name} (Hz)", value, at_least=MIN_SAMPLE_RATE, at_most=MAX_SAMPLE_RATE)
    if not rate.is_integer():
        raise ValueError(f"{name} must be a whole number of Hz; got {value!r}.")
    return int(rate)


def resample(samples: Floats, rate: int, target: int) -> Floats:
    """Change the sample rate from ``rate`` to ``target`` without shifting the waveform in time."""
    if rate == target:
        return samples
    blocks = (samples[start : start + BLOCK] for start in range(0, len(samples), BLOCK))
    return join_blocks(blocks, rate, target)


def join_blocks(blocks: Iterable[Floats], rate: int, target: int) -> Floats:
    """Join the consecutive blocks of a waveform, resampled as they come."""
    joined = bytearray()  # it grows in place, where concatenating would hold everything twice
    for block in blocks if rate == target else _resampled(blocks, rate, target):
        joined += block.data
    return np.frombuffer(joined, dtype=np.float32)


def warn_if_upsampled(rate: float, target: float) -> None:
    if rate < target:
        warnings.warn(
            f"Audio at {rate:g} Hz is upsampled to {target:g} Hz, so the band above "
            f"{rate / 2:g} Hz is empty. For such audio, fit with sample_rate={rate:g}.",
            stacklevel=3,
        )


def _resampled(blocks: Iterable[Floats], rate: int, target: int) -> Iterator[Floats]:
    stream = soxr.ResampleStream(rate, target, 1, dtype="float32", quality="HQ")
    n_read = n_written = 0
    for block in blocks:
        output = stream.resample_chunk(np.ascontiguousarray(block, dtype=np.float32))
        n_read, n_written = n_read + len(block), n_written + len(output)
        yield output
    # The length is rounded up, so that no audio becomes empty.
    tail = stream.resample_chunk(np.zeros(rate // target + 1, np.float32), last=True)
    yield tail[: -(-n_read * target // rate) - n_written]


class Mixer:
    """Averages the channels of blocks of shape (n_samples, n_channels), and notes their phase."""

    def __init__(self, inverted: Array | None = None) -> None:
        self._inverted = inverted
        self._scatter: Array = np.zeros((1, 1))

    def __call__(self, block: Floats) -> Floats:
        if block.shape[1] == 1:
            return block[:, 0]
        sample = np.array(block[::_STRIDE].T, dtype=np.float64, order="C")
        with np.errstate(all="ignore"):  # values that are not finite are reported by the caller
            sample -= sample.mean(axis=1, keepdims=True)
            self._scatter = self._scatter + sample @ sample.T
            if self._inverted is not None:
                block = np.where(self._inverted, -block, block)
            mixed = block[:, 0] + block[:, 1]
            for channel in block.T[2:]:
                mixed += channel
            mixed *= np.float32(1 / block.shape[1])
        return mixed

    def opposed_channels(self) -> Array:
        """Mask the channels to invert, judged by the blocks so far. The first is never inverted."""
        levels = np.sqrt(np.diag(self._scatter))
        loudest = np.argmax(levels)
        opposed = self._scatter[loudest] < _OPPOSITE_PHASE * levels[loudest] * levels
        return opposed ^ opposed[0]


def mix_down(samples: Floats) -> Floats:
    """The mean of the columns, after inverting those in opposite phase."""
    mixed = (mixer := Mixer())(samples)
    inverted = mixer.opposed_channels()
    return Mixer(inverted)(samples) if inverted.any() else mixed

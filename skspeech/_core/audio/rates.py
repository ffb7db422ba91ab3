"""Sample rates, and changing them."""

import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import soxr

from ..params import check_number
from ..types import Floats

MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 384_000
# Samples at a time: few enough for the cache, and for Ctrl-C to be seen at once.
BLOCK = 2**16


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
            UserWarning,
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

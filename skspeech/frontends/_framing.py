"""The one framing rule, in integer samples: Kaldi's with ``snip_edges=False``."""

from typing import Any

import numpy as np

from .._core.params import check_number
from .._core.types import Floats
from .._core.waveforms import UtteranceError

MAX_WINDOW_SAMPLES = 2**15
MAX_OVERLAP = 1024


def to_samples(name: str, seconds: Any, rate: int, *, at_least: int = 1) -> int:
    """A frame's shift or length in whole samples, rounded down as Kaldi does."""
    # The margin keeps 1 / rate from becoming 0 samples through rounding.
    samples = check_number(f"{name} (seconds)", seconds, above=0) * rate * (1 + 1e-7)
    if not at_least <= samples < MAX_WINDOW_SAMPLES + 1:
        raise ValueError(
            f"{name} is in seconds, and at {rate} Hz must be from {at_least / rate:.6g} to "
            f"{MAX_WINDOW_SAMPLES / rate:.6g} ({at_least} to {MAX_WINDOW_SAMPLES} samples); "
            f"got {seconds!r}."
        )
    return int(samples)


def count_frames(n_samples: int, hop: int) -> int:
    """The number of frames; frame ``i`` is centred on ``(i + 0.5) * hop``."""
    require_samples(n_samples, hop - hop // 2)
    return (n_samples + hop // 2) // hop


def require_samples(n_samples: int, minimum: int) -> None:
    if n_samples < minimum:
        raise UtteranceError(
            f"is too short: it has {n_samples} samples, and one frame needs at least {minimum}. "
            "Leave it out, or use a smaller frame_shift."
        )


def averaging_window(frame_length: Any, hop: int, rate: int, default_hops: float) -> Floats:
    """Hann weights that sum to 1, for a channel's mean over a frame."""
    # An even excess over the hop centres the window exactly.
    length = hop + 2 * int((default_hops - 1) * hop / 2)
    if frame_length is not None:
        length = to_samples("frame_length", frame_length, rate)
    if not hop <= length <= MAX_OVERLAP * hop:
        raise ValueError(
            f"frame_length must be 1 to {MAX_OVERLAP} times frame_shift ({hop / rate:g} s); got "
            f"{frame_length!r}. With None it follows frame_shift."
        )
    weights = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    return (weights / weights.sum()).astype(np.float32)

"""Concealing the short runs of digital silence that a lost packet or buffer leaves in speech."""

import numpy as np

from .._core.activity import SPEECH
from .._core.types import Floats

# In seconds: the lengths of a drop-out, how far off speech may be, and the edge that is examined.
SHORTEST_DROPOUT, _LONGEST_DROPOUT = 0.01, 0.12
_NEAR = 0.05
_EDGE = 0.005


def is_dropout(samples: Floats, start: int, stop: int, activity: Floats, rate: int) -> bool:
    """Whether this run of equal samples cuts into speech.

    A quiet sound that fades below the smallest step also ends in such a run, but repeats its
    value before it. Gaps between tones or clicks are meant, and are left alone.
    """
    edge = max(1, round(_EDGE * rate))
    if stop - start > _LONGEST_DROPOUT * rate or start < edge or stop + edge > len(samples):
        return False
    sides = samples[start - edge : start], samples[stop : stop + edge]
    if any(np.mean(side == samples[start]) > 0.5 for side in sides):
        return False
    frames_per_sample = len(activity) / len(samples)
    first = max(0, int((start - _NEAR * rate) * frames_per_sample))
    return bool(
        activity[first : int((stop + _NEAR * rate) * frames_per_sample) + 1].max() >= SPEECH
    )


def conceal(samples: Floats, dropouts: list[tuple[int, int]], rate: int) -> Floats:
    """A copy in which the sound before each gap, mirrored, fades into that after it."""
    samples = samples.copy()
    for start, stop in dropouts:
        length = stop - start
        reach = round(0.02 * rate)
        before, after = samples[max(0, start - reach) : start], samples[stop : stop + reach]
        angles = (np.arange(length) + 0.5) * np.pi / (2 * length)
        fading = np.pad(before, (0, length), "reflect")[-length:] * np.cos(angles)
        samples[start:stop] = fading + np.pad(after, (length, 0), "reflect")[:length] * np.sin(
            angles
        )
    return samples

"""Concealing the short runs of digital silence that a lost packet or buffer leaves in speech."""

import numpy as np

from .._core.activity import SPEECH
from .._core.types import Floats

Run = tuple[int, int]

# All in seconds.
SHORTEST_DROPOUT, _LONGEST_DROPOUT = 0.01, 0.12
_EDGE = 0.005
_MIRRORED = 0.02
_NEAR_SPEECH = 0.2


def is_abrupt(samples: Floats, run: Run, rate: int) -> bool:
    """Whether this run of equal samples is short, and cuts into the sound on both sides.

    A quiet sound that fades below the smallest step also ends in such a run, but repeats its
    value before it.
    """
    (start, stop), edge = run, round(_EDGE * rate)
    if stop - start > _LONGEST_DROPOUT * rate or start < edge or stop + edge > len(samples):
        return False
    sides = samples[start - edge : start], samples[stop : stop + edge]
    return all(np.count_nonzero(side == samples[start]) <= edge / 2 for side in sides)


def is_in_speech(activity: Floats, run: Run, hop: int, rate: int) -> bool:
    """A gap in a tone or a noise may be meant, and is left alone."""
    reach = round(_NEAR_SPEECH * rate)
    near = activity[max(0, run[0] - reach) // hop : (run[1] + reach) // hop + 1]
    return bool(near.max(initial=0) >= SPEECH)


def conceal(samples: Floats, dropouts: list[Run], rate: int) -> Floats:
    """A copy in which the sound before each gap, mirrored, fades into that after it."""
    if not dropouts:
        return samples
    samples, reach = samples.copy(), round(_MIRRORED * rate)
    for start, stop in dropouts:
        length = stop - start
        before = np.pad(samples[max(0, start - reach) : start], (0, length), "reflect")[-length:]
        after = np.pad(samples[stop : stop + reach], (length, 0), "reflect")[:length]
        angles = (np.arange(length) + 0.5) * np.pi / (2 * length)
        samples[start:stop] = before * np.cos(angles) + after * np.sin(angles)
    return samples

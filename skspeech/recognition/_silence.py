"""Telling silence from speech after a front end has normalised its level away."""

import numpy as np

from .._core.sequences import Sequences
from .._core.types import Array, Floats

# Beyond the overlap of analysis windows, frames of noise are unrelated.
_LAG_SECONDS = 0.04
# A shorter clip is too little evidence: a brief word persists no more than noise may by chance.
_LEAST_SECONDS = 0.5
_STANDARD_ERRORS = 3
_SAMPLE = 500


def constant_frames(values: Floats) -> Array:
    """Mask the frames that equal both neighbours, as only those of digital silence do."""
    same = (values[1:] == values[:-1]).all(axis=1)
    return np.append(True, same) & np.append(same, True) & (len(values) > 1)


def persistence_floor(frames: Sequences, rate: float) -> float:
    """A persistence well below that of nearly all these utterances."""
    sample = frames[:: -(-len(frames) // _SAMPLE)]
    return 0.45 * float(np.quantile([_persistence(each, rate) for each in sample], 0.02))


def is_steady(values: Floats, rate: float, floor: float) -> bool:
    """Whether the spectrum persists neither as speech did in training nor beyond chance."""
    values = values[~constant_frames(values)]
    if len(values) < max(_LEAST_SECONDS * rate, 2):
        return len(values) == 0
    return _persistence(values, rate) < min(floor, _STANDARD_ERRORS / np.sqrt(len(values)))


def _persistence(values: Floats, rate: float) -> float:
    """The mean correlation of the most persistent features with themselves a little later.

    The very first is left out, since it is the level, which drifts in noise too.
    """
    lag = max(1, round(_LAG_SECONDS * rate))
    centred = values - values.mean(axis=0, dtype=np.float64)
    power = np.einsum("tf,tf->f", centred, centred)
    shared = np.einsum("tf,tf->f", centred[lag:], centred[:-lag])
    ranked = np.sort(shared / np.where(power > 0, power, 1))[::-1]
    return float(ranked[len(ranked) > 8 : 1 + len(ranked) // 6].mean())

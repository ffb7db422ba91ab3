"""Telling steady noise from speech after a front end has normalised its level away."""

import numpy as np

from .._core.sequences import Sequences
from .._core.types import Floats

# Beyond the overlap of analysis windows, frames of steady noise are unrelated.
_LAG_SECONDS = 0.04
_STANDARD_ERRORS = 5
_SAMPLE = 500


def persistence_floor(frames: Sequences, rate: float) -> float:
    """A persistence well below that of nearly all these utterances."""
    sample = frames[:: -(-len(frames) // _SAMPLE)]
    return 0.6 * float(np.quantile([_persistence(each, rate) for each in sample], 0.02))


def is_steady(values: Floats, rate: float, floor: float) -> bool:
    """Whether the frames are constant, or persist neither as speech did nor beyond chance."""
    if (values == values[0]).all():
        return True
    return _persistence(values, rate) < min(floor, _STANDARD_ERRORS / np.sqrt(len(values)))


def _persistence(values: Floats, rate: float) -> float:
    """The greatest correlation of any feature with itself a little later."""
    lag = max(1, round(_LAG_SECONDS * rate))
    centred = values - values.mean(axis=0, dtype=np.float64)
    power = np.einsum("tf,tf->f", centred, centred)
    shared = np.einsum("tf,tf->f", centred[lag:], centred[:-lag])
    return float(np.max(shared / np.where(power > 0, power, 1)))

"""Which training utterances are held out to tune on."""

from collections.abc import Sequence

import numpy as np

from .._alignment.copies import first_copies
from .._core.holdout import hold_out
from .._core.sequences import Sequences
from .._core.types import Array, Seed

# Fewer held-out words than the first say nothing, and more than the second add nothing.
_TUNING_WORDS = (30, 1500)


def tuning_split(
    frames: Sequences, transcripts: Sequence[Sequence[str]], fraction: float, rng: Seed
) -> tuple[Array, Array, Array]:
    """The mask of held-out utterances; then, without copies, those to tune on and the others."""
    firsts, held = first_copies(frames, transcripts), np.zeros(len(frames), dtype=bool)
    sizes = np.array([len(transcripts[index]) for index in firsts])
    if fraction:
        fraction = min(fraction, _TUNING_WORDS[1] / sizes.sum())
        held = hold_out(frames, fraction, rng)
    if sizes[held[firsts]].sum() < _TUNING_WORDS[0] or not sizes[~held[firsts]].any():
        held[:] = False
    enough = np.searchsorted(np.cumsum(sizes[held[firsts]]), _TUNING_WORDS[1]) + 1
    return held, firsts[held[firsts]][:enough], firsts[~held[firsts]]

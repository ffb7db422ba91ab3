"""Telling augmented copies from their sources."""

import numpy as np

from .._core.sequences import Sequences
from .._core.types import Array
from .units import Transcripts


def first_copies(frames: Sequences, transcripts: Transcripts) -> Array:
    """The utterances that do not repeat an earlier one's id, speaker and words."""
    if frames.ids is None:
        return np.arange(len(frames))
    speakers = frames.ids if frames.speakers is None else frames.speakers
    first: dict[tuple[str, ...], int] = {}
    for index, words in enumerate(transcripts):
        first.setdefault((str(frames.ids[index]), str(speakers[index]), *words), index)
    return np.array(list(first.values()))

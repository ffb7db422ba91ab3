"""Telling augmented copies from their sources."""

import numpy as np

from .._core.activity import rate_of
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


def distinct_hours(frames: Sequences, transcripts: Transcripts) -> float:
    """The length of a corpus without its copies."""
    n_frames = frames.lengths[first_copies(frames, transcripts)].sum()
    return float(n_frames / rate_of(frames) / 3600)

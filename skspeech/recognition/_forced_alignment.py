"""From transcripts to the times of their words, phones and states."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .._alignment.aligner import StatePath
from .._alignment.units import Transcripts
from .._core.sequences import Sequences
from .._core.spans import Span
from .._search.phones import GARBAGE
from ._acoustic_model import AcousticModel
from ._results import Alignment


def align_transcripts(
    model: AcousticModel, frames: Sequences, transcripts: Transcripts, beam: float | None = None
) -> list[Alignment]:
    """One for each utterance; one that fails is empty and has an ``error``."""
    assert frames.rate is not None
    paths = model.align(frames, transcripts, beam)
    return [
        _in_seconds(path, words, model.units.names, frames.rate)
        if path
        else _failure(n_frames, model.least_frames(words))
        for path, words, n_frames in zip(paths, transcripts, frames.lengths, strict=True)
    ]


def _failure(n_frames: int, needed: int) -> Alignment:
    reason = "too short" if n_frames < needed else "no path within the beam"
    error = f"{reason}: it has {n_frames} frames, and its transcript needs {needed}"
    return Alignment([], [], [], -np.inf, error)


def _in_seconds(
    path: StatePath, words: Sequence[str], units: Sequence[str], rate: float
) -> Alignment:
    times = (np.append(0, np.cumsum(path.lengths)) / rate).tolist()
    names = [units[unit] for unit in path.phones["unit"]]
    states = [
        Span(f"{name}_{state}", *when)
        for name, state, when in zip(names, path.states, pairwise(times), strict=True)
    ]
    new_word = np.diff(path.phones["word"], prepend=-2) != 0
    new_phone = new_word | ((path.states == 0) & (path.phones["unit"] > GARBAGE))
    phones, spans = [], []
    for start, end in pairwise([*np.flatnonzero(new_phone), len(names)]):
        phones.append(Span(names[start], times[start], times[end]))
    for start, end in pairwise([*np.flatnonzero(new_word), len(names)]):
        if (index := path.phones["word"][start]) >= 0:
            spans.append(Span(words[index], times[start], times[end]))
    return Alignment(spans, phones, states, path.score)

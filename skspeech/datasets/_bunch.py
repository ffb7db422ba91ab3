"""The one shape in which every corpus is returned."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils import Bunch, check_random_state

from .._core.audio import AudioSegment, check_sample_rate, read_audio
from .._core.docstrings import documented
from .._core.params import check_flag
from .._core.sequences import Sequences
from .._core.spelling import compose
from .._core.types import Array, Seed
from .._core.waveforms import resolve_sample_rate

# A Bunch, or with return_X_y the pair (data, target).
Corpus: TypeAlias = Any

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

# Gives a corpus's function the entries of those of these parameters that it has.
corpus_parameters = documented(
    """load_content : bool, default={default}
    Whether to read the audio into memory now. Otherwise ``data`` holds paths, and a file
    is read whenever it is needed.
sample_rate : int, optional
    Resample to this rate, in Hz. By default the files keep their own.
shuffle : bool, default=True
    Whether to shuffle the utterances. Otherwise they are sorted by id.
random_state : int, RandomState instance or None, default=0
    Seeds the shuffle.
return_X_y : bool, default=False
    Return ``(data, target)`` instead of a Bunch."""
)


@dataclass
class Utterance:
    """One row of a corpus. Each key of ``details`` becomes an array of the Bunch."""

    id: str
    audio: Any
    target: str | None
    speaker: Any
    details: dict[str, Any] = field(default_factory=dict)


def as_bunch(
    utterances: Sequence[Utterance], rate: float | None, return_X_y: bool, **shared: Any
) -> Corpus:
    """Turn rows into columns; ``shared`` holds what belongs to the whole corpus."""
    data = Sequences(
        [utterance.audio for utterance in utterances],
        rate,
        ids=[utterance.id for utterance in utterances],
        speakers=_column([utterance.speaker for utterance in utterances]),
    )
    target = _column([utterance.target for utterance in utterances])
    if check_flag("return_X_y", return_X_y):
        return data, target
    details = {
        key: _column([utterance.details[key] for utterance in utterances])
        for key in utterances[0].details
    }
    return Bunch(
        data=data, target=target, speakers=data.speakers, ids=data.ids, **details, **shared
    )


def load_corpus(
    utterances: Iterable[Utterance],
    load_content: bool,
    sample_rate: int | None,
    shuffle: bool,
    random_state: Seed,
    return_X_y: bool,
    **shared: Any,
) -> Corpus:
    """Order utterances whose audio is on disk, and read it if asked to."""
    rows = sorted(utterances, key=lambda utterance: utterance.id)
    if check_flag("shuffle", shuffle):
        rows = [rows[index] for index in check_random_state(random_state).permutation(len(rows))]
    rate = None if sample_rate is None else check_sample_rate("sample_rate", sample_rate)
    for row in rows:
        # However its accents were typed, a name is one speaker, who must stay in one fold.
        row.speaker = compose(row.speaker) if isinstance(row.speaker, str) else row.speaker
        row.details["filenames"] = (
            row.audio if isinstance(row.audio, AudioSegment) else str(row.audio)
        )
    if check_flag("load_content", load_content):
        read = [read_audio(row.audio, sample_rate=rate) for row in rows]
        rate = resolve_sample_rate(Sequences(read, ids=[str(row.audio) for row in rows]), rate)
        for row, (waveform, _) in zip(rows, read, strict=True):
            row.audio = waveform
    return as_bunch(rows, rate, return_X_y, **shared)


def _column(values: list[Any]) -> Array | None:
    if all(value is None for value in values):
        return None
    # Sentences stay objects: in a fixed-width array each would take the room of the longest.
    if all(np.isscalar(value) and " " not in str(value) for value in values):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))

"""A corpus's alignments, on the time axes of its recordings."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from .._alignment.units import SPECIAL_UNITS
from .._core.docstrings import documented
from .._core.spans import Span
from .._core.text import check_output_path
from .._core.types import Array, FilePath
from .._search.phones import SILENCE
from ..recognition import Alignment
from ._textgrid import write_textgrid

_TEXT_COLUMNS = ("recording", "speaker", "word", "phone", "problem")


class _Placed(NamedTuple):
    """An utterance's alignment, and where the utterance lies in its recording."""

    recording: str
    start: float
    end: float
    speaker: str
    recording_duration: float
    alignment: Alignment

    def tier(self, name: str) -> list[Span]:
        """The words, the phones or the doubts, in the recording's time and without pauses."""
        return [
            span._replace(start=self._time(span.start), end=self._time(span.end))
            for span in getattr(self.alignment, name)
            if name != "phones" or span.label != SPECIAL_UNITS[SILENCE]
        ]

    def _time(self, seconds: float) -> float:
        return round(min(self.start + seconds, self.end), 6)


def phone_table(alignments: Sequence[Alignment], corpus: Any = None) -> dict[str, Array]:
    """Make a table with a row for each phone: its recording, speaker, word and times.

    Parameters
    ----------
    alignments : list of Alignment
        What :func:`~skspeech.recognition.align` gives.
    corpus : Bunch, optional
        What a loader gave for the same utterances, in the same order. It supplies the speakers
        and, from :func:`~skspeech.datasets.load_transcribed_folder`, each utterance's place in
        its recording. Without it, each utterance is a recording, named by its id.

    Returns
    -------
    dict of str to ndarray of shape (n_phones,)
        The columns ``recording``, ``speaker``, ``word``, ``phone``, ``start``, ``end``,
        ``word_start``, ``word_end``, ``word_confidence`` and the phone's own ``confidence``.
        Times are seconds from the start of the recording. Pauses and untranscribed speech have
        no row. Pass it to :func:`write_csv` or to ``pandas.DataFrame``.

    Examples
    --------
    >>> from skspeech.io import Span, phone_table
    >>> from skspeech.recognition import Alignment
    >>> phones = [Span("<sil>", 0, 0.2), Span("G", 0.2, 0.3), Span("OW", 0.3, 0.5)]
    >>> table = phone_table([Alignment([Span("Go!", 0.2, 0.5, 0.98)], phones, [], 0.0)])
    >>> print(table["word"], table["phone"], table["end"])
    ['Go!' 'Go!'] ['G' 'OW'] [0.3 0.5]
    """
    rows = []
    for each in _place(alignments, corpus):
        who, words = (each.recording, each.speaker), each.tier("words")
        starts = [word.start for word in words]
        for phone in each.tier("phones"):
            index = bisect_right(starts, phone.start) - 1
            if index >= 0 and phone.start < (word := words[index]).end:
                rows.append((*who, word.label, *phone[:3], *word[1:], phone.confidence))
    word_columns = "word_start", "word_end", "word_confidence"
    return _table(rows, "word", "phone", "start", "end", *word_columns, "confidence")


@documented(like=phone_table)
def doubt_table(alignments: Sequence[Alignment], corpus: Any = None) -> dict[str, Array]:
    """Make a table of what to check by ear: each of ``Alignment.doubts``, and each file left out.

    Returns
    -------
    dict of str to ndarray of shape (n_doubts,)
        The columns ``recording``, ``speaker``, ``problem``, ``start`` and ``end``. The files in
        ``corpus.skipped`` come first, with times of 0.

    Examples
    --------
    >>> from skspeech.io import Span, doubt_table
    >>> from skspeech.recognition import Alignment
    >>> gaps = [Span("<unk>", 1.0, 2.5)]
    >>> found = Alignment([], [], [], 0.0, id="a.wav", duration=3.0, untranscribed=gaps)
    >>> table = doubt_table([found])
    >>> print(table["recording"], table["problem"], table["start"])
    ['a.wav'] ['speech without text'] [1.]
    """
    skipped = (corpus or {}).get("skipped", {})
    rows = [(name, "", f"left out: {reason}", 0.0, 0.0) for name, reason in skipped.items()]
    for each in _place(alignments, corpus):
        rows += [(each.recording, each.speaker, *doubt[:3]) for doubt in each.tier("doubts")]
    return _table(rows, "problem", "start", "end")


def write_textgrids(folder: FilePath, alignments: Sequence[Alignment], corpus: Any) -> None:
    """Write a TextGrid for each recording of a folder, in the same layout.

    It has the tiers "words" and "phones", and "doubts" if there are any. Where several people
    speak, each has such tiers, named as in "ann - words". A file that is there is not replaced.

    Parameters
    ----------
    folder : str or path-like
        Where to write. It is made if it does not exist.
    alignments : list of Alignment
        What :func:`~skspeech.recognition.align` gives.
    corpus : Bunch
        What :func:`~skspeech.datasets.load_transcribed_folder` gave for the same utterances.

    Examples
    --------
    >>> from skspeech.io import Span, read_textgrid, write_textgrids
    >>> from skspeech.recognition import Alignment
    >>> found = Alignment([Span("Go!", 0.25, 0.5)], [], [], 0.0, duration=1.0)
    >>> write_textgrids("aligned", [found], {"recordings": ["ann/go.wav"], "starts": [60]})
    >>> read_textgrid("aligned/ann/go.TextGrid")["words"][0].start
    60.25
    """
    check_output_path("write_textgrids", folder)
    by_path: dict[Path, list[_Placed]] = defaultdict(list)
    for each in _place(alignments, corpus):
        name = PurePath(each.recording)
        if name.anchor or ".." in name.parts:
            raise ValueError(
                f"{name} is not a path below a folder. Load with load_transcribed_folder, or "
                "write each file with write_textgrid."
            )
        by_path[Path(folder, name.with_suffix(".TextGrid"))].append(each)
    if taken := [path for path in by_path if path.exists()]:
        raise FileExistsError(f"{taken[0]} exists, and may hold work by hand. Use a new folder.")
    for path, utterances in by_path.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        duration = max(each.recording_duration for each in utterances)
        write_textgrid(path, _tiers(utterances), duration=duration)


def _tiers(utterances: Sequence[_Placed]) -> dict[str, list[Span]]:
    """Each speaker's tiers. Utterances of one speaker that overlap go to further ones."""
    lanes: dict[tuple[str, int], list[_Placed]] = defaultdict(list)
    for each in utterances:
        number = 1
        while (lane := lanes[each.speaker, number]) and lane[-1].end > each.start:
            number += 1
        lane.append(each)
    tiers = {}
    for (speaker, number), lane in lanes.items():
        prefix = f"{speaker} - " if speaker and len(lanes) > 1 else ""
        for name in ("words", "phones", "doubts"):
            spans = [span for each in lane for span in each.tier(name) if span.duration]
            if spans or name != "doubts":
                tiers[prefix + name + (f" {number}" if number > 1 else "")] = spans
    return tiers


def _place(alignments: Sequence[Alignment], corpus: Any) -> list[_Placed]:
    """In the order of the recordings' names, and then of time."""
    corpus = corpus or {}

    def column(name: str, default: Sequence[Any]) -> Sequence[Any]:
        values = default if corpus.get(name) is None else corpus[name]
        if len(values) != len(alignments):
            raise ValueError(f"There are {len(alignments)} alignments for {len(values)} {name}.")
        return values

    ids = [index if each.id is None else each.id for index, each in enumerate(alignments)]
    if any(
        each.id not in (None, id) for each, id in zip(alignments, column("ids", ids), strict=True)
    ):
        raise ValueError("The alignments are not those of this corpus, or not in its order.")
    starts = column("starts", [0.0] * len(ids))
    lengths = [each.duration or max((p.end for p in each.phones), default=0) for each in alignments]
    ends = column("ends", np.add(starts, lengths).tolist())
    columns = (
        map(str, column("recordings", ids)),
        map(float, starts),
        map(float, ends),
        map(str, column("speakers", [""] * len(ids))),
        map(float, column("recording_durations", ends)),
    )
    placed = map(_Placed, *columns, alignments)
    return sorted(placed, key=lambda each: each[:2] if "recordings" in corpus else 0)


def _table(rows: Sequence[tuple[Any, ...]], *columns: str) -> dict[str, Array]:
    """Each row has its recording and speaker before these columns."""
    return {
        name: np.array([row[index] for row in rows], object if name in _TEXT_COLUMNS else float)
        for index, name in enumerate(("recording", "speaker", *columns))
    }

"""What a transcript beside a recording says: plain text, Audacity's labels or a TextGrid."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from .._core.spans import Span, check_spans
from .._core.text import read_lines
from ..io import read_textgrid

# In order of preference: a TextGrid beside a text is usually what an aligner made of it.
TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".textgrid")

# Audacity writes six decimals. With three or more, no one would have typed them as words.
# A spreadsheet drops the zeros, but keeps the tabs.
_TIME = r'"?(\d+[.,]\d{3,}(?:[eE][-+]?\d+)?|\d+(?:[.,]\d+)?(?=\t)|(?<=\t)\d+(?:[.,]\d+|$))"?'
_AUDACITY_LABEL = re.compile(rf"{_TIME}[\s,;]+{_TIME}(?:[\s,;](.*))?")
# The times of subtitles, HTK and TIMIT; and times that a line of speech may also begin with.
_SURE_TIMES = re.compile(r"[\d:.,]++\s*-->|0\s+\d{4,}\s+\D")
_LIKELY_TIMES = re.compile(r"\d+:\d\d|(\d+\.\d+|\d{6,})\s+[\d.]+\s+\D")
_TIER_NAME = re.compile(r"(?:(.+) - )?(.*)", re.DOTALL)
_WORD_TIERS = re.compile(r"words?|ort-mau", re.IGNORECASE)
_TEXT_TIERS = re.compile(
    r"(utterance|sentence|phrase|text|transcript(ion)?|ortho(graphy)?|ort|speech|silence|tier)s?"
    r"[ _]?\d*|\d*",
    re.IGNORECASE,
)
_OTHER_TIERS = re.compile(
    r"(phone(me|tic)?|segment|syllable|note|comment|translation|gloss|tone|pitch|kan-mau|mau)s?",
    re.IGNORECASE,
)
# A tier of words is cut into utterances at pauses this long, and each keeps a margin of its pauses.
_PAUSE = 1.0
_MARGIN = 0.25


class Stretch(NamedTuple):
    """Text, and where in the recording it is said. An ``end`` of None means all of it."""

    text: str
    start: float = 0.0
    end: float | None = None
    speaker: str | None = None


def read_transcript(
    path: Path, tiers: Collection[str] | None, encoding: str | None
) -> list[Stretch]:
    """The stretches that have text, in the order of their starts."""
    if path.suffix.lower() == ".textgrid":
        found = list(_from_tiers(read_textgrid(path, encoding=encoding), tiers))
    else:
        found = _from_lines(path, [line for _, line in read_lines(path, encoding=encoding)])
    tidied = (each._replace(text=" ".join(each.text.split())) for each in found)
    return sorted((each for each in tidied if each.text), key=lambda each: each.start)


def _from_lines(path: Path, lines: list[str]) -> list[Stretch]:
    if lines and lines[0].startswith("{\\rtf"):
        raise ValueError(f"{path} is rich text (RTF). Save it as plain text.")
    n_timed = sum(bool(_LIKELY_TIMES.match(line)) for line in lines)
    labels = [match for line in lines if (match := _AUDACITY_LABEL.fullmatch(line))]
    if any(map(_SURE_TIMES.match, lines)) or (not labels and n_timed >= max(2, len(lines) / 4)):
        raise ValueError(
            f"{path} has times among its words, as subtitles and the labels of HTK and TIMIT do. "
            "Keep only the words, or save it as a TextGrid."
        )
    if labels:
        for line in lines:
            # A line that starts with a backslash gives the frequencies of the label before it.
            if not (line.startswith("\\") or _AUDACITY_LABEL.fullmatch(line)):
                raise ValueError(
                    f"Only some lines of {path} have a start and an end: {line[:80]!r} has not. "
                    "Give them to all, or to none."
                )
        rows = [(m[3] or "", m[1].replace(",", "."), m[2].replace(",", ".")) for m in labels]
        return [Stretch(*span[:3]) for span in check_spans(rows, str(path))]
    return [Stretch(" ".join(lines))]


def _from_tiers(grid: dict[str, list[Span]], wanted: Collection[str] | None) -> Iterator[Stretch]:
    text_tiers, word_tiers = [], []
    for name, spans in grid.items():
        speaker, kind = _TIER_NAME.fullmatch(name.strip()).groups()  # type: ignore[union-attr]
        is_chosen = not _OTHER_TIERS.fullmatch(kind) if wanted is None else name in wanted
        if not is_chosen or not (intervals := [span for span in spans if span.duration > 0]):
            continue
        if _WORD_TIERS.fullmatch(kind):
            word_tiers.append((speaker, intervals))
        else:
            text_tiers.append((speaker if _TEXT_TIERS.fullmatch(kind) else name.strip(), intervals))
    for speaker, intervals in text_tiers:
        yield from (Stretch(*span[:3], speaker) for span in intervals)
    # Beside a tier of sentences, a tier of words says the same again.
    for speaker, words in word_tiers if wanted is not None or not text_tiers else []:
        yield from _join_words(words, speaker)


def _join_words(words: list[Span], speaker: str | None) -> Iterator[Stretch]:
    first = 0
    for after, word in enumerate(words, start=1):
        if after == len(words) or words[after].start - word.end >= _PAUSE:
            text = " ".join(each.label for each in words[first:after])
            yield Stretch(text, max(words[first].start - _MARGIN, 0), word.end + _MARGIN, speaker)
            first = after

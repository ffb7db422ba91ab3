"""What a transcript beside a recording says: plain text, Audacity's labels or a TextGrid."""

import re
from collections.abc import Collection, Iterator
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.audio import one_line
from .._core.normalization import normalize_text
from .._core.spans import Span, check_spans
from .._core.text import read_lines
from ..io import read_textgrid

# In order of preference: a TextGrid beside a text is usually what an aligner made of it.
TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".textgrid")

# Audacity writes six decimals. With three or more, no one would have typed them as words.
# A spreadsheet drops the zeros, but keeps the tabs.
_TIME = r'"?(\d+[.,]\d{3,}(?:[eE][-+]?\d+)?|\d+(?:[.,]\d+)?(?=\t)|(?<=\t)\d+(?:[.,]\d+|$))"?'
_AUDACITY_LABEL = re.compile(rf"{_TIME}[\s,;]+{_TIME}(?:[\s,;](.*))?")
_FURTHER_CELL = re.compile(r"\t.*\t|([,;])(?!\s*\x22).*\1\S")
_STAMP = r"(?:\d++(?::\d\d)++(?:[.,]\d+)?|\d++\.\d++)"
# No sentence holds these: subtitles, HTK's and TIMIT's labels, and cells that are times.
_SURE_TIMES = re.compile(
    r"^[\d:.,]++\s*-->|^0\s+\d{4,}\s+\D|(^|\t) *\d[\d:.,]*+ *\t++ *\d[\d:.,]*+ *(\t|$)"
    rf"|(^|[,;|]){_STAMP}[,;|]{_STAMP}([,;|]|$)"
)
# A sentence may hold these, but not line after line.
_LIKELY_TIMES = re.compile(
    rf"^\d+:\d\d|^\d{{6,}}\s+\d+\s|^\d+,\d+,[^\d\s]|(?<![\d:]){_STAMP}s?[\s,;|>-]++{_STAMP}"
    rf"|(  |\(){_STAMP}(\)|$)|(^|,){_STAMP},\S|(^|[\t;|])\d[\d:.,]*+[\t;|]|\t\d[\d:.,]*+$"
)
_PRAAT_CODE = re.compile(r"\\\S\S")
_TIER_NAME = re.compile(r"(?:(.+) - )?(.*)", re.DOTALL)
_WORD_TIERS = re.compile(r"words?( \d+)?|ort-mau", re.IGNORECASE)
_TEXT_TIERS = re.compile(
    r"(utterance|sentence|phrase|text|transcript(ion)?|ortho(graphy)?|ort|speech|silence|tier)s?"
    r"[ _]?\d*|\d*",
    re.IGNORECASE,
)
# A name alone proves nothing, as a speaker may have any. Only these, which also mark pauses, do.
_REMARK_TIERS = re.compile(r"(doubts|notes|comments)( \d+)?", re.IGNORECASE)
_ANNOTATION_NAMES = re.compile(
    r"(?<![^\W\d_])(phone(me|tic)?|segment|syllable|note|comment|tag|translation|glosse?|tones"
    r"|pitch|(?<!ort-)mau)s?(?![^\W\d_])",
    re.IGNORECASE,
)
# People mostly take turns, so a tier with more of its time inside another's may be no speaker.
_MOST_OVERLAP = 2 / 3
# A tier of words is cut into utterances at pauses this long, and each keeps a margin of its pauses.
_PAUSE = 1.0
_MARGIN = 0.25


class Stretch(NamedTuple):
    """Text, and where in the recording it is said. An ``end`` of None means all of it.

    A stretch without text is one in which someone speaks whose tier is not wanted.
    """

    text: str
    start: float = 0.0
    end: float | None = None
    speaker: str | None = None
    tier: str | None = None


class _Tier(NamedTuple):
    name: str
    speaker: str | None
    holds_words: bool
    intervals: list[Span]


def read_transcript(
    path: Path, tiers: Collection[str] | None, encoding: str | None
) -> list[Stretch]:
    """The stretches, tier by tier. It is an error if none has text."""
    if has_tiers := path.suffix.lower() == ".textgrid":
        found = list(_from_tiers(path, read_textgrid(path, encoding=encoding), tiers))
    else:
        found = _from_lines(path, [line for _, line in read_lines(path, encoding=encoding)])
    tidied = [each._replace(text=" ".join(each.text.split())) for each in found]
    if not any(each.text for each in tidied):
        where = " in the tiers that are read" if has_tiers else ""
        raise ValueError(f"{one_line(path.name)} has no text{where}.")
    return [each for each in tidied if each.text or each.tier is not None]


def _from_lines(path: Path, lines: list[str]) -> list[Stretch]:
    if lines and lines[0].startswith("{\\rtf"):
        raise ValueError(f"{path} is rich text (RTF). Save it as plain text.")
    labels = [match for line in lines if (match := _AUDACITY_LABEL.fullmatch(line))]
    others = [line.replace('"', "") for line in lines if not _AUDACITY_LABEL.fullmatch(line)]
    n_timed = sum(bool(_LIKELY_TIMES.search(line)) for line in others)
    is_timed = any(map(_SURE_TIMES.search, others)) or n_timed >= max(2, len(lines) / 4)
    has_more = any(_FURTHER_CELL.match(m.string, m.start(3) - 1) for m in labels if m[3])
    if has_more or (is_timed and not labels):
        raise ValueError(
            f"{path} has times among its words, as subtitles, tables and the labels of HTK and "
            "TIMIT do. Keep only the words; or the columns start, end and text, with tabs "
            "between them and times in seconds; or save it as a TextGrid."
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


def _from_tiers(
    path: Path, grid: dict[str, list[Span]], wanted: Collection[str] | None
) -> Iterator[Stretch]:
    tiers = []
    for name, spans in grid.items():
        speaker, kind = _TIER_NAME.fullmatch(name.strip()).groups()  # type: ignore[union-attr]
        is_remarks = _REMARK_TIERS.fullmatch(kind) and name not in (wanted or ())
        if not is_remarks and (intervals := [span for span in spans if span.duration > 0]):
            holds_words = bool(_WORD_TIERS.fullmatch(kind))
            speaker = speaker if holds_words or _TEXT_TIERS.fullmatch(kind) else name.strip()
            tiers.append(_Tier(name, speaker, holds_words, intervals))
    chosen = _transcripts(path, tiers) if wanted is None else [t for t in tiers if t.name in wanted]
    for tier in tiers:
        if tier not in chosen:
            if all(max(_overlap(tier, t), _overlap(t, tier)) <= _MOST_OVERLAP for t in chosen):
                yield from (Stretch("", *s[1:3], tier.speaker, tier.name) for s in tier.intervals)
            continue
        if code := _PRAAT_CODE.search(" ".join(span.label for span in tier.intervals)):
            raise ValueError(
                f"Tier {tier.name!r} of {path} has Praat's backslash code {code[0]}. Choose "
                "Modify > Convert to Unicode in Praat, and save it again."
            )
        if tier.holds_words:
            yield from _join_words(tier)
        else:
            yield from (Stretch(*span[:3], tier.speaker, tier.name) for span in tier.intervals)


def _transcripts(path: Path, tiers: list[_Tier]) -> list[_Tier]:
    """The tiers that hold what is said. One is passed over only if its times bear that out."""
    named = [tier for tier in tiers if not tier.holds_words and _ANNOTATION_NAMES.search(tier.name)]
    spoken = [tier for tier in tiers if tier not in named]
    sentences = [tier for tier in spoken if not tier.holds_words]
    kept = [
        tier
        for tier in spoken
        if not (tier.holds_words and _annotates(tier, sentences) and _repeats(tier, sentences))
    ]
    # An aligner gives each speaker a tier of words, however much they overlap.
    pairs = [(a, b) for a, b in permutations(kept, 2) if not (a.holds_words and b.holds_words)]
    do_coincide = any(_overlap(*pair) > _MOST_OVERLAP for pair in pairs)
    if do_coincide or not all(_annotates(tier, spoken) for tier in named):
        raise ValueError(
            f"It is unclear which tiers of {path} hold what is said, and which hold translations "
            f"or notes: it has {[tier.name for tier in tiers]}. Name them with tiers= or --tier."
        )
    return kept


def _annotates(tier: _Tier, others: list[_Tier]) -> bool:
    """Whether a tier lies within the others; or, if it labels pauses too, around one."""
    return sum(_overlap(tier, other) for other in others) > _MOST_OVERLAP or any(
        _overlap(other, tier) > _MOST_OVERLAP and (tier.holds_words or other.speaker is None)
        for other in others
    )


def _overlap(tier: _Tier, other: _Tier) -> float:
    """The share of a tier's labelled time that the other has labelled too."""
    times, others = (np.array([span[1:3] for span in each.intervals]) for each in (tier, other))
    so_far = np.repeat(np.r_[0, np.cumsum(np.diff(others))], 2)[1:-1]
    return np.diff(np.interp(times, others.ravel(), so_far)).sum() / np.diff(times).sum()


def _repeats(tier: _Tier, others: list[_Tier]) -> bool:
    """Whether most of a tier's words are in the others too."""
    words, known = (
        normalize_text(" ".join(span.label for each in group for span in each.intervals)).split()
        for group in ([tier], others)
    )
    return 2 * sum(map(set(known).__contains__, words)) > len(words)


def _join_words(tier: _Tier) -> Iterator[Stretch]:
    words, first = tier.intervals, 0
    for after, word in enumerate(words, start=1):
        if after == len(words) or words[after].start - word.end >= _PAUSE:
            text = " ".join(each.label for each in words[first:after])
            start = max(words[first].start - _MARGIN, 0)
            yield Stretch(text, start, word.end + _MARGIN, tier.speaker, tier.name)
            first = after

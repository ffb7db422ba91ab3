"""Subtitles: timed words gathered into cues, as SubRip or WebVTT."""

import html
import math
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import regex

from .._core.params import check_integer
from .._core.spans import Span, check_spans
from .._core.text import check_output_path, write_text
from .._core.types import FilePath

# In seconds: a cue's limits, the pause that always ends one, and the shortest that is heard as one.
_SHORTEST, _LONGEST, _LONG_PAUSE, _SHORT_PAUSE = 1.0, 7.0, 1.0, 0.15
_UNSPACED = regex.compile(r"[\p{lb=ID}\p{lb=CJ}\p{lb=SA}\u3000-\u30ff\uff01-\uff60]{2}")
_WIDE, _NO_WIDTH = regex.compile(r"[\p{ea=W}\p{ea=F}]"), regex.compile(r"[\p{Mn}\p{Cf}]")
# No line begins with the "?" of "Quoi ?", or ends with an opening mark.
_WORD = regex.compile(r"(?:\p{P}{1,3} ){0,2}[^\s\p{Cc}]+(?: \p{P}{1,3}(?!\S)){0,2}")
_LETTER = regex.compile(r"[\p{Ps}\p{Pi}]{0,2}(?:[a-zA-Z\d]{1,10}|\X)[\p{P}--\p{Ps}]{0,3}", regex.V1)
# A title or an initial, such as "Mrs.", ends no sentence.
_ENDS_SENTENCE = regex.compile(r"(?<!^\p{Lu}\p{Ll}{0,2}(?=\.$))[\p{STerm}…](?: ?\p{P}){0,3}$")
_ENDS_CLAUSE = regex.compile(r"[\p{Term}\p{Pd}](?<!\.)\p{P}{0,3}$")
_SUBRIP_MARKUP = regex.compile(r"(?<=[<\\]|&(?=#?\w+;)|--(?=>))")


def write_subtitles(path: FilePath, words: Any, *, line_length: int = 42) -> None:
    """Write one recording's timed words as subtitles, in UTF-8.

    A cue has one or two lines, and ends at a sentence's end, a comma or a pause where it can.
    It lasts from 1 to 7 seconds, unless the next must begin or the recording ends.

    Parameters
    ----------
    path : str or path-like
        The file to write: SubRip if the name ends in ``.srt``, and WebVTT for ``.vtt``.
    words : result or list of Span
        One result from ``decode`` or ``align``, or its words. They are shown as they are spelled,
        never as markup. SubRip has no escapes, so there an invisible word joiner (U+2060) breaks
        up tags and ``-->``, and an opening brace becomes a full-width one.
    line_length : int, default=42
        The most characters in a line, from 20. A Chinese, Japanese or Korean one counts as two.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import Span, write_subtitles
    >>> write_subtitles("talk.srt", [Span("Good", 0.5, 0.8), Span("morning!", 0.8, 1.6)])
    >>> Path("talk.srt").read_text().splitlines()
    ['1', '00:00:00,500 --> 00:00:01,600', 'Good morning!', '']
    """
    check_output_path("write_subtitles", path)
    if (suffix := Path(path).suffix.lower()) not in (".srt", ".vtt"):
        raise ValueError(f"The name of a subtitle file must end in .srt or .vtt; got {path}.")
    if isinstance(words, list | tuple) and words and hasattr(words[0], "words"):
        raise ValueError("Subtitles hold one recording. Pass one result, such as results[0].")
    check_integer("line_length", line_length, at_least=20)
    spans = check_spans(getattr(words, "words", words), "words")
    pieces = [*_pieces(spans, line_length)]
    cues = _cues(pieces, line_length, getattr(words, "duration", None) or math.inf)
    blocks, mark, shown_until = ["WEBVTT\n\n"] * (suffix == ".vtt"), ",."[suffix == ".vtt"], 0
    for number, (text, start, end, _) in enumerate(cues, 1):
        first = max(round(1000 * start), shown_until)
        shown_until = max(round(1000 * end), first + 1)
        if suffix == ".vtt":
            text = html.escape(text, quote=False)
        else:
            text = _SUBRIP_MARKUP.sub("\u2060", text).replace("{", "\uff5b")
        blocks.append(
            f"{number}\n{_clock(first, mark)} --> {_clock(shown_until, mark)}\n{text}\n\n"
        )
    write_text(path, blocks)


def _pieces(spans: list[Span], line_length: int) -> Iterator[Span]:
    """What a line may break between, with any space before it. A label's pieces share its time."""
    last = Span(" ", 0, 0)
    for label, start, end, _ in spans:
        parts: list[str] = []
        for word in _WORD.findall(label):
            letters = [word] if _width(word) <= line_length else _LETTER.findall(word)
            is_joined = not parts and _UNSPACED.match(last.label[-1] + word[0])
            is_pause = start - last.end >= _SHORT_PAUSE and not _ending(last.label)
            parts += [" " * (is_pause or not is_joined) + letters[0], *letters[1:]]
        for index, part in enumerate(parts):
            step = (end - start) / len(parts)
            yield (last := Span(part, start + index * step, start + (index + 1) * step))


def _cues(pieces: list[Span], line_length: int, duration: float) -> Iterator[Span]:
    """The cheapest division into cues, by dynamic programming."""
    starts = [*(each.start for each in pieces), max(duration, pieces[-1].end if pieces else 0)]
    pauses = [0.0, *(after.start - each.end for each, after in pairwise(pieces)), _LONG_PAUSE]
    # How good a place for a break lies before each piece, from 0 to 1.
    endings = [0.0, *(_ending(each.label) for each in pieces)]
    breaks = np.clip(endings + np.maximum(pauses, 0) / _LONG_PAUSE, 0, 1).tolist()
    columns = [0, *accumulate(_width(each.label) for each in pieces)]
    # Where a full line ends, from each piece. The space before it is not shown.
    reach = [
        max(bisect_right(columns, column + line_length + each.label.startswith(" ")) - 1, index + 1)
        for index, (column, each) in enumerate(zip(columns, pieces, strict=False))
    ] + [len(pieces)]
    best = [(0.0, 0)] * (len(pieces) + 1)  # the cost of all from a piece on, and its cue's end
    for first in reversed(range(len(pieces))):
        options, passed = list[tuple[float, int]](), 0.0
        for end in range(first + 1, reach[reach[first]] + 1):
            if options and pieces[end - 1].end - starts[first] > _LONGEST:
                break
            hurry = max(0, 1 - (starts[end] - starts[first]) / _SHORTEST)
            fullness = (columns[end] - columns[first]) / (2 * line_length)
            cost = 2.5 - 2 * breaks[end] + passed + 4 * hurry + fullness**2
            options.append((cost + best[end][0], end))
            if pauses[end] >= _LONG_PAUSE:
                break
            passed += breaks[end] ** 3
        best[first] = min(options)
    first = 0
    while first < len(pieces):
        start, end = starts[first], best[first][1]
        middles = [i for i in range(first + 1, reach[first] + 1) if reach[first] < end <= reach[i]]
        centre = (columns[first] + columns[end]) / 2
        cost = {i: abs(columns[i] - centre) / line_length - breaks[i] / 2 for i in middles}
        cuts = pairwise([first, *sorted(cost, key=cost.__getitem__)[:1], end])
        text = "\n".join("".join(each.label for each in pieces[a:b]).strip() for a, b in cuts)
        stop = max(start + _SHORTEST, *(each.end for each in pieces[first:end]))
        yield Span(text, start, min(stop, start + _LONGEST, starts[end]))
        first = end


def _ending(text: str) -> float:
    return 1.0 if _ENDS_SENTENCE.search(text.strip()) else 0.5 * bool(_ENDS_CLAUSE.search(text))


def _width(text: str) -> int:
    return len(shown := _NO_WIDTH.sub("", text)) + len(_WIDE.findall(shown))


def _clock(milliseconds: int, mark: str) -> str:
    minutes, rest = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{rest // 1000:02}{mark}{rest % 1000:03}"

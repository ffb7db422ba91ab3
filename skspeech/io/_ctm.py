"""CTM files: a timed word or phone on each line."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import filterfalse
from typing import Any

import numpy as np

from .._core.normalization import LONE_MARKS
from .._core.spans import Span, check_spans
from .._core.text import check_output_path, line_error, read_lines, write_text
from .._core.types import FilePath

_COMMENTS = (";;", "#")
_NO_WORD = "@"
_NO_CONFIDENCE = ("NA", "<NA>", "-")
# Split at any white space, this line would give its confidence as its label.
_EMPTY_LABEL = re.compile(r"(\S+ *\t *){4}\t *(NA|[01]|[0-9]*\.[0-9]+)")


class _Channel(str):
    """A key of ``read_ctm``'s result, which remembers the two columns that it was made from."""

    columns: tuple[str, str]


def read_ctm(path: FilePath, *, encoding: str | None = None) -> dict[str, list[Span]]:
    """Read timed words or phones from a CTM file, as NIST's tools and Kaldi write it.

    A line is ``recording channel start duration label``, then perhaps a confidence.
    Lines that begin with ``;;`` or ``#`` are comments. Of the alternatives between
    ``<ALT_BEGIN>`` and ``<ALT_END>``, the first is read.

    Parameters
    ----------
    path : str or path-like
        A text file, which may be compressed as ``.gz`` or ``.xz``.
    encoding : str, optional
        Such as ``"cp1251"``, for a file that is not in UTF-8, UTF-16 or Latin-1.

    Returns
    -------
    dict of str to list of Span
        Each recording's spans in the order of their starts, in seconds. A recording with
        several channels has a key for each, such as ``"call-A"`` and ``"call-B"``.
        :func:`write_ctm` gives such keys their recording and channel back.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import read_ctm
    >>> _ = Path("words.ctm").write_text("utt1 1 0.31 0.40 yes 0.98")
    >>> read_ctm("words.ctm")
    {'utt1': [Span(label='yes', start=0.31, end=0.71, confidence=0.98)]}
    """
    found: dict[tuple[str, str], list[Span]] = defaultdict(list)
    for number, line, fields in _first_alternatives(path, encoding):
        if _EMPTY_LABEL.fullmatch(line):
            raise line_error(path, number, "the label is empty. Fill it in, or drop the line.")
        try:
            span = _parse(*fields[2:6])
        except (TypeError, ValueError):
            raise line_error(
                path,
                number,
                "expected 'recording channel start duration label [confidence]', separated by "
                f"spaces, with seconds such as 1.25, but found {line[:80]!r}. Begin a title or "
                "comment with ;;.",
            ) from None
        found[fields[0], fields[1]].append(span)
    n_channels = Counter(recording for recording, _ in found)
    names = []
    for recording, channel in found:
        names.append(
            _Channel(recording if n_channels[recording] == 1 else f"{recording}-{channel}")
        )
        names[-1].columns = recording, channel
    if (name := _repeated(names)) is not None:
        raise ValueError(f"In {path}, {name!r} is a recording and also a channel. Rename one.")
    return {
        name: sorted(spans, key=lambda span: span.start)
        for name, spans in zip(names, found.values(), strict=True)
    }


def write_ctm(
    path: FilePath,
    results: Any,
    *,
    ids: Iterable[Any] | None = None,
    tier: str = "words",
    channel: Any = None,
) -> None:
    """Write timed words or phones as a CTM file, sorted by id, channel and time as sclite needs.

    Parameters
    ----------
    path : str or path-like
        The file to write. It is compressed if the name ends in ``.gz`` or ``.xz``.
    results : list or dict
        What ``decode`` or ``align`` returns; a list of :class:`Span` for each utterance;
        or a dict from ids to either. An utterance without spans has no line.
    ids : list of str, optional
        A distinct name without spaces for each utterance. By default the dict's keys, the
        results' own ids, or else their positions.
    tier : {"words", "phones", "states"}, default="words"
        Which spans of a result to write.
    channel : str or list of str, optional
        The channel of all the utterances, or of each, as the reference names it. Two channels
        may share an id. By default "1", or the channel that :func:`read_ctm` found.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import Span, write_ctm
    >>> write_ctm("words.ctm", {"utt1": [Span("yes", 0.31, 0.71)]})
    >>> Path("words.ctm").read_text().split()
    ['utt1', '1', '0.31', '0.4', 'yes']
    """
    check_output_path("write_ctm", path)
    if hasattr(results, "words"):
        results = [results]
    if isinstance(results, Mapping):
        ids, results = results.keys() if ids is None else ids, results.values()
    results = list(results)
    if results and isinstance(results[0], Span):
        results = [results]
    if ids is None:
        own = [getattr(result, "id", None) for result in results]
        ids = [index if name is None else name for index, name in enumerate(own)]
    names = [ids] if isinstance(ids, str) else list(ids)
    if len(names) != len(results):
        raise ValueError(f"ids has {len(names)} names for {len(results)} utterances.")
    keys = [name.columns if isinstance(name, _Channel) else (str(name), "1") for name in names]
    if channel is not None:
        channels = [channel] * len(keys) if np.ndim(channel) == 0 else list(channel)
        if len(channels) != len(keys):
            raise ValueError(f"channel has {len(channels)} names for {len(keys)} utterances.")
        keys = [(name, str(each)) for (name, _), each in zip(keys, channels, strict=True)]
    if (key := _repeated(keys)) is not None:
        raise ValueError(f"Several utterances have the id {key[0]!r}. Pass distinct ids.")
    # All lines come first, so that bad input leaves an existing file as it was.
    by_key = dict(zip(keys, results, strict=True))
    write_text(path, [line for key in sorted(by_key) for line in _format(*key, by_key[key], tier)])


def _first_alternatives(
    path: FilePath, encoding: str | None
) -> Iterator[tuple[int, str, list[str]]]:
    """The number, text and fields of each line, without comments and later alternatives."""
    begun: list[int] = []  # the lines of the alternations that are open
    skipped_from = math.inf  # the depth of the outermost one that is past its first alternative
    for number, line in read_lines(path, encoding=encoding):
        if line.startswith(_COMMENTS):
            continue
        fields = line.split(";;")[0].split()
        label = fields[4].upper() if len(fields) > 4 else ""
        if label == "<ALT_BEGIN>":
            begun.append(number)
        elif label == "<ALT>" and begun:
            skipped_from = min(skipped_from, len(begun))
        elif label == "<ALT_END>" and begun:
            begun.pop()
            skipped_from = math.inf if len(begun) < skipped_from else skipped_from
        elif len(begun) < skipped_from and not (begun and label == _NO_WORD):
            yield number, line, fields
    if begun:
        raise line_error(path, begun[-1], "this <ALT_BEGIN> has no <ALT_END>.")


def _parse(start: str, duration: str, label: str, confidence: str = "NA") -> Span:
    first, length = float(start), float(duration)
    sure = None if confidence.upper() in _NO_CONFIDENCE else float(confidence)
    if not (first >= 0 and length >= 0 and math.isfinite(first + length + (sure or 0))):
        raise ValueError
    # Rounded, so that a span ends exactly where the next begins.
    return Span(label, first, round(first + length, 9), sure)


def _format(name: str, channel: str, result: Any, tier: str) -> Iterator[str]:
    if not _is_field(name) or name.startswith(_COMMENTS):
        raise ValueError(
            f"A CTM file cannot hold the id {name!r}. Pass ids without spaces, ';;' or a "
            "leading '#'."
        )
    if not _is_field(channel):
        raise ValueError(f"A channel is one word, such as '1' or 'A'; got {channel!r}.")
    if hasattr(result, "words"):
        if tier not in ("words", "phones", "states") or not hasattr(result, tier):
            raise ValueError(
                f"Utterance {name!r} has no tier {tier!r}. decode gives 'words'; align also "
                "'phones' and 'states'."
            )
        result = getattr(result, tier)
    for span in check_spans(result, f"Utterance {name!r}"):
        parts = span.label.split(" ")  # align keeps "Quoi ?" together
        label = " ".join(filterfalse(LONE_MARKS.fullmatch, parts)) or parts[0]
        if not _is_field(label):
            raise ValueError(
                f"A CTM file cannot hold the label {span.label!r} of utterance {name!r}. Use "
                "one word without ';;', or write a TextGrid."
            )
        start, end = round(span.start, 6), round(span.end, 6)
        confidence = "" if span.confidence is None else f" {_decimal(span.confidence)}"
        times = f"{_decimal(start)} {_decimal(end - start)}"
        yield f"{name} {channel} {times} {label}{confidence}\n"


def _decimal(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def _is_field(text: str) -> bool:
    return text.split() == [text] and ";;" not in text


def _repeated(names: list[Any]) -> Any:
    return next((name for name, count in Counter(names).items() if count > 1), None)

"""CTM files: a timed word or phone on each line."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._core.spans import Span, check_spans
from .._core.text import check_output_path, line_error, read_lines, write_text
from .._core.types import FilePath

_COMMENTS = (";;", "#")
_NO_CONFIDENCE = ("NA", "<NA>", "-")
# Split at any white space, this line would give its confidence as its label.
_EMPTY_LABEL = re.compile(r"(\S+ *\t *){4}\t *(NA|[01]|[0-9]*\.[0-9]+)")


def read_ctm(path: FilePath) -> dict[str, list[Span]]:
    """Read timed words or phones from a CTM file, as NIST's tools and Kaldi write it.

    A line is ``recording channel start duration label``, then perhaps a confidence.
    Lines that begin with ``;;`` or ``#`` are comments.

    Parameters
    ----------
    path : str or path-like
        A UTF-8 file, which may be compressed as ``.gz`` or ``.xz``.

    Returns
    -------
    dict of str to list of Span
        Each recording's spans in the order of their starts, in seconds. A recording with
        several channels has a key for each, such as ``"call-A"`` and ``"call-B"``.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import read_ctm
    >>> _ = Path("words.ctm").write_text("utt1 1 0.31 0.40 yes 0.98")
    >>> read_ctm("words.ctm")
    {'utt1': [Span(label='yes', start=0.31, end=0.71, confidence=0.98)]}
    """
    found: dict[tuple[str, str], list[Span]] = defaultdict(list)
    for number, line in read_lines(path):
        if line.startswith(_COMMENTS):
            continue
        fields = line.split(";;")[0].split()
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
    names = [name if n_channels[name] == 1 else f"{name}-{channel}" for name, channel in found]
    if (name := _repeated(names)) is not None:
        raise ValueError(f"In {path}, {name!r} is a recording and also a channel. Rename one.")
    return {
        name: sorted(spans, key=lambda span: span.start)
        for name, spans in zip(names, found.values(), strict=True)
    }


def write_ctm(
    path: FilePath, results: Any, *, ids: Iterable[Any] | None = None, tier: str = "words"
) -> None:
    """Write timed words or phones as a CTM file, on channel 1.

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
    names = [ids] if isinstance(ids, str) else list(map(str, ids))
    if len(names) != len(results):
        raise ValueError(f"ids has {len(names)} names for {len(results)} utterances.")
    if (name := _repeated(names)) is not None:
        raise ValueError(f"Several utterances have the id {name!r}. Pass distinct ids.")
    # All lines come first, so that bad input leaves an existing file as it was.
    pairs = zip(names, results, strict=True)
    write_text(path, [line for name, result in pairs for line in _format(name, result, tier)])


def _parse(start: str, duration: str, label: str, confidence: str = "NA") -> Span:
    first, length = float(start), float(duration)
    sure = None if confidence.upper() in _NO_CONFIDENCE else float(confidence)
    if not (first >= 0 and length >= 0 and math.isfinite(first + length + (sure or 0))):
        raise ValueError
    # Rounded, so that a span ends exactly where the next begins.
    return Span(label, first, round(first + length, 9), sure)


def _format(name: str, result: Any, tier: str) -> Iterator[str]:
    if not _is_field(name) or name.startswith(_COMMENTS):
        raise ValueError(
            f"A CTM file cannot hold the id {name!r}. Pass ids without spaces, ';;' or a "
            "leading '#'."
        )
    if hasattr(result, "words"):
        if tier not in ("words", "phones", "states") or not hasattr(result, tier):
            raise ValueError(
                f"Utterance {name!r} has no tier {tier!r}. decode gives 'words'; align also "
                "'phones' and 'states'."
            )
        result = getattr(result, tier)
    for span in check_spans(result, f"Utterance {name!r}"):
        if not _is_field(span.label):
            raise ValueError(
                f"A CTM file cannot hold the label {span.label!r} of utterance {name!r}. Use "
                "one word without ';;', or write a TextGrid."
            )
        start, end = round(span.start, 6), round(span.end, 6)
        confidence = "" if span.confidence is None else f" {_decimal(span.confidence)}"
        yield f"{name} 1 {_decimal(start)} {_decimal(end - start)} {span.label}{confidence}\n"


def _decimal(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")


def _is_field(text: str) -> bool:
    return text.split() == [text] and ";;" not in text


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)

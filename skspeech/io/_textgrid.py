"""Praat's TextGrid files, through praatio."""

import re
import unicodedata
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from .._core.params import check_number
from .._core.spans import Span, check_spans
from .._core.text import check_output_path, read_text
from .._core.types import FilePath
from .._core.writing import written_whole

# How many tiers, and how many entries in each, the long and the short form announce.
_SIZES = re.compile(
    r'(?:<exists>\s*(?:size ?= ?)?|(?:intervals|points) ?: ?size ?= ?|^"(?:Interval|Text)Tier"'
    r"\n.*\n.*\n.*\n)(\d+)$",
    re.MULTILINE,
)
_NEGATIVE_TIME = re.compile(r"^(?:xmin|number) ?= ?-[0.]*[1-9]", re.MULTILINE)
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_CLASSES = ("ooTextFile", "ooTextFile short", "TextGrid", "IntervalTier", "TextTier")
_EXPONENT = re.compile(r"(?<![\d.])\d++(\.\d*+)?[eE][-+]?\d{1,3}$", re.MULTILINE)
# Praat's codes for letters: a backslash, a letter and a sign for its accent.
_ACCENTS = {
    '"': ("\u0308", "aeiouy"),
    "'": ("\u0301", "aceinosuyz"),
    "`": ("\u0300", "aeiou"),
    "^": ("\u0302", "aeiou"),
    "~": ("\u0303", "ano"),
    ",": ("\u0327", "c"),
    ";": ("\u0328", "ae"),
    "<": ("\u030c", "cdegnrstz"),
    ":": ("\u030b", "ou"),
    "!": ("\u0307", "z"),
    "o": ("\u030a", "au"),
}
_LETTERS = {
    letter + sign: unicodedata.normalize("NFC", letter + accent)
    for sign, (accent, letters) in _ACCENTS.items()
    for letter in letters + letters.upper()
} | {"ss": "ß", "ae": "æ", "Ae": "Æ", "o/": "ø", "O/": "Ø", "l/": "ł", "L/": "Ł"}
_CODE = re.compile(r"\\(..)")
# The last frame of an alignment can reach a little past the last sample.
_FRAME_OVERHANG = 0.05
_SQUEEZED = 0.001


def read_textgrid(path: FilePath, *, encoding: str | None = None) -> dict[str, list[Span]]:
    """Read the labelled intervals and points of a Praat TextGrid.

    Parameters
    ----------
    path : str or path-like
        A TextGrid in the long or short text form.
    encoding : str, optional
        Such as ``"cp1251"``, for a file that is not in UTF-8, UTF-16 or Latin-1.

    Returns
    -------
    dict of str to list of Span
        Each tier's spans, in seconds. Unlabelled intervals are left out, and a point is a
        span that ends where it starts. A repeated tier name gets ``_2``, ``_3``, ... added.
        Praat's backslash codes for accented letters become those letters; its other codes stay.

    Examples
    --------
    >>> from skspeech.io import Span, read_textgrid, write_textgrid
    >>> write_textgrid("yes.TextGrid", {"words": [Span("yes", 0.31, 0.71)]})
    >>> read_textgrid("yes.TextGrid")
    {'words': [Span(label='yes', start=0.31, end=0.71, confidence=None)]}
    """
    from praatio.utilities import errors, textgrid_io

    text, labels = _plain_text(path, encoding)
    try:
        tiers = textgrid_io.parseTextgridStr(text, True)["tiers"]
        spans = [
            [Span(labels[each[-1]], float(each[0]), float(each[-2])) for each in tier["entries"]]
            for tier in tiers
        ]
        names = [labels[tier["name"]] for tier in tiers]
    except (errors.PraatioException, ValueError, LookupError) as error:
        raise ValueError(f"{path} is damaged or truncated ({error}). Save it again.") from None
    # praatio reads as far as it can and says nothing of the rest.
    found, announced = [len(tiers), *map(len, spans)], list(map(int, _SIZES.findall(text)))
    if found != announced:
        raise ValueError(
            f"{path} is damaged or truncated: it announces {announced} tiers and entries, but "
            f"{found} can be read. Save it again."
        )
    named: dict[str, list[Span]] = {}
    for given, entries in zip(names, spans, strict=True):
        name, number = given, 1
        while name in named:
            number += 1
            name = f"{given}_{number}"
        named[name] = check_spans((s for s in entries if s.label), f"Tier {name!r} of {path}")
    return named


def write_textgrid(path: FilePath, tiers: Any, *, duration: float | None = None) -> None:
    """Write one utterance's spans as a Praat TextGrid, in the long form and UTF-8.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    tiers : result, dict of str to list of Span, or list of Span
        One utterance's result from ``decode`` or ``align``, tiers by name, or the words
        alone. Spans in a tier must not overlap. A tier whose spans all have no length
        becomes a point tier.
    duration : float, optional
        The length of the recording in seconds, at which the TextGrid ends. A last frame that
        reaches past it is cut. By default the result's own, or the end of the last span.

    Examples
    --------
    >>> from skspeech.io import read_textgrid, write_textgrid
    >>> tiers = {"words": [("go", 0.2, 0.5)], "phones": [("G", 0.2, 0.3), ("OW", 0.3, 0.5)]}
    >>> write_textgrid("go.TextGrid", tiers, duration=1.0)
    >>> [span.label for span in read_textgrid("go.TextGrid")["phones"]]
    ['G', 'OW']
    """
    from praatio import textgrid

    check_output_path("write_textgrid", path)
    if hasattr(tiers, "words"):
        duration = getattr(tiers, "duration", None) if duration is None else duration
        names = [name for name in ("words", "phones", "states") if hasattr(tiers, name)]
        tiers = {name: getattr(tiers, name) for name in names}
    elif not isinstance(tiers, Mapping):
        tiers = {"words": tiers}
    tiers = {str(name): _check_tier(str(name), spans) for name, spans in tiers.items()}
    end = max((span.end for spans in tiers.values() for span in spans), default=0.0)
    end = check_number("duration (s)", duration, at_least=end - _FRAME_OVERHANG, if_none=end)
    if not tiers or round(end, 6) <= 0:
        raise ValueError("There is no span to write. Pass a tier and the recording's duration.")
    grid = textgrid.Textgrid(0, end)
    for name, spans in tiers.items():
        is_points = spans and not any(span.duration for span in spans)
        spans = _within(spans, end)
        if is_points:
            tier = textgrid.PointTier(name, [(s.start, s.label) for s in spans], 0, end)
        else:
            tier = textgrid.IntervalTier(name, [(s.start, s.end, s.label) for s in spans], 0, end)
        grid.addTier(tier, reportingMode="silence")
    with written_whole(path) as draft:
        grid.save(str(draft), "long_textgrid", includeBlankSpaces=True)


def _check_tier(name: str, spans: Any) -> list[Span]:
    if isinstance(spans, list | tuple) and spans and hasattr(spans[0], "words"):
        raise ValueError("A TextGrid holds one utterance. Pass one result, such as results[0].")
    # Rounded, so that float error makes neither an overlap nor a sliver of a gap.
    spans = [
        Span(span.label, round(span.start, 6), round(span.end, 6))
        for span in check_spans(spans, f"Tier {name!r}")
    ]
    for first, second in pairwise(spans):
        if second.start < first.end or bool(first.duration) != bool(second.duration):
            raise ValueError(
                f"Tier {name!r} has {first} and {second}, which overlap or mix points with "
                "intervals. Put them in different tiers."
            )
    return spans


def _within(spans: list[Span], end: float) -> list[Span]:
    """The spans cut at ``end``. Those that begin after it are squeezed in, so no label is lost."""
    fitted = []
    for label, start, stop, _ in reversed(spans):
        is_point = start == stop
        stop = end if stop > end - 1e-6 else stop  # a rounded time leaves no sliver of a gap
        start = stop if is_point else start if start < stop else max(stop - _SQUEEZED, stop / 2)
        fitted.append(Span(label, start, stop))
        end = end if is_point else start
    return fitted[::-1]


def _plain_text(path: FilePath, encoding: str | None) -> tuple[str, dict[str, str]]:
    """The text in the one form that praatio reads right, and what its labels stand for.

    praatio counts lines, finds its keywords inside labels too, and knows no exponents.
    """
    text = read_text(path, encoding)
    labels = {name: name for name in _CLASSES}

    def letter(code: re.Match[str]) -> str:
        return _LETTERS.get(code[1], code[0])

    def set_aside(quoted: re.Match[str]) -> str:
        key = quoted[1] if quoted[1] in _CLASSES else f"label{len(labels)}"
        labels[key] = _CODE.sub(letter, quoted[1].replace('""', '"').strip())
        return f'"{key}"'

    lines = [line.strip() for line in _QUOTED.sub(set_aside, text).splitlines() if line.strip()]
    if len(lines) < 2 or "ooTextFile" not in lines[0] or "TextGrid" not in lines[1]:
        raise ValueError(f"{path} does not begin as a TextGrid does. Save it as text in Praat.")
    text = "\n".join([*lines[:2], "", *lines[2:], ""])
    if _NEGATIVE_TIME.search(text):  # praatio would drop the sign
        raise ValueError(f"{path} has negative times. Shift it to start at 0 in Praat.")
    return _EXPONENT.sub(lambda number: f"{float(number[0]):.20f}", text), labels

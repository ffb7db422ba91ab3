"""The record of something said at some time."""

import math
from collections.abc import Iterable
from reprlib import repr as short_repr
from typing import Any, NamedTuple


class Span(NamedTuple):
    """A word, phone or state, and when it occurs.

    Attributes
    ----------
    label : str
        What is said.
    start, end : float
        Seconds from the beginning of the recording.
    confidence : float or None
        The probability that the label is right, where it is known.

    Examples
    --------
    >>> from skspeech.io import Span
    >>> Span("seven", 0.25, 0.75).duration
    0.5
    """

    label: str
    start: float
    end: float
    confidence: float | None = None

    @property
    def duration(self) -> float:
        """Its length in seconds."""
        return self.end - self.start


def check_spans(spans: Any, where: str) -> list[Span]:
    """Return spans or (label, start, end) tuples as spans in the order of their starts."""
    checked = []
    for each in spans if isinstance(spans, Iterable) else [spans]:
        try:
            label, start, end, confidence = Span(*([each] if isinstance(each, str) else each))
            confidence = None if confidence is None else float(confidence)
            span = Span(str(label), float(start), float(end), confidence)
        except (TypeError, ValueError):
            raise ValueError(
                f"{where} must hold Span(label, start, end) records; got {short_repr(each)}."
            ) from None
        if not (0 <= span.start <= span.end < math.inf and math.isfinite(confidence or 0)):
            raise ValueError(
                f"{where} has {span}. Its numbers must be finite, with 0 <= start <= end."
            )
        checked.append(span)
    return sorted(checked, key=lambda span: span.start)

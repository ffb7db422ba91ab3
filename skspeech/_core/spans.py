"""The record of something said at some time."""

from typing import NamedTuple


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

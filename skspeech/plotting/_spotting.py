"""A keyword spotter's misses against its false alarms."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._core.params import check_number
from .._core.spans import Span, check_spans
from .._core.transcripts import check_count, transcript_texts
from .._core.types import Array, Utterances
from ..language import normalize_text
from ..recognition._functions import reach
from ._figures import Axes, Display, add_legend


class SpottingDisplay(Display):
    """The share of keywords missed against false alarms an hour, as the threshold falls.

    A hit counts as right if its utterance's transcript holds the keyword, wherever in the utterance
    it lies, so use utterances of a sentence or two. If a keyword has more hits than the transcript
    has occurrences, the least confident are false alarms.

    Parameters
    ----------
    thresholds : array-like of shape (n_points,)
        Values of ``min_confidence``, from the highest.
    miss_rates : array-like of shape (n_points,)
        The share of spoken keywords that each one misses, from 0 to 1.
    false_alarms : array-like of shape (n_points,)
        Its false alarms for each keyword and hour of audio.

    Attributes
    ----------
    figure_, ax_, line_ : matplotlib objects
        What was drawn.

    Examples
    --------
    >>> from skspeech.io import Span
    >>> from skspeech.plotting import SpottingDisplay
    >>> hits = [[Span("stop", 0.5, 0.9, 0.9)], [Span("stop", 0.2, 0.6, 0.3)], []]
    >>> y = ["Please stop.", "on top", "stop"]
    >>> display = SpottingDisplay.from_predictions(y, hits, ["stop"], hours=0.5)
    >>> display.miss_rates.tolist(), display.false_alarms.tolist()
    ([1.0, 0.5, 0.5], [0.0, 0.0, 2.0])
    """

    def __init__(self, thresholds: Any, miss_rates: Any, false_alarms: Any) -> None:
        self.thresholds = np.asarray(thresholds, dtype=float)
        self.miss_rates = np.asarray(miss_rates, dtype=float)
        self.false_alarms = np.asarray(false_alarms, dtype=float)

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Utterances, y: Any, keywords: Sequence[str], **options: Any
    ) -> Self:
        """Spot the keywords, and draw the result.

        Parameters
        ----------
        estimator : estimator
            A fitted decoder, alone or at the end of a Pipeline.
        X : utterances
            What it takes.
        y : array-like of shape (n_utterances,)
            Their transcripts, as typed.
        keywords : list of str
            Words or phrases.
        """
        decoder, X = reach(estimator, X, "spot")
        frames = decoder._check_frames(X)
        hits = decoder.spot(frames, keywords, min_confidence=0)
        return cls.from_predictions(
            y, hits, keywords, hours=frames.durations.sum() / 3600, **options
        )

    @classmethod
    def from_predictions(
        cls,
        y: Any,
        hits: Sequence[Sequence[Span]],
        keywords: Sequence[str],
        *,
        hours: float,
        **options: Any,
    ) -> Self:
        """Draw the hits of ``spot(..., min_confidence=0)``.

        Parameters
        ----------
        y : array-like of shape (n_utterances,)
            The transcripts, as typed.
        hits : list of lists of Span
            Each utterance's hits, with confidences.
        keywords : list of str
            The words or phrases that were sought.
        hours : float
            The length of all the audio.
        """
        return cls(*trade_off(y, hits, keywords, hours)).plot(**options)

    def plot(self, ax: Axes = None, *, name: str | None = None, **line_options: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            Where to draw; by default a new figure. Give the same one to compare spotters.
        name : str, optional
            The curve's name in the legend.
        **line_options
            Passed to matplotlib's ``step``.
        """
        ax = self._one_axes(ax, (5, 3.6))
        [self.line_] = ax.step(
            self.false_alarms, 100 * self.miss_rates, where="post", **line_options
        )
        ax.set_xscale("symlog", linthresh=1)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set(xlabel="False alarms for each keyword and hour", ylabel="Keywords missed (%)")
        # The margins keep a perfect spotter's curve from hiding under the frame.
        most = max(np.max(line.get_xdata(), initial=10) for line in ax.lines)
        ax.set(xlim=(-0.05, 1.2 * most), ylim=(-2, 102))
        ax.grid(alpha=0.3)
        if name is not None:
            self.line_.set_gid(str(name))
            add_legend(ax, {each.get_gid(): each for each in ax.lines if each.get_gid()})
        return self


def trade_off(
    y: Any, hits: Sequence[Sequence[Span]], keywords: Sequence[str], hours: float
) -> tuple[Array, Array, Array]:
    """Thresholds from the highest, with their miss rates and false alarms a keyword an hour."""
    texts, phrases = transcript_texts(y, "y"), transcript_texts(keywords, "keywords")
    check_count("y", len(texts), len(hits))
    words_of = {phrase: normalize_text(phrase).split() for phrase in phrases}
    n_spoken, marks = 0, [(np.inf, False, False)]
    for text, found in zip(texts, hits, strict=True):
        unclaimed = _occurrences(normalize_text(text).split(), words_of)
        n_spoken += unclaimed.total()
        for hit in sorted(check_spans(found, "hits"), key=lambda hit: -(hit.confidence or 0)):
            unclaimed[hit.label] -= 1
            marks.append((hit.confidence or 0, unclaimed[hit.label] >= 0, unclaimed[hit.label] < 0))
    if n_spoken == 0:
        raise ValueError("The transcripts hold none of the keywords, so none can be missed.")
    thresholds, right, wrong = np.array(sorted(marks, reverse=True)).T
    last = np.append(thresholds[1:] < thresholds[:-1], True)
    keyword_hours = len(words_of) * check_number("hours", hours, above=0)
    n_right, n_wrong = right.cumsum()[last], wrong.cumsum()[last]
    return thresholds[last], 1 - n_right / n_spoken, n_wrong / keyword_hours


def _occurrences(said: list[str], words_of: Mapping[str, list[str]]) -> Counter[str]:
    return Counter(
        phrase
        for start in range(len(said))
        for phrase, words in words_of.items()
        if said[start : start + len(words)] == words
    )

"""Timed words and phones under the audio."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

from .._core.params import check_choice, check_number
from .._core.sequences import Sequences
from .._core.spans import Span, check_spans
from .._core.types import Array
from ..recognition import align, decode
from ._figures import LITERAL, Axes, Colormap, Display
from ._models import one_waveform
from ._signals import color_scale, draw_frames, draw_waveform, spectrogram

_TIERS = ("words", "phones", "states")
_MAX_LABELS = 200
_FONT_POINTS = 9
_LETTER_POINTS = 0.7 * _FONT_POINTS


class AlignmentDisplay(Display):
    """A waveform and its spectrogram over tiers of timed labels, such as words and phones.

    Parameters
    ----------
    waveform : ndarray of shape (n_samples,)
        The audio.
    tiers : dict of list of Span
        The timed labels, by the name of their tier.
    sample_rate : int
        In Hz.

    Attributes
    ----------
    figure_, axes_, image_ : matplotlib objects
        What was drawn; ``axes_`` are the waveform's, the spectrogram's and each tier's.
    texts_ : dict of list
        Each tier's labels. A tier with over 200 spans in view shows only their boundaries.

    Examples
    --------
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.plotting import AlignmentDisplay
    >>> speech = make_spoken_digits(1, n_words=3)
    >>> tiers = {"words": speech.words[0], "phones": speech.phones[0]}
    >>> display = AlignmentDisplay.from_spans(speech.data, tiers)
    >>> [text.get_text() for text in display.texts_["words"]] == speech.target[0].split()
    True
    """

    waveform: Array
    tiers: Mapping[str, Iterable[Span]]
    _: KW_ONLY
    sample_rate: float

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        tiers: Sequence[str] = ("words", "phones"),
        sample_rate: float | None = None,
        **options: Any,
    ) -> Self:
        """Align an utterance with a fitted recogniser, and draw the result.

        Parameters
        ----------
        estimator : estimator
            A Pipeline from audio to a :class:`~skspeech.HybridHMMDecoder`, or a search or
            wrapper that holds one.
        y : str, optional
            Its transcript. By default, what the recogniser hears.
        tiers : list of {"words", "phones", "states"}, default=("words", "phones")
            What to show.
        """
        names = [tiers] if isinstance(tiers, str) else tiers
        names = [check_choice("Each of tiers", name, _TIERS) for name in names]
        audio = one_waveform(X, sample_rate, estimator)
        if y is None:
            y = decode(estimator, audio)[0].text
        # Both a list of words and a container of one transcript, such as y[[index]], join to it.
        (alignment,) = align(estimator, audio, [y if isinstance(y, str) else " ".join(y)])
        if alignment.error is not None:
            raise ValueError(f"The utterance cannot be aligned: {alignment.error}")
        return cls.from_spans(audio, {name: getattr(alignment, name) for name in names}, **options)

    @classmethod
    def from_spans(
        cls,
        X: Any,
        tiers: Mapping[str, Iterable[Span]] | Iterable[Span],
        *,
        sample_rate: float | None = None,
        **options: Any,
    ) -> Self:
        """Draw timed labels from any source.

        Parameters
        ----------
        tiers : dict of list of Span, or list of Span
            Tiers by name, as :func:`~skspeech.io.read_textgrid` gives, or just one.
        """
        audio = one_waveform(X, sample_rate)
        tiers = tiers if isinstance(tiers, Mapping) else {"labels": tiers}
        return cls(audio[0], tiers, sample_rate=audio.rate).plot(**options)

    def plot(
        self,
        ax: Axes = None,
        *,
        start: float = 0.0,
        end: float | None = None,
        cmap: Colormap = "magma",
    ) -> Self:
        """Draw the audio and its tiers.

        Parameters
        ----------
        start, end : float, optional
            The stretch to show, in seconds; by default all.
        cmap : str or Colormap, default="magma"
            The spectrogram's colours.
        """
        tiers = {name: check_spans(spans, f"Tier {name!r}") for name, spans in self.tiers.items()}
        rate = check_number("sample_rate (Hz)", self.sample_rate, above=0)
        duration = len(self.waveform) / rate
        start = check_number("start (s)", start, at_least=0, below=duration)
        end = check_number("end (s)", end, above=start, if_none=duration)
        shown = Sequences([self.waveform[int(start * rate) : round(end * rate)]], rate)
        frames, frequencies = spectrogram(shown)

        axes = self._time_panels(ax, [1, 2] + [0.5] * len(tiers))
        draw_waveform(axes[0], shown[0], rate, start)
        norm = color_scale([frames[0]], 1.0)
        self.image_ = draw_frames(
            axes[1], frames[0], frames.rate, frequencies, norm=norm, cmap=cmap, start=start
        )
        axes[-1].set_xlim(start, end)
        self.texts_ = {}
        for index, (name, spans) in enumerate(tiers.items()):
            visible = [span for span in spans if span.end >= start and span.start <= end]
            self.texts_[name] = _draw_tier(axes[2 + index], name, visible, start, end)
            if index == 0:
                _draw_boundaries(axes[0], visible, "0.6")
        return self


def _draw_boundaries(ax: Axes, spans: list[Span], color: str) -> None:
    times = sorted({time for span in spans for time in (span.start, span.end)})
    ax.vlines(times, 0, 1, transform=ax.get_xaxis_transform(), colors=color, linewidth=0.7)


def _draw_tier(ax: Axes, name: str, spans: list[Span], start: float, end: float) -> list[Any]:
    ax.set(ylim=(0, 1), yticks=[])
    ax.set_ylabel(name, rotation=0, ha="right", va="center", **LITERAL)
    ax.broken_barh([(span.start, span.duration) for span in spans], (0, 1), color="#DCEBF5")
    _draw_boundaries(ax, spans, "0.2")
    points_per_second = 72 * ax.bbox.width / ax.figure.dpi / (end - start)
    texts = []
    for span in spans if len(spans) <= _MAX_LABELS else ():
        left, right = max(span.start, start), min(span.end, end)
        room = (right - left) * points_per_second
        fits = len(span.label) * _LETTER_POINTS <= room
        size = _FONT_POINTS if fits else min(max(room, 5), _FONT_POINTS - 1)
        style = {"ha": "center", "va": "center", "rotation": 0 if fits else 90, "fontsize": size}
        texts.append(ax.text((left + right) / 2, 0.5, span.label, clip_on=True, **style, **LITERAL))
    return texts

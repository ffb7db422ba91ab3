"""How a model of the ear responds: its filters, their growth with level, and its gains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY
from itertools import cycle
from typing import Any, ClassVar, Self

import numpy as np

from .._core.docstrings import documented
from .._core.params import check_number
from .._core.sequences import Sequences
from .._core.types import Array
from ..frontends._auditory import AuditoryModel
from ._figures import COLORS, DASHES, LITERAL, Axes, Display, add_legend
from ._models import fitted_on, one_waveform, steps_of

_USUAL_RATE = 16000
_N_FREQUENCIES = 400
_N_CHANNELS_SHOWN = 12
_DECIBELS_SHOWN = 70
_LEVELS = {"dB SPL": np.arange(0, 121, 4.0), "dB FS": np.arange(-120, 1, 4.0)}
_EAR = """estimator : CochlearTransformer or EfferentTransformer
    An ear, or a Pipeline with one. Unfitted and with no ``sample_rate``, it has 16 kHz."""


class _CurveDisplay(Display):
    """Each name's curves in a colour and a dash of its own, so that they differ in print too.

    Attributes
    ----------
    figure_, ax_ : matplotlib objects
        What was drawn.
    lines_ : dict of list of matplotlib Line2D
        The curves under each name.
    """

    _curves: ClassVar[Callable[..., dict[str, tuple[Any, Any]]]]
    _label: ClassVar[Callable[..., None]]

    def plot(self, ax: Axes = None, *, name: str | None = None) -> Self:
        """Draw the curves."""
        if not (curves := self._curves()):
            raise ValueError("There is nothing to draw: give at least one curve.")
        ax = self._one_axes(ax, (6.5, 4), name)
        styles = zip(curves.items(), cycle(COLORS), cycle(DASHES))
        lines = self.lines_ = {key: ax.plot(*xy, c=c, ls=ls) for (key, xy), c, ls in styles}
        if list(lines) != [""]:
            add_legend(ax, {key: each[0] for key, each in lines.items()}, fontsize="small")
        ax.grid(alpha=0.3)
        ax.margins(x=0)
        self._label(ax)
        return self


class FrequencyResponseDisplay(_CurveDisplay):
    """The shapes of an ear's filters: the gain of some channels against a tone's frequency.

    Parameters
    ----------
    frequencies : ndarray of shape (n_frequencies,)
        The tones' frequencies in Hz.
    responses : dict of ndarray of shape (n_channels, n_frequencies)
        Gains in dB, by the name of the condition, such as a sound level.

    Examples
    --------
    >>> from skspeech import EfferentTransformer
    >>> from skspeech.plotting import FrequencyResponseDisplay
    >>> ear = EfferentTransformer(closed_loop=False, sample_rate=16000)
    >>> display = FrequencyResponseDisplay.from_estimator(ear, centers=[2000], levels=[20, 80])
    >>> list(display.lines_)
    ['20 dB SPL', '80 dB SPL']
    """

    frequencies: Array
    responses: Mapping[str, Array]

    @classmethod
    @documented(_EAR)
    def from_estimator(
        cls,
        estimator: Any,
        *,
        centers: Sequence[float] | None = None,
        levels: Sequence[float] | None = None,
        **options: Any,
    ) -> Self:
        """Draw an ear's ``frequency_response``.

        Parameters
        ----------
        centers : list of float, optional
            Show the channels nearest to these frequencies in Hz; by default a dozen.
        levels : list of float, optional
            The tones' levels, in the unit of the ear's ``frequency_response``. By default the
            tones are weak enough for the filters to be linear.
        """
        ear = _ear_of(estimator)
        spread = np.linspace(0, len(ear.center_frequencies_) - 1, _N_CHANNELS_SHOWN)
        channels = np.unique(spread.round().astype(int))
        if centers is not None:
            channels = np.array([_nearest_channel(ear, each) for each in np.ravel(centers)])
        shown = ear.center_frequencies_[channels]
        highest = min(3 * shown.max(), 0.499 * ear.sample_rate_)
        frequencies = np.geomspace(shown.min() / 4, highest, _N_FREQUENCIES)
        conditions = {"": None}
        if levels is not None:
            conditions = {f"{level:g} {ear._LEVEL_UNIT}": level for level in np.ravel(levels)}
        responses = {
            name: ear.frequency_response(frequencies, level=level)[channels]
            for name, level in conditions.items()
        }
        return cls(frequencies, responses).plot(**options)

    def _curves(self) -> dict[str, tuple[Any, Any]]:
        return {key: (self.frequencies, np.transpose(v)) for key, v in self.responses.items()}

    def _label(self, ax: Axes) -> None:
        peaks = np.hstack([np.max(each, axis=-1) for each in self.responses.values()])
        bottom = min(peaks.max() - _DECIBELS_SHOWN, peaks.min() - _DECIBELS_SHOWN / 3)
        ax.set(ylabel="Gain (dB)", ylim=(bottom, peaks.max() + 5))
        _frequency_axis(ax, "Frequency of the tone (Hz)")


class InputOutputDisplay(_CurveDisplay):
    """How one channel's output grows with a tone's level. A slope below 1 is compression.

    Parameters
    ----------
    levels : ndarray of shape (n_levels,)
        The tones' levels in dB.
    outputs : dict of ndarray of shape (n_levels,)
        The output's levels in dB, by the name of the tone.
    unit : str, default="dB SPL"
        The unit of both, for the axes.

    Examples
    --------
    >>> from skspeech import EfferentTransformer
    >>> from skspeech.plotting import InputOutputDisplay
    >>> ear = EfferentTransformer(closed_loop=False, sample_rate=16000)
    >>> display = InputOutputDisplay.from_estimator(ear, center=2000, frequencies=[2000, 900])
    >>> list(display.lines_), display.ax_.get_xlabel()
    (['2000 Hz', '900 Hz'], 'Input (dB SPL)')
    """

    levels: Array
    outputs: Mapping[str, Array]
    _: KW_ONLY
    unit: str = "dB SPL"

    @classmethod
    @documented(_EAR)
    def from_estimator(
        cls,
        estimator: Any,
        *,
        center: float = 1000,
        frequencies: Sequence[float] | None = None,
        levels: Sequence[float] | None = None,
        **options: Any,
    ) -> Self:
        """Draw the growth of one channel's response to steady tones.

        Parameters
        ----------
        center : float, default=1000
            Show the channel nearest to this frequency in Hz.
        frequencies : list of float, optional
            The tones in Hz; by default one at the channel's centre and one an octave below.
        levels : list of float, optional
            Their levels, in the unit of the ear's ``frequency_response``; by default over 120 dB.
        """
        ear = _ear_of(estimator)
        channel = _nearest_channel(ear, center)
        own = ear.center_frequencies_[channel]
        tones = np.ravel([own, own / 2] if frequencies is None else frequencies)
        inputs = _LEVELS[ear._LEVEL_UNIT] if levels is None else np.ravel(levels)
        gains = np.array([ear.frequency_response(tones, level=each)[channel] for each in inputs])
        outputs = {
            f"{tone:.0f} Hz": inputs + gain for tone, gain in zip(tones, gains.T, strict=True)
        }
        return cls(inputs, outputs, unit=ear._LEVEL_UNIT).plot(**options)

    def _curves(self) -> dict[str, tuple[Any, Any]]:
        return {key: (self.levels, output) for key, output in self.outputs.items()}

    def _label(self, ax: Axes) -> None:
        ax.set_xlabel(f"Input ({self.unit})", **LITERAL)
        ax.set_ylabel(f"Output ({self.unit})", **LITERAL)


class GainDisplay(_CurveDisplay):
    """The gain that an ear's feedback gives each channel, for one or more recordings.

    This shows the mean over time. For its course, give ``stage_outputs(X, "gain", averaged=True)``
    to :class:`CochleagramDisplay`.

    Parameters
    ----------
    frequencies : ndarray of shape (n_channels,)
        The channels' centre frequencies in Hz.
    gains : dict of ndarray of shape (n_channels,)
        Gains in dB, by the name of the recording.

    Examples
    --------
    >>> from skspeech import AddNoise, EfferentTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.plotting import GainDisplay
    >>> clean = make_spoken_digits(1, snr=None).data
    >>> noisy = AddNoise("pink", snr=5, lead_in=0.3, random_state=0).fit_transform(clean)
    >>> display = GainDisplay.from_estimator(EfferentTransformer(), {"clean": clean, "pink": noisy})
    >>> bool(display.gains["pink"].mean() < display.gains["clean"].mean())
    True
    """

    frequencies: Array
    gains: Mapping[str, Array]

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, sample_rate: float | None = None, **options: Any
    ) -> Self:
        """Draw the gains that an ear takes on for each recording.

        Parameters
        ----------
        estimator : CochlearTransformer or EfferentTransformer
            An ear, or a Pipeline with one. It need not be fitted.
        X : path, ndarray of shape (n_samples,), Sequences, or dict of them
            One utterance, or several by name.
        """
        named = X if isinstance(X, Mapping) else {"": X}
        audio = {name: one_waveform(each, sample_rate, estimator) for name, each in named.items()}
        ear = _ear_of(estimator, next(iter(audio.values()), None))
        gains = {
            name: ear.stage_outputs(each, "gain", averaged=True)["gain"][0].mean(axis=0)
            for name, each in audio.items()
        }
        return cls(ear.center_frequencies_, gains).plot(**options)

    def _curves(self) -> dict[str, tuple[Any, Any]]:
        return {key: (self.frequencies, gains) for key, gains in self.gains.items()}

    def _label(self, ax: Axes) -> None:
        ax.set_ylabel("Gain (dB)")
        _frequency_axis(ax, "Centre frequency (Hz)")


def _ear_of(model: Any, audio: Any = None) -> Any:
    """The model's ear, fitted on the audio or else at its own ``sample_rate`` if it was not."""
    for step in steps_of(model):
        if isinstance(step, AuditoryModel):
            silence = Sequences([np.zeros(1)], step.sample_rate or _USUAL_RATE)
            return fitted_on(step, silence if audio is None else audio)
    raise TypeError(
        f"This display needs a CochlearTransformer or an EfferentTransformer; got {model!r:.80}."
    )


def _nearest_channel(ear: Any, frequency: Any) -> int:
    hertz = check_number("A channel's centre (Hz)", frequency, above=0)
    return int(np.abs(np.log(ear.center_frequencies_ / hertz)).argmin())


def _frequency_axis(ax: Axes, label: str) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter

    ax.set(xscale="log", xlabel=label)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())

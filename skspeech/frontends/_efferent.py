"""A non-linear cochlea whose gains follow the background noise."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._core.base import stores_parameters
from .._core.docstrings import AUDIO, documented
from .._core.params import check_choice, check_flag, check_integer, check_number, check_range
from .._core.types import Array, Floats, Utterances
from .._core.validation import check_audio
from ._auditory import AuditoryModel, check_frequencies, decibels
from ._base import MAX_CHANNELS, numbered
from ._cepstrum import dct_matrix
from ._efferent_loop import EfferentExtractor, Loop
from ._framing import averaging_window
from ._mbpnl import TAPS, Ear, erb_number, erb_spaced

# Centre frequencies and the middle ear's cutoff stay below this share of the sample rate.
_USABLE_BAND = 0.45
_GAINS_DB = {"at_least": -100, "at_most": 100}
_INAUDIBLE = -100.0  # dB SPL
_LEVELS_DB = {"at_least": -20, "at_most": 160}


@stores_parameters
class EfferentTransformer(AuditoryModel):
    """A non-linear cochlea with efferent feedback, for noise that training has not seen.

    Sound passes a middle ear, a multiple band-pass non-linear cochlea after Goldstein, inner
    hair cells and a dynamic range window. As the noise changes, feedback sets each channel's gain
    so that the background sits just above the window's lower bound. Different noises then look
    alike, and speech stands out of them.

    The structure is that of Lee, Glass and Ghitza, and the constants are ours. The defaults go
    beyond the paper; the user guide lists the parameters that give its form.

    Parameters
    ----------
    closed_loop : bool, default=True
        Tune each channel's gain to the background. If False, every gain is ``open_loop_gain``.
    lead_in : float, optional
        Seconds of noise alone at the start of every utterance; the last 2 at most are used, and
        the gains are then held. By default the background is the utterance's quietest stretches.
    adaptation_time : float or None, default=1.5
        A channel's gain falls wherever sound stays above that background for so many seconds.
        None holds the gains, which suits sung notes and sustained vowels.
    output : {"cepstra", "spectrum", "channels"}, default="cepstra"
        "channels" is the output of the dynamic range window, in units of its lower bound.
        "spectrum" is its logarithm after ``restoration``, and "cepstra" the DCT of that.
    n_cepstra : int, default=13
        The number of cepstra, the zeroth included.
    use_energy : bool, default=True
        Replace the zeroth coefficient by log energy: that of the restored channels' mean.
    n_channels : int, default=64
        The number of channels, evenly spaced in ERB number.
    min_frequency : float, default=100.0
        The lowest centre frequency in Hz.
    max_frequency : float, optional
        The highest. By default 0.45 times the sample rate, and at most 8,000 Hz.
    calibration : {"speech", "background", "full_scale"}, default="speech"
        What is played to the model at ``level``: each utterance's loud parts, its background, or
        an rms of 1.0. With the first two, recording gain does not matter.
    level : float, default=70.0
        That sound pressure level, in dB SPL.
    middle_ear_cutoff : float, default=1000.0
        Of the first-order high-pass before the cochlea, in Hz; 0 removes it.
    exponent : float, default=0.5
        The compressor's slope above its knee at 70 dB SPL, from 0.2 to 1. The default is fastest.
    dynamic_range : (float, float), default=(66.0, 106.0)
        The bounds of the window on the hair cell's output, in dB SPL.
    background_excess : float, default=0.2
        The loop holds the background's mean at ``1 + background_excess`` times the lower bound:
        the paper's "epsilon". Less hides more of the noise, and of the speech.
    gain_range : (float, float), default=(0.0, 60.0)
        The gains that the loop may choose, in dB. In quiet it takes the highest.
    open_loop_gain : float or array-like of shape (n_channels,), default=40.0
        The gain without feedback, in dB. Lower it in some channels to model a hearing loss.
    gain_smoothing : float, default=0.7
        Smooth the tuned gains across channels by a Gaussian of this deviation, in ERB.
        The published model has 0.
    restoration : float, default=0.5
        What exceeds the window's lower bound is scaled by this many dB for each dB that the gain
        is below ``reference_gain``. At ``exponent``, speech gets back the spectrum that the gains
        bent, while the noise stays hidden. The published model has 0.
    reference_gain : float, default=48.0
        The gain in dB at which ``restoration`` changes nothing. Higher values make the logarithm
        compress more.
    frame_shift : float, default=0.01
        Seconds between frames, down to one sample.
    frame_length : float, optional
        The averaging window's length in seconds; by default 4 times ``frame_shift``.

    Attributes
    ----------
    center_frequencies_ : ndarray of shape (n_channels,)
        Each channel's centre frequency in Hz, from low to high.

    Notes
    -----
    ``stage_outputs`` gives these stages. Up to the hair cells they are pressures, in which an rms
    of 1 is 0 dB SPL.

    - "middle_ear": the calibrated sound after the high-pass, in a single column.
    - "tip" and "tail": the narrow path after its gain, and the broad path after its expander.
    - "compressor": their compressed sum.
    - "basilar_membrane": that, after the last band-pass.
    - "hair_cells": that, rectified and smoothed.
    - "window": that, clipped to ``dynamic_range``, in units of its lower bound.
    - "gain": the tip's gain in dB. It changes every 20 ms; a frame has that at its centre.

    References
    ----------
    J. L. Goldstein, "Modeling rapid waveform compression on the basilar membrane as
    multiple-bandpass-nonlinearity filtering", Hearing Research 49, 1990.
    C. Lee, J. Glass and O. Ghitza, "An efferent-inspired auditory model front-end for speech
    recognition", Interspeech 2011.

    Examples
    --------
    >>> from skspeech import AddNoise, EfferentTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> clean = make_spoken_digits(10, snr=None).data
    >>> noisy = AddNoise("pink", snr=5, lead_in=0.3, random_state=0).fit_transform(clean)
    >>> ear = EfferentTransformer().fit(noisy)
    >>> ear.transform(noisy)
    Sequences(10 utterances of 13 features, 100 Hz, 6 speakers)
    >>> bool(ear.tuned_gains(noisy).mean() < ear.tuned_gains(clean).mean())
    True
    """

    _STAGES = (*TAPS[1:], TAPS[0], "gain")
    _LEVEL_UNIT = "dB SPL"

    _: KW_ONLY
    closed_loop: bool = True
    lead_in: float | None = None
    adaptation_time: float | None = 1.5
    output: str = "cepstra"
    n_cepstra: int = 13
    use_energy: bool = True
    n_channels: int = 64
    min_frequency: float = 100.0
    max_frequency: float | None = None
    calibration: str = "speech"
    level: float = 70.0
    middle_ear_cutoff: float = 1000.0
    exponent: float = 0.5
    dynamic_range: tuple[float, float] = (66.0, 106.0)
    background_excess: float = 0.2
    gain_range: tuple[float, float] = (0.0, 60.0)
    open_loop_gain: float | Sequence[float] = 40.0
    gain_smoothing: float = 0.7
    restoration: float = 0.5
    reference_gain: float = 48.0
    frame_length: float | None = None

    @documented(AUDIO)
    def tuned_gains(self, X: Utterances) -> Floats:
        """The gains that ``transform`` uses for each utterance, as a mean over time.

        Returns
        -------
        ndarray of shape (n_utterances, n_channels)
            The gain of each channel's tip path in dB.
        """
        loop = self._as_fitted()._design_loop(self._fitted_rate())
        return np.array(self._as_fitted()._map(loop.mean_gains, check_audio(X)))

    def frequency_response(
        self, frequencies: Any, *, level: float | None = None, gains: Any = None
    ) -> Array:
        """Each channel's gain for steady tones, from the eardrum to the basilar membrane.

        It is the gain at the tone's own frequency, without the harmonics that compression adds.

        Parameters
        ----------
        frequencies : array-like of shape (n_frequencies,)
            The tones' frequencies in Hz, up to half the sample rate.
        level : float, optional
            Their level in dB SPL. By default they are too weak to be compressed.
        gains : float or array-like of shape (n_channels,), optional
            The tip's gains in dB, such as a row of ``tuned_gains``. By default they are those in
            silence: the top of ``gain_range``, or ``open_loop_gain`` if the loop is open.

        Returns
        -------
        ndarray of shape (n_channels, n_frequencies)
            Gains in dB.
        """
        rate = self._fitted_rate()
        loop = self._as_fitted()._design_loop(rate)
        if gains is None:
            gains = loop.gain_range[1] if loop.fixed_gains is None else loop.fixed_gains
        level = check_number("level (dB SPL)", level, if_none=_INAUDIBLE, **_LEVELS_DB)
        gains = _check_gains("gains", gains, len(loop.smoother))
        return decibels(loop.ear.tone_gains(check_frequencies(frequencies, rate), level, gains))

    def _gives_bands(self) -> bool:
        return self.output != "cepstra"

    def _design(self, rate: int) -> EfferentExtractor:
        loop, hop = self._design_loop(rate), self._hop(rate)
        output = check_choice("output", self.output, ("cepstra", "spectrum", "channels"))
        return EfferentExtractor(
            loop,
            hop,
            averaging_window(self.frame_length, hop, rate, default_hops=4),
            output,
            check_number("restoration", self.restoration, at_least=0, at_most=1),
            check_number("reference_gain (dB)", self.reference_gain, **_GAINS_DB),
            dct_matrix(self.n_channels, self.n_cepstra if output == "cepstra" else 1),
            check_flag("use_energy", self.use_energy),
        )

    def _design_loop(self, rate: int) -> Loop:
        centers = self._centers(rate)
        cutoff = check_number("middle_ear_cutoff", self.middle_ear_cutoff, at_least=0, at_most=2e4)
        ear = Ear.design(
            rate,
            centers,
            min(cutoff, _USABLE_BAND * rate),
            check_number("exponent", self.exponent, at_least=0.2, at_most=1),
            check_range("dynamic_range (dB)", self.dynamic_range, least_width=1, **_LEVELS_DB),
        )
        gain_range = check_range("gain_range (dB)", self.gain_range, least_width=1, **_GAINS_DB)
        fixed_gains = _check_gains("open_loop_gain", self.open_loop_gain, len(centers))
        lead_in = adaptation_time = None
        if self.lead_in is not None:
            seconds = check_number("lead_in (seconds)", self.lead_in, at_least=0.02, at_most=60)
            lead_in = round(seconds * rate)
        elif self.adaptation_time is not None:
            name = "adaptation_time (seconds)"
            adaptation_time = check_number(name, self.adaptation_time, at_least=0.1, at_most=600)
        highest_excess = ear.window_height / ear.window_floor
        width = check_number("gain_smoothing (ERB)", self.gain_smoothing, at_least=0, at_most=100)
        return Loop(
            ear,
            rate,
            lead_in,
            check_choice("calibration", self.calibration, ("speech", "background", "full_scale")),
            check_number("level (dB SPL)", self.level, **_LEVELS_DB),
            gain_range,
            None if check_flag("closed_loop", self.closed_loop) else fixed_gains,
            check_number(
                "background_excess", self.background_excess, at_least=1e-4, below=highest_excess
            ),
            _gaussian_smoother(erb_number(centers), width),
            centers,
            adaptation_time,
        )

    def _centers(self, rate: int) -> Array:
        count = check_integer("n_channels", self.n_channels, at_least=1, at_most=MAX_CHANNELS)
        name, usual = "max_frequency (Hz)", min(_USABLE_BAND * rate, 8000.0)
        high = check_number(name, self.max_frequency, at_least=10, below=rate / 2, if_none=usual)
        low = check_number("min_frequency (Hz)", self.min_frequency, at_least=10, at_most=high)
        return erb_spaced(low, high, count)

    def _describe(self, rate: int) -> dict[str, Any]:
        return {"center_frequencies_": self._centers(rate)}

    def _feature_names(self) -> list[str]:
        if self.output != "cepstra":
            return numbered("channel", self.n_channels)
        return numbered("efferent", self.n_cepstra)


def _check_gains(name: str, value: Any, n_channels: int) -> Floats:
    if np.shape(value) not in ((), (n_channels,)):
        raise ValueError(
            f"{name} must be one gain in dB, or one for each of {n_channels} channels; got shape "
            f"{np.shape(value)}."
        )
    gains = [check_number(f"{name} (dB)", each, **_GAINS_DB) for each in np.ravel(value).tolist()]
    return np.full(n_channels, gains, np.float32)


def _gaussian_smoother(places: Array, width: float) -> Floats:
    if width < 1e-6:
        return np.eye(len(places), dtype=np.float32)
    distances = np.abs(places[:, None] - places) / width
    weights = np.exp(-0.5 * np.minimum(distances, 6) ** 2) * (distances < 6)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)

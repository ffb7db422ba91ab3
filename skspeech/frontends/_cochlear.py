"""Lyon's model of the cochlea."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from .._core.base import stores_parameters
from .._core.cpu import instruction_set
from .._core.params import check_choice, check_flag, check_number
from .._core.types import Array, Floats
from ._auditory import AuditoryModel, check_frequencies, decibels
from ._base import numbered
from ._cepstrum import LOG_FLOOR, design_compression
from ._framing import averaging_window, count_frames, require_samples
from ._lyon_design import N_CONTROLS, cascade_response, design_cascade, design_controls, step_size
from ._lyon_kernel import cochleagram

_SLANEY_HOPS = 3
_TAP_OUTPUT, _TAP_FILTERS, _TAP_GAINS = range(3)  # as in lyon.h
_GAINS = tuple(f"gain{number + 1}" for number in range(N_CONTROLS))
_SETTLING_TIME_CONSTANTS = 4
_MEASURING_SECONDS = 0.2


@dataclass(frozen=True)
class _Cochlea:
    sections: Array
    controls: Array
    agc: bool
    differ: bool
    level: float
    hop: int
    window: Floats
    causal_step: float
    compress: Callable[..., Floats]

    def __call__(self, samples: Floats) -> Floats:
        frames = self.run(samples)
        return self.compress(frames, out=frames)

    def run(self, samples: Floats, tap: int = _TAP_OUTPUT) -> Floats:
        if self.causal_step:
            require_samples(len(samples), self.hop)
            n_frames = len(samples) // self.hop
        else:
            n_frames = count_frames(len(samples), self.hop)
        frames = np.empty((n_frames, len(self.sections) - 2), np.float32)
        cochleagram(
            instruction_set(),
            samples,
            self.sections,
            self.controls,
            self.agc,
            self.differ,
            tap,
            self.level,
            self.hop,
            self.window,
            self.causal_step,
            frames,
        )
        return frames

    def stages(
        self, samples: Floats, names: Sequence[str], hop: int, window: Floats
    ) -> list[Floats]:
        cochlea = replace(self, hop=hop, window=window, causal_step=0.0)

        @cache
        def output(name: str) -> Floats:
            if name == "filters":
                return cochlea.run(samples, _TAP_FILTERS)
            if name in _GAINS:
                return decibels(cochlea.run(samples, _TAP_GAINS + _GAINS.index(name)))
            if name == "gain":
                return np.asarray(sum(map(output, _GAINS)))
            agc, differ = self.agc and name != "rectifiers", self.differ and name == "channels"
            return replace(cochlea, agc=agc, differ=differ).run(samples)

        return list(map(output, names))

    def linear_gains(self, angles: Array) -> Array:
        """What ``measured_gains`` gives for tones too weak to move the gain controls."""
        taps = cascade_response(self.sections, angles)[::-1]
        own, earlier = taps[:-2], taps[1:-1]
        if not self.differ:
            return np.abs(own)
        # The mean of max(earlier, own, 0) over a cycle is their triangle's perimeter over 2 pi.
        return (np.abs(earlier) - np.abs(own) + np.abs(earlier - own)) / 2

    def measured_gains(self, angles: Array, amplitude: float, rate: int) -> Array:
        """Each channel's settled mean for each tone, over that of the rectified tone itself."""
        hop = round(_MEASURING_SECONDS * rate)
        window = averaging_window(None, hop, rate, default_hops=1)
        cochlea = replace(self, level=0.0, hop=hop, window=window, causal_step=0.0)
        slowest = 1 / self.controls[self.controls[:, 0] > 0, 0].min()
        times = np.arange((2 + int(_SETTLING_TIME_CONSTANTS * slowest / hop)) * hop)
        tones = ((amplitude * np.cos(angle * times)).astype(np.float32) for angle in angles)
        return np.column_stack([cochlea.run(tone)[-1] for tone in tones]) * np.pi / amplitude


@stores_parameters
class CochlearTransformer(AuditoryModel):
    """Lyon's passive cochlea: the firing probability along the auditory nerve over time.

    Sound runs down a cascade of filters. Each stage's output is rectified, compressed by four
    gain controls that are coupled between neighbours, and averaged into frames. The result is
    not negative, peaks near 1e-4, and has its channels from low to high frequency.

    Parameters
    ----------
    ear_q : float, default=8.0
        The filters' quality; smaller values give broader filters.
    step_factor : float, optional
        The spacing of channels, in bandwidths. The default, ``ear_q / 32``, gives 64 channels
        at 8 kHz and 86 at 16 kHz.
    agc : bool, default=True
        Apply the gain controls.
    agc_time_constants : sequence of float, default=(0.64, 0.16, 0.04, 0.01)
        How slowly each of up to four gain controls reacts, in seconds. They act in this order.
    agc_targets : sequence of float, default=(0.0032, 0.0016, 0.0008, 0.0004)
        The output at which each control would shut its gain off. Lower targets compress more.
    differ : bool, default=True
        Subtract neighbouring channels, which sharpens their tuning.
    input_level : float or None, default=0.01
        Scale each utterance to this rms about its mean (full scale is 1.0), as the model depends
        on level. None leaves calibrated audio alone.
    smoothing : {"centered", "slaney"}, default="centered"
        "centered" averages over a Hann window, on the same frames as every other front end.
        "slaney" is the Auditory Toolbox's causal low-pass, which lags ``frame_times`` by 3 to 6
        frames and gives ``n_samples // hop`` of them.
    compression : {None, "power", "log"}, default=None
        Further compression of the frames.
    exponent : float, default=1/3
        The exponent of ``compression="power"``.
    floor : float, default=2**-23
        The least value under the logarithm of ``compression="log"``.
    frame_shift : float, default=0.01
        Seconds between frames, down to one sample.
    frame_length : float, optional
        The centred window's length in seconds; by default 2.5 times ``frame_shift``.

    Attributes
    ----------
    center_frequencies_ : ndarray of shape (n_channels,)
        The frequency of each stage's poles in Hz, from low to high.

    Notes
    -----
    ``stage_outputs`` gives these stages, on the scale of the input after ``input_level``:

    - "filters": the cascade's output, which stands for the motion of the basilar membrane.
    - "rectifiers": its positive half, as the inner hair cells pass it.
    - "gain_controls": that, after the gain controls.
    - "channels": the model's output, before it is averaged into frames and compressed.
    - "gain1" to "gain4": each control's gain in dB, from 0 down to -20; and "gain", their sum.

    References
    ----------
    R. F. Lyon, "A computational model of filtering, detection, and compression in the
    cochlea", ICASSP 1982. M. Slaney, "Lyon's cochlear model", Apple Technical Report 13, 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import CochlearTransformer
    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(8000) / 16000)
    >>> cochlea = CochlearTransformer(sample_rate=16000)
    >>> frames = cochlea.fit_transform([tone])[0]
    >>> frames.shape
    (50, 86)
    >>> round(cochlea.center_frequencies_[frames[25].argmax()], -2).item()
    1000.0
    """

    _STAGES = ("filters", "rectifiers", "gain_controls", "channels", *_GAINS, "gain")
    _LEVEL_UNIT = "dB FS"

    _: KW_ONLY
    ear_q: float = 8.0
    step_factor: float | None = None
    agc: bool = True
    agc_time_constants: Sequence[float] = (0.64, 0.16, 0.04, 0.01)
    agc_targets: Sequence[float] = (0.0032, 0.0016, 0.0008, 0.0004)
    differ: bool = True
    input_level: float | None = 0.01
    smoothing: str = "centered"
    compression: str | None = None
    exponent: float = 1 / 3
    floor: float = LOG_FLOOR
    frame_length: float | None = None

    def frequency_response(self, frequencies: Any, *, level: float | None = None) -> Array:
        """Each channel's gain for steady tones.

        The gain compares the channel's mean output with that of the rectified tone. With
        ``differ=False`` and weak tones, it is the response of the filter cascade itself.

        Parameters
        ----------
        frequencies : array-like of shape (n_frequencies,)
            The tones' frequencies in Hz, up to half the sample rate.
        level : float, optional
            Their rms in dB relative to full scale (dB FS); the default ``input_level`` is -40.
            Each tone is then played until the gain controls settle. By default the tones are
            too weak to move them.

        Returns
        -------
        ndarray of shape (n_channels, n_frequencies)
            Gains in dB.
        """
        rate = self._fitted_rate()
        cochlea, angles = self._as_fitted()._design(rate), check_frequencies(frequencies, rate)
        if level is None:
            return decibels(cochlea.linear_gains(angles))
        rms = 10 ** (check_number("level (dB FS)", level, at_least=-200, at_most=60) / 20)
        return decibels(cochlea.measured_gains(angles, 2**0.5 * rms, rate))

    def _gives_bands(self) -> bool:
        return True

    def _design(self, rate: int) -> _Cochlea:
        hop = self._hop(rate)
        causal = check_choice("smoothing", self.smoothing, ("centered", "slaney")) == "slaney"
        levels = {"at_least": 1e-9, "at_most": 1e3}
        return _Cochlea(
            sections=design_cascade(rate, self.ear_q, self.step_factor)[0],
            controls=design_controls(rate, self.agc_time_constants, self.agc_targets),
            agc=check_flag("agc", self.agc),
            differ=check_flag("differ", self.differ),
            level=check_number("input_level (rms)", self.input_level, if_none=0.0, **levels),
            hop=hop,
            window=averaging_window(self.frame_length, hop, rate, default_hops=2.5),
            causal_step=step_size(_SLANEY_HOPS * hop) if causal else 0.0,
            compress=design_compression(self.compression, self.exponent, self.floor),
        )

    def _describe(self, rate: int) -> dict[str, Any]:
        centers = design_cascade(rate, self.ear_q, self.step_factor)[1]
        return {"center_frequencies_": centers[::-1].copy()}

    def _feature_names(self) -> list[str]:
        return numbered("cochlea", len(self._design(self.sample_rate_).sections) - 2)

"""What the efferent model does with one utterance: calibrate, tune, respond, summarise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.ndimage import correlate1d, grey_opening, uniform_filter1d

from .._core.types import Array, Floats
from .._core.waveforms import UtteranceError
from ._background import Survey
from ._cepstrum import cosine_transform
from ._framing import count_frames
from ._mbpnl import Ear, erb_width, pressure
from ._spectrum import Bands, Framer

_SETTLING_SECONDS = 0.04
_LONGEST_BACKGROUND_SECONDS = 2
_BLOCK_FRAMES = 4096
_UPDATES_PER_SECOND = 50
# In updates: the mean that steadies a channel's power, and the one that rounds a gain's steps.
_POWER_SPAN, _GAIN_SPAN = 5, 11
# How far the valleys of a steady noise's power lie below its mean, in dB.
_VALLEY_DEPTH = 1.5


@dataclass(frozen=True)
class Loop:
    """Sets an utterance's sound level and each channel's gain."""

    ear: Ear
    rate: int
    lead_in: int | None
    calibration: str
    level: float
    gain_range: tuple[float, float]
    fixed_gains: Floats | None  # with the loop open
    target: float
    smoother: Floats
    centers: Array
    adaptation_time: float | None

    @property
    def hop(self) -> int:
        """Samples between changes of gain."""
        return max(1, self.rate // _UPDATES_PER_SECOND)

    def settle(self, samples: Floats) -> tuple[float, Floats]:
        """The factor from samples to pressure, and gains in dB for each ``hop``; the last hold."""
        survey = Survey.of(samples, self.rate)
        background = survey.background() if self.lead_in is None else self._lead_in(samples)
        n_settling = min(round(_SETTLING_SECONDS * self.rate), len(background) // 2)

        power = 0.0
        if self.calibration == "background":
            power = float(background[n_settling:].var(dtype=np.float64))
        if self.calibration != "full_scale":
            power = power or survey.speech_power()
        scale = pressure(self.level) / (power or 1.0) ** 0.5

        if self.fixed_gains is not None:
            return scale, self.fixed_gains[None]
        highest = self.gain_range[1]
        tuned = self.ear.tune(background, scale, n_settling, self.gain_range, self.target)
        gains: Array = (self.smoother @ (tuned - highest) + highest)[None]
        if self.adaptation_time and len(samples) > self.adaptation_time * self.rate:
            allowed = self._thresholds - self._noise(samples, scale, self.adaptation_time)
            gains = uniform_filter1d(allowed.clip(self.gain_range[0], gains), _GAIN_SPAN, axis=0)
        return scale, np.ascontiguousarray(gains, np.float32)

    def mean_gains(self, samples: Floats) -> Floats:
        return self.settle(samples)[1].mean(axis=0)

    def at_frames(self, course: Floats, n_frames: int, hop: int) -> Floats:
        """The row of a ``course`` of gains that holds at each frame's centre."""
        return course.take((np.arange(n_frames) * hop + hop // 2) // self.hop, axis=0, mode="clip")

    def _noise(self, samples: Floats, scale: float, seconds: float) -> Array:
        """The highest level in dB that each channel keeps up for so long, round each moment."""
        levels = correlate1d(self._powers(samples), np.ones(_POWER_SPAN) / _POWER_SPAN, axis=0)
        levels = 10 * np.log10(levels + 1e-30) @ self.smoother.T + 20 * math.log10(scale)
        span = round(seconds * _UPDATES_PER_SECOND) | 1
        return grey_opening(levels, (span, 1), mode="constant", cval=-1e3) + _VALLEY_DEPTH

    @cached_property
    def _thresholds(self) -> Array:
        """The sum of a noise's level and the gain that the loop gives it, found on white noise."""
        noise = np.random.RandomState(0).normal(0, pressure(40), self.rate // 2).astype(np.float32)
        gains = self.ear.tune(noise, 1, len(noise) // 10, (-100, 150), self.target)
        return self.smoother @ (gains + 10 * np.log10(self._powers(noise).mean(axis=0)))

    def _powers(self, samples: Floats) -> Floats:
        """What each tip's band-pass would pass, from a spectrum, which costs far less."""
        framer, bands = self._filterbank
        return framer.analyse(samples, bands, 0, count_frames(len(samples), self.hop))[0]

    @cached_property
    def _filterbank(self) -> tuple[Framer, Bands]:
        framer = Framer.design(self.rate, self.hop, 0.032, "hann", 0.97)
        offsets = framer.bin_frequencies(self.rate)[:, None] - self.centers
        weights = (1 + (offsets / erb_width(self.centers)) ** 2) ** -3
        return framer, Bands.pack(weights * (weights > 1e-3))

    def _lead_in(self, samples: Floats) -> Floats:
        stop = self.lead_in or 0
        if len(samples) < stop:
            raise UtteranceError(
                f"lasts {len(samples) / self.rate:.3g} s, less than lead_in={stop / self.rate:g}. "
                "With lead_in=None, recordings need no noise before the speech."
            )
        return samples[max(0, stop - _LONGEST_BACKGROUND_SECONDS * self.rate) : stop]


@dataclass(frozen=True)
class EfferentExtractor:
    loop: Loop
    hop: int
    window: Floats
    output: str
    restoration: float
    reference_gain: float
    dct: Floats
    use_energy: bool

    def __call__(self, samples: Floats) -> Floats:
        scale, gains = self.loop.settle(samples)
        frames = self.loop.ear.respond(samples, scale, gains, self.loop.hop, self.hop, self.window)
        if self.output != "channels":
            factors = 10 ** (self.restoration / 20 * (self.reference_gain - gains))
            frames *= self.loop.at_frames(factors, len(frames), self.hop)
        frames += 1
        if self.output == "channels":
            return frames
        if self.output == "spectrum":
            return np.log(frames, out=frames)
        starts = range(0, len(frames), _BLOCK_FRAMES)
        return np.concatenate([self._cepstra(frames[at : at + _BLOCK_FRAMES]) for at in starts])

    def stages(
        self, samples: Floats, names: Sequence[str], hop: int, window: Floats
    ) -> list[Floats]:
        scale, gains = self.loop.settle(samples)

        def output(name: str) -> Floats:
            if name == "gain":
                return self.loop.at_frames(gains, count_frames(len(samples), hop), hop)
            frames = self.loop.ear.respond(samples, scale, gains, self.loop.hop, hop, window, name)
            if name == "window":
                frames += 1
            return frames[:, :1].copy() if name == "middle_ear" else frames

        return list(map(output, names))

    def _cepstra(self, channels: Floats) -> Floats:
        energies = channels.sum(axis=1) / channels.shape[1]
        cepstra = cosine_transform(np.log(channels, out=channels), self.dct)
        if self.use_energy:
            cepstra[:, 0] = np.log(energies)
        return cepstra

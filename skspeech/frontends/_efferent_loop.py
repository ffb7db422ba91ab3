"""What the efferent model does with one utterance: calibrate, tune, respond, summarise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.types import Floats
from .._core.waveforms import UtteranceError
from ._background import Survey
from ._cepstrum import cosine_transform
from ._framing import count_frames
from ._mbpnl import Ear, pressure

_SETTLING_SECONDS = 0.04
_LONGEST_BACKGROUND_SECONDS = 2
_BLOCK_FRAMES = 4096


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

    def settle(self, samples: Floats) -> tuple[float, Floats]:
        """The factor from samples to pressure, and the gains in dB."""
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
            return scale, self.fixed_gains
        highest = self.gain_range[1]
        gains = self.ear.tune(background, scale, n_settling, self.gain_range, self.target)
        return scale, (self.smoother @ (gains - highest) + highest).astype(np.float32)

    def gains(self, samples: Floats) -> Floats:
        return self.settle(samples)[1]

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
        frames = self.loop.ear.respond(samples, scale, gains, self.hop, self.window)
        if self.output != "channels":
            frames *= 10 ** (self.restoration / 20 * (self.reference_gain - gains))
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
                return np.tile(gains, (count_frames(len(samples), hop), 1))
            frames = self.loop.ear.respond(samples, scale, gains, hop, window, name)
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

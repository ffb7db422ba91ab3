"""Additive noise."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any

import numpy as np

from .._core.base import stores_parameters
from .._core.params import check_number, check_range
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from . import _noise_sources as sources
from ._base import Perturb, Perturbation, as_choices

_MAX_PADDING = 60  # s
_MAX_DECIBELS = 120
# A gap in a recording is not raised to the level of the rest, which would only amplify hiss.
_QUIETEST_STRETCH = 0.01


@stores_parameters
class AddNoise(Perturbation):
    """Add synthetic or recorded noise at a set signal-to-noise ratio.

    Use it inside :class:`Augmented` to train on noisy copies, or alone to make noisy test
    audio. The output is not clipped.

    Parameters
    ----------
    noise : str, path, array, Sequences or list, default="white"
        ``"white"``; ``"pink"``; ``"speech_shaped"``, which has the mean spectrum of the
        audio given to ``fit``; ``"babble"``, six talkers at once, cut from that audio; or a
        recording, which is resampled and looped: a file, a waveform at the audio's rate, or
        ``(waveform, rate)``. Of several, each utterance draws one. Speech-shaped noise and babble
        are made from up to three minutes of audio.
    snr : float or sequence of float, default=10
        The power of the whole utterance over that of the noise during it, in dB. Of several,
        each utterance draws one. ``np.inf`` adds no noise, and digital silence gets none.
    lead_in, lead_out : float, default=0.0
        Seconds of noise alone before and after the utterance, at most 60.
    noise_level : float, optional
        Fix the noise's RMS at this many dB relative to full scale, such as -40, and scale the
        speech to give the ratio. By default, and at ``np.inf``, the speech keeps its level.
    portion : tuple of (float, float), default=(0.0, 1.0)
        The part of each recording to use, as fractions of its length. Train with
        ``(0, 0.5)`` and test with ``(0.5, 1)``, so that no stretch is heard in both.

    Attributes
    ----------
    spectra_ : ndarray of shape (n_synthetic, 4097)
        The amplitude spectrum of each synthetic noise, from 0 Hz to half the sample rate.
    recordings_ : ndarray of shape (n_samples,)
        The chosen portions of the recordings and of babble, end to end, each at unit power.
    recording_lengths_ : ndarray of shape (n_recordings,)
        Their lengths in samples.
    n_noises_ : int
        ``n_synthetic + n_recordings``.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import AddNoise
    >>> tone = 0.1 * np.sin(np.arange(8000) / 3)
    >>> noisy = AddNoise("pink", snr=20, sample_rate=8000).fit_transform([tone])[0]
    >>> round(float(10 * np.log10(np.mean(tone**2) / np.mean((noisy - tone) ** 2))), 1)
    20.0
    """

    _run_time_parameters = (*Perturbation._run_time_parameters, "snr")

    noise: Any = "white"
    _: KW_ONLY
    snr: float | Sequence[float] = 10
    lead_in: float = 0.0
    lead_out: float = 0.0
    noise_level: float | None = None
    portion: tuple[float, float] = (0.0, 1.0)

    def _fit_sounds(self, audio: Sequences) -> None:
        if not (noises := sources.list_noises(self.noise)):
            raise ValueError("noise is empty. Give at least one, such as 'white'.")
        portion = check_range("portion", self.portion, 1e-9, at_least=0, at_most=1)
        rate, seed = self.sample_rate_, self.seed_
        speech = cache(lambda: sources.sample_speech(audio, rate, seed))
        spectra, recordings = [], []
        for noise in noises:
            name = sources.name_of(noise)
            if name is None:
                recordings.append(_cut(sources.read_recording(noise, rate), portion, noise))
            elif name == "babble":
                recordings.append(_cut(sources.make_babble(speech(), rate, seed), portion, name))
            else:
                spectra.append(sources.design_spectrum(name, rate, speech))
        self.spectra_ = np.array(spectra, dtype=np.float32).reshape(-1, sources.SPECTRUM_POINTS)
        self.recordings_ = np.concatenate([[], *recordings], dtype=np.float32)
        self.recording_lengths_ = np.array(list(map(len, recordings)), dtype=np.int64)
        self.n_noises_ = len(noises)

    def _perturbation(self) -> Perturb:
        limits = {"at_least": -_MAX_DECIBELS, "at_most": _MAX_DECIBELS}
        snrs = [
            snr if snr == math.inf else check_number("snr (dB)", snr, **limits)
            for snr in as_choices("snr", self.snr)
        ]
        level = self.noise_level
        if level is not None:
            level = check_number("noise_level (dB)", level, at_least=-_MAX_DECIBELS, at_most=0)
        before, after = (
            round(self.sample_rate_ * check_number(name, value, at_least=0, at_most=_MAX_PADDING))
            for name, value in (("lead_in (s)", self.lead_in), ("lead_out (s)", self.lead_out))
        )
        spectra = self._fitted_array("spectra_", (None, sources.SPECTRUM_POINTS))
        count = self.n_noises_ - len(spectra)
        recordings = self._recordings("recordings_", "recording_lengths_", count)
        return _Mixer(spectra, recordings, snrs, level, before, after)


@dataclass(frozen=True)
class _Mixer:
    spectra: Array
    recordings: list[Floats]
    snrs: list[float]
    level: float | None
    before: int
    after: int

    def __call__(self, samples: Floats, rng: np.random.Generator) -> Floats:
        during = slice(self.before, self.before + len(samples))
        # The noise is drawn first, so that an utterance gets the same stretch at every ratio.
        noise, usual_power = self._draw(during.stop + self.after, rng)
        snr = self.snrs[rng.integers(len(self.snrs))]
        if snr == math.inf:
            return np.pad(samples, (self.before, self.after))
        noise_rms = math.sqrt(max(_power(noise[during]), _QUIETEST_STRETCH * usual_power))
        speech_rms = float(samples.std(dtype=np.float64))
        if self.level is None:
            wanted_rms, speech_gain = speech_rms * 10 ** (-snr / 20), 1.0
        else:
            wanted_rms = 10 ** (self.level / 20)
            speech_gain = wanted_rms * 10 ** (snr / 20) / speech_rms if speech_rms else 1.0
        mixed = noise * np.float32(wanted_rms / noise_rms)
        mixed[during] += samples.astype(np.float64) * speech_gain
        return mixed

    def _draw(self, length: int, rng: np.random.Generator) -> tuple[Floats, float]:
        """A stretch of noise, and the mean power of its source."""
        index = rng.integers(len(self.spectra) + len(self.recordings))
        if index < len(self.recordings):
            return sources.looped_stretch(self.recordings[index], length, rng), 1.0
        noise = sources.shaped_noise(self.spectra[index - len(self.recordings)], length, rng)
        return noise, _power(noise)


def _cut(recording: Floats, portion: tuple[float, float], noise: Any) -> Floats:
    """That portion of the recording, at unit power."""
    part = recording[slice(*(round(fraction * len(recording)) for fraction in portion))]
    if not len(part) or (deviation := part.std(dtype=np.float64)) == 0:
        name = "array" if isinstance(noise, np.ndarray | list | tuple) else noise
        raise ValueError(f"The noise {name} is silent in portion {portion}. Use another.")
    return ((part - part.mean()) / deviation).astype(np.float32)


def _power(samples: Floats) -> float:
    return float(np.square(samples).mean(dtype=np.float64))

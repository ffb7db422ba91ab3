"""Reverberation."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft
from scipy.signal import oaconvolve

from .._core.audio import is_audio_name
from .._core.base import stores_parameters
from .._core.sequences import Sequences
from .._core.types import Floats
from ._base import Perturb, Perturbation, as_numbers
from ._noise_sources import list_noises, read_recording

_MAX_RT60 = 10.0
_MAX_DRR = 60
# The direct sound is the first peak that reaches this share of the largest; a cluster of
# reflections can be the larger.
_DIRECT_SHARE = 0.25
_PEAK_WIDTH = 0.001  # s

# Ranges that the simulated rooms are drawn from. Walls and air absorb high frequencies
# faster, so each band has its own decay time, as a multiple of the middle band's.
_CROSSOVERS = (400.0, 2500.0)  # Hz
_BAND_DECAYS = ((0.8, 1.0, 0.5), (1.4, 1.0, 1.0))
_FIRST_REFLECTION = (0.001, 0.008)  # s after the direct sound
_MIXING_TIME = (0.015, 0.06)  # s until the reflections are too dense to tell apart


@stores_parameters
class AddReverb(Perturbation):
    """Make audio sound as if it were recorded across a room.

    Each utterance is convolved with a room's impulse response, recorded or simulated. It keeps
    its length, its power and the times of its words, so frame labels still fit. Use it inside
    :class:`Augmented` to train for rooms, or alone to make test audio.

    Parameters
    ----------
    impulse_responses : path, array, Sequences or list, optional
        Recorded responses, of which each utterance draws one: a folder of audio files, a file,
        a waveform at the audio's rate, ``(waveform, rate)``, or a list of these. By default
        each utterance gets a new simulated room: the direct sound, then reflections that grow
        denser and die away, the high frequencies first.
    rt60 : float or sequence of float, default=(0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
        For simulated rooms, the seconds in which the reverberation falls by 60 dB: about 0.3 in
        a bedroom, 0.6 in an office and 2 in a hall. Of several, each utterance draws one.
    drr : float or sequence of float, default=(-15, -10, -5, 0, 5, 10)
        For simulated rooms, the energy of the direct sound over that of the reverberation, in
        dB. It falls by 6 dB each time the distance to the microphone doubles. Of several, each
        utterance draws one.

    Attributes
    ----------
    responses_ : ndarray of shape (n_samples,)
        The recorded responses, end to end; empty if rooms are simulated.
    response_lengths_ : ndarray of shape (n_responses,)
        Their lengths in samples.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import AddReverb
    >>> click = np.eye(1, 16000, 4000)[0]
    >>> heard = AddReverb(rt60=0.5, drr=0, sample_rate=16000).fit_transform([click])[0]
    >>> len(heard), int(heard.argmax()), round(float(heard[4000] ** 2), 1)
    (16000, 4000, 0.5)
    """

    impulse_responses: Any = None
    _: KW_ONLY
    rt60: float | Sequence[float] = (0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
    drr: float | Sequence[float] = (-15, -10, -5, 0, 5, 10)

    def _fit_sounds(self, audio: Sequences) -> None:
        given = [] if self.impulse_responses is None else _list_responses(self.impulse_responses)
        responses = [read_recording(each, self.sample_rate_, "impulse response") for each in given]
        for index, response in enumerate(responses):
            if not response.any():
                raise ValueError(f"Impulse response {index} is silent. Leave it out.")
        self.responses_ = np.concatenate([[], *responses], dtype=np.float32)
        self.response_lengths_ = np.array(list(map(len, responses)), dtype=np.int64)

    def _perturbation(self) -> Perturb:
        rt60s = as_numbers("rt60 (s)", self.rt60, at_least=0.05, at_most=_MAX_RT60)
        drrs = as_numbers("drr (dB)", self.drr, at_least=-_MAX_DRR, at_most=_MAX_DRR)
        responses = self._recordings("responses_", "response_lengths_")
        return _Rooms(responses, rt60s, drrs, self.sample_rate_)


@dataclass(frozen=True)
class _Rooms:
    responses: list[Floats]
    rt60s: list[float]
    drrs: list[float]
    rate: int

    def __call__(self, samples: Floats, rng: np.random.Generator) -> Floats:
        if self.responses:
            response = self.responses[rng.integers(len(self.responses))]
            delay = _direct_sound(response, self.rate)
        else:
            rt60, drr = rng.choice(self.rt60s), rng.choice(self.drrs)
            response, delay = _simulate_room(rt60, drr, self.rate, rng), 0
        end = delay + len(samples)
        heard = oaconvolve(samples, response[:end] / np.abs(response).max())[delay:end]
        before, after = (np.square(each, dtype=np.float64).sum() for each in (samples, heard))
        return heard * np.float32(np.sqrt(before / after) if after else 1)


def _simulate_room(rt60: float, drr: float, rate: int, rng: np.random.Generator) -> Floats:
    """Polack's model, noise that decays exponentially, with sparse early reflections."""
    decays = rt60 * rng.uniform(*_BAND_DECAYS)
    size = fft.next_fast_len(round(decays.max() * rate), real=True)
    time = np.arange(size, dtype=np.float32) / rate
    # The number of reflections a second grows with the square of time; their power does not.
    density = np.clip((time / rng.uniform(*_MIXING_TIME)) ** 2, 0.02, 1)
    noise = rng.standard_normal(size, np.float32) * (rng.random(size) < density) / np.sqrt(density)
    spectrum = fft.rfft(noise)
    band = np.searchsorted(_CROSSOVERS, fft.rfftfreq(size, 1 / rate))
    response = np.zeros(size, np.float32)
    for index, decay in enumerate(decays.tolist()):
        response += fft.irfft(spectrum * (band == index), size) * 10 ** (-3 * time / decay)
    response[time < rng.uniform(*_FIRST_REFLECTION)] = 0
    response[0] = np.sqrt(np.square(response).sum()) * 10 ** (drr / 20)
    return response


def _direct_sound(response: Floats, rate: int) -> int:
    """The sample at which the sound first arrives."""
    size = np.abs(response)
    onset = int(np.argmax(size >= _DIRECT_SHARE * size.max()))
    return onset + int(np.argmax(size[onset : onset + round(_PEAK_WIDTH * rate)]))


def _list_responses(given: Any) -> list[Any]:
    responses = []
    for each in list_noises(given):
        if isinstance(each, str | os.PathLike) and os.path.isdir(each):  # noqa: PTH112
            responses += sorted(filter(is_audio_name, Path(each).rglob("[!.]*")))
        else:
            responses.append(each)
    if not responses:
        raise ValueError("impulse_responses holds no audio. Give some, or None to simulate rooms.")
    return responses

"""Where noise comes from: a spectrum to shape fresh noise by, or a recording."""

import os
from collections.abc import Callable, Iterator
from numbers import Real
from reprlib import repr as short_repr
from typing import Any

import numpy as np
from scipy import fft

from .._core.items import as_pair, is_path
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._core.validation import check_audio
from .._core.waveforms import map_waveforms

NAMES = ("white", "pink", "speech_shaped", "babble")
# Amplitudes at even steps from 0 Hz to half the sample rate.
SPECTRUM_POINTS = 4097

_PINK_CORNER = 20.0  # Hz; unchecked, 1/f would spend the power where nothing is heard
_SPECTRUM_WINDOW = 0.032  # s
_BABBLE_TALKERS = 6
_BABBLE_SECONDS = 30
_SPEECH_SECONDS = _BABBLE_TALKERS * _BABBLE_SECONDS


def list_noises(noise: Any) -> list[Any]:
    """Split the ``noise`` parameter into single noises."""
    if isinstance(noise, Sequences):
        return [noise[index : index + 1] for index in range(len(noise))]
    if is_several(noise):
        return [single for each in noise for single in list_noises(each)]
    return [noise]


def is_several(noise: Any) -> bool:
    """Whether this is a list, array or Series of noises, rather than one waveform."""
    if isinstance(noise, list | tuple):
        return not as_pair(noise) and not (noise and isinstance(noise[0], Real))
    return hasattr(noise, "dtype") and np.ndim(noise) == 1 and noise.dtype.kind in "OU"


def name_of(noise: Any) -> str | None:
    """Which of ``NAMES`` this is, or None for a recording."""
    if not isinstance(noise, str):
        return None
    name = noise.lower().replace("-", "_").replace(" ", "_")
    if name not in NAMES and not os.path.exists(noise):  # noqa: PTH110 - never raises
        raise ValueError(
            f"noise must be one of {', '.join(map(repr, NAMES))}, an audio file or a waveform; "
            f"got {short_repr(noise)}, and there is no such file."
        )
    return name if name in NAMES else None


def read_recording(noise: Any, rate: int, name: str = "noise") -> Floats:
    """A file, ``Sequences`` of one, or a waveform that is taken to be at ``rate``."""
    if not isinstance(noise, Sequences):
        noise = Sequences([noise], ids=None if is_path(noise) else [name])
    return map_waveforms(np.asarray, check_audio(noise), rate, bare_rate=rate)[0]


def sample_speech(audio: Sequences, rate: int, seed: int) -> list[Floats]:
    """A few minutes of the utterances, in random order and at equal power."""
    speech: list[Floats] = []
    rng = np.random.default_rng(seed)
    n_samples, longest = 0, _BABBLE_SECONDS * rate
    for index in rng.permutation(len(audio)):
        samples = read_recording(audio[[index]], rate)
        start = rng.integers(max(len(samples) - longest, 0) + 1)
        samples = samples[start : start + longest]
        if (deviation := samples.std(dtype=np.float64)) > 0:
            speech.append(((samples - samples.mean()) / deviation).astype(np.float32))
            n_samples += len(samples)
        if n_samples >= _SPEECH_SECONDS * rate:
            break
    if not speech:
        raise ValueError("Speech-shaped noise and babble are made from X, but it is silent.")
    return speech


def design_spectrum(name: str, rate: int, speech: Callable[[], list[Floats]]) -> Array:
    """The amplitude spectrum of a named noise."""
    frequencies = np.linspace(0, rate / 2, SPECTRUM_POINTS)
    if name == "white":
        return np.ones(SPECTRUM_POINTS)
    if name == "pink":
        return np.maximum(frequencies / _PINK_CORNER, 1) ** -0.5
    width = round(_SPECTRUM_WINDOW * rate)
    joined = np.concatenate(speech())
    frames = np.pad(joined, (0, -len(joined) % width)).reshape(-1, width)
    power = (np.abs(fft.rfft(frames * np.hanning(width).astype(np.float32))) ** 2).mean(axis=0)
    return np.sqrt(np.interp(frequencies, fft.rfftfreq(width, 1 / rate), power))


def make_babble(speech: list[Floats], rate: int, seed: int) -> Floats:
    """Several talkers at once. No utterance is in both halves, if there are two or more."""
    rng = np.random.default_rng(seed)
    length = _BABBLE_SECONDS * rate // 2
    halves = [speech[::2], speech[1::2] or speech]
    return np.concatenate([sum(_talkers(np.concatenate(each), length, rng)) for each in halves])


def shaped_noise(spectrum: Array, length: int, rng: np.random.Generator) -> Floats:
    """Gaussian noise with this amplitude spectrum, at no particular level."""
    size = fft.next_fast_len(max(length, 64), real=True)
    bins = rng.standard_normal(2 * (size // 2 + 1), dtype=np.float32).view(np.complex64)
    bins *= np.interp(np.arange(len(bins)) / size, np.linspace(0, 0.5, len(spectrum)), spectrum)
    return fft.irfft(bins, size)[:length]


def looped_stretch(recording: Floats, length: int, rng: np.random.Generator) -> Floats:
    """A stretch from a random start; it wraps round only if the recording is too short."""
    if length <= len(recording):
        start = rng.integers(len(recording) - length + 1)
        return recording[start : start + length]
    return np.resize(np.roll(recording, rng.integers(len(recording))), length)


def _talkers(speech: Floats, length: int, rng: np.random.Generator) -> Iterator[Any]:
    # Spread out, since two talkers nearly in step would be an echo.
    starts = (np.arange(_BABBLE_TALKERS) + rng.uniform(0, 0.5, _BABBLE_TALKERS)) / _BABBLE_TALKERS
    return (np.resize(np.roll(speech, -int(start * len(speech))), length) for start in starts)

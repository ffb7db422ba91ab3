"""Short-time analysis: windows, and the energy in bands of each frame's spectrum."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.fft import rfft

from .._core.params import check_choice, check_number
from .._core.types import Array, Floats
from ._framing import frame_blocks, to_samples

# Kaldi works on 16-bit sample values, and its floors assume them.
PCM_SCALE = 32768.0

_WINDOWS: dict[str, Callable[[Array], Array]] = {
    "povey": lambda cosine: (0.5 - 0.5 * cosine) ** 0.85,
    "hamming": lambda cosine: 0.54 - 0.46 * cosine,
    "hann": lambda cosine: 0.5 - 0.5 * cosine,
    "rectangular": np.ones_like,
}


@dataclass(frozen=True)
class Framer:
    """Cuts frames, then removes each one's mean, pre-emphasises it and applies the window."""

    hop: int
    window: Floats
    preemphasis: float

    @classmethod
    def design(
        cls, rate: int, hop: int, frame_length: Any, window: Any, preemphasis: Any
    ) -> "Framer":
        length = to_samples("frame_length", frame_length, rate, at_least=8)
        shape = _WINDOWS[check_choice("window", window, _WINDOWS)]
        weights = PCM_SCALE * shape(np.cos(2 * np.pi * np.arange(length) / (length - 1)))
        preemphasis = check_number("preemphasis", preemphasis, at_least=0, at_most=1)
        return cls(hop, weights.astype(np.float32), preemphasis)

    @property
    def n_fft(self) -> int:
        return 1 << (len(self.window) - 1).bit_length()

    def bin_frequencies(self, rate: int) -> Array:
        return np.arange(self.n_fft // 2 + 1) * rate / self.n_fft

    def band_energies(
        self, samples: Floats, weights: Floats
    ) -> Iterator[tuple[slice, Floats, Floats]]:
        for rows, frames in frame_blocks(samples, self.hop, len(self.window)):
            frames = frames - frames.mean(axis=1, keepdims=True)
            energy = np.einsum("ij,ij->i", frames, frames) * np.float32(PCM_SCALE**2)
            frames[:, 1:] -= self.preemphasis * frames[:, :-1]
            frames[:, 0] *= 1 - self.preemphasis
            frames *= self.window
            spectra = rfft(frames, self.n_fft)
            yield rows, (spectra.real**2 + spectra.imag**2) @ weights, energy

"""Short-time analysis: windows, and the energy in bands of each frame's spectrum."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from .._core.cpu import instruction_set
from .._core.params import check_choice, check_number
from .._core.types import Array, Floats
from ._framing import count_frames, to_samples
from ._spectrum_kernel import band_energies

# Kaldi works on 16-bit sample values, and its floors assume them.
PCM_SCALE = 32768.0
# The kernel needs an FFT of 32 points or more.
_MIN_LENGTH = 17
_BLOCK_VALUES = 2**19

_WINDOWS: dict[str, Callable[[Array], Array]] = {
    "povey": lambda cosine: (0.5 - 0.5 * cosine) ** 0.85,
    "hamming": lambda cosine: 0.54 - 0.46 * cosine,
    "hann": lambda cosine: 0.5 - 0.5 * cosine,
    "rectangular": np.ones_like,
}


@dataclass(frozen=True)
class Bands:
    """Weighted sums of FFT bins: each band's first bin and count, and all their weights."""

    spans: Array
    weights: Floats

    @classmethod
    def pack(cls, weights: Array) -> "Bands":
        """From a matrix of shape (n_bins, n_bands)."""
        used = weights.T != 0
        starts, stops = used.argmax(axis=1), len(weights) - used[:, ::-1].argmax(axis=1)
        bins = np.arange(len(weights))
        packed = weights.T[(bins >= starts[:, None]) & (bins < stops[:, None])]
        spans = np.column_stack([starts, stops - starts])
        return cls(spans.astype(np.intc), packed.astype(np.float32))

    @classmethod
    def each_bin(cls, n_bins: int) -> "Bands":
        """The power spectrum itself."""
        spans = np.column_stack([np.arange(n_bins), np.ones(n_bins)])
        return cls(spans.astype(np.intc), np.ones(n_bins, np.float32))


@dataclass(frozen=True)
class Framer:
    """Cuts frames, then removes each one's mean, pre-emphasises it and applies the window."""

    hop: int
    window: Floats
    preemphasis: float
    n_fft: int

    @classmethod
    def design(
        cls, rate: int, hop: int, frame_length: Any, window: Any, preemphasis: Any, padding: int = 0
    ) -> "Framer":
        """Check the parameters of these names. The FFT has at least ``padding`` zeros."""
        length = to_samples("frame_length", frame_length, rate, at_least=_MIN_LENGTH)
        weights = _window(check_choice("window", window, _WINDOWS), length)
        preemphasis = check_number("preemphasis", preemphasis, at_least=0, at_most=1)
        n_fft = 1 << (length + padding - 1).bit_length()
        return cls(hop, weights, preemphasis, n_fft)

    def bin_frequencies(self, rate: float) -> Array:
        return np.arange(self.n_fft // 2 + 1) * rate / self.n_fft

    def bin_angles(self) -> Array:
        return self.bin_frequencies(2 * np.pi)

    def map_bands(
        self, function: Callable[[Floats, Floats], Array], samples: Floats, bands: Bands, width: int
    ) -> Floats:
        """Frames of ``width`` features, computed a block at a time to bound memory.

        ``function`` gets a block's band energies (n, n_bands) and frame energies (n,), which it
        may overwrite.
        """
        n_frames = count_frames(len(samples), self.hop)
        features = np.empty((n_frames, width), np.float32)
        step = max(16, _BLOCK_VALUES // self.n_fft)
        for first in range(0, n_frames, step):
            count = min(step, n_frames - first)
            in_bands, energies = self.analyse(samples, bands, first, count)
            energies *= PCM_SCALE**2
            features[first : first + count] = function(in_bands, energies)
        return features

    def analyse(
        self, samples: Floats, bands: Bands, first: int, count: int
    ) -> tuple[Floats, Floats]:
        """The band energies of ``count`` frames from ``first`` on, and each one's energy."""
        in_bands = np.empty((count, len(bands.spans)), np.float32)
        energies = np.empty(count, np.float32)
        band_energies(
            instruction_set(),
            samples,
            first,
            self.hop,
            self.window,
            self.preemphasis,
            *_fft_tables(self.n_fft),
            bands.spans,
            bands.weights,
            in_bands,
            energies,
        )
        return in_bands, energies


@lru_cache(maxsize=8)
def _window(name: str, length: int) -> Floats:
    cosine = np.cos(2 * np.pi * np.arange(length) / (length - 1))
    return (PCM_SCALE * _WINDOWS[name](cosine)).astype(np.float32)


@cache
def _fft_tables(n_fft: int) -> tuple[Floats, Array]:
    twiddles = np.exp(-2j * np.pi * np.arange(n_fft) / n_fft).astype(np.complex64)
    reversed_bits = np.zeros(1, np.intc)
    while len(reversed_bits) < n_fft // 2:
        reversed_bits = np.concatenate([2 * reversed_bits, 2 * reversed_bits + 1])
    return twiddles.view(np.float32), reversed_bits

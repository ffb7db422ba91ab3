"""Triangular bands on the mel scale, with vocal-tract length warping."""

from typing import Any

import numpy as np

from .._core.params import check_integer, check_number
from .._core.types import Array
from ._base import MAX_CHANNELS

# The warp is linear between these distances from 0 Hz and from the Nyquist frequency.
_WARP_MARGINS = (100.0, 500.0)


def to_mel(hertz: Any) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def to_hertz(mel: Any) -> Array:
    return 700 * np.expm1(np.asarray(mel) / 1127)


def mel_band_edges(
    rate: int, n_bands: Any, min_frequency: Any, max_frequency: Any, warp_factor: Any
) -> Array:
    """``n_bands + 2`` frequencies in Hz; band ``i`` spans ``edges[i:i + 3]``."""
    top = rate / 2
    n_bands = check_integer("n_bands", n_bands, at_least=1, at_most=MAX_CHANNELS)
    high = check_number("max_frequency (Hz)", max_frequency, above=0, at_most=top, if_none=top)
    low = check_number("min_frequency (Hz)", min_frequency, at_least=0, below=high)
    factor = check_number("warp_factor", warp_factor, at_least=0.5, at_most=2)
    edges = to_hertz(np.linspace(to_mel(low), to_mel(high), n_bands + 2))
    return edges if factor == 1 else _warp(edges, factor, low, high, top)


def _warp(edges: Array, factor: float, low: float, high: float, nyquist: float) -> Array:
    """Divide by ``factor`` between two knees; straight pieces pin both ends of the band."""
    # Kaldi refuses a band that ends inside its knees; here the knees move in with it.
    lower = _WARP_MARGINS[0] + (low if low >= _WARP_MARGINS[0] else 0)
    upper = nyquist - _WARP_MARGINS[1]
    upper = upper if upper < high else high - _WARP_MARGINS[1]
    lower, upper = lower * max(1, factor), upper * min(1, factor)
    if lower >= upper:
        raise ValueError(
            f"The band from {low:g} to {high:g} Hz is too narrow for warp_factor={factor:g}. "
            "Widen it with min_frequency and max_frequency, or use warp_factor=1."
        )
    return np.interp(edges, [low, lower, upper, high], [low, lower / factor, upper / factor, high])


def triangles(points: Array, edges: Array) -> Array:
    """Weights of shape (n_points, n_bands) that peak at 1; both arguments are on one scale."""
    rising = (points[:, None] - edges[:-2]) / (edges[1:-1] - edges[:-2])
    falling = (edges[2:] - points[:, None]) / (edges[2:] - edges[1:-1])
    return np.maximum(0, np.minimum(rising, falling))


def mel_weights(frequencies: Array, edges: Array) -> Array:
    """The weight of each FFT bin in each band, of shape (n_bins, n_bands)."""
    weights = triangles(to_mel(frequencies), to_mel(edges))
    if not (filled := weights.max(axis=0) > 1e-9).all():
        raise ValueError(
            f"With n_bands={len(filled)}, the band at {edges[1 + np.argmin(filled)]:.0f} Hz "
            f"falls between FFT bins, which are {frequencies[1]:.4g} Hz apart. Lower n_bands, "
            "or raise frame_length or min_frequency."
        )
    return weights

"""Cepstra of the warped minimum-variance (MVDR) spectral envelope."""

from dataclasses import KW_ONLY
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from .._core.base import stores_parameters
from .._core.params import check_integer, check_number
from .._core.types import Array, Floats
from ._analysis import Extractor
from ._base import MAX_CHANNELS, FrontEnd, numbered
from ._cepstrum import LOG_FLOOR, cosine_transform, dct_matrix, design_compression
from ._lpc import autocorrelation_matrix, check_order, fit_all_pole, require_longer_window
from ._lpc_kernel import mvdr_coefficients
from ._mel_scale import to_mel, triangles
from ._spectrum import Bands, Framer

# The envelope is sampled at this many warped frequencies, or more for many bands.
_MIN_POINTS = 256
# White noise at this share of a frame's energy keeps a pure tone's matrix invertible.
_LOADING = 1e-10


def _envelopes(power: Floats, to_lags: Array, cosines: Array) -> Array:
    lags = power @ to_lags
    lags[:, 0] += _LOADING * lags[:, 0] + np.finfo(np.float32).tiny
    coefficients = np.empty_like(lags)
    mvdr_coefficients(fit_all_pole(lags)[0], coefficients)
    inverse = coefficients @ cosines
    np.maximum(inverse, np.finfo(np.float64).eps * coefficients[:, :1], out=inverse)
    # The envelope's peak is set to the FFT's, which noise moves least.
    return (inverse.min(axis=1) * power.max(axis=1))[:, None] / inverse


def _warp(angles: Array, alpha: float) -> Array:
    """The phase lag of the all-pass ``(1 / z - alpha) / (1 - alpha / z)``."""
    return angles + 2 * np.arctan2(alpha * np.sin(angles), 1 - alpha * np.cos(angles))


@lru_cache(maxsize=16)
def _mel_alpha(rate: int) -> float:
    """The all-pass whose warp is nearest to the mel scale, by least squares."""
    angles = np.linspace(0, np.pi, 1025)
    mel = to_mel(angles / np.pi * rate / 2)
    fit = minimize_scalar(
        lambda alpha: np.sum((_warp(angles, alpha) - np.pi * mel / mel[-1]) ** 2),
        bounds=(0, 0.9),
        method="bounded",
    )
    return round(float(fit.x), 4)


@stores_parameters
class MVDRTransformer(FrontEnd):
    """Cepstra of the warped minimum-variance distortionless-response (MVDR) envelope.

    The envelope follows the peaks of the harmonics, where linear prediction of a high order
    would follow the harmonics themselves. It is estimated on a mel-like axis, scaled to the
    peak of the FFT, summed in uniform triangular bands, compressed and cosine transformed.

    Parameters
    ----------
    order : int, optional
        The model's order; higher gives more detail. By default 60, and in proportion to the
        sample rate below 16 kHz.
    alpha : float, optional
        The all-pass coefficient that warps frequency; 0 is no warp. By default the best fit to
        the mel scale: 0.36 at 8 kHz and 0.46 at 16 kHz.
    n_bands : int, default=23
        The number of bands.

    Attributes
    ----------
    alpha_ : float
        The all-pass coefficient in use.
    center_frequencies_ : ndarray of shape (n_bands,)
        The peak of each band in Hz, from low to high.

    References
    ----------
    M. Woelfel and J. McDonough, "Minimum variance distortionless response spectral
    estimation", IEEE Signal Processing Magazine 22(5), 2005.

    Examples
    --------
    >>> from skspeech import MVDRTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> MVDRTransformer().fit_transform(make_spoken_digits(10).data)
    Sequences(10 utterances of 13 features, 100 Hz, 6 speakers)
    """

    _: KW_ONLY
    n_cepstra: int = 13
    order: int | None = None
    alpha: float | None = None
    n_bands: int = 23
    lifter: float = 22.0
    compression: str | None = "log"
    exponent: float = 1 / 15
    frame_length: float = 0.025
    window: str = "hamming"
    preemphasis: float = 0.97
    floor: float = LOG_FLOOR

    def _design(self, rate: int) -> Extractor:
        order, alpha = check_order(self.order, min(60, 60 * rate // 16000)), self._alpha(rate)
        # Padding holds the impulse response of `order` all-passes, so that it does not wrap round.
        longest_delay = (1 + abs(alpha)) / (1 - abs(alpha))
        padding = int(longest_delay * (order + 7 * order ** (1 / 3)))
        framer = Framer.design(
            rate, self._hop(rate), self.frame_length, self.window, self.preemphasis, padding
        )
        require_longer_window(order, len(framer.window))
        angles, edges = framer.bin_angles(), self._edges()
        points = np.linspace(0, np.pi, 1 + max(_MIN_POINTS, 2 * len(edges)))
        cosines = 2 * np.cos(np.outer(np.arange(order + 1), points))
        cosines[0] = 1
        bins, weights = Bands.each_bin(len(angles)), triangles(points, edges)
        to_lags = autocorrelation_matrix(_warp(angles, alpha), order)
        compress = design_compression(self.compression, self.exponent, self.floor)
        dct = dct_matrix(self.n_bands, self.n_cepstra, self.lifter)

        def cepstra(power: Floats, energies: Floats) -> Array:
            return cosine_transform(compress(_envelopes(power, to_lags, cosines) @ weights), dct)

        return lambda samples: framer.map_bands(cepstra, samples, bins, dct.shape[1])

    def _describe(self, rate: int) -> dict[str, Any]:
        alpha = self._alpha(rate)
        centers = _warp(self._edges()[1:-1], -alpha) / np.pi * rate / 2
        return {"alpha_": alpha, "center_frequencies_": centers}

    def _alpha(self, rate: int) -> float:
        if self.alpha is None:
            return _mel_alpha(rate)
        return check_number("alpha", self.alpha, at_least=-0.9, at_most=0.9)

    def _edges(self) -> Array:
        n_bands = check_integer("n_bands", self.n_bands, at_least=1, at_most=MAX_CHANNELS)
        return np.linspace(0, np.pi, n_bands + 2)

    def _feature_names(self) -> list[str]:
        return numbered("mvdr", self.n_cepstra)

"""Perceptual linear prediction, with RASTA filtering."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from scipy.ndimage import correlate1d
from scipy.signal import lfilter

from .._core.base import stores_parameters
from .._core.params import check_flag, check_integer, check_number
from .._core.types import Array, Floats
from ._analysis import Extractor
from ._base import MAX_CHANNELS, FrontEnd, numbered
from ._cepstrum import LOG_FLOOR, design_compression
from ._lpc import autocorrelation_matrix, check_order, lpc_cepstra
from ._spectrum import Bands, Framer

_LOUDNESS_EXPONENT = 0.33
_BLOCK_FRAMES = 4096


def _rasta_filter(levels: Floats, pole: float) -> Floats:
    """A slope over five frames, centred so that it adds no lag, then a leaky sum."""
    slopes = correlate1d(levels, [-0.2, -0.1, 0, 0.1, 0.2], axis=0, mode="nearest")
    return lfilter(np.ones(1, np.float32), np.array([1, -pole], np.float32), slopes, axis=0)


def _to_bark(hertz: Any) -> Array:
    return 6 * np.arcsinh(hertz / 600)


def _critical_bands(frequencies: Array, centers: Array) -> Array:
    """The weight of each FFT bin in each band, of shape (n_bins, n_bands)."""
    above = _to_bark(frequencies)[:, None] - _to_bark(centers)
    weights = 10 ** np.minimum(0, np.minimum(above + 0.5, -2.5 * (above - 0.5)))
    # The skirts never end, but 200 dB down they are below the rounding of any spectrum.
    return np.where(weights > 1e-20, weights, 0)


def _equal_loudness(hertz: Array) -> Array:
    squared = hertz**2
    return (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)


@stores_parameters
class PLPTransformer(FrontEnd):
    """Perceptual linear prediction (PLP) cepstra, optionally with RASTA filtering.

    Energies in critical bands are weighted for equal loudness and raised to the power 0.33. The
    features are the cepstrum of an all-pole model of that auditory spectrum.

    Parameters
    ----------
    order : int, optional
        The number of poles, below ``n_bands``. By default 12, or 8 below 16 kHz.
    n_bands : int, optional
        The number of bands from 0 Hz to half the sample rate. By default they are about one Bark
        apart: 17 at 8 kHz and 21 at 16 kHz.
    rasta : bool, default=False
        Band-pass each band's log energy over time, which removes a fixed channel. The filter
        starts from the first frame, so keep some silence before the speech.
    rasta_pole : float, default=0.94
        The share of the filter's output that carries over to the next frame.
    lifter_exponent : float, default=0.6
        Coefficient ``n`` above 0 is scaled by ``n ** lifter_exponent``.
    preemphasis : float, default=0.0
        How much of the previous sample is subtracted from each. The equal-loudness curve
        already does this job.

    Attributes
    ----------
    center_frequencies_ : ndarray of shape (n_bands,)
        The centre of each critical band in Hz, from low to high.

    References
    ----------
    H. Hermansky, "Perceptual linear predictive (PLP) analysis of speech", JASA 87, 1990.
    H. Hermansky and N. Morgan, "RASTA processing of speech", IEEE Trans. SAP 2(4), 1994.

    Examples
    --------
    >>> from skspeech import PLPTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> PLPTransformer(rasta=True).fit_transform(make_spoken_digits(10).data)
    Sequences(10 utterances of 13 features, 100 Hz, 6 speakers)
    """

    _: KW_ONLY
    n_cepstra: int = 13
    order: int | None = None
    n_bands: int | None = None
    rasta: bool = False
    rasta_pole: float = 0.94
    lifter_exponent: float = 0.6
    frame_length: float = 0.025
    window: str = "hamming"
    preemphasis: float = 0.0
    floor: float = LOG_FLOOR

    def _design(self, rate: int) -> Extractor:
        framer = Framer.design(
            rate, self._hop(rate), self.frame_length, self.window, self.preemphasis
        )
        centers = self._centers(rate)
        order = check_order(self.order, min(12 if rate >= 16000 else 8, len(centers) - 1))
        if order >= len(centers):
            raise ValueError(
                f"order must be below the number of bands, {len(centers)}; got {order}. "
                "Lower it, or raise n_bands."
            )
        # The bands at 0 Hz and at Nyquist are half empty, so their neighbours stand in for them.
        inner = centers[1:-1]
        to_lags = autocorrelation_matrix(np.linspace(0, np.pi, len(centers)), order)
        to_lags[1] += to_lags[0]
        to_lags[-2] += to_lags[-1]
        to_lags = to_lags[1:-1] * _equal_loudness(inner)[:, None] ** _LOUDNESS_EXPONENT
        pole = check_number("rasta_pole", self.rasta_pole, at_least=0, below=1)
        n_cepstra = check_integer("n_cepstra", self.n_cepstra, at_least=1, at_most=MAX_CHANNELS)
        exponent = check_number("lifter_exponent", self.lifter_exponent, at_least=0, at_most=4)
        log, rasta = design_compression("log", 1, self.floor), check_flag("rasta", self.rasta)
        bands = Bands.pack(_critical_bands(framer.bin_frequencies(rate), inner))
        lifter = np.maximum(1, np.arange(n_cepstra)) ** exponent

        def extract(samples: Floats) -> Floats:
            levels = framer.map_bands(lambda energies, _: energies, samples, bands, len(inner))
            log(levels, out=levels)
            if rasta:
                levels = _rasta_filter(levels, pole)
            cepstra = np.empty((len(levels), n_cepstra), np.float32)
            for start in range(0, len(levels), _BLOCK_FRAMES):
                rows = slice(start, start + _BLOCK_FRAMES)
                lags = np.exp(_LOUDNESS_EXPONENT * levels[rows].astype(np.float64)) @ to_lags
                cepstra[rows] = lpc_cepstra(lags, n_cepstra) * lifter
            return cepstra

        return extract

    def _describe(self, rate: int) -> dict[str, Any]:
        return {"center_frequencies_": self._centers(rate)}

    def _centers(self, rate: int) -> Array:
        top = _to_bark(rate / 2)
        usual = int(np.ceil(top)) + 1
        n = check_integer("n_bands", self.n_bands, at_least=3, at_most=MAX_CHANNELS, if_none=usual)
        return 600 * np.sinh(np.linspace(0, top, n) / 6)

    def _feature_names(self) -> list[str]:
        return numbered("plp", self.n_cepstra)

"""Mel filterbank energies and their cepstra, by Kaldi's conventions."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .._core.base import shares_parameters, stores_parameters
from .._core.params import check_flag
from .._core.types import Array, Floats
from ._base import FrontEnd, numbered
from ._cepstrum import LOG_FLOOR, cosine_transform, dct_matrix, design_compression
from ._mel_scale import mel_band_edges, mel_weights
from ._spectrum import Bands, Framer


@dataclass(frozen=True)
class _MelExtractor:
    framer: Framer
    bands: Bands
    compress: Callable[..., Floats]
    dct: Floats | None = None
    use_energy: bool = False

    def __call__(self, samples: Floats) -> Floats:
        width = len(self.bands.spans) if self.dct is None else self.dct.shape[1]
        return self.framer.map_bands(self._features, samples, self.bands, width)

    def _features(self, bands: Floats, energies: Floats) -> Floats:
        self.compress(bands, out=bands)
        if self.dct is None:
            return bands
        cepstra = cosine_transform(bands, self.dct)
        if self.use_energy:
            cepstra[:, 0] = self.compress(energies, out=energies)
        return cepstra


@lru_cache(maxsize=8)
def _mel_bands(rate: int, n_fft: int, edges: tuple[float, ...]) -> Bands:
    return Bands.pack(mel_weights(np.fft.rfftfreq(n_fft) * rate, np.array(edges)))


@shares_parameters
class _MelFrontEnd(FrontEnd):
    """Energies in mel bands.

    Parameters
    ----------
    n_bands : int, default=23
        The number of triangular mel bands.
    frame_length : float, default=0.025
        The window's length in seconds. The FFT has the next power of two.
    min_frequency : float, default=20.0
        The foot of the lowest band, in Hz.
    max_frequency : float, optional
        The foot of the highest band, in Hz. By default, half the sample rate.
    warp_factor : float, default=1.0
        Vocal-tract length warp: band frequencies are divided by it, except near both ends.
        Values below 1 suit shorter vocal tracts; 0.88 to 1.12 covers adults.

    Attributes
    ----------
    center_frequencies_ : ndarray of shape (n_bands,)
        The peak of each mel band in Hz, from low to high.
    """

    n_bands: int = 23
    frame_length: float = 0.025
    window: str = "povey"
    preemphasis: float = 0.97
    min_frequency: float = 20.0
    max_frequency: float | None = None
    warp_factor: float = 1.0
    compression: str | None = "log"
    exponent: float = 1 / 15
    floor: float = LOG_FLOOR

    def _design(self, rate: int) -> _MelExtractor:
        framer = Framer.design(
            rate, self._hop(rate), self.frame_length, self.window, self.preemphasis
        )
        bands = _mel_bands(rate, framer.n_fft, tuple(self._edges(rate).tolist()))
        compress = design_compression(self.compression, self.exponent, self.floor)
        return _MelExtractor(framer, bands, compress)

    def _describe(self, rate: int) -> dict[str, Any]:
        return {"center_frequencies_": self._edges(rate)[1:-1]}

    def _edges(self, rate: int) -> Array:
        return mel_band_edges(
            rate, self.n_bands, self.min_frequency, self.max_frequency, self.warp_factor
        )


@stores_parameters
class FilterbankTransformer(_MelFrontEnd):
    """Compressed energies in mel bands.

    The defaults give what Kaldi's ``compute-fbank-feats --dither=0 --snip-edges=false`` gives
    for the same file. Energies are those of 16-bit sample values, as Kaldi's are.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import FilterbankTransformer
    >>> tone = 0.1 * np.sin(2 * np.pi * 1000 * np.arange(8000) / 16000)
    >>> bank = FilterbankTransformer(n_bands=40, sample_rate=16000)
    >>> frames = bank.fit_transform([tone])[0]
    >>> frames.shape
    (50, 40)
    >>> round(bank.center_frequencies_[frames[25].argmax()], -2).item()
    1000.0
    """

    def _gives_bands(self) -> bool:
        return self.compression is not None

    def _feature_names(self) -> list[str]:
        return numbered("mel", self.n_bands)


@stores_parameters
class MFCCTransformer(_MelFrontEnd):
    """Mel-frequency cepstral coefficients.

    The defaults give what Kaldi's ``compute-mfcc-feats --dither=0 --snip-edges=false`` gives
    for the same file. Energies are those of 16-bit sample values, as Kaldi's are.

    Parameters
    ----------
    use_energy : bool, default=True
        Replace the zeroth coefficient by the frame's compressed energy, taken before
        pre-emphasis and the window.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import MFCCTransformer
    >>> noise = np.random.default_rng(0).normal(scale=0.1, size=16000)
    >>> frames = MFCCTransformer(sample_rate=16000).fit_transform([noise, noise[:4000]])
    >>> frames
    Sequences(2 utterances of 13 features, 100 Hz)
    >>> frames.lengths
    array([100,  25])
    """

    _: KW_ONLY
    n_cepstra: int = 13
    lifter: float = 22.0
    use_energy: bool = True

    def _design(self, rate: int) -> _MelExtractor:
        return replace(
            super()._design(rate),
            dct=dct_matrix(self.n_bands, self.n_cepstra, self.lifter),
            use_energy=check_flag("use_energy", self.use_energy),
        )

    def _feature_names(self) -> list[str]:
        return numbered("mfcc", self.n_cepstra)

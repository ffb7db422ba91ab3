"""Mel filterbank energies and their cepstra, by Kaldi's conventions."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .._core.params import check_flag
from .._core.types import Array, Floats
from ._base import FrontEnd, Memory, numbered
from ._cepstrum import LOG_FLOOR, check_compression, compress, cosine_transform, dct_matrix
from ._mel_scale import mel_band_edges, mel_weights
from ._spectrum import Bands, Framer


@dataclass(frozen=True)
class _MelExtractor:
    framer: Framer
    bands: Bands
    compression: tuple[str | None, float, float]
    dct: Floats | None = None
    use_energy: bool = False

    def __call__(self, samples: Floats) -> Floats:
        width = len(self.bands.spans) if self.dct is None else self.dct.shape[1]
        return self.framer.map_bands(self._features, samples, self.bands, width)

    def _features(self, bands: Floats, energies: Floats) -> Floats:
        compress(bands, *self.compression, out=bands)
        if self.dct is None:
            return bands
        cepstra = cosine_transform(bands, self.dct)
        if self.use_energy:
            cepstra[:, 0] = compress(energies, *self.compression, out=energies)
        return cepstra


@lru_cache(maxsize=8)
def _mel_bands(rate: int, n_fft: int, edges: tuple[float, ...]) -> Bands:
    return Bands.pack(mel_weights(np.fft.rfftfreq(n_fft) * rate, np.array(edges)))


class _MelFrontEnd(FrontEnd):
    n_bands: int
    frame_length: float
    window: str
    preemphasis: float
    min_frequency: float
    max_frequency: float | None
    warp_factor: float
    compression: str | None
    exponent: float
    floor: float

    def _design(self, rate: int) -> _MelExtractor:
        framer = Framer.design(
            rate, self._hop(rate), self.frame_length, self.window, self.preemphasis
        )
        bands = _mel_bands(rate, framer.n_fft, tuple(self._edges(rate).tolist()))
        compression = check_compression(self.compression, self.exponent, self.floor)
        return _MelExtractor(framer, bands, compression)

    def _describe(self, rate: int) -> dict[str, Any]:
        return {"center_frequencies_": self._edges(rate)[1:-1]}

    def _edges(self, rate: int) -> Array:
        return mel_band_edges(
            rate, self.n_bands, self.min_frequency, self.max_frequency, self.warp_factor
        )


class FilterbankTransformer(_MelFrontEnd):
    """Compressed energies in mel bands.

    The defaults give what Kaldi's ``compute-fbank-feats --dither=0 --snip-edges=false`` gives
    for the same file. Energies are those of 16-bit sample values, as Kaldi's are.

    Parameters
    ----------
    n_bands : int, default=23
        The number of triangular bands.
    sample_rate : int, optional
        The rate to work at, in Hz, and that of bare arrays. By default, the audio's own.
    frame_shift : float, default=0.01
        Seconds between frames.
    frame_length : float, default=0.025
        The window's length in seconds. The FFT has the next power of two.
    window : {"povey", "hamming", "hann", "rectangular"}, default="povey"
        The window's shape. Kaldi's "povey" is a Hann window to the power 0.85.
    preemphasis : float, default=0.97
        How much of the previous sample is subtracted from each, from 0 to 1.
    min_frequency : float, default=20.0
        The foot of the lowest band, in Hz.
    max_frequency : float, optional
        The foot of the highest band, in Hz. By default, half the sample rate.
    warp_factor : float, default=1.0
        Vocal-tract length warp: band frequencies are divided by it, except near both ends.
        Values below 1 suit shorter vocal tracts; 0.88 to 1.12 covers adults.
    compression : {"log", "power", None}, default="log"
        The natural logarithm of each energy, a power law (better in noise), or neither.
    exponent : float, default=1/15
        The exponent of ``compression="power"``.
    floor : float, default=2**-23
        The least energy under a logarithm, on the 16-bit scale. About 1 keeps digital silence
        close to the quietest recorded sound.
    memory : str, path or joblib.Memory, optional
        A folder that keeps each utterance's frames, so that they are computed once.
    n_jobs : int, optional
        The number of threads over utterances; -1 uses all cores.
    verbose : int, default=0
        Show a progress bar if positive.

    Attributes
    ----------
    sample_rate_ : int
        The sample rate in Hz.
    frame_rate_ : float
        Frames per second.
    center_frequencies_ : ndarray of shape (n_bands,)
        The peak of each mel band in Hz, from low to high.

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

    def __init__(
        self,
        *,
        n_bands: int = 23,
        sample_rate: float | None = None,
        frame_shift: float = 0.01,
        frame_length: float = 0.025,
        window: str = "povey",
        preemphasis: float = 0.97,
        min_frequency: float = 20.0,
        max_frequency: float | None = None,
        warp_factor: float = 1.0,
        compression: str | None = "log",
        exponent: float = 1 / 15,
        floor: float = LOG_FLOOR,
        memory: Memory = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_bands = n_bands
        self.sample_rate = sample_rate
        self.frame_shift = frame_shift
        self.frame_length = frame_length
        self.window = window
        self.preemphasis = preemphasis
        self.min_frequency = min_frequency
        self.max_frequency = max_frequency
        self.warp_factor = warp_factor
        self.compression = compression
        self.exponent = exponent
        self.floor = floor
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _gives_bands(self) -> bool:
        return self.compression is not None

    def _feature_names(self) -> list[str]:
        return numbered("mel", self.n_bands)


class MFCCTransformer(_MelFrontEnd):
    """Mel-frequency cepstral coefficients.

    The defaults give what Kaldi's ``compute-mfcc-feats --dither=0 --snip-edges=false`` gives
    for the same file. Energies are those of 16-bit sample values, as Kaldi's are.

    Parameters
    ----------
    n_cepstra : int, default=13
        The number of coefficients, the zeroth included.
    n_bands : int, default=23
        The number of triangular mel bands.
    lifter : float, default=22.0
        Coefficient ``n`` is scaled by ``1 + lifter / 2 * sin(pi * n / lifter)``; 0 turns it off.
    use_energy : bool, default=True
        Replace the zeroth coefficient by the frame's compressed energy, taken before
        pre-emphasis and the window.
    sample_rate : int, optional
        The rate to work at, in Hz, and that of bare arrays. By default, the audio's own.
    frame_shift : float, default=0.01
        Seconds between frames.
    frame_length : float, default=0.025
        The window's length in seconds. The FFT has the next power of two.
    window : {"povey", "hamming", "hann", "rectangular"}, default="povey"
        The window's shape. Kaldi's "povey" is a Hann window to the power 0.85.
    preemphasis : float, default=0.97
        How much of the previous sample is subtracted from each, from 0 to 1.
    min_frequency : float, default=20.0
        The foot of the lowest band, in Hz.
    max_frequency : float, optional
        The foot of the highest band, in Hz. By default, half the sample rate.
    warp_factor : float, default=1.0
        Vocal-tract length warp: band frequencies are divided by it, except near both ends.
        Values below 1 suit shorter vocal tracts; 0.88 to 1.12 covers adults.
    compression : {"log", "power", None}, default="log"
        The natural logarithm of each energy, a power law (better in noise), or neither.
    exponent : float, default=1/15
        The exponent of ``compression="power"``.
    floor : float, default=2**-23
        The least energy under a logarithm, on the 16-bit scale. About 1 keeps digital silence
        close to the quietest recorded sound.
    memory : str, path or joblib.Memory, optional
        A folder that keeps each utterance's frames, so that they are computed once.
    n_jobs : int, optional
        The number of threads over utterances; -1 uses all cores.
    verbose : int, default=0
        Show a progress bar if positive.

    Attributes
    ----------
    sample_rate_ : int
        The sample rate in Hz.
    frame_rate_ : float
        Frames per second.
    center_frequencies_ : ndarray of shape (n_bands,)
        The peak of each mel band in Hz, from low to high.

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

    def __init__(
        self,
        *,
        n_cepstra: int = 13,
        n_bands: int = 23,
        lifter: float = 22.0,
        use_energy: bool = True,
        sample_rate: float | None = None,
        frame_shift: float = 0.01,
        frame_length: float = 0.025,
        window: str = "povey",
        preemphasis: float = 0.97,
        min_frequency: float = 20.0,
        max_frequency: float | None = None,
        warp_factor: float = 1.0,
        compression: str | None = "log",
        exponent: float = 1 / 15,
        floor: float = LOG_FLOOR,
        memory: Memory = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_cepstra = n_cepstra
        self.n_bands = n_bands
        self.lifter = lifter
        self.use_energy = use_energy
        self.sample_rate = sample_rate
        self.frame_shift = frame_shift
        self.frame_length = frame_length
        self.window = window
        self.preemphasis = preemphasis
        self.min_frequency = min_frequency
        self.max_frequency = max_frequency
        self.warp_factor = warp_factor
        self.compression = compression
        self.exponent = exponent
        self.floor = floor
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _design(self, rate: int) -> _MelExtractor:
        return replace(
            super()._design(rate),
            dct=dct_matrix(self.n_bands, self.n_cepstra, self.lifter),
            use_energy=check_flag("use_energy", self.use_energy),
        )

    def _feature_names(self) -> list[str]:
        return numbered("mfcc", self.n_cepstra)

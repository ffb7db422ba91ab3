"""Cepstra of any filterbank."""

from dataclasses import KW_ONLY

import numpy as np

from .._core.base import stores_parameters
from .._core.blas import single_blas_thread
from .._core.params import check_choice
from .._core.sequences import Sequences
from .._core.types import Array
from ..frontends._cepstrum import LOG_FLOOR, cosine_transform, dct_matrix, design_compression
from ._base import FrameStep

# Standard deviation over mean. Energies of sound lie above this, and their logarithms below.
_SPREAD_OF_ENERGIES = 0.5
# Gain control evens out a noisy cochleagram as much, but holds its mean far below this.
_LEAST_COMPRESSED_MEAN = 0.005


@stores_parameters
class Cepstra(FrameStep):
    """Compress the channels of a filterbank or cochlea, and take their cosine transform.

    A dozen nearly uncorrelated coefficients then describe the spectral envelope, which suits
    Gaussian models and small data. They are named ``c0``, ``c1``, ...

    Parameters
    ----------
    n_cepstra : int, default=13
        Coefficients to keep, c0 included; at most the number of channels.
    compression : {"auto", "power", "log"} or None, default="auto"
        "auto" is "power" for energies such as a cochleagram, and None for channels that are
        compressed already, such as a log filterbank: those that, in ``fit``, hold a negative
        value, or have a mean above 0.005 and a standard deviation under half of it.
    exponent : float, default=1/3
        The exponent of "power", above 0 and at most 1.
    floor : float, default=1.19e-07
        The least value whose "log" is taken, in the input's units.
    lifter : float, default=0.0
        Weigh coefficient ``n`` by ``1 + lifter / 2 * sin(pi * n / lifter)``; 0 for no weights.

    Attributes
    ----------
    compression_ : {"power", "log"} or None
        The compression in use.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import Cepstra, FilterbankTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> audio = make_spoken_digits(10).data
    >>> make_pipeline(FilterbankTransformer(compression=None), Cepstra()).fit_transform(audio)
    Sequences(10 utterances of 13 features, 100 Hz, ... speakers)
    """

    n_cepstra: int = 13
    _: KW_ONLY
    compression: str | None = "auto"
    exponent: float = 1 / 3
    floor: float = LOG_FLOOR
    lifter: float = 0.0

    def _names(self, names: Array) -> Array:
        return np.array([f"c{index}" for index in range(self.n_cepstra)], dtype=object)

    def _fit_frames(self, frames: Sequences) -> None:
        compression = check_choice("compression", self.compression, ("auto", "power", "log", None))
        if compression == "auto":
            compression = None if _is_compressed(frames) else "power"
        self.compression_ = compression

    def _check_parameters(self) -> None:
        design_compression(self.compression_, self.exponent, self.floor)
        dct_matrix(self.n_features_in_, self.n_cepstra, self.lifter)

    @single_blas_thread()
    def _transform_frames(self, frames: Sequences) -> Sequences:
        for index, item in enumerate(frames):
            if self.compression_ is not None and item.min() < 0:
                raise ValueError(
                    f"Cepstra compresses energies, but {frames._name(index)} holds the negative "
                    f"value {item.min():g}. For channels that are compressed already, pass "
                    "compression=None."
                )
        matrix = dct_matrix(self.n_features_in_, self.n_cepstra, self.lifter)
        compress = design_compression(self.compression_, self.exponent, self.floor)
        return frames.with_items(cosine_transform(compress(item), matrix) for item in frames)


def _is_compressed(frames: Sequences) -> bool:
    if any(item.min() < 0 for item in frames):
        return True
    count = sum(item.size for item in frames)
    mean = sum(item.sum(dtype=np.float64) for item in frames) / count
    mean_square = sum(np.einsum("tf,tf->", item, item, dtype=np.float64) for item in frames) / count
    is_even = mean_square < (1 + _SPREAD_OF_ENERGIES**2) * mean**2
    return bool(is_even and mean > _LEAST_COMPRESSED_MEAN)

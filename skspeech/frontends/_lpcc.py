"""Cepstra of linear prediction."""

from dataclasses import dataclass

from .._core.params import check_integer
from .._core.types import Array, Floats
from ._base import MAX_CHANNELS, FrontEnd, Memory, numbered
from ._cepstrum import LOG_FLOOR, check_floor, sine_lifter
from ._lpc import MAX_ORDER, autocorrelation_matrix, check_order, lpc_cepstra, require_longer_window
from ._spectrum import Bands, Framer


@dataclass(frozen=True)
class _LPCCExtractor:
    framer: Framer
    bins: Bands
    to_lags: Array
    floor: float
    lifter: Array

    def __call__(self, samples: Floats) -> Floats:
        return self.framer.map_bands(self._features, samples, self.bins, len(self.lifter))

    def _features(self, power: Floats, energies: Floats) -> Array:
        lags = power @ self.to_lags
        lags[:, 0] += self.floor
        return lpc_cepstra(lags, len(self.lifter)) * self.lifter


class LPCCTransformer(FrontEnd):
    """Linear-prediction cepstral coefficients.

    Each frame gets an all-pole model by the autocorrelation method. The features are the
    cepstrum of the model's power spectrum; the zeroth is the log of the prediction error.

    Parameters
    ----------
    n_cepstra : int, default=13
        The number of coefficients, the zeroth included.
    order : int, optional
        The number of poles. By default, 2 more than the sample rate in kHz.
    lifter : float, default=22.0
        Coefficient ``n`` is scaled by ``1 + lifter / 2 * sin(pi * n / lifter)``; 0 turns it off.
    sample_rate : int, optional
        The rate to work at, in Hz, and that of bare arrays. By default, the audio's own.
    frame_shift : float, default=0.01
        Seconds between frames.
    frame_length : float, default=0.025
        The window's length in seconds.
    window : {"hamming", "povey", "hann", "rectangular"}, default="hamming"
        The window's shape.
    preemphasis : float, default=0.97
        How much of the previous sample is subtracted from each, from 0 to 1.
    floor : float, default=2**-23
        The least energy, on the scale of 16-bit samples. It keeps silence finite.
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

    Examples
    --------
    >>> from skspeech import LPCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> LPCCTransformer(order=12).fit_transform(make_spoken_digits(10).data)
    Sequences(10 utterances of 13 features, 100 Hz, 6 speakers)
    """

    def __init__(
        self,
        *,
        n_cepstra: int = 13,
        order: int | None = None,
        lifter: float = 22.0,
        sample_rate: float | None = None,
        frame_shift: float = 0.01,
        frame_length: float = 0.025,
        window: str = "hamming",
        preemphasis: float = 0.97,
        floor: float = LOG_FLOOR,
        memory: Memory = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_cepstra = n_cepstra
        self.order = order
        self.lifter = lifter
        self.sample_rate = sample_rate
        self.frame_shift = frame_shift
        self.frame_length = frame_length
        self.window = window
        self.preemphasis = preemphasis
        self.floor = floor
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _design(self, rate: int) -> _LPCCExtractor:
        order = check_order(self.order, min(MAX_ORDER, 2 + round(rate / 1000)))
        # With this padding, the FFT's circular autocorrelation is the linear one.
        framer = Framer.design(
            rate, self._hop(rate), self.frame_length, self.window, self.preemphasis, padding=order
        )
        require_longer_window(order, len(framer.window))
        angles = framer.bin_angles()
        n_cepstra = check_integer("n_cepstra", self.n_cepstra, at_least=1, at_most=MAX_CHANNELS)
        return _LPCCExtractor(
            framer,
            Bands.each_bin(len(angles)),
            autocorrelation_matrix(angles, order),
            check_floor(self.floor),
            sine_lifter(n_cepstra, self.lifter),
        )

    def _feature_names(self) -> list[str]:
        return numbered("lpcc", self.n_cepstra)

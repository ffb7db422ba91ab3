"""Cepstra of linear prediction."""

from dataclasses import KW_ONLY

from .._core.base import stores_parameters
from .._core.params import check_integer
from .._core.types import Array, Floats
from ._analysis import Extractor
from ._base import MAX_CHANNELS, FrontEnd, numbered
from ._cepstrum import LOG_FLOOR, check_floor, sine_lifter
from ._lpc import MAX_ORDER, autocorrelation_matrix, check_order, lpc_cepstra, require_longer_window
from ._spectrum import Bands, Framer


@stores_parameters
class LPCCTransformer(FrontEnd):
    """Linear-prediction cepstral coefficients.

    Each frame gets an all-pole model by the autocorrelation method. The features are the
    cepstrum of the model's power spectrum; the zeroth is the log of the prediction error.

    Parameters
    ----------
    order : int, optional
        The number of poles. By default, 2 more than the sample rate in kHz.

    Examples
    --------
    >>> from skspeech import LPCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> LPCCTransformer(order=12).fit_transform(make_spoken_digits(10).data)
    Sequences(10 utterances of 13 features, 100 Hz, 6 speakers)
    """

    _: KW_ONLY
    n_cepstra: int = 13
    order: int | None = None
    lifter: float = 22.0
    frame_length: float = 0.025
    window: str = "hamming"
    preemphasis: float = 0.97
    floor: float = LOG_FLOOR

    def _design(self, rate: int) -> Extractor:
        order = check_order(self.order, min(MAX_ORDER, 2 + round(rate / 1000)))
        # With this padding, the FFT's circular autocorrelation is the linear one.
        framer = Framer.design(
            rate, self._hop(rate), self.frame_length, self.window, self.preemphasis, padding=order
        )
        require_longer_window(order, len(framer.window))
        angles = framer.bin_angles()
        n_cepstra = check_integer("n_cepstra", self.n_cepstra, at_least=1, at_most=MAX_CHANNELS)
        bins, to_lags = Bands.each_bin(len(angles)), autocorrelation_matrix(angles, order)
        floor, lifter = check_floor(self.floor), sine_lifter(n_cepstra, self.lifter)

        def cepstra(power: Floats, energies: Floats) -> Array:
            lags = power @ to_lags
            lags[:, 0] += floor
            return lpc_cepstra(lags, n_cepstra) * lifter

        return lambda samples: framer.map_bands(cepstra, samples, bins, n_cepstra)

    def _feature_names(self) -> list[str]:
        return numbered("lpcc", self.n_cepstra)

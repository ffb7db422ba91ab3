"""The resonances of the vocal tract."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .._core.base import stores_parameters
from .._core.params import check_integer, check_number
from .._core.types import Array, Floats
from ._base import FrontEnd
from ._cepstrum import LOG_FLOOR
from ._lpc import autocorrelation_matrix, fit_all_pole
from ._lpc_kernel import find_poles
from ._spectrum import Bands, Framer

# In Hz: below these lie five formants of a man, a woman and a child.
_CEILINGS = [5000.0, 5500.0, 6500.0]
_ORDER = 10
# Poles this near an end of the band, in Hz, give the spectrum's slope.
_EDGE = 50
_BROAD = 1000  # Hz; a broader resonance counts no worse
# In seconds: how often the ceilings are tried, and the deviation of the window that judges them.
_TRIAL_SHIFT, _VOICE_SECONDS = 0.05, 1.0


@dataclass(frozen=True)
class _Band:
    """Linear prediction on the spectrum up to ``top`` Hz alone, which saves resampling."""

    top: float
    ceiling: float
    to_lags: Array

    @classmethod
    def design(cls, frequencies: Array, ceiling: float) -> "_Band":
        used = frequencies[frequencies <= ceiling]
        order = max(_ORDER // 2, round(_ORDER * used[-1] / ceiling))
        to_lags = np.zeros((len(frequencies), order + 1))
        to_lags[: len(used)] = autocorrelation_matrix(np.pi * used / used[-1], order)
        return cls(used[-1], ceiling, to_lags)

    def resonances(self, lags: Floats, count: int) -> tuple[Array, Array]:
        """Each frame's lowest frequencies and their bandwidths in Hz; NaN where it lacks one."""
        raised = lags.astype(float)
        raised[:, 0] += LOG_FLOOR
        poles = np.empty((len(lags), lags.shape[1] - 1), complex)
        find_poles(fit_all_pole(raised)[0], poles)
        hertz = np.angle(poles) * self.top / np.pi
        hertz[(hertz < _EDGE) | (hertz > self.top - _EDGE) | (lags[:, :1] < LOG_FLOOR)] = np.nan
        lowest = np.arange(len(lags))[:, None], hertz.argsort(axis=1)[:, :count]
        return hertz[lowest], -2 * self.top / np.pi * np.log(np.abs(poles[lowest]) + 1e-9)


@dataclass(frozen=True)
class _Tracker:
    framer: Framer
    bands: list[_Band]
    n_formants: int
    frame_rate: float

    def __call__(self, samples: Floats) -> Floats:
        to_lags = np.hstack([band.to_lags for band in self.bands])
        bins, width = Bands.each_bin(len(to_lags)), to_lags.shape[1]
        joined = self.framer.map_bands(lambda power, _: power @ to_lags, samples, bins, width)
        lags = np.hsplit(joined, np.cumsum([band.to_lags.shape[1] for band in self.bands[:-1]]))
        choices = self._choose(lags) if len(lags) > 1 else np.zeros(len(joined))
        formants = np.empty((len(joined), self.n_formants), np.float32)
        for index, (band, own) in enumerate(zip(self.bands, lags, strict=True)):
            formants[choices == index] = band.resonances(own[choices == index], self.n_formants)[0]
        for index, track in enumerate(formants.T):
            found = np.flatnonzero(~np.isnan(track))
            neutral = (2 * index + 1) * self.bands[0].ceiling / _ORDER
            track[:] = np.interp(range(len(track)), found, track[found]) if len(found) else neutral
        return np.sort(formants)

    def _choose(self, lags: list[Floats]) -> Array:
        """For each frame, the band whose resonances are sharpest in the loud frames near it.

        With too few poles two formants share a broad one, and a spare pole is broad too.
        """
        step = max(1, round(_TRIAL_SHIFT * self.frame_rate))
        costs = []
        for band, own in zip(self.bands, lags, strict=True):
            hertz, widths = band.resonances(own[::step], 3)
            costs.append(np.where(np.isnan(hertz), _BROAD, widths.clip(max=_BROAD)).sum(axis=1))
        weighted = np.array(costs) * np.sqrt(lags[0][::step, 0])
        nearby = gaussian_filter1d(weighted, _VOICE_SECONDS * self.frame_rate / step)
        return nearby.argmin(axis=0).repeat(step)[: len(lags[0])]


@stores_parameters
class FormantTransformer(FrontEnd):
    """The first formants in hertz: the resonances of the vocal tract, which tell vowels apart.

    They are the poles of each frame's linear prediction, from low to high. The values mean most
    in vowels, and nothing in pauses. A formant that a frame lacks is interpolated.

    Parameters
    ----------
    n_formants : int, default=3
        How many to give, from 1 to 5.
    max_frequency : float or "auto", default="auto"
        The ceiling in Hz below which the voice has five formants, as in Praat. "auto" takes the
        best of 5,000, 5,500 and 6,500 for each few seconds, to suit men, women and children.

    Examples
    --------
    >>> from skspeech import FormantTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> FormantTransformer().fit_transform(make_spoken_digits(10).data)
    Sequences(10 utterances of 3 features, 100 Hz, 6 speakers)
    """

    n_formants: int = 3
    _: KW_ONLY
    max_frequency: float | str = "auto"
    frame_length: float = 0.025

    def _design(self, rate: int) -> _Tracker:
        count = check_integer("n_formants", self.n_formants, at_least=1, at_most=_ORDER // 2)
        ceilings = _CEILINGS
        if not (isinstance(self.max_frequency, str) and self.max_frequency == "auto"):
            limits = {"at_least": 2000, "at_most": 20_000}
            ceilings = [check_number("max_frequency (Hz)", self.max_frequency, **limits)]
        # The same slope at every rate: it rises from 50 Hz.
        hop, preemphasis = self._hop(rate), np.exp(-2 * np.pi * 50 / rate)
        framer = Framer.design(rate, hop, self.frame_length, "hamming", preemphasis, rate // 500)
        bands = [_Band.design(framer.bin_frequencies(rate), each) for each in ceilings]
        return _Tracker(framer, bands, count, rate / hop)

    def _feature_names(self) -> list[str]:
        return [f"f{number}" for number in range(1, self.n_formants + 1)]

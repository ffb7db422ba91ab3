"""The fundamental frequency of the voice."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cache

import numpy as np
from scipy.ndimage import convolve1d, maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.signal import butter, firwin, sosfilt

from .._core.audio import resample
from .._core.base import stores_parameters
from .._core.params import check_flag, check_number
from .._core.types import Array, Floats
from ._base import FrontEnd
from ._framing import count_frames
from ._pitch_kernel import best_path, find_candidates

# The lowest harmonics carry the period, so the analysis needs no more than this rate.
_LEAST_RATE = 4800
_SAMPLES_PER_PERIOD = 8
_WINDOW_PERIODS = 1.5  # of the lowest pitch
_N_CANDIDATES = 6
_FRAMES_AT_ONCE = 4096

# A path's merit is the sum of its correlations, one for each 10 ms, less these costs.
_REFERENCE_SHIFT = 0.01
_OCTAVE_COST = 0.03  # a periodic sound repeats at twice its period too
_JUMP_COST = 1.0  # for each octave
_SWITCH_COST = 0.25  # between voiced and unvoiced
_VOICING_THRESHOLD = 0.5
# Hum and echoes are periodic too, so a frame must reach these shares of the loudest sound within
# two seconds and in the whole recording. A click is too short to be that sound.
_QUIET_NEARBY, _QUIET_OVERALL = 0.06, 0.01
_NEARBY_SECONDS, _CLICK_SECONDS = 4.0, 0.05

# A telephone leaves the first band empty, and the harmonics in the second then stand in for it.
_FUNDAMENTAL_BAND, _HARMONIC_BAND = (60, 250), (400, 1200)  # Hz
_ENVELOPE_SECONDS = 1 / 150  # the length of the second band's filter
# The envelope's gain is halved where the first band has this share of a second's power.
_ENVELOPE_GAIN, _HALVING_SHARE = 3.0, 0.02


@dataclass(frozen=True)
class _Tracker:
    rate: int
    hop: int
    low: float
    high: float
    restores_fundamental: bool

    def __call__(self, samples: Floats) -> Floats:
        frequencies, correlations, levels = self._candidates(samples)
        octaves = np.log2(frequencies)
        inside = (frequencies >= self.low) & (frequencies <= self.high)
        middle = math.sqrt(self.low * self.high)
        merits = np.where(inside, correlations + _OCTAVE_COST * (octaves - math.log2(middle)), -10)
        loudness = self._loudness(levels)
        per_frame = _REFERENCE_SHIFT * self.rate / self.hop
        path = best_path(
            octaves,
            merits,
            _VOICING_THRESHOLD + (1 - loudness),
            _JUMP_COST * per_frame,
            _SWITCH_COST * per_frame,
        )
        voiced = np.flatnonzero(path < _N_CANDIDATES)
        frames = np.empty((len(path), 2), np.float32)
        frames[:, 0] = middle
        frames[:, 1] = 0.49 * loudness * correlations.max(axis=1).clip(min=0)
        if len(voiced):
            chosen = voiced, path[voiced]
            frames[:, 0] = np.exp2(np.interp(np.arange(len(path)), voiced, octaves[chosen]))
            frames[voiced, 1] = 0.51 + 0.49 * correlations[chosen]
        return frames

    def _candidates(self, samples: Floats) -> tuple[Floats, Floats, Floats]:
        """Each frame's possible frequencies with their correlations, and its level."""
        n_frames = count_frames(len(samples), self.hop)
        rate = max(_LEAST_RATE, 100 * int(np.ceil(_SAMPLES_PER_PERIOD * self.high / 100)))
        shortest, longest = int(rate / self.high), int(np.ceil(rate / self.low))
        window = 16 * int(np.ceil(_WINDOW_PERIODS * longest / 16))
        margin = window + longest
        low_band = resample(samples - np.float32(samples.mean(dtype=float)), self.rate, rate)
        signal = np.zeros(len(low_band) + 2 * margin, np.float32)
        # The correlation ignores scale, but float32 would not hold the squares of every signal.
        if (peak := np.abs(low_band).max(initial=0)) > 1e-30:
            low_band = low_band / peak
            if self.restores_fundamental:
                low_band += _missing_fundamental(low_band, rate)
            signal[margin:-margin] = sosfilt(_band_pass(self.low, rate), low_band)
        centers = margin + np.rint((np.arange(n_frames) + 0.5) * self.hop * rate / self.rate)

        periods = np.ones((n_frames, _N_CANDIDATES), np.float32)
        correlations, levels = -np.ones_like(periods), np.empty(n_frames, np.float32)
        for first in range(0, n_frames, _FRAMES_AT_ONCE):
            part = slice(first, first + _FRAMES_AT_ONCE)
            find_candidates(
                signal,
                centers[part].astype(np.int64),
                window,
                shortest,
                longest,
                _OCTAVE_COST,
                periods[part],
                correlations[part],
                levels[part],
            )
        return np.float32(rate) / periods, correlations, levels

    def _loudness(self, levels: Floats) -> Floats:
        """1 for a frame that is loud enough to be voiced, falling to 0 for silence."""
        click, nearby = (
            1 + int(each * self.rate / self.hop) for each in (_CLICK_SECONDS, _NEARBY_SECONDS)
        )
        lasting = minimum_filter1d(levels, click)
        quiet = np.maximum(
            _QUIET_NEARBY * maximum_filter1d(lasting, nearby), _QUIET_OVERALL * lasting.max()
        )
        return np.minimum(levels / np.maximum(quiet, 1e-6), 1)


def _missing_fundamental(signal: Floats, rate: int) -> Floats:
    """The envelope of neighbouring harmonics beats at F0. It is noisier than F0 itself."""
    fundamental, quadrature = _restoring_filters(rate)
    envelope = np.sqrt(sum(np.square(convolve1d(signal, taps)) for taps in quadrature))
    enough = _HALVING_SHARE * uniform_filter1d(np.square(signal), rate)
    envelope *= _ENVELOPE_GAIN * enough
    envelope /= uniform_filter1d(np.square(sosfilt(fundamental, signal)), rate) + enough + 1e-12
    return envelope


@cache
def _restoring_filters(rate: int) -> tuple[Floats, list[Array]]:
    """A filter for the fundamental's band, and two for the harmonics' that are 90 degrees apart."""
    fundamental = butter(4, _FUNDAMENTAL_BAND, "bandpass", fs=rate, output="sos")
    (low, high), reach = _HARMONIC_BAND, int(_ENVELOPE_SECONDS * rate / 2)
    low_pass = 2 * firwin(2 * reach + 1, (high - low) / 2, fs=rate)
    phase = np.pi * (low + high) / rate * np.arange(-reach, reach + 1)
    return fundamental.astype(np.float32), [low_pass * np.cos(phase), low_pass * np.sin(phase)]


@cache
def _band_pass(low: float, rate: int) -> Array:
    return butter(2, [low, rate / 5], "bandpass", fs=rate, output="sos")


@stores_parameters
class PitchTransformer(FrontEnd):
    """The pitch of the voice (F0) in hertz, and how strongly each frame is voiced.

    Each frame's candidate periods are the peaks of its normalised cross-correlation. A Viterbi
    search then chooses among them and "unvoiced" over the whole utterance, and charges for
    jumps, so that the track does not leap by an octave. The default range covers the speech of
    men, women and children.

    The first column is F0. Where the voice is silent it is interpolated from the voiced frames
    on either side, so it has no gaps; an utterance with no voiced frame gets the geometric middle
    of the range. The second column, from 0 to 1, is above 0.5 exactly where the frame is voiced.

    Parameters
    ----------
    min_frequency, max_frequency : float, default=60 and 600
        The range of F0 in Hz, within 20 to 2,000. Raise the top for singing or infants' cries.
    restore_fundamental : bool, default=True
        Where the sound lacks its lowest frequencies, as on a telephone, add the envelope of its
        harmonics, which repeats at F0. Without it, a loud harmonic is often taken for the pitch.

    References
    ----------
    D. Talkin, "A robust algorithm for pitch tracking (RAPT)", in Speech Coding and Synthesis,
    1995. P. Boersma, "Accurate short-term analysis of the fundamental frequency and the
    harmonics-to-noise ratio of a sampled sound", IFA Proceedings 17, 1993.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import PitchTransformer
    >>> buzz = 0.1 * (np.arange(8000) % 80 / 80 - 0.5)  # repeats 200 times a second
    >>> f0, voicing = PitchTransformer(sample_rate=16000).fit_transform([buzz])[0].T
    >>> round(float(np.median(f0[voicing > 0.5])))
    200
    """

    _: KW_ONLY
    min_frequency: float = 60.0
    max_frequency: float = 600.0
    restore_fundamental: bool = True

    def _design(self, rate: int) -> _Tracker:
        low = check_number("min_frequency (Hz)", self.min_frequency, at_least=20, below=2000)
        high = check_number(
            "max_frequency (Hz)", self.max_frequency, above=low, at_most=min(2000, rate / 2)
        )
        restores = check_flag("restore_fundamental", self.restore_fundamental)
        return _Tracker(rate, self._hop(rate), low, high, restores)

    def _feature_names(self) -> list[str]:
        return ["f0", "voicing"]

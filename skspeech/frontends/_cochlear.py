"""Lyon's model of the cochlea."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.cpu import instruction_set
from .._core.params import check_choice, check_flag, check_number
from .._core.types import Array, Floats
from ._base import FrontEnd, numbered
from ._cepstrum import LOG_FLOOR, check_compression, compress
from ._framing import averaging_window, count_frames, require_samples
from ._lyon_design import design_cascade, design_gain_controls, step_size
from ._lyon_kernel import cochleagram

_SLANEY_HOPS = 3


@dataclass(frozen=True)
class _Cochlea:
    sections: Array
    controls: Array
    agc: bool
    differ: bool
    level: float
    hop: int
    window: Floats
    causal_step: float
    compression: tuple[str | None, float, float]

    def __call__(self, samples: Floats) -> Floats:
        if self.causal_step:
            require_samples(len(samples), self.hop)
            n_frames = len(samples) // self.hop
        else:
            n_frames = count_frames(len(samples), self.hop)
        frames = np.empty((n_frames, len(self.sections) - 2), np.float32)
        cochleagram(
            instruction_set(),
            samples,
            self.sections,
            self.controls,
            self.agc,
            self.differ,
            self.level,
            self.hop,
            self.window,
            self.causal_step,
            frames,
        )
        return compress(frames, *self.compression, out=frames)


class CochlearTransformer(FrontEnd):
    """Lyon's passive cochlea: the firing probability along the auditory nerve over time.

    Sound runs down a cascade of filters. Each stage's output is rectified, compressed by four
    gain controls that are coupled between neighbours, and averaged into frames. The result is
    not negative, peaks near 1e-4, and has its channels from low to high frequency.

    Parameters
    ----------
    ear_q : float, default=8.0
        The filters' quality; smaller values give broader filters.
    step_factor : float, optional
        The spacing of channels, in bandwidths. The default, ``ear_q / 32``, gives 64 channels
        at 8 kHz and 86 at 16 kHz.
    agc : bool, default=True
        Apply the gain controls.
    differ : bool, default=True
        Subtract neighbouring channels, which sharpens their tuning.
    input_level : float or None, default=0.01
        Scale each utterance to this rms about its mean (full scale is 1.0), as the model depends
        on level. None leaves calibrated audio alone.
    smoothing : {"centered", "slaney"}, default="centered"
        "centered" averages over a Hann window, on the same frames as every other front end.
        "slaney" is the Auditory Toolbox's causal low-pass, which lags ``frame_times`` by 3 to 6
        frames and gives ``n_samples // hop`` of them.
    compression : {None, "power", "log"}, default=None
        Further compression of the frames.
    exponent : float, default=1/3
        The exponent of ``compression="power"``.
    floor : float, default=2**-23
        The least value under the logarithm of ``compression="log"``.
    sample_rate : int, optional
        The rate to work at, in Hz, and that of bare arrays. By default, the audio's own.
    frame_shift : float, default=0.01
        Seconds between frames, down to one sample.
    frame_length : float, optional
        The centred window's length in seconds; by default 2.5 times ``frame_shift``.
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
    center_frequencies_ : ndarray of shape (n_channels,)
        The frequency of each stage's poles in Hz, from low to high.

    References
    ----------
    R. F. Lyon, "A computational model of filtering, detection, and compression in the
    cochlea", ICASSP 1982. M. Slaney, "Lyon's cochlear model", Apple Technical Report 13, 1988.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import CochlearTransformer
    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(8000) / 16000)
    >>> cochlea = CochlearTransformer(sample_rate=16000)
    >>> frames = cochlea.fit_transform([tone])[0]
    >>> frames.shape
    (50, 86)
    >>> round(cochlea.center_frequencies_[frames[25].argmax()], -2).item()
    1000.0
    """

    def __init__(
        self,
        *,
        ear_q: float = 8.0,
        step_factor: float | None = None,
        agc: bool = True,
        differ: bool = True,
        input_level: float | None = 0.01,
        smoothing: str = "centered",
        compression: str | None = None,
        exponent: float = 1 / 3,
        floor: float = LOG_FLOOR,
        sample_rate: float | None = None,
        frame_shift: float = 0.01,
        frame_length: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.ear_q = ear_q
        self.step_factor = step_factor
        self.agc = agc
        self.differ = differ
        self.input_level = input_level
        self.smoothing = smoothing
        self.compression = compression
        self.exponent = exponent
        self.floor = floor
        self.sample_rate = sample_rate
        self.frame_shift = frame_shift
        self.frame_length = frame_length
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _design(self, rate: int) -> _Cochlea:
        hop = self._hop(rate)
        causal = check_choice("smoothing", self.smoothing, ("centered", "slaney")) == "slaney"
        level = 0.0
        if self.input_level is not None:
            level = check_number("input_level (rms)", self.input_level, at_least=1e-9, at_most=1e3)
        return _Cochlea(
            sections=design_cascade(rate, self.ear_q, self.step_factor)[0],
            controls=design_gain_controls(rate),
            agc=check_flag("agc", self.agc),
            differ=check_flag("differ", self.differ),
            level=level,
            hop=hop,
            window=averaging_window(self.frame_length, hop, rate, default_hops=2.5),
            causal_step=step_size(_SLANEY_HOPS * hop) if causal else 0.0,
            compression=check_compression(self.compression, self.exponent, self.floor),
        )

    def _describe(self, rate: int) -> dict[str, Any]:
        centers = design_cascade(rate, self.ear_q, self.step_factor)[1]
        return {"center_frequencies_": centers[::-1].copy()}

    def _feature_names(self) -> list[str]:
        return numbered("cochlea", len(self._design(self.sample_rate_).sections) - 2)

"""What every front end shares."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from typing import Any, Protocol, Self, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.audio import check_sample_rate
from .._core.base import SequenceTransformer
from .._core.parallel import count_workers
from .._core.params import check_integer
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import check_audio
from .._core.waveforms import map_waveforms, resolve_sample_rate
from ._detector import design_detector
from ._framing import to_samples

MAX_CHANNELS = 1024

# These say how the work is done, not what comes of it, so they may change after ``fit``.
_RUN_TIME_PARAMETERS = ("n_jobs", "verbose", "device")

Result = TypeVar("Result")


class Extractor(Protocol):
    """Coefficients designed for one sample rate. Calling it turns a waveform into frames."""

    def __call__(self, samples: Floats, /) -> Floats: ...


class FrontEnd(SequenceTransformer):
    """A transformer from waveforms to frames.

    Coefficients follow from ``sample_rate_`` and the parameters at ``fit`` alone. They are
    designed again when needed, so a saved model holds nothing that a kernel reads.
    """

    sample_rate: float | None
    frame_shift: float
    n_jobs: int | None
    verbose: int

    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Settle the sample rate and check the parameters. Nothing is learned from the audio.

        Parameters
        ----------
        X : Sequences, paths or waveforms
            One item per utterance; a waveform has shape (n_samples,) and full scale 1.0.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted front end.
        """
        return self._fit(check_audio(X))

    def _fit(self, audio: Sequences) -> Self:
        rate = resolve_sample_rate(audio, self.sample_rate)
        count_workers(self.n_jobs)
        self._design(rate)
        self.sample_rate_ = rate
        self.frame_rate_ = rate / self._hop(rate)
        for name, value in self._describe(rate).items():
            setattr(self, name, value)
        # Not by get_params, which takes as long as analysing several seconds of audio.
        names = [name for name in vars(self) if name == name.strip("_")]
        self._fitted_parameters = {name: copy(getattr(self, name)) for name in names}
        return self

    def transform(self, X: Utterances) -> Sequences:
        """Compute each utterance's frames.

        Parameters
        ----------
        X : Sequences, paths or waveforms
            One item per utterance. Audio at another known rate is resampled to ``sample_rate_``.

        Returns
        -------
        Sequences
            float32 arrays of shape (n_frames, n_features), with the frame rate, ids and speakers.
            Its ``activity`` says which frames hold speech, another sound or a pause.
        """
        check_is_fitted(self)
        return self._transform(check_audio(X))

    def fit_transform(self, X: Utterances, y: Any = None) -> Sequences:
        """Fit, then compute each utterance's frames.

        Parameters
        ----------
        X : Sequences, paths or waveforms
            As for ``fit``.
        y : None
            Ignored.

        Returns
        -------
        Sequences
            As for ``transform``.
        """
        audio = check_audio(X)
        return self._fit(audio)._transform(audio)

    def _transform(self, audio: Sequences) -> Sequences:
        fitted, rate = self._as_fitted(), self._fitted_rate()
        hop = fitted._hop(rate)
        analyse = partial(_analyse, fitted._design(rate), rate, hop)
        frames, activity, durations = zip(*fitted._map(analyse, audio), strict=True)
        return audio.with_items(
            frames, rate / hop, activity=activity, bands=fitted._gives_bands(), durations=durations
        )

    def frame_times(self, n_frames: int) -> Array:
        """The times on which an utterance's frames are centred.

        Parameters
        ----------
        n_frames : int
            The number of frames.

        Returns
        -------
        ndarray of shape (n_frames,)
            Seconds from the start of the utterance.
        """
        rate = self._fitted_rate()
        frames = np.arange(check_integer("n_frames", n_frames, at_least=0))
        return (frames + 0.5) * self._as_fitted()._hop(rate) / rate

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """The names of a frame's features.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str of shape (n_features,)
            One name per column.
        """
        return np.asarray(self._as_fitted()._feature_names(), dtype=object)

    def _design(self, rate: int) -> Extractor:
        """Check the parameters and design the coefficients."""
        raise NotImplementedError

    def _describe(self, rate: int) -> dict[str, Any]:
        """Further fitted attributes, by name."""
        return {}

    def _gives_bands(self) -> bool:
        """Whether the columns are log-like levels of frequency bands, from low to high."""
        return False

    def _feature_names(self) -> list[str]:
        raise NotImplementedError

    def _hop(self, rate: int) -> int:
        return to_samples("frame_shift", self.frame_shift, rate)

    def _as_fitted(self) -> Self:
        """A copy with the parameters that it had at ``fit``, whatever was set since."""
        check_is_fitted(self)
        fitted = object.__new__(type(self))
        current = {name: vars(self)[name] for name in _RUN_TIME_PARAMETERS if name in vars(self)}
        fitted.__dict__ = vars(self) | self._fitted_parameters | current
        return fitted

    def _fitted_rate(self) -> int:
        check_is_fitted(self)
        return check_sample_rate("sample_rate_", self.sample_rate_)

    def _map(self, function: Callable[[Floats], Result], audio: Sequences) -> list[Result]:
        return map_waveforms(
            function,
            audio,
            self.sample_rate_,
            bare_rate=self.sample_rate,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description=type(self).__name__,
        )


def _analyse(
    extractor: Extractor, rate: int, hop: int, samples: Floats
) -> tuple[Floats, Floats, float]:
    """A waveform's frames, their activity, and its duration in seconds."""
    activity = design_detector(rate)(samples, hop)
    frames = extractor(samples)
    if len(frames) > len(activity):
        activity = np.pad(activity, (0, len(frames) - len(activity)), "edge")
    return frames, activity[: len(frames)], len(samples) / rate


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index}" for index in range(count)]

"""What every front end shares."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

import joblib
import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.audio import AudioSegment, check_sample_rate, warn_if_upsampled
from .._core.base import SequenceTransformer, shares_parameters
from .._core.docstrings import AUDIO, FITTED, NAMES_IN, NAMES_OUT, NO_Y, documented
from .._core.items import read_only
from .._core.parallel import count_workers
from .._core.params import check_integer
from .._core.sequences import Sequences
from .._core.types import Array, FilePath, Floats, Utterances
from .._core.validation import check_audio
from .._core.waveforms import map_waveforms, rate_of_arrays, resolve_sample_rate
from ._analysis import Extractor, Plan, analyse
from ._framing import to_samples
from ._memory import Analysis, key_of, load_source_rate, memory_folder, shelf_of

MAX_CHANNELS = 1024

_FRAMES = """Sequences
    float32 arrays of shape (n_frames, n_features), with the frame rate, ids and speakers.
    Its ``activity`` says which frames hold speech, another sound or a pause."""

Memory: TypeAlias = FilePath | joblib.Memory | None
Result = TypeVar("Result")


@shares_parameters
class FrontEnd(SequenceTransformer):
    """A transformer from waveforms to frames.

    Coefficients follow from ``sample_rate_`` and the parameters at ``fit`` alone. They are
    designed again when needed, so a saved model holds nothing that a kernel reads.

    Parameters
    ----------
    frame_length : float, default={default}
        The window's length in seconds.
    window : {"povey", "hamming", "hann", "rectangular"}, default={default}
        The window's shape. Kaldi's "povey" is a Hann window to the power 0.85.
    preemphasis : float, default={default}
        How much of the previous sample is subtracted from each, from 0 to 1.
    n_cepstra : int, default={default}
        The number of coefficients, the zeroth included.
    lifter : float, default={default}
        Coefficient ``n`` is scaled by ``1 + lifter / 2 * sin(pi * n / lifter)``; 0 turns it off.
    compression : {"log", "power", None}, default={default}
        The natural logarithm of each energy, a power law (better in noise), or neither.
    exponent : float, default=1/15
        The exponent of ``compression="power"``.
    floor : float, default=2**-23
        The least energy under a logarithm, on the 16-bit scale. About 1 keeps digital silence
        close to the quietest recorded sound.
    sample_rate : int, optional
        The rate to work at, in Hz, and that of bare arrays. By default, the audio's own.
    frame_shift : float, default={default}
        Seconds between frames.
    memory : str, path or joblib.Memory, optional
        A folder that keeps each utterance's frames, so that they are computed once.

    Attributes
    ----------
    sample_rate_ : int
        The sample rate in Hz.
    frame_rate_ : float
        Frames per second.
    """

    _run_time_parameters = (*SequenceTransformer._run_time_parameters, "memory")
    _needs_whole_band = True

    sample_rate: float | None = None
    frame_shift: float = 0.01
    memory: Memory = None
    n_jobs: int | None = None
    verbose: int = 0

    @documented(AUDIO, NO_Y, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Settle the sample rate and check the parameters. Nothing is learned from the audio."""
        return self._fit(check_audio(X))

    def _fit(self, audio: Sequences) -> Self:
        if folder := memory_folder(self.memory):
            folder.mkdir(parents=True, exist_ok=True)
        rate = self._remembered_rate(audio) or resolve_sample_rate(audio, self.sample_rate)
        count_workers(self.n_jobs)
        self._design(rate)
        self.sample_rate_ = rate
        self.frame_rate_ = rate / self._hop(rate)
        for name, value in self._describe(rate).items():
            setattr(self, name, value)
        self._record_parameters()
        return self

    @documented(AUDIO, returns=_FRAMES)
    def transform(self, X: Utterances) -> Sequences:
        """Compute each utterance's frames. Audio at another known rate is resampled first."""
        check_is_fitted(self)
        return self._transform(check_audio(X))

    @documented(AUDIO, NO_Y, returns=_FRAMES)
    def fit_transform(self, X: Utterances, y: Any = None) -> Sequences:
        """Fit, then compute each utterance's frames."""
        audio = check_audio(X)
        if self.memory is not None and self._reads_rate_from_files(audio):
            # Asking each file for its rate would cost as much as fetching its frames.
            audio = analysed(audio, [copy(self)._fit(audio[:1])])
        return self._fit(audio)._transform(audio)

    def _transform(self, audio: Sequences) -> Sequences:
        fitted, rate = self._as_fitted(), self._fitted_rate()
        analyses = fitted._carried_by(audio) or _analyse([fitted], audio)[0]
        frames, activity, n_samples, _, source_rates = zip(*analyses, strict=True)
        if self._needs_whole_band:
            warn_if_upsampled(min(source_rates), rate)
        frame_rate = rate / fitted._hop(rate)
        # Not by with_items, whose checks would cost as much as fetching the frames from memory.
        return audio._with(
            _items=frames,
            _rate=int(frame_rate) if frame_rate.is_integer() else frame_rate,
            _activity=activity,
            _bands=fitted._gives_bands(),
            _durations=read_only(np.divide(n_samples, rate)),
            _analyses=None,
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

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name a frame's features, whatever the input is called."""
        return np.asarray(self._as_fitted()._feature_names(), dtype=object)

    def _design(self, rate: int) -> Extractor:
        """Check the parameters, and design what turns a waveform at this rate into frames."""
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

    def _settings(self, **changes: Any) -> str:
        """All that the frames follow from, besides the audio and the rate."""
        given = self._parameters() | changes
        given.update(memory=None, n_jobs=None, verbose=None)
        plain = {name: v.tolist() if hasattr(v, "tolist") else v for name, v in given.items()}
        return repr((type(self), sorted(plain.items())))

    def _folder(self) -> Path | None:
        """The memory's folder. Only ``fit`` makes it, so a model that has moved keeps nothing."""
        folder = memory_folder(self.memory)
        with suppress(OSError):
            return folder if folder and folder.is_dir() else None
        return None

    def _shelf(self, **changes: Any) -> str:
        return shelf_of(self._folder() or Path(), type(self).__name__, self._settings(**changes))

    def _plan(self, rate: int) -> Plan:
        kept = ([self._shelf()], [0]) if self._folder() else ()
        return Plan(self._design(rate), self._hop(rate), *kept)

    def _carried_by(self, audio: Sequences) -> Sequence[Analysis]:
        """What ``analysed`` has left with the audio for this front end, if anything."""
        if not audio._analyses:
            return ()
        return audio._analyses.get((self._settings(), self.sample_rate_), ())

    def _reads_rate_from_files(self, audio: Sequences) -> bool:
        is_open = self.sample_rate is None and audio._rate is None
        return is_open and all(isinstance(item, AudioSegment) for item in audio._items)

    def _remembered_rate(self, audio: Sequences) -> int | None:
        """The one rate of these files, if it is needed and earlier work saves opening them."""
        if not self._reads_rate_from_files(audio):
            return None
        known: list[int | None] = []
        if audio._analyses:
            known = [each.source_rate for each in next(iter(audio._analyses.values()))]
        elif self._folder():
            shelf = self._shelf()
            known = [load_source_rate(shelf, key_of(item)) for item in audio._items]
        if not any(known):
            return None
        rates = {*filter(None, known), *audio[[not rate for rate in known]]._item_rates}
        return rates.pop() if len(rates) == 1 else None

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


def front_ends_of(estimator: Any) -> Iterator[FrontEnd]:
    """The front ends that an estimator hands its input to, through Pipelines and unions."""
    if isinstance(estimator, FrontEnd):
        yield estimator
    elif isinstance(estimator, Pipeline):
        steps = (step for _, step in estimator.steps if step not in (None, "passthrough"))
        yield from front_ends_of(next(steps, None))
    elif hasattr(estimator, "transformer_list"):
        parts = getattr(estimator, "named_transformers_", None) or dict(estimator.transformer_list)
        for part in parts.values():
            yield from front_ends_of(part)


def analysed(audio: Sequences, estimators: Iterable[Any], **running: Any) -> Sequences:
    """The audio, carrying the frames of the estimators' front ends, which then compute nothing.

    Each file is decoded once for all that work at one rate, and equal front ends count as one.
    """
    groups: dict[Any, dict[Any, FrontEnd]] = defaultdict(dict)
    for each in (found for estimator in estimators for found in front_ends_of(estimator)):
        fitted = (each if hasattr(each, "sample_rate_") else clone(each)._fit(audio))._as_fitted()
        rate = fitted._fitted_rate()
        if not fitted._carried_by(audio):
            rates = rate, rate_of_arrays(audio, rate, fitted.sample_rate)
            groups[rates][fitted._settings(), rate] = fitted
    analyses = dict(audio._analyses or {})
    for group in groups.values():
        analyses.update(zip(group, _analyse(list(group.values()), audio, **running), strict=True))
    return audio._with(_analyses=analyses)


def _analyse(fitted: list[FrontEnd], audio: Sequences, **running: Any) -> list[Sequence[Analysis]]:
    """Run front ends that share their rates. By default they say how, with the most cores."""
    rate = fitted[0]._fitted_rate()
    plans = [each._plan(rate) for each in fitted]
    for shelf in (shelf for plan in plans for shelf in plan.shelves):
        with suppress(OSError):  # saving will warn
            Path(shelf).mkdir(parents=True, exist_ok=True)
    own = {
        "n_jobs": max((each.n_jobs for each in fitted), key=count_workers),
        "verbose": max(each.verbose for each in fitted),
        "description": ", ".join(type(each).__name__ for each in fitted),
    }
    own |= {name: value for name, value in running.items() if value is not None}
    return analyse(plans, audio, rate, rate_of_arrays(audio, rate, fitted[0].sample_rate), **own)


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{index}" for index in range(count)]

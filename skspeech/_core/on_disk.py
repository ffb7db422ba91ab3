"""Features that stay on disk."""

import mmap
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from typing import IO, Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils.validation import check_is_fitted

from .base import SequenceTransformer, stores_parameters
from .containers import take
from .docstrings import FITTED, NAMES_IN, NAMES_OUT, documented
from .parallel import progress_bar
from .params import check_number
from .sequences import Packed, Sequences
from .types import Array, FilePath, Floats, Utterances
from .validation import as_sequences

_INPUT = """X : utterances
    What the transformer takes: usually paths.
y : array-like of length n_utterances, optional
    Passed on."""

_BATCH_BYTES = 2**25
_MAX_BATCH = 256
# For arrays that carry no rate, by their number of axes: samples or frames a second.
_USUAL_RATES = {1: 16_000, 2: 100}


@stores_parameters
class OnDisk(MetaEstimatorMixin, SequenceTransformer):
    """Run a transformer on a few utterances at a time, and keep its output on disk.

    The output is ordinary :class:`Sequences` whose arrays are mapped from a temporary file, so
    a corpus of any size can pass through a Pipeline. The file goes when the last of those arrays
    does. To keep the features, save them with ``joblib.dump``, and open them again with
    ``joblib.load(path, mmap_mode="r")``.

    Parameters
    ----------
    transformer : transformer
        From utterances to frames: usually a Pipeline of a front end and frame steps. With
        ``CMVN(per="speaker")``, all of a speaker's utterances are transformed together.
    folder : str or path-like, optional
        Where to put the file; by default the system's temporary folder. Name another if that
        one is small, or is itself held in memory.
    max_fit_duration : float, default=1800
        ``transformer`` is fitted on utterances drawn at random, with a fixed seed, until they last
        this many seconds. It matters only for steps that learn, which front ends do not.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone of ``transformer``.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import CMVN, FilterbankTransformer, OnDisk
    >>> from skspeech.datasets import make_spoken_digits
    >>> features = OnDisk(make_pipeline(FilterbankTransformer(n_bands=24), CMVN()))
    >>> features.fit_transform(make_spoken_digits(20, n_speakers=2).data)
    Sequences(20 utterances of 24 features, 100 Hz, 2 speakers)
    """

    _run_time_parameters = (*SequenceTransformer._run_time_parameters, "folder")

    transformer: Any
    _: KW_ONLY
    folder: FilePath | None = None
    max_fit_duration: float = 1800
    verbose: int = 0

    @documented(_INPUT, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Fit a clone of the transformer on a sample of the utterances."""
        utterances = as_sequences(X)
        if y is not None and len(y) != len(utterances):
            raise ValueError(f"X has {len(utterances)} utterances, but y has {len(y)}.")
        seconds = check_number("max_fit_duration (s)", self.max_fit_duration, above=0)
        chosen = _sample(utterances, seconds)
        self.transformer_ = clone(self.transformer).fit(
            utterances[chosen], None if y is None else take(y, chosen)
        )
        return self

    @documented(_INPUT)
    def transform(self, X: Utterances) -> Sequences:
        """Transform the utterances into a temporary file.

        Returns
        -------
        Sequences
            Read-only frames of shape (n_frames, n_features), with all that the transformer
            says of them: their rate, activity, bands and durations.
        """
        check_is_fitted(self)
        utterances = as_sequences(X)
        spans, durations = np.zeros((len(utterances), 2), np.int64), np.zeros(len(utterances))
        n_frames, has_activity, has_durations = 0, True, True
        with (
            tempfile.TemporaryFile(dir=self.folder) as values,
            tempfile.TemporaryFile(dir=self.folder) as activity,
            progress_bar(len(utterances), type(self).__name__, self.verbose) as bar,
        ):
            for batch, frames in self._batches(utterances):
                ends = n_frames + np.cumsum(frames.lengths)
                spans[batch], n_frames = np.c_[ends - frames.lengths, ends], ends[-1]
                values.writelines(item.data for item in frames)
                if has_activity := has_activity and frames.activity is not None:
                    activity.writelines(each.tobytes() for each in frames.activity or ())
                if has_durations := has_durations and frames._durations is not None:
                    durations[batch] = frames._durations
                bar.update(len(batch))
            packed = Packed(
                _map(values).reshape(n_frames, -1), _map(activity) if has_activity else None, spans
            )
        return utterances._with(
            _rate=frames.rate, _bands=frames.bands, _durations=durations if has_durations else None
        )._with_packed(packed)

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the features as the fitted transformer does."""
        check_is_fitted(self)
        return self.transformer_.get_feature_names_out(input_features)

    def _batches(self, utterances: Sequences) -> Iterator[tuple[Array, Sequences]]:
        """Indices and their frames. Batches grow until their frames fill some tens of megabytes."""
        groups = np.arange(len(utterances))
        parts = self.transformer_, *self.transformer_.get_params().values()
        is_by_speaker = any(getattr(part, "_pools_speakers", None) is True for part in parts)
        if is_by_speaker and utterances.speakers is not None:
            groups = np.unique(utterances.speakers.astype(str), return_inverse=True)[1]
        order = np.argsort(groups, kind="stable")
        groups = groups[order]
        start, size, widths = 0, 1, set()
        while start < len(order):
            last_group = groups[min(start + size, len(order)) - 1]
            batch = order[start : np.searchsorted(groups, last_group, side="right")]
            frames = as_sequences(self.transformer_.transform(utterances[batch]))
            widths |= {np.shape(item)[1:] for item in frames}
            if len(frames) != len(batch) or len(widths) > 1 or () in widths:
                raise ValueError(
                    "The transformer in OnDisk must give frames of one width for each utterance. "
                    "Put a step that makes a table, such as TimePooling, after OnDisk."
                )
            yield batch, frames
            fitting = _BATCH_BYTES * len(batch) // max(sum(item.nbytes for item in frames), 1)
            start, size = start + len(batch), max(min(4 * size, fitting, _MAX_BATCH), 1)


def _sample(utterances: Sequences, seconds: float) -> Array:
    order = np.random.default_rng(0).permutation(len(utterances))
    for count, index in enumerate(order, start=1):
        item, rate = utterances[index], utterances[[index]].rate
        seconds -= len(item) / (rate or _USUAL_RATES[item.ndim])
        if seconds <= 0:
            return np.sort(order[:count])
    return np.arange(len(utterances))


def _map(file: IO[bytes]) -> Floats:
    """The file's floats. The map keeps the file alive after it is closed."""
    file.flush()
    mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(memoryview(mapped), dtype=np.float32)

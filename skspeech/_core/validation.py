"""The one input path: from whatever users pass as X to checked data."""

from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils.validation import check_is_fitted, validate_data

from .audio import is_file
from .containers import container_error, unwrap
from .items import MAX_CHANNELS, is_path
from .sequences import Sequences
from .types import Array, Floats, Utterances

# Beyond this, squares and their sums overflow float32.
MAX_FEATURE_VALUE = 1e18
# Gain or added noise can take a waveform past full scale, but not by 40 dB.
MAX_SAMPLE_VALUE = 100.0

_BATCH_FRAMES = 2**14


def check_audio(X: Utterances, *, any_scale: bool = False) -> Sequences:
    """Return X as waveforms, at ``any_scale`` if they are only cut. Files are checked when read."""
    is_matrix = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "iuf"
    if is_matrix and X.shape[1] <= MAX_CHANNELS < len(X):
        raise ValueError(
            f"X has shape {X.shape}, like one stereo recording, but each row must be a waveform. "
            "For one recording, mix it down and wrap it in a list: [X.mean(axis=1)]."
        )
    audio = as_sequences(X)
    if any(_has_one_channel(item) for item in audio._items):
        # From X itself, since integers were not known to be samples.
        given = zip(audio._items, unwrap(X), strict=True)
        items = [np.ravel(raw) if _has_one_channel(item) else item for item, raw in given]
        audio = audio._with(_items=audio._convert(items, is_audio=True), _activity=None)
    for index, item in enumerate(audio._items):
        samples = item[0] if isinstance(item, tuple) else item
        if not isinstance(samples, np.ndarray):
            continue
        if samples.ndim != 1:
            raise ValueError(
                f"Expected a waveform of shape (n_samples,), but {audio._name(index)} has shape "
                f"{samples.shape}. If it is stereo, mix it down to mono with its mean over "
                "channels, or pass the file's path. If it holds frames, it needs no front end."
            )
        if any_scale:
            check_values(samples, audio._name(index), MAX_FEATURE_VALUE)
        else:
            check_samples(samples, audio._name(index))
    return audio


def check_samples(samples: Floats, name: str) -> None:
    """Refuse a waveform that is empty, not finite, or made of integers that were not scaled."""
    if (peak := check_values(samples, name, MAX_FEATURE_VALUE)) > MAX_SAMPLE_VALUE:
        raise ValueError(
            f"The samples of {name} reach {peak:g}, but full scale is 1.0. If they are 16-bit "
            "values held as floats, divide them by 32768, or pass them as int16."
        )


def _has_one_channel(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.ndim == 2 and 1 in item.shape


def check_frames(estimator: Any, X: Utterances, *, reset: bool) -> Sequences:
    """Return X as frames of one width; set (``reset``) or check ``n_features_in_``."""
    width = None if reset else _fitted_width(estimator)
    frames, owner = as_sequences(X), type(estimator).__name__
    for index, item in enumerate(frames._items):
        name = frames._name(index)
        if not isinstance(item, np.ndarray) or item.ndim != 2:
            found = f"of shape {item.shape}" if isinstance(item, np.ndarray) else "audio"
            raise ValueError(
                f"{owner} takes frames of shape (n_frames, n_features), but {name} is {found}. "
                "For audio, put a front end such as MFCCTransformer before it; wrap the frames "
                "of a single utterance in a list."
            )
        check_values(item, name, MAX_FEATURE_VALUE)
        width = item.shape[1] if width is None else width
        if item.shape[1] != width:
            raise ValueError(
                f"X has {item.shape[1]} features in {name}, but {owner} is expecting {width} "
                "features as input. Frames are (n_frames, n_features), all from one front end."
            )
    if reset:
        estimator.n_features_in_ = width
        vars(estimator).pop("feature_names_in_", None)
    return frames


class Rows:
    """A table, or the frames of all utterances end to end.

    Sample ``i`` is ``values[offsets[i]:offsets[i + 1]]``; in a table that is one row, and
    ``sequences`` is None.
    """

    def __init__(
        self,
        values: Array | None,
        offsets: Array,
        sequences: Sequences | None,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self._values, self._dtype = values, dtype
        self.offsets, self.sequences = offsets, sequences

    @classmethod
    def from_frames(cls, frames: Sequences, dtype: DTypeLike = np.float32) -> "Rows":
        return cls(None, np.concatenate([[0], np.cumsum(frames.lengths)]), frames, dtype)

    @property
    def values(self) -> Array:
        """All rows. Utterances are joined on first use, which copies them into memory."""
        if self._values is None:
            self._values = np.concatenate(list(self.sequences or ()), dtype=self._dtype)
        return self._values

    @property
    def n_samples(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def split(self, per_row: Array) -> list[Array]:
        """Cut an array with one entry per row into one piece per sample."""
        return np.split(per_row, self.offsets[1:-1])

    def like_input(self, per_row: Array) -> Array | Sequences:
        """Return new rows as a table or as ``Sequences``, whichever came in."""
        if self.sequences is None:
            return per_row
        return self.sequences.with_items(self.split(per_row))


def check_rows(
    estimator: Any, X: Utterances, *, reset: bool, dtype: DTypeLike = np.float32
) -> Rows:
    """Accept a 2-D table, as any scikit-learn estimator does, or frames."""
    if holds_utterances(X):
        return Rows.from_frames(check_frames(estimator, X, reset=reset), dtype)
    if reset or not _is_plain_table(estimator, X):
        table = validate_data(estimator, X, reset=reset, dtype=dtype, order="C")
        check_values(table, "X", MAX_FEATURE_VALUE)
    else:
        given, allowed = np.asarray(X).dtype, dtype if isinstance(dtype, list) else [dtype]
        table = np.ascontiguousarray(X, given if given in allowed else allowed[0])
    return Rows(table, np.arange(len(table) + 1), None)


def _is_plain_table(estimator: Any, X: Any) -> bool:
    """Whether X is sure to pass ``validate_data``, which takes longer than predicting a row."""
    width = _fitted_width(estimator)
    return (
        type(X) is np.ndarray
        and X.dtype.kind == "f"
        and X.size > 0
        and X.shape[1:] == (width,)
        and not hasattr(estimator, "feature_names_in_")
        and -MAX_FEATURE_VALUE <= float(X.min()) <= float(X.max()) <= MAX_FEATURE_VALUE
    )


def _fitted_width(estimator: Any) -> int:
    if not hasattr(estimator, "n_features_in_"):
        check_is_fitted(estimator, "n_features_in_")
    return estimator.n_features_in_


def batches_of_rows(frames: Sequences, dtype: DTypeLike = np.float32) -> Iterator[Rows]:
    """Whole utterances, some thousands of frames at a time, so that scratch memory is bounded."""
    batch_of = np.cumsum(frames.lengths) // _BATCH_FRAMES
    for batch in np.split(np.arange(len(frames)), np.flatnonzero(np.diff(batch_of)) + 1):
        yield Rows.from_frames(frames[batch], dtype)


def holds_utterances(X: Utterances) -> bool:
    """Whether X is a collection of utterances rather than a table of numbers."""
    if isinstance(X, Sequences):
        return True
    X = unwrap(X)
    if isinstance(X, np.ndarray) and X.ndim != 1:
        return X.ndim == 3
    if not isinstance(X, list | tuple | np.ndarray) or len(X) == 0:
        return False
    if is_path(X[0]) or np.ndim(X[0]) == 2:
        return True
    return np.ndim(X[0]) == 1 and any(np.shape(item) != np.shape(X[0]) for item in X)


def check_values(array: Floats, name: str, limit: float) -> float:
    """Refuse an utterance that is empty or not finite, without a copy of it. Returns its peak."""
    if array.size == 0:
        raise ValueError(f"There is no data in {name}: it is empty, {array.shape}. Leave it out.")
    lowest, highest = float(array.min()), float(array.max())
    if not -limit <= lowest <= highest <= limit:
        position = int(np.argmin(np.abs(array) <= limit))
        value = array.flat[position]
        found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
        raise ValueError(
            f"Found {found} in {name}, at index {position * len(array) // array.size}. Values "
            f"must be finite and within ±{limit:.2g}. Repair it or leave it out; utterances may "
            "differ in length, so they need no padding."
        )
    return max(-lowest, highest)


def as_sequences(X: Utterances) -> Sequences:
    """Return X in the container, whether it holds audio or frames."""
    if not isinstance(X, Sequences):
        # An iterator would be used up by fit, before transform sees it.
        if not (isinstance(X, Sized) or is_file(X)):
            raise container_error(X)
        X = Sequences(X)
    if len(X) == 0:
        raise ValueError("X is empty: it holds 0 utterances, and at least 1 is needed.")
    return X

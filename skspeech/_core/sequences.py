"""The one container."""

import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NoReturn, SupportsIndex, TypeAlias, overload

import numpy as np
from scipy.sparse import issparse

from .audio import AudioSegment, file_sample_rate, read_audio
from .params import check_flag, check_number, is_missing
from .types import Array, Floats

Item: TypeAlias = Floats | AudioSegment

# (kind, bytes) -> (value of silence, full scale), as WAV files define them.
_PCM = {("u", 1): (128, 2**7), ("i", 2): (0, 2**15), ("i", 4): (0, 2**31)}


class _NotATable(TypeError, ValueError):
    """Also a ValueError, which tells a search that a parameter's values make no array."""


class Sequences:
    """Utterances of any length, with their rate, ids and speakers.

    An immutable, list-like container that scikit-learn's splitters and meta-estimators
    accept as ``X``. An integer index gives an array; a slice, mask or index array gives
    ``Sequences``; ``+`` joins two. Every step hands on the rate, ids and speakers.

    Parameters
    ----------
    items : iterable of arrays or paths
        One per utterance: a waveform of shape (n_samples,), frames of shape
        (n_frames, n_features), or an audio file, which is read each time it is needed.
        Arrays become float32; those that already are, are shared rather than copied.
        Waveforms have full scale 1.0, to which int16, int32 and uint8 are scaled.
    rate : float, optional
        The sample rate or the frame rate, in Hz. Files are resampled to it; by default
        they keep their own.
    ids : array-like of shape (n_utterances,), optional
        Names for error messages and results; for files, their paths by default. Utterances
        that share an id stay on one side of an estimator's internal validation split.
    speakers : array-like of shape (n_utterances,), optional
        Who speaks each utterance.
    activity : list of arrays of shape (n_frames,), optional
        Where the sound is in each utterance's frames, from 0 to 1: 0 is a pause, 0.5 and above
        is speech, and other sounds lie between. A front end finds it from the waveform.
    bands : bool, default=False
        Whether the columns of the frames are log-like levels of frequency bands, from low to
        high, so that a network may warp and convolve along them. A front end sets it.

    Attributes
    ----------
    ids : ndarray of shape (n_utterances,) or None
        The ids.
    speakers : ndarray of shape (n_utterances,) or None
        The speakers.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import Sequences
    >>> audio = Sequences([np.zeros(800), np.zeros(1200)], 8000, speakers=["a", "b"])
    >>> audio
    Sequences(2 waveforms, 8000 Hz, 2 speakers)
    >>> audio[1].shape
    (1200,)
    >>> audio[audio.speakers == "b"].lengths
    array([1200])
    """

    _rate: float | None
    _items: tuple[Item, ...]
    # The index of the pandas object that these came from. A table made of them needs it back,
    # or pandas would join its rows to the wrong ones.
    _row_labels: Any

    def __init__(
        self,
        items: Iterable[Any],
        rate: float | None = None,
        *,
        ids: Iterable[Any] | None = None,
        speakers: Iterable[Any] | None = None,
        activity: Iterable[Any] | None = None,
        bands: bool = False,
    ) -> None:
        self._row_labels = row_labels_of(items)
        if isinstance(items, Sequences):
            if rate is not None and items._rate not in (None, rate):
                raise ValueError(
                    f"These Sequences are at {items._rate:g} Hz, not {rate!r}. To resample "
                    "audio, set the front end's sample_rate."
                )
            rate = items._rate if rate is None else rate
            ids = items.ids if ids is None else ids
            speakers = items.speakers if speakers is None else speakers
            activity = items.activity if activity is None else activity
            bands = bands or items.bands
            items = items._items
        if rate is not None:
            rate = check_number("rate (Hz)", rate, above=0)
        items = _list_items(items)
        if ids is None and items and all(map(is_path, items)):
            ids = [
                os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in items
            ]
        self._rate = int(rate) if rate is not None and rate.is_integer() else rate
        self._ids = _per_utterance("ids", ids, len(items))
        self._speakers = _per_utterance("speakers", speakers, len(items))
        self._items = tuple(self._convert(item, index) for index, item in enumerate(items))
        self._activity = None if activity is None else self._check_activity(activity)
        self._bands = check_flag("bands", bands)

    @property
    def rate(self) -> float | None:
        """The rate in Hz; for files, the one they share. None if unknown or mixed."""
        if self._rate is not None:
            return self._rate
        return self._item_rates[0] if len(set(self._item_rates)) == 1 else None

    @property
    def ids(self) -> Array | None:
        """The utterances' ids, or None."""
        return self._ids

    @property
    def speakers(self) -> Array | None:
        """The utterances' speakers, or None."""
        return self._speakers

    @property
    def activity(self) -> tuple[Floats, ...] | None:
        """Where the sound is: a weight from 0 to 1 for each frame of each utterance, or None."""
        return self._activity

    @property
    def bands(self) -> bool:
        """Whether the frames' columns are frequency bands."""
        return self._bands

    @property
    def shape(self) -> tuple[int]:
        """``(n_utterances,)``."""
        return (len(self),)

    @property
    def lengths(self) -> Array:
        """The number of samples or frames in each utterance. Files are read to count them."""
        return np.array([len(item) for item in self], dtype=np.int64)

    def with_items(
        self,
        items: Iterable[Any],
        rate: float | None = None,
        *,
        activity: Iterable[Any] | None = None,
        bands: bool = False,
    ) -> "Sequences":
        """Return new items under these ids and speakers, as a transformer does.

        Parameters
        ----------
        items : iterable of arrays
            One per utterance.
        rate : float, optional
            Their rate in Hz, if it differs.
        activity : list of arrays of shape (n_frames,), optional
            Where their sound is. By default it stays as it is, if the numbers of frames do.
        bands : bool, default=False
            Whether their columns are frequency bands.

        Returns
        -------
        Sequences
            The new container.
        """
        rate = self.rate if rate is None else rate
        items = list(items)
        if len(items) != len(self):
            raise ValueError(
                f"Expected one item for each of {len(self)} utterances; got {len(items)}."
            )
        result = Sequences(
            items, rate, ids=self.ids, speakers=self.speakers, activity=activity, bands=bands
        )
        if activity is None and self.activity is not None and result._fits(self.activity):
            result._activity = self.activity
        result._row_labels = self._row_labels
        return result

    def to_array(self) -> Floats:
        """Stack utterances of equal length.

        Returns
        -------
        ndarray of shape (n_utterances, n_samples) or (n_utterances, n_frames, n_features)
            A copy of the data.
        """
        arrays = list(self)
        for index, array in enumerate(arrays):
            if array.shape != arrays[0].shape:
                raise ValueError(
                    f"to_array needs equal shapes, but {self._name(index)} has {array.shape} and "
                    f"{self._name(0)} has {arrays[0].shape}. TimePooling makes a table of any."
                )
        return np.array(arrays, dtype=np.float32)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Floats]:
        return map(self._load, self._items)

    @overload
    def __getitem__(self, key: int | np.integer[Any]) -> Floats: ...
    @overload
    def __getitem__(self, key: slice | list[Any] | tuple[Any, ...] | Array) -> "Sequences": ...
    def __getitem__(self, key: Any) -> "Floats | Sequences":
        if isinstance(key, tuple):  # scikit-learn indexes with (key, ...)
            if len(key) != 2 or key[1] is not Ellipsis:
                raise IndexError("Sequences has one axis. Index an utterance first: X[i][:, j].")
            key = key[0]
        if isinstance(key, SupportsIndex) and np.ndim(key) == 0:  # type: ignore[arg-type]
            return self._load(self._items[operator.index(key)])
        chosen = np.arange(len(self))[key]
        if chosen.ndim != 1:
            raise IndexError("Index Sequences with an integer, a slice, a mask or a 1-D array.")
        part = Sequences(
            [self._items[index] for index in chosen],
            self._rate,
            ids=None if self.ids is None else self.ids[chosen],
            speakers=None if self.speakers is None else self.speakers[chosen],
            bands=self.bands,
        )
        if self.activity is not None:
            part._activity = tuple(self.activity[index] for index in chosen)
        part._row_labels = None if self._row_labels is None else self._row_labels[chosen]
        return part

    def __add__(self, other: "Sequences") -> "Sequences":
        if not isinstance(other, Sequences):
            return NotImplemented
        if self._rate != other._rate and self.rate != other.rate:
            raise ValueError(f"Cannot join Sequences at {self.rate} Hz and at {other.rate} Hz.")
        return Sequences(
            self._items + other._items,
            self._rate or other._rate,
            ids=_join("ids", self.ids, other.ids),
            speakers=_join("speakers", self.speakers, other.speakers),
            activity=self.activity + other.activity if self.activity and other.activity else None,
            bands=self.bands and other.bands,
        )

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _NotATable(
            "Sequences hold utterances of any length, and this step needs a table. Put "
            "TimePooling() before it for one row per utterance, wrap a transformer in FrameWise "
            "to apply it to each frame, or join front ends with FrameUnion in place of "
            "FeatureUnion. to_array() stacks utterances of equal length."
        )

    def __repr__(self) -> str:
        first = self._items[0] if self._items else None
        if isinstance(first, np.ndarray) and first.ndim == 2:
            facts = [f"{len(self)} utterances of {first.shape[1]} features"]
        else:
            facts = [f"{len(self)} {'files' if isinstance(first, AudioSegment) else 'waveforms'}"]
        if self._rate is not None:
            facts.append(f"{self._rate:g} Hz")
        if self.speakers is not None:
            facts.append(f"{len(set(self.speakers))} speakers")
        return f"Sequences({', '.join(facts)})"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "items": list(self._items),
            "rate": self._rate,
            "ids": self.ids,
            "speakers": self.speakers,
            "row_labels": self._row_labels,
            "activity": None if self.activity is None else list(self.activity),
            "bands": self.bands,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        Sequences.__init__(
            self,
            state["items"],
            state["rate"],
            ids=state["ids"],
            speakers=state["speakers"],
            activity=state.get("activity"),
            bands=state.get("bands", False),
        )
        self._row_labels = state["row_labels"]

    @cached_property
    def _item_rates(self) -> list[int | None]:
        paths = [item.path if isinstance(item, AudioSegment) else None for item in self._items]
        rates = {path: file_sample_rate(path) for path in dict.fromkeys(paths) if path is not None}
        return [None if path is None else rates[path] for path in paths]

    def _name(self, index: int) -> str:
        """How error messages refer to an utterance."""
        return f"utterance {index}" if self.ids is None else f"utterance '{self.ids[index]}'"

    def _fits(self, activity: tuple[Floats, ...]) -> bool:
        """Whether there is one weight for each frame."""
        return len(activity) == len(self) and all(
            isinstance(item, np.ndarray) and item.ndim == 2 and weights.shape == item.shape[:1]
            for item, weights in zip(self._items, activity, strict=True)
        )

    def _check_activity(self, activity: Iterable[Any]) -> tuple[Floats, ...]:
        weights = tuple(_read_only(np.asarray(each, dtype=np.float32)) for each in activity)
        if not self._fits(weights):
            raise ValueError("activity must hold an array of shape (n_frames,) for each utterance.")
        joined = np.concatenate([np.zeros(1, np.float32), *weights])
        if not 0 <= joined.min() <= joined.max() <= 1:
            raise ValueError("activity must lie between 0 and 1.")
        return weights

    def _load(self, item: Item) -> Floats:
        if isinstance(item, AudioSegment):
            return read_audio(item, sample_rate=self._rate)[0]
        return item

    def _convert(self, item: Any, index: int) -> Item:
        if is_path(item):
            return item if isinstance(item, AudioSegment) else AudioSegment(os.fspath(item))
        if isinstance(item, Sequences):
            raise ValueError("X is a list of Sequences. Join them with + to make one.")
        try:
            array = np.asarray(item)
            if array.dtype == object:  # as in np.array(equal_length_utterances, dtype=object)
                array = np.array(array.tolist())
        except ValueError:
            raise ValueError(
                f"The rows of {self._name(index)} differ in length. If it is a pair of samples "
                "and rate, pass the samples alone: Sequences([samples, ...], rate)."
            ) from None
        if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
            found = f"{array.dtype} of shape {array.shape}" if array.ndim else repr(item)
            raise ValueError(
                f"Expected real samples (n_samples,), frames (n_frames, n_features) or a path, "
                f"but {self._name(index)} is {found}. X holds one such item per utterance; "
                "wrap a single utterance in a list."
            )
        if array.ndim == 1 and array.dtype.kind != "f":
            if (pcm := _PCM.get((array.dtype.kind, array.dtype.itemsize))) is None:
                raise ValueError(
                    f"The samples of {self._name(index)} are {array.dtype}, whose full scale is "
                    "unknown. Pass floats with full scale 1.0, or int16, int32 or uint8."
                )
            array = array.astype(np.float32)
            array -= pcm[0]
            array /= pcm[1]
        return _read_only(np.ascontiguousarray(array, dtype=np.float32))


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike | AudioSegment)


def row_labels_of(X: Any) -> Any:
    """The pandas index that belongs to X, or None."""
    if isinstance(X, Sequences):
        return X._row_labels
    return X.index if hasattr(X, "iloc") else None


def unwrap(X: Any) -> Any:
    """Take utterances out of a Series, or the one column that ``ColumnTransformer`` selects."""
    if hasattr(X, "to_numpy"):
        X = X.to_numpy()
    is_column = isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == 1 and len(X) > 0
    if is_column and (is_path(X[0, 0]) or np.ndim(X[0, 0]) > 0):
        return X[:, 0]
    return X


def container_error(X: Any) -> TypeError:
    """The error for an X that is no ordered collection of utterances."""
    return TypeError(
        "X must be a list of utterances (arrays or paths), a dense array or Sequences; "
        f"got {type(X).__name__}."
    )


def _list_items(X: Any) -> list[Any]:
    X = unwrap(X)
    if is_path(X):
        raise ValueError(f"Got the single path {str(X)!r}. Wrap it in a list.")
    if issparse(X) or isinstance(X, Mapping | set):
        raise container_error(X)
    if isinstance(X, np.ndarray) and X.size:
        if X.ndim == 1 and X.dtype.kind in "iuf":
            raise ValueError(
                f"X has shape {X.shape}, but must hold one item per utterance. Wrap a single "
                "utterance in a list: [X]."
            )
        is_table = X.ndim == 2 and X.dtype.kind in "OU"
        if is_table and any(is_path(cell) or np.ndim(cell) for cell in X[0]):
            raise ValueError(
                f"X is a table of {X.shape[1]} columns. Pass the one column that holds the "
                "utterances, or select it with a ColumnTransformer."
            )
    return list(X)


def _read_only(array: Array) -> Array:
    if array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


def _per_utterance(name: str, values: Iterable[Any] | None, count: int) -> Array | None:
    if values is None:
        return None
    expected = f"{name} must hold one value for each of {count} utterances"
    if isinstance(values, Mapping | set):
        raise ValueError(f"{expected}, in their order; got a {type(values).__name__}.")
    if hasattr(values, "to_numpy"):
        table = values.to_numpy()
        values = table[:, 0].tolist() if table.shape[1:] == (1,) else table.tolist()
    values = values if isinstance(values, np.ndarray | str) else list(values)
    array = np.array(values)
    if array.shape != (count,):
        raise ValueError(f"{expected}; got shape {array.shape}.")
    # Gaps would all pass for one speaker, or for copies of one utterance.
    if isinstance(values, list) or array.dtype.kind in "Of":
        for index, value in enumerate(values):
            if is_missing(value):
                raise ValueError(
                    f"{expected}, but utterance {index} has {value}. Fill the gaps, with a name "
                    "of its own for each that is unknown."
                )
    return _read_only(array)


def _join(name: str, first: Array | None, second: Array | None) -> Array | None:
    if first is None and second is None:
        return None
    if first is None or second is None:
        raise ValueError(f"Cannot join Sequences when only one of them has {name}.")
    return np.concatenate([first, second])

"""The one container."""

import operator
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, NoReturn, overload

import numpy as np

from .audio import (
    MIN_SAMPLE_RATE,
    AudioSegment,
    check_sample_rate,
    file_sample_rate,
    one_line,
    warn_if_upsampled,
)
from .containers import list_items, per_utterance, split_table
from .items import Deferred, Item, as_item, default_id, is_path, load_audio, read_only
from .params import check_flag, check_number
from .types import Array, Floats

_CHECKED_AT_ONCE = 1024


class _NotATable(TypeError, ValueError):
    """Also a ValueError, which tells a search that a parameter's values make no array."""


class Packed(NamedTuple):
    """Frames and their activity end to end: utterance ``i`` is ``values[slice(*spans[i])]``."""

    values: Floats
    activity: Floats | None
    spans: Array

    def cut(self, joined: Floats) -> tuple[Floats, ...]:
        # Hidden behind a memoryview, or joblib's workers would map the file once for each piece.
        plain = read_only(np.asarray(joined.data))
        return tuple(plain[start:end] for start, end in self.spans.tolist())


class Sequences:
    """Utterances of any length, with their rate, ids and speakers.

    An immutable, list-like container that scikit-learn's splitters and meta-estimators
    accept as ``X``. An integer index gives an array; a slice, mask or index array gives
    ``Sequences``; ``+`` joins two. Every step hands on the rate, ids and speakers.

    Parameters
    ----------
    items : iterable of arrays or audio, or DataFrame
        One per utterance: frames of shape (n_frames, n_features), a waveform of shape
        (n_samples,), a pair ``(waveform, rate)``, a Hugging Face audio dict, or an audio file
        (a path, :class:`~skspeech.io.AudioSegment`, bytes or file object), which is decoded each
        time it is needed. Arrays become float32; those that already are, are shared rather than
        copied. Waveforms have full scale 1.0, to which int16, int32 and uint8 are scaled.
        A DataFrame has the audio in a column called "path" or "audio", and may have the
        columns "speaker", and "start" and "end" (or "duration") in seconds.
    rate : float, optional
        The sample rate or the frame rate, in Hz. Audio that has a rate of its own is resampled
        to it, and by default keeps its own.
    ids : array-like of shape (n_utterances,) or str, optional
        Names for error messages and results; for files, their paths by default. Utterances
        that share an id stay on one side of an estimator's internal validation split.
        A string names a column of the DataFrame.
    speakers : array-like of shape (n_utterances,) or str, optional
        Who speaks each utterance, or the column that says so.
    activity : list of arrays of shape (n_frames,), optional
        Where the sound is in each utterance's frames, from 0 to 1: 0 is a pause, 0.5 and above
        is speech, and other sounds lie between. A front end finds it from the waveform.
    bands : bool, default=False
        Whether the columns of the frames are log-like levels of frequency bands, from low to
        high, so that a network may warp and convolve along them. A front end sets it.
    durations : array-like of shape (n_utterances,), optional
        The seconds of audio that each utterance's frames came from, which their number gives
        only to the nearest frame. A front end sets it.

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
    _durations: Array | None
    # Set where all items lie in one array, which is then saved, and mapped again, as one.
    _packed: Packed | None = None
    # Front ends' results for this audio, by their settings, where they were computed ahead.
    _analyses: dict[Any, Any] | None = None
    # What the step that made these frames calls their columns.
    _feature_names: list[str] | None = None

    def __init__(
        self,
        items: Iterable[Any],
        rate: float | None = None,
        *,
        ids: Iterable[Any] | None = None,
        speakers: Iterable[Any] | None = None,
        activity: Iterable[Any] | None = None,
        bands: bool = False,
        durations: Iterable[float] | None = None,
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
            durations = items._durations if durations is None else durations
            self._feature_names = items._feature_names
            items = items._items
        rate = check_number("rate (Hz)", rate, above=0, if_none=None)
        items, ids, speakers = split_table(items, ids, speakers)
        items = list_items(items)
        if ids is None and items and all(map(is_path, items)):
            ids = None if None in (paths := list(map(default_id, items))) else paths
        self._rate = int(rate) if rate is not None and rate.is_integer() else rate
        self._ids = per_utterance("ids", ids, len(items))
        self._speakers = per_utterance("speakers", speakers, len(items))
        self._items = self._convert(items, is_audio=(rate or 0) >= MIN_SAMPLE_RATE)
        self._activity = None if activity is None else self._check_activity(activity)
        self._bands = check_flag("bands", bands)
        self._durations = _check_durations(durations, len(items))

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
        """``(n_utterances,)``, by which scikit-learn knows to index this as an array."""
        return (len(self),)

    @property
    def lengths(self) -> Array:
        """The number of samples or frames in each utterance. Files are read to count them."""
        return np.array([len(item) for item in self], dtype=np.int64)

    @property
    def durations(self) -> Array | None:
        """Each utterance's length in seconds, or None if the rate is unknown."""
        if self._durations is not None:
            return self._durations
        rates = [self._rate] if self._rate is not None else self._item_rates
        return None if None in rates else self.lengths / np.array(rates)

    def with_items(
        self,
        items: Iterable[Any],
        rate: float | None = None,
        *,
        activity: Iterable[Any] | None = None,
        bands: bool = False,
        durations: Iterable[float] | None = None,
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
        durations : array-like of shape (n_utterances,), optional
            The seconds of audio behind them. By default these stay, if the numbers of frames do.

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
            items,
            rate,
            ids=self.ids,
            speakers=self.speakers,
            activity=activity,
            bands=bands,
            durations=durations,
        )
        if activity is None and self.activity is not None and result._fits(self.activity):
            result._activity = self.activity
        if durations is None and self._durations is not None and rate == self._rate:
            is_frames = all(isinstance(item, np.ndarray) for item in result._items)
            if is_frames and np.array_equal(result.lengths, self.lengths):
                result._durations = self._durations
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

    def to_padded(self, value: float = 0.0) -> tuple[Floats, Array]:
        """Stack utterances of any length into one batch, as PyTorch and other frameworks take it.

        Parameters
        ----------
        value : float, default=0.0
            What fills the batch after the end of each utterance.

        Returns
        -------
        batch : ndarray of shape (n_utterances, longest) or (n_utterances, longest, n_features)
            A writable float32 copy of the waveforms or frames.
        lengths : ndarray of shape (n_utterances,)
            The number of samples or frames of each utterance, as int64.

        Examples
        --------
        >>> import numpy as np
        >>> from skspeech import Sequences
        >>> batch, lengths = Sequences([np.ones((3, 2)), np.ones((5, 2))]).to_padded()
        >>> batch.shape, lengths
        ((2, 5, 2), array([3, 5]))
        """
        arrays = list(self)
        lengths = np.array([len(array) for array in arrays], dtype=np.int64)
        width = arrays[0].shape[1:] if arrays else ()
        batch = np.full((len(arrays), lengths.max(initial=0), *width), value, dtype=np.float32)
        for index, array in enumerate(arrays):
            if array.shape[1:] != width:
                raise ValueError(
                    f"to_padded needs one number of features, but {self._name(index)} has shape "
                    f"{array.shape} and {self._name(0)} has {arrays[0].shape}."
                )
            batch[index, : len(array)] = array
        return batch, lengths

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
        if hasattr(key, "__index__") and np.ndim(key) == 0:
            return self._load(self._items[operator.index(key)])
        chosen = np.arange(len(self))[key]
        if chosen.ndim != 1:
            raise IndexError("Index Sequences with an integer, a slice, a mask or a 1-D array.")
        indices = chosen.tolist()
        return self._with(
            _items=tuple(self._items[index] for index in indices),
            _activity=self.activity and tuple(self.activity[index] for index in indices),
            _analyses=self._analyses
            and {key: [each[index] for index in indices] for key, each in self._analyses.items()},
            _ids=None if self.ids is None else read_only(self.ids[chosen]),
            _speakers=None if self.speakers is None else read_only(self.speakers[chosen]),
            _durations=None if self._durations is None else read_only(self._durations[chosen]),
            _row_labels=None if self._row_labels is None else self._row_labels[chosen],
        )

    def __add__(self, other: "Sequences") -> "Sequences":
        if not isinstance(other, Sequences):
            return NotImplemented
        if self._rate != other._rate and self.rate != other.rate:
            raise ValueError(f"Cannot join Sequences at {self.rate} Hz and at {other.rate} Hz.")
        are_timed = self._durations is not None and other._durations is not None
        return Sequences(
            self._items + other._items,
            self._rate or other._rate,
            ids=_join("ids", self.ids, other.ids),
            speakers=_join("speakers", self.speakers, other.speakers),
            activity=self.activity + other.activity if self.activity and other.activity else None,
            bands=self.bands and other.bands,
            durations=np.r_[self._durations, other._durations] if are_timed else None,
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
        arrays: dict[str, Any]
        if self._packed is not None:
            values, activity, spans = self._packed
            arrays = {"values": values, "activity": activity, "spans": spans}
        else:
            arrays = {"items": list(self._items), "activity": self.activity and list(self.activity)}
        return arrays | {
            "rate": self._rate,
            "ids": self.ids,
            "speakers": self.speakers,
            "row_labels": self._row_labels,
            "feature_names": self._feature_names,
            "bands": self.bands,
            "durations": self._durations,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        items, activity = state.get("items", ()), state.get("activity")
        if "spans" in state:
            self._packed = packed = Packed(state["values"], activity, state["spans"])
            items = packed.cut(packed.values)
            activity = None if activity is None else packed.cut(activity)
        kept = {key: state[key] for key in state.keys() & {"ids", "speakers", "bands", "durations"}}
        Sequences.__init__(self, items, state["rate"], activity=activity, **kept)
        self._row_labels = state["row_labels"]
        self._feature_names = state.get("feature_names")

    @cached_property
    def _item_rates(self) -> list[int | None]:
        files = (item.path for item in self._items if isinstance(item, AudioSegment))
        file_rates = {path: file_sample_rate(path) for path in dict.fromkeys(files)}

        def rate_of(item: Item) -> int | None:
            if isinstance(item, AudioSegment):
                return file_rates[item.path]
            if isinstance(item, Deferred):
                return item.rate
            return item[1] if isinstance(item, tuple) else None

        return list(map(rate_of, self._items))

    def _with(self, **changes: Any) -> "Sequences":
        """A copy with some attributes replaced by values that need no check."""
        other = Sequences.__new__(Sequences)
        vars(other).update(vars(self) | {"_packed": None} | changes)
        vars(other).pop("_item_rates", None)
        return other

    def _with_packed(self, packed: Packed) -> "Sequences":
        activity = None if packed.activity is None else packed.cut(packed.activity)
        items = packed.cut(packed.values)
        return self._with(_packed=packed, _items=items, _activity=activity, _analyses=None)

    def _name(self, index: int) -> str:
        """How error messages refer to an utterance."""
        if self.ids is None:
            return f"utterance {index}"
        return f"utterance '{one_line(self.ids[index])}'"

    def _fits(self, activity: tuple[Floats, ...]) -> bool:
        """Whether there is one weight for each frame."""
        return len(activity) == len(self) and all(
            isinstance(item, np.ndarray) and item.ndim == 2 and weights.shape == item.shape[:1]
            for item, weights in zip(self._items, activity, strict=True)
        )

    def _check_activity(self, activity: Iterable[Any]) -> tuple[Floats, ...]:
        weights = tuple(read_only(np.asarray(each, dtype=np.float32)) for each in activity)
        if not self._fits(weights):
            raise ValueError("activity must hold an array of shape (n_frames,) for each utterance.")
        for start in range(0, len(weights), _CHECKED_AT_ONCE):
            joined = np.concatenate(weights[start : start + _CHECKED_AT_ONCE])
            if not 0 <= joined.min(initial=0) <= joined.max(initial=0) <= 1:
                raise ValueError("activity must lie between 0 and 1.")
        return weights

    def _load(self, item: Item) -> Floats:
        if isinstance(item, np.ndarray):
            return item
        target = None if self._rate is None else check_sample_rate("rate", self._rate)
        samples, rate = load_audio(item, target, bare_rate=0)
        warn_if_upsampled(rate, target or rate)
        return samples

    def _convert(self, items: list[Any], *, is_audio: bool) -> tuple[Item, ...]:
        return tuple(
            as_item(item, partial(self._name, index), is_audio=is_audio)
            for index, item in enumerate(items)
        )


def speakers_of(utterances: Sequences) -> list[Array]:
    """The indices of each speaker's utterances; without speakers, each utterance's."""
    speakers = utterances.speakers
    names = np.arange(len(utterances)) if speakers is None else speakers.astype(str)
    order = np.argsort(names, kind="stable")
    return np.split(order, np.unique(names[order], return_index=True)[1][1:])


def row_labels_of(X: Any) -> Any:
    """The pandas index that belongs to X, or None."""
    if isinstance(X, Sequences):
        return X._row_labels
    return X.index if hasattr(X, "iloc") else None


def _check_durations(durations: Iterable[float] | None, count: int) -> Array | None:
    seconds = per_utterance("durations", durations, count)
    if seconds is None:
        return None
    if seconds.dtype.kind not in "iuf" or not np.all((seconds >= 0) & np.isfinite(seconds)):
        raise ValueError("durations must be seconds: finite numbers that are not negative.")
    return read_only(seconds.astype(np.float64))


def _join(name: str, first: Array | None, second: Array | None) -> Array | None:
    if first is None and second is None:
        return None
    if first is None or second is None:
        raise ValueError(f"Cannot join Sequences when only one of them has {name}.")
    return np.concatenate([first, second])

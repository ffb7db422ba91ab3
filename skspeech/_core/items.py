"""One utterance: the forms in which users give it, and those in which ``Sequences`` keeps it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from reprlib import repr as short_repr
from typing import Any, TypeAlias

import numpy as np

from .audio import (
    AudioSegment,
    as_segment,
    check_sample_rate,
    is_file,
    mix_down,
    read_segment,
    resample,
)
from .types import Array, Floats

MAX_CHANNELS = 8

# (kind, bytes) -> (value of silence, full scale), as WAV files define them.
_PCM = {("u", 1): (128, 2**7), ("i", 2): (0, 2**15), ("i", 4): (0, 2**31)}


@dataclass(frozen=True)
class Deferred:
    """A waveform that is computed each time it is needed, as a file is read."""

    compute: Callable[[], Floats]
    rate: int


# An array at the container's rate; or audio that knows its own, as (samples, rate) does.
Item: TypeAlias = Floats | AudioSegment | tuple[Floats, int] | Deferred


def as_item(given: Any, name: Callable[[], str], *, is_audio: bool) -> Item:
    """Convert an utterance. ``is_audio`` says that a single row or column is a waveform."""
    if type(given) is not np.ndarray:
        if isinstance(given, Mapping):
            given = _from_dict(given, name)
        elif is_decoder(given):
            decoded = given.get_all_samples()
            given = np.asarray(decoded.data), decoded.sample_rate
        if isinstance(given, Deferred):
            return given
        if is_file(given):
            return as_segment(given)
        if pair := as_pair(given):
            rate = check_sample_rate(f"The sample rate of {name()}", pair[1])
            return _as_waveform(_as_array(pair[0], name), name), rate
    array = _as_array(given, name)
    # Floats of that shape may be frames, and are left for the step that takes them to judge.
    if array.ndim == 1 or (is_audio and 1 in array.shape and array.dtype.kind != "f"):
        return _as_waveform(array, name)
    return read_only(np.ascontiguousarray(array, dtype=np.float32))


def load_audio(item: Item, target: int | None, bare_rate: int) -> tuple[Floats, int]:
    """The samples at the rate ``target``, or else at their own; and their own rate."""
    if isinstance(item, AudioSegment):
        return read_segment(item, target)
    if isinstance(item, Deferred):
        item = item.compute(), item.rate
    samples, rate = item if isinstance(item, tuple) else (item, bare_rate)
    return resample(samples, rate, target or rate), rate


def as_pair(given: Any) -> tuple[Any, Any] | None:
    """``(samples, rate)``, if this is such a pair in either order."""
    if isinstance(given, list | tuple) and len(given) == 2:
        for samples, rate in (given, given[::-1]):
            if isinstance(rate, Real) and hasattr(samples, "__len__") and not is_file(samples):
                return samples, rate
    return None


def is_decoder(item: Any) -> bool:
    """Whether this is TorchCodec's audio decoder, which Hugging Face's datasets hand out."""
    return hasattr(item, "get_all_samples")


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike | AudioSegment)


def default_id(given: Any) -> str | None:
    """A file's path. Contents in memory have no name that is sure to be unique."""
    if isinstance(given, AudioSegment):
        return None if isinstance(given.path, bytes) else str(given)
    return os.fsdecode(given) if is_path(given) else None


def read_only(array: Array) -> Array:
    if array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    return array


def _from_dict(given: Mapping[str, Any], name: Callable[[], str]) -> Any:
    """Hugging Face's audio: decoded, encoded or on disk, in that order of preference."""
    if given.get("array") is not None and given.get("sampling_rate") is not None:
        return given["array"], given["sampling_rate"]
    for key in ("bytes", "path"):
        if given.get("array") is None and given.get(key) is not None:
            return given[key]
    raise ValueError(
        "A dict of audio must hold 'array' and 'sampling_rate', or 'bytes', or 'path', but "
        f"{name()} has {short_repr(list(given))}."
    )


def _as_array(given: Any, name: Callable[[], str]) -> Array:
    if hasattr(given, "with_items"):
        raise ValueError("X is a list of Sequences. Join them with + to make one.")
    try:
        array = np.asarray(given)
        if array.dtype == object:  # as in np.array(equal_length_utterances, dtype=object)
            array = np.array(array.tolist())
    except ValueError:
        raise ValueError(
            f"The rows of {name()} differ in length. Frames have the shape (n_frames, n_features)."
        ) from None
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        found = f"{array.dtype} of shape {array.shape}" if array.ndim else short_repr(given)
        raise ValueError(
            f"Expected real samples (n_samples,), frames (n_frames, n_features) or a path, "
            f"but {name()} is {found}. X holds one such item per utterance; "
            "wrap a single utterance in a list."
        )
    return array


def _as_waveform(array: Array, name: Callable[[], str]) -> Floats:
    if array.dtype.kind != "f":
        if (pcm := _PCM.get((array.dtype.kind, array.dtype.itemsize))) is None:
            raise ValueError(
                f"The samples of {name()} are {array.dtype}, whose full scale is "
                "unknown. Pass floats with full scale 1.0, or int16, int32 or uint8."
            )
        array = array.astype(np.float32)
        array -= pcm[0]
        array /= pcm[1]
    if array.ndim == 2:
        if not 0 < min(array.shape) <= MAX_CHANNELS:
            raise ValueError(
                f"The samples of {name()} have shape {array.shape}, which is no audio."
            )
        array = mix_down(np.asarray(array if len(array) > array.shape[1] else array.T, np.float32))
    return read_only(np.ascontiguousarray(array, dtype=np.float32))

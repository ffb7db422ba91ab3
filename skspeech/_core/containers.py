"""Taking utterances, ids and speakers out of the lists, arrays and tables that users hold."""

from collections.abc import Iterable, Mapping
from reprlib import repr as short_repr
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .audio import AudioSegment, as_segment, is_file
from .items import is_decoder, is_path, read_only
from .params import is_missing
from .types import Array

# What a table's columns are called, in lower case.
_AUDIO_COLUMNS = ("path", "paths", "file", "filename", "filenames", "audio")
_SPEAKER_COLUMNS = ("speaker", "speakers", "speaker_id", "client_id")


def split_table(X: Any, ids: Any, speakers: Any) -> tuple[Any, Any, Any]:
    """The audio, ids and speakers of a DataFrame of recordings. Anything else is left as it is."""
    if not hasattr(X, "columns"):
        return X, ids, speakers
    if (audio := _find_column(X, _AUDIO_COLUMNS)) is None and "audio" in X.columns:
        audio = X["audio"]  # Hugging Face's tables have the file's bare name beside it
    if audio is None:
        return X, ids, speakers
    starts, stops = _find_column(X, ("start",)), _find_column(X, ("stop", "end"))
    lengths = _find_column(X, ("duration",))
    if stops is None and starts is not None and lengths is not None:
        stops = starts + lengths
    if starts is not None and stops is not None:
        audio = [
            AudioSegment(as_segment(file).path, start, None if is_missing(stop) else stop)
            for file, start, stop in zip(audio, starts, stops, strict=True)
        ]
    ids, speakers = (_named_column(X, given) for given in (ids, speakers))
    return audio, ids, _find_column(X, _SPEAKER_COLUMNS) if speakers is None else speakers


def unwrap(X: Any) -> Any:
    """Take utterances out of a Series, or the one column that ``ColumnTransformer`` selects."""
    if hasattr(X, "to_numpy"):
        X = X.to_numpy()
    is_column = isinstance(X, np.ndarray) and X.ndim == 2 and X.shape[1] == 1 and len(X) > 0
    return X[:, 0] if is_column and _is_utterance(X[0, 0]) else X


def container_error(X: Any) -> TypeError:
    """The error for an X that is no ordered collection of utterances."""
    return TypeError(
        "X must be a list of utterances (arrays or paths), a dense array or Sequences; "
        f"got {type(X).__name__}."
    )


def list_items(X: Any) -> list[Any]:
    X = unwrap(X)
    if is_file(X):
        found = f"path {short_repr(str(X))}" if is_path(X) else "file"
        raise ValueError(f"Got the single {found}. Wrap it in a list.")
    if issparse(X) or isinstance(X, Mapping | set):
        raise container_error(X)
    if isinstance(X, np.ndarray) and X.size:
        if X.ndim == 1 and X.dtype.kind in "iuf":
            raise ValueError(
                f"X has shape {X.shape}, but must hold one item per utterance. Wrap a single "
                "utterance in a list: [X]."
            )
        if X.ndim == 2 and X.dtype.kind in "OU" and any(map(_is_utterance, X[0])):
            raise ValueError(
                f"X is a table of {X.shape[1]} columns. Pass the one column that holds the "
                "utterances, or call it 'path', or select it with a ColumnTransformer."
            )
    return list(X)


def per_utterance(name: str, values: Iterable[Any] | None, count: int) -> Any:
    """Return ids, speakers or labels as a read-only array. None stays."""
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
    return read_only(array)


def take(values: Any, indices: Array) -> Any:
    """Those entries of y, or of a parameter with an entry per utterance, in the same container."""
    if isinstance(values, list | tuple | range):
        return [values[index] for index in indices]
    return getattr(values, "iloc", values)[indices]


def _is_utterance(cell: Any) -> bool:
    is_audio = is_file(cell) or is_decoder(cell)
    return is_audio or isinstance(cell, Mapping | list | tuple) or np.ndim(cell) > 0


def _find_column(table: Any, names: tuple[str, ...]) -> Any:
    """The column with one of these names, if there is exactly one."""
    found = [column for column in table.columns if str(column).strip().lower() in names]
    return table[found[0]] if len(found) == 1 else None


def _named_column(table: Any, given: Any) -> Any:
    if not isinstance(given, str):
        return given
    if given not in table.columns:
        columns = short_repr(list(table.columns))
        raise ValueError(f"The table has no column {short_repr(given)}; it has {columns}.")
    return table[given]

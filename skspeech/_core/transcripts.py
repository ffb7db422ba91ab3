"""The one parser of transcripts: strings or lists of words."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Number
from reprlib import repr as short_repr
from typing import Any

import numpy as np

from .params import is_missing

# Sphinx transcripts and language-model text carry these; they are never spoken.
_SENTENCE_MARKS = frozenset({"<s>", "</s>", "<S>", "</S>"})


def check_count(name: str, n_transcripts: int, n_utterances: int) -> None:
    if n_transcripts != n_utterances:
        raise ValueError(
            f"{name} has {n_transcripts} transcripts for {n_utterances} utterances. "
            "Give one for each."
        )


def transcript_texts(y: Any, name: str) -> list[str]:
    """Return each transcript as one string, without sentence marks."""
    return list(iterate_texts(y, name))


def iterate_texts(y: Any, name: str) -> Iterator[str]:
    """The same, holding no more than one."""
    if hasattr(y, "to_numpy"):
        y = y.to_numpy()
        if y.ndim == 2 and y.shape[1] != 1:
            raise ValueError(
                f"{name} is a table of {y.shape[1]} columns. Pass the one that holds the text."
            )
        y = y.ravel()
    if isinstance(y, str | bytes | Mapping | set) or not isinstance(y, Iterable):
        raise ValueError(
            f"{name} must be a list with one transcript per utterance; got {short_repr(y)}. "
            "Wrap a single transcript in a list."
        )
    for index, transcript in enumerate(y):
        text = transcript if isinstance(transcript, str) else _join(transcript, name, index)
        if "<" in text:
            text = " ".join(word for word in text.split() if word not in _SENTENCE_MARKS)
        yield text


def _join(words: Any, name: str, index: int) -> str:
    if isinstance(words, list | tuple | np.ndarray) and all(isinstance(w, str) for w in words):
        return " ".join(words)
    if is_missing(words):
        remedy = 'Write "" for an utterance without words.'
    elif isinstance(words, Number | np.bool_):
        remedy = (
            "For one numeric label per utterance use a classifier, such as HybridHMMClassifier."
        )
    else:
        remedy = "Give the words themselves, as strings."
    raise ValueError(
        f"A transcript is a string or a list of words, but {name}[{index}] is "
        f"{short_repr(words)}. {remedy}"
    )

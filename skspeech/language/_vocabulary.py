"""From text to word ids."""

import os
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, pairwise
from pathlib import Path
from reprlib import repr as short_repr
from typing import Any

import numpy as np

from .._core.normalization import Normalizer, has_punctuation
from .._core.spelling import WordIndex, compose, lower_case
from .._core.text import read_lines
from .._core.transcripts import iterate_texts
from .._core.types import Array
from ._trie import END, MARKS, START, UNKNOWN

_SENTENCES_SAMPLED = 2000
_MARK_IDS = {mark: index for index, mark in enumerate(MARKS)}


def tokenize(X: Any) -> tuple[list[str], Array]:
    """The distinct words of sentences or a text file, ``MARKS`` first, and the text as ids."""
    if isinstance(X, str | os.PathLike):
        if not os.path.exists(X):  # noqa: PTH110 - Path.exists fails on a long sentence
            raise FileNotFoundError(
                f"There is no text file {short_repr(os.fspath(X))}. If that is a sentence, "
                "wrap it in a list."
            )
        X = (line for _, line in read_lines(Path(X)))
    ids = defaultdict(count(len(MARKS)).__next__, _MARK_IDS)
    tokens = array("i")
    for text in iterate_texts(X, "X"):
        tokens.append(START)
        tokens.extend(map(ids.__getitem__, text.split()))
        tokens.append(END)
    if not tokens:
        raise ValueError("X is empty: at least 1 sentence is needed.")
    return list(ids), np.frombuffer(tokens, dtype=np.int32)


def is_typed(seen: list[str], tokens: Array) -> bool:
    """Whether over a tenth of the sentences, sampled evenly, have punctuation."""
    step = -(-int(np.count_nonzero(tokens == START)) // _SENTENCES_SAMPLED)
    return bool(np.mean(list(map(has_punctuation, _sentences(seen, tokens, step)))) > 0.1)


def normalized(
    seen: list[str], tokens: Array, language: str | None, known: list[str] | None
) -> tuple[list[str], Array]:
    """The same text as spoken words. Without ``known`` words to match, they are in lower case."""
    normalizer = Normalizer(language, WordIndex(dict.fromkeys(known or ())))
    seen, tokens = tokenize(map(normalizer.words, _sentences(seen, tokens)))
    if known is not None:
        return seen, tokens
    ids: dict[str, int] = {}
    merged = [ids.setdefault(lower_case(word), len(ids)) for word in seen]
    return list(ids), np.array(merged, dtype=np.int32)[tokens]


def _sentences(seen: list[str], tokens: Array, step: int = 1) -> Iterator[str]:
    bounds = list(pairwise([*np.flatnonzero(tokens == START).tolist(), len(tokens)]))
    for start, stop in bounds[::step]:
        yield " ".join(map(seen.__getitem__, tokens[start + 1 : stop - 1].tolist()))


def choose_vocabulary(
    seen: list[str], counts: Array, allowed: list[str] | None, max_words: int | None, min_count: int
) -> list[str]:
    """``MARKS``, then the words to model in alphabetical order, spelled as in the text."""
    totals: dict[str, int] = defaultdict(int)
    for word, times in zip(seen, counts.tolist(), strict=True):
        if not is_mark(word):
            totals[compose(word)] += times
    if allowed is None:
        chosen = {word: times for word, times in totals.items() if times >= min_count}
    else:
        chosen = _count_listed(allowed, totals)
    commonest = sorted(chosen, key=lambda word: (-chosen[word], word))[:max_words]
    return [*MARKS, *sorted(commonest)]


def _count_listed(listed: list[str], totals: dict[str, int]) -> dict[str, int]:
    """Each listed word's count in all letter cases, under its commonest spelling in the text."""
    spellings: list[list[str]] = [[] for _ in range(1 + len(listed))]
    ids = look_up([MARKS[UNKNOWN], *listed], totals, any_case=True)
    for word, index in zip(totals, ids.tolist(), strict=True):
        spellings[index].append(word)
    chosen = {
        max(found, key=totals.__getitem__): sum(totals[word] for word in found)
        for found in spellings[1:]
        if found
    }
    if totals and not chosen:
        raise ValueError(
            f"No word of the text, such as {next(iter(totals))!r}, is in vocabulary. Give a "
            "vocabulary in the text's spelling, or None."
        )
    letters = "".join(chosen)
    spell = str.lower if letters.islower() else str.upper if letters.isupper() else str
    unseen = (word for word, found in zip(listed, spellings[1:], strict=True) if not found)
    return dict.fromkeys(map(spell, unseen), 0) | chosen


def look_up(vocabulary: Sequence[str], words: Iterable[str], *, any_case: bool) -> Array:
    """The id of each word, or ``UNKNOWN``. The exact spelling wins over another letter case."""
    ids = {word: index for index, word in enumerate(vocabulary)}
    composed = {compose(word): index for word, index in reversed(ids.items())} | ids
    find = WordIndex(composed).find if any_case else lambda word: (compose(word),)
    found = (
        ids[word]
        if word in ids
        else min((composed.get(each, UNKNOWN) for each in find(word)), default=UNKNOWN)
        for word in words
    )
    return np.fromiter(found, dtype=np.int32)


def check_words(name: str, words: Any) -> list[str]:
    """Return distinct words in their order, without the marks."""
    if isinstance(words, str | os.PathLike) or not isinstance(words, Iterable):
        raise ValueError(f"{name} must be a list of words or a Lexicon; got {short_repr(words)}.")
    words = list(words)
    for word in words:
        if not isinstance(word, str) or word.split() != [word]:
            raise ValueError(f"{name} must hold words without spaces; got {short_repr(word)}.")
    return list(dict.fromkeys(compose(str(word)) for word in words if not is_mark(word)))


def is_mark(word: str) -> bool:
    return word.lower() in _MARK_IDS

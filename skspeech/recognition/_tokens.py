"""A CTC network's tokens, and the words that they spell."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, pairwise
from reprlib import repr as short_repr
from typing import Any

import numpy as np
import regex

from .._alignment.units import SPECIAL_UNITS, Units, listing, spellings
from .._core.params import check_integer
from .._core.spelling import fold
from .._core.types import Array
from .._search.phones import Pronunciation
from .._search.tokens import N_SPECIAL
from ..language._automaton import NO_STATE, Automaton
from ..language._trie import MARKS

_BLANKS = ("", "<pad>", "[pad]", "<blank>", "<blk>")
_MARK = re.compile(r"<.+>|\[.+\]")
# How vocabularies write the space before a word.
_SPACE = re.compile(r"^(?:\|$|<space>$|[\u2581\u0120](?=.)|\u2581$)")
# Scripts in which any character may begin a word.
_UNSPACED = regex.compile(r"[\p{lb=ID}\p{lb=CJ}\p{lb=SA}]")
# A network knows one way to cut a word: that of byte-pair encoding, or one of so many shortest.
_MOST_WAYS = 3


def check_tokens(tokens: Any, blank: Any) -> list[str]:
    """A user's tokens as a checkpoint gives them: the blank is empty, and a space parts words."""
    if isinstance(tokens, dict) and set(tokens.values()) == set(range(len(tokens))):
        tokens = sorted(tokens, key=tokens.__getitem__)
    is_listed = isinstance(tokens, list | tuple | np.ndarray)
    if not (is_listed and all(isinstance(each, str) for each in tokens)):
        raise ValueError(
            "tokens must list what each column of the scores stands for, or be a dict from each "
            f"token to its column; got {short_repr(tokens)}."
        )
    tokens = [str(each) for each in tokens]
    if blank is not None and not isinstance(blank, str):
        found = [check_integer("blank", blank, at_least=0, at_most=len(tokens))]
    else:
        found = [i for i, each in enumerate(tokens) if each == blank] if blank is not None else []
        found += [i for i, each in enumerate(tokens) if blank is None and each.lower() in _BLANKS]
    if len(found) != 1:
        raise ValueError(
            f"Which of the tokens {short_repr(tokens)} is the blank? Set blank to its column, "
            f"which is {len(tokens)} if it comes after them all."
        )
    tokens[found[0] : found[0] + 1] = [""]
    return tokens


class TokenUnits(Units):
    """Letters or subwords. A token that begins a word has a space before it, in ``texts``."""

    def __init__(self, tokens: Sequence[str]) -> None:
        texts = [_SPACE.sub(" ", each) for each in tokens]
        texts = ["" if _MARK.fullmatch(each) else each for each in texts]
        if any(each.startswith("##") and each.strip("#") for each in texts):
            texts = [each[2:] if each.startswith("##") else each and f" {each}" for each in texts]
        if not "".join(texts).strip():
            raise ValueError(f"The tokens {short_repr(tokens)} spell nothing.")
        self.texts, self.blank = texts, list(tokens).index("")
        self.has_subwords = any(each[:1] == " " and each[1:] for each in texts)
        is_unspaced = np.array([bool(_UNSPACED.match(each)) for each in texts])
        self.has_separator = " " in texts and not self.has_subwords and is_unspaced.mean() < 0.5
        special = [*SPECIAL_UNITS, *["<blank>"] * (N_SPECIAL - len(SPECIAL_UNITS))]
        super().__init__([*special, *(each.strip() or "\u2581" for each in texts)], None)

        def columns(*masks: Any) -> Array:
            return np.flatnonzero(np.logical_and.reduce(masks))

        array = np.array(texts, dtype=object)
        is_separator = (array == " ") & (not self.has_subwords)
        self.spells = (array != "") & ~is_separator
        is_spaced = np.array([each[:1] == " " for each in texts])
        self.marks, self.separators = columns(array == ""), columns(is_separator)
        self.punctuation = columns([_is_punctuation(each) for each in texts], self.spells)
        self.firsts = columns(self.spells, is_spaced | is_unspaced | (not self.has_subwords))
        # With no sign of where a word ends, as among phones, each token is a word.
        self.nexts = columns(self.spells, ~is_spaced & is_spaced.any() | is_unspaced)
        self._column_of: dict[str, int] = {}
        for index in np.flatnonzero(self.spells).tolist():
            self._column_of.setdefault(fold(texts[index]), index)
        # Each token that differs from an earlier one by letter case alone, after that one.
        pairs = [(self._column_of[fold(texts[index])], index) for index in columns(self.spells)]
        self.variants = [(first, other) for first, other in pairs if first != other]
        self._alphabet, self._longest = set("".join(self._column_of)), max(map(len, texts))

    def pronunciations(self, word: str) -> list[Pronunciation]:
        """The tokens that spell a word. A letter that they lack loses its accent."""
        text = "" if _MARK.fullmatch(word) else "".join(map(self._stand_in, fold(word)))
        if not (text and self.has_subwords):
            return self._shortest_cuts(text) if text else []
        ways = [*self._merged_pairs(f" {text}"), *self._shortest_cuts(f" {text}")]
        return list(
            dict.fromkeys(ways + self._shortest_cuts(text) if _UNSPACED.match(text) else ways)
        )

    def why_unknown(self, words: Iterable[str]) -> str:
        used = sorted({*fold("".join(filterfalse(_MARK.fullmatch, words)))})
        lacking = [repr(each) for each in used if {*self._stand_in(each)} - self._alphabet]
        letters = "".join(sorted(self._alphabet - {" "}))
        shown = letters if len(letters) < 100 else f"{letters[:100]}..."
        lacks = f"lacks {listing(lacking)}, and " if lacking else ""
        return f"The network {lacks}has only the characters {shown!r}. Write the word with those."

    def _merged_pairs(self, text: str) -> list[Pronunciation]:
        """Byte-pair encoding lists its tokens in the order in which it joins them."""
        parts, column_of = list(text), self._column_of
        while joins := [
            (column_of[a + b], at)
            for at, (a, b) in enumerate(pairwise(parts))
            if a + b in column_of
        ]:
            at = min(joins)[1]
            parts[at : at + 2] = [parts[at] + parts[at + 1]]
        is_spelled = all(part in column_of for part in parts)
        return [tuple(N_SPECIAL + column_of[part] for part in parts)] if is_spelled else []

    def _shortest_cuts(self, text: str) -> list[Pronunciation]:
        ways: list[list[Pronunciation]] = [[()]]
        for end in range(1, len(text) + 1):
            found = [
                (*way, N_SPECIAL + column)
                for start in range(max(0, end - self._longest), end)
                if (column := self._column_of.get(text[start:end])) is not None
                for way in ways[start]
            ]
            ways.append(sorted(found, key=len)[:_MOST_WAYS])
        return ways[-1]

    def _stand_in(self, letter: str) -> str:
        if letter in self._alphabet:
            return letter
        parts = unicodedata.normalize("NFKD", letter.casefold())
        return "".join(
            c for c in parts if c in self._alphabet or unicodedata.category(c)[0] not in "MP"
        )


@dataclass(frozen=True)
class AnyWord:
    """In place of a language model: no word costs anything."""

    words: tuple[str, ...] = ()

    @cached_property
    def vocabulary_(self) -> list[str]:
        return [*MARKS, *self.words]

    def with_words(self, words: Sequence[str]) -> "AnyWord":
        return AnyWord(tuple(spellings([self.words, words]).values()))

    def automaton(self) -> Automaton:
        size, zero = len(self.vocabulary_), np.zeros(1, np.float32)
        offsets, words = np.array([0, size], np.int32), np.arange(size, dtype=np.int32)
        no_backoff = np.array([NO_STATE], np.int32)
        return Automaton(offsets, no_backoff, zero, zero, words, zero.repeat(size), 0 * words, 0)


def _is_punctuation(token: str) -> bool:
    return all(each != "'" and unicodedata.category(each)[0] == "P" for each in token)

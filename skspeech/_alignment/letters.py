"""Letters in place of phones, for a language without a dictionary."""

import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence

from .._core.spelling import compose, folded_letters
from .._search.phones import FIRST, LAST

# A token of a letter language model has this mark on each side that is the edge of a word.
_EDGE = "\u2581"


def pronounce_by_letters(
    word: str, known: Container[str] | None = None, *, roughly: bool = False
) -> str:
    """The word's letters, joined by spaces.

    One that is not ``known`` loses its accent. If that does not help, the result is empty, or
    ``roughly`` the other letters.
    """
    letters = [piece[0] for piece in _pieces(word)]
    if known is None:
        return " ".join(letters)
    letters = [each if each in known else unicodedata.normalize("NFD", each)[0] for each in letters]
    kept = [each for each in letters if each in known]
    return " ".join(kept) if roughly or kept == letters else ""


def letter_tokens(words: Iterable[str]) -> list[str]:
    """The tokens of a letter language model: "hi a" gives "▁h", "i▁" and "▁a▁"."""
    tokens = []
    for pieces in filter(None, map(_pieces, words)):
        pieces[0] = _EDGE + pieces[0]
        pieces[-1] += _EDGE
        tokens += pieces
    return tokens


def letter_of(token: str) -> tuple[str, int]:
    """A token's letter, and its position in the word as the states' trees ask about it."""
    return token.strip(_EDGE)[0], FIRST * token.startswith(_EDGE) + LAST * token.endswith(_EDGE)


def join_letters(tokens: Sequence[str]) -> Iterator[tuple[str, slice]]:
    """Each word that the tokens spell, and which of them it takes."""
    start = 0
    for stop, token in enumerate(tokens, 1):
        if stop == len(tokens) or token.endswith(_EDGE) or tokens[stop].startswith(_EDGE):
            yield compose("".join(tokens[start:stop]).replace(_EDGE, "")), slice(start, stop)
            start = stop


def _pieces(word: str) -> list[str]:
    """Each letter with the silent marks after it."""
    pieces: list[str] = []
    if not (word.startswith("<") and word.endswith(">")):
        for each in folded_letters(word):
            if unicodedata.category(each)[0] in "LMN":
                pieces.append(each)
            elif pieces:
                pieces[-1] += each
    return pieces

"""The pronunciation lexicon."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from reprlib import repr as short_repr
from typing import Any, Self, TypeAlias

import numpy as np

from .._core.params import check_flag
from .._core.spelling import WordIndex, compose
from .._core.types import FilePath
from ._lexicon_file import read_entries
from ._phones import Entry, Pronunciation, check_spaced, normalize_phones

Pronunciations: TypeAlias = tuple[Pronunciation, ...]

_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")


class Lexicon(Mapping[str, Pronunciations]):
    """Words and their pronunciations: an immutable mapping to tuples of phones.

    A word is looked up as it is spelled, or else in any letter case.

    Parameters
    ----------
    entries : dict, path, iterable of (word, pronunciation), or Lexicon
        A pronunciation is a string such as ``"W AH N"`` or a list of phones, and a word may
        have a list of them. A DataFrame of two columns counts as pairs, and a path is read
        as by :func:`skspeech.io.read_lexicon`.
    keep_stress : bool, default=False
        Whether ARPAbet vowels keep their stress digit, so that ``AH0`` and ``AH1`` are
        different phones. The digits of other phone sets, such as tones, are always kept.
        A ``Lexicon`` given as ``entries`` stays as it is.

    Examples
    --------
    >>> from skspeech import Lexicon
    >>> lexicon = Lexicon({"one": "W AH1 N", "zero": ["Z IH1 R OW0", "Z IY1 R OW0"]})
    >>> lexicon["ZERO"]
    (('Z', 'IH', 'R', 'OW'), ('Z', 'IY', 'R', 'OW'))
    >>> lexicon.with_words({"two": "T UW1"})
    Lexicon(3 words, 4 pronunciations, 10 phones)
    """

    _entries: dict[str, Pronunciations]
    _keep_stress: bool

    def __init__(self, entries: Any, *, keep_stress: bool = False) -> None:
        if isinstance(entries, Lexicon):
            vars(self).update(vars(entries))
            return
        is_path = isinstance(entries, str | os.PathLike)
        self._fill(_as_entries(entries), entries if is_path else "given", keep_stress)

    @cached_property
    def phones(self) -> tuple[str, ...]:
        """The phones in use, sorted."""
        return tuple(sorted(set(chain.from_iterable(chain.from_iterable(self._entries.values())))))

    def with_words(self, entries: Any) -> "Lexicon":
        """Return a lexicon with more words, or more pronunciations of those it has.

        Parameters
        ----------
        entries : dict, path, iterable of (word, pronunciation), or Lexicon
            As for the constructor.

        Returns
        -------
        Lexicon
            The new lexicon; this one is unchanged.
        """
        pairs = normalize_phones(_as_entries(entries), self._keep_stress, known=self.phones)
        respelled = [((self._spellings(word) or [word])[0], phones) for word, phones in pairs]
        return self._holding(_group(respelled, dict(self._entries)))

    def subset(self, words: Iterable[str]) -> "Lexicon":
        """Return a lexicon of these words only, in the spelling given.

        Parameters
        ----------
        words : iterable of str
            The words to keep. Those that this lexicon lacks are passed over.

        Returns
        -------
        Lexicon
            The new lexicon; this one is unchanged.
        """
        words = [words] if isinstance(words, str) else words
        return self._holding({str(word): self[word] for word in words if word in self})

    def __getitem__(self, word: str) -> Pronunciations:
        if word in self._entries:
            return self._entries[word]
        if not (spellings := self._spellings(word)):
            raise KeyError(word)
        if len(spellings) == 1:
            return self._entries[spellings[0]]
        return tuple(dict.fromkeys(way for each in spellings for way in self._entries[each]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        count = sum(map(len, self._entries.values()))
        return f"Lexicon({len(self)} words, {count} pronunciations, {len(self.phones)} phones)"

    def __sklearn_clone__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        # One string saves and loads far faster than a hundred thousand tuples.
        lines = (" ".join([word, *way]) for word, each in self._entries.items() for way in each)
        return {"text": "\n".join(lines), "keep_stress": self._keep_stress}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rows = [tuple(line.split()) for line in state["text"].splitlines()]
        if any(len(row) < 2 for row in rows):
            raise ValueError("The saved lexicon is damaged: a word has no phones.")
        self._keep_stress = state["keep_stress"]
        self._entries = _group(((row[0], row[1:]) for row in rows), {})

    def _fill(self, pairs: list[Entry], name: FilePath, keep_stress: bool) -> Self:
        self._keep_stress = check_flag("keep_stress", keep_stress)
        if not pairs:
            raise ValueError(f"The lexicon {name} is empty: it needs a word.")
        check_spaced(pairs, name)
        self._entries = _group(normalize_phones(pairs, keep_stress), {})
        return self

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self._entries)

    def _spellings(self, word: object) -> tuple[str, ...]:
        return self._index.find(word) if isinstance(word, str) else ()

    def _holding(self, entries: dict[str, Pronunciations]) -> "Lexicon":
        lexicon = object.__new__(Lexicon)
        lexicon._entries, lexicon._keep_stress = entries, self._keep_stress
        return lexicon


def read_lexicon(
    path: FilePath, *, keep_stress: bool = False, encoding: str | None = None
) -> Lexicon:
    """Read a pronunciation dictionary in the layout of CMUdict, Sphinx, Kaldi or HTK.

    Each line holds a word and its phones. A word may have several lines, also numbered as
    in ``READ(2)``. Comments (``;;;``, ``#``) and pronunciation probabilities are passed over,
    and HTK's quotes and backslashes are undone. The phones must have spaces between them.
    A headword of several words, ended by a tab or a comma, is joined with ``_``.

    Parameters
    ----------
    path : str or path-like
        A text file, which may be compressed as ``.gz`` or ``.xz``.
    keep_stress : bool, default=False
        Whether ARPAbet vowels keep their stress digit.
    encoding : str, optional
        Such as ``"cp1251"``, for a file that is not in UTF-8, UTF-16 or Latin-1.

    Returns
    -------
    Lexicon
        The words and their pronunciations.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import read_lexicon
    >>> _ = Path("words.dic").write_text("READ  R IY1 D\\nREAD(2)  R EH1 D  # past tense\\n")
    >>> read_lexicon("words.dic")["read"]
    (('R', 'IY', 'D'), ('R', 'EH', 'D'))
    """
    pairs = _as_entries(os.fspath(path), encoding)
    return object.__new__(Lexicon)._fill(pairs, path, keep_stress)


def _group(pairs: Iterable[Entry], entries: dict[str, Pronunciations]) -> dict[str, Pronunciations]:
    several: dict[str, dict[Pronunciation, None]] = {}
    for word, phones in pairs:
        if word in entries:
            if word not in several:
                several[word] = dict.fromkeys(entries[word])
            several[word][phones] = None
        else:
            entries[word] = (phones,)
    entries.update((word, tuple(ways)) for word, ways in several.items())
    return entries


def _as_entries(entries: Any, encoding: str | None = None) -> list[Entry]:
    if isinstance(entries, str | os.PathLike):
        pairs = read_entries(entries, encoding)
    elif hasattr(entries, "columns"):
        pairs = _parse_items(entries.to_numpy().tolist())
    else:
        pairs = _parse_items(entries.items() if hasattr(entries, "items") else entries)
    return [
        (compose(_VARIANT_NUMBER.sub("", word) if word[-1] == ")" else word), phones)
        for word, phones in pairs
    ]


def _parse_items(items: Any) -> list[Entry]:
    try:
        # A string is no pair, though one of two letters would unpack as such.
        rows = ([item] if isinstance(item, str) else item for item in items)
        values = [(word, _as_list(value)) for word, value in rows]
    except (TypeError, ValueError):
        raise ValueError(
            "A lexicon is a path, or a dict from words to pronunciations such as "
            f"{{'one': 'W AH N'}}; got {short_repr(items)}."
        ) from None
    flat_lists_are_phones = _flat_lists_are_phones(values)
    pairs = []
    for word, value in values:
        if not isinstance(word, str) or word.split() != [word]:
            raise ValueError(
                f"A word of a lexicon is a string without spaces; got {short_repr(word)}. Join "
                "the words of a phrase with '_'."
            )
        is_single = not isinstance(value, list) or (_is_flat(value) and flat_lists_are_phones)
        for way in [value] if is_single or not value else value:
            parts = [way] if isinstance(way, str) else _as_list(way)
            is_text = isinstance(parts, list) and all(isinstance(part, str) for part in parts)
            if not is_text or not (phones := " ".join(parts).split()):
                raise ValueError(
                    f"The pronunciation of {word!r} must be phones, as in 'W AH N' or "
                    f"['W', 'AH', 'N']; got {short_repr(way)}."
                )
            pairs.append((str(word), tuple(phones)))
    return pairs


def _as_list(value: Any) -> Any:
    return list(value) if isinstance(value, tuple | np.ndarray) else value


def _is_flat(value: list[Any]) -> bool:
    return len(value) > 1 and all(isinstance(item, str) and " " not in item for item in value)


def _flat_lists_are_phones(values: list[tuple[Any, Any]]) -> bool:
    """``["AH", "EY"]`` is one pronunciation or two; the other entries show the notation."""
    lists = [(word, value) for word, value in values if isinstance(value, list)]
    flat = [(word, value) for word, value in lists if _is_flat(value)]
    n_spaced = sum(any(isinstance(way, str) and " " in way for way in each) for _, each in lists)
    if flat and 0 < n_spaced < 3 * len(flat):
        word, value = flat[0]
        raise ValueError(
            f"The lexicon mixes lists of phones with lists of pronunciations, so {word!r}: "
            f"{value} is ambiguous. Write {' '.join(value)!r} for one pronunciation, or "
            f"{[[phone] for phone in value]} for several."
        )
    return not n_spaced

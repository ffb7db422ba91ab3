"""When two spellings are the same word."""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cached_property

# Full case folding would spell these two out, as "ss" and as a full iota, which gives other words.
_FOLDABLE = re.compile("[^ß\u0345]+")
_HANGUL_SYLLABLES = re.compile("[\uac00-\ud7a3]+")
_TURKISH_LETTER = re.compile("[\u0131İ]")
_LOST_IN_CAPITALS = re.compile("(?<=[\u0391-\u03a9])[\u0300-\u0344]+|(?<=I)\u0307")


def compose(word: str) -> str:
    """One spelling for a letter and its accent, whether typed as one character or two."""
    return unicodedata.normalize("NFC", word)


def fold(word: str) -> str:
    """The key under which spellings that differ only in case or apostrophe are the same.

    "Maße" and "Masse" keep different keys, and so do Turkish "KIR" and "KİR".
    """
    if word.isascii():
        return word.lower()
    word = compose(word)
    word = unicodedata.normalize("NFD", word.lower() if word.isupper() else lower_case(word))
    return compose(_FOLDABLE.sub(lambda part: part[0].casefold(), word).replace("\u2019", "'"))


def lower_case(word: str) -> str:
    """Small letters, by Turkish rules if the word has a letter that only they know."""
    return turkish_lower(word) if _TURKISH_LETTER.search(word) else word.lower()


def folded_letters(word: str) -> str:
    """A word's key, with each Korean syllable taken apart into its two or three letters."""
    return _HANGUL_SYLLABLES.sub(lambda part: unicodedata.normalize("NFD", part[0]), fold(word))


def turkish_lower(text: str) -> str:
    """Lower case where the i with a dot and the i without are two letters."""
    return text.replace("I", "\u0131").replace("İ", "i").lower()


class WordIndex:
    """Finds a word among known ones: as it is spelled, or else in another letter case."""

    def __init__(self, words: Collection[str]) -> None:
        self._words = words
        self._tables: dict[Callable[[str], str], dict[str, tuple[str, ...]]] = {}

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self.find(word))

    def find(self, word: str) -> tuple[str, ...]:
        """The known spellings that match best, in their order; none if the word is unknown."""
        if word in self._words or (word := compose(word)) in self._words:
            return (word,)
        if self._is_turkish and (found := self._find_by(_turkish_fold, word)):
            return found
        if (found := self._find_by(fold, word)) or (word.isascii() and self._is_ascii):
            return found
        # Capitals lose letters: "STRASSE" may be "Straße", and Greek ones have no accents.
        return tuple(
            each for each in self._find_by(_capitals, word) if each.isupper() or word.isupper()
        )

    @cached_property
    def _is_ascii(self) -> bool:
        return all(map(str.isascii, self._words))

    @cached_property
    def _is_turkish(self) -> bool:
        return bool(_TURKISH_LETTER.search("".join(self._words)))

    def _find_by(self, key: Callable[[str], str], word: str) -> tuple[str, ...]:
        if key not in self._tables:
            table: dict[str, tuple[str, ...]] = {}
            for spelling, its_key in zip(self._words, map(key, self._words), strict=True):
                table[its_key] = (*table[its_key], spelling) if its_key in table else (spelling,)
            self._tables[key] = table
        return self._tables[key].get(key(word), ())


def _turkish_fold(word: str) -> str:
    return fold(turkish_lower(word))


def _capitals(word: str) -> str:
    return _LOST_IN_CAPITALS.sub("", unicodedata.normalize("NFD", fold(word).upper()))

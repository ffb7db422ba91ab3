"""The one rule that turns typed text into spoken words."""

import re
import unicodedata
from collections.abc import Container, Iterator
from reprlib import repr as short_repr
from typing import NamedTuple

from .numerals import check_language, gather_numbers, spell_numbers
from .spelling import compose, lower_case, turkish_lower

_UNKNOWN_WORD = "<unk>"
# Round brackets also hold spoken asides, so only a single word in them is a note.
_NOTE = re.compile(
    r"\[[^\[\]]*\]|\{[^{}]*\}|<(?![\s\d])[^<>]*>|【[^【】]*】|(?<![^\s])\((?P<aside>[^\s\d()]+)\)(?!\w)"
)
_HAS_BRACKET = re.compile(r"[\[{<【(]")
# Ligatures, Arabic letters in the shape of one position, and full-width forms.
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefe\uff01-\uffef]+")
_SPOKEN_SIGNS = "%&+=\u066a"
# These join letters or digits, and are punctuation elsewhere.
_LOOSE_JOINER = re.compile(
    r"(?<!\d)[.,:\u066b\u066c]|[.,:\u066b\u066c](?!\d)"
    r"|(?<![^\s'_·\u05f4.,:])['_·\u05f4]|['_·\u05f4](?![^\s'_·\u05f4.,:])"
)
_JOINERS = ".,:\u066b\u066c'_·\u05f4\u05f3"
_APOSTROPHES = "\u2018\u2019`\u00b4"
_ZERO_WIDTH_SPACE, _TATWEEL = "\u200b", "\u0640"
# Arabic keyboards give other code points for two letters, and short vowels are optional.
_PERSIAN = {0x64A: 0x6CC, 0x649: 0x6CC, 0x643: 0x6A9, **dict.fromkeys(range(0x64B, 0x653))}
_MOST_EDGE_MARKS = 4
_ENDS_CLAUSE = re.compile(
    r"[^\W\d_][.\u0300-\u036f\u0900-\u0dff]*[,;:?!\"…”»“،؟।。、\uff0c\uff1f\uff01]"
    r"|(?<![\w.])[^\W\d_]{2,}\.$|[\u0900-\u0dff]\s?[।.]$|\S[?!]|\d\.$"
)


class SpokenWord(NamedTuple):
    """A word, the typed token that it came from, and that token's index in the text."""

    word: str
    typed: str
    position: int


class Normalizer:
    """Finds the spoken words of typed text, and leaves their letter case alone.

    A token that is in ``known``, also once the punctuation around it is gone, stays as it is.
    """

    def __init__(self, language: str | None = None, known: Container[str] = ()) -> None:
        self._language = check_language(language)
        self._known = known
        self._words_of: dict[str, tuple[str, ...]] = {}

    def spoken_words(self, text: str) -> list[SpokenWord]:
        """Each word with its token. A token may give several words, or none."""
        text = self._gathered(text)
        pairs = zip(text.split(), self._words_by_token(text), strict=True)
        return [
            SpokenWord(word, typed, position)
            for position, (typed, words) in enumerate(pairs)
            for word in words
        ]

    def words(self, text: str) -> list[str]:
        """The words alone."""
        return [word for words in self._words_by_token(self._gathered(text)) for word in words]

    def _gathered(self, text: str) -> str:
        return text if self._language is None else gather_numbers(text, self._language)

    def _words_by_token(self, text: str) -> Iterator[tuple[str, ...]]:
        if _HAS_BRACKET.search(text):
            text = _NOTE.sub(self._blank_out, text)
        for token in text.split():
            if token not in self._words_of:
                self._words_of[token] = tuple(self._split(compose(token)))
            yield self._words_of[token]

    def _blank_out(self, note: re.Match[str]) -> str:
        """A note's tokens as bare punctuation, so that the others keep their positions."""
        aside = note["aside"]
        if self._is_known(note[0]) or (aside and (aside != aside.lower() or "." in aside)):
            return note[0]
        return re.sub(r"\S+", _ZERO_WIDTH_SPACE, note[0])

    def _is_known(self, token: str) -> bool:
        return token in self._known or token.lower() == _UNKNOWN_WORD

    def _split(self, token: str) -> list[str]:
        if not token.isalpha():
            if (word := next(filter(self._is_known, _trimmed(token)), None)) is not None:
                return [word]
        elif token in self._known and self._language not in ("tr", "az"):
            return [token]
        token = _PRESENTATION_FORMS.sub(lambda m: unicodedata.normalize("NFKC", m[0]), token)
        if self._language == "fa":
            token = token.translate(_PERSIAN)
        elif self._language in ("tr", "az"):
            token = turkish_lower(token)
        if self._language is not None and not token.isalpha():
            token = spell_numbers(token.lstrip("(\"'“«"), self._language)
        return compose(_LOOSE_JOINER.sub(" ", "".join(map(_spoken_form, token)))).split()


def normalize_text(text: str, language: str | None = None) -> str:
    """Turn typed text, in any script, into the words that are spoken.

    Capitals become small letters. Punctuation, invisible characters and notes in brackets,
    such as ``[door slams]`` or ``(laughs)``, are dropped. A hyphen separates two words, and an
    apostrophe inside a word stays.

    Parameters
    ----------
    text : str
        A transcript or a sentence.
    language : str, optional
        A code such as ``"en"``, ``"de"`` or ``"pt-BR"``. Numbers are then spelled out, by
        num2words. Without it they stay as digits.

    Returns
    -------
    str
        The words, joined by single spaces.

    Examples
    --------
    >>> from skspeech.language import normalize_text
    >>> normalize_text('"Well-known?" [laughs] It isn\\'t in London.')
    "well known it isn't in london"
    >>> normalize_text("Room 21, 3rd floor", "en")
    'room twenty one third floor'
    """
    if not isinstance(text, str):
        raise TypeError(
            f"text must be one string; got {short_repr(text)}. For several, call this on each."
        )
    return compose(" ".join(map(lower_case, Normalizer(language).words(text))))


def has_punctuation(sentence: str) -> bool:
    """Whether a clause ends in a mark. The dots of "dr. who" and "a.m." do not count."""
    return bool(_ENDS_CLAUSE.search(sentence))


def _trimmed(token: str) -> list[str]:
    """The token less more and more of the punctuation at its ends."""
    letters = [index for index, each in enumerate(token) if unicodedata.category(each)[0] in "LMN"]
    if not letters:
        return [token]
    starts = range(min(letters[0], _MOST_EDGE_MARKS) + 1)
    stops = range(max(letters[-1] + 1, len(token) - _MOST_EDGE_MARKS), len(token) + 1)
    forms = [token[start:stop] for start in starts for stop in stops]
    return sorted(forms, key=len, reverse=True)


def _spoken_form(character: str) -> str:
    category = unicodedata.category(character)
    if character in _APOSTROPHES:
        return "'"
    if character == _TATWEEL or "\ufe00" <= character <= "\ufe0f":
        return ""
    if category[0] in "LMN" or character in _JOINERS:
        return character
    if category == "Sc" or character in _SPOKEN_SIGNS:
        return f" {character} "
    return "" if category == "Cf" and character != _ZERO_WIDTH_SPACE else " "

"""The one rule that turns typed text into spoken words."""

import re
import unicodedata
from collections.abc import Container
from reprlib import repr as short_repr
from typing import NamedTuple

import regex

from .numerals import numerals_of
from .spelling import compose, lower_case, turkish_lower

_UNKNOWN_WORD = "<unk>"
# Round brackets also hold spoken asides, so only a single word in them is a note.
_NOTE = re.compile(
    r"\[[^\[\]]*\]|\{[^{}]*\}|(?<!<)<(?![\s\d])[^<>]*>"
    r"|【[^【】]*】|(?<![^\s])\((?P<aside>[^\s\d()]+)\)(?!\w)"
)
_HAS_BRACKET = re.compile(r"[\[{<【(]")
# Ligatures, Arabic letters in the shape of one position, and full-width forms.
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefe\uff01-\uffef]+")
_ZERO_WIDTH_SPACE = "\u200b"
# Invisible characters, the Arabic stretching stroke, and Armenian's marks of intonation.
_SILENT = regex.compile(r"(?V1)[\p{Cf}\p{Variation_Selector}\u0640\u055b\u055c\u055e--\u200b]")
_APOSTROPHES = re.compile("[\u2018\u2019`\u00b4]")
# A dash before a token's number is a minus sign, and a point there begins a fraction.
_NUMBER_START = re.compile(
    r"(?:^|(?<=[(\"'“„«<=]))(?P<minus>[-\u2212\u2013])?"
    r"(?:(?P<currency>[$€£])(?P<late>[-\u2212])?)?"
    r"(?=(?P<point>\.)?\d)"
)
# Words by Unicode's rules (UAX 29), or a sign that is spoken. A full stop or a colon between
# letters parts them, as in "U.S.A.", and so does a semicolon between digits.
_WORD_PATTERN = r"""(?V1x) (?:(?<!\S)-(?=\d))?
    (?: [\p{L}\p{M}\p{N}\p{WB=ALetter}]++
        (?: [\p{WB=MidLetter}\p{WB=ExtendNumLet}'--:](?=[\p{L}\p{M}\p{N}])
          | (?<=\d)[.,:\u066b\u066c](?=\d)
          | (?<=\p{WB=Hebrew_Letter}\p{M}*)(?:'|"(?=\p{WB=Hebrew_Letter}))
        )?
    )++ | [\p{Sc}%&+=\u066a]"""
_WORD = regex.compile(_WORD_PATTERN)
# Finnish and Swedish put a colon before an ending, as in "EU:n".
_WORD_WITH_COLON = regex.compile(_WORD_PATTERN.replace("--:", ""))
# Arabic keyboards give other code points for two letters, and short vowels are optional.
_PERSIAN = {0x64A: 0x6CC, 0x649: 0x6CC, 0x643: 0x6A9, **dict.fromkeys(range(0x64B, 0x653))}
_MOST_EDGE_MARKS = 4
# A token of punctuation that is not spoken.
LONE_MARKS = regex.compile(r"(?V1)[\p{P}--[%&\u066a]]+")
# An opening bracket or quotation mark, or the dash that brings in another speaker.
_OPENS = regex.compile(r"(?: [\p{Ps}\p{Pi}¿¡]+|\p{STerm}\p{P}* \p{Pd}+)$")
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
        self._numerals = None if language is None else numerals_of(language)
        self._language = self._numerals and self._numerals.language
        self._known = known
        self._seen: dict[str, tuple[str, ...]] = {}

    def spoken_words(self, text: str) -> list[SpokenWord]:
        """Each word with its token. A token may give several words, or none.

        Punctuation that stands alone, as in "Quoi ?", joins the token that it belongs to.
        """
        text = self._gathered(text)
        spoken: list[tuple[tuple[str, ...], list[str], int]] = []
        opening: list[str] = []
        for position, (typed, token) in enumerate(
            zip(text.split(), self._tokens(text), strict=True)
        ):
            if words := self._words_of(token):
                spoken.append((words, [*opening, typed], position))
                opening = []
            elif LONE_MARKS.fullmatch(token):
                opens = opening or not spoken or _OPENS.search(f"{spoken[-1][1][-1]} {typed}")
                (opening if opens else spoken[-1][1]).append(typed)
        if spoken:
            spoken[-1][1].extend(opening)
        return [
            SpokenWord(word, " ".join(parts), at) for words, parts, at in spoken for word in words
        ]

    def words(self, text: str) -> list[str]:
        """The words alone."""
        tokens = self._tokens(self._gathered(text))
        return [word for token in tokens for word in self._words_of(token)]

    def _gathered(self, text: str) -> str:
        return text if self._numerals is None else self._numerals.gather(text)

    def _tokens(self, text: str) -> list[str]:
        return (_NOTE.sub(self._blank_out, text) if _HAS_BRACKET.search(text) else text).split()

    def _words_of(self, token: str) -> tuple[str, ...]:
        if token not in self._seen:
            self._seen[token] = tuple(self._split(compose(token)))
        return self._seen[token]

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
        token = _SILENT.sub("", token)
        if not token.isalpha():
            token = _APOSTROPHES.sub("'", token)
            token = _NUMBER_START.sub(_signed, token)
            token = token if self._numerals is None else self._numerals.spell(token)
        word_pattern = _WORD_WITH_COLON if self._language in ("fi", "sv") else _WORD
        return word_pattern.findall(compose(token))


def normalize_text(text: str, language: str | None = None) -> str:
    """Turn typed text, in any script, into the words that are spoken.

    Capitals become small letters. Punctuation, invisible characters and notes in brackets,
    such as ``[door slams]`` or ``(laughs)``, are dropped. A hyphen separates two words, and an
    apostrophe inside a word stays, as does a number's minus sign.

    Parameters
    ----------
    text : str
        A transcript or a sentence.
    language : str, optional
        A code such as ``"en"``, ``"de"`` or ``"pt-BR"``. Numbers are then spelled out, with
        the region's decimal mark. Without it, and where their value is unsure, they stay as digits.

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


def _signed(start: re.Match[str]) -> str:
    """The start of a number in one form, as in " -$0"."""
    minus = " -" if start["minus"] or start["late"] else ""
    return minus + (start["currency"] or "") + ("0" if start["point"] else "")

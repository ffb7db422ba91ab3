"""What a phone looks like, and its stress marks and letter case."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeAlias

from .._core.types import FilePath

Pronunciation: TypeAlias = tuple[str, ...]
Entry: TypeAlias = tuple[str, Pronunciation]

# Most phone sets have none longer.
LONGEST_PHONE = 3
PROBABILITY = re.compile(r"-?(\d+[.,]\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)

_IPA = re.compile("[\u0250-\u02ffæðŋθ]")
_VOWELS = "AA AE AH AO AW AX AXR AY EH ER EY IH IX IY OW OY UH UW UX"
_CONSONANTS = "B CH D DH DX EL EM EN F G HH JH K L M N NG P R S SH T TH V W Y Z ZH SIL SPN NSN"
_UNSTRESSED = {vowel + stress: vowel for vowel in _VOWELS.split() for stress in ("", *"012")}
_ARPABET = {*_UNSTRESSED, *_CONSONANTS.split()}


def normalize_phones(
    entries: list[Entry], keep_stress: bool, known: Sequence[str] = ()
) -> list[Entry]:
    """Give each ARPAbet phone one spelling: that in ``known``, else in the first vowel's case.

    Other phone sets stay as they are, since there case and digits tell phones apart.
    """
    phones = dict.fromkeys(chain(known, chain.from_iterable(way for _, way in entries)))
    spelling = {phone: phone for phone in phones}
    if is_arpabet(phones):
        first: dict[str, str] = {}
        is_lower = next(p for p in phones if p.upper() in _UNSTRESSED).islower()
        for phone in phones:
            is_stripped = not keep_stress and phone.upper() in _UNSTRESSED
            plain = phone.rstrip("012") if is_stripped else phone
            if phone not in known and plain.upper() in _ARPABET:
                plain = plain.lower() if is_lower else plain.upper()
            spelling[phone] = first.setdefault(plain.upper(), plain)
    return [(word, tuple(map(spelling.__getitem__, way))) for word, way in entries]


def check_spaced(entries: list[Entry], name: FilePath) -> None:
    """Refuse IPA that is written as in a printed dictionary, which would give one phone a word.

    One unit for each whole word, or for the syllable of each Chinese character, is allowed.
    """
    whole = [(word, way[0]) for word, way in entries if len(way) == 1 and len(word) > 1]
    if 2 * len(whole) <= len(entries):
        return
    for word, text in whole:
        n_letters = sum(unicodedata.category(letter) == "Ll" for letter in text)
        is_ipa = n_letters > LONGEST_PHONE and _IPA.search(text) and text != word.lower()
        if is_ipa or (n_letters > 1 and text[0] + text[-1] in ("//", "[]")):
            raise ValueError(
                f"The lexicon {name} gives {word[:80]!r} the single phone {text[:80]!r}. Put "
                "spaces between the phones, as in 'k a l a'."
            )


def is_annotation(field: str) -> bool:
    """Whether this is a probability or HTK's output symbol, which come before the phones."""
    return bool(PROBABILITY.fullmatch(field)) or field[0] + field[-1] == "[]"


def is_arpabet(phones: Iterable[str]) -> bool:
    """Whether these are CMUdict's phones, allowing for a few fillers of the user's own."""
    names = {phone.upper() for phone in phones}
    return not names.isdisjoint(_UNSTRESSED) and len(names & _ARPABET) >= 0.75 * len(names)

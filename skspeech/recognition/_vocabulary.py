"""The decoder's ``lexicon`` parameter, and words as they were typed."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from reprlib import repr as short_repr
from typing import Any

import numpy as np

from .._alignment.units import MAX_WHOLE_WORDS, Transcripts, check_length
from .._core.normalization import Normalizer, SpokenWord
from .._core.params import check_number
from .._core.spelling import fold
from .._core.transcripts import check_count, transcript_texts
from ..language import Lexicon, PronunciationModel
from ._letters import pronounce_by_letters

# A smaller lexicon is a list of the words that matter, and could not teach how to read others.
LEAST_WORDS_TO_GUESS = 1000
# Whole-word models need some ten examples each, and are slow to train in their hundreds.
_MANY_WORDS, _ENOUGH_EXAMPLES = 200, 10


def is_letters(value: Any) -> bool:
    return isinstance(value, str) and value == "letters"


def read_transcripts(
    y: Any, n_utterances: int, language: str | None, known: Any
) -> list[list[SpokenWord]]:
    """The spoken words of typed transcripts. Tokens among the ``known`` words stay as they are."""
    texts = transcript_texts(y, "y")
    check_count("y", len(texts), n_utterances)
    check_length(max((len(text.split()) for text in texts), default=0))
    return list(map(Normalizer(language, known or ()).spoken_words, texts))


def check_boost(boost: Any) -> dict[str, float]:
    """Each boosted word with its factor."""
    boost = {} if boost is None else boost
    if not isinstance(boost, Mapping) or not all(
        isinstance(w, str) and len(w.split()) == 1 for w in boost
    ):
        raise ValueError(
            f'boost must be a dict of single words, as in {{"zed": 20}}; got {short_repr(boost)}.'
        )
    return {
        word.strip(): check_number("A factor in boost", each, above=0)
        for word, each in boost.items()
    }


def words_of(spoken: Sequence[Sequence[SpokenWord]]) -> list[list[str]]:
    return [[each.word for each in words] for words in spoken]


def letter_lexicon(transcripts: Transcripts) -> Lexicon | None:
    """Each word pronounced as it is spelled; None if there is no word."""
    words = sorted({fold(word) for words in transcripts for word in words})
    entries = {word: letters for word in words if (letters := pronounce_by_letters(word))}
    return Lexicon(entries, keep_stress=True) if entries else None


def suits_whole_words(transcripts: Transcripts) -> bool:
    """Whether there are few enough words, or enough examples of each, for a model of each."""
    counts = list(Counter(fold(word) for words in transcripts for word in words).values())
    is_rich = len(counts) <= MAX_WHOLE_WORDS and np.median(counts or [0]) >= _ENOUGH_EXAMPLES
    return bool(len(counts) <= _MANY_WORDS or is_rich)


@dataclass
class Vocabulary:
    """A lexicon that can guess the words it lacks. Without one, each word is a unit."""

    lexicon: Lexicon | None
    uses_letters: bool
    guesses: dict[str, str] = field(default_factory=dict)

    def knowing(self, words: Iterable[str], *, may_guess: bool) -> "Vocabulary":
        """This vocabulary with those of the words that it can pronounce."""
        if (lexicon := self.lexicon) is None:
            return self
        missing = {fold(word): word for word in dict.fromkeys(words) if word not in lexicon}
        wanted = [word for word in missing.values() if word[0] + word[-1] not in ("<>", "[]")]
        if self.uses_letters:
            found = [pronounce_by_letters(word, lexicon.phones) for word in wanted]
        elif wanted and may_guess and len(lexicon) >= LEAST_WORDS_TO_GUESS:
            found = self._pronunciation_model.predict(wanted).tolist()
        else:
            return self
        guesses = {word: phones for word, phones in zip(wanted, found, strict=True) if phones}
        return self.with_words(guesses, guesses) if guesses else self

    def with_words(self, entries: Any, guesses: dict[str, str] | None = None) -> "Vocabulary":
        if self.lexicon is None:
            raise ValueError("Whole-word models cannot take new words. Fit with a lexicon.")
        larger = copy.copy(self)  # which keeps a fitted pronunciation model
        larger.lexicon = self.lexicon.with_words(entries)
        larger.guesses = self.guesses | (guesses or {})
        return larger

    def pronunciations(self, words: Sequence[str]) -> Lexicon:
        """A lexicon of these words, which must all be known."""
        if unknown := [word for word in words if word not in (self.lexicon or ())]:
            raise ValueError(f"There is no pronunciation for {unknown[:5]}. Give their phones.")
        return (self.lexicon or Lexicon({})).subset(words)

    @property
    def phones(self) -> tuple[str, ...]:
        return () if self.lexicon is None else self.lexicon.phones

    def covers_most(self, transcripts: Transcripts) -> bool:
        """If not, it is for another language or spelling, and guesses would hide that."""
        counts = Counter(word for words in transcripts for word in words)
        known = sum(count for word, count in counts.items() if word in (self.lexicon or ()))
        return 2 * known >= counts.total()

    @cached_property
    def _pronunciation_model(self) -> PronunciationModel:
        assert self.lexicon is not None
        given = self.lexicon.subset(word for word in self.lexicon if word not in self.guesses)
        return PronunciationModel().fit(given)

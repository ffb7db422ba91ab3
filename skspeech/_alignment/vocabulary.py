"""The one reader of typed transcripts and of the ``lexicon`` parameter that goes with them."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from .._core.normalization import Normalizer, SpokenWord
from .._core.spelling import fold
from .._core.transcripts import check_count, transcript_texts
from ..language import Lexicon, PronunciationModel
from .letters import pronounce_by_letters
from .units import MAX_WHOLE_WORDS, Transcripts, Units, check_length, listing

# A smaller lexicon is a list of the words that matter, and could not teach how to read others.
LEAST_WORDS_TO_GUESS = 1000
# Whole-word models need some ten examples each, and are slow to train in their hundreds.
_MANY_WORDS, _ENOUGH_EXAMPLES = 200, 10


def is_letters(value: Any) -> bool:
    return isinstance(value, str) and value == "letters"


def read_training_text(
    y: Any,
    n_utterances: int,
    lexicon: Any,
    language: str | None = None,
    *,
    letters: bool = False,
    may_guess: bool = True,
) -> tuple[Transcripts, "Vocabulary"]:
    """The words of y, and how they are said, with a warning about those that cannot be.

    With ``letters``, words are never modelled whole.
    """
    given = None if lexicon is None or is_letters(lexicon) else Lexicon(lexicon)
    transcripts = words_of(read_transcripts(y, n_utterances, language, given))
    letters = given is None and (
        letters or is_letters(lexicon) or not _suits_whole_words(transcripts)
    )
    lexicon = letter_lexicon(transcripts) if letters else given
    vocabulary, words = Vocabulary(Units([], lexicon), letters, may_guess), [*chain(*transcripts)]
    # A lexicon that lacks most is for another language or spelling: guesses would hide that.
    if lexicon is not None and 2 * sum(word in lexicon for word in words) >= len(words):
        vocabulary = vocabulary.knowing(words)
    vocabulary.units = Units.for_training(transcripts, vocabulary.units.lexicon)
    return transcripts, vocabulary


def read_transcripts(
    y: Any, n_utterances: int, language: str | None, known: Any
) -> list[list[SpokenWord]]:
    """The spoken words of typed transcripts. Tokens among the ``known`` words stay as they are."""
    texts = transcript_texts(y, "y")
    check_count("y", len(texts), n_utterances)
    check_length(max((len(text.split()) for text in texts), default=0))
    return list(map(Normalizer(language, known or ()).spoken_words, texts))


def words_of(spoken: Sequence[Sequence[SpokenWord]]) -> list[list[str]]:
    return [[each.word for each in words] for words in spoken]


def letter_lexicon(transcripts: Transcripts) -> Lexicon | None:
    """Each word pronounced as it is spelled; None if there is no word."""
    words = sorted({fold(word) for words in transcripts for word in words})
    entries = {word: letters for word in words if (letters := pronounce_by_letters(word))}
    return Lexicon(entries, keep_stress=True) if entries else None


def _suits_whole_words(transcripts: Transcripts) -> bool:
    """Whether there are few enough words, or enough examples of each, for a model of each."""
    counts = list(Counter(fold(word) for words in transcripts for word in words).values())
    is_rich = len(counts) <= MAX_WHOLE_WORDS and np.median(counts or [0]) >= _ENOUGH_EXAMPLES
    return bool(len(counts) <= _MANY_WORDS or is_rich)


@dataclass
class Vocabulary:
    """Units and a lexicon that can guess the words it lacks. Without one, each word is a unit."""

    units: Units
    uses_letters: bool = False
    may_guess: bool = False
    guesses: dict[str, str] = field(default_factory=dict)

    def spoken_words(self, y: Any, count: int, language: str | None) -> list[list[SpokenWord]]:
        return read_transcripts(y, count, language, self.units.lexicon or set(self.units.names))

    def knowing(self, words: Iterable[str], *, roughly: bool = False) -> "Vocabulary":
        """This vocabulary with those of the words that it can pronounce.

        Leaving out a letter that was never trained is ``roughly`` right, which will do to align
        a word, but would make a keyword or a command stand for another.
        """
        if (lexicon := self.units.lexicon) is None:
            return self
        missing = {fold(word): word for word in dict.fromkeys(words) if word not in lexicon}
        wanted = [word for word in missing.values() if word[:1] + word[-1:] not in ("<>", "[]")]
        if self.uses_letters:
            found = [pronounce_by_letters(word, lexicon.phones, roughly=roughly) for word in wanted]
        elif wanted and self.may_guess and len(lexicon) >= LEAST_WORDS_TO_GUESS:
            found = self._pronunciation_model.predict(wanted).tolist()
        else:
            return self
        guesses = {word: phones for word, phones in zip(wanted, found, strict=True) if phones}
        return self._with(lexicon.with_words(guesses), guesses) if guesses else self

    def requiring(self, words: Sequence[str]) -> "Vocabulary":
        """This vocabulary with all the words, or an error."""
        larger = self.knowing(words)
        if unknown := [word for word in words if not larger.units.pronunciations(word)]:
            listed = listing([*map(repr, unknown)])
            raise ValueError(f"There is no pronunciation for {listed}. {self.remedy(unknown)}")
        return larger

    def remedy(self, words: Iterable[str]) -> str:
        """What to do about these words without a pronunciation."""
        if self.uses_letters:
            return "Only the letters of the training transcripts have models."
        usual = "Add them to the lexicon, or give their phones to add_words."
        return self.units.why_unknown(words) or usual

    def with_words(self, pronunciations: Any) -> "Vocabulary":
        if self.units.lexicon is None:
            raise ValueError("Whole-word models cannot take new words. Fit with a lexicon.")
        lexicon, names = self.units.lexicon.with_words(pronunciations), self.units.names
        if unknown := sorted(set(lexicon.phones) - set(names)):
            raise ValueError(f"The model has no phones {unknown}; it has {names[2:]}.")
        return self._with(lexicon, {})

    def _with(self, lexicon: Lexicon, guesses: dict[str, str]) -> "Vocabulary":
        larger = copy.copy(self)  # which keeps a fitted pronunciation model
        larger.units, larger.guesses = Units(self.units.names, lexicon), self.guesses | guesses
        return larger

    @cached_property
    def _pronunciation_model(self) -> PronunciationModel:
        lexicon = self.units.lexicon
        assert lexicon is not None
        given = lexicon.subset(word for word in lexicon if word not in self.guesses)
        return PronunciationModel().fit(given)

"""The units that have an HMM, and how words are made of them."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

from .._core.spelling import WordIndex, fold
from .._search.phones import GARBAGE, PhoneGraph, Pronunciation, transcript_graph
from ..language import Lexicon

Transcripts: TypeAlias = Sequence[Sequence[str]]

# The names of units SILENCE and GARBAGE.
SPECIAL_UNITS = ("<sil>", "<unk>")
MAX_WHOLE_WORDS = 2000
# A graph holds every pair of neighbours, so larger inventories (syllables) go without context.
MAX_PHONES_IN_CONTEXT = 250
MAX_TRANSCRIPT_WORDS = 50_000
_LISTED = 10


class Units:
    """Silence, garbage, and either a lexicon's phones or, without one, whole words."""

    def __init__(self, names: Sequence[str], lexicon: Lexicon | None) -> None:
        self.names = list(names)
        self.lexicon = lexicon

    @classmethod
    def for_training(cls, transcripts: Transcripts, lexicon: Lexicon | None) -> "Units":
        """The units for these transcripts, with a warning about words that the lexicon lacks."""
        counts = Counter(word for words in transcripts for word in words)
        if not counts:
            raise ValueError("The transcripts hold no words. Give what each utterance says as y.")
        if lexicon is None:
            spelled = spellings(transcripts)
            words = sorted(spelled[key] for key in spelled if key != SPECIAL_UNITS[GARBAGE])
            if len(words) > MAX_WHOLE_WORDS:
                raise ValueError(
                    f"The transcripts hold {len(words)} different words, and whole-word models "
                    f"serve at most {MAX_WHOLE_WORDS}. Pass a lexicon."
                )
            return cls([*SPECIAL_UNITS, *words], None)
        units = cls([*SPECIAL_UNITS, *lexicon.phones], lexicon)
        units.check_words(transcripts)
        return units

    @property
    def in_context(self) -> bool:
        """Whether a unit's states may depend on its neighbours."""
        return self.lexicon is not None and len(self.names) <= MAX_PHONES_IN_CONTEXT

    def pronunciations(self, word: str) -> list[Pronunciation]:
        """The ways to say a word; none if it is unknown."""
        if self.lexicon is None:
            return [(self._index[name],) for name in self._whole_words.find(word)[:1]]
        return [tuple(map(self._index.__getitem__, way)) for way in self.lexicon.get(word, ())]

    def why_unknown(self, words: Iterable[str]) -> str:
        """What keeps these words from being said, if it is more than a gap in a lexicon."""
        if self.lexicon is None:
            return "Whole-word models know only the words that they were trained on."
        return ""

    def phones_as_words(self, *phones: str) -> list[Pronunciation]:
        """Each of these phones that has a model, as a word of its own."""
        return [(self._index[phone],) for phone in phones if phone in self._index]

    def said_as(self, words: Iterable[str]) -> list[list[Pronunciation]]:
        """Each word's pronunciations, with garbage for an unknown word."""
        return [self.pronunciations(word) or [(GARBAGE,)] for word in words]

    def graph(self, *transcripts: Sequence[str]) -> PhoneGraph:
        """The graph of any one of these transcripts."""
        check_length(max(map(len, transcripts)))
        said = [self.said_as(words) for words in transcripts]
        return transcript_graph(said, in_context=self.in_context)

    def check_words(self, transcripts: Transcripts, *, strict: bool = True) -> None:
        """Warn about unknown words; if ``strict``, refuse transcripts that are mostly those."""
        counts = Counter(word for words in transcripts for word in words)
        unknown = Counter({word: n for word, n in counts.items() if not self.pronunciations(word)})
        if not unknown:
            return
        listed = listing([repr(word) for word, _ in unknown.most_common()])
        problem = (
            f"{unknown.total()} of the {counts.total()} words in the transcripts have no "
            f"pronunciation: {listed}."
        )
        if strict and 2 * unknown.total() > counts.total():
            raise ValueError(f"{problem} {self._likely_cause(unknown)}")
        why = self.why_unknown(unknown)
        warnings.warn(f"{problem} A garbage model stands in for them. {why}".strip(), stacklevel=4)

    def _likely_cause(self, unknown: Counter[str]) -> str:
        if (
            2 * sum(n for word, n in unknown.items() if any(map(str.isdigit, word)))
            > unknown.total()
        ):
            return (
                'Write numbers as words, or have them spelled out: give language="en" to the '
                "decoder, or to skspeech.language.normalize_text."
            )
        examples = ", ".join(map(repr, list(self.lexicon or self.names[2:])[:3]))
        return (
            f"The lexicon has words such as {examples}. Check that it is for this language and "
            'spelling, or do without it: lexicon="letters".'
        )

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name: unit for unit, name in enumerate(self.names) if unit > GARBAGE}

    @cached_property
    def _whole_words(self) -> WordIndex:
        return WordIndex(self._index)


def check_length(n_words: int) -> None:
    if n_words > MAX_TRANSCRIPT_WORDS:
        raise ValueError(
            f"A transcript has {n_words:,} words, and at most {MAX_TRANSCRIPT_WORDS:,} can be "
            "aligned at once. Cut the recording into parts."
        )


def spellings(transcripts: Iterable[Sequence[str]]) -> dict[str, str]:
    """The commonest spelling of each word, by its key."""
    chosen: dict[str, str] = {}
    for word, _ in Counter(word for words in transcripts for word in words).most_common():
        chosen.setdefault(fold(word), word)
    return chosen


def listing(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more

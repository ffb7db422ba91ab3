"""A lexicon and a language model, compiled for the search."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._alignment.aligner import StatePath
from .._alignment.letters import join_letters, letter_of
from .._alignment.units import Transcripts, spellings
from .._core.spelling import WordIndex, fold
from .._search.graph import Graph
from .._search.leaf_automaton import LeafAutomaton, make_leaf_automaton
from ..language import Lexicon
from ..language._automaton import Automaton
from ..language._trie import MARKS, ROOT, UNKNOWN
from ._acoustic_model import AcousticModel

if TYPE_CHECKING:
    from ._language import Language

# Training data with no pauses, or with nothing else, says little about other speech.
_PAUSE_RANGE = (0.1, 0.5)


@dataclass(frozen=True)
class WordCounts:
    """How often each of a word's several pronunciations is used, and a pause follows a word."""

    pronunciations: dict[str, list[int]] = field(default_factory=dict)
    pause_probability: float = 0.5

    @classmethod
    def of(
        cls, lexicon: Lexicon | None, transcripts: Transcripts, paths: Sequence[StatePath]
    ) -> "WordCounts":
        """Count in alignments. Without a lexicon, all pronunciations stay equally likely."""
        counts: dict[str, list[int]] = {}
        n_pauses = n_boundaries = 0
        for words, path in zip(transcripts, paths, strict=True):
            starts = path.word_visits()[1]
            n_pauses += int(np.sum(path.phones["word"][starts[1:] - 1] < 0))
            n_boundaries += len(starts[1:])
            for word, variant in zip(words, path.phones["variant"][starts], strict=True):
                if lexicon is not None and (n_ways := len(lexicon.get(word, ()))) > 1:
                    seen = counts.setdefault(fold(word), [])
                    seen += [0] * (n_ways - len(seen))
                    seen[variant] += 1
        return cls(counts, float(np.clip((n_pauses + 1) / (n_boundaries + 2), *_PAUSE_RANGE)))

    def log_weights(self, key: str, n_ways: int) -> Sequence[float]:
        """Each pronunciation's probability over that of the word's commonest."""
        if key not in self.pronunciations:
            return [0.0] * n_ways
        counts = np.array([*self.pronunciations[key], *[0] * n_ways][:n_ways]) + 1
        return np.log(counts / counts.max(initial=1)).tolist()


class Unknown(NamedTuple):
    """The log probability of a word outside the vocabulary, and of each token that spells it."""

    log_prob: float
    spelling_weight: float = 0.0


@dataclass(frozen=True)
class DecodingGraph:
    """A tree of all the words' states, and the language model in the order of its leaves."""

    states: Graph
    leaf_automaton: LeafAutomaton
    automaton: Automaton
    words: list[str]  # by the language model's ids, spelled for output
    vocabulary: set[str]  # the keys of those that can be said
    boosts: dict[int, float]  # the log factors on some of their probabilities, by id
    spells: bool  # whether those are the letters of words
    is_lower_case: bool  # whether most words are, as then a spelled word should be

    @classmethod
    def compile(cls, model: AcousticModel, language: "Language") -> "DecodingGraph":
        counts, spells, unknown = language.counts, language.spells, language.unknown
        extra, language_model = [*language.added_words, *language.boost], language.model
        if extra and language.takes_words:
            language_model = language_model.with_words(extra)  # type: ignore[attr-defined]
        trained, added = spellings(map(str.split, language.transcripts)), spellings([extra])
        boosts = {fold(word): math.log(factor) for word, factor in language.boost.items()}
        units, entries = model.units, list(language_model.vocabulary_)
        keys = [fold(word) for word in entries]
        boost_of = {index: boosts[key] for index, key in enumerate(keys) if key in boosts}
        leaves = []
        for index, word in enumerate(entries[len(MARKS) :], len(MARKS)):
            ways = (
                units.phones_as_words(letter_of(word)[0]) if spells else units.pronunciations(word)
            )
            weights = counts.log_weights(keys[index], len(ways))
            boost = boost_of.get(index, 0.0)
            leaves += [
                (way, index, weight + boost) for way, weight in zip(ways, weights, strict=True)
            ]
        automaton = language_model.automaton()
        if unknown is not None:
            leaves += [(way, UNKNOWN, 0.0) for way in model.unknown_ways()]
            is_unknown = automaton.arc_word == UNKNOWN
            automaton = automaton._replace(
                arc_log_prob=np.where(is_unknown, np.float32(unknown[0]), automaton.arc_log_prob),
                arc_next=np.where(is_unknown, np.int32(ROOT), automaton.arc_next),
            )
        if not leaves:
            raise ValueError("No word of the language model has a pronunciation.")
        leaves.sort()
        leaf_words = [index for _, index, _ in leaves]
        tree = model.word_tree(
            leaves,
            float(np.log(counts.pause_probability / (1 - counts.pause_probability))),
            np.array([letter_of(entries[index])[1] for index in leaf_words]) if spells else None,
            0.0 if unknown is None else unknown.spelling_weight,
        )
        case = _case_of(trained.values())
        words = entries if spells else _respell(entries, keys, added | trained, case)
        usual = [*trained.values()] or [w for w in words[len(MARKS) :] if fold(w) not in added]
        return cls(
            model.topology.expand(tree, for_alignment=False).graph,
            make_leaf_automaton(automaton, np.array(leaf_words)),
            automaton,
            words,
            {keys[index] for index in leaf_words},
            boost_of,
            spells,
            2 * sum(map(str.islower, usual)) > len(usual),
        )

    def read(self, ids: Sequence[int]) -> list[tuple[str, slice]]:
        """The words that the language model's ids stand for, and which of the ids each takes."""
        entries = [self.words[index] for index in ids]
        if self.spells:
            return list(join_letters(entries))
        return [(word, slice(index, index + 1)) for index, word in enumerate(entries)]


def _case_of(words: Iterable[str]) -> Callable[[str], str]:
    text = " ".join(word for word in words if word[0].isalpha())
    return str.upper if text.isupper() else str.lower if text.islower() else str


def _respell(
    vocabulary: Sequence[str],
    keys: Sequence[str],
    spellings: Mapping[str, str],
    change: Callable[[str], str],
) -> list[str]:
    """Words as the training transcripts spell them, or in their letter case if they keep one.

    Words that the model tells apart by case alone stay as they are.
    """
    ambiguous = {key for key, count in Counter(keys).items() if count > 1 and change is str}
    # Equal keys find most words; the index finds those that lose letters in capitals.
    index = WordIndex(set(spellings.values()))
    is_plain = all(map(str.isascii, [*spellings.values(), *vocabulary]))
    find = (lambda word: ()) if is_plain else index.find
    return [
        word if key in ambiguous else spellings.get(key) or (*find(word), change(word))[0]
        for word, key in zip(vocabulary, keys, strict=True)
    ]

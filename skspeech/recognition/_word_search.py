"""A vocabulary and a language model, compiled for the search."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._core.spans import Span
from .._core.transcripts import fold
from .._core.types import Floats
from .._search.expansion import expand
from .._search.grammar import make_grammar
from .._search.lattice import Lattice, Word
from .._search.paths import Paths, search
from .._search.phones import lexical_tree
from ..language import NGramLanguageModel
from ..language._automaton import build_automaton
from ..language._trie import MARKS
from ._acoustics import Scores
from ._results import Hypothesis
from ._states import StateModel

# Paths this far behind, as a share of the beam, count for confidences and alternatives.
_LATTICE_SHARE = 0.6
# Below this weight a beam in the language model's units would starve the acoustic search.
_LEAST_BEAM_WEIGHT = 4.0


@dataclass(frozen=True)
class Settings:
    """What steers a search. The beam is in the language model's units."""

    lm_weight: float
    word_penalty: float
    beam: float
    max_active: int

    @property
    def scale(self) -> float:
        """Path scores per unit of log probability."""
        return max(self.lm_weight, _LEAST_BEAM_WEIGHT)

    def narrowed(self) -> "Settings":
        """For a quicker pass, whose words are only a means to an end."""
        return replace(self, beam=0.8 * self.beam, max_active=-(-self.max_active // 2))


class WordSearch:
    """Decodes blocks of state scores. It holds only arrays, and never changes."""

    def __init__(
        self,
        states: StateModel,
        model: NGramLanguageModel,
        *,
        spellings: Mapping[str, str],
        pronunciation_counts: Mapping[str, Sequence[int]],
        pause_probability: float,
    ) -> None:
        units, tying, self._stay = states.units, states.tying, states.stay
        self._automaton = build_automaton(model)
        self._spelled = _respell(model.vocabulary_, spellings)
        leaves = []
        for index, word in enumerate(self._spelled[len(MARKS) :], len(MARKS)):
            ways = units.pronunciations(word)
            counts = [*pronunciation_counts.get(fold(word), ()), *[0] * len(ways)][: len(ways)]
            for way, count in zip(ways, counts, strict=True):
                leaves.append((way, index, float(np.log((count + 1) / (max(counts) + 1)))))
        if not leaves:
            raise ValueError("No word of the language model has a pronunciation.")
        self.vocabulary = {fold(self._spelled[index]) for _, index, _ in leaves}
        leaves.sort()
        odds = float(np.log(pause_probability / (1 - pause_probability)))
        tree = lexical_tree(leaves, in_context=units.in_context, pause_weight=odds)
        self._graph = expand(
            tree, tying.n_states, tying, min_frames=states.min_frames, for_alignment=False
        ).graph
        self._grammar = make_grammar(self._automaton, np.array([index for _, index, _ in leaves]))

    def words(self, settings: Settings, scores: Scores) -> list[str]:
        """The best word sequence."""
        paths = self._search(scores(), settings, 0.0)
        labels = self._graph.nodes["label"][paths.best()["node"]]
        return [self._spelled[label - 1] for label in labels[labels > 0]]

    def hypothesis(
        self, settings: Settings, rate: float, n_best: int, scores: Scores
    ) -> Hypothesis:
        """The best words with times, scores and confidences, and the alternatives."""
        paths = self._search(scores(), settings, _LATTICE_SHARE * settings.beam * settings.scale)
        lattice = Lattice(paths, self._graph)
        results = []
        for words, score in lattice.n_best(n_best):
            confidences = lattice.confidences(words, 1 / settings.scale)
            spans = [
                Span(self._spelled[word.word], word.start / rate, word.end / rate, confidence)
                for word, confidence in zip(words, confidences, strict=True)
            ]
            results.append(self._scored(spans, words, score, settings, bool(paths.ends)))
        return replace(results[0], alternatives=results[1:])

    def _search(self, blocks: Iterable[Floats], settings: Settings, lattice_beam: float) -> Paths:
        return search(
            self._graph,
            blocks,
            self._stay,
            self._grammar,
            beam=settings.beam * settings.scale,
            max_active=settings.max_active,
            lattice_beam=lattice_beam,
            lm_weight=settings.lm_weight,
            word_penalty=settings.word_penalty,
        )

    def _scored(
        self, spans: list[Span], words: list[Word], score: float, settings: Settings, complete: bool
    ) -> Hypothesis:
        state, lm_scores = self._automaton.start, []
        for word in words:
            log_probability, state = self._automaton.step(state, word.word)
            lm_scores.append(log_probability)
        lm_score = sum(lm_scores) + complete * float(self._automaton.final_log_prob[state])
        return Hypothesis(
            spans,
            score,
            score - settings.lm_weight * lm_score + settings.word_penalty * len(words),
            lm_score,
            [
                word.score - settings.lm_weight * each + settings.word_penalty
                for word, each in zip(words, lm_scores, strict=True)
            ],
            lm_scores,
            complete,
        )


def _respell(vocabulary: Sequence[str], spellings: Mapping[str, str]) -> list[str]:
    """Words as the training transcripts spell them, or in their letter case if they keep one.

    Words that the model tells apart by case alone stay as they are.
    """
    trained = " ".join(word for word in spellings.values() if word[0].isalpha())
    change = str.upper if trained.isupper() else str.lower if trained.islower() else str
    keys = [fold(word) for word in vocabulary]
    ambiguous = {key for key, count in Counter(keys).items() if count > 1 and change is str}
    return [
        word if key in ambiguous else spellings.get(key) or change(word)
        for word, key in zip(vocabulary, keys, strict=True)
    ]

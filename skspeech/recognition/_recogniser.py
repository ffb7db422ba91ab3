"""The recogniser: an acoustic model and a language, which decode, align and spot."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from .._alignment.units import Transcripts, Units
from .._alignment.vocabulary import letter_lexicon, words_of
from .._core.normalization import SpokenWord
from .._core.sequences import Sequences
from .._core.spans import Span
from .._core.spelling import fold
from .._core.types import Floats
from .._search.lattice import Lattice, Word
from .._search.paths import Paths, search
from ..language._trie import UNKNOWN
from ._acoustic_model import TRAINING_BEAM, AcousticModel, SearchSettings
from ._confidence import ConfidenceModel, Evidence
from ._decoding_graph import DecodingGraph
from ._forced_alignment import align_with_gaps
from ._keywords import find_keywords
from ._language import Language
from ._results import Alignment, Hypothesis
from ._scorer import Scores

Model = TypeVar("Model", bound=AcousticModel)

# Paths this far behind, as a share of the beam, count for confidences and alternatives.
_LATTICE_SHARE = 0.6


class Sentence(NamedTuple):
    """Words, and the parts of their score that no weight has touched."""

    words: list[str]
    acoustic_score: float
    lm_score: float
    n_penalties: int


class _Heard(NamedTuple):
    """A word, which of the search's words make it up, its rows, and its spelling's probability."""

    text: str
    part: slice
    start: int
    end: int
    sureness: float


@dataclass(frozen=True)
class Recogniser(Generic[Model]):
    """Finds the words in frames. It never changes, so threads may share it."""

    model: Model
    language: Language
    settings: SearchSettings
    confidence: ConfidenceModel

    @property
    def graph(self) -> DecodingGraph:
        return self.language.graph(self._searched)

    def with_settings(self, **changes: Any) -> Self:
        return replace(self, settings=replace(self.settings, **changes))

    def first_pass(self) -> Self:
        """A quicker one, whose words are only a means to an end."""
        beam, max_active = 0.8 * self.settings.beam, -(-self.settings.max_active // 2)
        return self.with_settings(beam=beam, max_active=max_active)

    def transcribe(self, frames: Sequences) -> list[list[str]]:
        """Each utterance's best words."""
        return self._map(self._best_words, frames)

    def sentences(self, frames: Sequences, n_best: int) -> list[list[Sentence]]:
        """Each utterance's best sentences, to be ranked again under other weights."""
        return self._map(partial(self._sentences, n_best), frames)

    def evidence(self, frames: Sequences) -> list[Evidence]:
        """What speaks for each utterance's best words, to calibrate confidences with."""
        return self._map(lambda scores: self._readings(1.0, 1, scores)[0][1], frames)

    def decode(self, frames: Sequences, n_best: int = 1) -> list[Hypothesis]:
        """Each utterance's best words with times, scores and confidences, and the alternatives."""
        return self._map(partial(self._timed_hypothesis, frames.rate or 1.0, n_best), frames)

    def align(self, frames: Sequences, spoken: Sequence[Sequence[SpokenWord]]) -> list[Alignment]:
        """Where the words are said. This needs no language model."""
        words = words_of(spoken)
        units = self.language.vocabulary.knowing(chain(*words), roughly=True).units
        units.check_words(words, strict=False)
        return align_with_gaps(replace(self.model, units=units), self.confidence, frames, spoken)

    def spot(self, frames: Sequences, phrases: Transcripts, labels: list[str]) -> list[list[Span]]:
        """Each place where one of the phrases may be said, under its label."""
        spotter = replace(self, language=self.language.spotting(phrases)).with_settings(rejection=0)
        spotter = spotter.first_pass()
        found = spotter._map(partial(spotter._hypothesis, frames.rate or 1.0, 1), frames)
        return [find_keywords(each.words, phrases, labels) for each in found]

    @cached_property
    def _searched(self) -> Model:
        return self.model.subsampled()

    def _map(self, function: Callable[[Scores], Any], frames: Sequences) -> list[Any]:
        self.language.graph(self._searched)  # so that the threads do not each compile it
        return self._searched.scorer.map(function, frames)

    def _search(self, scores: Scores, *, lattice: bool) -> Paths:
        settings = self.settings
        return search(
            self.graph.states,
            scores.blocks,
            self._searched.topology.self_loops,
            self.graph.leaf_automaton,
            beam=settings.beam * settings.scale,
            max_active=settings.max_active,
            lattice_beam=lattice * _LATTICE_SHARE * settings.beam * settings.scale,
            lm_weight=settings.lm_weight,
            word_penalty=settings.word_penalty,
        )

    def _read(self, words: list[Word], scores: Scores) -> Iterator[_Heard]:
        for text, part in self.graph.read([word.word for word in words]):
            start, end, sureness = words[part.start].start, words[part.stop - 1].end, 1.0
            if words[part.start].word == UNKNOWN:
                text, end, sureness = scores.spell(start, end)
                text = text.lower() if self.graph.is_lower_case and text.isupper() else text
            if text:
                yield _Heard(text, part, start, end, sureness)

    def _best_words(self, scores: Scores) -> list[str]:
        if self.settings.rejection or self.language.is_closed or not scores.has_sound:
            return self._hypothesis(1.0, 1, scores).text.split()
        [(words, _)] = Lattice(self._search(scores, lattice=False), self.graph.states).n_best(1)
        return [text for text, *_ in self._read(words, scores)]

    def _sentences(self, n_best: int, scores: Scores) -> list[Sentence]:
        if not scores.has_sound:
            return [Sentence([], 0.0, 0.0, 0)]
        paths = self._search(scores, lattice=True)
        sentences = []
        for words, score in Lattice(paths, self.graph.states).n_best(n_best):
            lm_score = sum(self._lm_scores(words, bool(paths.ends)))
            text = [text for text, *_ in self._read(words, scores)]
            acoustic_score = self._acoustic_part(score, lm_score, len(words))
            sentences.append(Sentence(text, acoustic_score, lm_score, len(words)))
        return sentences

    def _timed_hypothesis(self, rate: float, n_best: int, scores: Scores) -> Hypothesis:
        """Long rows give coarse times, so the best words are aligned to every frame."""
        found, model = self._hypothesis(rate, n_best, scores), self.model
        words, step = [word.label for word in found.words], self._searched.scorer.subsampling
        if step == 1 or not words:
            return found
        if self.graph.spells:
            model = replace(model, units=Units(model.units.names, letter_lexicon([words])))
        if (path := model.align_scores(TRAINING_BEAM, scores, words, step)) is None:
            return found
        times = (path.edges() / rate).tolist()
        visits = zip(found.words, *path.word_visits()[1:], strict=True)
        return replace(
            found, words=[w._replace(start=times[a], end=times[b]) for w, a, b in visits]
        )

    def _hypothesis(self, rate: float, n_best: int, scores: Scores) -> Hypothesis:
        results: list[Hypothesis] = []
        least = self.settings.rejection
        for result, evidence in self._readings(rate, n_best, scores):
            is_rejected = result.words and self.confidence.probability_of_words(evidence) < least
            if is_rejected or (self.language.is_closed and not result.complete):
                break
            if any(each.text == result.text for each in results):  # a known word can be spelled too
                continue
            pairs = zip(result.words, self.confidence.confidences(evidence).tolist(), strict=True)
            results.append(replace(result, words=[Span(*word[:3], each) for word, each in pairs]))
        return replace(results[0], alternatives=results[1:]) if results else Hypothesis([])

    def _readings(
        self, rate: float, n_best: int, scores: Scores
    ) -> list[tuple[Hypothesis, Evidence]]:
        """The best sentences, each with the evidence for its words."""
        if not scores.has_sound:
            return [(Hypothesis([]), Evidence([], *np.empty((4, 0))))]
        scorer, fillers, pauses = self._searched.scorer, [], []

        def watched() -> Iterator[Floats]:
            for block in scores.blocks:
                fillers.append(scorer.filler(block))
                pauses.append(block[:, : self.model.topology.n_silent].max(axis=1))
                yield block

        paths = self._search(replace(scores, blocks=watched()), lattice=True)
        filler = np.concatenate([[0.0], *fillers]).cumsum()  # its score up to each row
        step, lattice, readings = scorer.subsampling, Lattice(paths, self.graph.states), []
        # The detector and the model must agree on speech: each takes some other sounds for it.
        is_pause = self.confidence.log_odds(np.diff(filler) - np.concatenate(pauses), step) > 0
        is_speech, times = scores.speech[scores.starts[:-1]] & ~is_pause, scores.edges / rate
        scale = 1 / self.settings.scale
        for words, score in lattice.n_best(n_best):
            lm_scores = self._lm_scores(words, bool(paths.ends))
            acoustic_score = self._acoustic_part(score, sum(lm_scores), len(words))
            result = Hypothesis(
                [], score, acoustic_score, sum(lm_scores), complete=bool(paths.ends)
            )
            measures, n_left_over = [], is_speech.sum()
            for text, part, start, end, sureness in self._read(words, scores):
                own, lm_score = words[part], sum(lm_scores[part])
                acoustic = self._acoustic_part(sum(word.score for word in own), lm_score, len(own))
                result.words.append(Span(text, float(times[start]), float(times[end])))
                result.word_acoustic_scores.append(acoustic)
                result.word_lm_scores.append(lm_score)
                share = sureness * math.prod(lattice.confidences(own, scale))
                if self.language.unknown and own[0].word != UNKNOWN:
                    spelled, _, sureness = scores.spell(start, end)
                    if fold(spelled) == fold(text):  # then the unknown word is no rival
                        share += (
                            sureness
                            * lattice.confidences([own[0]._replace(word=UNKNOWN)], scale)[0]
                        )
                deficit = filler[own[-1].end] - filler[start] - acoustic
                size = self.model.size(text, (end - start) * step)
                measures.append((share, deficit, size, lm_score))
                n_left_over -= is_speech[start:end].sum()
            shares, deficits, n_frames, own_lm_scores = np.reshape(measures, (-1, 4)).T
            evidence = Evidence(
                result.text.split(), shares, deficits, n_frames, own_lm_scores, step * n_left_over
            )
            readings.append((result, evidence))
        return readings

    def _lm_scores(self, words: list[Word], complete: bool) -> list[float]:
        """Each word's log probability with its boost, and then that of the sentence's end."""
        automaton, scores = self.graph.automaton, []
        state = automaton.start
        for word in words:
            score, state = automaton.step(state, word.word)
            scores.append(score + self.graph.boosts.get(word.word, 0.0))
        return [*scores, float(automaton.final_log_prob[state]) if complete else 0.0]

    def _acoustic_part(self, score: float, lm_score: float, n_words: int) -> float:
        return score - self.settings.lm_weight * lm_score + self.settings.word_penalty * n_words

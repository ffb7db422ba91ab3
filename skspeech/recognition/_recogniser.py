"""The recogniser: an acoustic model, a lexicon and a language model."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._alignment.pauses import mark_speech, speech_mask
from .._alignment.units import Units
from .._alignment.vocabulary import letter_lexicon
from .._core.params import check_integer, check_number
from .._core.sequences import Sequences
from .._core.spans import Span
from .._core.types import Array, Floats
from .._search.lattice import Lattice, Word
from .._search.paths import Paths, search
from .._search.phones import SILENCE
from ._acoustic_model import TRAINING_BEAM, AcousticModel
from ._confidence import ConfidenceModel, Evidence, filler_scores
from ._decoding_graph import DecodingGraph
from ._forced_alignment import align_transcripts
from ._results import Hypothesis
from ._scorer import Scorer, Scores

# Paths this far behind, as a share of the beam, count for confidences and alternatives.
_LATTICE_SHARE = 0.6
# Below this weight a beam in the language model's units would starve the acoustic search.
_LEAST_BEAM_WEIGHT = 4.0


@dataclass(frozen=True)
class SearchSettings:
    """What steers a search. The beam is in the language model's units."""

    lm_weight: float
    word_penalty: float
    beam: float
    max_active: int
    rejection: float

    def __post_init__(self) -> None:
        check_number("lm_weight", self.lm_weight, at_least=0, at_most=1e4)
        check_number("word_penalty", self.word_penalty, at_least=-1e6, at_most=1e6)
        check_number("beam", self.beam, above=0)
        check_integer("max_active", self.max_active, at_least=1)
        check_number("rejection", self.rejection, at_least=0, at_most=1)

    @property
    def scale(self) -> float:
        """Path scores per unit of log probability."""
        return max(self.lm_weight, _LEAST_BEAM_WEIGHT)


class Sentence(NamedTuple):
    """Words, and the parts of their score that no weight has touched."""

    words: list[str]
    acoustic_score: float
    lm_score: float
    n_penalties: int


@dataclass(frozen=True)
class Recogniser:
    """Finds the words in frames. It never changes, so threads may share it."""

    model: AcousticModel
    graph: DecodingGraph
    settings: SearchSettings
    confidence: ConfidenceModel

    def with_settings(self, **changes: float) -> "Recogniser":
        return replace(self, settings=replace(self.settings, **changes))  # type: ignore[arg-type]

    def first_pass(self) -> "Recogniser":
        """A quicker one, whose words are only a means to an end."""
        beam, max_active = 0.8 * self.settings.beam, -(-self.settings.max_active // 2)
        return self.with_settings(beam=beam, max_active=max_active)

    def transcribe(self, frames: Sequences) -> list[list[str]]:
        """Each utterance's best words."""
        return self._map(self._best_words, frames)

    def sentences(self, frames: Sequences, n_best: int) -> list[list[Sentence]]:
        """Each utterance's best sentences, to be ranked again under other weights."""
        return self._scorer.map(partial(self._sentences, n_best), frames)

    def evidence(self, frames: Sequences) -> list[Evidence]:
        """What speaks for each utterance's best words, to calibrate confidences with."""
        return self._map(lambda *given: self._readings(1.0, 1, *given)[0][1], frames)

    def decode(self, frames: Sequences, n_best: int = 1, *, fine: bool = True) -> list[Hypothesis]:
        """Each utterance's best words with times, scores and confidences, and the alternatives."""
        assert frames.rate is not None
        found = self._map(partial(self._hypothesis, frames.rate, n_best), frames)
        return (
            self._with_fine_times(found, frames) if fine and self._scorer.subsampling > 1 else found
        )

    @property
    def _scorer(self) -> Scorer:
        return self.model.subsampled().scorer

    def _map(self, function: Callable[[Scores, Array], Any], frames: Sequences) -> list[Any]:
        """Call a function with each utterance's scores, and a mask of its frames of speech."""
        marked = mark_speech(frames, self._scorer.speech_threshold)
        speech = [speech_mask(marked, index) for index in range(len(frames))]
        return self._scorer.map(function, frames, speech)

    def _search(self, scores: Scores, *, lattice: bool) -> Paths:
        settings = self.settings
        return search(
            self.graph.states,
            scores.blocks,
            self.model.subsampled().self_loops,
            self.graph.leaf_automaton,
            beam=settings.beam * settings.scale,
            max_active=settings.max_active,
            lattice_beam=lattice * _LATTICE_SHARE * settings.beam * settings.scale,
            lm_weight=settings.lm_weight,
            word_penalty=settings.word_penalty,
        )

    def _best_words(self, scores: Scores, speech: Array) -> list[str]:
        if self.settings.rejection or self.graph.is_closed or not scores.has_sound:
            return self._hypothesis(1.0, 1, scores, speech).text.split()
        labels = self.graph.states.nodes["label"][
            self._search(scores, lattice=False).best()["node"]
        ]
        return [word for word, _ in self.graph.read(labels[labels > 0] - 1)]

    def _sentences(self, n_best: int, scores: Scores) -> list[Sentence]:
        if not scores.has_sound:
            return [Sentence([], 0.0, 0.0, 0)]
        paths = self._search(scores, lattice=True)
        sentences = []
        for words, score in Lattice(paths, self.graph.states).n_best(n_best):
            lm_score = sum(self._lm_scores(words, bool(paths.ends)))
            text = [word for word, _ in self.graph.read([word.word for word in words])]
            acoustic_score = self._acoustic_part(score, lm_score, len(words))
            sentences.append(Sentence(text, acoustic_score, lm_score, len(words)))
        return sentences

    def _hypothesis(self, rate: float, n_best: int, scores: Scores, speech: Array) -> Hypothesis:
        results, least = [], self.settings.rejection
        for result, evidence in self._readings(rate, n_best, scores, speech):
            is_rejected = result.words and self.confidence.probability_of_words(evidence) < least
            if is_rejected or (self.graph.is_closed and not result.complete):
                break
            pairs = zip(result.words, self.confidence.confidences(evidence).tolist(), strict=True)
            results.append(replace(result, words=[Span(*word[:3], each) for word, each in pairs]))
        return replace(results[0], alternatives=results[1:]) if results else Hypothesis([])

    def _readings(
        self, rate: float, n_best: int, scores: Scores, speech: Array
    ) -> list[tuple[Hypothesis, Evidence]]:
        """The best sentences, each with the evidence for its words."""
        if not scores.has_sound:
            return [(Hypothesis([]), Evidence([], *np.empty((4, 0))))]
        scorer, fillers, pauses = self._scorer, [], []

        def watched() -> Iterator[Floats]:
            for block in scores.blocks:
                fillers.append(filler_scores(scorer, block))
                pauses.append(block[:, : scorer.tying.n_states[SILENCE]].max(axis=1))
                yield block

        paths = self._search(replace(scores, blocks=watched()), lattice=True)
        filler = np.concatenate([[0.0], *fillers]).cumsum()  # its score up to each row
        step, lattice, readings = scorer.subsampling, Lattice(paths, self.graph.states), []
        # The detector and the model must agree on speech: each takes some other sounds for it.
        is_pause = self.confidence.log_odds(np.diff(filler) - np.concatenate(pauses), step) > 0
        is_speech = speech[::step] & ~is_pause
        for words, score in lattice.n_best(n_best):
            lm_scores = self._lm_scores(words, bool(paths.ends))
            acoustic_score = self._acoustic_part(score, sum(lm_scores), len(words))
            result = Hypothesis(
                [], score, acoustic_score, sum(lm_scores), complete=bool(paths.ends)
            )
            measures, n_left_over = [], is_speech.sum()
            for text, part in self.graph.read([word.word for word in words]):
                own, lm_score = words[part], sum(lm_scores[part])
                start, end = own[0].start, own[-1].end
                acoustic = self._acoustic_part(sum(word.score for word in own), lm_score, len(own))
                result.words.append(Span(text, start * step / rate, end * step / rate))
                result.word_acoustic_scores.append(acoustic)
                result.word_lm_scores.append(lm_score)
                share = math.prod(lattice.confidences(own, 1 / self.settings.scale))
                deficit = filler[end] - filler[start] - acoustic
                measures.append((share, deficit, (end - start) * step, lm_score))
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

    def _with_fine_times(self, found: list[Hypothesis], frames: Sequences) -> list[Hypothesis]:
        """A search of subsampled scores gives coarse times, so align its words to every frame."""
        model, transcripts = self.model, [[word.label for word in each.words] for each in found]
        if self.graph.spells:
            model = replace(model, units=Units(model.units.names, letter_lexicon(transcripts)))
        alignments = align_transcripts(model, frames, transcripts, TRAINING_BEAM)
        for index, (coarse, fine) in enumerate(zip(found, alignments, strict=True)):
            if fine.error is None:
                pairs = zip(fine.words, coarse.words, strict=True)
                words = [Span(*span[:3], word.confidence) for span, word in pairs]
                found[index] = replace(coarse, words=words)
        return found

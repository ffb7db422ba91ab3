"""The recogniser: an acoustic model, a lexicon and a language model."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from .._alignment.units import Units
from .._core.sequences import Sequences
from .._core.spans import Span
from .._search.lattice import Lattice, Word
from .._search.paths import Paths, search
from ._acoustic_model import TRAINING_BEAM, AcousticModel
from ._decoding_graph import DecodingGraph
from ._forced_alignment import align_transcripts
from ._results import Hypothesis
from ._scorer import Scores
from ._vocabulary import letter_lexicon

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

    def with_settings(self, **changes: float) -> "Recogniser":
        return replace(self, settings=replace(self.settings, **changes))  # type: ignore[arg-type]

    def first_pass(self) -> "Recogniser":
        """A quicker one, whose words are only a means to an end."""
        beam, max_active = 0.8 * self.settings.beam, -(-self.settings.max_active // 2)
        return self.with_settings(beam=beam, max_active=max_active)

    def transcribe(self, frames: Sequences) -> list[list[str]]:
        """Each utterance's best words."""
        return self.model.subsampled().scorer.map(self._best_words, frames)

    def sentences(self, frames: Sequences, n_best: int) -> list[list[Sentence]]:
        """Each utterance's best sentences, to be ranked again under other weights."""
        return self.model.subsampled().scorer.map(partial(self._sentences, n_best), frames)

    def decode(self, frames: Sequences, n_best: int) -> list[Hypothesis]:
        """Each utterance's best words with times, scores and confidences, and the alternatives."""
        assert frames.rate is not None
        scorer = self.model.subsampled().scorer
        found = scorer.map(
            partial(self._hypothesis, frames.rate / scorer.subsampling, n_best), frames
        )
        return found if scorer.subsampling == 1 else self._with_fine_times(found, frames)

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

    def _best_words(self, scores: Scores) -> list[str]:
        if not scores.has_speech:
            return []
        labels = self.graph.states.nodes["label"][
            self._search(scores, lattice=False).best()["node"]
        ]
        return [word for word, _ in self.graph.read(labels[labels > 0] - 1)]

    def _sentences(self, n_best: int, scores: Scores) -> list[Sentence]:
        if not scores.has_speech:
            return [Sentence([], 0.0, 0.0, 0)]
        paths = self._search(scores, lattice=True)
        sentences = []
        for words, score in Lattice(paths, self.graph.states).n_best(n_best):
            lm_score = sum(self._lm_scores(words, bool(paths.ends)))
            text = [word for word, _ in self.graph.read([word.word for word in words])]
            acoustic_score = self._acoustic_part(score, lm_score, len(words))
            sentences.append(Sentence(text, acoustic_score, lm_score, len(words)))
        return sentences

    def _hypothesis(self, rate: float, n_best: int, scores: Scores) -> Hypothesis:
        if not scores.has_speech:
            return Hypothesis([])
        paths = self._search(scores, lattice=True)
        lattice, results = Lattice(paths, self.graph.states), []
        for words, score in lattice.n_best(n_best):
            lm_scores = self._lm_scores(words, bool(paths.ends))
            confidences = lattice.confidences(words, 1 / self.settings.scale)
            total = sum(lm_scores)
            acoustic_score = self._acoustic_part(score, total, len(words))
            result = Hypothesis([], score, acoustic_score, total, complete=bool(paths.ends))
            for text, part in self.graph.read([word.word for word in words]):
                own, lm_score = words[part], sum(lm_scores[part])
                start, end = own[0].start / rate, own[-1].end / rate
                result.words.append(Span(text, start, end, math.prod(confidences[part])))
                gain = sum(word.score for word in own)
                result.word_acoustic_scores.append(self._acoustic_part(gain, lm_score, len(own)))
                result.word_lm_scores.append(lm_score)
            results.append(result)
        return replace(results[0], alternatives=results[1:])

    def _lm_scores(self, words: list[Word], complete: bool) -> list[float]:
        """Each word's log probability, and then that of the sentence's end."""
        automaton, scores = self.graph.automaton, []
        state = automaton.start
        for word in words:
            score, state = automaton.step(state, word.word)
            scores.append(score)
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

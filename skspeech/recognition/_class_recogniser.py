"""The recogniser of one phrase among a few, each of which is scored exactly."""

from dataclasses import dataclass

import numpy as np

from .._alignment.aligner import Aligner
from .._alignment.pauses import mark_speech
from .._alignment.units import Transcripts
from .._core.sequences import Sequences
from .._core.types import Array
from .._search.paths import search
from ._hybrid_model import HybridModel
from ._scorer import Scores


@dataclass(frozen=True)
class ClassRecogniser:
    """An acoustic model, and a graph with an end for each class's phrase."""

    model: HybridModel
    phrases: Transcripts
    aligner: Aligner
    least_frames: int  # in which every phrase can be said

    @classmethod
    def compile(cls, model: HybridModel, phrases: Transcripts) -> "ClassRecogniser":
        aligner = Aligner.of(model.topology, model.units.graph(*phrases))
        return cls(model, phrases, aligner, max(map(model.least_frames, phrases)))

    def first_pass(self) -> "ClassRecogniser":
        return self

    def transcribe(self, frames: Sequences) -> Transcripts:
        """Each utterance's best phrase."""
        return [self.phrases[best] for best in self.path_scores(frames).argmax(axis=1)]

    def path_scores(self, frames: Sequences) -> Array:
        """The score of each phrase's best path, of shape (n_utterances, n_classes)."""
        # Each utterance holds some class, even where no speech was found in it.
        marked = mark_speech(frames, self.model.scorer.speech_threshold, [["word"]] * len(frames))
        return np.array(self.model.scorer.map(self._path_scores, marked))

    def _path_scores(self, scores: Scores) -> Array:
        # A very short utterance is slowed down until every class has a path.
        slowing, used = -(-self.least_frames // scores.n_rows), self.aligner.used
        blocks = (block[:, used].repeat(slowing, axis=0) for block in scores.blocks)
        ends = search(self.aligner.states.graph, blocks, self.model.topology.self_loops[used]).ends
        return np.array([ends[node] for node in sorted(ends)]) / slowing

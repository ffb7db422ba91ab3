"""All that a recogniser needs of an acoustic model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from .._alignment.aligner import Aligner, StatePath
from .._alignment.pauses import mark_speech
from .._alignment.topology import Topology
from .._alignment.units import Transcripts, Units
from .._core.activity import ANY_SOUND
from .._core.params import check_integer, check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._search.lexical_tree import Leaves
from .._search.phones import SILENCE, PhoneGraph, Pronunciation
from ._scorer import Scorer, Scores

# Training and adaptation try this beam first, since they need not be exact.
TRAINING_BEAM = 150.0


@dataclass(frozen=True)
class SearchSettings:
    """What steers a search. The beam is in the language model's units."""

    lm_weight: float = 1.0
    word_penalty: float = 0.0
    beam: float = 12.0
    max_active: int = 500
    rejection: float = 0.0
    # Below this weight a beam in the language model's units would starve the acoustic search.
    least_scale: float = 4.0

    def __post_init__(self) -> None:
        check_number("lm_weight", self.lm_weight, at_least=0, at_most=1e4)
        check_number("word_penalty", self.word_penalty, at_least=-1e6, at_most=1e6)
        check_number("beam", self.beam, above=0)
        check_integer("max_active", self.max_active, at_least=1)
        check_number("rejection", self.rejection, at_least=0, at_most=1)

    @property
    def scale(self) -> float:
        """Path scores per unit of log probability."""
        return max(self.lm_weight, self.least_scale)


@dataclass(frozen=True)
class AcousticModel(ABC):
    """How units sound. The two kinds are tied HMM states, and CTC tokens with a blank."""

    units: Units
    topology: Topology
    scorer: Scorer

    @abstractmethod
    def usual_settings(self, n_words: int, *, is_closed: bool) -> SearchSettings:
        """The narrowest search of such a vocabulary that cost no accuracy on development data."""

    @abstractmethod
    def word_tree(
        self, leaves: Leaves, pause_weight: float, positions: Array | None, spelling_weight: float
    ) -> PhoneGraph:
        """Any sequence of these words. A spelled word has ``spelling_weight`` for each token."""

    @abstractmethod
    def unknown_ways(self) -> list[Pronunciation]:
        """The pronunciations with which ``<unk>`` can follow any speech."""

    @abstractmethod
    def best_score(self, columns: Array, rows: Floats) -> float:
        """The score of these rows as a word whose path visits these columns."""

    @abstractmethod
    def usual_frames(self, words: Sequence[str]) -> float:
        """About how many frames these words take."""

    def size(self, text: str, n_frames: int) -> int:
        """What the deficit of a word is divided by, to be set against others."""
        return n_frames

    def sizes(self, path: StatePath) -> Array:
        """The same for each visit of a path."""
        return path.lengths

    def is_trained(self, columns: Array) -> bool:
        """Whether all of these columns were learned from speech."""
        return bool((columns >= self.topology.n_nonspeech).all())

    def subsampled(self) -> Self:
        """This model with rows as long as a search for words can bear."""
        return self

    def with_scorer(self, **changes: Any) -> Self:
        return replace(self, scorer=replace(self.scorer, **changes))  # type: ignore[type-var]

    def least_frames(self, words: Sequence[str]) -> int:
        """The fewest frames in which these words can be said."""
        said = self.units.said_as(words) or [[(SILENCE,)]]
        return sum(min(map(self.topology.least_frames, ways)) for ways in said)

    def mark_sound(self, frames: Sequences, transcripts: Transcripts) -> Sequences:
        """What a transcript's words may take. The detector can miss a shout or a whisper."""
        return mark_speech(frames, min(ANY_SOUND, self.scorer.speech_threshold), transcripts)

    def align(
        self, frames: Sequences, transcripts: Transcripts, beam: float | None = None
    ) -> list[StatePath | None]:
        """Each utterance's best path through its rows, or None where they are too few."""
        marked, align = self.mark_sound(frames, transcripts), partial(self.align_scores, beam)
        return self.scorer.map(align, marked, transcripts, description="Aligning")

    def align_scores(
        self, beam: float | None, scores: Scores, words: Sequence[str], step: int = 1
    ) -> StatePath | None:
        """Rows that stand for ``step`` frames each are spread over those first."""

        def scores_of(columns: Array) -> Iterator[Floats]:
            return (_spread(np.take(block, columns, axis=1), step) for block in scores.blocks)

        if (n_rows := scores.n_rows * step) < len(words) * self.topology.min_frames:
            return None
        aligner = Aligner.of(self.topology, self.units.graph(words))
        return aligner.align(scores_of, n_rows, self.topology.self_loops, beam)


def _spread(block: Floats, step: int) -> Floats:
    """Straight lines between the middles of the rows."""
    if step == 1:
        return block
    places = ((np.arange(len(block) * step) + 0.5) / step - 0.5).clip(0, len(block) - 1)
    below, above = block[places.astype(int)], block[np.ceil(places).astype(int)]
    return (below + (places % 1).astype(np.float32)[:, None] * (above - below)) / step

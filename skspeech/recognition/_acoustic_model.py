"""The acoustic model: HMMs of tied states, and the scorer of those states."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._alignment.aligner import Aligner, StatePath
from .._alignment.pauses import mark_speech
from .._alignment.speaker_model import SpeakerModel
from .._alignment.tying import Tying
from .._alignment.units import SPECIAL_UNITS, Transcripts, Units
from .._core.activity import ANY_SOUND
from .._core.params import check_fitted_array, check_integer, check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._search.phones import SILENCE
from ._scorer import Scorer, Scores

# Training and adaptation try this beam first, since they need not be exact.
TRAINING_BEAM = 150.0
MAX_MIN_FRAMES = 20


@dataclass(frozen=True)
class AcousticModel:
    """How units sound. A state lasts ``min_frames``, and then goes on by its self-loop."""

    units: Units
    self_loops: Floats
    min_frames: int
    scorer: Scorer

    @classmethod
    def from_attributes(cls, fitted: Mapping[str, Any]) -> "AcousticModel":
        """Check an estimator's fitted attributes, which a damaged file may have spoilt."""
        names, lexicon, speaker = fitted["units_"], fitted["lexicon_"], fitted["speaker_model_"]
        tying = Tying.checked(
            fitted["n_states_"], fitted["tree_"], fitted["questions_"], len(names)
        )
        self_loops = check_fitted_array("self_loops_", fitted["self_loops_"], (tying.n_tied,))
        phones = () if lexicon is None else (*SPECIAL_UNITS, *lexicon.phones)
        if not 0 < self_loops.min() <= self_loops.max() < 1 or not set(phones) <= set(names):
            raise ValueError("The fitted model is damaged: its HMMs do not fit. Fit it again.")
        scorer = Scorer(
            fitted["estimator_"],
            check_fitted_array(
                "trained_states_", fitted["trained_states_"], (None,), int, indexes=tying.n_tied
            ),
            check_fitted_array("log_priors_", fitted["log_priors_"], (tying.n_tied,)),
            tying,
            check_number("speech_threshold_", fitted["speech_threshold_"], at_least=0, at_most=1),
            speaker_model=speaker
            and SpeakerModel.checked(speaker, fitted["n_features_in_"], tying.n_tied),
        )
        min_frames = check_integer(
            "min_frames_", fitted["min_frames_"], at_least=1, at_most=MAX_MIN_FRAMES
        )
        return cls(Units(names, lexicon), self_loops, min_frames, scorer)

    def attributes(self) -> dict[str, Any]:
        """The model as an estimator's fitted attributes, which is how it is saved."""
        scorer, tying = self.scorer, self.tying
        return {
            "units_": self.units.names,
            "lexicon_": self.units.lexicon,
            "n_states_": tying.n_states,
            "tree_": tying.tree,
            "questions_": tying.questions,
            "n_tied_states_": tying.n_tied,
            "self_loops_": self.self_loops,
            "min_frames_": self.min_frames,
            "estimator_": scorer.estimator,
            "trained_states_": scorer.trained_states,
            "log_priors_": scorer.log_priors,
            "speech_threshold_": scorer.speech_threshold,
            "speaker_model_": scorer.speaker_model and scorer.speaker_model.arrays(),
        }

    @property
    def tying(self) -> Tying:
        return self.scorer.tying

    def with_scorer(self, **changes: Any) -> "AcousticModel":
        """This model with some fields of its scorer replaced."""
        return replace(self, scorer=replace(self.scorer, **changes))

    def subsampled(self) -> "AcousticModel":
        """This model at the frame rate of its network, for a graph that can skip states."""
        step = getattr(self.scorer.estimator, "subsampling_", 1)
        return replace(self.with_scorer(subsampling=step), self_loops=self.self_loops**step)

    def align(
        self, frames: Sequences, transcripts: Transcripts, beam: float | None = None
    ) -> list[StatePath | None]:
        """Each utterance's best path, or None where it is too short for its transcript."""
        marked = mark_speech(frames, min(ANY_SOUND, self.scorer.speech_threshold), transcripts)
        align = partial(self._align_one, beam)
        return self.scorer.map(align, marked, transcripts, description="Aligning")

    def least_frames(self, words: Sequence[str]) -> int:
        """The fewest frames in which these words can be said."""
        sizes = self.tying.n_states * self.min_frames
        said = self.units.said_as(words) or [[(SILENCE,)]]
        return int(sum(min(sizes[list(way)].sum() for way in ways) for ways in said))

    def _align_one(
        self, beam: float | None, scores: Scores, words: Sequence[str]
    ) -> StatePath | None:
        def scores_of(tied_states: Array) -> Iterator[Floats]:
            return (np.take(block, tied_states, axis=1) for block in scores.blocks)

        if scores.n_frames < len(words) * self.min_frames:
            return None
        aligner = Aligner.of(self.units.graph(words), self.tying, self.min_frames)
        return aligner.align(scores_of, scores.n_frames, self.self_loops, beam)

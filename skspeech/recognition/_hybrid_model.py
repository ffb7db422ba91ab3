"""The hybrid acoustic model: HMMs of tied states, which a frame classifier scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .._alignment.speaker_model import SpeakerModel
from .._alignment.topology import HmmTopology
from .._alignment.tying import Tying
from .._alignment.units import SPECIAL_UNITS, Units
from .._core.params import check_fitted_array, check_integer, check_number
from .._core.types import Array, Floats
from .._search.lexical_tree import Leaves, lexical_tree
from .._search.paths import left_to_right_path
from .._search.phones import PhoneGraph, Pronunciation
from ._acoustic_model import AcousticModel, SearchSettings
from ._frame_models import is_deep, subsampling_of
from ._state_scorer import StateScorer

MAX_MIN_FRAMES = 20
# Above this, a shallow model needs a wider beam, as on LibriSpeech's development speakers.
_LARGE_VOCABULARY = 1000


@dataclass(frozen=True)
class HybridModel(AcousticModel):
    topology: HmmTopology
    scorer: StateScorer

    @classmethod
    def from_attributes(cls, fitted: Mapping[str, Any]) -> Self:
        """Check an estimator's fitted attributes, which a damaged file may have spoilt."""
        names, lexicon, speaker = fitted["units_"], fitted["lexicon_"], fitted["speaker_model_"]
        tying = Tying.checked(
            fitted["n_states_"], fitted["tree_"], fitted["questions_"], len(names)
        )
        self_loops = check_fitted_array("self_loops_", fitted["self_loops_"], (tying.n_tied,))
        phones = () if lexicon is None else (*SPECIAL_UNITS, *lexicon.phones)
        if not 0 < self_loops.min() <= self_loops.max() < 1 or not set(phones) <= set(names):
            raise ValueError("The fitted model is damaged: its HMMs do not fit. Fit it again.")
        scorer = StateScorer(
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
        return cls(Units(names, lexicon), HmmTopology(tying, self_loops, min_frames), scorer)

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
            "self_loops_": self.topology.self_loops,
            "min_frames_": self.topology.min_frames,
            "estimator_": scorer.estimator,
            "trained_states_": scorer.trained_states,
            "log_priors_": scorer.log_priors,
            "speech_threshold_": scorer.speech_threshold,
            "speaker_model_": scorer.speaker_model and scorer.speaker_model.arrays(),
        }

    @property
    def tying(self) -> Tying:
        return self.scorer.tying

    def subsampled(self) -> Self:
        """At the frame rate of its network, with a graph that can skip states."""
        step = subsampling_of(self.scorer.estimator)
        if step == self.scorer.subsampling:
            return self
        topology = replace(self.topology, self_loops=self.topology.self_loops**step, skips=True)
        return replace(self.with_scorer(subsampling=step), topology=topology)

    def usual_settings(self, n_words: int, *, is_closed: bool) -> SearchSettings:
        is_hard = n_words > _LARGE_VOCABULARY and not is_deep(self.scorer.estimator)
        max_active = max(500, round(500 * (n_words / 100) ** (1 / 3)))
        return SearchSettings(beam=14.0 if is_hard else 12.0, max_active=max_active)

    def word_tree(
        self, leaves: Leaves, pause_weight: float, positions: Array | None, spelling_weight: float
    ) -> PhoneGraph:
        return lexical_tree(
            leaves, in_context=self.units.in_context, pause_weight=pause_weight, positions=positions
        )

    def unknown_ways(self) -> list[Pronunciation]:
        return self.units.phones_as_words(*self.units.names)

    def best_score(self, columns: Array, rows: Floats) -> float:
        # A word with too many states for these rows gives up some.
        reach = min(self.scorer.subsampling, 2)
        n_kept = min(len(columns), reach * (len(rows) - 1) + 1)
        columns = columns[np.linspace(0, len(columns) - 1, n_kept).round().astype(int)]
        loops = self.topology.self_loops[columns]
        return left_to_right_path(rows[:, columns], loops, max_step=reach)[1]

    def usual_frames(self, words: Sequence[str]) -> float:
        loops = np.median(self.topology.self_loops[self.tying.n_nonspeech :])
        return self.least_frames(words) * float(1 + loops / (1 - loops) / self.topology.min_frames)

    def is_trained(self, columns: Array) -> bool:
        is_seen = np.isin(columns, self.scorer.trained_states).all()
        return bool(is_seen) and super().is_trained(columns)

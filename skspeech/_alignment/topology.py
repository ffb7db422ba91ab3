"""How units expand into states, and which column of the scores each state reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from .._core.types import Array, Floats
from .._search.expansion import StateGraph, expand
from .._search.phones import SILENCE, PhoneGraph, Pronunciation
from .tying import Tying


class Topology(Protocol):
    """The columns of silence come first, then those of garbage, and then speech."""

    @property
    def n_silent(self) -> int: ...

    @property
    def n_nonspeech(self) -> int: ...

    @property
    def self_loops(self) -> Floats | None:
        """Each column's probability of lasting another frame; None if transitions are free."""

    @property
    def min_frames(self) -> int:
        """How long a state lasts before it takes its self-loop."""

    def expand(self, phones: PhoneGraph, *, for_alignment: bool) -> StateGraph: ...

    def columns(self, phones: Array, states: Array) -> Array:
        """The column of each visit to a state of a phone node."""

    def least_frames(self, way: Pronunciation) -> int: ...


@dataclass(frozen=True)
class HmmTopology:
    """A row of tied states for each unit. With ``skips``, a search may pass over a state."""

    tying: Tying
    self_loops: Floats
    min_frames: int = 1
    skips: bool = False

    @property
    def n_silent(self) -> int:
        return int(self.tying.n_states[SILENCE])

    @property
    def n_nonspeech(self) -> int:
        return self.tying.n_nonspeech

    def expand(self, phones: PhoneGraph, *, for_alignment: bool) -> StateGraph:
        return expand(
            phones,
            self.tying.n_states,
            self.tying,
            min_frames=self.min_frames,
            for_alignment=for_alignment,
            skips=self.skips,
        )

    def columns(self, phones: Array, states: Array) -> Array:
        return self.tying(phones, states)

    def least_frames(self, way: Sequence[int]) -> int:
        return int(self.tying.n_states[list(way)].sum()) * self.min_frames

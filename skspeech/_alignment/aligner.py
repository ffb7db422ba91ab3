"""Forced alignment, and what is counted from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.types import Array, Floats
from .._search.expansion import StateGraph
from .._search.paths import search
from .._search.phones import GARBAGE, PhoneGraph
from .topology import Topology
from .tying import Tying

# Alignment is exact up to this many frames times states, about a minute of dense speech.
MAX_EXACT_CELLS = 50_000_000
# Beyond that: this beam, and if no path then reaches the end, none.
_WIDE_BEAM, _LAST_RESORT = 500.0, (np.inf, 8000)


class Stretch(NamedTuple):
    """Some visits of a path, and the words of the transcript that belong there."""

    visits: range
    words: range


@dataclass(frozen=True)
class StatePath:
    """A row for each visit to a state: its phone node, its place in that, and its frames."""

    phones: Array
    states: Array
    lengths: Array
    score: float

    def tied(self, tying: Tying) -> Array:
        """The tied state at each frame."""
        return np.repeat(tying(self.phones, self.states), self.lengths)

    def edges(self) -> Array:
        """The first frame of each visit, and then the number of frames."""
        return np.append(0, np.cumsum(self.lengths))

    def in_gap(self) -> Array:
        """Mask the visits that belong to a gap."""
        return (self.phones["unit"] == GARBAGE) & (self.phones["word"] < 0)

    def word_visits(self) -> tuple[Array, Array, Array]:
        """The index of each word on the path, its first visit, and the visit after its last."""
        spoken = self.phones["word"]
        words, firsts, counts = np.unique(spoken, return_index=True, return_counts=True)
        return words[words >= 0], firsts[words >= 0], (firsts + counts)[words >= 0]

    def around_gaps(self, n_words: int, by_chance: int = 3) -> list[Stretch]:
        """Each group of gaps, with a word on each side, since a gap's edges are uncertain.

        Up to ``by_chance`` words between two gaps do not part them.
        """
        words, firsts, ends = self.word_visits()
        places = np.unique(np.searchsorted(firsts, np.flatnonzero(self.in_gap())))
        runs = np.split(places, np.flatnonzero(np.diff(places) > by_chance) + 1)
        starts = np.c_[np.r_[0, firsts], np.r_[0, words]].tolist()
        stops = np.c_[np.r_[ends, len(self.states)], np.r_[words + 1, n_words]].tolist()
        return [Stretch(*map(range, starts[run[0]], stops[run[-1]])) for run in runs if len(run)]


@dataclass(frozen=True)
class Aligner:
    """The states of one transcript. Its graph scores only the tied states ``used``."""

    states: StateGraph
    used: Array

    @classmethod
    def of(cls, topology: Topology, phones: PhoneGraph) -> "Aligner":
        states = topology.expand(phones, for_alignment=True)
        graph, used = states.graph.compacted()
        return cls(StateGraph(graph, states.phones, states.phone_of, states.state_of), used)

    def align(
        self,
        scores: Callable[[Array], Iterable[Floats]],
        n_frames: int,
        self_loops: Floats | None,
        beam: float | None = None,
        max_active: int = 2000,
    ) -> StatePath | None:
        """The best path, or None if there are too few frames.

        ``scores(used)`` yields blocks of frames. A ``beam`` is tried first, for speed.
        """
        graph, loops = self.states.graph, None if self_loops is None else self_loops[self.used]
        tries: list[tuple[float, int | None]] = [(beam, max_active)] if beam else []
        is_small = n_frames * len(graph.nodes) <= MAX_EXACT_CELLS
        tries += [(np.inf, None)] if is_small else [(_WIDE_BEAM, max_active), _LAST_RESORT]
        for width, most in tries:
            paths = search(graph, scores(self.used), loops, beam=width, max_active=most)
            if paths.ends:
                path = paths.best()
                phones = self.states.phone_of[path["node"]]
                states = self.states.state_of[path["node"]]
                new = np.append(True, (phones[1:] != phones[:-1]) | (states[1:] != states[:-1]))
                lengths = np.diff(path["frame"][new], append=n_frames + 1)
                return StatePath(self.states.phones[phones[new]], states[new], lengths, paths.score)
        return None


def join_paths(alignments: Iterable[StatePath | None]) -> StatePath:
    """The alignments end to end, without those that failed."""
    found = [alignment for alignment in alignments if alignment is not None]
    return StatePath(
        np.concatenate([each.phones for each in found], dtype=found[0].phones.dtype),
        np.concatenate([each.states for each in found]),
        np.concatenate([each.lengths for each in found]),
        sum(each.score for each in found),
    )


def per_frame(per_visit: Array, alignments: Sequence[StatePath | None], n_frames: Array) -> Array:
    """Spread a code for each visit over all frames, with -1 where alignment failed."""
    codes = np.full(n_frames.sum(), -1, dtype=np.int32)
    aligned = np.repeat([alignment is not None for alignment in alignments], n_frames)
    lengths = np.concatenate([each.lengths for each in alignments if each is not None])
    codes[aligned] = np.repeat(per_visit, lengths)
    return codes


def count_self_loops(joined: StatePath, tying: Tying, min_frames: int) -> Floats:
    """Each tied state's probability of lasting one more frame, kept away from 0 and 1."""
    tied = tying(joined.phones, joined.states)
    visits = np.bincount(tied, minlength=tying.n_tied)
    repeats = np.bincount(tied, joined.lengths - min_frames, minlength=tying.n_tied)
    return np.clip((repeats + 2) / (repeats + visits + 3), 0.05, 0.99).astype(np.float32)

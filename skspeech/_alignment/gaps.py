"""Alignment that may leave speech without words, and words without speech.

Both are priced by a frame's *misfit*: how far a state's score lies below the best, as a share
of how far the average state's does. Unlike a score, it means the same for Gaussians and networks.
Right words average 0.03 to 0.1, and wrong ones 0.3 to 0.45.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from .._core.types import Array, Floats
from .._search.phones import PhoneGraph, with_gaps
from .aligner import Aligner, StatePath, Stretch
from .topology import Topology

# Called for each reading, it yields the scores of all tied states, in blocks of frames.
Blocks: TypeAlias = Callable[[], Iterable[Floats]]

# A gap goes on through a short pause, by this much more misfit than silence.
# Chosen on AN4 and learners' English with faulty transcripts, for three kinds of model.
_PAUSE_MISFIT = 0.015
_FRAMES_FOR_SCALE = 1000


class GapCosts(NamedTuple):
    """The misfit of garbage; and, in seconds at a misfit of 1, the cost of a gap and of passing
    over so many words within it. A long search keeps ``max_active`` paths."""

    misfit: float
    gap: float
    skips: Mapping[int, float]
    max_active: int = 2000


# Cheap skips would let a beam run ahead after chance matches, and it cannot turn back.
USUAL = GapCosts(0.2, 0.08, {1: 0.01, 4: 0.02, 16: 0.04, 64: 0.08})
FAR_REACHING = GapCosts(0.2, 0.16, {1: 0.02, 4: 0.03, 16: 0.04, 64: 0.001})


@dataclass(frozen=True)
class JudgedPath(StatePath):
    """A path with each visit's part of the score, and how far that lies below a filler's.

    A deficit is divided by its ``sizes`` to be set against others.
    """

    scores: Array
    deficits: Array
    sizes: Array

    def spliced(self, parts: Iterable[tuple[Stretch, "JudgedPath"]]) -> "JudgedPath":
        """With some stretches, in order, replaced by paths through their own words alone."""
        rows, done = [], 0
        for (visits, words), path in parts:
            phones = path.phones.copy()
            phones["word"][phones["word"] >= 0] += words.start
            rows.append([column[done : visits.start] for column in self._columns()])
            rows.append([phones, *path._columns()[1:]])
            done = visits.stop
        rows.append([column[done:] for column in self._columns()])
        phones, states, lengths, scores, *rest = map(np.concatenate, zip(*rows, strict=True))
        return JudgedPath(phones, states, lengths, float(scores.sum()), scores, *rest)

    def _columns(self) -> tuple[Array, ...]:
        return self.phones, self.states, self.lengths, self.scores, self.deficits, self.sizes


@dataclass(frozen=True)
class GapAligner:
    """States at ``rate`` frames a second, in which garbage matches any sound moderately well."""

    topology: Topology
    rate: float
    costs: GapCosts = USUAL

    def align(
        self, phones: PhoneGraph, blocks: Blocks, n_frames: int, *, force: bool = False
    ) -> StatePath | None:
        """The best path through one transcript, with gaps unless ``force``."""

        def scores(used: Array) -> Iterator[Floats]:
            for block in blocks():
                chosen = np.take(block, used, axis=1)
                chosen[:, self._is_garbage(used)] = self._levels(block)[2][:, None]
                yield chosen

        if not force:
            unit = self._usual_spread(blocks) * self.rate
            skips = {n_words: -unit * cost for n_words, cost in self.costs.skips.items()}
            phones = with_gaps(phones, -unit * self.costs.gap, skips)
        aligner = Aligner.of(self.topology, phones)
        return aligner.align(scores, n_frames, self._self_loops, max_active=self.costs.max_active)

    def judge(
        self, path: StatePath, blocks: Blocks, filler: Callable[[Floats], Floats], step: int
    ) -> JudgedPath:
        """Score each visit of a path. ``filler`` scores each row of a block.

        Deficits match those of a search that makes a transition every ``step`` frames.
        """
        columns, done, rows = self.topology.columns(path.phones, path.states), 0, []
        tied = np.repeat(columns, path.lengths)
        for block in blocks():
            here, done = tied[done : done + len(block)], done + len(block)
            own, is_garbage = block[np.arange(len(here)), here], self._is_garbage(here)
            own[is_garbage] = self._levels(block[is_garbage])[2]
            rows.append([own, filler(block)])
        scores, fillers = np.add.reduceat(np.hstack(rows), path.edges()[:-1], axis=1, dtype=float)
        moves = 0.0
        if self._self_loops is not None:
            loops = self._self_loops[columns]
            moves = (path.lengths - self.topology.min_frames) * np.log(loops) + np.log1p(-loops)
        deficits = fillers - scores - moves / step
        return JudgedPath(
            **vars(path), scores=scores + moves, deficits=deficits, sizes=path.lengths
        )

    @cached_property
    def _self_loops(self) -> Floats | None:
        """Garbage stays or moves on at one price, so that skips cost only what they are given."""
        if (loops := self.topology.self_loops) is None:
            return None
        return np.where(self._is_garbage(np.arange(len(loops))), 0.5, loops)

    def _is_garbage(self, columns: Array) -> Array:
        return (self.topology.n_silent <= columns) & (columns < self.topology.n_nonspeech)

    def _levels(self, block: Floats) -> tuple[Floats, Floats, Floats]:
        """Each frame's best score, how far that is above the average, and the score of garbage."""
        speech = block[:, self.topology.n_nonspeech :]
        silence = block[:, : self.topology.n_silent].max(axis=1)
        best = np.maximum(speech.max(axis=1), silence)
        spread = np.maximum(best - speech.mean(axis=1), 1e-3)
        garbage = np.maximum(best - self.costs.misfit * spread, silence - _PAUSE_MISFIT * spread)
        return best, spread, garbage

    def _usual_spread(self, blocks: Blocks) -> float:
        """The scale of this model's scores, from the first frames that are not silence."""
        spreads = np.empty(0)
        for block in blocks():
            best, spread, _ = self._levels(block)
            is_sound = best > block[:, : self.topology.n_silent].max(axis=1)
            spreads = np.append(spreads, spread[is_sound])
            if len(spreads) >= _FRAMES_FOR_SCALE:
                break
        return float(np.median(spreads if len(spreads) else spread))

"""The HMMs of a recogniser, and forced alignment with them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from .._alignment.aligner import Aligner, StatePath
from .._alignment.tying import Tying
from .._alignment.units import Units
from .._core.sequences import Sequences
from .._core.spans import Span
from .._core.types import Array, Floats
from .._search.phones import GARBAGE, SILENCE
from ._acoustics import Acoustics, Scores
from ._results import Alignment

# Training and adaptation try this beam first, since they need not be exact.
TRAINING_BEAM = 150.0


@dataclass(frozen=True)
class StateModel:
    """Units, their tied states, and each tied state's probability of a self-loop."""

    units: Units
    tying: Tying
    stay: Floats
    min_frames: int

    def align(
        self,
        acoustics: Acoustics,
        frames: Sequences,
        transcripts: Sequence[Sequence[str]],
        beam: float | None = None,
    ) -> list[StatePath | None]:
        """Each utterance's best path, or None where it is too short for its transcript."""
        align, lengths = partial(self._align, beam), frames.lengths.tolist()
        return acoustics.map(align, frames, lengths, transcripts, description="Aligning")

    def least_frames(self, words: Sequence[str]) -> int:
        """The fewest frames in which these words can be said."""
        sizes = self.tying.n_states * self.min_frames
        said = self.units.said_as(words) or [[(SILENCE,)]]
        return int(sum(min(sizes[list(way)].sum() for way in ways) for ways in said))

    def describe(
        self, path: StatePath | None, words: Sequence[str], n_frames: int, rate: float
    ) -> Alignment:
        """A path as words, phones and states in seconds."""
        if path is None:
            needed = self.least_frames(words)
            reason = "too short" if n_frames < needed else "no path within the beam"
            error = f"{reason}: it has {n_frames} frames, and its transcript needs {needed}"
            return Alignment([], [], [], -np.inf, error)
        times = (np.append(0, np.cumsum(path.lengths)) / rate).tolist()
        names = [self.units.names[unit] for unit in path.phones["unit"]]
        states = [
            Span(f"{name}_{state}", *when)
            for name, state, when in zip(names, path.states, pairwise(times), strict=True)
        ]
        new_word = np.diff(path.phones["word"], prepend=-2) != 0
        new_phone = new_word | ((path.states == 0) & (path.phones["unit"] > GARBAGE))
        phones, spans = [], []
        for start, end in pairwise([*np.flatnonzero(new_phone), len(names)]):
            phones.append(Span(names[start], times[start], times[end]))
        for start, end in pairwise([*np.flatnonzero(new_word), len(names)]):
            if (index := path.phones["word"][start]) >= 0:
                spans.append(Span(words[index], times[start], times[end]))
        return Alignment(spans, phones, states, path.score)

    def _align(
        self, beam: float | None, scores: Scores, n_frames: int, words: Sequence[str]
    ) -> StatePath | None:
        def columns(used: Array) -> Iterator[Floats]:
            return (block.take(used, axis=1) for block in scores())

        if n_frames < len(words) * self.min_frames:
            return None
        aligner = Aligner.of(self.units.graph(words), self.tying, self.min_frames)
        return aligner.align(columns, n_frames, self.stay, beam)

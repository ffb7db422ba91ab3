"""Cutting long recordings into utterances, so that training can start from an even segmentation."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.activity import rate_of
from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._search.graph import repeat_with_rank
from .._search.phones import GARBAGE, SILENCE, transcript_graph
from .aligner import StatePath, count_self_loops, join_paths, per_frame
from .flat_start import states_per_phone
from .gaps import USUAL, GapAligner
from .mixtures import Mixtures, fit_mixtures
from .pauses import parts_of, speech_mask
from .projection import Projection, first_projection
from .seed import seed_classes
from .topology import HmmTopology
from .tying import Tying
from .units import Transcripts, Units, listing

# The constants were chosen on LibriSpeech's development speakers, three minutes to a file.
# An even segmentation serves up to about this much sound, or this many words.
_LONG_SECONDS, _LONG_WORDS = 25, 20
_PIECE_SECONDS = 8
_SECONDS_PER_CLASS = 0.1
# Each pass's components per state. Mixtures would learn misplaced words by heart, so single
# Gaussians come first, until the gaps have settled. Dearer gaps would be quicker, but would let a
# wrong text be learned.
_PASSES = (1, 1, 1, 2, 4)
_COSTS = USUAL._replace(max_active=1000)  # half as many lose words in half an hour
# The most of the short utterances, and of the long recordings, to learn from.
_SHORT_SECONDS, _LEARNING_SECONDS = 300, 1800


class Piece(NamedTuple):
    """Some frames of a recording, and the words said in them."""

    recording: int
    frames: slice
    words: slice


def cut_recordings(
    marked: Sequences, transcripts: Transcripts, units: Units, **running: Any
) -> list[Piece]:
    """Short utterances whole, and the parts of long ones where speech and text agree."""
    rate = rate_of(marked)
    is_long = (marked.lengths > _LONG_SECONDS * rate) & [len(w) > _LONG_WORDS for w in transcripts]
    whole = [Piece(index, slice(None), slice(None)) for index in range(len(marked))]
    if not is_long.any():
        return whole
    long = np.flatnonzero(is_long).tolist()
    run = partial(parallel_map, description="Cutting long recordings", **running)
    paths = _Locator(marked, transcripts, units, run).locate(is_long)
    cut = {
        index: list(_pieces(index, path, len(transcripts[index]), rate)) if path else []
        for index, path in zip(long, paths, strict=True)
    }
    pieces = [piece for each in whole for piece in cut.get(each.recording, [each])]
    kept = {index: sum(each.words.stop - each.words.start for each in cut[index]) for index in long}
    if lost := [marked._name(i) for i in long if 2 * kept[i] < len(transcripts[i])]:
        problem = (
            f"Most of the transcript was not found in {len(lost)} of {len(long)} long recordings: "
            f"{listing(lost)}. Check that their transcripts are theirs, or add short utterances."
        )
        if not any(transcripts[each.recording] for each in pieces):
            raise ValueError(problem)
        warnings.warn(problem, stacklevel=4)
    return pieces


def take_pieces(
    marked: Sequences, transcripts: Transcripts, pieces: Sequence[Piece]
) -> tuple[Sequences, Transcripts]:
    """The pieces as utterances, each under the id and the speaker of its recording."""
    sources = marked[[piece.recording for piece in pieces]]
    frames = parts_of(sources, [piece.frames for piece in pieces])
    return frames, [transcripts[piece.recording][piece.words] for piece in pieces]


def sample_of(frames: Sequences, indices: Array, seconds: float) -> list[int]:
    """Some of these utterances, which together last just over so many seconds if they can."""
    order = np.random.RandomState(0).permutation(indices)
    before = np.cumsum([0, *frames.lengths[order]]) / rate_of(frames)
    return order[: np.searchsorted(before, seconds)].tolist()


@dataclass(frozen=True)
class _Locator:
    marked: Sequences
    transcripts: Transcripts
    units: Units
    map: Callable[..., list[Any]]

    def locate(self, is_long: Array) -> list[StatePath | None]:
        """Train on a sample of the recordings, and give each long one's path with its gaps."""
        sample = sample_of(self.marked, np.flatnonzero(~is_long), _SHORT_SECONDS)
        sample += sample_of(self.marked, np.flatnonzero(is_long), _LEARNING_SECONDS)
        projection = first_projection(np.concatenate(list(self.marked[sample])))
        values = [projection(self.marked[index]) for index in sample]
        tying, codes = self._seed(sample, values)
        self_loops, mixtures = np.full(tying.n_tied, 0.7, dtype=np.float32), None
        for n_components in _PASSES:
            mixtures = fit_mixtures(
                np.concatenate(values), codes, tying.n_tied, n_components, start=mixtures
            )
            aligner = GapAligner(HmmTopology(tying, self_loops), rate_of(self.marked), _COSTS)
            model = aligner, projection, mixtures
            if n_components == _PASSES[-1] or not any(paths := self._align(sample, *model)):
                break
            joined, lengths = join_paths(paths), self.marked.lengths[sample]
            tied = np.where(joined.in_gap(), -1, tying(joined.phones, joined.states))
            codes, self_loops = per_frame(tied, paths, lengths), count_self_loops(joined, tying, 1)
        return self._align(np.flatnonzero(is_long).tolist(), *model)

    def _seed(self, sample: list[int], values: list[Floats]) -> tuple[Tying, Array]:
        """The states, and the first guess at those of the sample's frames."""
        speech = [speech_mask(self.marked, index) for index in sample]
        said = [[ways[0] for ways in self.units.said_as(self.transcripts[i])] for i in sample]
        # A phone is one class of sound, and a whole word or a syllable is several.
        rate = rate_of(self.marked)
        seconds = sum(map(np.count_nonzero, speech)) / rate
        pace = seconds / sum(len(way) for words in said for way in words)
        sizes = np.full(len(self.units.names), np.clip(int(pace / _SECONDS_PER_CLASS), 1, 5))
        sizes[: GARBAGE + 1] = 1
        chains = []
        for words in said:
            row = np.array([SILENCE, *(unit for way in words for unit in (*way, SILENCE))])
            place, rank = repeat_with_rank(sizes[row])
            chains.append(((np.cumsum(sizes) - sizes)[row[place]] + rank).astype(np.int32))
        classes = np.concatenate(seed_classes(values, speech, chains, sizes.sum(), rate))
        runs = np.diff(np.flatnonzero(np.diff(classes, prepend=-2, append=-2)))
        run, rank = repeat_with_rank(runs)
        n_states = states_per_phone(rate)
        codes = classes * n_states + rank * n_states // runs[run]
        return Tying.without_context(sizes * n_states), np.maximum(codes, -1)

    def _align(
        self, indices: list[int], aligner: GapAligner, projection: Projection, mixtures: Mixtures
    ) -> list[StatePath | None]:
        def align(frames: Floats, said: Any) -> StatePath | None:
            values, graph = projection(frames), transcript_graph([said], in_context=False)
            return aligner.align(graph, partial(mixtures.blocks, values), len(values))

        said = [self.units.said_as(self.transcripts[index]) for index in indices]
        return self.map(align, self.marked[indices], said)


def _pieces(recording: int, path: StatePath, n_words: int, rate: float) -> Iterator[Piece]:
    """The stretches between the gaps, halved at their longest pauses until they are short."""
    words, firsts, ends = path.word_visits()
    times = path.edges()
    # Where to cut before each word and after the last, and how long the pause is there.
    before, after = np.append(0, times[ends]), np.append(times[firsts], times[-1])
    cuts, pauses = (before + after) // 2, after - before
    cuts[0], cuts[-1] = 0, times[-1]
    edges = [edge for _, gap in path.around_gaps(n_words) for edge in (gap.start, gap.stop)]
    pending = np.searchsorted(words, [0, *edges, n_words]).reshape(-1, 2).tolist()[::-1]
    while pending:
        first, stop = pending.pop()
        if stop - first > 3 and cuts[stop] - cuts[first] > _PIECE_SECONDS * rate:
            inner = np.arange(first + 1, stop)
            centrality = np.minimum(inner - first, stop - inner)
            middle = inner[np.argmax((pauses[inner] + 1) * np.sqrt(centrality))]
            pending += [[middle, stop], [first, middle]]
        elif stop > first:
            said = slice(int(words[first]), int(words[stop - 1]) + 1)
            yield Piece(recording, slice(int(cuts[first]), int(cuts[stop])), said)

"""From transcripts alone to aligned states, by Viterbi training of Gaussian mixtures."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._core.validation import Rows
from .._search.phones import GARBAGE, SILENCE
from .aligner import Aligner, StatePath, join_paths, per_frame, self_loops
from .copies import first_copies
from .mixtures import Mixtures, fit_mixtures, rows_by_class
from .projection import discriminant_projection, first_projection
from .speaker_transforms import TransformEstimator, apply_transform, identity_transform
from .tying import Tying, grow_tying
from .units import Units, listing

PHONE_STATES = 3
FRAMES_PER_BLOCK = 4096
# Components per state in each pass of the flat start.
_FIRST_PASSES = (1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8)
# Early passes align only a sample of the data.
_FIRST_FRAMES, _LATER_FRAMES = 150_000, 800_000
_COMPONENTS = 6
_BEAM = 200.0
_SETTLED = 0.005
_FRAMES_PER_TIED_STATE = 100
_FRAMES_PER_WORD_STATE = 4


class GaussianTrainer:
    """The stages of training. Each leaves ``paths`` and the model that made them."""

    tying: Tying
    stay: Floats
    mixtures: Mixtures
    paths: list[StatePath | None]

    def __init__(
        self,
        frames: Sequences,
        transcripts: Sequence[Sequence[str]],
        units: Units,
        *,
        min_frames: int = 1,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.frames, self.units, self.min_frames = frames, units, min_frames
        self.transcripts = [tuple(words) for words in transcripts]
        self._n_jobs, self._verbose = n_jobs, verbose
        self._rows = Rows.from_frames(frames)
        self._graphs = {words: units.graph(words) for words in dict.fromkeys(self.transcripts)}
        self._copies = len(frames) / len(first_copies(frames, transcripts))
        self.projection = first_projection(self._rows.values)
        self._values = self.projection.of_rows(self._rows)

    def flat_start(self, n_states: int | None = None) -> None:
        """Train states without context, from an even segmentation.

        A whole word has ``n_states``, or by default as many as its duration suggests.
        """
        sizes = np.full(len(self.units.names), n_states or PHONE_STATES)
        sizes[: GARBAGE + 1] = PHONE_STATES
        if n_states is None and self.units.lexicon is None:
            self._train_from_even(self._word_sizes(self._shares_of_utterances(), 10))
            sizes = self._word_sizes(self._aligned_words(), 20)
        self._train_from_even(sizes)

    def refine(self, max_tied: int | None = None) -> None:
        """Learn discriminant features and states in context, twice."""
        self._max_tied = max_tied or int(0.036 * (len(self._values) / self._copies) ** 0.75)
        for is_last in (False, True):
            projection = discriminant_projection(self._rows, self.codes(), self.tying.n_tied)
            if projection is not None:
                self.projection, self._values = projection, projection.of_rows(self._rows)
            self._tie()
            self._estimate(_COMPONENTS // 2, afresh=True)
            self._realign(self._sample)
            self._estimate(_COMPONENTS)
            self._realign(None if is_last else self._sample)

    def _tie(self) -> None:
        """Grow new decision trees from the alignments."""
        if self.units.in_context:
            joined = join_paths(self.paths)
            visits = per_frame(np.arange(len(joined.states)), self.paths, self._rows.lengths)
            self._use(
                grow_tying(
                    self.tying.n_states,
                    joined.phones,
                    joined.states,
                    visits,
                    self._values,
                    max_tied=self._max_tied,
                    min_frames=_FRAMES_PER_TIED_STATE * max(1, self._copies * np.mean(visits >= 0)),
                )
            )

    def normalise_speakers(self, speakers: Array) -> Sequences:
        """Train on features mapped speaker by speaker, and return those features."""
        plain, self._values = self._values, self._values.copy()
        speaker_of = np.repeat(np.unique(speakers, return_inverse=True)[1], self._rows.lengths)
        groups = dict(rows_by_class(speaker_of))
        transforms = dict.fromkeys(groups, identity_transform(plain.shape[1]))
        for step in range(4):
            codes = self.codes()
            codes[codes < first_speech_state(self.tying)] = -1
            counts = np.bincount(codes[codes >= 0], minlength=self.tying.n_tied)
            estimator = TransformEstimator(self.mixtures, counts)
            components = self.mixtures.best_components(self._values, codes)
            for speaker, rows in groups.items():
                speech = rows[codes[rows] >= 0]
                transforms[speaker] = estimator.estimate(
                    plain[speech], codes[speech], components[speech], transforms[speaker]
                )
                self._values[rows] = apply_transform(transforms[speaker], plain[rows])
            if step == 1:
                self._tie()
            self._estimate(_COMPONENTS, afresh=step == 1)
        self._realign()
        return self.frames.with_items(self._rows.split(self._values))

    def codes(self) -> Array:
        """The tied state of every frame, or -1 where alignment failed."""
        joined = join_paths(self.paths)
        tied = self.tying(joined.phones, joined.states)
        return per_frame(tied, self.paths, self._rows.lengths)

    def _train_from_even(self, n_states: Array) -> None:
        self._use(Tying.without_context(n_states))
        even = [
            self._even_states(*each)
            for each in zip(self.transcripts, self._rows.lengths, strict=True)
        ]
        fits = [states[0] >= 0 for states in even]
        chosen = self._some_utterances(fits, _FIRST_FRAMES)
        self._sample = self._some_utterances(fits, _LATER_FRAMES)
        codes = np.concatenate(even)
        self.stay = np.full(self.tying.n_tied, 0.75, dtype=np.float32)
        self.mixtures = fit_mixtures(self._values, codes, self.tying.n_tied, 1)
        for n_components in _FIRST_PASSES:
            self._realign(chosen)
            before, codes = codes, self.codes()
            self._estimate(n_components)
            if np.count_nonzero(before != codes) <= _SETTLED * np.count_nonzero(codes >= 0):
                break
        self._realign(self._sample)

    def _even_states(self, words: Sequence[str], n_frames: int) -> Array:
        """The transcript's states spread evenly, between silences if there is room; else -1."""
        units = [unit for ways in self.units.said_as(words) for unit in min(ways, key=len)]
        sizes = self.tying.n_states
        first = np.cumsum(sizes) - sizes
        for path in ([SILENCE, *units, SILENCE], units or [SILENCE]):
            states = np.concatenate([first[unit] + np.arange(sizes[unit]) for unit in path])
            if len(states) * self.min_frames <= n_frames:
                return states[np.arange(n_frames) * len(states) // n_frames]
        return np.full(n_frames, -1)

    def _some_utterances(self, fits: Sequence[bool], n_frames: int) -> Array:
        """A sample of about ``n_frames``, with some utterances of every unit."""
        usable = np.flatnonzero(fits)
        if not any(self.transcripts[index] for index in usable):
            raise ValueError(
                f"No utterance has enough frames for its transcript: {self.frames._name(0)} has "
                f"{self._rows.lengths[0]} for {len(self.transcripts[0])} words. Check that X and "
                "y belong together, or lower n_states, min_frames or the front end's frame_shift."
            )
        order = np.random.RandomState(0).permutation(usable)
        seen = np.zeros(len(self.units.names), dtype=int)
        chosen, total = [], 0
        for index in order.tolist():
            units = np.unique(self._graphs[self.transcripts[index]].nodes["unit"])[1:]
            if total < n_frames or seen[units].min() < 20:
                chosen.append(index)
                seen[units] += 1
                total += len(self.frames[index])
        return np.sort(chosen)

    def _shares_of_utterances(self) -> Iterator[tuple[int, float]]:
        """Each word's unit and a first guess at its frames, of which half may be silence."""
        for words, n_frames in zip(self.transcripts, self._rows.lengths, strict=True):
            for ways in self.units.said_as(words):
                yield ways[0][0], n_frames / len(words) / 2

    def _aligned_words(self) -> Iterator[tuple[int, float]]:
        joined = join_paths(self.paths)
        starts = np.flatnonzero(joined.states == 0)
        yield from zip(
            joined.phones["unit"][starts], np.add.reduceat(joined.lengths, starts), strict=True
        )

    def _word_sizes(self, durations: Iterator[tuple[int, float]], most: int) -> Array:
        units, frames = map(np.array, zip(*durations, strict=True))
        sizes = np.full(len(self.units.names), PHONE_STATES)
        for unit, rows in rows_by_class(units):
            if unit > GARBAGE:
                typical = np.median(frames[rows]) / max(_FRAMES_PER_WORD_STATE, 2 * self.min_frames)
                sizes[unit] = np.clip(round(typical), 2, most)
        return sizes

    def _use(self, tying: Tying) -> None:
        self.tying = tying
        self._aligners = {
            words: Aligner.of(graph, tying, self.min_frames)
            for words, graph in self._graphs.items()
        }

    def _estimate(self, n_components: int, *, afresh: bool = False) -> None:
        start = None if afresh else self.mixtures
        n_tied = self.tying.n_tied
        self.mixtures = fit_mixtures(self._values, self.codes(), n_tied, n_components, start=start)
        self.stay = self_loops(join_paths(self.paths), self.tying, self.min_frames)

    def _realign(self, chosen: Array | None = None) -> None:
        values = self._rows.split(self._values)
        indices = range(len(values)) if chosen is None else chosen.tolist()
        found = parallel_map(
            partial(_align, self.mixtures, self.stay),
            [(self._aligners[self.transcripts[index]], values[index]) for index in indices],
            n_jobs=self._n_jobs,
            verbose=self._verbose,
            description=f"Aligning {self.tying.n_tied} states",
        )
        by_index = dict(zip(indices, found, strict=True))
        self.paths = [by_index.get(index) for index in range(len(values))]


def first_speech_state(tying: Tying) -> int:
    """Tied states below this are silence or garbage."""
    return int(tying.n_states[: GARBAGE + 1].sum())


def warn_unaligned(frames: Sequences, alignments: Sequence[object], outcome: str) -> None:
    """Name the utterances whose alignment is None."""
    failed = [frames._name(index) for index, found in enumerate(alignments) if found is None]
    if failed:
        warnings.warn(
            f"{len(failed)} of {len(frames)} utterances could not be aligned, and {outcome}: "
            f"{listing(failed)}. Check that their transcripts are theirs, and not too long.",
            stacklevel=4,
        )


def _align(mixtures: Mixtures, stay: Floats, task: tuple[Aligner, Floats]) -> StatePath | None:
    aligner, values = task

    def scores(used: Array) -> Iterator[Floats]:
        for start in range(0, len(values), FRAMES_PER_BLOCK):
            yield mixtures.log_likelihoods(values[start : start + FRAMES_PER_BLOCK], used)

    return aligner.align(scores, len(values), stay, _BEAM)

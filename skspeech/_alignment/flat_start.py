"""From transcripts alone to aligned states, by Viterbi training of Gaussian mixtures."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._core.activity import rate_of
from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._core.validation import Rows
from .._search.graph import repeat_with_rank
from .._search.phones import GARBAGE, SILENCE
from .aligner import Aligner, StatePath, count_self_loops, join_paths, per_frame
from .copies import distinct_hours, first_copies
from .mixtures import Mixtures, fit_mixtures, rows_by_class
from .pauses import speech_mask
from .projection import discriminant_projection, first_projection
from .speaker_transforms import TransformEstimator, apply_transform, identity_transform
from .topology import HmmTopology
from .tying import Tying, grow_tying
from .units import Transcripts, Units, listing

# The constants were chosen on EmoDB's development speakers, and checked on AN4.
PHONE_STATES = 3
# At a lower frame rate three states would outlast many phones, so a phone has two.
_LEAST_RATE_FOR_THREE_STATES = 70
# Components per state in each pass of the flat start: of whole words; of phones with one state,
# and then with all.
_EVEN_PASSES = (1, 1, 1, 1, 1, 2, 2, 2, 4, 4, 4, 8)
_WHOLE_PASSES, _SPLIT_PASSES = (1, 1, 1, 1, 2, 4), (2, 2, 4, 4, 8)
# Early passes align only a sample of the data.
_FIRST_FRAMES, _LATER_FRAMES = 150_000, 800_000
_COMPONENTS = 6
_BEAM = 200.0
_SETTLED = 0.005
_SECONDS_PER_TIED_STATE = 1.0
_SECONDS_PER_WORD_STATE = 0.04


class GaussianTrainer:
    """The stages of training. Each leaves ``paths`` and the model that made them.

    If the frames are a sample of a larger corpus, ``hours`` is that one's length. ``running``
    is for ``parallel_map``.
    """

    tying: Tying
    self_loops: Floats
    mixtures: Mixtures
    paths: list[StatePath | None]

    def __init__(
        self,
        frames: Sequences,
        transcripts: Transcripts,
        units: Units,
        min_frames: int = 1,
        hours: float | None = None,
        **running: Any,
    ) -> None:
        self.frames, self.units, self.min_frames = frames, units, min_frames
        self._rate = rate_of(frames)
        self.transcripts = [tuple(words) for words in transcripts]
        self._map: Any = partial(parallel_map, description="Training", **running)
        self._rows = Rows.from_frames(frames)
        self._graphs = {words: units.graph(words) for words in dict.fromkeys(self.transcripts)}
        self._copies = len(frames) / len(first_copies(frames, transcripts))
        own_hours = distinct_hours(frames, transcripts)
        self._hours = hours or own_hours
        self._sampled = own_hours / self._hours
        self.projection = first_projection(self._rows.values)
        self._values = self.projection.of_rows(self._rows)

    def train_monophones(self, n_states: int | None = None) -> None:
        """Train states without context, from an even segmentation.

        A whole word has ``n_states``, or by default as many as its duration suggests.
        """
        sizes = np.full(len(self.units.names), n_states or states_per_phone(self._rate))
        sizes[: GARBAGE + 1] = PHONE_STATES
        if n_states is None and self.units.lexicon is None:
            self._train_from_even(self._word_sizes(self._shares_of_utterances(), 10))
            sizes = self._word_sizes(self._aligned_words(), 20)
        self._train_from_even(sizes, whole_first=self.units.lexicon is not None)

    def train_triphones(self, max_tied: int | None = None) -> None:
        """Learn LDA and MLLT features, and tie the states in context; then do both again."""
        self._max_tied = max_tied or _usual_tied_states(self._hours)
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
        if not self.units.in_context:
            return
        joined = join_paths(self.paths)
        visits = per_frame(np.arange(len(joined.states)), self.paths, self._rows.lengths)
        aligned = self.tying.n_states, joined.phones, joined.states, visits, self._values
        least = _SECONDS_PER_TIED_STATE * self._rate * max(1, self._copies * np.mean(visits >= 0))
        most, sampled = self._max_tied, self._sampled
        self._use(grow_tying(*aligned, max_tied=most, min_frames=least, sampled=sampled))

    def normalise_speakers(self, speakers: Array) -> Sequences:
        """Train on features mapped speaker by speaker, and return those features."""
        plain, self._values = self._values, self._values.copy()
        speaker_of = np.repeat(np.unique(speakers, return_inverse=True)[1], self._rows.lengths)
        groups = dict(rows_by_class(speaker_of))
        transforms = dict.fromkeys(groups, identity_transform(plain.shape[1]))
        for step in range(4):
            codes = self.codes()
            codes[codes < self.tying.n_nonspeech] = -1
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

    def align(self, frames: Sequences, transcripts: Transcripts) -> list[StatePath | None]:
        """The paths of other utterances, which are read one at a time."""
        units, topology, projection = self.units, self._topology(), self.projection
        align = partial(_align, self.mixtures, self.self_loops)

        def align_new(values: Floats, words: Sequence[str]) -> StatePath | None:
            return align(Aligner.of(topology, units.graph(words)), projection(values))

        return self._map(align_new, frames, transcripts)

    def codes(self) -> Array:
        """The tied state of every frame, or -1 where alignment failed."""
        joined = join_paths(self.paths)
        tied = self.tying(joined.phones, joined.states)
        return per_frame(tied, self.paths, self._rows.lengths)

    def _train_from_even(self, n_states: Array, *, whole_first: bool = False) -> None:
        """With ``whole_first`` each unit starts as one state, as long as its states together.

        An even segmentation is late, since speech slows towards the end of a phrase. Several
        states can keep that error, for the last learns the start of the next phone. One cannot.
        """
        self._use(Tying.without_context(n_states))
        even = [self._even_states(index) for index in range(len(self.frames))]
        fits = [states[0] >= 0 for states in even]
        chosen = self._some_utterances(fits, _FIRST_FRAMES)
        self._sample = self._some_utterances(fits, _LATER_FRAMES)
        codes = np.concatenate(even)
        if whole_first:
            tying, least = self.tying, self.min_frames
            units = np.append(np.repeat(np.arange(len(n_states)), n_states), -1)[codes]
            self._use(Tying.without_context(np.ones_like(n_states)), least * int(n_states[-1]))
            self._train_passes(units, _WHOLE_PASSES, chosen)
            joined = join_paths(self.paths)
            visit, rank = repeat_with_rank(joined.lengths)
            states = rank * n_states[joined.phones["unit"][visit]] // joined.lengths[visit]
            codes = self.codes()
            codes[codes >= 0] = tying.roots(joined.phones[visit], states)
            self._use(tying, least)
        self._train_passes(codes, _SPLIT_PASSES if whole_first else _EVEN_PASSES, chosen)
        self._realign(self._sample)

    def _train_passes(self, codes: Array, passes: Sequence[int], chosen: Array) -> None:
        """Start from these states, and realign some utterances until little changes."""
        self.self_loops = np.full(self.tying.n_tied, 0.75, dtype=np.float32)
        self.mixtures = fit_mixtures(self._values, codes, self.tying.n_tied, passes[0])
        for n_components in passes:
            self._realign(chosen)
            before, codes = codes, self.codes()
            self._estimate(n_components)
            if np.count_nonzero(before != codes) <= _SETTLED * np.count_nonzero(codes >= 0):
                break

    def _even_states(self, index: int) -> Array:
        """Silence in the pauses, and the transcript's states spread evenly over the speech.

        An end without a pause gives silence a share too, if there is room. All are -1 if the
        utterance is too short.
        """
        words, speech = self.transcripts[index], speech_mask(self.frames, index)
        units = [unit for ways in self.units.said_as(words) for unit in min(ways, key=len)]
        sizes = self.tying.n_states
        first = np.cumsum(sizes) - sizes
        framed = [SILENCE] * int(speech[0]) + units + [SILENCE] * int(speech[-1])
        codes = first[SILENCE] + np.arange(len(speech)) * sizes[SILENCE] // len(speech)
        for path, room in ((framed, speech), (units, speech), (units, np.ones_like(speech))):
            states = np.concatenate(
                [first[unit] + np.arange(sizes[unit]) for unit in path or [SILENCE]]
            )
            if len(states) * self.min_frames <= (n_frames := np.count_nonzero(room)):
                codes[room] = states[np.arange(n_frames) * len(states) // n_frames]
                return codes
        return np.full(len(speech), -1)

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
        for index, words in enumerate(self.transcripts):
            for ways in self.units.said_as(words):
                yield ways[0][0], np.count_nonzero(speech_mask(self.frames, index)) / len(words) / 2

    def _aligned_words(self) -> Iterator[tuple[int, float]]:
        joined = join_paths(self.paths)
        starts = np.flatnonzero(joined.states == 0)
        yield from zip(
            joined.phones["unit"][starts], np.add.reduceat(joined.lengths, starts), strict=True
        )

    def _word_sizes(self, durations: Iterator[tuple[int, float]], most: int) -> Array:
        units, frames = map(np.array, zip(*durations, strict=True))
        sizes = np.full(len(self.units.names), PHONE_STATES)
        frames_per_state = max(_SECONDS_PER_WORD_STATE * self._rate, 2 * self.min_frames)
        for unit, rows in rows_by_class(units):
            if unit > GARBAGE:
                sizes[unit] = np.clip(round(np.median(frames[rows]) / frames_per_state), 2, most)
        return sizes

    def _use(self, tying: Tying, min_frames: int | None = None) -> None:
        self.tying, self.min_frames = tying, min_frames or self.min_frames
        self._aligners: dict[tuple[str, ...], Aligner] = {}

    def _topology(self) -> HmmTopology:
        return HmmTopology(self.tying, self.self_loops, self.min_frames)

    def _aligner(self, words: tuple[str, ...]) -> Aligner:
        if words not in self._aligners:
            self._aligners[words] = Aligner.of(self._topology(), self._graphs[words])
        return self._aligners[words]

    def _estimate(self, n_components: int, *, afresh: bool = False) -> None:
        start = None if afresh else self.mixtures
        n_tied = self.tying.n_tied
        self.mixtures = fit_mixtures(self._values, self.codes(), n_tied, n_components, start=start)
        self.self_loops = count_self_loops(join_paths(self.paths), self.tying, self.min_frames)

    def _realign(self, chosen: Array | None = None) -> None:
        values = self._rows.split(self._values)
        indices = range(len(values)) if chosen is None else chosen.tolist()
        aligners = [self._aligner(self.transcripts[index]) for index in indices]
        align = partial(_align, self.mixtures, self.self_loops)
        found = self._map(align, aligners, [values[index] for index in indices])
        by_index = dict(zip(indices, found, strict=True))
        self.paths = [by_index.get(index) for index in range(len(values))]


def states_per_phone(rate: float) -> int:
    return PHONE_STATES if rate >= _LEAST_RATE_FOR_THREE_STATES else 2


def _usual_tied_states(hours: float) -> int:
    """A power law through what did best on AN4 and LibriSpeech: 400 at 0.7 hours, 1,400 at 3.8.

    Beyond that it grows as Kaldi's recipes do, to about 4,000 at 100 hours.
    """
    return int(1400 * (hours / 3.7) ** (0.75 if hours < 3.7 else 0.32))


def warn_unaligned(frames: Sequences, alignments: Sequence[object], outcome: str) -> None:
    """Name the utterances whose alignment is None."""
    failed = [frames._name(index) for index, found in enumerate(alignments) if found is None]
    if failed:
        warnings.warn(
            f"{len(failed)} of {len(frames)} utterances could not be aligned, and {outcome}: "
            f"{listing(failed)}. Check that their transcripts are theirs, and not too long.",
            stacklevel=4,
        )


def _align(
    mixtures: Mixtures, self_loops: Floats, aligner: Aligner, values: Floats
) -> StatePath | None:
    return aligner.align(partial(mixtures.blocks, values), len(values), self_loops, _BEAM)

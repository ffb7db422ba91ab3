"""The scorer: frames in, a score for each tied state out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import logit

from .._alignment.flat_start import FRAMES_PER_BLOCK
from .._alignment.pauses import MARGIN, mark_speech, near_sound
from .._alignment.speaker_model import SpeakerModel
from .._alignment.tying import Tying
from .._core.activity import DEFAULT_FRAME_RATE, SPEECH, bridged, widened
from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._search.phones import SILENCE
from ._frame_models import context_frames, frame_log_proba

Result = TypeVar("Result")

# A scaled likelihood of 1 is that of any sound at all. A state unseen in training is less
# likely than that, so that it cannot crowd out trained states; garbage, only just.
_UNSEEN, _UNSEEN_GARBAGE = -5.0, -1.0
_LOWEST = -1e4
# What a frame deep inside a pause gives every state but silence.
_NOT_SILENCE = -10.0
# Where speech is less likely than _DOUBTED, silence may take any sound: it scores no further
# behind the best state than _SLACK plus the log odds of speech, for each frame. So words that fit
# well still win, unless the detector is all but certain. These were chosen with networks and with
# Gaussians, on development speakers of AN4 and of Arabic commands among noises and animals.
_DOUBTED, _SLACK = 0.75, 3.0
# The probability of speech that a pause stands for; and how exact the detector is, in seconds.
_IN_PAUSE, _PRECISION = 0.01, 0.03


@dataclass(frozen=True)
class Scores:
    """An utterance's scores, in blocks of (n_rows, n_tied_states) that can be read again."""

    blocks: Iterable[Floats]
    n_frames: int
    has_sound: bool  # or else every frame is so deep in a pause that only silence may take it


class _Piece(NamedTuple):
    """Frames that give one block: a pause, or some ``rows`` of the scores of a ``window``."""

    window: Floats | None
    rows: range
    slack: Array


@dataclass(frozen=True)
class Scorer:
    """Log scaled likelihoods: a frame classifier's posteriors over the states' priors.

    Each row of scores stands for ``subsampling`` frames and is the sum of theirs, so that the
    search's weights and beam mean the same at any frame rate.
    """

    estimator: Any
    trained_states: Array  # the tied state of each of its classes
    log_priors: Floats
    tying: Tying
    speech_threshold: float
    prior_weight: float = 1.0
    speaker_model: SpeakerModel | None = None
    subsampling: int = 1
    n_jobs: int | None = None
    verbose: int = 0

    @property
    def context(self) -> tuple[int, int] | None:
        """The frames before and after that a score depends on; None if that may be all."""
        context = context_frames(self.estimator)
        if context is None or self.speaker_model is None:
            return context
        spliced = len(self.speaker_model.projection.weights) // 2
        return context[0] + spliced, context[1] + spliced

    def features(self, frames: Sequences) -> Sequences:
        """What the classifier takes."""
        if self.speaker_model is None:
            return frames
        return frames.with_items(map(self.speaker_model.normalise, frames))

    def map(
        self,
        function: Callable[..., Result],
        frames: Sequences,
        *arguments: Sequence[Any],
        description: str = "Decoding",
    ) -> list[Result]:
        """Call ``function`` with each utterance's ``Scores`` and its entries of ``arguments``."""
        marked = mark_speech(frames, self.speech_threshold)
        tasks = [
            (marked[batch], *(each[batch] for each in arguments))
            for batch in _batches(frames.lengths)
        ]
        batches = parallel_map(
            partial(self._map_batch, function),
            tasks,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description=description,
        )
        return [result for batch in batches for result in batch]

    def _map_batch(self, function: Callable[..., Result], task: tuple[Any, ...]) -> list[Result]:
        marked, *arguments = task
        cuts = [list(self._cut(marked, index)) for index in range(len(marked))]
        blocks: list[Iterable[Floats]] = [_LazyBlocks(self, marked, cuts[0])]
        if len(marked[0]) <= FRAMES_PER_BLOCK:
            scored = self.score_pieces(marked, [piece for pieces in cuts for piece in pieces])
            blocks = [[next(scored) for _ in pieces] for pieces in cuts]
        has_sound = [any(piece.window is not None for piece in pieces) for pieces in cuts]
        scores = map(Scores, blocks, marked.lengths.tolist(), has_sound)
        return list(map(function, scores, *arguments))

    def _cut(self, marked: Sequences, index: int) -> Iterator[_Piece]:
        """Pauses and stretches of speech, in pieces of a bounded length with their context."""
        values, step, context = marked[index], self.subsampling, self.context
        rate, firsts = marked.rate or DEFAULT_FRAME_RATE, range(0, len(values), step)
        activity = np.ones(len(values)) if marked.activity is None else marked.activity[index]
        values = bridged(values, activity, rate)
        near = np.logical_or.reduceat(near_sound(values, activity, rate), firsts)
        slack = step * np.maximum.reduceat(_slack(activity, rate), firsts)
        before, after = (-(-frames // step) for frames in context or (0, 0))
        for first, last in pairwise([0, *np.flatnonzero(np.diff(near)) + 1, len(near)]):
            size = last - first if near[first] and context is None else FRAMES_PER_BLOCK // step
            for start in range(first, last, size):
                stop, low = min(start + size, last), max(first, start - before)
                window = values[low * step : min(stop + after, last) * step]
                rows = range(start - low, stop - low)
                yield _Piece(window if near[first] else None, rows, slack[start:stop])

    def score_pieces(self, frames: Sequences, pieces: Sequence[_Piece]) -> Iterator[Floats]:
        """A block for each piece of these frames, from one call of the classifier."""
        windows = [piece.window for piece in pieces if piece.window is not None]
        speech = self.features(Sequences(windows, frames.rate, bands=frames.bands))
        posteriors = iter(frame_log_proba(self.estimator, speech, self.subsampling > 1))
        for window, rows, slack in pieces:
            if window is None:
                yield np.tile(self._pause_scores, (len(rows), 1))
                continue
            scores = self._scaled_likelihoods(next(posteriors)[rows.start : rows.stop])
            silence, doubted = slice(self.tying.n_states[SILENCE]), slack < np.inf
            least = scores[doubted].max(axis=1) - slack[doubted]
            scores[doubted, silence] = np.maximum(scores[doubted, silence], least[:, None])
            yield scores

    def _scaled_likelihoods(self, log_posteriors: Floats) -> Floats:
        seen, unseen = self.trained_states, self._unseen_states
        if log_posteriors.shape[1] != len(seen) or not log_posteriors.max() < np.inf:
            raise ValueError(
                f"{type(self.estimator).__name__} gave NaN, or not one probability for each "
                "class. Fit it again."
            )
        if len(unseen):
            columns = np.searchsorted(seen, np.arange(self.tying.n_tied))
            log_posteriors = log_posteriors.take(columns, axis=1, mode="clip")
        scores = log_posteriors - np.float32(self.prior_weight) * self.log_priors
        np.maximum(scores, _LOWEST, out=scores)
        scores[:, unseen] = np.where(unseen < self.tying.n_nonspeech, _UNSEEN_GARBAGE, _UNSEEN)
        if self.subsampling > 1:
            scores *= self.subsampling
        return scores

    @cached_property
    def _unseen_states(self) -> Array:
        return np.flatnonzero(np.bincount(self.trained_states, minlength=self.tying.n_tied) == 0)

    @cached_property
    def _pause_scores(self) -> Floats:
        is_silence = np.arange(self.tying.n_tied) < self.tying.n_states[SILENCE]
        return np.where(is_silence, 0, _NOT_SILENCE * self.subsampling).astype(np.float32)


@dataclass(frozen=True)
class _LazyBlocks:
    """A long recording's blocks, each scored when it is read, so that memory stays bounded."""

    scorer: Scorer
    frames: Sequences
    pieces: Sequence[_Piece]

    def __iter__(self) -> Iterator[Floats]:
        for piece in self.pieces:
            yield from self.scorer.score_pieces(self.frames, [piece])


def _slack(activity: Array, rate: float) -> Array:
    """There is no bound in speech, nor in the pauses beside it, which the model knows better."""
    likely = widened(activity, _PRECISION * rate)
    is_free = (likely >= _DOUBTED) | (likely == 0) & widened(activity >= SPEECH, MARGIN * rate)
    return np.where(is_free, np.inf, _SLACK + logit(np.where(likely > 0, likely, _IN_PAUSE)))


def _batches(lengths: Array) -> Iterator[slice]:
    """Runs of utterances that fit in a block; a longer one is alone."""
    start = total = 0
    for index, length in enumerate(lengths):
        if total and total + length > FRAMES_PER_BLOCK:
            yield slice(start, index)
            start, total = index, 0
        total += length
    yield slice(start, len(lengths))

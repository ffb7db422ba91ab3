"""The scorer of a hybrid model: frames in, a score for each tied state out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._alignment.mixtures import FRAMES_PER_BLOCK
from .._alignment.pauses import near_sound, speech_mask
from .._alignment.speaker_model import SpeakerModel
from .._alignment.tying import Tying
from .._core.activity import bridged, rate_of
from .._core.parallel import progress_bar
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._search.phones import SILENCE
from ._frame_models import context_frames, frame_log_proba
from ._scorer import Scorer, Scores, slack_of_silence

# A scaled likelihood of 1 is that of any sound at all. A state unseen in training is less
# likely than that, so that it cannot crowd out trained states.
_UNSEEN, _LOWEST = -5.0, -1e4
# What a frame deep inside a pause gives every state but silence.
_NOT_SILENCE = -10.0
# How much of a long recording's scores is kept for their next reading.
_KEPT_BYTES = 2**28


class _Piece(NamedTuple):
    """Frames that give one block: a pause, or some ``rows`` of the scores of a ``window``."""

    window: Floats | None
    rows: range
    slack: Array


@dataclass(frozen=True)
class StateScorer(Scorer):
    """Log scaled likelihoods: a frame classifier's posteriors over the states' priors.

    A row that stands for several frames is the sum of theirs.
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

    def score(self, marked: Sequences) -> list[Scores]:
        cuts = [list(self._cut(marked, index)) for index in range(len(marked))]
        blocks: list[Iterable[Floats]] = [_LazyBlocks(self, marked, cuts[0])]
        if len(marked[0]) <= FRAMES_PER_BLOCK:
            scored = self.score_pieces(marked, [piece for pieces in cuts for piece in pieces])
            blocks = [[next(scored) for _ in pieces] for pieces in cuts]
        return [
            Scores(
                blocks[index],
                np.arange(0, n_frames + self.subsampling, self.subsampling),
                speech_mask(marked, index),
                has_sound=any(piece.window is not None for piece in cuts[index]),
            )
            for index, n_frames in enumerate(marked.lengths)
        ]

    def filler(self, block: Floats, unheard: Array | None = None) -> Floats:
        """The sum of all the states."""
        heard = self.trained_states
        scores = block.take(heard if unheard is None else np.setdiff1d(heard, unheard), axis=1)
        scores /= self.subsampling
        best = scores.max(axis=1)
        scores -= best[:, None]
        total = np.exp(np.maximum(scores, -30, out=scores), out=scores).sum(axis=1)
        return self.subsampling * (best + np.log(total))

    def _cut(self, marked: Sequences, index: int) -> Iterator[_Piece]:
        """Pauses and stretches of speech, in pieces of a bounded length with their context."""
        values, step, context = marked[index], self.subsampling, self.context
        rate, firsts = rate_of(marked), range(0, len(values), step)
        activity = np.ones(len(values)) if marked.activity is None else marked.activity[index]
        values = bridged(values, activity, rate)
        near = np.logical_or.reduceat(near_sound(values, activity, rate), firsts)
        slack = step * np.maximum.reduceat(slack_of_silence(activity, rate), firsts)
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
        posteriors = iter(frame_log_proba(self.estimator, speech, self.subsampling))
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
        scores[:, unseen] = _UNSEEN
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

    scorer: StateScorer
    frames: Sequences
    pieces: Sequence[_Piece]
    kept: list[Floats] = field(default_factory=list)

    def __iter__(self) -> Iterator[Floats]:
        n_bytes = sum(block.nbytes for block in self.kept)
        yield from self.kept
        pieces = self.pieces[len(self.kept) :]
        is_slow = sum(len(piece.rows) for piece in pieces) > 10 * FRAMES_PER_BLOCK
        with progress_bar(len(pieces), "Long recording", self.scorer.verbose and is_slow) as bar:
            for piece in pieces:
                block = next(self.scorer.score_pieces(self.frames, [piece]))
                if (n_bytes := n_bytes + block.nbytes) <= _KEPT_BYTES:
                    self.kept.append(block)
                yield block
                bar.update()

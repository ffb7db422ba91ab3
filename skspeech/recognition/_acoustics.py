"""From frames to a score for each tied state."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .._alignment.flat_start import FRAMES_PER_BLOCK
from .._alignment.projection import Projection
from .._alignment.speaker_transforms import apply_transform
from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._search.phones import SILENCE
from ._frame_models import fit_frame_model, frame_log_proba, takes_frames
from ._silence import constant_frames

Result = TypeVar("Result")

# Yields an utterance's scores in blocks of (n_frames, n_tied); it may be called again.
Scores: TypeAlias = Callable[[], Iterable[Floats]]

# A long recording is scored in blocks, each with this much context on both sides.
_MARGIN = 128
# A scaled likelihood of 1 is that of any sound at all. A state unseen in training is less
# likely than that, so that it cannot crowd out trained states; garbage, only just.
_UNSEEN, _UNSEEN_GARBAGE = -5.0, -1.0
_LOWEST = -1e4
# Digital silence is unlike anything in most training data, so the classifier is not asked.
_NOT_SILENCE = -10.0


@dataclass(frozen=True)
class Acoustics:
    """Scaled likelihoods: a frame classifier's posteriors over the states' priors.

    After speaker-adaptive training the classifier sees projected and transformed features.
    """

    estimator: Any
    trained: Array  # the tied state of each of its classes
    log_priors: Floats
    n_special: Array  # how many states silence and garbage have
    constant_is_silence: bool
    projection: Projection | None = None
    transform: Floats | None = None
    n_jobs: int | None = None
    verbose: int = 0

    def features(self, frames: Sequences) -> Sequences:
        """What the classifier takes."""
        if self.projection is None or self.transform is None:
            return frames
        projected = map(self.projection, frames)
        return frames.with_items(apply_transform(self.transform, each) for each in projected)

    def map(
        self,
        function: Callable[..., Result],
        frames: Sequences,
        *arguments: Sequence[Any],
        description: str = "Decoding",
    ) -> list[Result]:
        """Call ``function`` with each utterance's scores and its entries of ``arguments``."""
        tasks = [
            (frames[batch], *(each[batch] for each in arguments))
            for batch in _batches(frames.lengths)
        ]
        batches = parallel_map(
            partial(self._run, function),
            tasks,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description=description,
        )
        return [result for batch in batches for result in batch]

    def _run(self, function: Callable[..., Result], task: tuple[Any, ...]) -> list[Result]:
        frames = task[0]
        scores: list[Scores] = [partial(self._blocks, frames)]
        if len(frames[0]) <= FRAMES_PER_BLOCK:
            scores = [partial(list, [each]) for each in self._scores(frames)]
        return [function(*each) for each in zip(scores, *task[1:], strict=True)]

    def _blocks(self, frames: Sequences) -> Iterator[Floats]:
        for start in range(0, len(frames[0]), FRAMES_PER_BLOCK):
            before = min(start, _MARGIN)
            piece = frames[0][start - before : start + FRAMES_PER_BLOCK + _MARGIN]
            yield self._scores(frames.with_items([piece]))[0][before : before + FRAMES_PER_BLOCK]

    def _scores(self, frames: Sequences) -> list[Floats]:
        n_tied = len(self.log_priors)
        seen = self.trained
        unseen = np.setdiff1d(np.arange(n_tied), seen)
        columns = np.zeros(n_tied, dtype=np.intp)
        columns[seen] = np.arange(len(seen))
        results = []
        for index, log_proba in enumerate(frame_log_proba(self.estimator, self.features(frames))):
            if log_proba.shape[1] != len(seen) or not log_proba.max() < np.inf:
                raise ValueError(
                    f"{type(self.estimator).__name__} gave NaN, or not one probability for each "
                    f"class, for {frames._name(index)}. Fit it again."
                )
            in_order = np.array_equal(columns, np.arange(n_tied))
            scores = (log_proba if in_order else log_proba.take(columns, axis=1)) - self.log_priors
            np.maximum(scores, _LOWEST, out=scores)
            scores[:, unseen] = np.where(unseen < self.n_special.sum(), _UNSEEN_GARBAGE, _UNSEEN)
            if self.constant_is_silence:
                is_pause = np.arange(n_tied) < self.n_special[SILENCE]
                scores[constant_frames(frames[index])] = np.where(is_pause, 0, _NOT_SILENCE)
            results.append(scores)
        return results


def fit_state_model(estimator: Any, frames: Sequences, labels: Sequence[Array]) -> Array:
    """Train a classifier on tied states, and return those that it saw."""
    trained = np.unique(np.concatenate(labels))
    if not takes_frames(estimator):  # some libraries insist on labels without gaps
        labels = [np.searchsorted(trained, each) for each in labels]
    try:
        fit_frame_model(estimator, frames, labels)
    except ValueError as error:
        error.add_note(
            f"The estimator was given frames, with {len(trained)} HMM states as its classes. "
            "Lower n_states or max_tied_states for more frames in each."
        )
        raise
    return trained


def log_priors(labels: Sequence[Array], n_tied: int) -> Floats:
    counts = np.maximum(np.bincount(np.concatenate(labels), minlength=n_tied), 1)
    return np.log(counts / counts.sum()).astype(np.float32)


def _batches(lengths: Array) -> Iterator[slice]:
    """Runs of utterances that fit in a block; a longer one is alone."""
    start = total = 0
    for index, length in enumerate(lengths):
        if total and total + length > FRAMES_PER_BLOCK:
            yield slice(start, index)
            start, total = index, 0
        total += length
    yield slice(start, len(lengths))

"""Lattice-free MMI, for a network whose every output stands for several labelled frames."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._core.cpu import instruction_set
from .._core.types import Array, Floats
from . import forward_backward
from .arrays import Buffer, Runs
from .batches import Batch
from .losses import CrossEntropy, Loss

# The chance of jumping to any state, which keeps every path possible.
_LEAK = 1e-4


class SequenceBatch(Batch):
    """A batch whose runs are each to be judged as a whole."""


class Arcs(NamedTuple):
    """A sparse matrix by rows: where each row's arcs start, and each arc's place and value."""

    starts: Array
    rows: Array
    columns: Array
    values: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> "Arcs":
        places = matrix.indptr, matrix.tocoo().row, matrix.indices
        starts, rows, columns = (each.astype(np.int32) for each in places)
        return cls(starts, rows, columns, matrix.data.astype(np.float32))


class LabelBigram(NamedTuple):
    """State j follows i at the next frame with chance ``leaving[i, j] + leak * prior[j]``."""

    leaving: Arcs
    entering: Arcs
    prior: Floats
    leak: float

    @classmethod
    def from_labels(cls, labels: Array, lengths: Array, n_states: int) -> "LabelBigram":
        """Counted from the labels of utterances of these lengths, end to end."""
        changes = labels[1:] != labels[:-1]
        changes[np.cumsum(lengths)[:-1] - 1] = False
        sources, targets = labels[:-1][changes], labels[1:][changes]
        frames = np.bincount(labels, minlength=n_states) + 1.0
        # What does not leave a state stays in it, so a state that is never left has an arc too.
        stays, states = frames - np.bincount(sources, minlength=n_states), np.arange(n_states)
        sources, targets = np.append(sources, states), np.append(targets, states)
        chances = np.append(np.ones(changes.sum()), stays) * (1 - _LEAK) / frames[sources]
        leaving = csr_array((chances, (sources, targets)), (n_states, n_states))
        prior = (frames / frames.sum()).astype(np.float32)
        return cls(Arcs.of(leaving), Arcs.of(leaving.T.tocsr()), prior, _LEAK)


class LatticeFreeMMI(Loss):
    """Maximum mutual information between a run's frames and its sequence of labels.

    The loss is minus the log of the right paths' share of all paths through ``bigram``, for each
    frame. A path is right if each frame's state is a label within ``tolerance`` frames of it. A
    frame emits ``(posterior / prior ** prior_weight) ** scale``, as it will in a search, where
    ``scale`` is about the inverse of the language model's weight. A little cross-entropy keeps
    the outputs close to posteriors. A batch that is no ``SequenceBatch`` gets cross-entropy alone,
    so that one course of training can begin with frames and end with sequences.
    """

    scale, prior_weight, cross_entropy = 0.25, 0.8, 0.1

    def __init__(self, bigram: LabelBigram, tolerance: int) -> None:
        self.bigram, self.tolerance = bigram, tolerance
        self.offsets = np.float32(self.prior_weight) * np.log(bigram.prior)
        self._isa, self._on_frames = instruction_set(), CrossEntropy()
        self._scores, self._scratch = Buffer(), Buffer()

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        if not isinstance(batch, SequenceBatch):
            return self._on_frames(outputs, batch)
        on_frames = batch._replace(weights=np.float32(self.cross_entropy) * batch.weights)
        loss, gradient = self._on_frames(outputs, on_frames)
        # The softmax's denominator is the same for every path, and so is left out.
        scores = np.subtract(outputs.values, self.offsets, out=self._scores(*gradient.shape))
        scores *= self.scale
        repeats = len(batch.targets) // len(scores)
        n_frames = outputs.lengths * repeats
        weights = np.add.reduceat(batch.weights, outputs.starts * repeats) / n_frames
        slopes = (self.scale * weights).astype(np.float32)
        runs = self.bigram, scores, outputs.lengths, repeats
        every = forward_backward.all_paths(self._isa, *runs, slopes, gradient, self._scratch)
        allowed = _nearby_labels(batch.targets, n_frames, self.tolerance)
        right = forward_backward.allowed_paths(*runs, -slopes, gradient, allowed)
        return loss + float(weights @ (every - right)), gradient


def _nearby_labels(labels: Array, lengths: Array, tolerance: int) -> Array:
    """For each frame, the labels of its run within ``tolerance`` frames: each once, else -1."""
    stops = np.cumsum(lengths)
    edges = (edge.repeat(lengths)[:, None] for edge in (stops - lengths, stops - 1))
    frames = np.arange(len(labels))[:, None] + np.arange(-tolerance, tolerance + 1)
    nearby = np.sort(labels[np.clip(frames, *edges)]).astype(np.int64)
    nearby[:, 1:][nearby[:, 1:] == nearby[:, :-1]] = -1
    return nearby

"""From utterances to batches. Context is gathered for each batch, and never stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._core.cpu import instruction_set
from .._core.types import Array, Floats
from .._core.validation import Rows
from . import kernels
from .arrays import Buffer, Runs, ranges
from .layers import Layer

# Outside training, a batch has about this many frames: enough for BLAS, few enough for the cache.
_FRAMES_PER_PASS = 1024


class Batch(NamedTuple):
    """Inputs, with a target and a weight for each output, and the outputs' places in the data."""

    inputs: Runs
    targets: Any
    weights: Floats
    index: Array  # type: ignore[assignment]


@dataclass(frozen=True)
class Examples:
    """Frames, their standardisation and their targets, and how to cut them into runs.

    With a ``run_length`` there is a target for each frame, and a run yields up to that many
    outputs, ``stride`` frames apart. With None, a run is a whole utterance and has one target.
    Context beyond an utterance's ends repeats its edge frames; without ``pad``, only as far as
    one output needs. ``chosen`` masks the utterances in use.
    """

    rows: Rows
    mean: Floats
    scale: Floats
    targets: Array | None = None
    class_weights: Floats | None = None
    run_length: int | None = 1
    stride: int = 1
    pad: bool = True
    chosen: Array | None = None

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """Each run's first frame, and the number of frames from there to its last output."""
        keep = slice(None) if self.chosen is None else self.chosen
        firsts, lengths = self.rows.offsets[:-1][keep], self.rows.lengths[keep]
        if self.run_length is None:
            return firsts, lengths
        if self.run_length == 1:
            return ranges(firsts, lengths), np.broadcast_to(np.int64(1), lengths.sum())
        # Each phase of the stride is a series of its own.
        phases = np.arange(self.stride)
        firsts = (firsts[:, None] + phases).ravel()
        outputs = -((phases - lengths[:, None]) // self.stride).ravel()
        n_runs = -(-outputs // self.run_length)
        done = ranges(np.zeros_like(n_runs), n_runs, self.run_length)
        counts = np.minimum(outputs.repeat(n_runs) - done, self.run_length)
        return firsts.repeat(n_runs) + done * self.stride, (counts - 1) * self.stride + 1

    @cached_property
    def n_targets(self) -> int:
        lengths = self.rows.lengths[slice(None) if self.chosen is None else self.chosen]
        return len(lengths) if self.run_length is None else int(lengths.sum())

    def count_batches(self, batch_size: int) -> int:
        """How many batches of about ``batch_size`` targets make an epoch."""
        return min(-(-self.n_targets // batch_size), len(self._runs[0]))

    def shuffled(
        self, network: Layer, batch_size: int, rng: np.random.Generator
    ) -> Iterator[Batch]:
        """One epoch in random order, in batches with equal numbers of runs."""
        order = rng.permutation(len(self._runs[0]))
        n_batches = self.count_batches(batch_size)
        bounds = np.arange(n_batches + 1) * len(order) // n_batches
        return self._batches(network, (order[start:end] for start, end in pairwise(bounds)))

    def in_order(self, network: Layer, frames: int = _FRAMES_PER_PASS) -> Iterator[Batch]:
        """All runs in order, in batches of about ``frames`` frames."""
        ends = self._runs[1].cumsum()
        cuts = np.searchsorted(ends, np.arange(frames, ends[-1], frames), side="right")
        bounds = np.unique([0, *cuts, len(ends)])
        return self._batches(network, (slice(*each) for each in pairwise(bounds)))

    def _batches(self, network: Layer, selections: Iterator[Any]) -> Iterator[Batch]:
        isa, buffer, gain = instruction_set(), Buffer(), np.reciprocal(self.scale)
        values, offsets = self.rows.values, np.asarray(self.rows.offsets, dtype=np.int64)
        context = network.before + network.after
        for selection in selections:
            firsts, spans = self._runs[0][selection], self._runs[1][selection]
            utterances = offsets.searchsorted(firsts, side="right") - 1
            if self.pad:
                starts, lengths = firsts - network.before, spans + context
            else:
                lengths = np.maximum(spans, context + 1)
                starts = firsts - (lengths - spans) // 2
            inputs = buffer(int(lengths.sum()), values.shape[1])
            edges = offsets[utterances], offsets[utterances + 1]
            kernels.read_frames(isa, values, self.mean, gain, starts, lengths, *edges, inputs)
            if self.run_length is None:
                index = utterances
            elif self.run_length == 1:
                index = firsts
            else:
                index = ranges(firsts, (spans - 1) // self.stride + 1, self.stride)
            yield self._batch(inputs, lengths, index)

    def _batch(self, inputs: Floats, lengths: Array, index: Array) -> Batch:
        targets = None if self.targets is None else self.targets[index]
        weights = np.full(len(index), 1 / len(index), dtype=np.float32)
        if self.class_weights is not None:
            weights *= self.class_weights[targets]
        return Batch(Runs(inputs, lengths, 1, self.stride, targets), targets, weights, index)


def standardisation(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, without a copy; a constant column gets 1."""
    mean = values.mean(axis=0, dtype=np.float64)
    squares = np.zeros_like(mean)
    step = max(2**18 // values.shape[1], 1)
    for start in range(0, len(values), step):
        deviations = values[start : start + step] - mean
        squares += np.einsum("ij,ij->j", deviations, deviations)
    scale = np.sqrt(squares / len(values))
    scale[scale <= np.maximum(1e-6 * np.abs(mean), 1e-30)] = 1
    return mean.astype(np.float32), scale.astype(np.float32)


def run_network(
    network: Layer, examples: Examples, finish: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    """The network's output for every frame or utterance, after ``finish``."""
    result = None
    for batch in examples.in_order(network):
        outputs = finish(network.forward(batch.inputs, None).values)
        if result is None:
            result = np.empty((examples.n_targets, outputs.shape[1]), dtype=np.float32)
        result[batch.index] = outputs
    assert result is not None
    return result

"""From utterances to batches, which are gathered from where the utterances lie."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._core.blas import single_blas_thread
from .._core.cpu import instruction_set
from .._core.types import Array, Floats
from .._core.validation import Rows
from . import kernels
from .arrays import Buffer, Runs, ranges, replicate
from .network import Network
from .scaling import Scaling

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
    """Utterances or a table, their targets and weights, and how to cut them into runs of frames.

    With a ``run_length`` there is a target for each frame, and a run yields up to that many
    outputs, ``stride`` frames apart. With None, a run is a whole utterance and has one target.
    ``chosen`` masks the utterances in use.
    """

    rows: Rows
    targets: Array | None = None
    class_weights: Floats | None = None
    sample_weights: Floats | None = None
    run_length: int | None = 1
    stride: int = 1
    chosen: Array | None = None

    @cached_property
    def n_targets(self) -> int:
        lengths = self._lengths[slice(None) if self.chosen is None else self.chosen]
        return len(lengths) if self.run_length is None else int(lengths.sum())

    def count_batches(self, batch_size: int) -> int:
        """How many batches of about ``batch_size`` targets make an epoch."""
        return min(-(-self.n_targets // batch_size), len(self._runs[0]))

    def shuffled(
        self, batch_size: int, rng: np.random.Generator, progress: float = 0.0
    ) -> Iterator[Array]:
        """The numbers of the runs in each batch of one epoch, in random order.

        ``progress`` is the share of the epochs that lie behind.
        """
        order = rng.permutation(len(self._runs[0]))
        n_batches = self.count_batches(batch_size)
        bounds = np.arange(n_batches + 1) * len(order) // n_batches
        return (order[start:end] for start, end in pairwise(bounds))

    def in_order(self) -> Iterator[Array]:
        """The same for one pass without training."""
        passes = (self._runs[1].cumsum() - 1) // _FRAMES_PER_PASS
        # A long run goes alone, or a device would pad the next ones to its length.
        ends = (np.diff(passes) > 0) | (self._runs[1][:-1] > _FRAMES_PER_PASS)
        bounds = [0, *np.flatnonzero(ends) + 1, len(passes)]
        return (np.arange(start, end) for start, end in pairwise(bounds))

    def read(
        self, network: Network, runs: Array, buffer: Buffer, rng: np.random.Generator | None
    ) -> Batch:
        """These runs, with the context that the network needs. ``rng`` is given in training."""
        firsts, spans = self._runs[0][runs], self._runs[1][runs]
        utterances = self.rows.offsets.searchsorted(firsts, side="right") - 1
        context = network.before + network.after
        lengths = spans + context if network.pads else np.maximum(spans, context + 1)
        lead = network.before if network.pads else (lengths - spans) // 2
        starts = firsts - self.rows.offsets[utterances] - lead
        values = self.gather(network.scaling, utterances, starts, lengths, buffer)
        index = utterances if self.run_length is None else firsts
        if self.run_length not in (None, 1):
            counts = (spans - 1) // self.stride + 1
            index, utterances = ranges(firsts, counts, self.stride), utterances.repeat(counts)
        targets = None if self.targets is None else self.targets[index]
        inputs = Runs(values, lengths, 1, self.stride, targets)
        return Batch(inputs, targets, self.weigh(utterances, targets), index)

    def gather(
        self, scaling: Scaling, utterances: Array, firsts: Array, counts: Array, buffer: Buffer
    ) -> Floats:
        """Scaled frames from these places in these utterances. Beyond an end, its frame repeats."""
        addresses, width = self._addresses
        if width != len(scaling.mean):
            raise ValueError(f"X has {width} features, but the network takes {len(scaling.mean)}.")
        values = buffer(int(counts.sum()), width)
        places = addresses[utterances], self._lengths[utterances], firsts, counts
        gain = np.reciprocal(scaling.scale)
        kernels.read_frames(
            instruction_set(), *places, scaling.mean, gain, scaling.cube_root, values
        )
        return values

    def weigh(self, utterances: Array, targets: Any) -> Floats:
        """Each target's share of a batch's loss, from its utterance and its class."""
        weights = np.full(len(utterances), 1 / len(utterances), dtype=np.float32)
        if self.class_weights is not None:
            weights *= self.class_weights[targets]
        if self.sample_weights is not None:
            weights *= self.sample_weights[utterances]
        return weights

    @cached_property
    def _lengths(self) -> Array:
        return self.rows.lengths.astype(np.int64)

    @cached_property
    def _addresses(self) -> tuple[Array, int]:
        """Where each utterance or row lies in memory, which ``rows`` keeps alive; and the width."""
        if (frames := self.rows.sequences) is not None:
            return np.array(list(map(kernels.address, frames)), np.uintp), frames[0].shape[1]
        table = self.rows.values
        steps = np.arange(len(table), dtype=np.uintp) * np.uintp(table[0].nbytes)
        return np.uintp(kernels.address(table)) + steps, table.shape[1]

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """Each run's first frame, and the number of frames from there to its last output."""
        keep = slice(None) if self.chosen is None else self.chosen
        firsts, lengths = self.rows.offsets[:-1][keep], self._lengths[keep]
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


def forward_passes(network: Network, examples: Examples) -> Iterator[tuple[Runs, Batch]]:
    """The network's outputs for each batch in order. Each pass overwrites the one before."""
    network, buffer = replicate(network), Buffer()
    for runs in examples.in_order():
        batch = examples.read(network, runs, buffer, None)
        yield network.forward(batch.inputs, None), batch


@single_blas_thread()
def run_network(
    network: Network, rows: Rows, finish: Callable[[Floats], Floats] = np.asarray
) -> Floats:
    """The network's output for each row, or if it pools for each utterance, after ``finish``."""
    require_context(network, rows)
    examples, result = Examples(rows, run_length=None if network.pools else _FRAMES_PER_PASS), None
    for outputs, batch in forward_passes(network, examples):
        values = finish(outputs.values)
        if result is None:
            result = np.empty((examples.n_targets, values.shape[1]), dtype=np.float32)
        result[batch.index] = values
    assert result is not None
    return result


def require_context(network: Network, rows: Rows) -> None:
    """Refuse a table where neighbouring frames are read."""
    if rows.sequences is None and network.before + network.after > 0:
        raise ValueError(
            "This network was fitted on utterances and reads neighbouring frames, but X is a "
            "table. Wrap the frames of a single utterance in a list: [X]."
        )

"""Utterances cut into chunks, for a network that gives one output for several frames."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.blas import single_blas_thread
from .._core.types import Array, Floats
from .._core.validation import Rows
from .arrays import Buffer, Runs, ranges, replicate
from .batches import Batch, Examples
from .network import Network
from .other_sounds import OtherSounds
from .sequence_loss import SequenceBatch

_CHUNK = np.dtype([("utterance", "i8"), ("first", "i8"), ("length", "i8"), ("as_sequence", "?")])
# How far a cut moves from its even place, as a share of a chunk.
_JITTER = 0.25
# Outside training: the outputs in a pass, and the most in one piece of a long utterance.
_OUTPUTS_PER_PASS, _OUTPUTS_PER_PIECE = 512, 2048


@dataclass(frozen=True)
class Chunks(Examples):
    """Chunks of about ``chunk_frames``, cut afresh in each epoch. Targets are frame labels.

    An output stands for ``subsampling`` frames; its target is the middle one's label, or with
    ``every_label`` all of theirs. In training a chunk is resampled in time, by a log ratio of up
    to ``tempo``, and each frame keeps its label. The last ``sequence_fraction`` of the epochs
    yield a ``SequenceBatch``.
    """

    subsampling: int = 1
    chunk_frames: int = 240
    every_label: bool = False
    tempo: float = 0.0
    sequence_fraction: float = 0.0
    other_sounds: OtherSounds | None = None

    def count_batches(self, batch_size: int) -> int:
        return min(-(-self.n_targets // batch_size), int(self._counts.sum()))

    def shuffled(
        self, batch_size: int, rng: np.random.Generator, progress: float = 0.0
    ) -> Iterator[Array]:
        chunks = self._cut(rng.uniform(-_JITTER, _JITTER, self._counts.sum()))
        chunks["as_sequence"] = progress >= 1 - self.sequence_fraction - 1e-9
        order = rng.permutation(len(chunks))
        return iter(np.array_split(chunks[order], self.count_batches(batch_size)))

    def in_order(self) -> Iterator[Array]:
        chunks = self._cut(0.0)
        return (chunks[some] for some in _passes(chunks["length"] // self.subsampling))

    def read(
        self, network: Network, runs: Array, buffer: Buffer, rng: np.random.Generator | None
    ) -> Batch:
        utterances, step = runs["utterance"], self.subsampling
        speeds, firsts = np.ones(len(runs)), runs["first"].astype(np.float64)
        if rng is not None:
            speeds = np.exp(rng.uniform(-self.tempo, self.tempo, len(runs)))
            # Any frame may come first in an output, also in an utterance that is never cut.
            firsts += rng.uniform(0, step, len(runs)) - step // 2
        lengths = np.maximum(np.rint(runs["length"] / speeds / step), 1).astype(np.int64) * step
        times = firsts.repeat(lengths) + ranges(0 * lengths, lengths) * speeds.repeat(lengths)
        utterances = utterances.repeat(lengths)
        frames = np.clip(times.astype(np.int64), 0, self._lengths[utterances] - 1)
        values = self.gather(network.scaling, utterances, frames, np.ones_like(frames), buffer)
        if not self.every_label:
            utterances, frames = utterances[step // 2 :: step], frames[step // 2 :: step]
        assert self.targets is not None
        index = self.rows.offsets[utterances] + frames
        targets = self.targets[index]
        kind = SequenceBatch if runs["as_sequence"][0] else Batch
        batch = kind(Runs(values, lengths), targets, self.weigh(utterances, targets), index)
        if rng is None or self.other_sounds is None:
            return batch
        return self.other_sounds.insert(batch, step, rng)

    @cached_property
    def _counts(self) -> Array:
        """The number of chunks in each utterance."""
        counts = np.maximum(np.rint(self._lengths / self.chunk_frames), 1).astype(np.int64)
        return counts if self.chosen is None else counts * self.chosen

    def _cut(self, jitter: Array | float) -> Array:
        chunks = np.zeros(self._counts.sum(), _CHUNK)
        chunks["utterance"] = np.arange(len(self._counts)).repeat(self._counts)
        places, counts = ranges(0 * self._counts, self._counts), self._counts.repeat(self._counts)
        lengths = self._lengths[chunks["utterance"]]
        chunks["first"] = np.where(places > 0, (places + jitter) * lengths / counts, 0)
        stops = np.where(places + 1 < counts, np.roll(chunks["first"], -1), lengths)
        chunks["length"] = stops - chunks["first"]
        return chunks


@single_blas_thread()
def run_subsampled(
    network: Network,
    rows: Rows,
    subsampling: int,
    reach: int,
    finish: Callable[[Floats], Floats] = np.asarray,
    shift: int = 0,
) -> tuple[Floats, Array]:
    """The outputs for all utterances end to end, after ``finish``, and how many each has.

    Output k stands for the ``subsampling`` frames from ``k * subsampling + shift``, and depends on
    no frame that is more than ``reach`` beyond them. So a long utterance can be run in pieces
    with that margin, in bounded memory and with the same result.
    """
    n_outputs = np.maximum(-((shift - rows.lengths) // subsampling), 1).astype(np.int64)
    n_pieces, margin = -(-n_outputs // _OUTPUTS_PER_PIECE), -(-reach // subsampling)
    utterances = np.arange(len(n_pieces)).repeat(n_pieces)
    firsts, ends = ranges(0 * n_pieces, n_pieces, _OUTPUTS_PER_PIECE), n_outputs[utterances]
    kept = np.minimum(ends - firsts, _OUTPUTS_PER_PIECE)
    before = np.minimum(firsts, margin)
    counts = before + np.minimum(ends - firsts, kept + margin)
    starts = (firsts - before) * subsampling + shift

    network, examples, buffer = replicate(network), Examples(rows), Buffer()
    result, done = None, 0
    for some in _passes(counts):
        lengths = counts[some] * subsampling
        frames = examples.gather(network.scaling, utterances[some], starts[some], lengths, buffer)
        outputs = network.forward(Runs(frames, lengths), None)
        values = finish(outputs.values)
        if result is None:
            result = np.empty((n_outputs.sum(), values.shape[1]), dtype=np.float32)
        for first, count in zip(outputs.starts + before[some], kept[some], strict=True):
            result[done : done + count] = values[first : first + count]
            done += count
    assert result is not None
    return result, n_outputs


def run_at_every_frame(
    network: Network,
    rows: Rows,
    subsampling: int,
    reach: int,
    finish: Callable[[Floats], Floats] = np.asarray,
) -> Floats:
    """For each frame, the output that is centred on it: ``run_subsampled`` at every shift."""
    result = None
    for phase in range(subsampling):
        shift = phase - subsampling // 2
        values, counts = run_subsampled(network, rows, subsampling, reach, finish, shift)
        if result is None:
            result = np.empty((rows.offsets[-1], values.shape[1]), dtype=np.float32)
        for frames, first in zip(rows.split(result), counts.cumsum() - counts, strict=True):
            centres = frames[phase::subsampling]
            centres[:] = values[first : first + len(centres)]
    assert result is not None
    return result


def _passes(n_outputs: Array) -> list[Array]:
    """The numbers of the runs in each pass."""
    passes = n_outputs.cumsum() // _OUTPUTS_PER_PASS
    return np.split(np.arange(len(passes)), np.flatnonzero(np.diff(passes)) + 1)

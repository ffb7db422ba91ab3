"""One step of training in NumPy, on one thread or several."""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .._core.blas import single_blas_thread
from .._core.parallel import count_workers
from .._core.types import Array, Floats
from .arrays import Buffer, aligned_zeros, replicate
from .optimizer import AdamW
from .plan import Training


class Stepper:
    """Updates a network's weights from one batch after another.

    Each shard of a batch has its own random numbers and its own gradient, and the gradients are
    summed in order, so it does not matter which thread takes which shard.
    """

    def __init__(self, training: Training, optimizer: AdamW) -> None:
        self.training, self.optimizer = training, optimizer
        n_shards, size = training.settings.n_shards, len(optimizer.weights)
        n_workers = min(count_workers(training.settings.n_jobs), n_shards)
        self._workers = [_Worker(training, optimizer.places) for _ in range(n_workers)]
        self._threads = ThreadPoolExecutor(n_workers)
        self._map: Callable[..., Iterable[Any]] = self._threads.map if n_workers > 1 else map
        self._rngs = training.shard_generators()
        self._by_shard = aligned_zeros(n_shards * size).reshape(n_shards, size)
        self._gradient = aligned_zeros(size) if n_shards > 1 else self._by_shard[0]

    def step(self, runs: Array, rate: float) -> tuple[float, int]:
        """Learn from these runs; return their mean loss and their number of targets."""
        shards = np.array_split(runs, min(len(self._rngs), len(runs)))
        losses, counts = np.zeros((2, len(shards)))
        waiting = list(range(len(shards)))

        def work(worker: _Worker) -> None:
            with single_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
                while (shard := _take(waiting)) is not None:
                    losses[shard], counts[shard] = worker.differentiate(
                        shards[shard], self._rngs[shard], self._by_shard[shard]
                    )

        list(self._map(work, self._workers))
        shares = counts / counts.sum()
        self.optimizer.step(self._gradient, rate, self._combine(shares), self._map)
        return float(shares @ losses), int(counts.sum())

    def synchronise(self) -> None:
        """Bring the network's weights up to date; here they always are."""

    def close(self) -> None:
        self._threads.shutdown()

    def _combine(self, shares: Array) -> float:
        """Average the shards' gradients, and return the gain that keeps the norm to its limit."""
        limit, shares = self.training.settings.max_gradient_norm, shares.astype(np.float32)

        def combine(block: slice) -> float:
            total = self._gradient[block]
            with np.errstate(over="ignore", invalid="ignore"):
                if len(self._by_shard) > 1:
                    np.matmul(shares, self._by_shard[: len(shares), block], out=total)
                return 0.0 if limit is None else float(total @ total)

        norm = math.sqrt(sum(self._map(combine, self.optimizer.blocks)))
        return limit / norm if limit is not None and norm > limit else 1.0


class _Worker:
    """One thread's copy of the network and the loss."""

    def __init__(self, training: Training, places: dict[str, slice]) -> None:
        self.network, self.loss = replicate((training.network, training.loss))
        self.examples, self.buffer = training.examples, Buffer()
        self.places = [(each, places[name]) for name, each in self.network.parameters.items()]

    def differentiate(
        self, runs: Array, rng: np.random.Generator, gradient: Floats
    ) -> tuple[float, int]:
        """Write the gradient of these runs' mean loss; return that loss, and a target count."""
        for parameter, place in self.places:
            parameter.gradient = gradient[place].reshape(parameter.shape)
        batch = self.examples.read(self.network, runs, self.buffer, rng)
        loss, by_outputs = self.loss(self.network.forward(batch.inputs, rng), batch)
        self.network.backward(by_outputs, False)
        return loss + self.network.penalty, len(batch.index)


def _take(waiting: list[int]) -> int | None:
    try:
        return waiting.pop()
    except IndexError:
        return None

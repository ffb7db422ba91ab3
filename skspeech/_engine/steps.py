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
        self.training, self.network, self.optimizer = training, training.network, optimizer
        n_shards, size = training.settings.n_shards, len(optimizer.weights)
        n_workers = min(count_workers(training.settings.n_jobs), n_shards)
        self._workers = [_Worker(training, optimizer.places) for _ in range(n_workers)]
        self._threads = ThreadPoolExecutor(n_workers)
        self._rngs = training.rng.spawn(n_shards) if n_shards > 1 else [training.rng]
        self._by_shard = aligned_zeros(n_shards * size).reshape(n_shards, size)
        self._gradient = aligned_zeros(size) if n_shards > 1 else self._by_shard[0]

    def step(self, runs: Array, rate: float) -> tuple[float, int]:
        """Learn from these runs; return their mean loss and their number of targets."""
        if len(self._rngs) == 1:
            loss, count = self._workers[0].differentiate(runs, self._rngs[0], self._gradient)
        else:
            loss, count = self._differentiate_shards(runs)
        self.optimizer.step(self._gradient, rate, self._clipping_gain(), self._map)
        return loss, count

    def epoch(self, batches: Iterable[Array], rates: Iterable[float]) -> Iterable[Any]:
        """What ``step`` returns for each batch."""
        return map(self.step, batches, rates)

    def close(self) -> None:
        self._threads.shutdown()

    def _differentiate_shards(self, runs: Array) -> tuple[float, int]:
        shards = np.array_split(runs, min(len(self._rngs), len(runs)))
        losses, counts = np.zeros((2, len(shards)))
        # Threads draw from one iterator, so that none waits while a shard is left.
        waiting = iter(range(len(shards)))

        def work(worker: _Worker) -> None:
            for shard in waiting:
                losses[shard], counts[shard] = worker.differentiate(
                    shards[shard], self._rngs[shard], self._by_shard[shard]
                )

        def average(block: slice) -> None:
            np.matmul(shares, self._by_shard[: len(shards), block], out=self._gradient[block])

        self._map(work, self._workers)
        shares = (counts / counts.sum()).astype(np.float32)
        self._map(average, self.optimizer.blocks)
        return float(shares @ losses), int(counts.sum())

    def _clipping_gain(self) -> float:
        """The factor that keeps the gradient's norm within its limit."""
        if (limit := self.training.settings.max_gradient_norm) is None:
            return 1.0
        parts = [self._gradient[block] for block in self.optimizer.blocks]
        return limit / max(math.sqrt(sum(self._map(lambda part: float(part @ part), parts))), limit)

    def _map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        if len(self._workers) == 1:
            return list(map(function, items))

        def call(item: Any) -> Any:  # each thread treats BLAS and overflow as the loop does
            with single_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
                return function(item)

        return list(self._threads.map(call, items))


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

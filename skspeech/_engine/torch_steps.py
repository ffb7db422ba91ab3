"""One step of training on a PyTorch device. Importing this needs the extra ``torch``."""

from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import numpy as np

from .._core.devices import check_device
from .._core.parallel import count_workers
from .._core.types import Array, Floats
from .arrays import Buffer, Runs, ranges, replicate
from .batches import Batch
from .layers import Dropout
from .network import Series
from .optimizer import BETAS, EPSILON
from .plan import Training
from .steps import in_threads
from .torch_layers import Padded, Tensor, TorchSeries, torch


class TorchStepper:
    """Does a ``Stepper``'s job with the weights and the optimiser on the device.

    Reading, the distortions below the first weights and the loss stay in NumPy, shard by shard.
    So they are written once, and a seed gives the same batches and dropout on any device.
    """

    def __init__(self, training: Training) -> None:
        network, settings = training.network, training.settings
        self.training, self.device = training, check_device(settings.device, "None")
        names = list(takewhile(lambda name: not network[name].parameters, network.layers))
        upper = {name: layer for name, layer in network.layers.items() if name not in names}
        self.module = TorchSeries(Series(upper)).to(self.device)
        self._pairs = list(
            zip(network.parameters.values(), self.module.weights.values(), strict=True)
        )
        groups = [
            {
                "params": [twin for each, twin in self._pairs if each.kind == kind],
                "weight_decay": decay,
            }
            for kind, decay in (("coef", settings.weight_decay), ("intercept", 0))
        ]
        self._optimizer = torch.optim.AdamW(groups, betas=BETAS, eps=EPSILON)
        lower = Series({name: network[name] for name in names})
        self._shards = [_Shard(training, lower, rng) for rng in training.shard_generators()]
        self._threads = ThreadPoolExecutor(count_workers(settings.n_jobs))

    def step(self, runs: Array, rate: float) -> tuple[float, int]:
        """Learn from these runs; return their mean loss and their number of targets."""
        shards = self._shards[: len(runs)]
        inputs = in_threads(self._threads, _Shard.read, shards, np.array_split(runs, len(shards)))
        n_runs = np.array([len(each.lengths) for each in inputs])
        counts = np.array([len(shard.batch.index) for shard in shards])
        shares = counts / counts.sum()

        def drop(ones: Tensor, rate: float) -> Tensor:
            sizes = n_runs * (len(ones) // len(runs))
            masks = [
                each.mask(n, ones.shape[1], rate) for each, n in zip(shards, sizes, strict=True)
            ]
            return self._send(np.concatenate(masks))

        with torch.enable_grad():
            outputs = self.module(self._pad(inputs)._replace(drop=drop))
            values = outputs.values[outputs.mask()[..., 0]]
        lengths = np.split(outputs.lengths.cpu().numpy(), n_runs.cumsum()[:-1])
        parts = np.split(values.detach().cpu().numpy(), np.cumsum(list(map(sum, lengths)))[:-1])
        losses, gradients = zip(
            *in_threads(self._threads, _Shard.judge, shards, map(Runs, parts, lengths), shares),
            strict=True,
        )
        self._optimizer.zero_grad()
        values.backward(self._send(np.concatenate(gradients)))
        if (limit := self.training.settings.max_gradient_norm) is not None:
            torch.nn.utils.clip_grad_norm_(self.module.parameters(), limit)
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        self._optimizer.step()
        return float(shares @ losses), int(counts.sum())

    def synchronise(self) -> None:
        """Copy the device's weights into the network."""
        for parameter, twin in self._pairs:
            parameter.value = twin.detach().cpu().numpy().copy()

    def close(self) -> None:
        self._threads.shutdown()

    def _pad(self, inputs: list[Runs]) -> Padded:
        values = np.concatenate([each.values for each in inputs])
        lengths = np.concatenate([each.lengths for each in inputs])
        rows = np.zeros((len(lengths), lengths.max()), dtype=np.int64)
        rows.flat[ranges(np.arange(len(rows)) * rows.shape[1], lengths)] = np.arange(len(values))
        padded = self._send(values)[self._send(rows)]
        return Padded(padded, self._send(lengths), stride=inputs[0].stride)

    def _send(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


class _Shard:
    """The NumPy side of one part of each batch."""

    batch: Batch

    def __init__(self, training: Training, lower: Series, rng: np.random.Generator) -> None:
        self.training, self.rng, self.buffer = training, rng, Buffer()
        self.lower, self.loss = replicate((lower, training.loss))

    def read(self, runs: Array) -> Runs:
        network, examples = self.training.network, self.training.examples
        self.batch = examples.read(network, runs, self.buffer, self.rng)
        return self.lower.forward(self.batch.inputs, self.rng)

    def mask(self, n_rows: int, width: int, rate: float) -> Floats:
        ones = Runs(np.ones((n_rows, width), dtype=np.float32), np.array([n_rows]))
        return Dropout(rate).forward(ones, self.rng).values

    def judge(self, outputs: Runs, share: float) -> tuple[float, Floats]:
        loss, gradient = self.loss(outputs, self.batch)
        return loss, gradient * np.float32(share)

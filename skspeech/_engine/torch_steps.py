"""Training on a PyTorch device. Importing this needs the extra ``torch``."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, takewhile
from typing import Any

import numpy as np

from .._core.blas import single_blas_thread
from .._core.devices import check_device, exclusive_use
from .._core.parallel import count_workers
from .._core.types import Array
from .arrays import Buffer, replicate
from .batches import Batch
from .network import Series
from .optimizer import BETAS, EPSILON
from .plan import Training
from .sequence_loss import SequenceBatch
from .torch_layers import OnDevice, Padded, Tensor, TorchSeries, pad, torch, upload
from .torch_losses import TorchLoss


class TorchStepper:
    """Does a ``Stepper``'s job with the weights, the loss and the optimiser on the device.

    Threads read and distort the next batches meanwhile, in NumPy. A step uploads once and reads
    nothing back, so the host waits for the device only at the end of an epoch.
    """

    def __init__(self, training: Training) -> None:
        network, settings = training.network, training.settings
        self.training, self.device = training, check_device(settings.device, "None")
        names = list(takewhile(lambda name: not network[name].parameters, network.layers))
        self._lower = Series({name: network[name] for name in names})
        upper = {name: layer for name, layer in network.layers.items() if name not in names}
        seed = int(training.rng.spawn(1)[0].integers(2**63))
        with exclusive_use(self.device):
            self.module = TorchSeries(Series(upper)).to(self.device)
            self._loss = TorchLoss(training.loss, self.device)
            self._generator = torch.Generator(self.device).manual_seed(seed)
        self.network = OnDevice(network, self.device, self.module)
        self._pairs = list(zip(network.parameters.values(), self.module.parameters(), strict=True))
        groups = [
            {"params": [t for p, t in self._pairs if p.kind == kind], "weight_decay": decay}
            for kind, decay in (("coef", settings.weight_decay), ("intercept", 0))
        ]
        fused = self.device.startswith(("cpu", "cuda", "mps")) or None
        self._optimizer = torch.optim.AdamW(groups, betas=BETAS, eps=EPSILON, fused=fused)
        self._n_threads = count_workers(settings.n_jobs)
        self._threads = ThreadPoolExecutor(self._n_threads)

    def epoch(self, batches: Iterable[Array], rates: Iterable[float]) -> Iterable[Any]:
        """Learn from each batch, and copy the device's weights into the network."""
        losses, counts = zip(*map(self.step, self._read_ahead(batches), rates), strict=True)
        with exclusive_use(self.device):
            for parameter, twin in self._pairs:
                parameter.value = twin.detach().cpu().numpy().copy()
            return zip(torch.stack(losses).tolist(), counts, strict=True)

    @single_blas_thread()
    def read(self, runs: Array, rng: np.random.Generator) -> Batch:
        """These runs, distorted. Their frames, targets and weights are padded."""
        batch = self.training.examples.read(self.training.network, runs, Buffer(), rng)
        inputs = replicate(self._lower).forward(batch.inputs, rng)
        sizes = np.ones_like(inputs.lengths) if self.network.pools else inputs.lengths
        targets, weights = (pad(each, sizes * len(each) // sizes.sum()) for each in batch[1:3])
        return type(batch)(inputs.with_values(pad(*inputs[:2])), targets, weights, batch.index)

    def step(self, batch: Batch, rate: float) -> tuple[Tensor, int]:
        """Return the batch's mean loss, still on the device, and its number of targets."""
        with exclusive_use(self.device), torch.enable_grad():
            frames, lengths, targets, weights = upload(self.device, *batch.inputs[:2], *batch[1:3])
            inputs = Padded(frames, lengths.long(), stride=batch.inputs.stride)
            outputs = self.module(inputs._replace(drop=self._drop))
            losses = self._loss(inputs, outputs, targets, isinstance(batch, SequenceBatch))
            loss = (losses * weights).sum()
            self._optimizer.zero_grad()
            loss.backward()
            if (limit := self.training.settings.max_gradient_norm) is not None:
                torch.nn.utils.clip_grad_norm_(self.module.parameters(), limit)
            for group in self._optimizer.param_groups:
                group["lr"] = rate
            self._optimizer.step()
            return loss.detach(), len(batch.index)

    def close(self) -> None:
        self._threads.shutdown()

    def _read_ahead(self, batches: Iterable[Array]) -> Iterator[Batch]:
        """Each batch has its own random numbers, so it does not matter which thread reads it."""
        spawn = self.training.rng.spawn
        asked = (self._threads.submit(self.read, runs, *spawn(1)) for runs in batches)
        waiting = deque(islice(asked, self._n_threads))
        while waiting:
            waiting.extend(islice(asked, 1))
            yield waiting.popleft().result()

    def _drop(self, ones: Tensor, rate: float) -> Tensor:
        return ones.bernoulli_(1 - rate, generator=self._generator).div_(1 - rate)

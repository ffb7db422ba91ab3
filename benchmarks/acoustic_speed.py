"""Training speed of FrameTDNNClassifier, at its size for four hours of speech."""

import time
from functools import partial
from itertools import repeat
from unittest.mock import patch

import numpy as np
import torch
from common import best_times, print_table, run_parts
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn import functional
from torch.utils._python_dispatch import TorchDispatchMode

from skspeech import FrameTDNNClassifier, Sequences
from skspeech._core import products
from skspeech._engine import blocks, estimator
from skspeech._engine.optimizer import AdamW
from skspeech._engine.steps import Stepper
from skspeech._engine.torch_steps import TorchStepper
from skspeech.networks import _frame_tdnn

N_CHUNKS, N_FRAMES, N_BANDS, N_STATES = 320, 240, 40, 1440
WIDTH, N_BLOCKS, N_CHANNELS, CHUNKS_PER_BATCH = 256, 8, 32, 16

RNG = np.random.default_rng(0)
X = RNG.standard_normal((N_CHUNKS, N_FRAMES, N_BANDS), dtype=np.float32)
Y = RNG.permutation(N_CHUNKS * N_FRAMES // 3).reshape(N_CHUNKS, -1).repeat(3, axis=1) % N_STATES


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        # As a 2-D convolution with channels last, which needs no transposed copies.
        self.depthwise = nn.Conv2d(WIDTH, WIDTH, (1, 7), padding=(0, 3), groups=WIDTH)
        wide = blocks.ResidualBlock.EXPANSION * WIDTH
        self.expand, self.project = nn.Linear(WIDTH, wide), nn.Linear(wide, WIDTH)

    def forward(self, x):
        filtered = self.depthwise(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(1)
        hidden = functional.silu(self.expand(functional.layer_norm(filtered, [WIDTH])))
        mask = functional.dropout(x.new_ones(len(x), 1, WIDTH), 0.1)
        return torch.addcmul(x, mask, self.project(hidden))


class TorchNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, N_CHANNELS, 5, stride=(3, 2), padding=(1, 2)),
            nn.ReLU(inplace=True),
            nn.Conv2d(N_CHANNELS, N_CHANNELS, 3, stride=(1, 2), padding=1),
            nn.ReLU(inplace=True),
        )
        self.layers = nn.Sequential(
            nn.Linear(N_BANDS // 4 * N_CHANNELS, WIDTH),
            nn.LayerNorm(WIDTH, elementwise_affine=False),
            *(Block() for _ in range(N_BLOCKS)),
            nn.LayerNorm(WIDTH, elementwise_affine=False),
            nn.Linear(WIDTH, N_STATES),
        )

    def forward(self, frames):
        return self.layers(self.convolutions(frames[:, None]).permute(0, 2, 3, 1).flatten(2))


def train_in_torch(*, in_bfloat16):
    model = TorchNetwork().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), 0.003, fused=True)
    for some in torch.randperm(N_CHUNKS).split(CHUNKS_PER_BATCH):
        optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=in_bfloat16):
            log_proba = model(torch.from_numpy(X)[some]).log_softmax(dim=2)
        labels = torch.from_numpy(Y)[some].view(len(some), -1, 3)
        log_proba.gather(2, labels).mean().neg().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0, foreach=True)
        optimizer.step()


def train(*, in_float32=False, **options):
    """One epoch of the network that four hours would get, on these few minutes."""
    size = _frame_tdnn._Size.of(230)
    assert (size.width, size.n_blocks, size.n_channels) == (WIDTH, N_BLOCKS, N_CHANNELS)
    options = {"sequence_fraction": 0, "batch_size": CHUNKS_PER_BATCH * N_FRAMES, **options}
    is_faster = (lambda isa: False) if in_float32 else products.is_faster
    with (
        patch.object(_frame_tdnn, "_SIZES", [size]),
        patch.object(products, "is_faster", is_faster),
    ):
        FrameTDNNClassifier(max_iter=1, **options).fit(Sequences(X, 100, bands=True), list(Y))


def one_core():
    """One epoch on 13 minutes of random frames. Only skspeech also cuts and distorts them."""
    rivals = {
        "skspeech": train,
        "skspeech, held to float32": partial(train, in_float32=True),
        "PyTorch, float32": partial(train_in_torch, in_bfloat16=False),
        "PyTorch, bfloat16": partial(train_in_torch, in_bfloat16=True),
    }
    seconds, speech = best_times(rivals), N_CHUNKS * N_FRAMES / 100
    print_table(
        ["Library", "CPU seconds", "Times real time", "Times PyTorch in float32"],
        (
            [name, f"{s:.2f}", f"{speech / s:.0f}", f"{seconds['PyTorch, float32'] / s:.2f}"]
            for name, s in seconds.items()
        ),
    )


def two_cores():
    """The same by the clock on the wall, which needs an idle machine."""
    rivals = {n_jobs: partial(train, n_jobs=n_jobs) for n_jobs in (1, 2)}
    seconds = best_times(rivals, clock=time.perf_counter)
    rows = ([n_jobs, f"{s:.2f}", f"{seconds[1] / s:.2f}"] for n_jobs, s in seconds.items())
    print_table(["n_jobs", "Seconds", "Times one core"], rows)


def planned(size, labels=Y, **options):
    """The training that a recogniser would give a network of this size, and an epoch's batches."""
    net = FrameTDNNClassifier(pause_classes=(0, 1, 2), random_state=0, **options)
    labels = np.where(np.arange(N_FRAMES) < 30, labels % 3, labels)  # each chunk has a pause
    with (
        patch.object(_frame_tdnn, "_SIZES", [size]),
        patch.object(estimator, "train", return_value=([], [])) as loop,
    ):
        net.fit(Sequences(X, 100, bands=True), list(labels))
    training = loop.call_args.args[0]
    return training, list(training.examples.shuffled(training.settings.batch_size, training.rng))


def first_run(batch):
    """A batch of one run, which is still padded to the longest."""
    inputs = batch.inputs._replace(values=batch.inputs.values[:1], lengths=batch.inputs.lengths[:1])
    return batch._replace(inputs=inputs, targets=batch.targets[:1], weights=batch.weights[:1])


class Calls(TorchDispatchMode):
    """Counts PyTorch's operations, other than those that only make a view."""

    count = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        self.count += not operation.is_view
        return operation(*args, **kwargs or {})


def time_steps(gpu, **options):
    """Milliseconds for a step and for its parts, and the number of PyTorch's operations in it."""
    size = _frame_tdnn._Size.of(230)
    training, batches = planned(size, **options)
    engine = Stepper(training, AdamW(training.network, training.settings.weight_decay))
    reader = TorchStepper(planned(size, device=gpu or "cpu", **options)[0])
    # The same layers with next to no arithmetic show what it costs to call them.
    tiny = size._replace(n_channels=1)
    caller = TorchStepper(planned(tiny, Y % 4, width=2, device="cpu", **options)[0])
    ready, rates = [first_run(caller.read(runs, training.rng)) for runs in batches], repeat(1e-4)
    parts = {
        "one core": lambda: list(engine.epoch(batches, rates)),
        "reading": lambda: [reader.read(runs, training.rng) for runs in batches],
        "calling": lambda: list(map(caller.step, ready, rates)),
    }
    seconds = best_times(parts)
    if gpu:
        seconds |= best_times({"GPU": lambda: reader.epoch(batches, rates)}, 5, time.perf_counter)
    with Calls() as calls:
        parts["calling"]()
    return {name: 1000 * s / len(batches) for name, s in seconds.items()}, calls.count / len(ready)


def device():
    """What a step leaves to the CPU when a device trains, and the time on this machine's GPU.

    Reading and distorting run in threads beside the calls to PyTorch. Those are timed on PyTorch's
    CPU device with one chunk and layers two units wide, as an estimate of their cost on a GPU.
    """
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    gpu = accelerator and accelerator.type
    header = ["Loss", "One core, ms", "Reading, ms", "Calls", "Calling, ms", "Share on the CPU"]

    def row(name, sequence_fraction):
        ms, n_calls = time_steps(gpu, sequence_fraction=sequence_fraction)
        whole, reading, calling = ms["one core"], ms["reading"], ms["calling"]
        cells = [name, f"{whole:.0f}", f"{reading:.1f}", f"{n_calls:.0f}", f"{calling:.1f}"]
        cells.append(f"{reading / whole:.1%} + {calling / whole:.1%}")
        return cells + ([f"{ms['GPU']:.1f}", f"{whole / ms['GPU']:.1f}"] if gpu else [])

    rows = map(row, ("cross-entropy", "lattice-free MMI"), (0, 1))
    print_table(header + ([f"On {gpu}, ms", "Times one core"] if gpu else []), rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        run_parts(__doc__, one_core, two_cores, device)

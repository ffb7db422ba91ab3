"""Training speed of FrameTDNNClassifier, at its size for four hours of speech."""

import time
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from common import best_times, print_table, run_parts
from threadpoolctl import threadpool_limits
from torch import nn
from torch.nn import functional

from skspeech import FrameTDNNClassifier, Sequences
from skspeech._engine import bfloat16, blocks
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
    is_faster = (lambda isa: False) if in_float32 else bfloat16.is_faster
    with (
        patch.object(_frame_tdnn, "_SIZES", [size]),
        patch.object(bfloat16, "is_faster", is_faster),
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


if __name__ == "__main__":
    torch.set_num_threads(1)
    with threadpool_limits(1):
        run_parts(__doc__, one_core, two_cores)

"""Train the sound detector on the corpora under $SKSPEECH_DATA, and write its weights.

It needs PyTorch, and a few minutes on one core. doc/benchmarks/robustness.md credits the data.
"""

import argparse
import os
from pathlib import Path

import joblib
import numpy as np
import torch
from material import RATE, Mixer, read_recordings
from torch.nn import functional

from skspeech import frontends
from skspeech._core.cpu import instruction_set
from skspeech.frontends._detector import design_detector
from skspeech.frontends._detector_kernel import network_inputs

# The frames that each layer reads. With the features' memory of 48 frames, they must stay within
# the detector's LOOK_BACK and LOOK_AHEAD.
TAPS = [(-1, 0, 1), (-2, 0, 2), (-4, 0, 4), (-10, -4, 3), (-28, -14, 0), (-3, -1, 0)]
WIDTH, N_INPUTS = 32, 66
BATCH_SIZE = 32
# A recording without a speech frame gives no words, so missing speech is the worse error.
MISS_COST = 2.0


class Network(torch.nn.Module):
    """The twin of skspeech/frontends/detector.h."""

    def __init__(self):
        super().__init__()
        self.entry = torch.nn.Linear(N_INPUTS, WIDTH)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(3 * WIDTH, WIDTH) for _ in TAPS)
        self.readout = torch.nn.Linear(WIDTH, 2)

    def forward(self, inputs, heard):
        """Time is the first axis, so that a shifted view is contiguous."""
        units = heard * self.entry(inputs).relu()
        for layer, taps in zip(self.layers, TAPS, strict=True):
            padded = functional.pad(units, (0, 0, 0, 0, -taps[0], taps[-1]))
            context = torch.cat([padded[tap - taps[0] :][: len(units)] for tap in taps], dim=2)
            units = torch.addcmul(units, heard, layer(context).relu())
        return self.readout(units)

    def save(self, path):
        def matrix(layer):
            return torch.vstack([layer.weight.T, layer.bias]).detach().numpy().astype(np.float16)

        layers = np.stack([matrix(layer) for layer in self.layers])
        readout = matrix(self.readout).T.copy()
        np.savez(path, taps=TAPS, entry=matrix(self.entry).copy(), layers=layers, readout=readout)


def make_batch(mixer):
    rng, detector = mixer.rng, design_detector(RATE)
    n_frames = rng.choice([50, 100, 150])
    inputs = np.zeros((BATCH_SIZE, n_frames, N_INPUTS), np.float32)
    heard = np.zeros((BATCH_SIZE, n_frames), np.float32)
    truth = np.zeros((BATCH_SIZE, n_frames, 2), np.float32)
    for row in range(BATCH_SIZE):
        samples, labels = mixer.example(n_frames)
        count = len(labels)
        spectra = detector.framer.analyse(samples, detector.bands, 0, count)[0]
        spectra *= channel(rng)
        network_inputs(instruction_set(), spectra, inputs[row, :count], heard[row, :count])
        truth[row, :count] = labels
    arrays = inputs, heard[..., None], truth * heard[..., None]
    return [torch.from_numpy(array).transpose(0, 1).contiguous() for array in arrays]


def channel(rng):
    """The gain of each band: some ripple, and at times the edges of a telephone line."""
    bands = np.arange(WIDTH)
    gains_db = np.interp(bands, np.linspace(0, WIDTH, 6), rng.normal(0, 3, 6))
    if rng.random() < 0.25:
        gains_db -= np.maximum(0, rng.uniform(0, 6) - bands) * rng.uniform(3, 10)
    if rng.random() < 0.15:
        gains_db -= np.maximum(0, bands - rng.uniform(22, 31)) * rng.uniform(3, 15)
    return 10 ** (gains_db / 10)


def loss_of(logits, heard, truth):
    """Each frame should be right, and so should each recording's most speech-like frame."""
    per_frame = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    frames = (per_frame * heard * torch.tensor([1.0, 0.5])).sum() / heard.sum()
    has_speech = truth[..., 0].amax(dim=0)
    counted = torch.where(has_speech > 0, truth[..., 0], heard[..., 0])
    peaks = (logits[..., 0] - 100 * (1 - counted)).amax(dim=0)
    cost = torch.tensor(MISS_COST)
    return frames + 0.5 * functional.binary_cross_entropy_with_logits(
        peaks, has_speech, pos_weight=cost
    )


def train(mixer, n_steps):
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 6e-3, total_steps=n_steps, pct_start=0.1
    )
    losses = []
    for step in range(1, n_steps + 1):
        inputs, heard, truth = make_batch(mixer)
        loss = loss_of(network(inputs, heard), heard, truth)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--sources", type=int, default=8000, help="the size of each bank")
    parser.add_argument("--work", default="build/detector", help="where decoded audio is kept")
    parser.add_argument("--output", default=Path(frontends.__file__).with_name("_detector.npz"))
    args = parser.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    read = joblib.Memory(args.work, verbose=0).cache(read_recordings)
    mixer = Mixer(read(Path(os.environ["SKSPEECH_DATA"])), args.sources, np.random.default_rng(0))
    train(mixer, args.steps).save(args.output)


if __name__ == "__main__":
    main()

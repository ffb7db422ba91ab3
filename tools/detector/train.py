"""Train the sound detector on the corpora under $SKSPEECH_DATA, and write its weights.

It needs PyTorch, silero-vad and half an hour on one core.
doc/benchmarks/robustness.md credits the data.
"""

import argparse
import os
from itertools import islice
from pathlib import Path

import joblib
import numpy as np
import torch
from material import RATE, Mixer
from recordings import read_recordings
from synthesis import log_uniform
from torch.nn import functional

from skspeech import frontends
from skspeech._core.cpu import instruction_set
from skspeech.frontends._detector import _EDGES, design_detector
from skspeech.frontends._detector_kernel import network_inputs

# The frames that each layer reads. With the features' memory of 48 frames, they must stay within
# the detector's LOOK_BACK and LOOK_AHEAD.
TAPS = [(-1, 0, 1), (-2, 0, 2), (-4, 0, 4), (-10, -4, 3), (-28, -14, 0), (-3, -1, 0)]
WIDTH, N_INPUTS = 48, 98
BATCH_SIZE = 32
# The acoustic model can refuse a bark, so missing speech is the worse error.
MISS_COST = 3.0


class Network(torch.nn.Module):
    """The twin of skspeech/frontends/detector.h."""

    def __init__(self, inputs):
        """Learning is far quicker on decorrelated inputs; ``save`` folds that into the entry."""
        super().__init__()
        variances, axes = torch.linalg.eigh(inputs.T @ inputs / len(inputs))
        self.whitening = axes / (variances + 0.02).sqrt()
        self.entry = torch.nn.Linear(N_INPUTS, WIDTH)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(3 * WIDTH, WIDTH) for _ in TAPS)
        self.readout = torch.nn.Linear(WIDTH, 2)

    def forward(self, inputs, heard):
        """Time is the first axis, so that a shifted view is contiguous."""
        units = heard * functional.linear(inputs, self.entry_weight(), self.entry.bias).relu()
        for layer, taps in zip(self.layers, TAPS, strict=True):
            padded = functional.pad(units, (0, 0, 0, 0, -taps[0], taps[-1]))
            context = torch.cat([padded[tap - taps[0] :][: len(units)] for tap in taps], dim=2)
            units = torch.addcmul(units, heard, layer(context).relu())
        return self.readout(units)

    def entry_weight(self):
        return self.entry.weight @ self.whitening.T

    def save(self, path):
        def matrix(layer):
            weight = self.entry_weight() if layer is self.entry else layer.weight
            return torch.vstack([weight.T, layer.bias]).detach().numpy().astype(np.float16)

        layers = np.stack([matrix(layer) for layer in self.layers])
        readout = matrix(self.readout).T.copy()
        np.savez(path, taps=TAPS, entry=matrix(self.entry).copy(), layers=layers, readout=readout)


def make_batch(mixer):
    rng, detector = mixer.rng, design_detector(RATE)
    n_frames = rng.choice([50, 100, 150])
    inputs = np.zeros((BATCH_SIZE, n_frames, N_INPUTS), np.float32)
    heard = np.zeros((BATCH_SIZE, n_frames), np.float32)
    counted = np.zeros_like(heard)
    truth = np.zeros((BATCH_SIZE, n_frames, 2), np.float32)
    for row in range(BATCH_SIZE):
        samples, labels, counts = mixer.example(n_frames)
        count = len(labels)
        spectra = detector.framer.analyse(samples, detector.bands, 0, count)[0]
        spectra = through_a_channel(rng, spectra)
        network_inputs(instruction_set(), spectra, inputs[row, :count], heard[row, :count])
        truth[row, :count], counted[row, :count] = labels, counts * heard[row, :count]
    arrays = inputs, heard[..., None], counted[..., None], truth * counted[..., None]
    return [torch.from_numpy(array).transpose(0, 1).contiguous() for array in arrays]


def through_a_channel(rng, spectra):
    """With some ripple, and at times the edges of a telephone line or a lower sample rate."""
    bands = np.arange(WIDTH)
    gains_db = np.interp(bands, np.linspace(0, WIDTH, 7), rng.normal(0, 3.5, 7))
    if rng.random() < 0.25:
        gains_db -= np.maximum(0, rng.uniform(0, 7) - bands) * rng.uniform(3, 10)
    if rng.random() < 0.25:
        gains_db -= np.maximum(0, bands - rng.uniform(18, 47)) * log_uniform(rng, 1, 15)
    if rng.random() < 0.15:  # as resampled from 8 kHz
        gains_db -= np.maximum(0, bands - rng.uniform(33, 37.5)) * rng.uniform(15, 60)
    spectra = spectra * (10 ** (gains_db / 10)).astype(np.float32)
    if rng.random() < 0.3:  # the hiss of the last converter
        hiss = spectra.max() * log_uniform(rng, 1e-9, 1e-5) * spectra.any(axis=1, keepdims=True)
        spectra += hiss * rng.standard_gamma(4, spectra.shape, np.float32) / 4
    if rng.random() < 0.2:
        rate = rng.choice([8000, 11025, rng.uniform(6000, 15000)], p=[0.7, 0.15, 0.15])
        spectra[:, _EDGES[:-2] >= rate / 2] = 0
    return spectra


def loss_of(logits, counted, truth):
    """Each frame should be right, and so should each recording's most speech-like frame."""
    entropy = functional.binary_cross_entropy_with_logits
    weights = counted * torch.tensor([1.0, 0.7])
    frames = entropy(logits, truth, weights, reduction="sum", pos_weight=torch.tensor([1.5, 1.5]))
    has_speech = truth[..., 0].amax(dim=0)
    candidates = torch.where(has_speech > 0, truth[..., 0], counted[..., 0])
    peaks = (logits[..., 0] - 100 * (1 - candidates)).amax(dim=0)
    recordings = entropy(peaks, has_speech, pos_weight=torch.tensor(MISS_COST))
    return frames / counted.sum() + 0.6 * recordings


def batches(mixer):
    """Mixing costs as much as learning, so each batch is used again, some time later."""
    while True:
        yield from 2 * [make_batch(mixer) for _ in range(200)]


def train(mixer, n_steps):
    sample = (make_batch(mixer) for _ in range(20))
    network = Network(
        torch.cat([inputs[heard[..., 0] > 0] for inputs, heard, *_ in sample]).float()
    )
    matrices = [layer.weight for layer in (network.entry, *network.layers)]
    others = [each for each in network.parameters() if all(each is not one for one in matrices)]
    optimizers = [
        torch.optim.Muon(matrices, 0.012, weight_decay=0.02, momentum=0.9, ns_steps=3),
        torch.optim.Adam(others, 0.004, fused=True),
    ]
    schedules = [torch.optim.lr_scheduler.LinearLR(each, 1, 0.01, n_steps) for each in optimizers]
    losses = []
    for inputs, heard, counted, truth in islice(batches(mixer), n_steps):
        loss = loss_of(network(inputs, heard), counted, truth)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for each in (*optimizers, *schedules):
            each.step()
        losses.append(loss.item())
        if len(losses) % 500 == 0:
            print(f"step {len(losses)}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return network


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=26_000)
    parser.add_argument("--sources", type=int, default=7000, help="the size of each bank")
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

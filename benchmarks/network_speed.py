"""Training speed of the network engine beside PyTorch and scikit-learn, and its memory."""

import time
import tracemalloc
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from common import best_times, corpus, print_table, run_parts
from network_common import spread
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from skspeech import CMVN, FrameMLPClassifier, FrameStacker, MFCCTransformer, TDNNClassifier
from skspeech._core import products
from skspeech.datasets import load_sphinx
from skspeech.io import read_ctm

MLP = {"hidden_layer_sizes": (512, 42, 512), "batch_size": 256, "max_iter": 1}


def train_in_torch(model, batches):
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for inputs, labels in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(*inputs), labels).backward()
        optimizer.step()


def compare(rivals):
    seconds = best_times(rivals, repeats=7)
    rows = [(name, f"{s:.2f}", f"{s / seconds['skspeech']:.2f}") for name, s in seconds.items()]
    print_table(["Library", "CPU seconds", "Relative to skspeech"], rows)


def mlp():
    """One epoch of a 195-512-42-512-136 network on 51,200 random rows, in batches of 256."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((51_200, 195), dtype=np.float32), rng.integers(136, size=51_200)

    def in_torch():
        layers = []
        for shape in [(195, 512), (512, 42), (42, 512), (512, 136)]:
            layers += [torch.nn.Linear(*shape), torch.nn.ReLU(inplace=True)]
        inputs, labels = torch.from_numpy(X), torch.from_numpy(y)
        batches = (((inputs[rows],), labels[rows]) for rows in torch.randperm(len(X)).split(256))
        train_in_torch(torch.nn.Sequential(*layers[:-1]), batches)

    compare(
        {
            "skspeech": lambda: FrameMLPClassifier(dropout=0, **MLP).fit(X, y),
            "PyTorch": in_torch,
            "MLPClassifier": lambda: MLPClassifier(**MLP).fit(X, y),
        }
    )


def accuracy():
    """That network's frame accuracy on AN4's model-labelled phones, for unheard speakers."""
    phones, tables = read_ctm(corpus("an4/phones.ctm.gz")), []
    steps = make_pipeline(MFCCTransformer(), CMVN(), FrameStacker(15))
    for subset in ("train", "test"):
        audio = load_sphinx(corpus("an4"), subset).data
        X = steps.fit_transform(audio[np.isin(audio.ids, list(phones))])
        y = [
            np.array([span.label for span in spans])[
                np.searchsorted([span.start for span in spans[1:]], (np.arange(n) + 0.5) / X.rate)
            ]
            for spans, n in zip(map(phones.get, X.ids), X.lengths, strict=True)
        ]
        tables.append((np.vstack(list(X)), np.concatenate(y)))

    def row(name, make, is_faster=products.is_faster):
        start = time.process_time()
        with patch.object(products, "is_faster", is_faster):
            models = [make(**MLP, random_state=seed).fit(*tables[0]) for seed in range(3)]
        seconds = (time.process_time() - start) / len(models)
        return name, f"{seconds:.1f}", spread([100 * each.score(*tables[1]) for each in models])

    ours = partial(FrameMLPClassifier, dropout=0)
    rivals = [
        ("skspeech", ours),
        ("skspeech, held to float32", ours, lambda isa: False),
        ("MLPClassifier", MLPClassifier),
    ]
    print_table(["One epoch", "CPU seconds", "Accuracy, %"], (row(*each) for each in rivals))


class TorchTDNN(torch.nn.Module):
    """The layers of TDNNClassifier(n_blocks=0), with the stride of 3 that it trains with."""

    def __init__(self, n_features, n_classes):
        super().__init__()
        conv, relu = torch.nn.Conv1d, torch.nn.ReLU(inplace=True)
        self.layers = torch.nn.Sequential(
            conv(n_features, 128, 7, stride=3),
            relu,
            conv(128, 128, 3),
            relu,
            conv(128, 128, 3),
            relu,
        )
        self.output = torch.nn.Linear(2 * 128, n_classes)

    def forward(self, frames):
        activity = self.layers(frames)
        return self.output(torch.cat([activity.mean(dim=2), activity.max(dim=2).values], dim=1))


def tdnn():
    """One epoch of the plain TDNN on 3,200 utterances of 20 to 69 frames, in batches of 32.

    PyTorch gets ready-made batches of equal length, so that it has no padding to compute or mask.
    """
    rng = np.random.default_rng(0)
    lengths, y = np.repeat(np.arange(20, 70), 64), rng.integers(10, size=3200)
    for n_features in (13, 64):
        X = [rng.standard_normal((length, n_features), dtype=np.float32) for length in lengths]
        batches = []
        for rows in np.arange(3200).reshape(-1, 32):
            frames = np.pad([X[row].T for row in rows], ((0, 0), (0, 0), (9, 9)), mode="edge")
            batches.append(((torch.from_numpy(frames.copy()),), torch.from_numpy(y[rows])))
        plain, distorted = (
            TDNNClassifier(n_blocks=0, distortion=d, dropout=0, max_iter=1) for d in (0, 1)
        )
        print(f"{n_features} features\n")
        compare(
            {
                "skspeech": partial(plain.fit, X, y),
                "skspeech with distortion": partial(distorted.fit, X, y),
                "PyTorch": partial(train_in_torch, TorchTDNN(n_features, 10), batches),
            }
        )


def memory():
    """Peak memory of a fit on a million frames of 13 features, with 15 frames of context."""
    rng = np.random.default_rng(0)
    X = [rng.standard_normal((500, 13), dtype=np.float32) for _ in range(2000)]
    y = [rng.integers(136, size=500) for _ in X]
    features = sum(frames.nbytes for frames in X)
    tracemalloc.start()
    FrameMLPClassifier(context=15, max_iter=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row = f"{features / 1e6:.0f}", f"{peak / 1e6:.0f}", f"{peak / features:.2f}"
    print_table(["Features, MB", "Peak allocated by fit, MB", "Ratio"], [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.set_num_threads(1)
    with threadpool_limits(1):
        run_parts(__doc__, mlp, accuracy, tdnn, memory)

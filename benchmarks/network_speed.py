"""Training speed of the network engine beside PyTorch and scikit-learn, and its memory.

python benchmarks/network_speed.py [mlp] [tdnn] [memory]
"""

import sys
import tracemalloc
import warnings

import numpy as np
import torch
from common import best_times, print_table
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from skspeech import FrameMLPClassifier


def train_in_torch(model, batches):
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    for inputs, labels in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(*inputs), labels).backward()
        optimizer.step()


def compare(rivals):
    seconds = best_times(rivals, repeats=5)
    rows = [(name, f"{s:.2f}", f"{s / seconds['skspeech']:.2f}") for name, s in seconds.items()]
    print_table(["Library", "CPU seconds", "Relative to skspeech"], rows)


def mlp():
    """One epoch of a 195-512-42-512-136 network on 51,200 random rows, in batches of 256."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((51_200, 195), dtype=np.float32), rng.integers(136, size=51_200)
    shared = {"hidden_layer_sizes": (512, 42, 512), "batch_size": 256, "max_iter": 1}

    def in_torch():
        layers = []
        for shape in [(195, 512), (512, 42), (42, 512), (512, 136)]:
            layers += [torch.nn.Linear(*shape), torch.nn.ReLU(inplace=True)]
        inputs, labels = torch.from_numpy(X), torch.from_numpy(y)
        batches = (((inputs[rows],), labels[rows]) for rows in torch.randperm(len(X)).split(256))
        train_in_torch(torch.nn.Sequential(*layers[:-1]), batches)

    compare(
        {
            "skspeech": lambda: FrameMLPClassifier(dropout=0, **shared).fit(X, y),
            "PyTorch": in_torch,
            "MLPClassifier": lambda: MLPClassifier(**shared).fit(X, y),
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
        for part in (mlp, memory):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                print(part.__doc__, end="\n\n")
                part()

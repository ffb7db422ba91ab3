"""Learners on untidy streams: one slipped value for EFuNN, and a tiny first batch for BCM."""

import numpy as np
import pandas as pd
from common import corpus, print_table, run_parts
from scipy.stats import ortho_group
from threadpoolctl import threadpool_limits

from skspeech import BCMProjectionPursuit, EFuNN

N_TRIALS = 12


def slipped_value():
    """A streamed EFuNN's accuracy on new speakers' vowels, when one formant is typed as 9999."""
    table = pd.read_csv(corpus("vowels/peterson_barney.csv"))
    X, y = table[["f0", "f1", "f2", "f3"]].to_numpy(float), np.array(table.vowel, str)
    test = table.speaker.to_numpy() % 4 == 0
    order = np.random.RandomState(0).permutation(np.flatnonzero(~test))

    def accuracy(batch_size, slip=None):
        typed, net = X.copy(), EFuNN()
        if slip is not None:
            typed[order[slip], 1] = 9999
        for batch in np.split(order, range(batch_size, len(order), batch_size)):
            net.partial_fit(typed[batch], y[batch])
        return f"{100 * net.score(X[test], y[test]):.1f}"

    slips = (0, 50, 600, len(order) - 1)
    print_table(
        ["Rows a batch", "No slip, %", *(f"In row {slip + 1}" for slip in slips)],
        ((size, *(accuracy(size, slip) for slip in (None, *slips))) for size in (1, 10, 100)),
    )


def tiny_first_batch():
    """In how many of 12 streams of 4,000 rows BCM finds clusters planted among 20 features."""

    def finds(first, shares, seed):
        rng = np.random.RandomState(seed)
        X = rng.randn(4000, 20) * rng.uniform(3, 10, 20)
        X[:, 0] = signal = rng.choice(len(shares), len(X), p=shares) + 0.15 * rng.randn(len(X))
        X = X @ ortho_group.rvs(20, random_state=rng)
        bcm = BCMProjectionPursuit(2, random_state=seed)
        for batch in np.split(X, range(first, len(X), 200)):
            bcm.partial_fit(batch)
        return np.abs(np.corrcoef(signal, bcm.transform(X).T)[0, 1:]).max() > 0.9

    def row(first):
        mixtures = ([0.5, 0.5], [0.75, 0.25])
        return first, *(sum(finds(first, m, seed) for seed in range(N_TRIALS)) for m in mixtures)

    print_table(["Rows in the first batch", "50:50", "75:25"], map(row, (2, 10, 200)))


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(__doc__, slipped_value, tiny_first_batch)

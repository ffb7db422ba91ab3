"""How often compare_features calls equal candidates different, on simulated features."""

import argparse
from dataclasses import replace
from itertools import combinations

import numpy as np
from common import print_table
from sklearn.preprocessing import FunctionTransformer

from skspeech import Sequences
from skspeech.model_selection import compare_features

N_CANDIDATES, N_COLUMNS = 6, 6
SPEAKERS = (6, 10, 30)
# How far the classes lie apart, in units of the scatter among one speaker's takes.
TASKS = {
    "Easy words": 3.5,
    "Hard words": 1.5,
    "Words, uneven speakers": 2.5,
    "Words, no signal": 0,
    "Diagnosis, no signal": 0,
}


def simulate(task, n_speakers, rng, advantage=1.0):
    """One comparison. The candidates' columns are drawn alike, but for the first's advantage."""
    sizes = rng.geometric(1 / 24, n_speakers) + 4 if "uneven" in task else [24] * n_speakers
    speakers = np.repeat(np.arange(n_speakers), sizes)
    y = speakers % 2 if "Diagnosis" in task else np.arange(len(speakers)) % 4
    shape = N_CANDIDATES, N_COLUMNS
    signal = TASKS[task] * np.eye(N_COLUMNS)[y][:, None] * np.ones(shape)
    signal[:, 0] *= advantage
    # Each candidate suits some voices better than others, and each voice has its own classes.
    clarity = rng.lognormal(0, 0.25, (n_speakers, N_CANDIDATES, 1))[speakers]
    voices = rng.normal(0, 0.6, (n_speakers, 4, *shape))[speakers, y]
    features = clarity * signal + voices + rng.normal(size=(len(y), *shape))
    X = Sequences(features.reshape(len(y), -1), 8000, speakers=speakers)
    candidates = {
        k: FunctionTransformer(lambda X, k=k: X.to_array().reshape(-1, *shape)[:, k])
        for k in range(N_CANDIDATES)
    }
    return compare_features(candidates, X, y, verbose=0)


def among(result, names):
    """The result had only these been compared."""
    return replace(result, scores={k: v for k, v in result.scores.items() if k in names})


def false_alarms(results):
    """In %: of pairs compared alone, and of comparisons of all six, those with any verdict."""
    pairs = list(combinations(range(N_CANDIDATES), 2))
    alone = [len(among(result, pair).level) < 2 for result in results for pair in pairs]
    together = [len(result.level) < N_CANDIDATES for result in results]
    return f"{100 * np.mean(alone):.1f}; {100 * np.mean(together):.1f}"


def detections(results):
    """The mean true gap in points, and the share of pairs in which it is found."""
    gaps = [among(r, (0, k)).difference(0, k) for r in results for k in range(1, N_CANDIDATES)]
    found = np.mean([gap.low > 0 for gap in gaps])
    return f"{100 * found:.0f}% of gaps of {100 * np.mean([gap.mean for gap in gaps]):.0f} points"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each cell (default: 100)")
    n_runs, rng = parser.parse_args().runs, np.random.default_rng(1)

    def row(task, summarise, n_runs, **options):
        runs = ([simulate(task, n, rng, **options) for _ in range(n_runs)] for n in SPEAKERS)
        return [task, *map(summarise, runs)]

    header = ["Task", *(f"{count} speakers" for count in SPEAKERS)]
    print_table(header, (row(task, false_alarms, n_runs) for task in TASKS))
    print_table(header, [row("Hard words", detections, n_runs // 2, advantage=1.4)])

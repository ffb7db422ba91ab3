"""Viterbi on a left-to-right model of several sizes, beside hmmlearn on the same scores."""

import numpy as np
from common import best_times, print_table
from hmmlearn.base import BaseHMM

from skspeech._search.paths import left_to_right_path

STAY, N_FEATURES = 0.8, 13


class GivenScores(BaseHMM):
    """Takes log scores as its input, so that only the search is timed."""

    def _compute_log_likelihood(self, X):
        return X


def row(n_states):
    rng = np.random.default_rng(0)
    means = rng.normal(0, 0.5, (n_states, N_FEATURES))
    states = np.repeat(np.arange(n_states), rng.geometric(1 - STAY, n_states))
    frames = means[states] + rng.normal(size=(len(states), N_FEATURES))
    scores = -0.5 * ((frames[:, None] - means) ** 2).sum(axis=2)
    scores[-1, :-1] = -1e4  # hmmlearn has no final state
    single = scores.astype(np.float32)

    peer = GivenScores(n_states)
    peer.startprob_ = np.eye(n_states)[0]
    peer.transmat_ = STAY * np.eye(n_states) + (1 - STAY) * np.eye(n_states, k=1)
    peer.transmat_[-1, -1] = 1
    stay = np.minimum(np.diag(peer.transmat_), 1 - 1e-7).astype(np.float32)
    rivals = {
        "hmmlearn": lambda: peer.predict(scores),
        "skspeech": lambda: left_to_right_path(single, stay)[0],
    }
    peer_time, our_time = best_times(rivals, repeats=7).values()
    speeds = (f"{len(scores) / seconds:,.0f}" for seconds in (peer_time, our_time))
    is_same = np.array_equal(*(run() for run in rivals.values()))
    return n_states, len(scores), *speeds, f"{peer_time / our_time:.1f}", is_same


if __name__ == "__main__":
    header = ["States", "Frames", "hmmlearn, frames a second", "skspeech", "Ratio", "Same path"]
    print_table(header, map(row, (10, 50, 400)))

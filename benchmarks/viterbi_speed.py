"""Viterbi on a left-to-right model of 400 states, beside hmmlearn on the same scores."""

import numpy as np
from common import best_times, print_table
from hmmlearn.base import BaseHMM

from skspeech._search.paths import left_to_right_path

N_STATES, STAY, N_FEATURES = 400, 0.8, 13


class GivenScores(BaseHMM):
    """Takes log scores as its input, so that only the search is timed."""

    def _compute_log_likelihood(self, X):
        return X


def main() -> None:
    rng = np.random.default_rng(0)
    means = rng.normal(0, 0.5, (N_STATES, N_FEATURES))
    states = np.repeat(np.arange(N_STATES), rng.geometric(1 - STAY, N_STATES))
    frames = means[states] + rng.normal(size=(len(states), N_FEATURES))
    scores = -0.5 * ((frames[:, None] - means) ** 2).sum(axis=2)
    scores[-1, :-1] = -1e4  # hmmlearn has no final state
    single = scores.astype(np.float32)

    peer = GivenScores(N_STATES)
    peer.startprob_ = np.eye(N_STATES)[0]
    peer.transmat_ = STAY * np.eye(N_STATES) + (1 - STAY) * np.eye(N_STATES, k=1)
    peer.transmat_[-1, -1] = 1
    stay = np.minimum(np.diag(peer.transmat_), 1 - 1e-7).astype(np.float32)
    rivals = {
        "hmmlearn": lambda: peer.predict(scores),
        "skspeech": lambda: left_to_right_path(single, stay)[0],
    }
    times, path = best_times(rivals, repeats=7), peer.predict(scores)
    print_table(
        ["Search", "Frames a second", "Times hmmlearn", "Same path"],
        (
            [
                name,
                f"{len(scores) / times[name]:,.0f}",
                f"{times['hmmlearn'] / times[name]:.0f}",
                np.array_equal(run(), path),
            ]
            for name, run in rivals.items()
        ),
    )


if __name__ == "__main__":
    main()

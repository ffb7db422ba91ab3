"""The forward-backward kernel against a sum over every path."""

from itertools import pairwise, product

import numpy as np
import pytest

from skspeech._alignment.chain import occupancy


@pytest.mark.parametrize(("n_states", "n_frames"), [(1, 3), (4, 4), (11, 2)])
def test_posteriors_and_evidence_are_sums_over_all_paths(n_states, n_frames):
    rng = np.random.default_rng(n_states)
    likelihoods, moves, first, last = (
        rng.uniform(0.1, 1, shape).astype(np.float32)
        for shape in [(n_frames, 3), (3, n_states), n_states, n_states]
    )
    classes, leap = rng.integers(3, size=n_states, dtype=np.int32), 0.01
    expected = np.zeros((n_frames, 3))
    for path in product(range(n_states), repeat=n_frames + 1):
        weight = first[path[0]] / first.sum() * last[path[-1]] / last.sum()
        for frame, (a, b) in enumerate(pairwise(path)):
            move = moves[b - a, a] if 0 <= b - a <= 2 else 0
            weight *= (move + leap) * likelihoods[frame, classes[b]]
        expected[range(n_frames), classes[list(path[1:])]] += weight
    posteriors, evidence = occupancy(likelihoods, classes, moves, first, last, leap)
    np.testing.assert_allclose(posteriors, expected / expected[0].sum(), atol=1e-5)
    assert evidence == pytest.approx(np.log(expected[0].sum()), abs=1e-4)


def test_a_class_without_a_column_is_refused():
    ones = np.ones((3, 2), dtype=np.float32)
    with pytest.raises(ValueError, match="do not fit"):
        occupancy(ones, np.array([0, 2], dtype=np.int32), ones, ones[0], ones[0], 1e-9)

"""The search against brute force, a NumPy twin and hmmlearn."""

import itertools
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skspeech._search import paths as paths_module
from skspeech._search.graph import MARKED, NULL, UNMARKED, make_graph
from skspeech._search.paths import left_to_right_path, search
from skspeech._search.trellis import Trellis

seeds = st.integers(0, 2**31)
KERNELS = {
    "tokens": {"MAX_NODES": 0, "_FEW_NODES": 0},
    "trellis": {"Search": None},
    "short trellis": {"Search": None, "Trellis": partial(Trellis, max_cells=150)},
}


@pytest.fixture(params=KERNELS, scope="module")
def kernel(request):
    """A context in which only one kernel searches."""
    return partial(patch.multiple, paths_module, **KERNELS[request.param])


def plain_viterbi(scores, stay):
    """Left to right, dense."""
    best = np.full(scores.shape[1], -np.inf)
    best[0] = scores[0, 0]
    moved = np.zeros(scores.shape, dtype=bool)
    for frame in range(1, len(scores)):
        entering = np.append(-np.inf, (best + np.log1p(-stay))[:-1])
        moved[frame] = entering > best + np.log(stay)
        best = np.maximum(entering, best + np.log(stay)) + scores[frame]
    path = [scores.shape[1] - 1]
    for frame in range(len(scores) - 1, 0, -1):
        path.append(path[-1] - moved[frame, path[-1]])
    return path[::-1], best[-1]


def random_graph(rng, n_nodes, density):
    columns = np.append([NULL, 0], rng.choice([NULL, 0, 1, 2], n_nodes - 2))
    arcs = [
        (source, target, -rng.random())
        for source, target in itertools.product(range(n_nodes), range(1, n_nodes))
        if (rng.random() < density or (source, target) == (0, 1))
        and not (columns[source] == columns[target] == NULL and source >= target)
    ]
    final = np.where(rng.random(n_nodes) < 0.5, -rng.random(n_nodes), -np.inf)
    loops = (rng.random(n_nodes) < 0.7) & (columns != NULL)
    return columns, arcs, final, loops


@pytest.mark.parametrize("seed", range(60))
def test_random_graph_equals_brute_force(kernel, seed):
    rng = np.random.default_rng(seed)
    n_nodes, n_frames = rng.integers(3, 8), rng.integers(1, 6)
    columns, arcs, final, loops = random_graph(rng, n_nodes, 0.45)
    scores, stay = rng.normal(size=(n_frames, 3)), rng.uniform(0.1, 0.9, 3).astype(np.float32)

    def best_from(node, frame):
        options = [final[node] if frame == n_frames else -np.inf]
        steps = [(target, weight) for source, target, weight in arcs if source == node]
        if loops[node]:
            steps = [(target, weight + np.log1p(-stay[columns[node]])) for target, weight in steps]
            steps.append((node, np.log(stay[columns[node]])))
        for target, weight in steps:
            if columns[target] == NULL:
                options.append(weight + best_from(target, frame))
            elif frame < n_frames:
                weight += scores[frame, columns[target]]
                options.append(weight + best_from(target, frame + 1))
        return max(options)

    graph = make_graph(columns, *zip(*arcs, strict=True), final=final, loops=loops)
    with kernel():
        paths, expected = search(graph, [scores], stay), best_from(0, 0)
    assert bool(paths.ends) == np.isfinite(expected)
    if paths.ends:
        assert paths.score == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(25))
def test_the_kernels_record_the_same_path(instruction_set, seed):
    rng = np.random.default_rng(seed)
    n_nodes = rng.integers(3, 90)
    columns, arcs, final, loops = random_graph(rng, n_nodes, 3 / n_nodes)
    columns[columns != NULL] = np.flatnonzero(columns != NULL)  # so that no two paths tie
    final = final if seed % 5 else -np.inf
    labels = rng.choice([MARKED, MARKED, UNMARKED], n_nodes)
    graph = make_graph(columns, *zip(*arcs, strict=True), final=final, loops=loops, labels=labels)
    blocks = np.array_split(rng.normal(size=(rng.integers(60), n_nodes)), 3)
    stay = rng.uniform(0.1, 0.9, n_nodes).astype(np.float32)
    found = []
    for changes in KERNELS.values():
        with patch.multiple(paths_module, **changes):
            found.append(search(graph, blocks, stay, lm_weight=2))
    for paths in found[1:]:
        assert paths.ends == pytest.approx(found[0].ends, abs=1e-3)
        assert paths.score == pytest.approx(found[0].score, abs=1e-3)
        visits = [each.best()[["node", "frame"]].tolist() for each in (paths, found[0])]
        assert visits[0] == visits[1]


@given(seeds, st.integers(1, 70), st.integers(0, 700))
def test_left_to_right_equals_dense_viterbi(kernel, seed, n_states, n_spare):
    rng = np.random.default_rng(seed)
    scores = 5 * rng.normal(size=(n_states + n_spare, n_states)).astype(np.float32)
    stay = rng.uniform(0.1, 0.9, n_states).astype(np.float32)
    with kernel():
        path, score = left_to_right_path(scores, stay)
    expected_path, expected_score = plain_viterbi(scores.astype(float), stay.astype(float))
    assert path.tolist() == expected_path
    assert score == pytest.approx(expected_score, abs=1e-2)


def test_same_path_as_hmmlearn():
    hmm = pytest.importorskip("hmmlearn.hmm")
    model = hmm.GaussianHMM(30, "spherical")
    model.startprob_ = np.eye(30)[0]
    model.transmat_ = 0.8 * np.eye(30) + 0.2 * np.eye(30, k=1)
    model.transmat_[-1, -1] = 1
    model.means_, model.covars_ = np.arange(30.0)[:, None], np.ones(30)
    values = np.repeat(np.arange(30.0), 6) + np.random.default_rng(0).normal(size=180)
    values[-3:] = 35
    stay = np.minimum(np.diag(model.transmat_), 1 - 1e-7).astype(np.float32)
    path, _ = left_to_right_path(-0.5 * (values[:, None] - np.arange(30)) ** 2, stay)
    np.testing.assert_array_equal(path, model.predict(values[:, None]))


def test_too_few_frames_or_a_forbidden_frame_give_no_path(kernel):
    with kernel():
        assert left_to_right_path(np.zeros((2, 9))) == (None, -np.inf)
        for value in (-np.inf, np.nan):
            scores = np.zeros((9, 2))
            scores[4] = value
            assert left_to_right_path(scores) == (None, -np.inf)


def test_a_nan_ends_only_the_paths_that_meet_it(kernel):
    scores = np.eye(2)[[0, 1, 1, 1, 1]]
    scores[2, 1] = np.nan
    with kernel():
        assert left_to_right_path(scores)[0].tolist() == [0, 0, 0, 1, 1]


def test_steps_may_skip_states():
    path, _ = left_to_right_path(np.eye(5)[[0, 2, 2, 4]], max_step=2)
    assert path.tolist() == [0, 2, 2, 4]


def test_blocks_equal_the_whole_and_the_records_stay_few(kernel):
    n_states = 500
    truth = np.repeat(np.arange(n_states), 40)
    scores = -np.abs(truth[:, None] - np.arange(n_states)).astype(np.float32).clip(0, 3)
    final = np.append(np.full(n_states, -np.inf), 0)
    nodes = np.arange(n_states)
    graph = make_graph(np.arange(NULL, n_states), nodes, nodes + 1, final=final)
    with kernel():
        paths = search(graph, np.array_split(scores, 37), beam=50, max_active=10)
    np.testing.assert_array_equal(paths.node_per_frame() - 1, truth)
    assert len(paths.records) == n_states + 2


def test_bad_graphs_and_scores_never_reach_the_kernel():
    with pytest.raises(ValueError, match="cycle"):
        make_graph([NULL, NULL, 0], [0, 1], [1, 0], final=0)
    with pytest.raises(ValueError, match="its own nodes"):
        make_graph([NULL, 0], [0], [2], final=0)
    with pytest.raises(ValueError, match="needs 4 scores"):
        search(make_graph([NULL, 3], [0], [1], final=0), [np.zeros((2, 3))])
    with pytest.raises(ValueError, match="needs an automaton"):
        search(make_graph([NULL, 0], [0], [1], final=0, high=1), [np.zeros((2, 1))])

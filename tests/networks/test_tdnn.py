from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline

from skspeech import CochlearTransformer, MFCCTransformer, MultiStateTDNNClassifier, TDNNClassifier
from skspeech.networks.classic._multi_state import BestPaths, EvenStates, best_states
from tests.engine.gradients import (
    assert_layer_gradients,
    assert_loss_gradient,
    make_batch,
    make_network,
    make_runs,
)

LOSSES = ["cross_entropy", "squared_error", "cfm"]
SMALL = TDNNClassifier((16, 16), max_iter=25, learning_rate_init=0.01, random_state=0)
BLOCKS = clone(SMALL).set_params(n_blocks=1)
WAIBEL = TDNNClassifier(
    (8, 3),
    context=(3, 5),
    dilation=1,
    activation="logistic",
    pooling="integrate",
    loss="squared_error",
    distortion=0,
    dropout=0,
    max_iter=40,
    learning_rate_init=0.03,
    random_state=0,
)


@pytest.mark.parametrize("model", [SMALL, BLOCKS, WAIBEL], ids=["plain", "blocks", "waibel"])
def test_moving_a_pattern_clear_of_the_edges_changes_nothing(words, model):
    net = clone(model).fit(*words)
    pattern = words[0][0][8:22]
    moved = [np.pad(pattern, ((lead, 60 - lead), (0, 0))) for lead in (20, 21, 37)]
    proba = net.predict_proba(moved)
    np.testing.assert_allclose(proba, proba[[0, 0, 0]], atol=1e-5)
    assert not np.allclose(proba[0], net.predict_proba([0 * moved[0]])[0], atol=0.01)


def test_waibels_network_follows_the_paper(words):
    net = clone(WAIBEL).fit(*words)
    assert net.score(*words) == 1
    activity = (words[0][0][10:25] - net.mean_) / net.scale_
    for coef, intercept, positions in zip(net.coefs_, net.intercepts_, (13, 9), strict=False):
        windows = np.stack([activity[t : t + len(coef)] for t in range(positions)])
        activity = expit(np.einsum("tki,kij->tj", windows, coef) + intercept)
    outputs = expit(net.coefs_[2] * activity.mean(axis=0) + net.intercepts_[2])
    proba = net.predict_proba([words[0][0][10:25]])[0]
    np.testing.assert_allclose(proba, outputs / outputs.sum(), atol=1e-5)
    with pytest.raises(ValueError, match="one unit for each class"):
        net.set_params(hidden_layer_sizes=(8, 4)).fit(*words)


@pytest.mark.parametrize(
    "model",
    [
        SMALL,
        BLOCKS,
        clone(WAIBEL).set_params(distortion=2),
        MultiStateTDNNClassifier((8,), n_states=5),
    ],
    ids=["plain", "blocks", "waibel", "multi-state"],
)
def test_any_length_trains_and_predicts(words, model):
    X = [frames[10 : 11 + index % 7] for index, frames in enumerate(words[0])]
    net = clone(model).set_params(max_iter=3).fit(X, words[1])
    proba = net.predict_proba([X[0], np.tile(X[1], (3000, 1))])
    np.testing.assert_allclose(proba.sum(axis=1), 1, rtol=1e-5)


def test_each_loss_learns_and_they_vote(digits):
    X, y = digits
    nets = [(loss, clone(SMALL).set_params(loss=loss)) for loss in LOSSES]
    vote = VotingClassifier(nets, voting="soft").fit(X[:64], y[:64])
    assert vote.score(X[64:], y[64:]) > 0.9
    for net in vote.estimators_:
        assert np.mean(vote.classes_[net.predict(X[64:])] == y[64:]) > 0.8


def test_rows_of_a_table_are_series():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = np.sin(np.outer(0.3 + y, np.arange(40)) + rng.uniform(0, 6, (60, 1)))
    net = clone(SMALL).fit(X, y)
    assert net.score(X[:, :25], y) == 1
    np.testing.assert_array_equal(net.predict_proba(X), net.predict_proba(X[:, :, None]))


def test_only_long_tailed_energies_are_compressed(words):
    X, y = words
    net = clone(SMALL).set_params(max_iter=2)
    energies = [np.exp(frames) for frames in X]
    expected = net.fit(energies, y, X_val=energies, y_val=y).predict_proba(energies)
    assert net.compresses_
    roots = [np.cbrt(frames) - 1 for frames in energies]
    other = clone(net).fit(roots, y, X_val=roots, y_val=y)
    assert not other.compresses_
    np.testing.assert_allclose(other.predict_proba(roots), expected, atol=1e-3)
    np.testing.assert_allclose(other.validation_loss_curve_, net.validation_loss_curve_, rtol=1e-3)


@pytest.mark.parametrize("front_end", [MFCCTransformer(), CochlearTransformer()])
def test_real_digits_of_an_unseen_speaker(fsdd, front_end):
    unseen = fsdd.speakers == "jackson"
    model = make_pipeline(front_end, TDNNClassifier(max_iter=30, random_state=0))
    model.fit(fsdd.data[~unseen], fsdd.target[~unseen])
    assert model.score(fsdd.data[unseen], fsdd.target[unseen]) > 0.65


@given(st.lists(st.integers(0, 5), min_size=1, max_size=3), st.integers(1, 4))
def test_word_scores_equal_brute_force(extras, n_states):
    runs = make_runs([n_states + extra for extra in extras], 2 * n_states)
    scores = make_network([BestPaths(n_states)], 2 * n_states).forward(runs, None).values
    for run, found in zip(np.split(runs.values, runs.starts[1:]), scores, strict=True):
        times = np.arange(len(run))
        paths = [
            np.searchsorted(cuts, times, "right") for cuts in combinations(times[1:], n_states - 1)
        ]
        best = [max(word[times, path].mean() for path in paths) for word in np.hsplit(run, 2)]
        np.testing.assert_allclose(found, best, atol=1e-5)


def test_many_paths_in_one_call_equal_each_alone():
    runs = make_runs([30] * 400, 3)
    alone = [best_states(run, np.array([30])) for run in np.split(runs.values, 400)]
    np.testing.assert_array_equal(best_states(runs.values, runs.lengths), np.concatenate(alone))


def test_gradients_follow_the_paths_only():
    runs = make_runs([5, 2, 7], 6)
    assert_layer_gradients([BestPaths(3)], runs)
    network = make_network([BestPaths(3)], 6)
    network.forward(runs, None)
    gradient = network.backward(np.ones((3, 2), dtype=np.float32), True)
    assert (np.count_nonzero(gradient[7:].reshape(7, 2, 3), axis=2) == 1).all()
    assert_loss_gradient(EvenStates(3), runs, make_batch(None, np.array([0, 1, 1])))


def test_training_always_aligns_the_true_word():
    runs = make_runs([9], 20 * 2)
    layer = BestPaths(2)
    exact = layer.forward(runs, None).values[0]
    worst = exact.argmin(keepdims=True)
    pruned = layer.forward(runs._replace(labels=worst), np.random.default_rng(0)).values[0]
    assert (pruned <= exact + 1e-6).all() and not np.allclose(pruned, exact)
    assert pruned[worst] == exact[worst]


@pytest.mark.parametrize("distortion", [0, 1])
@pytest.mark.parametrize("repeats", [1, 3])
def test_prediction_matches_training_on_short_aligned_series(repeats, distortion):
    X, y = load_iris(return_X_y=True)
    X = X.repeat(repeats, axis=1)
    net = clone(SMALL).set_params(distortion=distortion).fit(X, y, X_val=X, y_val=y)
    assert net.score(X, y) > 0.9
    targets = 0.9 * np.eye(3)[y] + 0.1 / 3
    loss = -np.sum(targets * np.log(net.predict_proba(X))) / len(y)
    assert loss == pytest.approx(net.validation_loss_curve_[-1], rel=1e-3)

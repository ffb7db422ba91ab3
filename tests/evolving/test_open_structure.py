"""Learning on a stream: new classes, new ranges, new features, and a bounded size."""

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs

from skspeech import EFuNN, EFuNNClusterer, EFuNNRegressor
from skspeech.evolving import _base
from tests.conformance.data import make_corpus
from tests.saved_models.store import FOLDER

pytestmark = pytest.mark.filterwarnings("error")


def test_vowels_one_class_at_a_time_match_shuffled_training(vowels):
    X, y, speakers = vowels
    train = speakers % 3 > 0
    shuffled = np.random.RandomState(0).permutation(np.flatnonzero(train))
    expected = EFuNN().fit(X.iloc[shuffled], y[shuffled]).score(X[~train], y[~train])
    net = EFuNN()
    for vowel in np.unique(y)[::-1]:
        net.partial_fit(X[train & (y == vowel)], y[train & (y == vowel)])
    assert_array_equal(net.classes_, np.unique(y))
    assert net.score(X[~train], y[~train]) > expected - 0.02 > 0.8


def test_values_far_outside_the_first_range_stay_apart():
    rng, net = np.random.RandomState(0), EFuNN()
    centres = {"first": 0.0, "near": 5.0, "far": 10.0, "below": -40.0, "remote": 1e4}
    for label, centre in centres.items():
        net.partial_fit(centre + rng.rand(50, 2), [label] * 50)
    probes = np.repeat(list(centres.values()), 2).reshape(-1, 2) + 0.5
    assert list(net.predict(probes)) == list(centres)


def test_outliers_in_every_batch_do_not_creep_into_the_range():
    rng, net = np.random.RandomState(0), EFuNNClusterer()
    for _ in range(10):
        net.partial_fit(np.vstack([rng.rand(200, 1), [[999]]]))
    assert 0.99 < net.feature_ranges_[0, 1] < 1


@pytest.mark.parametrize(("batch", "slip"), [(100, 0), (100, 350), (10, 350), (1, 2), (1, 150)])
def test_one_slipped_value_does_not_ruin_a_stream(vowels, batch, slip):
    X, y, speakers = vowels
    X, test = X.to_numpy(float), speakers % 4 == 0
    order = np.random.RandomState(0).permutation(np.flatnonzero(~test))[: 200 + slip]
    expected = EFuNN().fit(X[order], y[order]).score(X[test], y[test])
    X[order[slip], 1], net = 9999, EFuNN()
    for rows in np.split(order, range(batch, len(order), batch)):
        net.partial_fit(X[rows], y[rows])
    assert net.feature_ranges_[1, 1] < 1500
    assert net.score(X[test], y[test]) > expected - 0.025


@pytest.mark.parametrize("net", [EFuNN(), EFuNNRegressor(), EFuNNClusterer()], ids=repr)
def test_single_rows_stretch_the_range_once_they_are_no_strays(net):
    rng = np.random.RandomState(0)
    net.fit(rng.rand(300, 2), np.arange(300) % 2)
    for count in range(1, 12):
        net.partial_fit(rng.rand(1, 2) + 50, [count % 2])
        assert count > 3 or net.feature_ranges_.max() < 1.5
    assert net.feature_ranges_.max() > 50


def test_a_slip_among_few_examples_of_many_classes():
    X, y = make_blobs(120, centers=30, cluster_std=0.05, random_state=0)
    X[7, 0] = 9999
    assert EFuNN().fit(X, y).feature_ranges_.max() < 25


def test_wider_ranges_leave_the_nodes_in_place():
    X = np.random.RandomState(0).rand(200, 3)
    net = EFuNNClusterer(50, sensitivity=0.7).fit(X)
    before = net.node_centers_
    net.partial_fit([[-3, 0.5, 7]] * 10)
    assert_allclose(net.node_centers_, [*before, [-3, 0.5, 7]], atol=1e-5)


def test_a_slightly_wider_range_barely_changes_the_degrees():
    net = EFuNNClusterer(1).fit(np.random.RandomState(0).rand(200, 3))
    before = net.node_degrees_[0]
    net.set_params(n_clusters=2).partial_fit([[1.01, 1.01, 1.01]])
    assert_allclose(net.node_degrees_[0], before, atol=0.02)


def test_one_row_at_a_time_from_nothing():
    X, y = make_blobs(120, centers=[[0, 0], [5, 500], [10, 0]], random_state=0)
    net = EFuNN()
    for row, label in zip(X, y, strict=True):
        net.partial_fit([row], [label])
    assert net.score(X, y) == 1


def test_regressor_follows_new_inputs_and_targets():
    net, rng = EFuNNRegressor(), np.random.RandomState(0)
    for low in (0, 10, 20):
        x = rng.uniform(low, low + 10, 200)
        net.partial_fit(x[:, None], x**2)
    assert_allclose(net.predict([[5], [15], [25]]), [25, 225, 625], rtol=0.1)


def test_declared_classes_get_a_column():
    net = EFuNN().partial_fit([[0.0], [1.0]], [3, 3], classes=[1, 3, 5])
    assert_allclose(net.predict_proba([[0.5]]), [[0, 1, 0]], atol=1e-4)
    rebuilt = EFuNN().insert_rules(net.extract_rules())
    assert_array_equal(rebuilt.classes_, [1, 3, 5])
    assert_array_equal(rebuilt.predict_proba([[0.5]]), net.predict_proba([[0.5]]))
    with pytest.raises(ValueError, match="string and number"):
        net.partial_fit([[2.0]], ["a"])


def test_the_vote_follows_each_batch():
    X, y = make_blobs(200, n_features=4, cluster_std=4, random_state=0)
    net = EFuNN().fit(X[:50], y[:50]).partial_fit(X[50:], y[50:])
    rebuilt = EFuNN().insert_rules(net.extract_rules())
    assert_array_equal(net.predict_proba(X), rebuilt.predict_proba(X))


def test_words_arrive_one_after_another():
    X, y = make_corpus("frames", "labels")
    net = EFuNN(max_nodes=60)
    for word in ("mid", "low", "high"):
        net.partial_fit(X[y == word], y[y == word])
    assert net.score(*make_corpus("frames", "labels", seed=1)) == 1
    assert set(net.node_states_) == {0, 1, 2}
    with pytest.raises(ValueError, match="one target for each utterance"):
        net.partial_fit(X[0], ["low"] * len(X[0]))
    with pytest.raises(ValueError, match="transcripts"):
        net.partial_fit(*make_corpus("frames", "transcripts"))


@pytest.mark.parametrize("batch", [1, 200])
def test_a_new_feature_is_ignored_until_learned_and_then_used(batch):
    rng = np.random.RandomState(0)
    X, y = make_blobs(400, centers=[[0, 0], [8, 8]], random_state=0)
    net = EFuNN().fit(X[:100], y[:100])
    before = net.predict_proba(X)
    third = rng.randint(2, size=400) * y
    wider, y = np.column_stack([X, 100 * third + 5 * rng.randn(400)]), y + third
    assert_allclose(net.add_features(1).predict_proba(wider), before, atol=1e-5)
    assert np.isnan(net.aggregate(20).node_centers_[:, 2]).all()

    net.partial_fit(wider[100:101], y[100:101])
    assert np.isfinite(net.node_centers_[:, 2]).sum() == 1
    for first in range(101, 301, batch):
        net.partial_fit(wider[first : first + batch], y[first : first + batch])
    assert net.score(wider[301:], y[301:]) > 0.95
    assert net.aggregate(3).score(wider[301:], y[301:]) > 0.95


@pytest.mark.parametrize("net", [EFuNN(), EFuNNRegressor()], ids=repr)
def test_old_nodes_do_not_outvote_a_decisive_new_feature(net):
    X = np.random.RandomState(0).rand(3000, 3)
    y = (X[:, 2] > 0.5).astype(int)
    net.fit(X[:2000, :2], y[:2000]).add_features(1).partial_fit(X[2000:2300], y[2000:2300])
    assert np.mean(np.round(net.predict(X[2300:])) == y[2300:]) > 0.9


def test_many_new_features_do_no_harm_while_few_nodes_have_them():
    X, y = make_blobs(1000, n_features=60, centers=20, cluster_std=7, random_state=0)
    net = EFuNN().fit(X[:400, :12], y[:400])
    before = net.score(X[800:, :12], y[800:])
    net.add_features(48)
    for rows in np.split(np.arange(400, 800), [10, 25, 40, 100, 200]):
        assert net.partial_fit(X[rows], y[rows]).score(X[800:], y[800:]) > before - 0.05
    assert net.score(X[800:], y[800:]) > before + 0.1


def test_new_features_by_name():
    X = pd.DataFrame({"f1": [300.0, 700.0], "f2": [2200.0, 1100.0]})
    net = EFuNNClusterer().fit(X)
    for bad in (1, ["f1"], []):
        with pytest.raises(ValueError, match="new names"):
            net.add_features(bad)
    net.add_features(["f3"]).partial_fit(X.assign(f3=[3000.0, 2400.0]))
    assert "f3 is high (1)" in net.export_text()


def test_a_full_net_still_makes_room_for_new_sounds():
    rng = np.random.RandomState(0)
    old, new = rng.randn(60_000, 8), 3 + rng.randn(30_000, 8)
    net = EFuNNClusterer(30, sensitivity=0.95, compute_labels=False).fit(np.vstack([old, new]))
    assert net.n_nodes_ == 30
    assert 6 <= np.sum(net.node_centers_.mean(axis=1) > 1.5) <= 20
    assert np.bincount(net.predict(new)).max() < 0.3 * len(new)


def test_a_late_class_gets_its_share_of_a_full_net():
    rng, net = np.random.RandomState(0), EFuNN(max_nodes=40)
    for label in range(4):
        net.partial_fit(rng.randn(5000, 10), np.full(5000, label))
    assert net.n_nodes_ == 40
    assert np.bincount(net.node_classes_).min() >= 4


def test_pruning_drops_strays_but_not_the_last_of_a_class():
    X = np.vstack([[9.0], [5.0], np.random.RandomState(0).rand(298, 1) / 10])
    y = ["common", "rare"] + ["common"] * 298
    kept = EFuNN().fit(X, y)
    assert kept.n_nodes_ == 3
    for net in (EFuNN(prune_age=100, prune_rate=0.05).fit(X, y), kept.prune(2)):
        assert_allclose(net.node_centers_[:, 0], [5, 0.05], atol=0.01)


def test_an_interrupted_pass_leaves_the_net_as_it_was(monkeypatch):
    X, y = make_blobs(100, random_state=0)
    net = EFuNN().fit(X, y)
    before, learn = net.extract_rules(), _base.learn

    def interrupted(*arguments):
        learn(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(_base, "learn", interrupted)
    with pytest.raises(KeyboardInterrupt):
        net.partial_fit(10 * X, y - 7)
    assert net.extract_rules() == before
    assert_array_equal(net.classes_, [0, 1, 2])


@pytest.mark.parametrize("net", [EFuNN(), EFuNNRegressor(), EFuNNClusterer()], ids=repr)
def test_a_failed_refit_leaves_the_net_as_it_was(net):
    X, y = pd.DataFrame(np.eye(4), columns=list("abcd")), [0, 0, 1, 1]
    before = net.fit(X, y).extract_rules()
    with pytest.raises(ValueError, match="NaN"):
        net.fit(X[["d", "c"]] * np.nan, y)
    assert net.extract_rules() == before


@pytest.mark.parametrize("net", [EFuNN(), EFuNNRegressor(), EFuNNClusterer()], ids=repr)
def test_constant_features_change_nothing(net):
    X, y = make_blobs(100, random_state=0)
    padded = np.column_stack([np.full(100, 7.0), X, np.zeros((100, 20))])
    plain, net = clone(net).fit(X, y), clone(net).fit(padded, y)
    assert_array_equal(net.transform(padded), plain.transform(X))
    assert_allclose(net.predict(padded), plain.predict(X), atol=1e-5)
    assert np.isfinite(net.fit(np.ones((100, 2)), y).predict(X)).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["EFuNN-labels", "EFuNN-labels-format2"])
def test_a_net_of_an_earlier_release_keeps_its_vote_as_it_learns_on(name):
    net = joblib.load(FOLDER / f"{name}.joblib")[0]
    X, y = make_corpus("frames", "labels", seed=1)
    rebuilt = EFuNN(metric="fuzzy").insert_rules(net.partial_fit(X, y).extract_rules())
    assert_array_equal(net.predict_proba(X), rebuilt.predict_proba(X))
    assert net.set_params(metric="discriminant").score(X, y) == 1

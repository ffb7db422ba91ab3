"""The kernel against its NumPy twin, and the invariants of learning."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from skspeech import EFuNN, EFuNNClusterer, EFuNNRegressor
from skspeech.evolving import _nodes
from skspeech.evolving._kernel import nearest_in_group, tally

from . import twin

pytestmark = pytest.mark.filterwarnings("error")


def table(n_rows, n_features, seed=0):
    X = np.random.RandomState(seed).rand(n_rows, n_features) * 10.0 ** np.arange(n_features)
    return X.astype(np.float32).astype(np.float64)


def flat(net):
    return net.node_degrees_.reshape(net.n_nodes_, -1)


def test_distance_of_the_worked_example():
    net = EFuNNClusterer(sensitivity=1).fit([[0.1, 0.6], [0, 0], [1, 1]])
    assert net.transform([[0.2, 0.8]])[0, 0] == pytest.approx(0.7)


@pytest.mark.parametrize("n_terms", [2, 3, 5])
def test_classifier_matches_the_twin(instruction_set, n_terms):
    X, new = table(300, 3), table(20, 3, seed=1) * 1.2
    y = (X[:, 0] > 0.5) + (X[:, 1] > 5).astype(int)
    net = EFuNN(n_membership_functions=n_terms, sensitivity=0.93, metric="fuzzy").fit(X, y)
    weights, classes, counts, *_ = twin.learn(twin.fuzzify(X, n_terms), y, [0], sensitivity=0.93)
    assert net.n_nodes_ > 64
    assert_allclose(flat(net), weights, atol=1e-5)
    assert_array_equal(net.node_classes_, classes)
    assert_array_equal(net.node_counts_, counts)

    examples = twin.fuzzify(new, n_terms, like=X)[:, None]
    activation = 1 - twin.distance(examples, weights)
    assert_allclose(net.transform(new), activation, atol=1e-5)
    importance = np.repeat(net.feature_importances_, n_terms)
    votes = counts * np.exp(-25 * twin.distance(examples * importance, weights * importance))
    expected = votes @ np.eye(3)[net.node_classes_] / votes.sum(axis=1, keepdims=True)
    assert_allclose(net.set_params(sharpness=25).predict_proba(new), expected, atol=1e-4)
    winners = classes[activation.argmax(axis=1)]
    assert_array_equal(net.set_params(output="one_of_n").predict(new), winners)


@given(n_rows=st.integers(4, 60), n_features=st.integers(2, 30), n_classes=st.integers(2, 4))
def test_discriminant_distances_match_the_twin(n_rows, n_features, n_classes):
    rng, y = np.random.RandomState(0), np.arange(n_rows) % n_classes
    X = rng.randn(n_rows, n_features) + rng.randn(n_rows, 1) + rng.randn(4, n_features)[y]
    net = EFuNN().fit(X, y)
    low, high = net.feature_ranges_.T
    centres, space = (net.node_centers_ - low) / (high - low), net._vote().space
    gaps = centres[:, None] - centres
    matrix = twin.discriminant(centres, net.node_counts_, net.node_classes_)
    expected = np.einsum("abi,ij,abj->ab", gaps, matrix, gaps)
    found = (1 - space.activate(net.node_centers_)) ** 2
    assert_allclose(found / found.max(), expected / expected.max(), atol=1e-4)


@pytest.mark.parametrize("n_nodes", [1, 32, 77])
def test_the_sums_that_choose_a_sharpness(instruction_set, n_nodes):
    rng = np.random.RandomState(0)
    apart, counts = rng.rand(9, n_nodes).astype(np.float32), rng.rand(n_nodes)
    groups, chosen = rng.randint(3, size=n_nodes, dtype="i8"), rng.randint(3, size=9, dtype="i8")
    kin, nearest, sharpnesses = chosen[:, None] == groups, apart.min(axis=1), np.array([2.0, 30])
    votes = counts * np.exp(sharpnesses[:, None, None] * (nearest[:, None] - apart))
    sums = tally(apart, chosen, groups, counts, nearest, sharpnesses)
    assert_allclose(sums, [votes.sum(axis=2), (votes * kin).sum(axis=2)], rtol=1e-4)
    expected = np.where(kin & (apart > 0.1), apart, 1).min(axis=1).clip(max=0.3)
    assert_allclose(nearest_in_group(apart, chosen, groups, 0.1, 0.3), expected)


def test_regressor_with_growing_radii_matches_the_twin():
    X = table(300, 2)
    y = np.sin(4 * X[:, 0]) + X[:, 1] / 5
    net = EFuNNRegressor(error_threshold=0.1, learning_rate=0.2, max_radius=0.25).fit(X, y)
    weights, values, _, radii, _ = twin.learn(
        twin.fuzzify(X, 3),
        y,
        [0],
        sensitivity=0.9,
        tolerance=0.1 * np.ptp(y),
        rate=0.2,
        max_radius=0.25,
    )
    assert radii.max() == 0.25
    assert_allclose(flat(net), weights, atol=1e-5)
    assert_allclose(net.node_values_, values)
    assert_allclose(net.node_radii_, radii, atol=1e-5)


def test_memory_matches_the_twin_and_resets_between_utterances():
    X = np.cumsum(table(240, 3) - table(240, 3, seed=1), axis=0).astype(np.float32)
    utterances = np.split(X, [50, 51, 130])
    net = EFuNNClusterer(memory=0.03).fit(utterances)
    examples = twin.fuzzify(X.astype(float), 3)
    weights, *_, links = twin.learn(
        examples, np.zeros(240), [0, 50, 51, 130], sensitivity=0.9, memory=0.03
    )
    assert_allclose(flat(net), weights, atol=1e-5)
    assert_allclose(net.node_links_, links, atol=1e-4)

    expected, previous = [], None
    for example in examples[130:]:
        expected.append(twin.activate(example, weights, links, previous, 0.03))
        previous = expected[-1].argmax()
    assert_allclose(net.transform(utterances)[3], expected, atol=1e-5)


def test_aggregation_merges_the_cheapest_pairs():
    X = table(60, 3)
    net = EFuNN(sensitivity=0.85).fit(X, X[:, 0] > 0.5)
    weights, counts = twin.aggregate(flat(net), net.node_counts_, net.node_classes_, 9)
    net.aggregate(9)
    assert_allclose(flat(net), weights, atol=1e-5)
    assert_array_equal(net.node_counts_, counts)
    assert sorted(net.aggregate(1).node_classes_) == [0, 1]


@given(
    n_rows=st.integers(4, 150),
    n_features=st.integers(1, 6),
    n_terms=st.integers(2, 6),
    max_nodes=st.sampled_from([1, 2, 7, 64, 65, None]),
    sensitivity=st.sampled_from([0, 0.9, 1]),
)
def test_nodes_keep_each_classs_count_and_mean(n_rows, n_features, n_terms, max_nodes, sensitivity):
    X, y = table(n_rows, n_features), np.arange(n_rows) % 2
    net = EFuNN(max_nodes=max_nodes, n_membership_functions=n_terms, sensitivity=sensitivity)
    net.fit(X, y)
    assert net.n_nodes_ <= max(max_nodes or n_rows, 2)
    assert_allclose(net.node_degrees_.sum(axis=2), 1, atol=1e-5)
    for label in (0, 1):
        own = net.node_classes_ == label
        mean = np.average(flat(net)[own], axis=0, weights=net.node_counts_[own])
        assert net.node_counts_[own].sum() == np.sum(y == label)
        assert_allclose(mean, twin.fuzzify(X, n_terms)[y == label].mean(axis=0), atol=1e-5)


def test_full_sensitivity_memorises_each_distinct_example():
    X, y = table(50, 4), np.random.RandomState(0).randint(5, size=50)
    net = EFuNN(sensitivity=1, output="one_of_n").fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert net.n_nodes_ == 50
    assert_array_equal(net.predict(X), y)


def test_batches_and_kernel_slices_do_not_change_the_net(monkeypatch):
    X = np.vstack([[0, 0, 0], [1, 10, 100], table(598, 3)])
    utterances, net = np.split(X, 6), EFuNNClusterer(20, memory=0.02, prune_age=70, prune_rate=0.02)
    whole = net.fit(utterances).extract_rules()
    net.fit(utterances[:1]).partial_fit(utterances[1:3]).partial_fit(utterances[3:])
    assert net.extract_rules() == whole
    expected = net.transform(utterances).to_array()
    monkeypatch.setattr(_nodes, "_WORK_AT_ONCE", 20_000)
    monkeypatch.setattr(_nodes, "_ACTIVATIONS_AT_ONCE", 100)
    assert net.fit(utterances).extract_rules() == whole
    assert_array_equal(net.transform(utterances).to_array(), expected)


def test_every_instruction_set_grows_the_same_net(instruction_set, monkeypatch):
    X = table(2000, 5)
    rules = EFuNNClusterer(70).fit(X).extract_rules()
    monkeypatch.setenv("SKSPEECH_ISA", "portable")
    assert EFuNNClusterer(70).fit(X).extract_rules() == rules


@pytest.mark.parametrize(
    "name", ["node_counts_", "node_radii_", "node_merge_state_", "node_degrees_", "feature_ranges_"]
)
@pytest.mark.parametrize("value", [0, -1, 1e30])
def test_wild_fitted_values_are_refused_or_harmless(name, value):
    X = table(100, 3)
    net = EFuNNClusterer(10).fit(X)
    getattr(net, name)[...] = value
    try:
        labels = net.partial_fit(X).aggregate(5).predict(X)
    except ValueError as error:
        assert "damaged" in str(error)
    else:
        assert 0 <= labels.min() <= labels.max() < net.n_nodes_ <= 5

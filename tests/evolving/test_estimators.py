"""Accuracy with the defaults, the forms of output, and the errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, make_friedman1
from sklearn.metrics import homogeneity_score
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skspeech import (
    Deltas,
    EFuNN,
    EFuNNClusterer,
    EFuNNRegressor,
    MFCCTransformer,
    Sequences,
    TimePooling,
)
from skspeech.datasets import load_fsdd
from tests.conformance.data import make_corpus

pytestmark = pytest.mark.filterwarnings("error")


def test_defaults_on_unscaled_formants_sorted_by_class(vowels):
    X, y, speakers = vowels
    order = np.argsort(y, kind="stable")
    many, one = (
        cross_val_score(
            net, X.iloc[order], y[order], groups=speakers[order], cv=GroupKFold(5)
        ).mean()
        for net in (EFuNN(), EFuNN(output="one_of_n"))
    )
    assert many > 0.84
    assert many > one + 0.03


def test_defaults_on_cepstra_of_real_digits(corpus):
    digits = load_fsdd(corpus("fsdd"), subset="test")
    train = digits.takes < 3
    pipeline = make_pipeline(MFCCTransformer(), Deltas(), EFuNN())
    pipeline.fit(digits.data[train], digits.target[train])
    assert pipeline.score(digits.data[~train], digits.target[~train]) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_small_class_inside_a_large_one_is_predicted(seed):
    X = np.random.RandomState(seed).randn(4000, 2)
    y = np.hypot(*(X - 1).T) < 0.4
    predicted = EFuNN().fit(X[:2000], y[:2000]).predict(X[2000:])
    assert predicted[y[2000:]].mean() > 0.75
    assert predicted[~y[2000:]].mean() < 0.01


def test_overlapping_classes_are_smoothed_to_near_the_bayes_rate():
    rng = np.random.RandomState(0)
    y = rng.randint(2, size=6000)
    X = rng.randn(6000, 2) + np.sqrt(2) * y[:, None]
    bayes = np.mean((X[2000:].sum(axis=1) > np.sqrt(2)) == y[2000:])
    assert EFuNN().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > bayes - 0.015


@pytest.mark.parametrize("columns", [slice(None), slice(2, 4)])
def test_one_wild_row_does_not_blunt_the_features(columns):
    X, y = load_iris(return_X_y=True)
    train = X[::2].copy()
    train[0, columns] = 999
    assert EFuNN().fit(train, y[::2]).score(X[1::2], y[1::2]) > 0.92
    assert EFuNNRegressor().fit(train, y[::2]).score(X[1::2], y[1::2]) > 0.85
    clean, found = (EFuNNClusterer(10).fit(each).predict(X[1::2]) for each in (X[::2], train))
    assert homogeneity_score(y[1::2], found) > homogeneity_score(y[1::2], clean) - 0.1


def test_far_rows_are_no_outliers_if_their_target_sets_them_apart():
    X = np.vstack([np.random.RandomState(0).rand(500, 1), [[50], [100]]])
    y = ["near"] * 500 + ["far", "further"]
    assert list(EFuNN().fit(X, y).predict(X[-3:])) == y[-3:]
    assert_allclose(EFuNNRegressor().fit(X, X[:, 0]).predict(X[-2:]), [50, 100], rtol=0.01)


def test_a_large_offset_costs_no_precision():
    X, y = load_iris(return_X_y=True)
    plain, offset = EFuNN().fit(X[::2], y[::2]), EFuNN().fit(X[::2] + 1e9, y[::2])
    assert_allclose(offset.transform(X + 1e9), plain.transform(X), atol=1e-4)
    assert_allclose(offset.predict_proba(X + 1e9), plain.predict_proba(X), atol=1e-3)


def test_noise_features_weigh_less():
    rng = np.random.RandomState(0)
    X, y = rng.randn(600, 12), rng.randint(2, size=600)
    X[:, 4] += 5 * y
    net = EFuNN().fit(X[:400], y[:400])
    assert net.feature_importances_[4] > 2 * np.delete(net.feature_importances_, 4).max()
    assert net.score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize("n_features", [40, 400])
def test_a_telling_direction_is_found_under_noise_that_the_features_share(n_features):
    rng = np.random.RandomState(0)
    y = rng.randint(3, size=600)
    X = rng.randn(600, n_features) + 2 * rng.randn(600, 4) @ rng.randn(4, n_features)
    X += np.outer(y, rng.randn(n_features)) * 8 / np.sqrt(n_features)
    X *= 10 ** rng.uniform(-3, 3, n_features)
    for net in (EFuNN(), EFuNNRegressor()):
        score = net.fit(X[:300], y[:300]).score(X[300:], y[300:])
        assert score > max(0.85, net.set_params(metric="fuzzy").score(X[300:], y[300:]) + 0.1)


def test_pooled_cepstra_of_new_speakers_are_classified_as_well_as_by_an_svc(corpus):
    digits = load_fsdd(corpus("fsdd"), subset="test")
    X = make_pipeline(MFCCTransformer(), TimePooling()).fit_transform(digits.data)
    ours, peer = (
        cross_val_score(model, X, digits.target, groups=digits.speakers, cv=GroupKFold(3)).mean()
        for model in (EFuNN(), make_pipeline(StandardScaler(), SVC(C=10)))
    )
    assert ours > peer - 0.03


@pytest.mark.parametrize("seed", range(4))
def test_tight_clusters_of_unequal_size_keep_their_classes(seed):
    rng = np.random.RandomState(seed)
    centres, shares = rng.uniform(-10, 10, (12, 2)), rng.dirichlet(np.full(12, 0.7))
    cluster = rng.choice(12, 800, p=shares)
    X, y = centres[cluster] + 0.05 * rng.randn(800, 2), cluster % 3
    assert EFuNN().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.99


def test_regressor_fits_clean_curves_closely_and_averages_noise():
    rng = np.random.RandomState(0)
    x, grid = rng.rand(1000, 1), np.linspace(0.05, 0.95, 50)
    for noise, tolerance in ((0, 0.05), (0.3, 0.2)):
        net = EFuNNRegressor().fit(x, 1e6 + np.sin(9 * x[:, 0]) + noise * rng.randn(1000))
        assert_allclose(net.predict(grid[:, None]) - 1e6, np.sin(9 * grid), atol=tolerance)


def test_regressor_beats_nearest_neighbours_among_idle_features():
    X, y = make_friedman1(900, noise=1, random_state=0)
    ours, peer = (
        model.fit(X[:600], y[:600]).score(X[600:], y[600:])
        for model in (EFuNNRegressor(), KNeighborsRegressor())
    )
    assert ours > peer + 0.05


def test_regressor_returns_frames_in_the_shape_it_was_given():
    X, targets = make_corpus("frames", "frames")
    predicted = EFuNNRegressor(max_nodes=30).fit(X, targets).predict(X)
    assert isinstance(predicted, Sequences) and predicted[2].shape == targets[2].shape
    tracks = [target[:, 0] for target in targets]
    net = EFuNNRegressor(max_nodes=30).fit(X, tracks)
    assert net.predict(X)[2].shape == tracks[2].shape
    assert net.score(X, tracks) > 0.8
    tracks[3] = tracks[3][1:]
    with pytest.raises(ValueError, match="utt-03"):
        net.fit(X, tracks)


def test_n_best_nodes_are_the_most_active():
    X, _ = make_corpus("frames", None)
    net = EFuNNClusterer(9).fit(X)
    activation, best = net.transform(X)[4], net.predict_n_best(X, 3)[4]
    assert_array_equal(np.take_along_axis(activation, best, 1), -np.sort(-activation)[:, :3])
    assert_array_equal(best[:, 0], net.labels_[4])
    assert_array_equal(net.predict_n_best(X[4], 3), best)
    assert net.score(X[4]) == pytest.approx(activation.max(axis=1).mean())
    with pytest.raises(ValueError, match=r"n_best .* <= 9"):
        net.predict_n_best(X, 10)
    assert not hasattr(net.aggregate(4), "labels_")


def test_memory_tells_apart_like_sounds_by_what_came_before():
    rng = np.random.RandomState(0)
    sounds = {"a": [0, 0], "b": [1, 1], "after_a": [1, 0], "after_b": [1, 0]}
    y = [[first] * 3 + [f"after_{first}"] for first in "ab" * 30]
    X = [np.array([sounds[label] for label in labels]) + 0.03 * rng.randn(4, 2) for labels in y]
    without, linked = (EFuNN(max_nodes=4, memory=m).fit(X[:40], y[:40]) for m in (0, 0.1))
    assert without.score(X[40:], y[40:]) < 0.93
    assert linked.score(X[40:], y[40:]) > 0.97


def test_transcripts_are_aligned_to_give_the_classes():
    X, y = make_corpus("frames", "transcripts")
    net = EFuNN(max_nodes=60).fit(X, y)
    assert {"low", "mid", "high"} < set(net.classes_)
    for path, transcript in zip(net.predict(X), y, strict=True):
        words, counts = np.unique(path, return_counts=True)
        assert set(words[counts > 5]) - {"<sil>"} == set(transcript.split())


def test_no_labels_points_to_the_clusterer():
    for method in (EFuNN().fit, EFuNN().partial_fit, EFuNN().fit_transform):
        with pytest.raises(ValueError, match="EFuNNClusterer"):
            method(np.eye(3))


@pytest.mark.parametrize(
    "parameters",
    [
        {"sensitivity": 1.5},
        {"n_membership_functions": 1},
        {"max_nodes": 0},
        {"max_nodes": None, "memory": 0.1},
        {"memory": 0.1},
        {"output": "all"},
        {"metric": "cosine"},
        {"sharpness": "high"},
        {"learning_rate": -1},
        {"max_radius": 2},
        {"prune_age": 0},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        EFuNN(**parameters).fit(np.eye(4), [0, 0, 1, 1])

"""Accuracy with the defaults, the forms of output, and the errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_friedman1
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from skspeech import Deltas, EFuNN, EFuNNClusterer, EFuNNRegressor, MFCCTransformer, Sequences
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


def test_noise_features_weigh_less():
    rng = np.random.RandomState(0)
    X, y = rng.randn(600, 12), rng.randint(2, size=600)
    X[:, 4] += 5 * y
    net = EFuNN().fit(X[:400], y[:400])
    assert net.feature_importances_[4] > 2 * np.delete(net.feature_importances_, 4).max()
    assert net.score(X[400:], y[400:]) > 0.95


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
        {"sharpness": "high"},
        {"learning_rate": -1},
        {"max_radius": 2},
        {"prune_age": 0},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        EFuNN(**parameters).fit(np.eye(4), [0, 0, 1, 1])

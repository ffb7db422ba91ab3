import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import approx_fprime
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import scale

from skspeech import BCMProjectionPursuit
from skspeech.projection._indices import bcm_by_chance, shows_clusters
from skspeech.projection._solvers import Objective
from skspeech.projection._sphering import Spread

pytestmark = pytest.mark.filterwarnings("error")


def hide(signal, n_features, seed=0):
    """Rotate a weak signal into strong Gaussian noise, and give the features wild scales."""
    rng = np.random.RandomState(seed)
    X = rng.randn(len(signal), n_features) * rng.uniform(3, 10, n_features)
    X[:, 0] = signal / signal.std()
    X = X @ stats.ortho_group.rvs(n_features, random_state=rng)
    return X * 10 ** rng.uniform(-2, 3, n_features) + 50


def clusters(shares, n_rows):
    rng = np.random.RandomState(1)
    return rng.choice(len(shares), n_rows, p=shares) + 0.15 * rng.randn(n_rows)


def match(features, signal):
    return np.array([abs(np.corrcoef(column, signal)[0, 1]) for column in features.T])


def worst_overlap(features):
    return np.abs(np.triu(np.corrcoef(features.T), 1)).max()


@pytest.mark.parametrize("n_features", [2, 15])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.8, 0.2), (0.93, 0.07), (0.33, 0.34, 0.33)])
def test_finds_clusters_that_pca_misses(shares, n_features):
    signal = clusters(shares, 2000)
    X = hide(signal, n_features)
    features = BCMProjectionPursuit(2, random_state=0).fit_transform(X)
    assert match(features, signal)[0] > 0.93
    assert match(PCA(1).fit_transform(X), signal)[0] < 0.4
    assert worst_overlap(features) < 0.3


@pytest.mark.parametrize(
    ("index", "draw", "statistic"),
    [
        ("skewness", lambda rng: -rng.exponential(size=2000), stats.skew),
        ("kurtosis", lambda rng: rng.laplace(size=2000), stats.kurtosis),
        ("kurtosis", lambda rng: rng.uniform(size=2000), lambda c: -stats.kurtosis(c)),
    ],
)
def test_other_indices_find_their_kind_of_signal(index, draw, statistic):
    signal = draw(np.random.RandomState(1))
    bcm = BCMProjectionPursuit(1, index=index, random_state=0)
    features = bcm.fit_transform(hide(signal, 8))
    assert match(features, signal)[0] > 0.98
    assert bcm.index_[0] == pytest.approx(statistic(features[:, 0]), rel=1e-3)


@pytest.mark.parametrize("ceiling", [2.0, 3.5])
def test_chance_level_matches_gaussian_samples(ceiling):
    rng, bcm = (
        np.random.RandomState(0),
        BCMProjectionPursuit(ceiling=ceiling, n_init=1, fallback=None),
    )
    found = [bcm.set_params(random_state=0).fit(rng.randn(900, 1)).index_[0] for _ in range(60)]
    expected, spread = bcm_by_chance(ceiling)
    assert np.mean(found) == pytest.approx(expected, abs=spread / 30)
    assert np.std(found) == pytest.approx(spread / 30, rel=0.35)


def test_linear_units_reach_the_theorys_fixed_points():
    patterns = np.random.RandomState(0).randn(4, 6)
    bcm = BCMProjectionPursuit(4, activation="linear", inhibition=0.05, random_state=0)
    responses = bcm.fit(np.tile(patterns, (30, 1))).transform(patterns)
    np.testing.assert_allclose(responses[:, responses.argmax(axis=1)], 4 * np.eye(4), atol=0.05)
    np.testing.assert_allclose(bcm.threshold_, 4, rtol=1e-2)
    np.testing.assert_allclose(bcm.index_, 4**2 / 12, rtol=1e-2)


def test_converges_in_2400_dimensions_on_few_rows():
    rng = np.random.RandomState(0)
    group = rng.randint(2, size=200)
    X = 1000 + 100 * (rng.randn(200, 2400) + 0.3 * rng.randn(2, 2400)[group])
    features = BCMProjectionPursuit(random_state=0).fit_transform(X)
    assert match(features, group)[0] > 0.95
    assert worst_overlap(features) < 0.5


def test_inhibition_is_what_keeps_units_apart():
    X = hide(clusters((0.7, 0.3), 500), 4)
    bcm = BCMProjectionPursuit(fallback=None, random_state=0)
    assert worst_overlap(bcm.fit_transform(X)) < 0.3
    assert worst_overlap(bcm.set_params(inhibition=0).fit_transform(X)) > 0.99


@pytest.mark.parametrize("shape", [(600, 12), (60, 40), (30, 200)])
@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential"])
def test_without_clusters_the_components_are_pcas(draw, shape):
    rng = np.random.RandomState(0)
    X = getattr(rng, draw)(shape) @ rng.randn(shape[1], shape[1])
    found = BCMProjectionPursuit(5, random_state=0).fit_transform(X)
    expected = PCA(5, svd_solver="full").fit_transform(scale(X))
    expected *= np.sign((found * expected).sum(axis=0)) / np.sqrt(expected.var(axis=0).mean())
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_axes_follow_the_units_and_leave_out_what_those_found():
    signal = clusters((0.5, 0.5), 900)
    X = np.column_stack([hide(signal, 6), np.outer(signal, [1, 2, 3])])
    bcm = BCMProjectionPursuit(4, random_state=0).fit(X)
    assert bcm.n_units_ == 1
    linear = X @ bcm.components_.T
    rest = scale(X) - LinearRegression().fit(linear[:, :1], scale(X)).predict(linear[:, :1])
    for found, expected in zip(linear[:, 1:].T, PCA(3).fit_transform(rest).T, strict=True):
        assert match(found[:, None], expected) > 0.999


def test_a_gap_must_show_in_other_rows_too():
    gaussian, split = np.random.RandomState(0).randn(300), scale(clusters((0.5, 0.5), 900))
    assert shows_clusters(split[:600], split[600:])
    assert not shows_clusters(split[:600], gaussian)
    assert not shows_clusters(split[:600], split[:0])


def test_axes_keep_their_signs_in_a_stream():
    rng = np.random.RandomState(0)
    X = rng.randn(3000, 6) * 2.0 ** np.arange(6) @ rng.randn(6, 6)
    bcm = BCMProjectionPursuit(3, random_state=0).partial_fit(X[:300])
    first = bcm.transform(X)
    for batch in np.split(X[300:], 27):
        assert ((bcm.partial_fit(batch).transform(X) * first).mean(axis=0) > 0).all()


def test_more_units_than_features_still_differ():
    X = np.random.RandomState(0).randn(300, 2)
    assert worst_overlap(BCMProjectionPursuit(4, random_state=0).fit_transform(X)) < 0.85


@pytest.mark.parametrize(("first", "fallback"), [(1, "auto"), (100, None)])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.8, 0.2)])
def test_partial_fit_finds_clusters_in_a_stream(shares, first, fallback):
    signal = clusters(shares, 12000)
    X = hide(signal, 6)
    bcm = BCMProjectionPursuit(3, fallback=fallback, random_state=0)
    for batch in np.split(X, range(first, len(X), 200)):
        bcm.partial_fit(batch)
    features = bcm.transform(X)
    assert match(features, signal).max() > 0.95
    assert worst_overlap(features) < 0.5
    np.testing.assert_allclose(
        bcm.threshold_, np.mean(features**2, axis=0)[: bcm.n_units_], rtol=0.3
    )
    assert bcm.n_samples_seen_ == len(X)


@pytest.mark.parametrize("first", [2, 5, 10])
def test_a_tiny_first_batch_is_made_up_for(first):
    signal = clusters((0.5, 0.5), 1400)
    X = hide(signal, 20)
    bcm = BCMProjectionPursuit(2, random_state=first)
    for batch in np.split(X, range(first, len(X), 100)):
        bcm.partial_fit(batch)
    assert match(bcm.transform(X), signal).max() > 0.95
    assert len(bcm.early_rows_) == 0


@pytest.mark.parametrize("ceiling", [None, 2.4])
@pytest.mark.parametrize("index", ["bcm", "skewness", "kurtosis"])
def test_gradient_matches_finite_differences(index, ceiling):
    rng = np.random.RandomState(0)
    rows, weights, earlier = rng.exponential(size=(50, 4)) - 1, rng.randn(3, 5), rng.randn(2, 5)
    objective = Objective(index, ceiling, inhibition=0.3)
    numeric = approx_fprime(
        weights.ravel(), lambda flat: objective(flat.reshape(3, 5), rows, earlier)[0].sum(), 1e-7
    ).reshape(3, 5)
    learned = slice(None) if index == "bcm" else slice(-1)
    gradient = objective(weights, rows, earlier)[1]
    np.testing.assert_allclose(gradient[:, learned], numeric[:, learned], rtol=1e-3, atol=1e-5)


@given(st.integers(2, 40), st.integers(1, 30), st.integers(1, 40))
def test_sphering_in_batches_is_exact(n_rows, n_features, batch):
    rng = np.random.RandomState(n_rows)
    X = rng.randn(n_rows, n_features) * 10 ** rng.uniform(-3, 3, n_features) + 5
    spread = Spread.empty(n_features)
    for start in range(0, n_rows, batch):
        spread = spread.updated(X[start : start + batch], max_axes=50)
    sphering, inverse = spread.maps(50)
    sphered = (X - X.mean(axis=0)) @ sphering.T
    identity = np.eye(min(n_rows - 1, n_features))
    np.testing.assert_allclose(spread.variance, X.var(axis=0))
    np.testing.assert_allclose(sphered.T @ sphered / n_rows, identity, atol=1e-5)
    np.testing.assert_allclose(inverse @ sphering.T, identity, atol=1e-5)


def test_constant_and_repeated_features_are_harmless():
    signal = clusters((0.7, 0.3), 500)
    X = hide(signal, 3)
    X = np.column_stack([X, X[:, 0], np.full(500, 0.1)])
    bcm = BCMProjectionPursuit(2, random_state=0).fit(X)
    assert match(bcm.transform(X), signal)[0] > 0.95
    assert not bcm.components_[:, -1].any()
    flat = BCMProjectionPursuit().fit(np.ones((9, 3))).partial_fit(np.ones((2, 3)))
    assert np.isfinite(flat.transform(X[:, :3])).all()


def test_a_large_offset_costs_no_precision():
    signal = clusters((0.7, 0.3), 500)
    X = 1e9 + np.column_stack([signal, np.random.RandomState(0).randn(500)])
    assert match(BCMProjectionPursuit(random_state=0).fit_transform(X), signal)[0] > 0.95


def test_a_failed_refit_leaves_the_model_as_it_was():
    X = pd.DataFrame(hide(clusters((0.7, 0.3), 100), 3), columns=list("abc"))
    bcm = BCMProjectionPursuit(random_state=0)
    before = bcm.fit_transform(X)
    with pytest.raises(ValueError, match="NaN"):
        bcm.fit(X[["c", "a"]] * np.nan)
    np.testing.assert_array_equal(bcm.transform(X), before)
    with pytest.raises(ValueError, match="kind of unit"):
        bcm.set_params(index="kurtosis").partial_fit(X)


def test_transform_follows_the_documented_formula():
    X = hide(clusters((0.7, 0.3), 200), 3)
    bcm = BCMProjectionPursuit(random_state=0).fit(X)
    expected = (X - bcm.mean_) @ bcm.components_.T + bcm.intercept_
    assert bcm.n_units_ == 1
    expected[:, :1] = bcm.ceiling_ * np.tanh(expected[:, :1] / bcm.ceiling_)
    np.testing.assert_allclose(bcm.transform(X), expected, atol=1e-3)


def test_first_unit_separates_real_vowels(corpus):
    table = pd.read_csv(corpus("vowels/peterson_barney.csv"))
    table = table[table.vowel.isin(["i", "u"])]
    features = BCMProjectionPursuit(random_state=0).fit_transform(table[["f0", "f1", "f2", "f3"]])
    assert match(features, table.vowel == "i")[0] > 0.9


def test_warns_when_iterations_run_out():
    # Only a unit that is kept can run out, and on few rows some seeds keep none.
    X = hide(clusters((0.5, 0.5), 1000), 5)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        BCMProjectionPursuit(max_iter=1, tol=0, random_state=0).fit(X)


@pytest.mark.parametrize(
    "parameter",
    [
        {"n_components": 0},
        {"n_components": 10**12},
        {"n_init": 10**12},
        {"index": "var"},
        {"activation": "relu"},
        {"fallback": "pca"},
        {"inhibition": -1},
        {"n_axes": 0},
    ],
)
def test_bad_parameters_are_named(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        BCMProjectionPursuit(**parameter).fit(np.eye(3))

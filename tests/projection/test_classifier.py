import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.datasets import make_blobs

from skspeech import BCMClassifier, FrameMLPClassifier
from skspeech._engine.arrays import Runs
from skspeech.projection._classifier import BCMRisk

X, y = make_blobs(200, n_features=6, centers=4, cluster_std=3, random_state=0)


def risk(activity, ceiling=6.0):
    response = ceiling * np.tanh(activity / ceiling)
    return np.mean(-np.mean(response**3, axis=0) / 3 + np.mean(response**2, axis=0) ** 2 / 4)


def test_penalty_is_the_bcm_risk_and_its_gradient():
    activity = np.random.RandomState(0).exponential(2, (12, 3))
    layer = BCMRisk(strength=0.3, ceiling=6.0)
    layer.forward(Runs(activity, np.array([12])), np.random.default_rng(0))
    value, gradient = layer.penalty, layer.backward(np.zeros_like(activity), True)
    numeric = approx_fprime(activity.ravel(), lambda flat: 0.3 * risk(flat.reshape(12, 3)), 1e-7)
    assert value == pytest.approx(0.3 * risk(activity))
    np.testing.assert_allclose(gradient.ravel(), numeric, rtol=1e-4, atol=1e-6)


def test_no_penalty_is_plain_back_propagation():
    shared = {"dropout": 0.2, "weight_decay": 0.1, "learning_rate_init": 0.01, "max_iter": 10}
    ours = BCMClassifier((8,), penalty=0, random_state=0, **shared).fit(X, y)
    plain = FrameMLPClassifier((8,), random_state=0, **shared).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), plain.predict_proba(X), atol=1e-4)


def test_penalty_makes_the_hidden_units_selective():
    plain, hybrid = (BCMClassifier(16, penalty=p, random_state=0).fit(X, y) for p in (0, 1))
    before, after = (net.layer_activations(X)[0] for net in (plain, hybrid))
    assert risk(after) < risk(before) - 0.5
    assert np.mean(after > 0) < np.mean(before > 0)
    assert hybrid.score(X, y) > plain.score(X, y) - 0.05 > 0.85


def test_defaults_on_unscaled_real_vowels(corpus):
    table = pd.read_csv(corpus("vowels/peterson_barney.csv"))
    train, test = table[table.speaker % 3 > 0], table[table.speaker % 3 == 0]
    columns = ["f0", "f1", "f2", "f3"]
    net = BCMClassifier(random_state=0).fit(train[columns], train.vowel)
    assert net.score(test[columns], test.vowel) > 0.83


@pytest.mark.parametrize(
    "parameter", [{"penalty": -1}, {"ceiling": 0}, {"dropout": 1}, {"hidden_layer_sizes": ()}]
)
def test_bad_parameters_are_named(parameter):
    with pytest.raises(ValueError, match=next(iter(parameter))):
        BCMClassifier(**parameter).fit(X, y)

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skspeech import MetaPiClassifier, ModularTDNNClassifier, Sequences, TDNNClassifier
from skspeech._engine.time_layers import TimeDelay
from skspeech.networks.classic._meta_pi import MixtureError
from skspeech.networks.classic._modular import PartlyFrozen
from tests.engine.gradients import (
    assert_gradient,
    assert_loss_gradient,
    make_batch,
    make_network,
    make_runs,
)

SMALL = TDNNClassifier((12, 12), max_iter=30, learning_rate_init=0.01, random_state=0)


@pytest.mark.parametrize("n_glue", [0, 4])
@pytest.mark.parametrize("fine_tune", [False, True])
def test_frozen_units_act_as_in_their_modules_until_fine_tuning(digits, n_glue, fine_tune):
    X, y = digits
    model = ModularTDNNClassifier(estimator=SMALL, n_glue=n_glue, fine_tune=fine_tune).fit(X, y)
    assert model.score(X, y) > 0.9
    whole = model.network_.layer_activations(X[:1])[0][0]
    parts = np.hstack([module.layer_activations(X[:1])[0][0] for module in model.modules_])
    assert whole.shape[1] == 24 + n_glue
    assert np.allclose(whole[:, :24], parts, atol=1e-4) != fine_tune


def test_glue_gradients():
    layer, runs = TimeDelay(5, "tanh", 2), make_runs([4, 6], 3)
    make_network([layer], 3)
    glued, probe = PartlyFrozen(layer, 3), make_runs([8], 5, seed=1).values
    for parameter in glued.parameters.values():
        parameter.gradient = np.zeros(parameter.shape, dtype=np.float32)
    np.testing.assert_allclose(
        glued.forward(runs, None).values, layer.forward(runs, None).values, atol=1e-6
    )
    glued.backward(probe.copy(), False)
    for each in glued.halves[1].parameters.values():
        assert_gradient(
            lambda: np.vdot(glued.forward(runs, None).values, probe), each.value, each.gradient
        )


def test_fitted_nets_are_reused_unchanged_even_after_cloning(digits):
    X, y = digits
    old = np.isin(y, ["zero", "one"])
    module = clone(SMALL).fit(X[old], y[old])
    snapshot = joblib.hash(module)
    model = clone(ModularTDNNClassifier([FrozenEstimator(module)], estimator=SMALL)).fit(X, y)
    assert joblib.hash(model.modules_[0]) == joblib.hash(module) == snapshot
    assert model.modules_[1].classes_.tolist() == ["three", "two"]
    assert model.score(X, y) > 0.9
    with pytest.raises(ValueError, match="does not fit the whole"):
        model.set_params(estimator__context=3).fit(X, y)


def test_a_default_net_can_be_a_module_unless_it_convolves_along_frequency(digits):
    X, y = digits
    old, quick = np.isin(y, ["zero", "one"]), TDNNClassifier(max_iter=2)
    module = clone(quick).fit(X[old], y[old])
    model = ModularTDNNClassifier([FrozenEstimator(module)], estimator=quick, fine_tune=False)
    whole = model.fit(X, y).network_.layer_activations(X[:1])[0][0]
    np.testing.assert_allclose(whole[:, :96], module.layer_activations(X[:1])[0][0], atol=1e-4)
    module.fit(Sequences(list(X[old]), bands=True), y[old])
    with pytest.raises(ValueError, match="n_blocks=0"):
        model.fit(X, y)


@pytest.mark.parametrize("groups", [2, ["zero", "one"], [["zero"]], [["zero", "ten"]], [SMALL]])
def test_bad_groups_are_explained(digits, groups):
    with pytest.raises(ValueError, match="at least two labels of y"):
        ModularTDNNClassifier(groups, estimator=SMALL).fit(*digits)


def test_modules_share_the_compression_and_class_weights_of_the_whole():
    rng, y = np.random.default_rng(0), np.arange(24) % 4
    X = [(rng.exponential if label < 2 else rng.uniform)(size=(20, 3)) for label in y]
    net = clone(SMALL).set_params(max_iter=2, class_weight={0: 3})
    model = ModularTDNNClassifier(estimator=net).fit(X, y)
    assert [each.compresses_ for each in (*model.modules_, model.network_)] == [True] * 3
    with pytest.raises(ValueError, match="old classes too"):
        model.set_params(groups=[FrozenEstimator(model.modules_[0])]).fit(X, y + 1)


@pytest.mark.parametrize("kind", [ModularTDNNClassifier, MetaPiClassifier])
def test_a_failed_refit_leaves_the_last_model(words, kind):
    X, y = words
    model = kind(estimator=clone(SMALL).set_params(max_iter=3)).fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="diverged"):
        model.set_params(estimator__learning_rate_init=1e9).fit(X, np.char.upper(y))
    np.testing.assert_array_equal(model.predict(X), expected)


def test_mixture_gradient_and_its_zero_for_identical_experts():
    opinions = np.random.default_rng(0).dirichlet(np.ones(4), size=(5, 3))
    truth, gates, batch = np.eye(4)[[0, 1, 2, 3, 0]], make_runs([5], 3), make_batch(None, [0] * 5)
    assert_loss_gradient(MixtureError(opinions, truth), gates, batch)
    identical = MixtureError(opinions[:, [0, 0, 0]], truth)
    np.testing.assert_allclose(identical(gates, batch)[1], 0, atol=1e-7)


@pytest.mark.parametrize("shared_start", [False, True])
def test_the_gate_finds_the_expert_without_speaker_labels(words, shared_start):
    """The second speaker has another voice, and uses the first's sounds for other words."""
    X, y = words
    both = [*X, *(np.roll(frames, 2, axis=1) - 1 for frames in X)]
    speakers, labels = np.repeat([0, 1], len(X)), np.tile(y, 2)
    model = MetaPiClassifier(
        clone(SMALL).set_params(distortion=0), shared_start=shared_start, random_state=0
    )
    assert model.fit(both, labels, speakers=speakers).score(both, labels) == 1
    assert np.mean(model.gate_.predict(both) == speakers) > 0.75


def test_experts_keep_unsaid_classes_and_are_limited_in_number(words):
    X, y = words
    quick = clone(SMALL).set_params(max_iter=2)
    model = MetaPiClassifier(quick, gate=quick, shared_start=False)
    assert model.fit(X, y, speakers=y).predict_proba(X).shape == (len(X), 3)
    assert len(model.set_params(max_experts=2).fit(X, y).experts_) == 2
    assert model.fit(Sequences(X, speakers=["one"] * len(X)), y).gate_ is None
    np.testing.assert_array_equal(model.predict(X), model.experts_[0].predict(X))

"""What every network offers, tried on the frame perceptron."""

import copy
import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss

from skspeech import (
    FrameMLPClassifier,
    MetaPiClassifier,
    ModularTDNNClassifier,
    PredictiveNetwork,
    Sequences,
    TDNNClassifier,
)
from skspeech._engine import training
from skspeech._engine.batches import Examples

TINY_TDNN = TDNNClassifier((4,), distortion=0, learning_rate_init=0.05, max_iter=30, random_state=0)


def small(**params):
    defaults = {"context": 3, "max_iter": 5, "learning_rate_init": 0.02, "random_state": 0}
    return FrameMLPClassifier((16,), **defaults).set_params(**params)


def test_the_seed_decides_the_result(tones):
    first, again, other = (small(random_state=seed).fit(*tones) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.coefs_[0], again.coefs_[0])
    assert not np.allclose(first.coefs_[0], other.coefs_[0])
    assert first.n_iter_ == len(first.loss_curve_) == 5
    assert first.loss_curve_[-1] < first.loss_curve_[0] / 3


@pytest.mark.parametrize(("bands", "n_steps"), [(False, 2000), (True, 4000)])
def test_a_time_delay_network_trains_twice_as_long_on_bands(bands, n_steps):
    X = Sequences(list(np.random.default_rng(0).normal(size=(50, 8, 12))), 100, bands=bands)
    net = TDNNClassifier((4,), n_blocks=1, batch_size=1, distortion=0, random_state=0)
    assert net.fit(X, np.arange(50) % 2).n_iter_ * len(X) == n_steps


@pytest.mark.parametrize("gain", [1e-12, 1e12])
def test_the_scale_of_the_input_does_not_matter(tones, gain):
    X, y = tones
    scaled = X.with_items(gain * (frames + 5) for frames in X)
    expected = small().fit(X, y).predict_frame_proba(X)[0]
    np.testing.assert_allclose(
        small().fit(scaled, y).predict_frame_proba(scaled)[0], expected, atol=0.01
    )


def test_outliers_give_finite_posteriors(tones):
    X, y = tones
    net = small().fit(X.with_items(1e-25 * frames for frames in X), y)
    assert np.isfinite(net.predict_frame_log_proba([1e17 * X[0]])[0]).all()


def test_early_stopping_keeps_the_best_epoch():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 30)), rng.integers(2, size=200)
    net = small(early_stopping=True, n_iter_no_change=3, max_iter=100, batch_size=10)
    net.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:])
    curve = net.validation_loss_curve_
    waiting, settling = 200 // 10, 3
    assert net.n_iter_ == len(curve) == np.argmin(curve) + 1 + waiting + settling < 100
    assert log_loss(y[100:], net.predict_proba(X[100:])) == pytest.approx(min(curve), rel=1e-4)


@pytest.mark.parametrize("known", ["speakers", "ids"])
def test_early_stopping_holds_out_whole_groups(tones, known, monkeypatch):
    X, y = tones
    groups = np.arange(len(X)) % 6
    owner, trained, read = groups.repeat(X.lengths), set(), Examples.read

    def spy(self, network, runs, buffer, rng):
        batch = read(self, network, runs, buffer, rng)
        trained.update(owner[batch.index] if rng else ())
        return batch

    monkeypatch.setattr(Examples, "read", spy)
    net = small(early_stopping=True, validation_fraction=0.3, warm_start=True)
    grouped = Sequences(list(X), **{known: groups})
    net.fit(grouped, y).fit(grouped, y)
    assert len(trained) == 4


def test_early_stopping_never_holds_out_a_whole_class(words):
    X, y = words
    assert small(early_stopping=True).fit(Sequences(X, speakers=y), y).score(X, y) == 1
    table, rare = np.eye(30)[[*range(10), *[10] * 30]], [*range(10), *[10] * 30]
    net = small(early_stopping=True, validation_fraction=0.5, max_iter=60, dropout=0)
    assert net.fit(table, rare).score(table, rare) == 1
    with pytest.raises(ValueError, match="nothing to hold out"):
        net.fit(table[:10], rare[:10])


def test_class_weight_moves_the_posteriors():
    X, y = np.zeros((400, 1)), np.arange(400) < 100
    for class_weight, expected in [(None, 0.25), ("balanced", 0.5), ({True: 9}, 0.75)]:
        net = small(class_weight=class_weight, max_iter=30).fit(X, y)
        assert net.predict_proba(X[:1])[0, 1] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    "model",
    [
        small(max_iter=30),
        PredictiveNetwork((4,), max_iter=30, learning_rate_init=0.05, random_state=0),
        TINY_TDNN,
        ModularTDNNClassifier(estimator=TINY_TDNN, n_glue=2),
        MetaPiClassifier(TINY_TDNN, max_experts=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sample_weight_moves_the_posteriors(model):
    """The input says nothing, so the posteriors are the classes' shares of the weight."""
    X, y = np.zeros((200, 2, 1)), np.arange(200) < 50
    net = clone(model).fit(X, y, sample_weight=np.where(y, 9, 1))
    assert net.predict_proba(X[:1])[0, 1] == pytest.approx(0.74, abs=0.04)
    np.testing.assert_allclose(np.exp(net.predict_log_proba(X[:1])), net.predict_proba(X[:1]))


def test_an_utterance_without_weight_teaches_nothing(tones):
    X, y = tones
    weights = np.arange(len(X)) % 2
    wrong = [each if weight else each[::-1] for each, weight in zip(y, weights, strict=True)]
    np.testing.assert_array_equal(*(small().fit(X, each, weights).coefs_[0] for each in (y, wrong)))


def test_weight_decay_reaches_the_optimiser(tones):
    free, decayed = (small(weight_decay=decay).fit(*tones).coefs_[0] for decay in (0, 10))
    assert np.linalg.norm(decayed) < 0.4 * np.linalg.norm(free)


def test_set_params_changes_no_fitted_network_even_once_it_is_saved(tones):
    net = small().fit(*tones)
    expected = net.predict_frame_proba(tones[0])[0]
    net.set_params(activation="tanh", dilation=3, hidden_layer_sizes=(2, 2))
    for each in (net, pickle.loads(pickle.dumps(net))):
        np.testing.assert_array_equal(each.predict_frame_proba(tones[0])[0], expected)


def test_warm_start_goes_on_and_leaves_old_weights_alone(tones):
    net = small(warm_start=True).fit(*tones)
    old, snapshot = net.coefs_, joblib.hash(net.coefs_)
    net.fit(*tones)
    assert net.n_iter_ == 10
    assert net.loss_curve_[5] < net.loss_curve_[0] / 3
    assert joblib.hash(old) == snapshot


def test_warm_start_keeps_the_outputs_of_classes_that_stay(tones):
    X, y = tones
    net = small(warm_start=True).fit(X, y)
    old = net.coefs_[-1]
    net.set_params(learning_rate_init=1e-9).fit(X, [np.where(each == 2, 9, each) for each in y])
    assert net.classes_.tolist() == [0, 1, 3, 4, 5, 6, 9]
    np.testing.assert_allclose(net.coefs_[-1][..., :-1], np.delete(old, 2, axis=-1), atol=1e-6)


@pytest.mark.parametrize("rate", [1e3, 1e30])
def test_divergence_is_an_error_that_loses_nothing(tones, rate):
    net = small(warm_start=True).fit(*tones)
    snapshot = joblib.hash([net.coefs_, net.loss_curve_])
    with pytest.raises(ValueError, match=r"diverged in epoch 1.*learning_rate_init"):
        net.set_params(learning_rate_init=rate).fit(*tones)
    assert joblib.hash([net.coefs_, net.loss_curve_]) == snapshot


def test_an_interrupted_refit_leaves_the_last_model(tones, monkeypatch):
    X, y = tones
    net = small().fit(X, y)
    expected = net.predict(X)[0]

    def interrupt(progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "schedule", interrupt)
    with pytest.raises(KeyboardInterrupt):
        net.fit([frames[:, :2] for frames in X], [each % 2 for each in y])
    np.testing.assert_array_equal(net.predict(X)[0], expected)


def test_verbose_shows_progress(tones, capsys):
    small().fit(*tones)
    assert capsys.readouterr().err == ""
    small(verbose=1).fit(*tones)
    assert "FrameMLPClassifier: 100%" in capsys.readouterr().err


def test_memory_does_not_grow_with_context():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, 500, 13), dtype=np.float32), rng.integers(2, size=(200, 500))
    tracemalloc.start()
    small(context=31, max_iter=1).fit(X, list(y))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * X.nbytes


def test_evidence_shrinks_weights_that_the_data_do_not_determine():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 10))
    net = small(weight_decay="evidence", dropout=0, max_iter=60)
    on_signal = net.fit(X, X[:, 0] > 0).weight_precisions_
    assert net.score(X, X[:, 0] > 0) > 0.97
    on_noise = net.fit(X, rng.random(400) < 0.5).weight_precisions_
    assert on_noise.shape == (2,)
    assert (on_noise > 10 * on_signal).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"hidden_layer_sizes": (8, 0)}, "hidden_layer_sizes must be an integer >= 1"),
        ({"hidden_layer_sizes": (10**5, 10**5)}, "weights, and the limit is"),
        ({"context": (3, 3, 3)}, "at most one for each"),
        ({"context": 5000, "dilation": 5000}, "the limit is 10001"),
        ({"activation": "swish"}, "activation must be one of"),
        ({"dropout": 1}, "dropout must be"),
        ({"weight_decay": "bayes"}, "weight_decay must be"),
        ({"batch_size": 0}, "batch_size"),
        ({"max_iter": 2.5}, "max_iter"),
        ({"class_weight": {0: -1}}, r"class_weight\[0\]"),
        ({"class_weight": "equal"}, "class_weight"),
        ({"early_stopping": True, "validation_fraction": 1}, "validation_fraction"),
    ],
)
def test_bad_parameters_are_named(tones, params, message):
    with pytest.raises(ValueError, match=message):
        small(**params).fit(*tones)


def test_bad_data_is_explained(tones):
    X, y = tones
    with pytest.raises(ValueError, match=r"utt-00.*one label for each frame"):
        small().fit(X, [y[0][1:], *y[1:]])
    with pytest.raises(ValueError, match="only one class"):
        small().fit(X, [0 * each for each in y])
    with pytest.raises(ValueError, match="not trained on, such as"):
        small().fit(X, y, X_val=X, y_val=[each + 1 for each in y])
    with pytest.raises(ValueError, match="both X_val and y_val"):
        small().fit(X, y, X_val=X)
    with pytest.raises(ValueError, match="has only one"):
        small(early_stopping=True).fit(X[:1], y[:1])
    with pytest.raises(ValueError, match="Wrap the frames"):
        small().fit(X, y).predict(X[0])
    with pytest.raises(ValueError, match="Wrap the frames"):
        small().fit(X, y, X_val=X[0], y_val=y[0])
    with pytest.raises(ValueError, match="warm_start=False"):
        small(warm_start=True).fit(X, y).set_params(hidden_layer_sizes=(5,)).fit(X, y)
    damaged = small().fit(X, y)
    damaged.scale_[0] = 0
    with pytest.raises(ValueError, match="scale_ is not positive"):
        copy.copy(damaged).predict(X)
    with pytest.raises(ValueError, match="5 features"):
        small(warm_start=True).fit(X, y).fit([frames[:, :5] for frames in X], y)

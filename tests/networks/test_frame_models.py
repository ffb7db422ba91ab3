import joblib
import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import norm
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from skspeech import (
    BottleneckMLP,
    FrameMLPClassifier,
    FrameRNNClassifier,
    FrameStacker,
    FrameWise,
    GammaMLPClassifier,
    MFCCTransformer,
    PredictiveNetwork,
    TimePooling,
)
from skspeech._core import products
from skspeech._core.cpu import instruction_set
from skspeech._engine.layers import Dense
from skspeech._engine.losses import AnchoredCrossEntropy
from skspeech.networks.classic._predictive import HiddenControl
from tests.conformance.data import make_corpus
from tests.engine.gradients import (
    assert_layer_gradients,
    assert_loss_gradient,
    make_batch,
    make_network,
    make_runs,
)
from tests.recognition.tones import LEXICON

QUICK = {"max_iter": 8, "learning_rate_init": 0.02, "random_state": 0}
ADAPTABLE = [
    FrameMLPClassifier((16,), context=3, **QUICK),
    FrameMLPClassifier((16, 16), context=(3, 3), dilation=(1, 2), **QUICK),
    FrameRNNClassifier((16,), delay=1, **QUICK),
    FrameRNNClassifier((16, 16), cell="logistic", delay=0, feedback=True, **QUICK),
    GammaMLPClassifier((16,), context=3, **QUICK),
]


def test_posteriors_and_activations_match_numpy_across_long_utterances(tones):
    net = FrameMLPClassifier((16,), context=4, dilation=2, **QUICK).fit(*tones)
    long = np.vstack(list(tones[0]) * 3)
    windows = FrameStacker(4, dilation=2).fit_transform([(long - net.mean_) / net.scale_])[0]
    hidden = np.maximum(windows @ net.coefs_[0].reshape(-1, 16) + net.intercepts_[0], 0)
    expected = log_softmax(hidden @ net.coefs_[1][0] + net.intercepts_[1], axis=1)
    np.testing.assert_allclose(net.predict_frame_log_proba([long])[0], expected, atol=1e-4)
    (activations,) = net.layer_activations([long])
    np.testing.assert_allclose(activations[0], hidden, atol=1e-4)


def test_log_posteriors_are_tandem_features(words):
    X, y = words
    model = make_pipeline(clone(ADAPTABLE[0]), TimePooling(1), LinearDiscriminantAnalysis())
    assert model.fit(X, y).score(X, y) == 1
    expected = model[0].predict_frame_log_proba(X)[0].clip(-20)
    np.testing.assert_array_equal(model[0].transform(X)[0], expected)


def test_mean_posterior_is_near_the_prior(tones):
    X, y = tones
    posteriors = np.vstack(list(clone(ADAPTABLE[0]).fit(X, y).predict_frame_proba(X)))
    priors = np.bincount(np.concatenate(y)) / len(posteriors)
    np.testing.assert_allclose(posteriors.mean(axis=0), priors, atol=0.01)


@pytest.mark.parametrize("cell", ["gru", "logistic"])
@pytest.mark.parametrize("feedback", [False, True])
def test_recurrent_net_sees_exactly_its_delay_ahead(tones, cell, feedback):
    X, y = tones
    net = FrameRNNClassifier((8,), cell=cell, delay=4, feedback=feedback, **QUICK).fit(X, y)
    changed = np.array(X[0])
    changed[20] += 5
    before, after = net.predict_frame_log_proba([X[0], changed])
    difference = np.abs(before - after).max(axis=1)
    assert difference[:16].max() < 1e-5 < 1e-3 < difference[16:19].min()
    assert net.layer_activations(X[:1])[0][0].shape == (len(X[0]), 8)


@pytest.mark.parametrize("method", ["input", "output", "all"])
@pytest.mark.parametrize("model", ADAPTABLE, ids=["mlp", "tdnn", "gru", "robinson", "gamma"])
def test_adaptation_helps_a_new_speaker_and_changes_only_its_part(tones, model, method):
    net = clone(model).fit(*tones)
    snapshot = joblib.hash(net)
    X, y = make_corpus("frames", "frame_labels", seed=1)
    X = X.with_items(0.5 * frames + 0.6 * np.roll(frames, 1, axis=1) + 0.5 for frames in X)
    untrained = net.adapt(X, y, method, max_iter=0)
    np.testing.assert_allclose(untrained.predict_proba(X)[0], net.predict_proba(X)[0], atol=1e-6)

    adapted = net.adapt(X[:12], y[:12], method, max_iter=10, learning_rate_init=0.03, anchor=0)
    assert 1 - adapted.score(X[12:], y[12:]) < 0.7 * (1 - net.score(X[12:], y[12:]))
    assert joblib.hash(net) == snapshot
    same = [np.array_equal(*pair) for pair in zip(net.coefs_, adapted.coefs_, strict=True)]
    rest = [True] * (len(same) - 1)
    assert same == {"input": [False, *rest], "output": [*rest, False]}.get(
        method, [False] * len(same)
    )


def test_input_adaptation_undoes_an_affine_map_of_the_frames(tones):
    X, y = tones
    net = clone(ADAPTABLE[1]).fit(X, y)
    moved = X.with_items(0.6 * frames + 0.9 * np.roll(frames, 1, axis=1) + 1 for frames in X)
    adapted = net.adapt(moved, y, "input", max_iter=20, learning_rate_init=0.03, anchor=0)
    assert net.score(moved, y) < 0.3 and adapted.score(moved, y) > 0.95


@pytest.mark.parametrize("method", ["input", "output", "all"])
def test_adaptation_helps_at_its_own_rate_and_anchor(tones, method):
    X, y = tones
    net = clone(ADAPTABLE[0]).fit(X, y)
    moved = X.with_items(frames + 0.9 * np.roll(frames, 1, axis=1) for frames in X)
    before, after = (
        log_loss(np.concatenate(y), np.vstack(list(each.predict_frame_proba(moved))))
        for each in (net, net.adapt(moved, y, method))
    )
    assert after < 0.99 * before


@pytest.mark.parametrize("model", [*ADAPTABLE, PredictiveNetwork((8,), context=2, **QUICK)])
def test_context_frames_cover_all_that_an_output_depends_on(tones, model):
    net, long = clone(model).fit(*tones), np.vstack(list(tones[0]))[:400]
    before, after = net.context_frames_
    whole, cut = net.predict_frame_proba([long, long[200 - before : 201 + after]])
    np.testing.assert_allclose(cut[before], whole[200], atol=1e-4)
    assert before + after < 100


def test_the_anchor_protects_classes_that_were_not_said(tones):
    X, y = tones
    net = clone(ADAPTABLE[0]).fit(X, y)
    wrong = [0 * each for each in y]
    free, anchored = (
        net.adapt(X, wrong, "all", learning_rate_init=0.02, anchor=anchor).score(X, y)
        for anchor in (0, 0.8)
    )
    assert free < 0.6 and anchored > 0.9


def test_anchored_loss_gradient():
    loss = AnchoredCrossEntropy(make_network([Dense(4)], 2), 0.3)
    assert_loss_gradient(loss, make_runs([3], 4), make_batch(make_runs([3], 2), [0, 3, 1]))


def test_hidden_control_gradients():
    runs = make_runs([5], 3)._replace(labels=np.array([0, 2, 2, 1, 0]))
    assert_layer_gradients([HiddenControl(3), Dense(2)], runs)


def test_predictive_posteriors_follow_from_the_prediction_errors(tones):
    net = PredictiveNetwork((8,), context=2, dilation=3, **QUICK).fit(*tones)
    frames = (tones[0][0] - net.mean_) / net.scale_
    past = frames[np.maximum(np.arange(len(frames))[:, None] + [-6, -3], 0)]
    drive = np.einsum("tki,kij->tj", past, net.coefs_[0]) + net.intercepts_[0]
    guesses = np.maximum(drive[:, None] + net.coefs_[1], 0) @ net.coefs_[2] + net.intercepts_[1]
    scores = norm.logpdf(frames[:, None], guesses, np.sqrt(net.variances_)).sum(axis=2)
    expected = log_softmax(scores + np.log(net.class_prior_), axis=1)
    np.testing.assert_allclose(
        net.predict_frame_log_proba(tones[0][:1])[0], expected, rtol=1e-3, atol=1e-3
    )


@pytest.mark.parametrize(
    "model",
    [PredictiveNetwork((16,), **QUICK), FrameRNNClassifier((16,), delay=0, feedback=True, **QUICK)],
)
def test_nets_with_classes_as_inputs_take_new_ones_in_a_warm_start(tones, model):
    X, y = tones
    net = clone(model).set_params(warm_start=True).fit(X, [each % 3 for each in y])
    assert net.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("sizes", [(16,), (16, 12), (16, 14, 12)])
def test_transform_gives_the_narrow_layer(words, sizes):
    X, y = words
    net = BottleneckMLP(3, hidden_layer_sizes=sizes, n_states=4, **QUICK).fit(X, y)
    (narrow,) = (each for each in net.layer_activations(X) if each[0].shape[1] == 3)
    np.testing.assert_array_equal(net.transform(X)[0], narrow[0])
    assert net.coefs_[-1].shape == (3 if len(sizes) == 1 else 12, 3 * 4)
    assert net.score(X, y) == 1


@pytest.mark.parametrize("kind", ["labels", "frame_labels", "transcripts"])
def test_bottleneck_learns_from_every_kind_of_target(kind):
    X, y = make_corpus("frames", kind)
    net = BottleneckMLP(4, hidden_layer_sizes=(16, 16), context=3, n_states=2, **QUICK)
    net.fit(X, y, X_val=X[3:4], y_val=y[3:4])
    assert net.validation_loss_curve_[-1] < 0.8 * net.validation_loss_curve_[0]
    assert net.transform(X)[0].shape == (len(X[0]), 4)
    if kind == "transcripts":
        with pytest.raises(ValueError, match="cannot be scored on transcripts"):
            net.score(X, y)


def test_one_label_of_two_words_is_one_more_class(words):
    X, y = words
    net = BottleneckMLP(4, hidden_layer_sizes=(16,), **QUICK).fit(X, ["low mid", *y[1:]])
    assert net.classes_.tolist() == ["high", "low", "low mid", "mid"]
    assert net.score(X[1:], y[1:]) == 1


def test_a_lexicon_makes_phones_of_single_words(words):
    X, y = words
    net = BottleneckMLP(4, hidden_layer_sizes=(16,), lexicon=LEXICON, **QUICK).fit(X, y)
    assert net.classes_.tolist() == ["<sil>", *"ABCDEF"]
    with pytest.raises(ValueError, match="cannot be scored on transcripts"):
        net.score(X, y)


def test_the_lectures_chain_recognises_real_digits(fsdd):
    chain = make_pipeline(
        MFCCTransformer(),
        BottleneckMLP(hidden_layer_sizes=(64, 64), max_iter=6, random_state=0),
        FrameStacker(9),
        FrameWise(LinearDiscriminantAnalysis(n_components=42), n_states=5),
        TimePooling(1),
        LinearDiscriminantAnalysis(),
    )
    train = fsdd.takes < 4
    chain.fit(fsdd.data[train], fsdd.target[train])
    assert chain[:4].transform(fsdd.data[:1])[0].shape[1] == 42
    assert chain.score(fsdd.data[~train], fsdd.target[~train]) > 0.9


def test_bottleneck_names_are_those_of_the_fitted_network():
    X, y = make_corpus("frames", "labels")
    net = BottleneckMLP(5, hidden_layer_sizes=(4,), max_iter=1).fit(X, y).set_params(n_components=7)
    assert len(net.get_feature_names_out()) == net.transform(X)[0].shape[1] == 5


def test_the_perceptron_rounds_only_in_training_and_learns_the_same(tones, monkeypatch):
    net = FrameMLPClassifier((64, 64), max_iter=2, random_state=0)
    rounded, rounds = clone(net).fit(*tones), products.is_faster(instruction_set())
    expected = np.vstack(list(rounded.predict_frame_log_proba(tones[0])))
    monkeypatch.setattr(products, "is_faster", lambda isa: False)
    exact = net.fit(*tones)
    assert np.array_equal(rounded.coefs_[1], exact.coefs_[1]) != rounds
    np.testing.assert_allclose(rounded.loss_curve_, exact.loss_curve_, rtol=0.01)
    assert np.array_equal(np.vstack(list(rounded.predict_frame_log_proba(tones[0]))), expected)

import numpy as np
import pytest
from scipy.special import log_softmax, softmax
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skspeech import (
    CombinedDecoder,
    FrameEnsemble,
    FrameGMMClassifier,
    FrameMLPClassifier,
    FrameTDNNClassifier,
    Sequences,
)
from tests.conformance.data import make_corpus

from .tones import quick_decoder

X, LABELS = make_corpus("frames", "frame_labels")
MEMBERS = [("mixture", FrameGMMClassifier(2)), ("bayes", GaussianNB(var_smoothing=3))]


@pytest.mark.parametrize("mean", ["geometric", "arithmetic"])
def test_ensemble_is_the_weighted_mean(mean):
    ensemble = FrameEnsemble(MEMBERS, weights=[1, 3], mean=mean).fit(X, LABELS)
    one, two = (member.predict_proba(X[0]) for member in ensemble.estimators_)
    expected = (one + 3 * two) / 4
    if mean == "geometric":
        expected = softmax((np.log(one) + 3 * np.log(two)) / 4, axis=1)
    np.testing.assert_allclose(ensemble.predict_frame_proba(X[:1])[0], expected, atol=1e-4)


def test_learned_weights_ignore_a_useless_member():
    members = [("useless", DummyClassifier()), MEMBERS[0]]
    ensemble = FrameEnsemble(members, weights="auto", mean="arithmetic", random_state=0)
    assert ensemble.fit(X, LABELS).weights_[1] > 0.95


def test_split_members_see_different_data_and_may_lack_classes():
    members = [(name, GaussianNB()) for name in "abc"]
    ensemble = FrameEnsemble(members, split=True, n_jobs=2, random_state=0).fit(X[:3], LABELS[:3])
    assert sum(each.class_count_.sum() for each in ensemble.estimators_) == X[:3].lengths.sum()
    assert [len(each.classes_) for each in ensemble.estimators_] == [3, 3, 3]
    assert np.isfinite(ensemble.predict_frame_log_proba(X)[0]).all()


def test_an_ensemble_is_an_acoustic_model_that_adapts():
    frames, y = make_corpus("frames", "transcripts")
    net = FrameMLPClassifier((16,), context=1, max_iter=3, learning_rate_init=0.02)
    ensemble = FrameEnsemble([("net", net), MEMBERS[0]])
    decoder = quick_decoder(estimator=ensemble, n_realignments=1, random_state=0).fit(frames, y)
    adapted = decoder.adapt(frames[:6])
    old, new = decoder.estimator_.estimators_, adapted.estimator_.estimators_
    assert old[0] is not new[0] and old[1] is new[1]
    assert adapted.score(frames, y) == 1


@pytest.mark.parametrize("weights", [[1], [0, 0], [1, -1], "best"])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="weights"):
        FrameEnsemble(MEMBERS, weights=weights).fit(X, LABELS)


@pytest.mark.parametrize("n_best", [1, 10])
def test_systems_that_err_in_different_places_outvote_each_other(n_best):
    frames, y = make_corpus("frames", "transcripts")
    decoder = FrozenEstimator(quick_decoder().fit(frames, y))

    def mishearing(turn):
        def rotate(X):
            return X.with_items(np.roll(x, 2 * (i % 3 == turn), axis=1) for i, x in enumerate(X))

        return make_pipeline(FunctionTransformer(rotate), decoder)

    systems = [(f"system{turn}", mishearing(turn)) for turn in range(3)]
    assert all(system.score(frames, y) < 0.8 for _, system in systems)
    combined = CombinedDecoder(systems, n_best=n_best).fit(frames, y)
    assert combined.score(frames, y) == 1
    assert combined.decode(frames)[0].words[0].confidence == pytest.approx(2 / 3, abs=0.05)


def test_a_deep_network_keeps_its_subsampling_in_an_ensemble():
    labels = [np.repeat([0, 1, 2], n) for n in (20, 31, 42)]
    frames = Sequences(
        [np.random.default_rng(0).normal(y[:, None], 0.3, (len(y), 4)) for y in labels], 100
    )
    members = [("net", FrameTDNNClassifier(max_iter=1)), ("gaussian", FrameGMMClassifier(1))]
    ensemble = FrameEnsemble(members, random_state=0).fit(frames, labels)
    net, gaussian = ensemble.estimators_
    assert ensemble.subsampling_ == net.subsampling_ == 3
    in_threes = gaussian.predict_frame_log_proba(frames)[1].reshape(31, 3, 3).mean(axis=1)
    mean = (net.predict_subsampled_log_proba(frames)[1] + in_threes.clip(-80)) / 2
    found = ensemble.predict_subsampled_log_proba(frames)[1]
    np.testing.assert_allclose(found, log_softmax(mean, axis=1), atol=1e-3)

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skspeech import Deltas, FrameGMMClassifier, HybridHMMClassifier, MFCCTransformer
from skspeech.datasets import load_fsdd
from tests.conformance.data import make_corpus

from .tones import LEXICON

X, Y = make_corpus("frames", "labels")


def quick(**options):
    return HybridHMMClassifier(FrameGMMClassifier(2), n_realignments=0, random_state=0, **options)


@pytest.mark.parametrize("labels", [[7, 3, 5], ["i", "I", "lights on"], [0.0, 1.0, 2.0]])
def test_labels_may_be_anything(labels):
    y = np.array(labels)[np.arange(len(X)) % 3]
    np.testing.assert_array_equal(quick().fit(X, y).predict(X), y)


def test_a_lexicon_and_adaptation_serve_labels_too():
    model = quick(lexicon=LEXICON, adaptation="fmllr").fit(X, Y)
    assert model.units_[2:] == list("ABCDEF")
    assert model.score(X, Y) == model.adapt(X[:6], Y[:6]).score(X, Y) == 1


def test_a_label_that_the_lexicon_lacks_is_refused():
    with pytest.raises(ValueError, match="lacks these words of the labels: 'high'"):
        quick(lexicon={"low": "A B", "mid": "C D"}).fit(X, Y)


def test_an_utterance_shorter_than_every_model_gets_probabilities():
    model = quick().fit(X, Y)
    middle = [X[1][len(X[1]) // 2 :][:1]]
    assert model.predict_proba(middle).sum() == pytest.approx(1)
    assert model.predict(middle)[0] == Y[1]


def test_probabilities_are_calibrated_on_real_speech(corpus):
    fsdd = load_fsdd(corpus("fsdd"))
    train, test = fsdd.takes < 8, fsdd.takes == 9
    model = make_pipeline(MFCCTransformer(), Deltas(), quick())
    proba = model.fit(fsdd.data[train], fsdd.target[train]).predict_proba(fsdd.data[test])
    accuracy = np.mean(model.classes_[proba.argmax(axis=1)] == fsdd.target[test])
    assert accuracy > 0.9
    assert proba.max(axis=1).mean() == pytest.approx(accuracy, abs=0.2)

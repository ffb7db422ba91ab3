"""The whole recipe on AN4, which gives 8.9% errors with Gaussians and 6.8% with a brief network."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skspeech import CMVN, Deltas, FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
from skspeech.datasets import load_sphinx


@pytest.fixture(scope="module")
def an4(corpus):
    """Training speakers only: the last fourteen are the new ones."""
    data = load_sphinx(corpus("an4"), "train")
    frames = make_pipeline(MFCCTransformer(), CMVN(), Deltas()).fit_transform(data.data)
    new = np.isin(data.speakers, np.unique(data.speakers)[-14:])
    return data.lexicon, (frames[~new], data.target[~new]), (frames[new], data.target[new])


@pytest.mark.parametrize(
    ("options", "most_errors"),
    [({"estimator": FrameGMMClassifier(4)}, 0.10), ({"estimator__max_iter": 8}, 0.08)],
    ids=["gaussians", "network"],
)
def test_word_errors_on_new_speakers(an4, options, most_errors):
    lexicon, train, test = an4
    decoder = HybridHMMDecoder(lexicon=lexicon, random_state=0).set_params(**options)
    assert 1 - decoder.fit(*train).score(*test) < most_errors


def test_the_tied_states_follow_the_whole_corpus_when_the_gaussians_see_a_sample(an4, monkeypatch):
    monkeypatch.setattr("skspeech.recognition._recipe._MAX_GAUSSIAN_FRAMES", 42_000)
    lexicon, train, _ = an4
    options = {"lexicon": lexicon, "validation_fraction": 0, "n_realignments": 0}
    decoder = HybridHMMDecoder(FrameGMMClassifier(1), **options).fit(*train)
    assert decoder.n_tied_states_ > 210  # the sample on its own would merit some 180

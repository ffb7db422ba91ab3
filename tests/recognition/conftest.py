"""Synthesised digit strings, and decoders trained on them once."""

import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skspeech import CMVN, Deltas, FrameMLPClassifier, HybridHMMDecoder, MFCCTransformer
from skspeech.datasets import make_spoken_digits


@pytest.fixture(scope="session")
def digits():
    corpus = make_spoken_digits(160, n_speakers=8, n_classes=5, n_words=(2, 4))
    front = make_pipeline(MFCCTransformer(), CMVN(), Deltas()).fit(corpus.data)
    frames, new = front.transform(corpus.data), corpus.speakers == corpus.speakers[0]
    return Bunch(
        front=front,
        lexicon=corpus.lexicon,
        train=(frames[~new], corpus.target[~new]),
        X=frames[new],
        y=corpus.target[new],
        audio=corpus.data[new],
        words=corpus.words[new],
    )


@pytest.fixture(scope="session")
def trained(digits):
    network = FrameMLPClassifier((48,), context=5, max_iter=2)
    return HybridHMMDecoder(network, lexicon=digits.lexicon, random_state=0).fit(*digits.train)

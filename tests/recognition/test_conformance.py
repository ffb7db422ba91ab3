from sklearn.utils.estimator_checks import parametrize_with_checks

from skspeech import (
    CombinedDecoder,
    FrameEnsemble,
    FrameGMMClassifier,
    FrameMLPClassifier,
    HybridHMMClassifier,
    HybridHMMDecoder,
    PretrainedDecoder,
)
from tests.conformance import Case, conformance_suite

from .tones import LEXICON, quick_decoder

NETWORK = FrameMLPClassifier((16,), context=3, max_iter=4, learning_rate_init=0.02)
MEMBERS = [("one", FrameGMMClassifier(1)), ("two", FrameGMMClassifier(2))]
TOKENS = ["<pad>", "\u2581l", "ow", "\u2581m", "id", "\u2581h", "igh"]

test_conformance = conformance_suite(
    Case(FrameGMMClassifier(2), takes="frames", y="frame_labels"),
    Case(HybridHMMDecoder(NETWORK, lexicon=LEXICON, random_state=0), "frames", "transcripts"),
    Case(HybridHMMClassifier(FrameGMMClassifier(1), n_states=2), takes="frames", y="labels"),
    Case(PretrainedDecoder(tokens=TOKENS), takes="scores", y="transcripts"),
    Case(FrameEnsemble(MEMBERS, weights="auto", random_state=0), takes="frames", y="frame_labels"),
    Case(
        CombinedDecoder([("gaussian", quick_decoder())], n_best=3), takes="frames", y="transcripts"
    ),
)


@parametrize_with_checks([FrameGMMClassifier(), FrameEnsemble(MEMBERS)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)

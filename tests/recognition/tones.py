"""The conformance suite's language of tones, with a phone for each tone."""

from skspeech import FrameGMMClassifier, HybridHMMDecoder

LEXICON = {"low": "A B", "mid": "C D", "high": "E F"}


def quick_decoder(**options):
    defaults = {"estimator": FrameGMMClassifier(1), "lexicon": LEXICON, "n_realignments": 0}
    return HybridHMMDecoder(**defaults | options)

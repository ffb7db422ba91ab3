"""The writers take what a decoder returns."""

import numpy as np
import pytest

from skspeech import FrameGMMClassifier, HybridHMMDecoder, Sequences
from skspeech.io import read_ctm, read_textgrid, write_ctm, write_textgrid
from skspeech.recognition import align, decode
from tests.conformance.data import make_corpus

X, y = make_corpus("frames", "transcripts")


@pytest.fixture(scope="module")
def decoder():
    lexicon = {"low": "L OW", "mid": "M IH", "high": "HH AY"}
    return HybridHMMDecoder(estimator=FrameGMMClassifier(), lexicon=lexicon).fit(X, y)


def assert_same_spans(found, expected):
    assert [span.label for span in found] == [span.label for span in expected] != []
    np.testing.assert_allclose([s[1:3] for s in found], [s[1:3] for s in expected], atol=1e-6)


def test_ctm(decoder, tmp_path):
    path = tmp_path / "a.ctm"
    for results, tier in ((decode(decoder, X), "words"), (align(decoder, X, y), "phones")):
        write_ctm(path, results, tier=tier)
        found = read_ctm(path)
        assert list(found) == list(X.ids)
        for result in results:
            assert_same_spans(found[result.id], getattr(result, tier))
    write_ctm(path, decode(decoder, Sequences(list(X[:2]), X.rate)))
    assert list(read_ctm(path)) == ["0", "1"]
    with pytest.raises(ValueError, match="no tier 'phones'"):
        write_ctm(path, decode(decoder, X[:1]), tier="phones")


def test_textgrid(decoder, tmp_path):
    path = tmp_path / "a.TextGrid"
    alignments = align(decoder, X[:2], y[:2])
    write_textgrid(path, alignments[0])
    assert list(read_textgrid(path)) == ["words", "phones", "states"]
    for tier, spans in read_textgrid(path).items():
        assert_same_spans(spans, getattr(alignments[0], tier))
    write_textgrid(path, hypothesis := decode(decoder, X[:1])[0])
    assert_same_spans(read_textgrid(path)["words"], hypothesis.words)
    with pytest.raises(ValueError, match="one utterance"):
        write_textgrid(path, alignments)

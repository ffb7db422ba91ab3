from itertools import pairwise

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skspeech import FilterbankTransformer, Sequences, TimePooling
from skspeech.datasets import cut_tokens, load_timit, make_syllables
from skspeech.io import Span

from .corpora import write_audio

RAMPS = Sequences(
    [np.arange(1.0, 101), np.arange(101.0, 151)], 1000, ids=["u", "v"], speakers=[7, 8]
)
SPANS = {
    "u": [Span("T", 0, 0.01), Span("AA", 0.01, 0.04), Span("K", 0.04, 0.06), Span("IY", 0.06, 0.1)],
    "v": [Span("AA", 0, 0.03), Span("T", 0.03, 0.05)],
}


def test_a_token_is_its_span_and_knows_its_origin():
    tokens = cut_tokens(RAMPS, SPANS, ["T", "K"])
    assert [(token[0], token[-1]) for token in tokens.data] == [(1, 10), (41, 60), (131, 150)]
    assert tokens.target.tolist() == ["T", "K", "T"]
    assert tokens.preceding.tolist() == ["", "AA", "AA"]
    assert tokens.following.tolist() == ["AA", "IY", ""]
    assert tokens.times.tolist() == [0, 0.04, 0.03]
    assert (tokens.ids.tolist(), tokens.speakers.tolist()) == (["u", "u", "v"], [7, 7, 8])
    assert tokens.data.rate == 1000


def test_context_chooses_whatever_the_order_of_the_spans():
    backwards = [spans[::-1] for spans in SPANS.values()]
    assert cut_tokens(RAMPS, backwards, followed_by=["AA", "IY"]).times.tolist() == [0, 0.04]
    assert cut_tokens(RAMPS, SPANS, "T", preceded_by="AA").ids.tolist() == ["v"]


@pytest.mark.parametrize(("anchor", "first"), [("start", 39), ("center", 49), ("end", 59)])
def test_windows_are_measured_from_the_anchor(anchor, first):
    X, _ = cut_tokens(RAMPS, SPANS, "K", anchor=anchor, window=(-0.002, 0.003), return_X_y=True)
    np.testing.assert_array_equal(X[0], first + np.arange(5))


def test_edges_pad_audio_with_zeros_and_frames_by_repetition():
    options = {"labels": "T", "window": (-0.002, 0.002)}
    assert cut_tokens(RAMPS, SPANS, **options).data[0].tolist() == [0, 0, 1, 2]
    frames = RAMPS.with_items(samples[:, None] for samples in RAMPS)
    assert cut_tokens(frames, SPANS, **options).data[0].tolist() == [[1], [1], [1], [2]]


def test_files_without_tokens_are_not_read(tmp_path):
    files = Sequences([tmp_path / "absent.wav", write_audio(tmp_path / "v.wav")], ids=["w", "v"])
    tokens = cut_tokens(files, SPANS, "T")
    np.testing.assert_array_equal(tokens.data[0] * 2**15, np.arange(480, 800))


def test_front_end_sees_whole_utterances_in_any_number_of_threads():
    speech = make_syllables(6)
    front_end = FilterbankTransformer(frame_shift=0.002)
    options = {"spans": speech.phones, "preceded_by": "SIL", "window": (0.01, 0.066)}
    tokens = cut_tokens(speech.data, front_end=front_end, n_jobs=2, **options).data
    assert not hasattr(front_end, "sample_rate_")
    expected = cut_tokens(front_end.fit_transform(speech.data), **options).data
    np.testing.assert_array_equal(tokens.to_array(), expected.to_array())
    assert (tokens.rate, len(tokens[0])) == (500, 28)
    with pytest.raises(TypeError, match="front_end must give frames"):
        cut_tokens(speech.data, front_end=make_pipeline(front_end, TimePooling()), **options)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_bursts_are_found_where_they_were_synthesised(rate):
    speech = make_syllables(60, stops=list("PTKBDG"), sample_rate=rate, snr=30)
    tokens = cut_tokens(speech.data, speech.phones, preceded_by="SIL", anchor="burst")
    assert np.mean(np.abs(tokens.times - speech.bursts) < 0.003) >= 0.95


def test_bursts_are_found_where_timit_marks_them(corpus):
    sample = load_timit(corpus("formats/timit"))
    pairs = [pair for pair in pairwise(sample.phones[0]) if pair[0].label == f"{pair[1].label}cl"]
    stops = [Span(release.label, closure.start, release.end) for closure, release in pairs]
    tokens = cut_tokens(sample.data, [stops], anchor="burst")
    assert tokens.target.tolist() == ["d", "k", "g"]
    np.testing.assert_allclose(tokens.times, [release.start for _, release in pairs], atol=0.002)


def test_silence_and_empty_spans_still_give_tokens():
    spans = [[Span("T", 0, 0.05), Span("T", 0.1, 0.1)]]
    tokens = cut_tokens(Sequences([np.zeros(800)], 8000), spans, anchor="burst")
    assert (tokens.times.tolist(), tokens.data.lengths.tolist()) == ([0, 0.1], [400, 1])


def test_a_label_without_tokens_warns():
    with pytest.warns(UserWarning, match=r"no token of \['k'\].*'K'"):
        cut_tokens(RAMPS, SPANS, ["T", "k"])


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"labels": "t"}, ValueError, r"No span matches.*\['AA', 'IY', 'K', 'T'\]"),
        ({"spans": {"u.wav": []}}, ValueError, r"\['u', 'v'\].*\['u.wav'\]"),
        ({"spans": [[]]}, ValueError, "2 utterances, but spans has 1"),
        ({"spans": [Bunch(words=SPANS["u"])] * 2}, TypeError, r"result\.words for result"),
        ({"spans": "phones.ctm"}, TypeError, "read_ctm"),
        ({"spans": [[(0, 1, "T")], []]}, ValueError, r"utterance 'u'.*Span\(label, start, end\)"),
        ({"spans": [[Span("T", 0.2, 0.1)], []]}, ValueError, "start <= end"),
        ({"spans": [[Span("T", 0, 80)], []]}, ValueError, "outside utterance 'u'.*seconds"),
        ({"anchor": "end"}, ValueError, "needs a window"),
        ({"window": 0.05}, ValueError, r"window.*\(low, high\)"),
        ({"window": (0, 800)}, ValueError, "end of window"),
        ({"X": list(RAMPS), "spans": SPANS.values()}, ValueError, r"Sequences\(X, rate\)"),
        (
            {"X": RAMPS.with_items(np.ones((2, 100, 3))), "anchor": "burst"},
            ValueError,
            "need audio",
        ),
    ],
)
def test_bad_requests(change, error, message):
    with pytest.raises(error, match=message):
        cut_tokens(**{"X": RAMPS, "spans": SPANS} | change)

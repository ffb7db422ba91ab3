import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skspeech import FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
from skspeech.datasets import load_timit
from skspeech.io import Span
from skspeech.plotting import AlignmentDisplay
from skspeech.recognition import align


def test_labels_sit_in_their_spans(corpus):
    sample = load_timit(corpus("formats/timit"))
    tiers = {"words": sample.words[0], "phones": sample.phones[0]}
    display = AlignmentDisplay.from_spans(sample.data, tiers)
    assert {ax.get_xlim() for ax in display.axes_} == {(0, 46797 / 16000)}
    for name, spans in tiers.items():
        for text, span in zip(display.texts_[name], spans, strict=True):
            assert text.get_text() == span.label
            assert text.get_position()[0] == pytest.approx((span.start + span.end) / 2)


def test_a_stretch_keeps_the_recordings_times():
    click = np.zeros(16000)
    click[12000] = 0.5
    spans = [("before", 0, 0.5), ("click", 0.9, 1.6)]
    display = AlignmentDisplay.from_spans(click, spans, sample_rate=8000, start=1, end=1.8)
    assert [(t.get_text(), t.get_position()[0]) for t in display.texts_["labels"]] == [
        ("click", 1.3)
    ]
    seconds, samples = display.axes_[0].lines[0].get_data()
    assert seconds[samples.argmax()] == 1.5
    left, right, _, _ = display.image_.get_extent()
    loudness = display.image_.get_array().sum(axis=0)
    assert np.linspace(left, right, len(loudness))[loudness.argmax()] == pytest.approx(
        1.5, abs=0.01
    )


def test_a_long_recording_keeps_its_peaks_in_few_artists():
    samples = np.zeros(60 * 8000)
    samples[[123_457, 400_001]] = 0.9, -0.7
    spans = [Span("a", tenth / 10, (tenth + 1) / 10) for tenth in range(600)]
    display = AlignmentDisplay.from_spans(samples, {"phones": spans, "none": []}, sample_rate=8000)
    drawn = display.axes_[0].lines[0].get_ydata()
    assert len(drawn) < 20_000 and (drawn.min(), drawn.max()) == pytest.approx((-0.7, 0.9))
    assert display.texts_ == {"phones": [], "none": []}


@pytest.mark.parametrize("rate", [2000, 8000, 11025, 22050, 48000, 192000])
def test_any_sample_rate(rate):
    display = AlignmentDisplay.from_spans(np.ones(rate // 10), [], sample_rate=rate)
    assert display.image_.get_extent()[1] == pytest.approx(0.1, abs=0.005)


def test_bad_requests(digits):
    with pytest.raises(ValueError, match=r"Tier 'words' must hold Span"):
        AlignmentDisplay.from_spans(digits.data[[0]], {"words": ["one"]})
    with pytest.raises(ValueError, match=r"start \(s\)"):
        AlignmentDisplay.from_spans(digits.data[[0]], digits.words[0], start=100)


@pytest.mark.filterwarnings("ignore:.*align")
def test_a_recogniser_aligns_the_transcript_or_what_it_hears(digits):
    decoder = HybridHMMDecoder(
        estimator=FrameGMMClassifier(), lexicon=digits.lexicon, random_state=0
    )
    model = make_pipeline(MFCCTransformer(), decoder).fit(digits.data, digits.target)
    one = digits.data[[0]]
    (expected,) = align(model, one, ["two two"])
    for y in ("two two", ["two", "two"], np.array(["two two"])):
        display = AlignmentDisplay.from_estimator(model, one, y, tiers=["words", "states"])
        assert display.tiers == {"words": expected.words, "states": expected.states}
    heard = AlignmentDisplay.from_estimator(model, one).texts_["words"]
    assert [text.get_text() for text in heard] == model.predict(one)[0].split() != []
    with pytest.raises(ValueError, match="cannot be aligned"):
        AlignmentDisplay.from_estimator(model, one.with_items([one[0][:200]]), "zero")

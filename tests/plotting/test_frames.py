"""Displays of front ends' output."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

from skspeech import (
    CMVN,
    Cepstra,
    CochlearTransformer,
    Deltas,
    FilterbankTransformer,
    MFCCTransformer,
    Sequences,
    TimePooling,
)
from skspeech.plotting import (
    ClassAverageDisplay,
    CochleagramDisplay,
    NoiseComparisonDisplay,
    TrajectoryDisplay,
)


@pytest.mark.parametrize("front_end", [CochlearTransformer(), FilterbankTransformer(n_bands=40)])
def test_a_tone_appears_at_its_time_and_frequency(front_end):
    seconds = np.arange(16000) / 16000
    tone = 0.1 * np.sin(2 * np.pi * 2000 * seconds) * (np.abs(seconds - 0.75) < 0.05)
    display = CochleagramDisplay.from_estimator(front_end, tone, sample_rate=16000)
    image, ax = display.image_.get_array(), display.ax_
    assert list(display.image_.get_extent()[:2]) == [0, 1] and display.image_.origin == "lower"
    assert 0.69 < image.sum(axis=0).argmax() / image.shape[1] < 0.81
    ticks = {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}
    assert image[:, 75].argmax() == pytest.approx(ticks["2000"], abs=1.5)
    assert not hasattr(front_end, "sample_rate_")


@pytest.mark.parametrize(
    ("steps", "label"),
    [
        ([FilterbankTransformer(), CMVN()], "Frequency (Hz)"),
        ([FilterbankTransformer(), Deltas()], "Feature"),
        ([MFCCTransformer(n_cepstra=23)], "Feature"),
        ([FilterbankTransformer(n_bands=13, compression=None), Cepstra()], "Feature"),
    ],
)
def test_only_channels_get_a_frequency_axis(digits, steps, label):
    display = CochleagramDisplay.from_estimator(make_pipeline(*steps), digits.data[[0]])
    assert display.ax_.get_ylabel() == label


def test_real_speech_uses_the_colours_however_it_is_padded(corpus):
    speech = Sequences([corpus("formats/timit") / "LDC93S1.wav"])
    padded = speech.with_items([np.pad(speech[0], 8000)])
    for front_end in (CochlearTransformer(), FilterbankTransformer()):
        image = CochleagramDisplay.from_estimator(front_end, padded).image_
        shades = image.norm(image.get_array()[:, 60:-60].ravel()).filled(0)
        low, high = np.percentile(shades, [10, 90])
        assert low < 0.45 and high - low > 0.35


def test_silence_can_be_drawn():
    display = CochleagramDisplay.from_estimator(CochlearTransformer(sample_rate=8000), np.zeros(80))
    display.figure_.canvas.draw()
    assert display.image_.get_array().shape == (64, 1)


def test_bad_requests(digits):
    cochlea, one = CochlearTransformer(), digits.data[[0]]
    with pytest.raises(ValueError, match=r"holds 24\. Pass X\[\[index\]\]"):
        CochleagramDisplay.from_estimator(cochlea, digits.data)
    with pytest.raises(ValueError, match="Pass sample_rate"):
        CochleagramDisplay.from_estimator(cochlea, digits.data[0])
    with pytest.raises(ValueError, match="no TimePooling"):
        CochleagramDisplay.from_estimator(make_pipeline(cochlea, TimePooling()), one)
    with pytest.raises(ValueError, match="NaN"):
        CochleagramDisplay([[np.nan]], frame_rate=100).plot()
    with pytest.raises(ValueError, match="frequencies must rise"):
        CochleagramDisplay([[1, 2]], frame_rate=100, frequencies=[2000, 1000]).plot()
    with pytest.raises(ValueError, match="y must hold one value for each of 24"):
        ClassAverageDisplay.from_estimator(cochlea, digits.data, ["a"])
    with pytest.raises(ValueError, match="300 panels"):
        ClassAverageDisplay.from_frames(Sequences(np.ones((300, 1, 1)), 100), range(300))


def test_class_averages_stretch_to_the_mean_length():
    frames = Sequences([np.c_[[0, 6]], np.c_[[2, 2, 2, 4, 4, 4]], np.c_[[9.0]]], 100)
    display = ClassAverageDisplay.from_frames(frames, ["b", "b", "a"])
    assert display.images_["b"].get_array().tolist() == [[1, 1, 5, 5]]
    assert [ax.get_title() for ax in display.axes_.flat] == ["a", "b"]
    assert display.images_["a"].norm is display.images_["b"].norm
    assert {ax.get_xlim() for ax in display.axes_.flat} == {(0, 0.04)}


def test_a_missing_pair_leaves_its_cell_empty():
    frames = Sequences(np.arange(3.0).reshape(3, 1, 1), 100)
    display = ClassAverageDisplay.from_frames(frames, ["P", "K", "P"], columns=["IY", "AA", "AA"])
    titles = [[ax.get_title() for ax in row] for row in display.axes_]
    assert titles == [["K AA", ""], ["P AA", "P IY"]]
    assert display.axes_[1, 1].images[0].get_array().item() == 0


def test_each_row_has_its_noise(digits):
    hum = np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000)
    front_end = FilterbankTransformer()
    display = NoiseComparisonDisplay.from_estimator(
        {"mel": front_end}, digits.data[[0]], noises={"none": "clean", "hum": hum}, lead_in=0.2
    )
    assert [ax.texts[0].get_text() for ax in display.axes_[:, -1]] == ["none", "hum"]
    clean, humming = (ax.images[0] for ax in display.axes_[:, 1])
    assert clean.norm is humming.norm
    assert np.ptp(clean.get_array()[:, :15]) == 0
    frequencies = front_end.fit(digits.data).center_frequencies_
    assert frequencies[humming.get_array()[:, 10].argmax()] == pytest.approx(1000, abs=70)


def test_trajectories_follow_the_chosen_features(digits):
    X, y, mfcc = digits.data[:5], digits.target[:5], MFCCTransformer()
    display = TrajectoryDisplay.from_estimator(mfcc, X, y, features=("mfcc3", 7, 0))
    for line, frames in zip(display.lines_, mfcc.fit_transform(X), strict=True):
        np.testing.assert_array_equal(np.transpose(line.get_data_3d()), frames[:, [3, 7, 0]])
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == sorted(set(y))
    colors = [line.get_color() for line in display.lines_]
    assert len(set(zip(y, colors, strict=True))) == len(set(colors)) == len(set(y))
    for features in [(1, 2), (1, 2, 13), (1, 2, "f0")]:
        with pytest.raises(ValueError, match="features"):
            TrajectoryDisplay.from_estimator(mfcc, X, features=features)

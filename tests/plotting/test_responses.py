import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skspeech import CochlearTransformer, Deltas, EfferentTransformer, MFCCTransformer, Sequences
from skspeech.io import AudioSegment
from skspeech.plotting import (
    CochleagramDisplay,
    FrequencyResponseDisplay,
    GainDisplay,
    InputOutputDisplay,
    NoiseComparisonDisplay,
)

NOISE = np.random.default_rng(0).normal(scale=0.1, size=16000)
OPEN = EfferentTransformer(closed_loop=False, sample_rate=8000)


def test_filters_peak_at_their_centres_and_broaden_with_level():
    pipeline = make_pipeline(OPEN, Deltas())
    display = FrequencyResponseDisplay.from_estimator(pipeline, centers=[1500], levels=[10, 100])
    (hertz, weak), (_, loud) = (lines[0].get_data() for lines in display.lines_.values())
    assert hertz[weak.argmax()] == pytest.approx(1500, rel=0.03)
    assert np.sum(loud > loud.max() - 10) > 1.5 * np.sum(weak > weak.max() - 10)
    bank = FrequencyResponseDisplay.from_estimator(CochlearTransformer(sample_rate=8000))
    assert len(bank.lines_[""]) == 12 and bank.ax_.get_legend() is None


def test_growth_is_compressive_at_the_centre_only():
    display = InputOutputDisplay.from_estimator(OPEN, center=2000, levels=[50, 60])
    slopes = [np.diff(lines[0].get_ydata())[0] / 10 for lines in display.lines_.values()]
    assert_allclose(slopes, [0.5, 1], atol=0.05)
    with pytest.raises(TypeError, match="needs a CochlearTransformer"):
        InputOutputDisplay.from_estimator(MFCCTransformer())


def test_gains_are_the_tuned_ones():
    ear = EfferentTransformer(sample_rate=8000).fit([NOISE])
    (line,) = GainDisplay.from_estimator(ear, {"white": NOISE}).lines_["white"]
    assert_allclose(line.get_ydata(), ear.tuned_gains([NOISE])[0], atol=1e-3)


@pytest.mark.parametrize("display", [FrequencyResponseDisplay, InputOutputDisplay])
@pytest.mark.parametrize("ear", [EfferentTransformer, CochlearTransformer])
def test_an_ear_with_no_rate_is_drawn_at_16_khz(display, ear):
    bare, told = (display.from_estimator(ear(sample_rate=rate)).ax_ for rate in (None, 16000))
    assert_array_equal(bare.lines[-1].get_xydata(), told.lines[-1].get_xydata())


def test_the_efferent_cochleagram_shows_channels_unless_steps_follow():
    spectrum = EfferentTransformer(output="spectrum", level=60, sample_rate=8000).fit([NOISE])
    bare = EfferentTransformer(level=60)
    for ear in (bare, EfferentTransformer(level=60).fit(Sequences([NOISE], 8000))):
        display = CochleagramDisplay.from_estimator(ear, NOISE, sample_rate=8000)
        assert_array_equal(display.frames, spectrum.transform([NOISE])[0])
        assert_array_equal(display.frequencies, spectrum.center_frequencies_)
        assert ear.output == "cepstra"
    later = CochleagramDisplay.from_estimator(
        make_pipeline(bare, Deltas()), NOISE, sample_rate=8000
    )
    assert later.frames.shape[1] == 39 and later.frequencies is None


def test_a_stretch_of_a_segment_keeps_the_files_times(tmp_path):
    soundfile.write(tmp_path / "noise.wav", NOISE, 8000)
    segment = AudioSegment(tmp_path / "noise.wav", 0.5, 1.5)
    display = CochleagramDisplay.from_estimator(CochlearTransformer(), segment)
    assert display.ax_.get_xlim() == (0.5, 1.5)
    display.plot(start=0.755, end=0.995)
    assert display.ax_.get_xlim() == (0.755, 0.995)
    assert_allclose(display.image_.get_extent()[:2], [0.75, 1.0])
    assert_array_equal(display.image_.get_array().T, display.frames[25:50])
    with pytest.raises(ValueError, match=r"start \(s\) .* < 1.5"):
        display.plot(start=2)


def test_each_front_end_in_noise_has_its_own_colour_bar():
    display = NoiseComparisonDisplay.from_estimator(OPEN, NOISE[:2000], noises=["white", "pink"])
    for bar, column in zip(display.colorbars_, display.axes_.T, strict=True):
        assert all(ax.images[0].norm is bar.norm for ax in column)

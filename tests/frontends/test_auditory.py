"""The ears' stages against NumPy, and their frequency responses against measured sine sweeps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import butter, chirp, lfilter

from skspeech import CochlearTransformer, EfferentTransformer
from skspeech.frontends._lyon_design import design_cascade, step_size

from .twins import assert_close, centered_means, lyon_channels, mbpnl_window

pytestmark = pytest.mark.filterwarnings("error")

RATE = 8000
NOISE = np.random.default_rng(0).normal(scale=0.01, size=800).astype(np.float32)
SWEPT = np.array([170.0, 430, 770, 1130, 1710, 2570, 3330])


def lyon(**options):
    return CochlearTransformer(sample_rate=RATE, input_level=None, **options).fit([NOISE])


def efferent(**options):
    """Full scale is 120 dB SPL."""
    calibrated = {"calibration": "full_scale", "level": 120, "closed_loop": False}
    return EfferentTransformer(sample_rate=RATE, **calibrated | options).fit([NOISE])


def stages(ear, samples, *names, **options):
    return {name: each[0] for name, each in ear.stage_outputs([samples], *names, **options).items()}


def tone(hertz, decibels, seconds):
    times = np.arange(int(seconds * RATE)) / RATE
    return np.sqrt(2) * 10 ** (decibels / 20) * np.sin(2 * np.pi * hertz * times)


def assert_same_gains(measured, stated, tolerance, depth=50):
    audible = stated > stated.max(axis=0) - depth
    assert audible.mean() > 0.15
    assert_allclose(measured[audible], stated[audible], atol=tolerance)


def test_lyons_cascade_against_a_continuous_sweep():
    times = np.arange(RATE) / RATE
    sweep = np.pad(0.01 * chirp(times, 0, 1, RATE / 2), (0, RATE))
    ear = lyon(differ=False)
    ratio = np.fft.rfft(stages(ear, sweep, "filters")["filters"].T) / np.fft.rfft(sweep)
    measured = 20 * np.log10(np.abs(ratio[:, 200:7600:50]))
    assert_same_gains(measured, ear.frequency_response(np.arange(200, 7600, 50) / 2), 0.01)


@pytest.mark.parametrize("differ", [False, True])
@pytest.mark.parametrize("level", [None, -70, -30])
def test_lyons_frames_against_a_stepped_sweep(differ, level):
    ear, played = lyon(differ=differ, agc=level is not None), level or -40
    frames = ear.transform([tone(hertz, played, 4 if level else 0.5) for hertz in SWEPT])
    means = np.transpose([each[-25:-5].mean(axis=0, dtype=float) for each in frames])
    measured = 20 * np.log10(means * np.pi / np.sqrt(2) + 1e-30) - played
    assert_same_gains(measured, ear.frequency_response(SWEPT, level=level), 0.3, depth=35)


@pytest.mark.parametrize("level", [0, 50, 80, 110])
@pytest.mark.parametrize("options", [{}, {"exponent": 0.3, "middle_ear_cutoff": 0}])
def test_the_efferent_ear_against_a_stepped_sweep(level, options):
    ear = efferent(n_channels=13, open_loop_gain=np.linspace(45, 20, 13), **options)
    measured = []
    for hertz in SWEPT:
        motion = stages(ear, tone(hertz, level - 120, 0.3), "basilar_membrane")["basilar_membrane"]
        at_tone = np.exp(2j * np.pi * hertz * np.arange(800) / RATE) @ motion[-800:] / 800
        measured.append(20 * np.log10(np.sqrt(2) * np.abs(at_tone)) - level)
    assert_same_gains(np.transpose(measured), ear.frequency_response(SWEPT, level=level), 0.05)


def test_the_response_follows_the_gains_of_the_loop():
    closed = efferent(closed_loop=True, middle_ear_cutoff=0)
    centers = closed.center_frequencies_
    assert_allclose(np.diag(closed.frequency_response(centers)), 60, atol=0.1)
    tuned = closed.tuned_gains([0.3 * NOISE])[0]
    opened = efferent(open_loop_gain=tuned, middle_ear_cutoff=0)
    assert np.ptp(tuned) > 5
    assert_array_equal(opened.transform([0.3 * NOISE])[0], closed.transform([0.3 * NOISE])[0])
    assert_allclose(closed.frequency_response(SWEPT, gains=tuned), opened.frequency_response(SWEPT))
    assert_array_equal(stages(closed, 0.3 * NOISE, "gain")["gain"][[0, -1]], [tuned, tuned])


@pytest.mark.parametrize(
    "controls",
    [((0.64, 0.16, 0.04, 0.01), (32e-4, 16e-4, 8e-4, 4e-4)), ((0.02, 0.003), (1e-3, 2e-4))],
)
def test_lyons_stages_match_numpy(instruction_set, controls):
    seconds, targets = controls
    ear = lyon(agc_time_constants=seconds, agc_targets=targets)
    found, sections = stages(ear, NOISE), design_cascade(RATE, 8, None)[0]
    controls = np.column_stack([step_size(np.array(seconds) * RATE), targets])
    rectified = lyon_channels(NOISE, sections, controls, False, False)
    assert_close(found["rectifiers"], rectified)
    assert_close(
        found["filters"], rectified - lyon_channels(-NOISE, sections, controls, False, False)
    )
    expected = rectified
    for count in range(1, 5):
        expected = expected * 10 ** (found[f"gain{count}"] / 20)
        assert_close(expected, lyon_channels(NOISE, sections, controls[:count], True, False))
    assert_close(found["gain_controls"], expected)
    assert_close(rectified * 10 ** (found["gain"] / 20), expected)
    assert_close(found["channels"], lyon_channels(NOISE, sections, controls, True, True))
    assert_array_equal(stages(ear, NOISE, averaged=True)["channels"], ear.transform([NOISE])[0])


def test_the_efferent_stages_lead_from_one_to_the_next(instruction_set):
    ear, sound = efferent(n_channels=19, output="channels"), 1e6 * NOISE
    found, knee = stages(ear, NOISE), np.sqrt(2) * 10 ** (70 / 20)
    assert_close(found["middle_ear"][:, 0], lfilter(*butter(1, 1000, "highpass", fs=RATE), sound))
    total = found["tip"] + found["tail"]
    assert_close(found["compressor"], total / np.sqrt(np.maximum(np.abs(total) / knee, 1)))
    assert_close(
        stages(efferent(n_channels=19, open_loop_gain=20), NOISE)["tip"], found["tip"] / 10
    )
    smoothed = np.maximum(found["basilar_membrane"], 0)
    for pole in np.exp(-2 * np.pi * np.array([600, 3000]) / RATE):
        smoothed = lfilter([1 - pole], [1, -pole], smoothed, axis=0)
    assert_close(found["hair_cells"], smoothed)
    assert_close(found["window"], np.clip(smoothed / 10 ** (66 / 20), 1, 100))
    expected = mbpnl_window(sound, RATE, ear.center_frequencies_[9], 40, 0.5, (66, 106), 1000)
    assert_close(found["window"][:, 9], expected)
    assert_close(centered_means(found["window"], 80, 320), ear.transform([NOISE])[0])


@pytest.mark.parametrize("ear", [lyon(), efferent(output="spectrum")], ids=["Lyon", "efferent"])
def test_shapes_rates_and_errors(ear):
    outputs = ear.stage_outputs([NOISE, NOISE[:333]], ["gain"])
    assert list(outputs) == ["gain"] and outputs["gain"].rate == RATE
    assert outputs["gain"][1].shape == (333, 64) and outputs["gain"][1].dtype == np.float32
    assert ear.transform([NOISE]).bands
    assert np.isfinite(ear.frequency_response([0, 1000, 4000])).all()
    assert ear.frequency_response(1000).shape == (64, 1)
    for frequencies in ([4001], [-1], [np.nan], [], [[100]], ["low"]):
        with pytest.raises(ValueError, match="frequencies"):
            ear.frequency_response(frequencies)
    with pytest.raises(ValueError, match=r"stages must be one of .*'gain'; got 'brain'"):
        ear.stage_outputs([NOISE], "brain")


def test_settings_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="one number for each of 1 to 4 gain controls"):
        lyon(agc_targets=(1e-3, 1e-4))
    with pytest.raises(ValueError, match="one for each of 64 channels"):
        efferent(open_loop_gain=[40, 30])

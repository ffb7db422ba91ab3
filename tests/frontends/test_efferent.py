import joblib
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct
from scipy.signal import lfilter
from sklearn.base import clone

from skspeech import EfferentTransformer, MFCCTransformer, Sequences
from skspeech.frontends._level_kernel import self_weighted_median
from tests.saved_models.store import FOLDER

from .twins import assert_close, centered_means, mbpnl_window

RATE = 16000
CENTER = 1820
CALIBRATED = {"sample_rate": RATE, "calibration": "full_scale", "level": 140, "output": "channels"}
PUBLISHED = {"dynamic_range": (60, 100), "gain_range": (0, 40), "background_excess": 0.1}


def from_spl(level):
    """dB SPL as dB relative to full scale."""
    return level - CALIBRATED["level"]


def tone(hertz, level):
    amplitude = np.sqrt(2) * 10 ** (from_spl(level) / 20)
    return amplitude * np.sin(2 * np.pi * hertz * np.arange(2400) / RATE)


def noise(level, pole=0.0, seconds=1.0, seed=0):
    white = np.random.default_rng(seed).normal(size=int(seconds * RATE))
    colored = lfilter([1], [1, -pole], white)
    return colored * 10 ** (level / 20) / colored.std()


def one_channel(**options):
    return EfferentTransformer(
        closed_loop=False,
        n_channels=1,
        min_frequency=CENTER,
        middle_ear_cutoff=0,
        dynamic_range=(-20, 160),
        **CALIBRATED,
        **options,
    )


def responses(signals, **options):
    """The channel's steady output, in dB SPL of an equivalent tone."""
    outputs = one_channel(**options).fit_transform(signals)
    means = np.array([frames[5:-3].mean() for frames in outputs])
    return 20 * np.log10(means * np.pi / np.sqrt(2)) - 20


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rate=st.sampled_from([4000, 8000, 22050, 96000]),
    n_channels=st.integers(1, 20),
    hop=st.integers(1, 100),
    level=st.integers(50, 110),
    exponent=st.sampled_from([0.5, 0.5, 0.2, 1 / 3, 1.0]),
    cutoff=st.sampled_from([0, 1000]),
)
def test_kernel_matches_numpy(instruction_set, rate, n_channels, hop, level, exponent, cutoff):
    samples = noise(from_spl(level), seconds=0.04 + hop / 1e4).astype(np.float32)
    ear = EfferentTransformer(
        **CALIBRATED | {"sample_rate": rate},
        n_channels=n_channels,
        exponent=exponent,
        middle_ear_cutoff=cutoff,
        dynamic_range=(50, 85),
        frame_shift=hop / rate,
        frame_length=3 * hop / rate,
    ).fit([samples])
    channels = [
        mbpnl_window(1e7 * samples.astype(float), rate, center, gain, exponent, (50, 85), cutoff)
        for center, gain in zip(ear.center_frequencies_, ear.tuned_gains([samples])[0], strict=True)
    ]
    assert_close(ear.transform([samples])[0], centered_means(np.transpose(channels), hop, 3 * hop))


@pytest.mark.parametrize("exponent", [0.5, 1 / 3])
def test_growth_is_linear_then_compressive_then_linear(exponent):
    levels = [0, 10, 50, 60, 130, 140]
    output = responses([tone(CENTER, level) for level in levels], exponent=exponent)
    assert output[0] == pytest.approx(40, abs=0.5)
    np.testing.assert_allclose(np.diff(output)[::2] / 10, [1, exponent, 1], atol=0.03)


def test_a_tone_far_below_the_centre_grows_linearly():
    output = responses([tone(CENTER / 4, level) for level in (70, 90, 110)], open_loop_gain=20)
    np.testing.assert_allclose(np.diff(output), 20, atol=1)


def test_bandwidth_grows_with_level():
    frequencies = np.arange(605, 3000, 20)

    def bandwidth(level):
        output = responses([tone(hertz, level) for hertz in frequencies])
        return np.ptp(frequencies[output > output.max() - 10])

    np.testing.assert_allclose(
        [bandwidth(level) for level in (20, 80, 100)], [420, 660, 1100], 0.15
    )


def test_a_second_tone_suppresses_the_first():
    probe = tone(CENTER, 30)
    mixes = [probe + tone(1300, level) for level in (0, 60, 70, 80)]
    outputs = one_channel(frame_shift=1 / RATE, frame_length=1 / RATE).fit_transform(mixes)
    at_probe = np.exp(-2j * np.pi * CENTER / RATE * np.arange(1600))
    levels = 20 * np.log10([abs(output[800:, 0] @ at_probe) for output in outputs])
    assert np.all(np.diff(levels) < 0)
    assert levels[-1] < levels[0] - 8


def test_gain_falls_as_noise_rises():
    ear = EfferentTransformer(**CALIBRATED, **PUBLISHED, lead_in=0.3).fit([noise(0)])
    gains = ear.tuned_gains([0 * noise(0), *(noise(from_spl(each)) for each in (55, 62, 70, 120))])
    assert np.all(gains[0] == 40)
    assert np.all(np.diff(gains[:, 20:], axis=0)[:3] < -2)
    np.testing.assert_allclose(gains[-1], 0, atol=1e-4)


def test_by_default_gain_falls_with_the_signal_to_noise_ratio(speech):
    samples = speech(RATE) / speech(RATE).std()
    mixes = [samples + noise(-snr, seconds=9)[: len(samples)] for snr in (20, 10, 0)]
    gains = EfferentTransformer(sample_rate=RATE).fit(mixes).tuned_gains(mixes)
    assert np.all(np.diff(gains[:, 20:], axis=0) < -4)


@pytest.mark.parametrize("excess", [0.01, 0.1, 0.2, 1.0])
@pytest.mark.parametrize("pole", [0, 0.8])
def test_noise_is_held_at_the_set_level_in_every_channel(instruction_set, pole, excess):
    ear = EfferentTransformer(
        **CALIBRATED, lead_in=2, background_excess=excess, gain_smoothing=0, gain_range=(5, 65)
    )
    background = [noise(from_spl(65), pole, seconds=2)]
    means = ear.fit_transform(background)[0][4:].mean(axis=0)
    np.testing.assert_allclose(means - 1, excess, rtol=0.1)
    unheld = ear.set_params(closed_loop=False).fit_transform(background)[0].mean(axis=0)
    assert np.ptp(unheld) > 0.5


def test_quiet_stretches_give_the_gains_of_a_lead_in(speech):
    word = speech(RATE)[8000:16000]
    mix = noise(0, 0.5) + np.pad(5 * word / word.std(), (6400, 1600))
    padded = np.pad(mix, (3000, 20000))
    dithered = padded + noise(-50, seconds=3)[: len(padded)]
    told = EfferentTransformer(sample_rate=RATE, lead_in=0.3).fit([mix]).tuned_gains([mix])
    ear = EfferentTransformer(sample_rate=RATE).fit([mix])
    for found in ear.tuned_gains([mix, padded, dithered]):
        assert np.abs(found - told).mean() < 1.5


def test_the_quiet_around_clean_speech_is_its_background(speech):
    word = np.pad(speech(RATE)[8000:16000], 4000)
    clean = [word / word.std() + noise(-70)]
    assert np.all(EfferentTransformer(sample_rate=RATE).fit(clean).tuned_gains(clean) == 60)


def test_a_click_after_the_speech_leaves_its_frames_alone(speech):
    plain = np.pad(speech(RATE)[8000:16000], 4000) / 20 + noise(-70)
    clicked = plain.copy()
    clicked[14650:14810] = np.sign(noise(0)[:160])
    first, second = EfferentTransformer(sample_rate=RATE).fit_transform([plain, clicked])
    assert_close(second[:85], first[:85], 0.02)


@given(st.lists(st.floats(1e-6, 1e6), min_size=5, max_size=30))
def test_speech_power_matches_numpy(powers):
    medians = np.median(sliding_window_view(powers, 5), axis=1)
    expected = np.average(medians, weights=medians)
    assert self_weighted_median(np.array(powers)) == pytest.approx(expected)


def test_a_long_recording_is_tuned_to_its_typical_background():
    mix = noise(0, seconds=30)
    mix[:RATE] /= 100
    mix[-15 * RATE :] *= 10
    ear = EfferentTransformer(**CALIBRATED | {"level": 60}, adaptation_time=None).fit([mix])
    whole, typical = ear.tuned_gains([mix, mix[RATE : 2 * RATE]])
    assert np.abs(whole - typical).mean() < 3


def gain_course(ear, samples):
    return ear.fit([samples]).stage_outputs([samples], "gain", averaged=True)["gain"][0]


@pytest.mark.parametrize("quiet", [40, -20], ids=["from noise", "from silence"])
def test_the_gain_follows_a_noise_that_comes_and_goes(quiet):
    soft, loud = noise(from_spl(quiet), seconds=2), noise(from_spl(65), 0.8, seconds=3, seed=1)
    sound, ear = np.r_[soft, loud, soft], EfferentTransformer(**CALIBRATED)
    course = gain_course(ear, sound)
    steady = clone(ear).set_params(lead_in=2).fit([loud]).tuned_gains([soft, loud, soft])
    for frames, expected in zip(course[[100, 350, 600]], steady, strict=True):
        assert np.abs(frames - expected).mean() < 1.5
    assert ear.transform([sound])[0][220:480].mean() == pytest.approx(1.2, abs=0.1)
    for held in ({"adaptation_time": None}, {"lead_in": 1}):
        fixed = EfferentTransformer(**CALIBRATED, **held)
        assert np.ptp(gain_course(fixed, sound), axis=0).max() == 0
        assert fixed.transform([sound])[0][220:480].mean() > 3


@pytest.mark.parametrize("name", ["EfferentTransformer", "EfferentTransformer-format2"])
def test_a_saved_model_of_an_earlier_release_holds_its_gains(name):
    ear = joblib.load(FOLDER / f"{name}.joblib")[0]
    sound = Sequences([np.r_[noise(-60), noise(-20, seconds=2)]], RATE)
    assert np.ptp(ear.stage_outputs(sound, "gain", averaged=True)["gain"][0], axis=0).max() == 0


def test_speech_does_not_turn_its_own_gain_down(speech):
    mix = np.tile(speech(RATE) / speech(RATE).std(), 2)
    mix = mix + noise(-15, 0.8, seconds=20)[: len(mix)]
    ears = [EfferentTransformer(sample_rate=RATE, adaptation_time=each) for each in (None, 1.5)]
    assert np.mean(gain_course(ears[0], mix) - gain_course(ears[1], mix)) < 1


def test_the_kernel_applies_each_gain_at_its_time(instruction_set):
    sound = noise(from_spl(50), seconds=0.8) * np.repeat([1, 30], 6400)
    ear = EfferentTransformer(**CALIBRATED, adaptation_time=0.2, n_channels=19).fit([sound])
    moving = ear.stage_outputs([sound], ["gain", "tip"])
    plain = clone(ear).set_params(closed_loop=False, open_loop_gain=0).fit([sound])
    expected = plain.stage_outputs([sound], "tip")["tip"][0] * 10 ** (moving["gain"][0] / 20)
    assert np.ptp(moving["gain"][0][:, -1]) > 20
    # The gain comes before the band-pass, which rings for a few samples after a change.
    assert_close(moving["tip"][0][300::320, -3:], expected[300::320, -3:])


@pytest.mark.parametrize("calibration", ["speech", "background"])
def test_recording_gain_does_not_matter(speech, calibration):
    ear = EfferentTransformer(sample_rate=RATE, calibration=calibration)
    assert_close(*ear.fit_transform([1e-5 * speech(RATE), 30 * speech(RATE)]))


def test_background_calibration_plays_the_noise_at_its_level():
    options = CALIBRATED | {"lead_in": 0.5}
    absolute = EfferentTransformer(**options).fit_transform([noise(from_spl(70))])
    relative = EfferentTransformer(**options | {"calibration": "background", "level": 70})
    assert_close(relative.fit_transform([noise(-33)])[0], absolute[0], 0.02)


def test_outputs_follow_from_the_channels_and_gains(speech):
    audio = Sequences([speech(8000)], 8000)

    def output(kind, **options):
        return EfferentTransformer(output=kind, **options).fit_transform(audio)[0]

    channels, ear = output("channels"), EfferentTransformer().fit(audio)
    gains = ear.stage_outputs(audio, "gain", averaged=True)["gain"][0]
    restored = 1 + (channels - 1) * 10 ** (0.5 * (48 - gains) / 20)
    cepstra = dct(np.log(restored), norm="ortho")[:, :13]
    energy = np.log(restored.mean(axis=1))
    assert channels.min() >= 1
    assert_close(output("spectrum", restoration=0), np.log(channels), 1e-5)
    assert_close(output("spectrum"), np.log(restored), 1e-5)
    assert_close(output("cepstra"), np.column_stack([energy, cepstra[:, 1:]]), 1e-5)
    assert_close(output("cepstra", use_energy=False), cepstra, 1e-5)


def test_feedback_makes_speech_look_alike_in_different_noises(speech):
    samples = np.pad(speech(RATE) / speech(RATE).std(), (4800, 1600))
    mixes = [samples + noise(-8, pole, seconds=9)[: len(samples)] for pole in (0, 0.9)]

    def mismatch(front_end):
        first, second = front_end.fit_transform(Sequences(mixes, RATE))
        return np.mean((first - second) ** 2) / np.mean(first.var(axis=0))

    closed = mismatch(EfferentTransformer())
    assert closed < mismatch(EfferentTransformer(closed_loop=False)) / 2
    assert closed < mismatch(MFCCTransformer()) / 2


def test_an_utterance_shorter_than_the_lead_in_is_named():
    with pytest.raises(ValueError, match=r"utterance 1 lasts 0.2 s, less than lead_in=0.3"):
        EfferentTransformer(sample_rate=RATE, lead_in=0.3).fit_transform(
            [noise(0), noise(0, seconds=0.2)]
        )


@pytest.mark.parametrize(
    "options",
    [
        {"gain_range": (40, 0)},
        {"dynamic_range": 40},
        {"lead_in": 300},
        {"adaptation_time": 0},
        {"background_excess": 200},
        {"max_frequency": 8000},
    ],
)
def test_senseless_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        EfferentTransformer(sample_rate=RATE, **options).fit([noise(0)])


@pytest.mark.parametrize("calibration", ["speech", "background", "full_scale"])
@pytest.mark.parametrize("gain", [-100, 100])
def test_extreme_settings_stay_finite(instruction_set, calibration, gain):
    ear = EfferentTransformer(
        sample_rate=RATE,
        calibration=calibration,
        level=160,
        exponent=0.2,
        dynamic_range=(-20, 160),
        gain_range=(-100, 100),
        restoration=1,
        reference_gain=gain,
        adaptation_time=0.1,
    )
    signals = [np.r_[noise(-600, seconds=0.2), noise(25, seconds=0.2)], noise(25, seconds=0.2)]
    assert all(np.isfinite(frames).all() for frames in ear.fit_transform(signals))

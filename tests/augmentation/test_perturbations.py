import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import welch

from skspeech import AddNoise, Sequences, SpeedPerturbation
from skspeech.datasets import make_spoken_digits
from skspeech.io import read_audio

RATE = 8000


def tone(frequency, seconds=1.0, rate=RATE):
    return 0.1 * np.sin(2 * np.pi * frequency * np.arange(round(seconds * rate)) / rate)


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples)))


def peak_frequency(samples):
    return np.argmax(np.abs(np.fft.rfft(samples))) * RATE / len(samples)


def added(X, noise, **params):
    noisy = AddNoise(noise, sample_rate=RATE, random_state=0, **params).fit_transform(X)
    return [after - before for before, after in zip(X, noisy, strict=True)]


def spectrum(items):
    power = welch(np.concatenate([item / item.std() for item in items]), RATE, nperseg=64)[1]
    return 10 * np.log10(power[2:-1])


@pytest.fixture(scope="module")
def speech():
    return make_spoken_digits(40, sample_rate=RATE).data


@pytest.mark.parametrize("noise", ["white", "pink", "speech-shaped", "babble", tone(50, 0.1)])
@pytest.mark.parametrize("snr", [-5, 20])
def test_the_ratio_is_exact(speech, noise, snr):
    for clean, extra in zip(speech[:5], added(speech[:5], noise, snr=snr), strict=True):
        assert decibels(clean - clean.mean()) - decibels(extra) == pytest.approx(snr, abs=0.01)


def test_spectra(speech):
    assert np.ptp(spectrum(added(speech, "white"))) < 1
    assert np.ptp(spectrum(added(speech, "pink")) + 10 * np.log10(np.arange(2, 32))) < 1.5
    assert np.ptp(spectrum(speech)) > 10
    for noise in ("speech_shaped", "babble"):
        assert np.abs(spectrum(added(speech, noise)) - spectrum(speech)).max() < 2.5


def test_each_utterance_draws_a_ratio_and_a_noise(speech):
    extras = added(speech, [tone(500), tone(1500)], snr=(0, 10, np.inf))
    noisy = [(clean, extra) for clean, extra in zip(speech, extras, strict=True) if extra.any()]
    assert 5 < len(speech) - len(noisy) < 25
    assert {round(decibels(clean) - decibels(extra)) for clean, extra in noisy} == {0, 10}
    assert {round(peak_frequency(extra), -2) for _, extra in noisy} == {500, 1500}


def test_fixed_level_with_noise_before_and_after():
    add = AddNoise(snr=20, lead_in=1, lead_out=0.5, noise_level=-50, sample_rate=RATE)
    loud, quiet, silent = add.fit_transform([tone(300), tone(300) / 1000, np.zeros(RATE)])
    for noisy in (loud, quiet):
        assert len(noisy) == 2.5 * RATE
        levels = list(map(decibels, np.split(noisy, [RATE, 2 * RATE])))
        assert levels == pytest.approx([-50, -30, -50], abs=0.6)
    assert decibels(silent) == pytest.approx(-50, abs=0.6)


def test_recordings_are_resampled_looped_and_cut(tmp_path):
    recording = np.concatenate([tone(500, 0.2, 16000), tone(1500, 0.2, 16000)])
    soundfile.write(path := tmp_path / "noise.wav", recording, 16000)
    for noise in (path, str(path), read_audio(path), Sequences([recording], 16000), [path]):
        for portion, frequency in (((0, 0.5), 500), ((0.5, 1), 1500)):
            (extra,) = added([tone(100)], noise, portion=portion)
            assert peak_frequency(extra) == frequency
            assert np.ptp([decibels(part) for part in np.split(extra, 5)]) < 0.1


def test_a_gap_in_a_recording_is_not_amplified():
    recording = np.concatenate([tone(500, 0.01), np.zeros(10 * RATE)])
    assert decibels(added([tone(100)], recording, snr=0)[0] + 1e-10) < decibels(tone(100)) - 20


def test_noise_differs_between_utterances_and_seeds():
    X = Sequences([tone(300), tone(301)], RATE)
    noises = [*added(X, "white"), AddNoise(random_state=1).fit_transform(X)[0] - X[0]]
    assert np.abs(np.corrcoef(noises) - np.eye(3)).max() < 0.05


def test_real_noise_on_real_speech(corpus):
    paths = sorted((corpus("fsdd") / "recordings").glob("7_*_0.wav"))
    noisy = AddNoise(corpus("noise") / "cafe.flac", snr=5, random_state=0).fit_transform(paths)
    for clean, mixed in zip(Sequences(paths), noisy, strict=True):
        assert decibels(clean - clean.mean()) - decibels(mixed - clean) == pytest.approx(
            5, abs=0.01
        )


@given(
    st.integers(1, 300),
    st.sampled_from([0, 1e-40, 1e-3, 10]),
    st.sampled_from(["white", "pink", [0.5, -0.5]]),
    st.sampled_from([None, -40]),
    st.floats(0.5, 2),
)
def test_any_waveform_gives_finite_output(length, scale, noise, level, factor):
    X = Sequences([scale * np.cos(np.arange(length))], RATE)
    (noisy,) = AddNoise(noise, noise_level=level).fit_transform(X)
    (faster,) = SpeedPerturbation(round(factor, 1)).fit_transform(X)
    assert np.isfinite(noisy).all() and len(noisy) == length
    assert np.isfinite(faster).all() and abs(len(faster) - length / round(factor, 1)) <= 1


@pytest.mark.parametrize("factor", [0.9, 1.0, 1.125])
def test_speed_scales_time_and_frequency(factor):
    (changed,) = SpeedPerturbation(factor, sample_rate=RATE).fit_transform([tone(440)])
    np.testing.assert_allclose(changed[100:7000], tone(440 * factor)[100:7000], atol=1e-4)


def test_speeding_up_does_not_alias():
    (changed,) = SpeedPerturbation(1.25, sample_rate=RATE).fit_transform([tone(3700)])
    assert decibels(changed[100:-100]) < decibels(tone(3700)) - 60


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (AddNoise("brown"), "'white'.*'brown'"),
        (AddNoise([]), "noise is empty"),
        (AddNoise(np.zeros(100)), "silent"),
        (AddNoise(np.full(100, np.nan)), "NaN in utterance 'noise'"),
        (AddNoise(np.ones((100, 2))), "stereo"),
        (AddNoise(None), "noise"),
        (AddNoise("babble"), "it is silent"),
        (AddNoise(snr="loud"), "snr"),
        (AddNoise(snr=[]), "snr"),
        (AddNoise(lead_in=300), r"lead_in \(s\)"),
        (AddNoise(noise_level=70), "noise_level"),
        (AddNoise(portion=(0.5, 0.5)), "portion"),
        (SpeedPerturbation(110), "factor"),
    ],
)
def test_bad_parameters(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(Sequences([np.zeros(800)], RATE))

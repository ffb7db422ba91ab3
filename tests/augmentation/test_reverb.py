import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, correlate, sosfilt

from skspeech import AddReverb, Sequences
from skspeech.io import read_audio

NOISE = 0.1 * np.random.default_rng(0).normal(size=3000)


def decay_time(response, band):
    """Schroeder's backward integration, from -5 to -25 dB."""
    power = sosfilt(butter(4, band, "bandpass", fs=16000, output="sos"), response) ** 2
    remaining = np.cumsum(power[::-1])[::-1] / power.sum()
    return 3 * np.sum((remaining < 10**-0.5) & (remaining > 10**-2.5)) / 16000


@pytest.mark.parametrize(("rt60", "drr"), [(0.3, 5), (0.9, -10)])
def test_simulated_rooms_have_the_decay_and_the_ratio_asked_for(rt60, drr):
    clicks = Sequences([np.eye(1, 24000 + extra)[0] for extra in range(8)], 16000)
    rooms = AddReverb(rt60=rt60, drr=drr, random_state=0).fit_transform(clicks)
    for room in rooms:
        assert 10 * np.log10(room[0] ** 2 / np.sum(room[1:] ** 2)) == pytest.approx(drr, abs=0.01)
    middle, high = (
        np.mean([decay_time(room[1:], band) for room in rooms])
        for band in ((600, 2000), (3500, 7000))
    )
    assert middle == pytest.approx(rt60, rel=0.1) and high < 0.9 * middle
    assert abs(np.corrcoef(rooms[0][1:999], rooms[1][1:999])[0, 1]) < 0.3


def test_a_recorded_response_is_convolved_without_its_delay(tmp_path):
    response = np.r_[np.zeros(300), 0.2, np.zeros(99), -0.5, 0.1]
    soundfile.write(tmp_path / "room.wav", response, 8000, subtype="FLOAT")
    (tmp_path / "LICENSE.txt").write_text("not audio")
    expected = np.convolve(NOISE, response)[300:3300]
    expected *= np.linalg.norm(NOISE) / np.linalg.norm(expected)
    for source in (tmp_path, str(tmp_path / "room.wav"), response, [(response, 8000)]):
        heard = AddReverb(source, sample_rate=8000).fit_transform([NOISE])[0]
        np.testing.assert_allclose(heard, expected, atol=1e-6)


def test_real_rooms_leave_speech_in_time(corpus):
    speech = Sequences([read_audio(corpus("formats/audio/sox_pcm_le.sph"))])
    for room in sorted(corpus("rooms").glob("*.flac")) or sorted(corpus("rooms").glob("*.wav")):
        dry, wet = np.diff(speech[0]), np.diff(AddReverb(room).fit_transform(speech)[0])
        lag = np.argmax(correlate(np.abs(wet), np.abs(dry))) - (len(dry) - 1)
        assert 0 <= lag < 0.06 * 16000


@given(st.integers(1, 3000), st.sampled_from([0, 1e-15, 1]), st.sampled_from([1000, 44100]))
def test_length_and_power_are_kept(length, scale, rate):
    heard = AddReverb(sample_rate=rate, random_state=0).fit_transform([scale * NOISE[:length]])[0]
    assert len(heard) == length
    assert np.linalg.norm(heard) == pytest.approx(scale * np.linalg.norm(NOISE[:length]), rel=1e-3)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"rt60": 600}, "rt60"),
        ({"drr": []}, "drr"),
        ({"impulse_responses": []}, "holds no audio"),
        ({"impulse_responses": np.zeros(9)}, "silent"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        AddReverb(sample_rate=8000, **params).fit([NOISE])

"""PitchTransformer on known periods, against Praat, and its kernels against plain NumPy."""

from itertools import product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import butter, lfilter, sosfiltfilt

from skspeech.frontends import PitchTransformer
from skspeech.frontends._pitch_kernel import best_path, find_candidates
from skspeech.io import read_audio

pytestmark = pytest.mark.filterwarnings("error")


def vowel(f0, rate=16000, formants=(700, 1200, 2600), first_harmonic=1):
    """A synthesised vowel whose pitch is f0[i] at sample i."""
    phase = 2 * np.pi * np.cumsum(f0) / rate
    harmonics = np.arange(first_harmonic, int(3800 / f0.max()) + 1)[:, None]
    samples = (np.sin(harmonics * phase) / harmonics).sum(axis=0)
    for formant in formants:
        pole = np.exp((2j * formant - 100) * np.pi / rate)
        samples = lfilter([1], np.poly([pole, pole.conjugate()]).real, samples)
    return 0.1 * samples / samples.std()


def track(samples, rate=16000, **parameters):
    return PitchTransformer(sample_rate=rate, **parameters).fit_transform([samples])[0].T


@pytest.mark.parametrize("start", [65, 100, 170, 240, 330, 420])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_glide_is_followed_in_low_and_high_voices(start, rate):
    truth = start * np.geomspace(1, 1.4, rate // 2)
    f0, voicing = track(vowel(truth, rate), rate)
    assert (voicing[3:-3] > 0.9).all()
    assert_allclose(f0[3:-3], truth[rate // 200 :: rate // 100][3:-3], rtol=0.015)


@given(st.floats(70, 420), st.floats(280, 1000), st.booleans())
@example(212.0, 390.0, True)  # the formant lifts the second harmonic
@example(234.0, 950.0, True)  # and the fourth
def test_no_octave_error_with_a_formant_on_a_harmonic_or_no_fundamental(pitch, formant, missing):
    samples = vowel(np.full(5000, pitch), formants=(formant, 1800), first_harmonic=1 + missing)
    noise = np.random.default_rng(0).normal(scale=0.01, size=len(samples))
    assert_allclose(track(samples + noise)[0][3:-3], pitch, rtol=0.03)


def test_pitch_is_carried_through_a_pause_with_hum_and_a_click():
    samples = np.concatenate([vowel(np.full(8000, each)) for each in (100.0, 150.0, 400.0)])
    samples[8000:16000] = 2e-3 * np.sin(2 * np.pi * 120 * np.arange(8000) / 16000)
    samples[12000] = 30
    f0, voicing = track(samples)
    assert (voicing[55:95] < 0.5).all() and (voicing[5:45] > 0.5).all()
    assert (np.diff(f0[55:95]) > 0).all()
    assert_allclose(f0[[25, 75, 125]], [100, 200, 400], rtol=0.06)


def test_noise_and_silence_are_unvoiced():
    for samples in (np.random.default_rng(0).normal(size=48000) / 10, np.zeros(999)):
        f0, voicing = track(samples, min_frequency=100, max_frequency=400)
        assert voicing.max() < 0.5 and (f0 == 200).all()


def test_the_range_can_reach_singing_and_the_shift_does_not_matter(speech):
    assert_allclose(track(vowel(np.full(4000, 990.0)), max_frequency=1200)[0][3:-3], 990, rtol=0.01)
    fine, coarse = track(speech(16000))[:, 1::3], track(speech(16000), frame_shift=0.03)
    voiced = (fine[1] > 0.5) & (coarse[1, : fine.shape[1]] > 0.5)
    assert np.mean(fine[0, voiced] == coarse[0, : fine.shape[1]][voiced]) > 0.95
    assert voiced.sum() > 0.85 * np.sum(fine[1] > 0.5)


@pytest.mark.parametrize(("name", "step"), [("emodb", 14), ("an4/wav/an4test_clstk", 6)])
def test_real_speech_agrees_with_praat(corpus, name, step):
    parselmouth = pytest.importorskip("parselmouth")
    ours, theirs = [], []
    for path in sorted(corpus(name).rglob("*.flac"))[::step]:
        samples, rate = read_audio(path)
        praat = parselmouth.Sound(samples.astype(float), rate).to_pitch(0.01)
        f0, voicing = track(samples, rate)
        assert np.abs(np.diff(np.log2(f0)))[(voicing[1:] > 0.5) & (voicing[:-1] > 0.5)].max() < 0.8
        ours.append((f0 * (voicing > 0.5))[(praat.xs() * 100).astype(int)])
        theirs.append(praat.selected_array["frequency"])
    ours, theirs = np.concatenate(ours), np.concatenate(theirs)
    both = ours * theirs > 0
    assert np.mean(np.abs(ours[both] / theirs[both] - 1) < 0.2) > 0.97
    assert np.mean((ours > 0) == (theirs > 0)) > 0.9


@pytest.mark.parametrize(("name", "step"), [("emodb", 14), ("an4/wav/an4test_clstk", 6)])
def test_a_caller_on_the_telephone_has_the_pitch_of_the_same_speech_in_the_room(corpus, name, step):
    room, caller = [], []
    for path in sorted(corpus(name).rglob("*.flac"))[::step]:
        samples, rate = read_audio(path)
        samples = samples[: len(samples) // 160 * 160]
        line = sosfiltfilt(butter(4, [300, 3400], "bandpass", fs=rate, output="sos"), samples)
        f0, voicing = track(np.concatenate([samples, np.zeros(rate // 2), line]), rate)
        n_frames, f0 = len(samples) // 160, f0 * (voicing > 0.5)
        room.append(f0[:n_frames])
        caller.append(f0[-n_frames:])
    room, caller = np.concatenate(room), np.concatenate(caller)
    both = room * caller > 0
    assert np.mean(np.abs(caller[both] / room[both] - 1) > 0.2) < 0.05
    assert both.sum() > 0.8 * np.sum(room > 0)


def test_candidates_are_the_best_peaks_of_the_plain_correlation():
    signal = np.random.default_rng(0).normal(size=200).astype(np.float32)
    periods, heights, level = (np.ones(shape, np.float32) for shape in [(1, 3), (1, 3), 1])
    find_candidates(signal, np.array([100]), 32, 4, 40, 0.0, periods, heights, level)
    peaks = []
    for lag in range(4, 41):
        values = []
        for each in (lag - 1, lag, lag + 1):
            early, late = (signal[100 - (32 + each) // 2 + shift :][:32] for shift in (0, each))
            values.append(early @ late / np.linalg.norm(early) / np.linalg.norm(late))
        if np.argmax(values) == 1:
            parabola = np.polynomial.Polynomial.fit([lag - 1, lag, lag + 1], values, 2)
            peaks += [(parabola(place), place) for place in parabola.deriv().roots()]
    assert_allclose(sorted(zip(heights[0], periods[0], strict=True)), sorted(peaks)[-3:], rtol=1e-4)
    assert level == pytest.approx(np.sqrt(np.mean(signal[84:116] ** 2)))
    with pytest.raises(ValueError, match="do not fit"):
        find_candidates(signal, np.array([190]), 32, 4, 40, 0.0, periods, heights, level)


@given(st.integers(0, 1000), st.integers(1, 5))
def test_the_path_is_the_best_of_all(seed, n_frames):
    rng = np.random.default_rng(seed)
    octaves, merits = rng.random((2, n_frames, 3), np.float32)

    def merit(path):
        total = merits[range(n_frames), path].sum()
        for frame in range(1, n_frames):
            old, new = path[frame - 1], path[frame]
            jump = abs(octaves[frame, new] - octaves[frame - 1, old])
            total -= 0.7 * jump if max(old, new) < 2 else 0.2 * (old != new)
        return total

    found = best_path(octaves[:, :2].copy(), merits[:, :2].copy(), merits[:, 2].copy(), 0.7, 0.2)
    assert merit(found) == pytest.approx(max(map(merit, product(range(3), repeat=n_frames))))

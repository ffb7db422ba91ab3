"""FormantTransformer on known resonances, against Praat, and its kernel against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import lfilter, resample_poly

from skspeech import FormantTransformer
from skspeech.frontends._lpc_kernel import find_poles
from skspeech.io import read_audio

pytestmark = pytest.mark.filterwarnings("error")

# F0, and the first three formants of "heed", "hod" and "who'd", near Peterson and Barney's means.
VOICES = {
    "man": (120, 1000, [(290, 2290, 3010), (730, 1090, 2440), (320, 870, 2240)]),
    "woman": (210, 1150, [(400, 2790, 3310), (850, 1220, 2810), (400, 950, 2670)]),
    "child": (290, 1350, [(550, 3200, 3730), (1100, 1450, 3170), (550, 1170, 3260)]),
}


def vowel(f0, spacing, formants, rate=16000, seconds=0.4):
    """Synthesised, with the higher formants of a uniform tube."""
    cycles = np.cumsum(f0 * np.linspace(1.05, 0.95, int(48000 * seconds))) / 48000
    sound = lfilter([1], [1, -0.987], np.diff(np.floor(cycles), prepend=0))
    for hertz in [*formants, *np.arange(3.6 * spacing, 23900, spacing)]:
        pole = np.exp((2j * hertz - 50 - 0.035 * hertz) * np.pi / 48000)
        sound = lfilter([abs(1 - pole) ** 2], np.poly([pole, pole.conjugate()]).real, sound)
    sound = resample_poly(sound - sound.mean(), rate, 48000)
    return 0.1 * sound / sound.std()


def track(samples, rate=16000, **parameters):
    return FormantTransformer(sample_rate=rate, **parameters).fit_transform([samples])[0]


@pytest.mark.parametrize("voice", VOICES)
@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_known_formants_are_found_in_low_and_high_voices(voice, rate):
    f0, spacing, vowels = VOICES[voice]
    for truth in vowels:
        found = np.median(track(vowel(f0, spacing, truth, rate), rate), axis=0)
        count = 3 if rate > 8000 else 2
        assert_allclose(found[:count], truth[:count], rtol=0.1)


def test_a_change_of_vowel_is_found_at_its_time():
    f0, spacing, (heed, hod, _) = VOICES["man"]
    heed, hod = (vowel(f0, spacing, each) for each in (heed, hod))
    # The louder vowel reaches further into a window, so both orders are tried.
    counts = [
        np.count_nonzero(track(np.concatenate(pair))[5:-5, 0] < 500)
        for pair in [(heed, hod), (hod, heed)]
    ]
    assert counts == pytest.approx([35, 35], abs=1)


def test_the_ceiling_follows_a_change_of_speaker():
    turns = [
        np.concatenate([vowel(f0, spacing, each, seconds=1) for each in vowels])
        for f0, spacing, vowels in (VOICES["man"], VOICES["child"])
    ]
    truth = VOICES["man"][2] + VOICES["child"][2]
    both = np.concatenate([turns[0], np.zeros(32000), turns[1]])
    middles = [50, 150, 250, 550, 650, 750]
    assert_allclose(track(both)[middles], truth, rtol=0.1)
    for ceiling in (5000, 6500):
        assert not np.allclose(track(both, max_frequency=ceiling)[middles], truth, rtol=0.1)


def test_pauses_level_and_mild_noise_change_little():
    f0, spacing, vowels = VOICES["woman"]
    sound = vowel(f0, spacing, vowels[1])
    padded = np.pad(sound, 48000) + np.random.default_rng(0).normal(0, 0.003, len(sound) + 96000)
    for scale in (1e-3, 1, 5):
        assert_allclose(np.median(track(scale * padded)[305:335, :2], 0), vowels[1][:2], rtol=0.05)


def test_digital_silence_leaves_no_gaps():
    assert_allclose(track(np.zeros(1600)), np.tile([500, 1500, 2500], (10, 1)))
    f0, spacing, vowels = VOICES["man"]
    frames = track(np.pad(vowel(f0, spacing, vowels[1]), (0, 8000)))
    assert np.isfinite(frames).all() and np.ptp(frames[45:], axis=0).max() == 0


@given(st.integers(0, 99), st.sampled_from([4000, 8000, 44100]), st.integers(1, 5))
def test_any_sound_gives_rising_positive_formants(seed, rate, count):
    rng = np.random.default_rng(seed)
    tone = np.sin(np.arange(rng.integers(rate // 100, rate // 4)) * rng.uniform(0, 3))
    frames = track(
        0.1 * tone + rng.normal(0, 0.1 ** (1 + seed % 9), len(tone)), rate, n_formants=count
    )
    assert frames.shape[1] == count and (frames > 0).all() and (np.diff(frames) >= 0).all()


@given(st.integers(0, 999), st.integers(1, 12))
def test_poles_are_those_of_numpy(seed, order):
    filters = np.random.default_rng(seed).normal(0, 0.5, (20, order + 1))
    filters[:, 0], filters[7, 1:] = 1, 0
    poles = np.empty((20, order), complex)
    find_poles(filters, poles)
    for row in np.delete(np.arange(20), 7):
        distances = np.abs(poles[row, :, None] - np.roots(filters[row]))
        assert max(distances.min(axis=0).max(), distances.min(axis=1).max()) < 1e-4


def test_real_vowels_agree_with_praat(corpus):
    parselmouth = pytest.importorskip("parselmouth")
    close = []
    for speaker, ceiling in (("03", 5000), ("15", 5000), ("08", 5500), ("16", 5500)):
        for path in sorted(corpus(f"emodb/{speaker}").glob("*.flac"))[:4]:
            samples, rate = read_audio(path)
            theirs = parselmouth.Sound(samples.astype(float), rate).to_formant_burg(
                0.01, 5, ceiling
            )
            ours = track(samples, n_formants=2)
            levels = samples[: len(samples) // 160 * 160].reshape(-1, 160).std(axis=1)
            for frame in np.flatnonzero(levels > 0.4 * levels.max()):
                wanted = [theirs.get_value_at_time(n, (frame + 0.5) / 100) for n in (1, 2)]
                close.append(np.allclose(ours[frame], wanted, rtol=0.1))
    assert len(close) > 500 and np.mean(close) > 0.85


@pytest.mark.parametrize("bad", [{"n_formants": 6}, {"max_frequency": 5.5}, {"max_frequency": "x"}])
def test_bad_parameters_are_named(bad):
    with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
        track(np.zeros(800), **bad)

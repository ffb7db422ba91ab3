"""The estimate of where the sound is."""

from importlib.resources import files

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from skspeech import CochlearTransformer, FilterbankTransformer, MFCCTransformer, Sequences
from skspeech._core.activity import FAINT, SPEECH, true_runs
from skspeech.datasets import load_fsdd, make_spoken_digits, make_syllables
from skspeech.frontends import _detector
from skspeech.frontends._base import analysed
from skspeech.frontends._detector import LOOK_AHEAD, LOOK_BACK, Detector, design_detector
from skspeech.frontends._detector_kernel import constant_runs
from skspeech.io import read_audio

RATE = 8000
NOISE = np.random.default_rng(0).normal(size=10 * RATE).astype(np.float32)


def activity(waveforms, rate=RATE):
    return MFCCTransformer().fit_transform(Sequences(waveforms, rate)).activity


def share_with_speech(waveforms, rate=RATE):
    return np.mean([each.max() >= SPEECH for each in activity(waveforms, rate)])


@pytest.fixture(scope="module")
def digits(corpus):
    """Speakers and microphones that the detector was not trained on."""
    return list(load_fsdd(corpus("fsdd"), subset="test", load_content=False).data[:100])


def plain_logits(bands):
    """The kernel's twin, frame by frame."""

    def log(energies):
        mantissa, exponent = np.frexp(energies)
        fraction = 2 * mantissa - 1
        return (exponent - 1 + fraction + 0.3466 * fraction * (1 - fraction)) / 4

    with np.load(files("skspeech.frontends") / "_detector.npz") as saved:
        taps, entry, layers, readout = (saved[k] for k in ("taps", "entry", "layers", "readout"))
    total = bands.sum(axis=1, dtype=float)
    heard, levels = total > 0, log(bands + 1e-7 * total[:, None])
    means, units = levels.mean(axis=1), np.zeros((len(bands) + 64, bands.shape[1]))
    for t in np.flatnonzero(heard):
        past = [i for i in range(max(0, t - 47), t + 1) if heard[i]]
        extremes = log(total[past]).max() - log(total[t]), means[t] - means[past].min()
        inputs = np.r_[levels[t] - means[t], levels[t] - levels[past].mean(axis=0), extremes, 1]
        units[32 + t] = np.maximum(inputs @ entry, 0)
    rows = 32 + np.flatnonzero(heard)
    for offsets, weights in zip(taps, layers, strict=True):
        context = np.hstack([units[rows + offset] for offset in offsets])
        units[rows] += np.maximum(context @ weights[:-1] + weights[-1], 0)
    return np.where(heard[:, None], units[32:-32] @ readout[:, :-1].T + readout[:, -1], np.nan)


def test_kernel_agrees_with_its_twin(speech, instruction_set):
    samples = np.insert(speech(RATE), 9000, np.zeros(2000))
    detector = design_detector(RATE)
    logits = detector.logits(samples)
    bands = detector.framer.analyse(samples, detector.bands, 0, len(logits))[0]
    assert np.isnan(logits).any()
    np.testing.assert_allclose(logits, plain_logits(bands), atol=2e-3, rtol=1e-4)


def test_context_is_bounded_so_blocks_leave_no_trace(speech, monkeypatch):
    samples, detector = np.tile(speech(RATE), 3), design_detector(RATE)
    whole = detector.logits(samples)
    assert len(whole) > 3 * (LOOK_BACK + LOOK_AHEAD)
    monkeypatch.setattr(_detector, "_BLOCK_FRAMES", 37)
    np.testing.assert_allclose(detector.logits(samples), whole, atol=2e-3)


@pytest.mark.parametrize("rate", [11025, 16000, 44100, 48000])
def test_sample_rate_hardly_matters(speech, rate):
    expected = activity([speech(RATE)])[0]
    found = activity([soxr.resample(speech(RATE), RATE, rate)], rate)[0]
    found = np.interp(np.linspace(0, 1, len(expected)), np.linspace(0, 1, len(found)), found)
    assert 0.6 < np.mean(expected >= SPEECH) < 0.97
    assert np.mean((found >= SPEECH) == (expected >= SPEECH)) > 0.97


@pytest.mark.parametrize("gain", [1e-6, 1e-3, 30])
def test_gain_does_not_matter(speech, gain):
    expected, found = activity([speech(RATE), gain * speech(RATE)])
    assert np.mean(np.abs(found - expected) < 0.05) > 0.98


@pytest.mark.parametrize("level", [0, 1e-4, 1e-2])
def test_pauses_are_zero_and_hardly_move_the_speech(speech, level):
    sentence = speech(RATE)
    pause = level * sentence.std() * NOISE[: 3 * RATE]
    alone, padded = activity([sentence, np.r_[pause, sentence, pause[::-1]]])
    assert not padded[:285].any()
    # A noise that sets in is a sound at first, and then the background.
    assert padded[-285:].max() < SPEECH
    assert not padded[-240:].any()
    assert np.mean((padded[300:-300] >= SPEECH) == (alone >= SPEECH)) > 0.95


HARDSHIPS = {
    "as recorded": lambda x: x,
    "0.15 s": lambda x: x[max(0, np.abs(x).argmax() - 500) :][:1200],
    "clipped": lambda x: np.clip(10 * x / np.abs(x).max(), -1, 1),
    "five steps of 16 bits": lambda x: np.round(5 * x / np.abs(x).max()) / 32768,
    "5 dB above noise": lambda x: np.pad(x, 4000) + 0.56 * x.std() * NOISE[: len(x) + 8000],
    "a child's pitch": lambda x: soxr.resample(x, 1.4 * RATE, RATE),
    "reverberant": lambda x: fftconvolve(x, NOISE[:4000] * np.geomspace(0.05, 5e-5, 4000)),
}


@pytest.mark.parametrize("hardship", HARDSHIPS)
def test_single_words_are_found(digits, hardship):
    assert share_with_speech([HARDSHIPS[hardship](each) for each in digits]) >= 0.95


# A lone stop and vowel can pass for a bark or a cough.
@pytest.mark.parametrize(("make", "least"), [(make_spoken_digits, 1), (make_syllables, 0.95)])
@pytest.mark.parametrize("snr", [None, 10])
def test_synthesised_speech_is_found(make, least, snr):
    audio = make(40, snr=snr).data
    assert share_with_speech(list(audio), audio.rate) >= least
    assert all(each.any() for each in activity(list(audio), audio.rate))


@pytest.fixture(scope="module")
def commands(corpus):
    """Arabic words by speakers that the detector has not heard, at 16 kHz."""
    return [read_audio(path)[0] for path in sorted(corpus("commands").glob("dev/*/*.opus"))[::7]]


def loud_frames(samples):
    powers = np.square(samples[: len(samples) // 160 * 160]).reshape(-1, 160).sum(axis=1)
    return np.flatnonzero(powers > powers.max() / 100)


@pytest.mark.parametrize("before", ["nothing", "a louder beep", "a far louder speaker"])
def test_what_comes_before_a_command_does_not_hide_it(commands, speech, before):
    sentence = speech(16000)[:40000]
    sound = {
        "nothing": np.zeros(0),
        "a louder beep": 3 * np.sin(np.arange(4800) * 0.4),
        "a far louder speaker": 30 * sentence / np.abs(sentence).max(),
    }[before]
    found = activity([np.r_[sound, each / np.abs(each).max()] / 30 for each in commands], 16000)
    pairs = zip(found, commands, strict=True)
    shares = [np.mean(each[len(sound) // 160 + loud_frames(x)] >= SPEECH) for each, x in pairs]
    assert min(shares) > 0.3
    assert np.mean(shares) > 0.9


@pytest.mark.parametrize("child", ["0026", "0054", "0104", "1044", "1418"])
def test_children_are_heard(corpus, child):
    """These five, of 6 and 7, were left out of the detector's training."""
    audio = [
        read_audio(path)[0] for path in sorted(corpus(f"learners/train/{child}").glob("*.opus"))[:6]
    ]
    for found, samples in zip(activity(audio, 16000), audio, strict=True):
        assert np.mean(found[loud_frames(samples)] >= SPEECH) > 0.8


def test_a_final_fricative_above_the_telephone_band_is_speech(commands):
    hiss = np.diff(NOISE[:3206], 6) * np.hanning(3200) ** 0.3
    ends = [160 * loud_frames(each)[-1] for each in commands]
    words = [
        np.r_[x[:end], x.std() / 30 * hiss, x[end:] / 10]
        for x, end in zip(commands, ends, strict=True)
    ]
    found = [
        each[end // 160 :][:20] for each, end in zip(activity(words, 16000), ends, strict=True)
    ]
    assert np.mean(np.concatenate(found) >= FAINT) > 0.8


def test_noise_holds_no_speech(corpus):
    assert not np.any(activity(np.split(0.1 * NOISE, 25)))
    city = read_audio(corpus("noise/city.flac"), sample_rate=RATE)[0]
    assert share_with_speech(np.split(city[-12 * RATE :], 4)) == 0


def test_tones_and_melodies_are_sound_but_not_speech():
    time = np.arange(2400) / RATE

    def note(pitch):
        return sum(np.sin(2 * np.pi * pitch * k * time) / k for k in (1, 2, 3)) * np.hanning(2400)

    melody = np.concatenate([note(pitch) for pitch in (262, 294, 330, 262, 392, 349, 330)])
    tones = [np.sin(2 * np.pi * pitch * time) for pitch in (220, 440, 1000, 2500)]
    for each in activity([0.1 * np.pad(sound, 4000) for sound in (melody, *tones)]):
        assert 0 < each.max() < SPEECH
        assert not each[:50].any()


@pytest.mark.parametrize("front_end", [CochlearTransformer(), FilterbankTransformer()])
def test_silent_gaps_in_speech_stay_silent(speech, front_end):
    """Interrupted speech is a standard stimulus in hearing research."""
    whole = speech(RATE)[4000:20000]
    gapped = whole * (np.arange(len(whole)) % 1600 >= 400)
    levels = [
        each.mean(axis=1) for each in front_end.fit_transform(Sequences([whole, gapped], RATE))
    ]
    if isinstance(front_end, CochlearTransformer):
        levels = np.log(np.maximum(levels, 1e-30))
    late_in_gaps = slice(23, None, 20)
    assert np.median(levels[0][late_in_gaps] - levels[1][late_in_gaps]) > 1


@given(
    runs=st.lists(st.tuples(st.integers(0, 2), st.integers(1, 12)), min_size=1),
    shortest=st.integers(2, 14),
)
def test_constant_runs_agree_with_brute_force(runs, shortest):
    samples = np.repeat(*zip(*runs, strict=True)).astype(np.float32)
    every = sorted(run for value in range(3) for run in true_runs(samples == value))
    assert constant_runs(samples, shortest) == [(a, b) for a, b in every if b - a >= shortest]


@pytest.mark.parametrize(
    "front_end",
    [
        MFCCTransformer(frame_shift=0.05),
        CochlearTransformer(frame_shift=0.002),
        CochlearTransformer(smoothing="slaney"),
    ],
)
def test_activity_follows_any_frame_grid(speech, front_end):
    samples = np.pad(speech(RATE)[4000:12050], RATE)
    frames = front_end.fit_transform(Sequences([samples], RATE))
    times = front_end.frame_times(len(frames[0]))[frames.activity[0] >= SPEECH]
    np.testing.assert_allclose([times[0], times[-1]], [1, 2], atol=0.06)
    assert frames.durations[0] == len(samples) / RATE


def test_front_ends_on_several_grids_share_one_run_of_the_detector(speech, monkeypatch):
    audio = Sequences([np.pad(speech(RATE), 800)], RATE)
    front_ends = [MFCCTransformer(frame_shift=shift) for shift in (0.005, 0.01, 0.02)]
    alone = [each.fit_transform(audio).activity[0] for each in front_ends]
    runs, logits = [], Detector.logits
    monkeypatch.setattr(Detector, "logits", lambda *args: runs.append(1) or logits(*args))
    ready = analysed(audio, front_ends)
    for each, expected in zip(front_ends, alone, strict=True):
        np.testing.assert_array_equal(each.transform(ready).activity[0], expected)
    assert len(runs) == 1


def test_only_compressed_filterbanks_are_bands():
    audio = Sequences([NOISE[:800]], RATE)
    assert FilterbankTransformer().fit_transform(audio).bands
    assert not FilterbankTransformer(compression=None).fit_transform(audio).bands
    assert not MFCCTransformer().fit_transform(audio).bands

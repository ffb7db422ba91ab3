"""Untidy audio for the benchmarks. The detector was trained on none of these recordings."""

import csv
from functools import cache

import numpy as np
from common import corpus
from recognition_common import in_memory
from scipy import signal

from skspeech import Sequences
from skspeech.datasets import load_fsdd, load_sphinx
from skspeech.io import read_audio, read_ctm

RATE = 16000
SOUND_SECONDS = 0.3


@cache
def an4(subset):
    bunch = load_sphinx(corpus("an4"), subset)
    bunch.data = in_memory(bunch.data)
    return bunch


@cache
def fsdd(subset):
    bunch = load_fsdd(corpus("fsdd"), subset=subset)
    return in_memory(bunch.data[:900]), bunch.target[:900]


def changed(audio, change):
    """Each waveform through ``change(samples, rng)``."""
    rng = np.random.default_rng(0)
    return audio.with_items([change(samples, rng) for samples in audio])


def waveforms(paths):
    return in_memory(Sequences(sorted(paths), RATE))


@cache
def commands(subset):
    """One-second Arabic commands, and their names in English."""
    paths = sorted(corpus("commands").glob(f"{subset}/*/*.opus"))
    audio = Sequences(waveforms(paths), speakers=[path.stem.split("_")[0] for path in paths])
    return audio, np.array([path.parent.name for path in paths])


def children():
    """The test speakers of ``learners`` who are 7 or younger."""
    with (corpus("learners") / "speakers.csv").open() as file:
        young = {row["speaker"] for row in csv.DictReader(file) if int(row["age"]) <= 7}
    paths = corpus("learners").glob("test/*/*.opus")
    return waveforms(path for path in paths if path.parent.name in young)


def barks():
    return waveforms(corpus("sounds").glob("dog_bark/2-*"))


def beep(rng):
    """A synthesised tone of 0.5 to 3 kHz."""
    time = np.arange(int(SOUND_SECONDS * RATE)) / RATE
    return np.sin(2 * np.pi * 500 * 6 ** rng.random() * time) * signal.windows.tukey(
        len(time), 0.05
    )


def bark(clips, rng):
    """The piece round one of a clip's loudest samples."""
    clip, length = clips[rng.integers(len(clips))], int(SOUND_SECONDS * RATE)
    peak = rng.choice(np.flatnonzero(abs(clip) > 0.6 * abs(clip).max()))
    piece = np.pad(clip, length)[peak + length - length // 3 :][:length]
    return piece * signal.windows.tukey(length, 0.1)


def after_sound(samples, sound, decibels):
    """Straight after a sound whose peak is so much above the speech's."""
    gain = abs(samples).max() / abs(sound).max() * 10 ** (decibels / 20)
    room = like_its_background(samples, len(sound), np.random.default_rng(0))
    return np.r_[gain * sound + room, samples]


def rms(samples):
    return np.sqrt(np.mean(np.square(samples)))


def unseen_noise(name):
    """The second half of a recorded noise, at an rms of 1."""
    samples = read_audio(corpus("noise") / f"{name}.flac", sample_rate=RATE)[0]
    return samples[len(samples) // 2 :] / rms(samples[len(samples) // 2 :])


def stretch_of(noise, length, rng):
    """From a random start, and going back and forth if the noise is too short."""
    start = rng.integers(len(noise) - length if length < len(noise) else len(noise))
    return np.resize(np.roll(np.r_[noise, noise[::-1]], -start), length)


def like_its_background(samples, length, rng):
    """Noise with the spectrum and level of the recording's quietest tenth."""
    power = (
        np.abs(signal.stft(samples - samples.mean(), nperseg=512, boundary=None)[2][:, :-1]) ** 2
    )
    totals = power.sum(axis=0)
    spectrum = np.sqrt(power[:, totals <= np.quantile(totals, 0.1)].mean(axis=1))
    white = np.fft.rfft(rng.normal(size=length))
    white *= np.interp(np.linspace(0, 256, len(white)), np.arange(257), spectrum)
    # The transform divides by the window's sum, which leaves 1.5 / 512 of the power in a bin.
    return np.fft.irfft(white, length) * np.sqrt(512 / 1.5) + samples.mean()


def with_dropout(samples, rate):
    """With 50 ms of zeros in the middle."""
    samples, reach = samples.copy(), rate // 40
    samples[len(samples) // 2 - reach : len(samples) // 2 + reach] = 0
    return samples


def among(clips, snr, samples, rng, seconds=4):
    """With pieces of these clips on each side, so many dB under the speech, over its background."""

    def side():
        clip = stretch_of(clips[rng.integers(len(clips))], seconds * RATE, rng)
        gain = rms(samples) / (rms(clip) + 1e-9) * 10 ** (-snr / 20)
        return gain * clip + like_its_background(samples, len(clip), rng)

    return np.r_[side(), samples, side()]


def birdcall(kind, rng):
    """A second of synthesised chirps, whose pitch depends on the kind, from 0 to 3."""
    time = np.arange(int(rng.uniform(0.05, 0.09) * RATE)) / RATE
    start, end = (4200 + 700 * kind) * rng.uniform(0.97, 1.03) * np.array([0.95, 1.05])
    chirp = signal.chirp(time, start, time[-1], end) * np.hanning(len(time))
    return np.resize(np.pad(chirp, (0, rng.integers(1500, 3000))), RATE)


def an4_words():
    """Each utterance's words, with their model-labelled times."""
    spans = read_ctm(corpus("an4") / "words.ctm.gz")
    return {name: [span for span in each if span.label != "SIL"] for name, each in spans.items()}


def recorded_pauses(an4_test):
    """What comes before an utterance's first word, less 0.1 s, if 0.3 s or more remain."""
    words = an4_words()
    starts = [words[name][0].start - 0.1 if name in words else 0 for name in an4_test.ids]
    return [x[: int(end * RATE)] for x, end in zip(an4_test, starts, strict=True) if end >= 0.3]


def melody(rng):
    """Eight notes of 0.2 to 0.5 s, with up to six harmonics."""
    time, n_harmonics = np.arange(int(rng.uniform(0.2, 0.5) * RATE)) / RATE, rng.integers(1, 7)
    course = signal.windows.tukey(len(time), rng.random()) * np.exp(-rng.choice([0, 4]) * time)
    return 0.1 * np.concatenate(
        [
            course
            * sum(np.sin(2 * np.pi * k * pitch * time) / k for k in range(1, n_harmonics + 1))
            for pitch in 220 * 2 ** (rng.integers(0, 20, 8) / 12)
        ]
    )


def without_speech(an4_test):
    """Lists of waveforms, by name."""
    rng, time = np.random.default_rng(0), np.arange(RATE) / RATE
    levels = np.geomspace(1e-4, 0.1, 40)
    noises = {name: unseen_noise(name) for name in ("cafe", "city")}
    clips = sorted(corpus("sounds").glob("*/2-*"))
    return {
        "Recorded pauses": recorded_pauses(an4_test),
        "0.4 s of white noise": [level * rng.normal(size=6400) for level in levels],
        **{
            f"3 s of {name} noise": [level * stretch_of(noise, 3 * RATE, rng) for level in levels]
            for name, noise in noises.items()
        },
        "ESC-10 test clips": [read_audio(path, sample_rate=RATE)[0] for path in clips],
        "Tones": [0.1 * np.sin(2 * np.pi * pitch * time) for pitch in np.geomspace(100, 4000, 40)],
        "Melodies": [melody(rng) for _ in range(40)],
    }

"""Untidy audio for the benchmarks. The detector was trained on none of these recordings."""

import numpy as np
from common import corpus
from scipy import signal

from skspeech.io import read_audio, read_ctm

RATE = 16000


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

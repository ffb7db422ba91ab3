"""Reading and resampling audio files, beside soundfile, soxr and SciPy."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from common import best_times, corpus, print_table, run_parts
from scipy.signal import resample_poly

from skspeech import Sequences
from skspeech.io import AudioSegment, read_audio


def speech(seconds, rate):
    """Real speech, repeated to this length."""
    files = sorted(corpus("emodb").glob("03/*.flac"))[:20]
    joined = np.concatenate([read_audio(file)[0] for file in files])
    return np.resize(0.5 * soxr.resample(joined, 16000, rate), seconds * rate)


def write(path, samples, rate):
    with soundfile.SoundFile(path, "w", rate, samples[0].size) as file:
        for start in range(0, len(samples), rate):  # the encoders cannot take it all at once
            file.write(samples[start : start + rate])


def files():
    """Milliseconds to read, as a ratio to soundfile.read of float32, which mixes nothing down."""

    def row(name, paths):
        times = best_times(
            {
                "ours": lambda: [read_audio(path) for path in paths],
                "peer": lambda: [soundfile.read(path, dtype="float32") for path in paths],
            },
            repeats=5,
        )
        ours, peer = times.values()
        return name, f"{1e3 * ours:.0f}", f"{1e3 * peer:.0f}", f"{ours / peer:.2f}"

    mono = speech(60, 48000)
    with tempfile.TemporaryDirectory() as folder:
        inputs = {}
        for suffix in ("wav", "flac", "mp3"):
            write(path := Path(folder, f"a.{suffix}"), np.c_[mono, np.roll(mono, 9)], 48000)
            inputs[f"a minute of 48 kHz stereo, {suffix.upper()}"] = [path]
        inputs["300 FSDD digits, WAV"] = sorted(corpus("fsdd").glob("*/*.wav"))[:300]
        inputs["50 Common Voice clips, MP3"] = sorted(corpus("persian").glob("*/*.mp3"))[:50]
        print_table(["Files", "skspeech", "soundfile", "Ratio"], map(row, inputs, inputs.values()))


def resampling():
    """Milliseconds to take a minute to 16 kHz, beside SciPy with its default, shorter filter."""

    def row(rate):
        samples = speech(60, rate)
        times = best_times(
            {
                "ours": lambda: Sequences([(samples, rate)], 16000)[0],
                "peer": partial(resample_poly, samples, 16000, rate),
            }
        )
        ours, peer = times.values()
        return rate, f"{1e3 * ours:.0f}", f"{1e3 * peer:.0f}", f"{peer / ours:.1f}"

    print_table(
        ["From, Hz", "skspeech", "resample_poly", "Times as fast"], map(row, (44100, 48000))
    )


def segments():
    """Seconds to read all the 3 s segments of one MP3 file, in random order, from a cold start."""

    def row(minutes, folder):
        write(path := Path(folder, f"{minutes}.mp3"), speech(60 * minutes, 16000), 16000)
        starts = np.random.default_rng(0).permutation(np.arange(0, 60 * minutes, 3))
        X = Sequences([AudioSegment(path, start, start + 3) for start in starts])
        return minutes, len(X), f"{best_times({'ours': lambda: X.lengths}, 1)['ours']:.3f}"

    with tempfile.TemporaryDirectory() as folder:
        print_table(["Minutes", "Segments", "Seconds"], [row(each, folder) for each in (2, 20)])


if __name__ == "__main__":
    run_parts(__doc__, files, resampling, segments)

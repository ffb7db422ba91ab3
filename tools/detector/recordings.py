"""The recordings that the detector learns from, with model-made labels of their speech.

Only training speakers, the sound clips for tuning and the first halves of the noises are read.
"""

import csv

import numpy as np
import silero_vad
import torch
from scipy import ndimage
from synthesis import RATE

from skspeech.datasets import make_spoken_digits, make_syllables
from skspeech.frontends._detector import FRAME_RATE, design_detector
from skspeech.io import read_audio

HOP = RATE // FRAME_RATE
EMODB_SPEAKERS = ("03", "08", "09", "10", "13")
# Training speakers who are left for development.
HELD_OUT_CHILDREN = ("0026", "0054", "0104", "1044", "1418")
STEADY_CLASSES = ("rain", "sea_waves", "helicopter", "fire_crackling", "chainsaw")


def read_recordings(data):
    """By corpus, a list of waveforms; those of speech come with the frames that hold it."""

    def read(paths):
        return [read_audio(path, sample_rate=RATE)[0] for path in sorted(paths)]

    with (data / "persian/train.tsv").open(encoding="utf-8") as file:
        by_speaker = {}
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            by_speaker.setdefault(row["client_id"], []).append(data / "persian/clips" / row["path"])
    an4 = (data / "an4/etc/an4_train.fileids").read_text().split()
    sounds = sorted(data.glob("sounds/*/1-*.ogg"))
    noises = [*data.glob("noise/*.flac"), *data.glob("household/*.opus")]
    learners = data.glob("learners/train/*/*.opus")
    voices = {"n_speakers": 40, "sample_rate": RATE, "snr": None, "random_state": 12345}
    speech = {
        "an4": read(data / "an4/wav" / f"{name}.flac" for name in an4),
        "librispeech": read(sorted(data.glob("librispeech/train/*/*/*.opus"))[::5]),
        "persian": read(path for paths in by_speaker.values() for path in paths[:40]),
        "emodb": read(
            path for name in EMODB_SPEAKERS for path in data.glob(f"emodb/{name}/*.flac")
        ),
        "learners": read(path for path in learners if path.parent.name not in HELD_OUT_CHILDREN),
        "commands": read(data.glob("commands/train/*/*.opus")),
        "wake_words": read(data.glob("wake_words/dev/*/*.opus")),
        "synthesised": [
            *make_spoken_digits(120, n_words=(1, 3), **voices).data,
            *make_syllables(120, **voices).data,
        ],
    }
    teacher = silero_vad.load_silero_vad(onnx=True)
    return {
        **{name: [(x, speech_frames(x, teacher)) for x in each] for name, each in speech.items()},
        "noises": [each[: len(each) // 2] for each in read(noises)],
        "steady": read(path for path in sounds if path.parent.name in STEADY_CLASSES),
        "events": read(path for path in sounds if path.parent.name not in STEADY_CLASSES),
        "rooms": [each[np.abs(each).argmax() :] for each in read(data.glob("rooms/*.flac"))],
    }


def levels(samples):
    """Each frame's level in dB in four parts of the spectrum, with rumble left out."""
    detector = design_detector(RATE)
    samples = np.ascontiguousarray(samples, np.float32)
    bands = detector.framer.analyse(samples, detector.bands, 0, len(samples) // HOP)[0]
    weighted = bands * np.geomspace(1, 30, bands.shape[1], dtype=np.float32)
    return 10 * np.log10(np.add.reduceat(weighted, [1, 12, 24, 36], axis=1) + 1e-12)


def speech_frames(samples, teacher):
    """Where a recording rises above its floor, and silero-vad hears speech near by.

    The level gives exact edges, also of a weak fricative. The teacher leaves out clicks.
    """
    level = levels(samples)
    peak = ndimage.median_filter(level.max(axis=1), 5).max()
    floors = np.quantile(level[level.max(axis=1) > peak - 90], 0.08, axis=0)
    is_loud = (level > np.clip(floors + 10, peak - 42, peak - 15)).any(axis=1)
    scaled = torch.tensor(samples * (0.5 / np.abs(samples).max()))
    heard = teacher.audio_forward(scaled[None], RATE)[0].numpy()
    heard = np.interp(np.arange(len(level)) * HOP / 512, np.arange(len(heard)), heard) > 0.4
    if not (heard & is_loud).any():  # the teacher misses some words too
        heard = ndimage.binary_opening(level.max(axis=1) > peak - 20, np.ones(3))
    runs, _ = ndimage.label(is_loud)
    is_speech = np.isin(runs, runs[heard]) & is_loud & ndimage.binary_dilation(heard, np.ones(21))
    return ndimage.binary_closing(np.pad(is_speech, 9), np.ones(9))[9:-9]

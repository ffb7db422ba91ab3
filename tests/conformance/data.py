"""A tiny synthetic language: three words, each a pair of tones, between silences."""

import numpy as np

from skspeech import Sequences

SAMPLE_RATE = 8000
FRAME_RATE = 100
N_FEATURES = 6
N_UTTERANCES = 24
WORDS = ("low", "mid", "high")
SILENCE = 0


def make_corpus(takes, y, seed=0):
    """Return ``Sequences`` of audio or frames, and the targets of kind ``y``."""
    rng = np.random.RandomState(seed)
    sentences = [[WORDS[index % 3]] for index in range(N_UTTERANCES)]
    if y == "transcripts":
        sentences = [[*words, *map(str, rng.choice(WORDS, rng.randint(3)))] for words in sentences]
    sounds = [_sound_per_frame(words, rng) for words in sentences]
    render = {"audio": _audio, "frames": _frames, "scores": _scores}[takes]
    X = Sequences(
        [render(sound, rng) for sound in sounds],
        SAMPLE_RATE if takes == "audio" else FRAME_RATE,
        ids=[f"utt-{index:02}" for index in range(N_UTTERANCES)],
        speakers=[f"speaker-{index // 6}" for index in range(N_UTTERANCES)],
    )
    targets = {
        None: None,
        "labels": np.array([words[0] for words in sentences]),
        "transcripts": np.array([" ".join(words) for words in sentences]),
        "frame_labels": sounds,
        "values": np.array([float(WORDS.index(words[0])) for words in sentences]),
        "frames": [_frames(sound, rng) for sound in sounds],
    }
    return X, targets[y]


def _sound_per_frame(words, rng):
    sounds = [SILENCE]
    for word in words:
        sounds += [2 * WORDS.index(word) + 1, 2 * WORDS.index(word) + 2, SILENCE]
    return np.repeat(sounds, rng.randint(7, 13, len(sounds)))


def _frames(sound, rng):
    means = 3 * np.eye(N_FEATURES + 1)[:, 1:]
    return means[sound] + 0.3 * rng.randn(len(sound), N_FEATURES)


def _scores(sound, rng):
    """A CTC network's logits, with silence as the blank."""
    return 9 * np.eye(N_FEATURES + 1)[sound] + 0.3 * rng.randn(len(sound), N_FEATURES + 1)


def _audio(sound, rng):
    per_sample = np.repeat(sound, SAMPLE_RATE // FRAME_RATE)
    phase = 2 * np.pi * np.cumsum(450 * per_sample) / SAMPLE_RATE
    return 0.2 * np.sin(phase) * (per_sample != SILENCE) + 0.002 * rng.randn(len(phase))

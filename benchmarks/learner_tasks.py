"""Tables of real speech features, on which EFuNN and BCM meet scikit-learn's estimators.

A task is rows, labels and the groups that folds keep apart. Each is kept in build/learners.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import corpus, stage
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from skspeech import (
    Deltas,
    FilterbankTransformer,
    FrameStacker,
    MFCCTransformer,
    PretrainedTransformer,
    Sequences,
    TimePooling,
)
from skspeech.datasets import (
    load_audio_folder,
    load_fsdd,
    load_librispeech,
    load_sphinx,
    load_transcribed_folder,
)
from skspeech.io import read_ctm

WORK = Path("build", "learners")
# An SVC's time grows with the square of the rows.
N_FRAMES = 8000


def vowels():
    table = pd.read_csv(corpus("vowels/peterson_barney.csv"))
    hertz = table[["f0", "f1", "f2", "f3"]].to_numpy(float)
    return np.log(hertz), np.array(table.vowel, str), table.speaker.to_numpy()


def emotions():
    table = pd.read_csv(corpus("emodb/recordings.csv"))
    audio = Sequences([corpus("emodb") / path for path in table.path])
    return audio, np.array(table.emotion, str), table.speaker.to_numpy()


def commands():
    load = partial(load_audio_folder, speaker_pattern=r"(\d+)_")
    words = load(corpus("commands/train"))
    return words.data, words.target, words.speakers


def digits():
    words = load_fsdd(corpus("fsdd"))
    return words.data, words.target, words.speakers


def wake_words():
    parts = [load_audio_folder(corpus("wake_words") / name) for name in ("dev", "test")]
    audio = Sequences([each for part in parts for each in part.data], parts[0].data.rate)
    groups = np.repeat([0, 1], [len(part.target) for part in parts])
    return audio, np.concatenate([part.target for part in parts]), groups


def speakers():
    speech = load_transcribed_folder(corpus("learners/train"))
    return speech.data, speech.speakers, np.arange(len(speech.speakers))


def pooled(recordings, *steps):
    audio, y, groups = recordings()
    return make_pipeline(*steps).fit_transform(audio), y, groups


def egemaps(recordings):
    import opensmile

    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)
    audio, y, groups = recordings()
    return np.array([smile(samples, 16000).ravel() for samples in audio]), y, groups


def phone_frames(speech, alignments, front_end):
    """The frames of the aligned utterances end to end, with the phone and the speaker of each."""
    phones = read_ctm(corpus(alignments))
    aligned = np.isin(speech.ids, list(phones))
    frames, labels = front_end.fit_transform(speech.data[aligned]), []
    for utterance, name in zip(frames, speech.ids[aligned], strict=True):
        times = (np.arange(len(utterance)) + 0.5) / frames.rate
        index = np.searchsorted([span.start for span in phones[name][1:]], times, side="right")
        labels.append(np.array([span.label for span in phones[name]])[index])
    groups = np.repeat(speech.speakers[aligned], list(map(len, labels)))
    return np.concatenate(list(frames)), np.concatenate(labels), groups


def some_frames(load, name, subset, *steps):
    task = phone_frames(load(corpus(name), subset), f"{name}/phones.ctm.gz", make_pipeline(*steps))
    chosen = np.random.RandomState(0).permutation(len(task[1]))[:N_FRAMES]
    return tuple(each[chosen] for each in task)


CEPSTRA = MFCCTransformer(), TimePooling()
MOMENTS = MFCCTransformer(), Deltas(), TimePooling(1, statistics=["mean", "std"])
WHISPER = PretrainedTransformer("openai/whisper-tiny"), TimePooling(1)
BANDS = FilterbankTransformer(), TimePooling(20)
AN4 = some_frames, load_sphinx, "an4", "train"
LIBRISPEECH = some_frames, load_librispeech, "librispeech", "test"

TUNED_ON = {
    "Vowels, formants": vowels,
    "Phones, MFCC frames": partial(*AN4, MFCCTransformer(), Deltas()),
    "Phones, stacked bands": partial(*AN4, FilterbankTransformer(), FrameStacker(5, dilation=2)),
    "Emotions, MFCC": partial(pooled, emotions, *MOMENTS),
    "Emotions, eGeMAPS": partial(egemaps, emotions),
    "Emotions, Whisper": partial(pooled, emotions, *WHISPER),
    "Digits, MFCC": partial(pooled, digits, *CEPSTRA),
    "Commands, MFCC": partial(pooled, commands, *CEPSTRA),
    "Commands, bands": partial(pooled, commands, *BANDS),
    "Commands, Whisper": partial(pooled, commands, *WHISPER),
}
CHECKED_ON = {
    "Wake words, MFCC": partial(pooled, wake_words, *CEPSTRA),
    "Speakers, MFCC": partial(pooled, speakers, *MOMENTS),
    "Read phones, MFCC frames": partial(*LIBRISPEECH, MFCCTransformer(), Deltas()),
}
TASKS = TUNED_ON | CHECKED_ON


def load_task(name, work=WORK):
    """The rows in random order, their labels, and up to five folds."""
    X, y, groups = stage(work, name.replace(", ", "-").replace(" ", "_"), TASKS[name])[0]
    order = np.random.RandomState(0).permutation(len(y))
    folds = GroupKFold(min(5, len(set(groups)))).split(X, y, groups[order])
    return X[order], y[order], list(folds)

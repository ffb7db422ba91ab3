"""What the network benchmarks share: folds, and the tokens of each task."""

import csv

import numpy as np
from common import corpus
from joblib import Parallel, delayed
from sklearn.model_selection import GroupKFold
from sklearn.utils import Bunch

from skspeech import Sequences
from skspeech.datasets import cut_tokens, load_fsdd, load_librispeech, load_sphinx
from skspeech.io import read_ctm

# Short common words, by their phones.
WORDS = [
    "DH AE T",
    "W AH Z",
    "HH IH Z",
    "HH AE D",
    "W IH DH",
    "N AA T",
    "B AH T",
    "W IH CH",
    "DH IH S",
    "HH IH M",
    "HH AE V",
    "F ER M",
    "S EH D",
    "W EH N",
    "W AH N",
    "W UH D",
    "DH EH R",
    "S AH M",
    "DH EH M",
    "DH EH N",
    "W IH L",
    "W AH T",
]


def in_parallel(function, items):
    """``function`` of each item, in a process for each core."""
    return Parallel(n_jobs=-1)(map(delayed(function), items))


def spread(values):
    """Mean and standard deviation."""
    return f"{np.mean(values):.1f} ± {np.std(values, ddof=1):.1f}"


def speaker_folds(speakers, n_folds=3):
    """Training and test indices with no speaker in common."""
    return list(GroupKFold(n_folds).split(speakers, groups=speakers))


def fsdd_frames(front_end):
    """FSDD, with frames in place of its audio."""
    digits = load_fsdd(corpus("fsdd/recordings"))
    digits.data = front_end.fit_transform(digits.data)
    return digits


def an4_frames(front_end):
    """The frames of all 84 speakers of AN4, and the spans of their words by utterance."""
    train, test = (load_sphinx(corpus("an4"), subset).data for subset in ("train", "test"))
    return front_end.fit_transform(train + test), read_ctm(corpus("an4/words.ctm.gz"))


def an4_letters(front_end):
    """Every spoken letter of AN4, whole."""
    return cut_tokens(*an4_frames(front_end), list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"))


def librispeech_words():
    """The audio of every run of phones in LibriSpeech that spells one of WORDS, and 40 ms more."""
    audio = load_librispeech(corpus("librispeech"), "train").data
    spans = {
        name: [
            run[0]._replace(label=word, start=max(run[0].start - 0.04, 0), end=run[-1].end + 0.04)
            for run in zip(phones, phones[1:], phones[2:], strict=False)
            if (word := " ".join(phone.label for phone in run)) in WORDS
        ]
        for name, phones in read_ctm(corpus("librispeech/phones.ctm.gz")).items()
    }
    return cut_tokens(audio[np.isin(audio.ids, list(spans))], spans, WORDS)


def emotions():
    """The audio of emodb, with the emotions as the target."""
    with corpus("emodb/recordings.csv").open() as file:
        rows = list(csv.DictReader(file))
    speakers = np.array([row["speaker"] for row in rows])
    audio = Sequences([corpus("emodb") / row["path"] for row in rows], speakers=speakers)
    return Bunch(data=audio, target=np.array([row["emotion"] for row in rows]), speakers=speakers)

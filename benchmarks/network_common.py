"""What the network benchmarks share: folds, FSDD's frames and AN4's letters."""

import numpy as np
from common import corpus
from joblib import Parallel, delayed
from sklearn.model_selection import GroupKFold

from skspeech.datasets import cut_tokens, load_fsdd, load_sphinx
from skspeech.io import read_ctm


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

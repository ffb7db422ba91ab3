"""Whether the TDNN's distortion hides a class that is a level or a microphone's tilt."""

import numpy as np
from common import corpus, print_table, run_parts
from scipy.signal import lfilter

from skspeech import MFCCTransformer, TDNNClassifier
from skspeech.datasets import load_fsdd

CHANGES = {
    "3 dB quieter": lambda samples: samples * 10 ** (-3 / 20),
    "6 dB quieter": lambda samples: samples * 10 ** (-6 / 20),
    "a microphone's tilt": lambda samples: peak_normalised(lfilter([1, -0.6], 1, samples)),
}


def peak_normalised(samples):
    return 0.5 * samples / np.abs(samples).max()


def changed_digits(change):
    """MFCCs of FSDD's first 20 takes, half of them changed; which; and a mask for training."""
    digits = load_fsdd(corpus("fsdd/recordings"))
    audio, takes = digits.data[digits.takes < 20], digits.takes[digits.takes < 20]
    y = np.random.default_rng(0).permutation(len(audio)) % 2
    level = map(peak_normalised, audio)
    items = [change(each) if changed else each for each, changed in zip(level, y, strict=True)]
    return MFCCTransformer().fit_transform(audio.with_items(items)), y, takes < 10


def level_and_tilt():
    """Accuracy in % at telling changed digits from unchanged ones; 600 to train, 600 to test."""

    def rows():
        for name, change in CHANGES.items():
            X, y, train = changed_digits(change)
            nets = TDNNClassifier(random_state=0), TDNNClassifier(distortion=0, random_state=0)
            scores = (net.fit(X[train], y[train]).score(X[~train], y[~train]) for net in nets)
            yield name, *(f"{100 * score:.1f}" for score in scores)

    print_table(["The class", "`TDNNClassifier()`", "`distortion=0`"], rows())


if __name__ == "__main__":
    run_parts(__doc__, level_and_tilt)

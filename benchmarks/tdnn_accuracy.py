"""The default TDNNClassifier on FSDD, on little and much data, and beside the plain network."""

import time

import numpy as np
from common import corpus, print_table, run_parts
from network_common import (
    an4_frames,
    an4_letters,
    emotions,
    fsdd_frames,
    in_parallel,
    librispeech_words,
    speaker_folds,
    spread,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skspeech import (
    CochlearTransformer,
    FilterbankTransformer,
    MFCCTransformer,
    TDNNClassifier,
    TimePooling,
)
from skspeech.datasets import cut_tokens, load_audio_folder
from skspeech.io import read_ctm


def fit_and_score(model, X, y, train, test):
    """Accuracy in percent, and the CPU seconds of the fit."""
    start = time.process_time()
    model.fit(X[train], y[train])
    seconds = time.process_time() - start
    return 100 * model.score(X[test], y[test]), seconds


def on_fsdd(front_end):
    digits, net = fsdd_frames(front_end), TDNNClassifier(random_state=0)
    names = np.unique(digits.speakers)
    tests = [digits.speakers == name for name in names] + [digits.takes < 5]
    results = in_parallel(
        lambda test: fit_and_score(net, digits.data, digits.target, ~test, test), tests
    )
    (*unseen, official), seconds = np.transpose(results)
    row = [f"{each:.1f}" for each in (*unseen, np.mean(unseen), official, seconds.mean())]
    print_table([*names, "Mean", "Official split", "Fit, s"], [row])


def mfcc():
    """FSDD accuracy in percent from MFCCs: each speaker left out, and the official split."""
    on_fsdd(MFCCTransformer())


def cochlea():
    """The same from the raw cochleagram."""
    on_fsdd(CochlearTransformer())


def commands():
    """Accuracy on the test speakers of the twenty Arabic commands, from a filterbank."""
    train, test = (load_audio_folder(corpus("commands") / each) for each in ("train", "test"))
    X = FilterbankTransformer(n_bands=40).fit_transform(train.data + test.data)
    y, is_train = np.append(train.target, test.target), np.arange(len(X)) < len(train.data)
    nets = (TDNNClassifier(random_state=seed) for seed in range(3))
    right, seconds = np.transpose([fit_and_score(net, X, y, is_train, ~is_train) for net in nets])
    print_table(["Accuracy", "Fit, s"], [[spread(right), f"{seconds.mean():.0f}"]])


def sizes():
    """Accuracy on the phones of unseen AN4 speakers, from MFCCs, by number of training tokens."""
    frames, _ = an4_frames(MFCCTransformer())
    spans = read_ctm(corpus("an4/phones.ctm.gz"))
    phones = {span.label for each in spans.values() for span in each if span.label.isalpha()}
    tokens = cut_tokens(frames, spans, sorted(phones - {"SIL"}))
    train, test = speaker_folds(tokens.speakers)[0]
    train = np.random.default_rng(0).permutation(train)
    rival = make_pipeline(TimePooling(3), StandardScaler(), SVC(C=10))

    def rows():
        for size in (100, 1000, 10_000):
            split = tokens.data, tokens.target, train[:size], test
            results = (
                *fit_and_score(TDNNClassifier(random_state=0), *split),
                fit_and_score(rival, *split)[0],
            )
            yield len(train[:size]), *(f"{each:.1f}" for each in results)

    print_table(["Tokens", "TDNN", "Fit, s", "Segment means and an SVM"], rows())


def blocks():
    """Accuracy on unseen speakers, and CPU seconds of a fit, with residual blocks and without."""
    words, moods, letters = librispeech_words(), emotions(), an4_letters(MFCCTransformer())
    tasks = {
        "letters, MFCCs": (letters.data, letters, 1),
        "words, MFCCs": (MFCCTransformer().fit_transform(words.data), words, 1),
        "words, 40 bands": (FilterbankTransformer(n_bands=40).fit_transform(words.data), words, 1),
        "emotions, MFCCs": (MFCCTransformer().fit_transform(moods.data), moods, 5),
    }

    def rows():
        for name, (X, task, n_folds) in tasks.items():
            folds, cells = speaker_folds(task.speakers, max(n_folds, 3))[:n_folds], []
            for n_blocks in ("auto", 0):
                net = TDNNClassifier(n_blocks=n_blocks, random_state=0)
                results = [fit_and_score(net, X, task.target, *fold) for fold in folds]
                cells += [f"{each:.1f}" for each in np.mean(results, axis=0)]
            yield name, len(X), *cells

    print_table(["Task", "Tokens", "Default", "Fit, s", "n_blocks=0", "Fit, s"], rows())


def pytorch():
    """Accuracy on AN4's letters after 10 epochs, trained by the engine and on PyTorch's CPU."""
    import torch

    torch.set_num_threads(1)
    letters = an4_letters(MFCCTransformer())

    def rows():
        for device in (None, "cpu"):
            TDNNClassifier(max_iter=1, device=device).fit(letters.data[:99], letters.target[:99])
            net = TDNNClassifier(max_iter=10, device=device, random_state=0)
            folds = speaker_folds(letters.speakers)
            right, seconds = zip(
                *(fit_and_score(net, letters.data, letters.target, *fold) for fold in folds),
                strict=True,
            )
            yield device, spread(right), f"{np.mean(seconds):.1f}"

    print_table(["device", "Accuracy", "Fit, s"], rows())


if __name__ == "__main__":
    run_parts(__doc__, mfcc, cochlea, commands, sizes, blocks, pytorch)

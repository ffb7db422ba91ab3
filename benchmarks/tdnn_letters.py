"""Shift invariance and the three losses, on letters of AN4 that differ in their first sound."""

from functools import cache

import numpy as np
from common import corpus, print_table, run_parts
from network_common import an4_frames, speaker_folds, spread
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline

from skspeech import (
    CMVN,
    Cepstra,
    Deltas,
    FilterbankTransformer,
    FrameGMMClassifier,
    FrameMLPClassifier,
    HybridHMMClassifier,
    TDNNClassifier,
    TimePooling,
)
from skspeech.datasets import cut_tokens
from skspeech.io import read_ctm

LOSSES = ("cross_entropy", "squared_error", "cfm")


@cache
def frames_and_vowels():
    """Sixteen mel bands, and each IY's span under the name of the word that it is in."""
    frames, words = an4_frames(make_pipeline(FilterbankTransformer(n_bands=16), CMVN()))
    vowels = {
        name: [
            phone._replace(label=word.label)
            for phone in phones
            if phone.label == "IY"
            for word in words[name]
            if word.start <= (phone.start + phone.end) / 2 < word.end
        ]
        for name, phones in read_ctm(corpus("an4/phones.ctm.gz")).items()
    }
    return frames, vowels


def compare(letters, extra):
    aligned, early, late = (
        cut_tokens(*frames_and_vowels(), list(letters), window=(shift - 0.08, shift + 0.07))
        for shift in (0, -0.03, 0.03)
    )
    y, scores = aligned.target, {}
    print(f"{len(y)} tokens\n")

    def record(name, predict, test):
        right = [
            100 * np.mean(predict(each.data[test]) == y[test]) for each in (aligned, early, late)
        ]
        scores.setdefault(name, []).append([right[0], np.mean(right[1:])])

    for seed, (train, test) in enumerate(speaker_folds(aligned.speakers)):
        dense = make_pipeline(TimePooling(None), FrameMLPClassifier(random_state=seed))
        plain = TDNNClassifier(n_blocks=0, distortion=0, max_iter=30, random_state=seed)
        rivals = {"Fully connected": dense, **extra(seed), "TDNN, no distortion": plain}
        for name, model in rivals.items():
            record(name, model.fit(aligned.data[train], y[train]).predict, test)
        nets = [(loss, TDNNClassifier(n_blocks=0, loss=loss, random_state=seed)) for loss in LOSSES]
        vote = VotingClassifier(nets, voting="soft", n_jobs=-1).fit(aligned.data[train], y[train])
        for loss, net in vote.named_estimators_.items():
            record(
                f"TDNN, {loss}", lambda X, net=net, vote=vote: vote.classes_[net.predict(X)], test
            )
        record("TDNN, vote of the three", vote.predict, test)
    rows = [(name, *map(spread, np.transpose(runs))) for name, runs in scores.items()]
    print_table(["Network", "Aligned", "Shifted by 30 ms"], rows)


def gaussian_hmm():
    """The lecture's rival, given the cepstra and deltas that suit it. It uses no random numbers."""
    hmm = HybridHMMClassifier(FrameGMMClassifier(4), n_realignments=0, validation_fraction=0)
    return make_pipeline(Cepstra(), Deltas(), hmm)


def bdg():
    """Percent right on 150 ms around the vowel onset of B, D and G, over three speaker folds."""

    def waibel(seed):
        net = TDNNClassifier(
            (8, 3),
            context=(3, 5),
            dilation=1,
            activation="logistic",
            pooling="integrate",
            loss="squared_error",
            distortion=0,
            dropout=0,
            learning_rate_init=0.02,
            random_state=seed,
        )
        return {"Gaussian HMM": gaussian_hmm(), "Waibel's 521 weights": net}

    compare("BDG", waibel)


if __name__ == "__main__":
    run_parts(__doc__, bdg)

"""Each variant of the networks against its default, on real speech.

Figures are error rates in percent: mean and standard deviation over three runs, each with another
seed and, where speakers are held out, another third of them. The change is paired by run.
"""

import time

import numpy as np
from common import corpus, print_table, run_parts
from network_common import an4_letters, fsdd_frames, in_parallel, speaker_folds, spread
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skspeech import (
    AddNoise,
    CochlearTransformer,
    Deltas,
    FrameMapper,
    FrameMLPClassifier,
    FrameRNNClassifier,
    GammaMLPClassifier,
    HybridHMMClassifier,
    MetaPiClassifier,
    MFCCTransformer,
    ModularTDNNClassifier,
    MultiStateTDNNClassifier,
    PredictiveNetwork,
    TDNNClassifier,
)
from skspeech.datasets import cut_tokens, load_fsdd, load_librispeech
from skspeech.io import read_ctm

SEEDS = range(3)
VOWELS = ["AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW"]


class Results:
    """One run's errors and training times by system. The first system is the one compared with."""

    def __init__(self):
        self.errors, self.seconds = {}, {}

    def add(self, name, predicted, truth):
        self.errors[name] = 100 * np.mean(predicted != truth)

    def run(self, name, model, X, y, train, test):
        start = time.process_time()
        model.fit(X[train], y[train])
        self.seconds[name] = time.process_time() - start
        self.add(name, model.predict(X[test]), y[test])


def compare(run):
    """Call ``run(results, seed)`` for each seed, and print the table."""

    def one_run(seed):
        results = Results()
        run(results, seed)
        return results

    runs = in_parallel(one_run, SEEDS)
    errors = {name: np.array([each.errors[name] for each in runs]) for name in runs[0].errors}
    base = next(iter(errors.values()))
    rows = [
        (
            name,
            spread(values),
            "" if values is base else spread(values - base),
            f"{np.mean([each.seconds[name] for each in runs]):.1f}"
            if name in runs[0].seconds
            else "",
        )
        for name, values in errors.items()
    ]
    print_table(["System", "Errors", "Change", "Fit, s"], rows)


def on_unseen_speakers(tokens, models, training_mask=None):
    def run(results, seed):
        train, test = speaker_folds(tokens.speakers)[seed]
        if training_mask is not None:
            train = train[training_mask[train]]
        for name, model in models.items():
            model.set_params(random_state=seed)
            results.run(name, model, tokens.data, tokens.target, train, test)

    compare(run)


def modular():
    """Stops before vowels from LibriSpeech's training speakers: b d g and p t k, 150 ms each."""
    groups = [["B", "D", "G"], ["P", "T", "K"]]
    tokens = cut_tokens(
        load_librispeech(corpus("librispeech"), "train").data[:400],
        read_ctm(corpus("librispeech/phones.ctm.gz")),
        groups[0] + groups[1],
        followed_by=VOWELS,
        anchor="end",
        window=(-0.1, 0.05),
        front_end=MFCCTransformer(),
    )
    X, y = tokens.data, tokens.target
    print(f"{len(y)} tokens\n")

    def run(results, seed):
        train, test = speaker_folds(tokens.speakers)[seed]
        net = TDNNClassifier(n_blocks=0, random_state=seed)
        results.run("One net from scratch", clone(net), X, y, train, test)
        parts = [train[np.isin(y[train], group)] for group in groups]
        modules = [clone(net).fit(X[part], y[part]) for part in parts]
        outputs = np.hstack([module.predict_proba(X[test]) for module in modules])
        labels = np.concatenate([module.classes_ for module in modules])
        results.add("Strongest output of the two nets", labels[outputs.argmax(axis=1)], y[test])
        frozen = [FrozenEstimator(module) for module in modules]
        for name, fine_tune in (("Modular, frozen", False), ("Modular, fine-tuned", True)):
            model = ModularTDNNClassifier(frozen, estimator=net, fine_tune=fine_tune)
            results.run(name, model, X, y, train, test)

    compare(run)


def metapi():
    """FSDD from MFCCs: three takes of each speaker for training, and the rest of 25 for testing."""
    digits = fsdd_frames(MFCCTransformer())
    kept = digits.takes < 25  # the defaults were chosen on the later takes
    X, y = digits.data[kept], digits.target[kept]

    def run(results, seed):
        train = digits.takes[kept] // 3 == 2 + seed
        net = TDNNClassifier(n_blocks=0, random_state=seed)
        results.run("One pooled net", clone(net), X, y, train, ~train)
        paper = MetaPiClassifier(net, shared_start=False, random_state=seed)
        results.run("Meta-Pi, experts from scratch", paper, X, y, train, ~train)
        own = np.empty_like(y)
        for speaker, expert in zip(np.unique(X.speakers), paper.experts_, strict=True):
            own[X.speakers == speaker] = expert.predict(X[X.speakers == speaker])
        results.add("Those experts, told the speaker", own[~train], y[~train])
        results.run("Meta-Pi", MetaPiClassifier(net, random_state=seed), X, y, train, ~train)

    compare(run)


def multistate():
    """The 26 letters of AN4 from MFCCs, unseen speakers."""
    models = {
        "TDNNClassifier": TDNNClassifier(n_blocks=0),
        "Multi-state": MultiStateTDNNClassifier(),
    }
    on_unseen_speakers(an4_letters(MFCCTransformer()), models)


def denoise():
    """A recogniser trained on clean FSDD, on the official test set in white noise at 5 dB."""
    digits, front_end = load_fsdd(corpus("fsdd/recordings")), MFCCTransformer()
    clean, y = front_end.fit_transform(digits.data), digits.target
    train, test = digits.takes >= 30, digits.takes < 5

    def run(results, seed):
        noisy = front_end.transform(AddNoise(snr=5, random_state=seed).fit_transform(digits.data))
        recogniser = TDNNClassifier(n_blocks=0, random_state=seed).fit(clean[train], y[train])
        mapper = FrameMapper(random_state=seed).fit(noisy[train], clean[train])
        results.add("Without a mapper", recogniser.predict(noisy[test]), y[test])
        results.add("FrameMapper", recogniser.predict(mapper.transform(noisy[test])), y[test])

    compare(run)


def normalise():
    """A recogniser trained on one FSDD speaker, on the other five, each mapped from 40 words."""
    digits = fsdd_frames(MFCCTransformer())
    order = np.lexsort([digits.target, digits.takes])
    X, y, speakers, takes = (
        each[order] for each in (digits.data, digits.target, digits.speakers, digits.takes)
    )
    names = np.unique(speakers)

    def run(results, seed):
        reference = speakers == names[2 * seed]
        recogniser = TDNNClassifier(n_blocks=0, random_state=seed).fit(X[reference], y[reference])
        mapped = np.empty_like(y)
        for new in (speakers == name for name in np.delete(names, 2 * seed)):
            mapper = FrameMapper(time_warp=True, random_state=seed)
            mapper.fit(X[new & (takes < 4)], X[reference & (takes < 4)])
            mapped[new] = recogniser.predict(mapper.transform(X[new]))
        test = ~reference & (takes >= 4)
        results.add("Without a mapper", recogniser.predict(X[test]), y[test])
        results.add("FrameMapper", mapped[test], y[test])

    compare(run)


def acoustic_models(models):
    digits = fsdd_frames(MFCCTransformer())
    digits.data = Deltas().fit_transform(digits.data)
    hybrids = {name: HybridHMMClassifier(model, n_realignments=0) for name, model in models.items()}
    on_unseen_speakers(digits, hybrids, digits.takes < 15)


def perceptrons():
    """Acoustic models in HybridHMMClassifier: FSDD's unseen speakers, trained on 15 takes."""
    acoustic_models(
        {
            "FrameMLPClassifier": FrameMLPClassifier(),
            "GammaMLPClassifier": GammaMLPClassifier(),
            "Weight decay by evidence": FrameMLPClassifier(weight_decay="evidence"),
            "PredictiveNetwork": PredictiveNetwork(),
        }
    )


def recurrent():
    """The same for the recurrent net."""
    acoustic_models(
        {
            "FrameRNNClassifier": FrameRNNClassifier(),
            "Output feedback": FrameRNNClassifier(feedback=True),
            "Robinson's logistic units": FrameRNNClassifier(cell="logistic"),
        }
    )


def frequency():
    """The letters of AN4 from the cochleagram: trained on men, tested on women."""
    tokens = an4_letters(CochlearTransformer())
    men = np.char.startswith(tokens.speakers.astype(str), "m")

    def run(results, seed):
        train = np.flatnonzero(men)[seed::3]
        for name, shift in (("TDNNClassifier", 0), ("frequency_shift=4", 4)):
            net = TDNNClassifier(n_blocks=0, frequency_shift=shift, random_state=seed)
            results.run(name, net, tokens.data, tokens.target, train, ~men)

    compare(run)


def frequency_matched():
    """The same letters, with men and women on both sides."""
    models = {
        "TDNNClassifier": TDNNClassifier(n_blocks=0),
        "frequency_shift=4": TDNNClassifier(n_blocks=0, frequency_shift=4),
    }
    on_unseen_speakers(an4_letters(CochlearTransformer()), models)


if __name__ == "__main__":
    run_parts(
        __doc__,
        modular,
        metapi,
        multistate,
        denoise,
        normalise,
        perceptrons,
        recurrent,
        frequency,
        frequency_matched,
    )

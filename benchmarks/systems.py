"""Whole recognisers compared: front ends, acoustic models, adaptation and isolated words.

Each fitted system is kept in the work folder, so the script can be stopped and run again.
"""

from functools import cache
from itertools import starmap

import numpy as np
from common import corpus, long_run_options, print_table, run_parts, stage
from recognition_common import error_rate
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import LeaveOneGroupOut, cross_validate
from sklearn.pipeline import make_pipeline

import skspeech as sk
from skspeech.datasets import load_fsdd, load_sphinx
from skspeech.recognition import adapt


@cache
def an4(subset):
    return load_sphinx(corpus("an4"), subset)


def quick(steps, estimator=None, **options):
    """A small network by default, one pass of training, and the typical weights."""
    if estimator is None:
        estimator = sk.FrameTDNNClassifier(96, 4, max_iter=10, augmentation=0.3)
    decoder = sk.HybridHMMDecoder(
        estimator,
        lexicon=an4("train").lexicon,
        n_realignments=0,
        validation_fraction=0,
        random_state=0,
        **options,
    )
    return make_pipeline(*steps, decoder)


def filterbank():
    return [sk.FilterbankTransformer(n_bands=40), sk.CMVN()]


def cepstra(*steps):
    return [*steps, sk.CMVN(), sk.Deltas()]


def mfcc():
    return cepstra(sk.MFCCTransformer())


def mlp():
    return sk.FrameMLPClassifier(
        (256,) * 3, context=15, max_iter=3, learning_rate_init=0.003, weight_decay=0.4
    )


def smoothed():
    members = [("mlp", mlp()), ("gaussian", sk.FrameGMMClassifier(1))]
    return sk.FrameEnsemble(members, mean="arithmetic", weights="auto")


FRONT_ENDS = {
    "Filterbank": lambda: quick(filterbank()),
    "MFCC": lambda: quick(mfcc()),
    "PLP": lambda: quick(cepstra(sk.PLPTransformer())),
    "LPCC": lambda: quick(cepstra(sk.LPCCTransformer())),
    "MVDR": lambda: quick(cepstra(sk.MVDRTransformer())),
    "Cochlear cepstra": lambda: quick(cepstra(sk.CochlearTransformer(), sk.Cepstra())),
    "Efferent model": lambda: quick(cepstra(sk.EfferentTransformer())),
}
ACOUSTIC_MODELS = {
    "GMM": lambda: quick(mfcc(), sk.FrameGMMClassifier()),
    "MLP": lambda: quick(mfcc(), mlp()),
    "Recurrent": lambda: quick(mfcc(), sk.FrameRNNClassifier((256,), max_iter=3, weight_decay=0.4)),
}
REFINEMENTS = {
    "Corrective training": lambda: quick(mfcc(), mlp(), n_corrections=2),
    "Split nets": lambda: quick(mfcc(), sk.FrameEnsemble([("a", mlp()), ("b", mlp())], split=True)),
    "Smoothing": lambda: quick(mfcc(), smoothed()),
    "Equal pronunciations": lambda: quick(mfcc(), mlp(), learn_pronunciations=False),
}
SYSTEMS = {
    **REFINEMENTS,
    **FRONT_ENDS,
    **ACOUSTIC_MODELS,
    "Filterbank, fMLLR": lambda: quick(filterbank(), adaptation="fmllr"),
}


def fitted(work, name):
    """The trained Pipeline, and the CPU seconds that training took."""
    train = an4("train")
    return stage(work, name, lambda: SYSTEMS[name]().fit(train.data, train.target))


def wer(model):
    return error_rate(an4("test").target, model.predict(an4("test").data))


def print_systems(work, names):
    def row(name):
        model, seconds = fitted(work, name)
        return name, wer(model), f"{seconds:.0f}"

    print_table(["System", "WER %", "Training, CPU s"], map(row, names))


def front_ends(args):
    """AN4's test set with the bigram: each front end before a small time-delay network."""
    print_systems(args.work, FRONT_ENDS)


def acoustic_models(args):
    """The same for each kind of acoustic model on MFCCs. "MFCC" is the time-delay network."""
    print_systems(args.work, ["MFCC", *ACOUSTIC_MODELS])


def refinements(args):
    """The sources' additions to a hybrid, each on the perceptron."""
    print_systems(args.work, ["MLP", *REFINEMENTS])


def combination(args):
    """A vote of the small time-delay systems on three kinds of spectrum."""
    names = ["Filterbank", "MVDR", "Efferent model"]
    members = [(name, FrozenEstimator(fitted(args.work, name)[0])) for name in names]
    combined = sk.CombinedDecoder(members).fit(an4("train").data, an4("train").target)
    rows = ((name, wer(model)) for name, model in [*members, ("Combined", combined)])
    print_table(["System", "WER %"], rows)


def supervised(model, method):
    """Each half of a speaker's utterances, after adapting to the other half's transcripts."""
    test = an4("test")
    found = np.empty(len(test.target), dtype=object)
    for speaker in np.unique(test.speakers):
        own = np.flatnonzero(test.speakers == speaker)
        for known, new in ((own[::2], own[1::2]), (own[1::2], own[::2])):
            personal = adapt(model, test.data[known], test.target[known], method=method)
            found[new] = personal.predict(test.data[new])
    return error_rate(test.target, found)


def adaptation(args):
    """The small time-delay system on the filterbank, adapted to each of AN4's test speakers."""

    def row(name, method):
        model = fitted(args.work, name)[0]
        model[-1].set_params(adaptation=method)
        return method, wer(model), supervised(model, method) if method else ""

    cases = [("Filterbank", method) for method in (None, "input", "output", "all")]
    cases += [("Filterbank, fMLLR", "fmllr")]
    print_table(["Method", "WER %, unsupervised", "Supervised"], starmap(row, cases))


def isolated_words(args):
    """HybridHMMClassifier on FSDD's MFCCs with deltas, leaving out one speaker at a time."""
    digits = load_fsdd(corpus("fsdd"))
    folds = {"groups": digits.speakers, "cv": LeaveOneGroupOut(), "n_jobs": args.jobs}

    def row(name, estimator):
        classifier = sk.HybridHMMClassifier(estimator, random_state=0)
        model = make_pipeline(sk.MFCCTransformer(), sk.Deltas(), classifier)
        scores = 100 * cross_validate(model, digits.data, digits.target, **folds)["test_score"]
        return name, f"{scores.mean():.1f}", f"{scores.min():.1f} to {scores.max():.1f}"

    models = {"FrameGMMClassifier(2)": sk.FrameGMMClassifier(2), "Defaults": None}
    print_table(["System", "Accuracy, %", "Over the six speakers"], starmap(row, models.items()))


if __name__ == "__main__":
    parts = front_ends, acoustic_models, refinements, combination, adaptation, isolated_words
    run_parts(__doc__, *parts, options=long_run_options("systems"))

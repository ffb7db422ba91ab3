"""Word error rates of recognisers on AN4's test set. Name tables to run only those."""

from functools import partial
from itertools import starmap

import numpy as np
from common import best_times, corpus, long_run_options, print_table, run_parts, stage
from joblib import Parallel, delayed
from recognition_common import (
    confidence_auc,
    error_rate,
    in_memory,
    pocketsphinx_decoder,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import skspeech as sk
from skspeech.datasets import load_sphinx
from skspeech.io import read_ctm
from skspeech.recognition import adapt, align, decode

TRAIN, TEST = (load_sphinx(corpus("an4"), subset) for subset in ("train", "test"))

TRAINING = {"learning_rate_init": 0.003, "weight_decay": 0.4}


def system(estimator=None, front=None, seed=0, **options):
    front = front or [sk.MFCCTransformer(), sk.CMVN(), sk.Deltas()]
    decoder = sk.HybridHMMDecoder(estimator, lexicon=TRAIN.lexicon, random_state=seed, **options)
    return make_pipeline(*front, decoder)


def defaults(seed):
    """The recommended pipeline. It is fitted with the uniform model, and scored with both."""
    return system(None, [sk.FilterbankTransformer(n_bands=40), sk.CMVN()], seed, **UNIFORM)


def quick(estimator, front=None, **options):
    """For comparisons: one pass of training, and the typical weights in place of tuning."""
    return system(estimator, front, n_realignments=0, validation_fraction=0, **options)


def normalised(*steps):
    return [*steps, sk.CMVN(), sk.Deltas()]


def network():
    return sk.FrameMLPClassifier((256,) * 3, context=15, max_iter=3, **TRAINING)


def time_delay():
    return sk.FrameMLPClassifier(
        (128,) * 5, context=(5, 3, 3, 3, 3), dilation=(1, 3, 3, 3, 3), max_iter=3, **TRAINING
    )


def recurrent():
    return sk.FrameRNNClassifier((128,), max_iter=3, weight_decay=0.4)


def smoothed():
    members = [("net", network()), ("gaussian", sk.FrameGMMClassifier(1))]
    return sk.FrameEnsemble(members, weights=[0.9, 0.1], mean="arithmetic")


def bottleneck():
    step = sk.BottleneckMLP(
        hidden_layer_sizes=(256, 256), n_states=3, lexicon=TRAIN.lexicon, max_iter=3, random_state=0
    )
    return [*normalised(sk.MFCCTransformer()), step]


def plp():
    return normalised(sk.PLPTransformer())


def filterbank():
    return [sk.FilterbankTransformer(), sk.CMVN()]


SEEDS = range(3)
UNIFORM = {"language_model": TRAIN.language_model}
SYSTEMS = {
    **{f"defaults, seed {seed}": partial(defaults, seed) for seed in SEEDS},
    "defaults, MFCC": lambda: system(**UNIFORM),
    "time-delay, MFCC": lambda: quick(time_delay()),
    "GMM, MFCC": lambda: quick(sk.FrameGMMClassifier()),
    "GMM, bottleneck": lambda: quick(sk.FrameGMMClassifier(), bottleneck()),
    "time-delay, cochlea alone": lambda: quick(time_delay(), [sk.CochlearTransformer()]),
    "time-delay, cochlear cepstra": lambda: quick(
        time_delay(), normalised(sk.CochlearTransformer(), sk.Cepstra())
    ),
    "time-delay, efferent cepstra": lambda: quick(
        time_delay(), normalised(sk.EfferentTransformer())
    ),
    "time-delay, MVDR": lambda: quick(time_delay(), normalised(sk.MVDRTransformer())),
    "time-delay, LPCC": lambda: quick(time_delay(), normalised(sk.LPCCTransformer())),
    "time-delay, PLP": lambda: quick(time_delay(), plp()),
    "time-delay, filterbank": lambda: quick(time_delay(), filterbank()),
    "MLP, bottleneck": lambda: quick(network(), bottleneck()),
    "MLP, MFCC": lambda: quick(network()),
    "MLP, fMLLR": lambda: quick(network(), adaptation="fmllr"),
    "MLP, PLP": lambda: quick(network(), plp()),
    "MLP, filterbank": lambda: quick(network(), filterbank()),
    "recurrent, MFCC": lambda: quick(recurrent()),
    "recurrent, PLP": lambda: quick(recurrent(), plp()),
    "recurrent, filterbank": lambda: quick(recurrent(), filterbank()),
    "MLP, split in two": lambda: quick(
        sk.FrameEnsemble([("a", network()), ("b", network())], split=True)
    ),
    "MLP, smoothed": lambda: quick(smoothed()),
    "MLP, equal pronunciations": lambda: quick(network(), learn_pronunciations=False),
    "MLP, corrective training": lambda: quick(network(), n_corrections=1),
}
HEADLINE = [name for name in SYSTEMS if name.startswith("defaults")]
COMBINED = ["time-delay, MFCC", "time-delay, MVDR", "MLP, bottleneck"]


def fitted(work, name):
    """The trained Pipeline, and the CPU seconds that training took."""
    return stage(work, name, lambda: SYSTEMS[name]().fit(TRAIN.data, TRAIN.target))


def wer(model, **changes):
    model[-1].set_params(**changes)
    return error_rate(TEST.target, model.predict(TEST.data))


def headline_row(work, name):
    model, seconds = fitted(work, name)
    return [name, wer(model), wer(model, language_model="bigram"), f"{seconds:.0f}"]


def system_row(work, name):
    model, seconds = fitted(work, name)
    return [name, wer(model), f"{seconds:.0f}"]


def rows(make_row, args, names):
    names = [name for name in names if args.only in name]
    run = Parallel(args.jobs, return_as="generator", batch_size=1)
    return run(delayed(make_row)(args.work, name) for name in names)


def headline(args):
    header = ["System", "WER, uniform", "WER, bigram", "Training, CPU s"]
    print_table(header, rows(headline_row, args, HEADLINE))


def systems(args):
    names = [name for name in SYSTEMS if name not in HEADLINE]
    print_table(["System", "WER, bigram", "Training, CPU s"], rows(system_row, args, names))


def speed(args):
    model, audio = fitted(args.work, HEADLINE[0])[0], in_memory(TEST.data)
    peer = pocketsphinx_decoder(TRAIN.lexicon, TRAIN.language_model)
    found = {}
    rivals = {
        "skspeech": lambda: found.update(skspeech=model.predict(audio)),
        "PocketSphinx": lambda: found.update(PocketSphinx=peer(audio)),
    }
    times, seconds = best_times(rivals, repeats=2), audio.lengths.sum() / audio.rate
    print_table(
        ["Decoder", "WER, uniform", "CPU s", "Times real time", "Times PocketSphinx"],
        (
            [
                name,
                error_rate(TEST.target, found[name]),
                f"{time:.1f}",
                f"{seconds / time:.0f}",
                f"{times['PocketSphinx'] / time:.1f}",
            ]
            for name, time in times.items()
        ),
    )


def words(args):
    model = fitted(args.work, HEADLINE[0])[0]
    reference, errors = read_ctm(corpus("an4") / "words.ctm.gz"), []
    for found in align(model, TEST.data, TEST.target):
        spans = [span for span in reference.get(found.id, []) if span.label != "SIL"]
        if len(spans) == len(found.words):
            errors += [np.subtract(a[1:3], b[1:3]) for a, b in zip(spans, found.words, strict=True)]
    within = np.mean(np.abs(errors) <= 0.0501)
    auc = confidence_auc(TEST.target, decode(model, TEST.data))
    print_table(
        ["Measure", "Value"],
        [
            [
                f"Boundaries of {len(errors)} words within 50 ms",
                f"{within:.1%}",
            ],
            ["Confidences, area under the ROC curve", f"{auc:.3f}"],
        ],
    )


def combination(args):
    members = [(name, FrozenEstimator(fitted(args.work, name)[0])) for name in COMBINED]
    combined = sk.CombinedDecoder(members).fit(TRAIN.data, TRAIN.target)
    print_table(
        ["System", "WER, bigram"],
        (
            [name, error_rate(TEST.target, model.predict(TEST.data))]
            for name, model in [*members, ("combined", combined)]
        ),
    )


def supervised(model, method):
    """Each half of a speaker's utterances, after adapting to the other half's transcripts."""
    found = np.empty(len(TEST.target), dtype=object)
    for speaker in np.unique(TEST.speakers):
        own = np.flatnonzero(TEST.speakers == speaker)
        for known, new in ((own[::2], own[1::2]), (own[1::2], own[::2])):
            personal = adapt(model, TEST.data[known], TEST.target[known], method=method)
            found[new] = personal.predict(TEST.data[new])
    return error_rate(TEST.target, found)


def adaptation(args):
    def row(name, method):
        model = fitted(args.work, name)[0]
        return [name, method, wer(model, adaptation=method), supervised(model, method)]

    cases = [("MLP, MFCC", method) for method in ("input", "output", "all")]
    cases += [("MLP, fMLLR", method) for method in ("fmllr", ["fmllr", "input"])]
    print_table(["System", "Method", "WER, unsupervised", "Supervised"], starmap(row, cases))


if __name__ == "__main__":
    options = long_run_options("an4")
    options.add_argument("--only", default="", help="only the systems whose names hold this")
    run_parts(__doc__, headline, speed, words, systems, combination, adaptation, options=options)

"""Word error rates of recognisers on AN4's test set. Name tables to run only those."""

from functools import partial

import numpy as np
from common import best_times, corpus, long_run_options, print_table, run_parts, stage
from joblib import Parallel, delayed
from recognition_common import (
    confidence_auc,
    error_rate,
    in_memory,
    pocketsphinx_decoder,
)
from sklearn.pipeline import make_pipeline

import skspeech as sk
from skspeech.datasets import load_sphinx
from skspeech.io import read_ctm
from skspeech.recognition import align, decode

TRAIN, TEST = (load_sphinx(corpus("an4"), subset) for subset in ("train", "test"))


def system(estimator=None, front=None, seed=0, **options):
    front = front or [sk.MFCCTransformer(), sk.CMVN(), sk.Deltas()]
    decoder = sk.HybridHMMDecoder(estimator, lexicon=TRAIN.lexicon, random_state=seed, **options)
    return make_pipeline(*front, decoder)


def defaults(seed):
    """The recommended pipeline. It is fitted with the uniform model, and scored with both."""
    return system(None, [sk.FilterbankTransformer(n_bands=40), sk.CMVN()], seed, **UNIFORM)


SEEDS = range(3)
UNIFORM = {"language_model": TRAIN.language_model}
SYSTEMS = {
    **{f"defaults, seed {seed}": partial(defaults, seed) for seed in SEEDS},
    "defaults, MFCC": lambda: system(**UNIFORM),
}
HEADLINE = list(SYSTEMS)


def fitted(work, name):
    """The trained Pipeline, and the CPU seconds that training took."""
    return stage(work, name, lambda: SYSTEMS[name]().fit(TRAIN.data, TRAIN.target))


def wer(model, **changes):
    model[-1].set_params(**changes)
    return error_rate(TEST.target, model.predict(TEST.data))


def headline_row(work, name):
    model, seconds = fitted(work, name)
    return [name, wer(model), wer(model, language_model="bigram"), f"{seconds:.0f}"]


def rows(make_row, args, names):
    names = [name for name in names if args.only in name]
    run = Parallel(args.jobs, return_as="generator", batch_size=1)
    return run(delayed(make_row)(args.work, name) for name in names)


def headline(args):
    header = ["System", "WER, uniform", "WER, bigram", "Training, CPU s"]
    print_table(header, rows(headline_row, args, HEADLINE))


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


if __name__ == "__main__":
    options = long_run_options("an4")
    options.add_argument("--only", default="", help="only the systems whose names hold this")
    run_parts(__doc__, headline, speed, words, options=options)

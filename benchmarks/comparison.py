"""Every front end on the same four tasks, with the same classifier, and what each costs.

Each row is kept in the work folder, so the script can be stopped and run again.
"""

import time
from functools import partial

import numpy as np
import pandas as pd
from common import best_times, corpus, long_run_options, print_table, run_parts, stage
from recognition_common import error_rate, librispeech_language
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from skspeech import (
    CMVN,
    AddNoise,
    CochlearTransformer,
    EfferentTransformer,
    FilterbankTransformer,
    HybridHMMDecoder,
    LPCCTransformer,
    MFCCTransformer,
    MVDRTransformer,
    PitchTransformer,
    PLPTransformer,
    PretrainedTransformer,
    Sequences,
    TimePooling,
)
from skspeech.datasets import load_fsdd, load_librispeech, load_sphinx
from skspeech.io import read_audio

FRONT_ENDS = {
    "MFCC": MFCCTransformer(),
    "Filterbank": FilterbankTransformer(),
    "PLP": PLPTransformer(),
    "LPCC": LPCCTransformer(),
    "MVDR": MVDRTransformer(),
    "Lyon's cochlea, cube root": CochlearTransformer(compression="power"),
    "Efferent model": EfferentTransformer(),
    "Pitch": PitchTransformer(),
    "whisper-tiny": PretrainedTransformer("openai/whisper-tiny"),
    "whisper-base": PretrainedTransformer("openai/whisper-base"),
    "wav2vec2-base-960h": PretrainedTransformer("facebook/wav2vec2-base-960h"),
}
# No one summary suits every task and width, so each fold chooses on its own training groups.
POOLINGS = [TimePooling(1), TimePooling(1, statistics=["mean", "std"]), TimePooling(4)]
CLASSIFIER = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
N_TAKES = 8


def load_emodb():
    table = pd.read_csv(corpus("emodb/recordings.csv"))
    waveforms = [read_audio(corpus("emodb") / path)[0] for path in table.path]
    return Sequences(waveforms, 16000, speakers=table.speaker), np.array(table.emotion, str)


def with_interval(correct):
    """Accuracy in %, and its 95% Wilson interval over the test utterances."""
    low, high = binomtest(int(correct.sum()), len(correct)).proportion_ci(method="wilson")
    return f"{100 * correct.mean():.1f} ({100 * low:.0f} to {100 * high:.0f})"


def held_out(y, groups, frames, *other_tests):
    """Whether each utterance is classified rightly by a model that never saw its group."""
    tables = [[pool.fit_transform(each) for each in (frames, *other_tests)] for pool in POOLINGS]
    correct = np.zeros((1 + len(other_tests), len(y)), bool)
    for train, test in LeaveOneGroupOut().split(y, groups=groups):
        inner = {"groups": np.unique(groups[train], return_inverse=True)[1] % 3}
        scores = [
            np.mean(
                cross_val_predict(CLASSIFIER, X[train], y[train], cv=LeaveOneGroupOut(), **inner)
                == y[train]
            )
            for X, *_ in tables
        ]
        best = tables[np.argmax(scores)]
        CLASSIFIER.fit(best[0][train], y[train])
        correct[:, test] = [CLASSIFIER.predict(X[test]) == y[test] for X in best]
    return correct


def compare(front_end):
    digits = load_fsdd(corpus("fsdd"))
    X, y = (each[digits.takes < N_TAKES] for each in (digits.data, digits.target))
    noisy = AddNoise(corpus("noise/cafe.flac"), snr=5, random_state=0).fit_transform(X)
    in_quiet, in_noise = held_out(y, X.speakers, *map(front_end.fit(X).transform, (X, noisy)))

    X, emotions = load_emodb()
    start = time.process_time()
    frames = front_end.fit_transform(X)
    speed = X.lengths.sum() / X.rate / (time.process_time() - start)
    (by_emotion,), (by_speaker,) = (
        held_out(y, groups, frames)
        for y, groups in ((emotions, X.speakers), (X.speakers, emotions))
    )
    accuracies = map(with_interval, (in_quiet, in_noise, by_emotion, by_speaker))
    return [*accuracies, frames[0].shape[1], f"{float(f'{speed:.2g}'):,.0f}"]


def table(args):
    """Accuracy in % with its 95% interval, and seconds of audio for each CPU second."""
    header = ["Front end", "Digits", "Digits in noise", "Emotions", "Speakers", "Features", "Speed"]
    print_table(
        header,
        (
            [name, *stage(args.work, "".join(filter(str.isalnum, name)), partial(compare, each))[0]]
            for name, each in FRONT_ENDS.items()
        ),
    )


def default_encoder(args):
    """The default encoder, the mean of its frames and logistic regression, on unseen speakers."""

    def accuracy(X, y):
        means = make_pipeline(PretrainedTransformer(), TimePooling(1)).fit_transform(X)
        folds = {"groups": X.speakers, "cv": LeaveOneGroupOut()}
        return with_interval(cross_val_predict(CLASSIFIER, means, y, **folds) == y)

    corpora = {"FSDD": partial(load_fsdd, corpus("fsdd"), return_X_y=True), "emodb": load_emodb}
    rows = (
        (name, stage(args.work, name, lambda load=load: accuracy(*load()))[0])
        for name, load in corpora.items()
    )
    print_table(["Corpus", "Accuracy, %"], rows)


def an4(args):
    """The default decoder on the default encoder's frames: word errors on AN4's test set, in %."""
    train, test = (load_sphinx(corpus("an4"), subset) for subset in ("train", "test"))
    encoder = PretrainedTransformer(n_jobs=args.jobs).fit(train.data)
    (X, X_test), _ = stage(
        args.work, "an4-frames", lambda: [encoder.transform(each.data) for each in (train, test)]
    )
    decoder = HybridHMMDecoder(
        lexicon=train.lexicon, language_model=train.language_model, random_state=0
    )
    decoder, seconds = stage(args.work, "an4-decoder", partial(decoder.fit, X, train.target))
    uniform = error_rate(test.target, decoder.predict(X_test))
    bigram = error_rate(test.target, decoder.set_params(language_model="bigram").predict(X_test))
    print_table(["Uniform", "Bigram", "Training, CPU s"], [(uniform, bigram, f"{seconds:.0f}")])


def half_an_hour(args):
    """The default decoder on 30 minutes of LibriSpeech: word errors on dev, in %."""
    train, dev = (load_librispeech(corpus("librispeech"), each) for each in ("train", "dev"))
    order = np.random.default_rng(0).permutation(len(train.data))
    chosen = order[np.cumsum(train.data.durations[order]) <= 30 * 60]
    language = librispeech_language()
    front_ends = {
        "Filterbank, `CMVN`": [FilterbankTransformer(n_bands=40), CMVN()],
        "`PretrainedTransformer`": [PretrainedTransformer(n_jobs=args.jobs)],
    }

    def errors(steps):
        model = make_pipeline(*steps, HybridHMMDecoder(random_state=0, **language))
        model.fit(train.data[chosen], train.target[chosen])
        return error_rate(dev.target, model.predict(dev.data))

    print_table(["Features", "WER %"], ((name, errors(each)) for name, each in front_ends.items()))


def encoder_speed(args):
    """whisper-base on utterances of 1 to 5 s, on one core."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    torch.set_num_threads(1)
    speech = load_librispeech(corpus("librispeech/dev"), load_content=False).data
    long_enough = (samples for samples in speech if len(samples) >= 5 * 16000)
    X = [next(long_enough)[: seconds * 16000] for seconds in range(1, 6)]
    ours = PretrainedTransformer(sample_rate=16000).fit(X)
    extractor = WhisperFeatureExtractor.from_pretrained(ours.model)
    encoder = WhisperModel.from_pretrained(ours.model).encoder

    @torch.inference_mode()
    def padded():
        encoder(extractor(X, sampling_rate=16000, return_tensors="pt").input_features)

    every_layer = PretrainedTransformer(layer=-1, sample_rate=16000).fit(X)
    seconds = best_times(
        {
            "transformers, padded to 30 s": padded,
            "`PretrainedTransformer()`": partial(ours.transform, X),
            "`PretrainedTransformer(layer=-1)`": partial(every_layer.transform, X),
        },
        repeats=2,
    )
    slowest = max(seconds.values())
    print_table(
        ["Call", "ms an utterance", "Times as fast"],
        ((name, f"{200 * each:.0f}", f"{slowest / each:.1f}") for name, each in seconds.items()),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts(
            __doc__,
            table,
            default_encoder,
            an4,
            half_an_hour,
            encoder_speed,
            options=long_run_options("comparison"),
        )

"""Every front end and two rivals on seven tasks, by compare_features, and what a search costs.

Each task's result is kept in the work folder, so the script can be stopped and run again.
"""

import tempfile
from dataclasses import replace
from functools import cache, partial

import joblib
import numpy as np
import pandas as pd
from common import best_times, corpus, long_run_options, print_table, run_parts, stage
from recognition_common import error_rate, librispeech_language
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from skspeech import (
    CMVN,
    AddNoise,
    CochlearTransformer,
    Deltas,
    EfferentTransformer,
    FilterbankTransformer,
    FrameUnion,
    FrameWise,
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
from skspeech.datasets import (
    load_audio_folder,
    load_common_voice,
    load_fsdd,
    load_librispeech,
    load_sphinx,
)
from skspeech.model_selection import compare_features

N_TAKES = 10


def librosa_mfcc(samples, rate):
    """With the window, hop and bands that suit speech, in place of its defaults for music."""
    import librosa

    sizes = {"n_fft": rate * 32 // 1000, "win_length": rate // 40, "hop_length": rate // 100}
    return librosa.feature.mfcc(y=samples, sr=rate, n_mels=40, **sizes).T


@cache
def smile():
    import opensmile

    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, opensmile.FeatureLevel.Functionals)


def egemaps(samples, rate):
    return np.nan_to_num(smile()(samples, rate).ravel())


def rival(function):
    return FunctionTransformer(lambda X: [function(np.array(samples), X.rate) for samples in X])


def candidates(keep=lambda function: function):
    bands = FilterbankTransformer()
    with_pitch = FrameUnion([("bands", bands), ("pitch", PitchTransformer())])
    return {
        "MFCC": MFCCTransformer(),
        "MFCC, 20 of 40 bands": MFCCTransformer(n_cepstra=20, n_bands=40),
        "PLP": PLPTransformer(),
        "LPCC": LPCCTransformer(),
        "MVDR": MVDRTransformer(),
        "Filterbank": bands,
        "Filterbank + deltas": make_pipeline(bands, Deltas(1)),
        "Filterbank + pitch": make_pipeline(with_pitch, FrameWise(StandardScaler())),
        "Cochlea": CochlearTransformer(compression="power"),
        "Efferent": EfferentTransformer(output="spectrum"),
        "librosa's MFCC": rival(librosa_mfcc),
        "eGeMAPS": rival(keep(egemaps)),
    }


def load_emodb():
    table = pd.read_csv(corpus("emodb/recordings.csv"))
    paths = [corpus("emodb") / path for path in table.path]
    return Sequences(paths, speakers=table.speaker), np.array(table.emotion, str)


def digits():
    found = load_fsdd(corpus("fsdd"), load_content=False)
    return {"X": found.data[found.takes < N_TAKES], "y": found.target[found.takes < N_TAKES]}


def noise():
    """The digits twice: each fold trains on the clean ones and tests the noisy ones."""
    X, y = digits().values()
    noisy = AddNoise(corpus("noise/cafe.flac"), snr=5, random_state=0).fit_transform(X)
    folds = LeaveOneGroupOut().split(y, groups=X.speakers)
    return {"X": X + noisy, "y": np.r_[y, y], "cv": [(a, b + len(y)) for a, b in folds]}


def commands():
    options = {"speaker_pattern": "(.+?)_", "load_content": False}
    dev, test = (load_audio_folder(corpus("commands") / s, **options) for s in ("dev", "test"))
    return {"X": dev.data + test.data, "y": np.r_[dev.target, test.target]}


def wake_words():
    X, y = load_audio_folder(corpus("wake_words/test"), load_content=False, return_X_y=True)
    return {"X": X, "y": y}


def emotions():
    X, y = load_emodb()
    return {"X": X, "y": y}


def speakers():
    X, y = load_emodb()
    return {"X": X, "y": X.speakers, "groups": y}


def ages():
    people = pd.read_csv(corpus("learners/speakers.csv"), dtype={"speaker": str}, index_col=0)
    paths = sorted(corpus("learners").glob("*/*/*.opus"))[1::4]
    who = [path.parent.name for path in paths]
    years = people.age.set_axis([f"{int(name):04}" for name in people.index])[who]
    y = np.array(["6", "7 to 9", "adult"])[np.digitize(years, [7, 10])]
    return {"X": Sequences(paths, speakers=who), "y": y}


TASKS = digits, noise, commands, wake_words, emotions, speakers, ages


def compared(args, task):
    def run():
        front_ends = candidates(joblib.Memory(args.work, verbose=0).cache)
        result = compare_features(front_ends, **task(), n_jobs=args.jobs, verbose=0)
        return replace(result, estimators={})

    return stage(args.work, task.__name__, run)[0]


def gap(result, a, b):
    """The paired difference in points, as if these two alone had been compared."""
    found = replace(result, scores={name: result.scores[name] for name in (a, b)}).difference(a, b)
    return f"{100 * found.mean:+.1f} ({100 * found.low:.0f} to {100 * found.high:.0f})"


def table(args):
    """Accuracy in %, and seconds of audio for each CPU second; then the paired differences."""
    results = [compared(args, task) for task in TASKS]
    header = [task.__name__.replace("_", " ").capitalize() for task in TASKS]
    X, y = load_emodb()
    speeds = compare_features(candidates(), X[::12], y[::12], cv=2, verbose=0).speeds
    rows = (
        [
            name,
            *(f"{100 * r.scores[name]:.1f}" for r in results),
            f"{float(f'{speeds[name]:.2g}'):,g}",
        ]
        for name in candidates()
    )
    print_table(["Features", *header, "Speed"], rows)
    rivals = "librosa's MFCC", "eGeMAPS"
    best = [next(n for n in r.scores if n not in rivals) for r in results]
    print_table(
        ["Task", "Our best", *(f"Less {name}" for name in rivals)],
        (
            [task, name, *(gap(result, name, each) for each in rivals)]
            for task, name, result in zip(header, best, results, strict=True)
        ),
    )


def encoder(args):
    """The same for the smallest Whisper."""

    def run(task):
        whisper = {"tiny": PretrainedTransformer("openai/whisper-tiny", memory=args.work)}
        result = compare_features(whisper, **task(), n_jobs=args.jobs, verbose=0)
        return f"{100 * result.scores['tiny']:.1f}", f"{result.speeds['tiny']:.0f}"

    rows = (
        [t.__name__, *stage(args.work, f"tiny-{t.__name__}", partial(run, t))[0]] for t in TASKS
    )
    print_table(["Task", "whisper-tiny", "Speed"], rows)


def rates(args):
    """Accuracy in % of 23 filterbank bands at the corpus's own sample rate and at others."""
    persian = load_common_voice(corpus("persian"), "test", verify=False)
    is_common = pd.Series(persian.speakers).groupby(persian.speakers).transform("size") >= 4
    voices = persian.data[np.flatnonzero(is_common)]
    tasks = {
        "Speakers of `persian`": ({"X": voices, "y": voices.speakers, "groups": voices.ids}, 32000),
        "Emotions": (emotions(), 16000),
        "Speakers": (speakers(), 16000),
        "Commands": (commands(), 16000),
    }
    rows = []
    for name, (task, own) in tasks.items():
        others = [own // 2] + [48000] * (name == "Commands")
        front_ends = {rate: FilterbankTransformer(sample_rate=rate) for rate in (own, *others)}
        result = compare_features(front_ends, **task, verbose=0)
        score = f"{100 * result.scores[own]:.1f}"
        rows += [[name, own, score, rate, gap(result, rate, own)] for rate in others]
    print_table(["Task", "Own rate", "Accuracy", "Other rate", "Change"], rows)


def search(args):
    """CPU seconds of a search from paths, with 4 settings and 3 folds."""

    def run(X, y, groups, *front_end):
        model = make_pipeline(*front_end, TimePooling(), StandardScaler(), SVC())
        grid = {"svc__C": [0.1, 1, 10, 100]}
        GridSearchCV(model, grid, cv=GroupKFold(3)).fit(X, y, groups=groups)

    def row(task):
        X, y = task().values()
        paths, rest = [item.path for item in X._items], (y, X.speakers)
        with tempfile.TemporaryDirectory() as warm:
            MFCCTransformer(memory=warm).fit_transform(paths)
            seconds = best_times(
                {
                    "ahead": lambda: run(MFCCTransformer().fit_transform(paths), *rest),
                    "first": lambda: run(
                        paths, *rest, MFCCTransformer(memory=tempfile.mkdtemp(dir=warm))
                    ),
                    "second": lambda: run(paths, *rest, MFCCTransformer(memory=warm)),
                },
                repeats=2,
            )
        ahead, *others = seconds.values()
        return [task.__name__, f"{ahead:.2f}", *(f"{s / ahead:.2f}" for s in others)]

    header = ["Task", "Features first, s", "First run, ratio", "Second run, ratio"]
    print_table(header, map(row, (emotions, commands, digits)))


def default_encoder(args):
    """The default encoder, the mean of its frames and logistic regression, on unseen speakers."""

    def accuracy(X, y):
        means = {"encoder": make_pipeline(PretrainedTransformer(), TimePooling(1))}
        learner = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        return f"{100 * compare_features(means, X, y, estimator=learner).scores['encoder']:.1f}"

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
            encoder,
            rates,
            search,
            default_encoder,
            an4,
            half_an_hour,
            encoder_speed,
            options=long_run_options("comparison"),
        )

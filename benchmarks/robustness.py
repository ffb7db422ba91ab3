"""Default settings on untidy data: pauses, other sounds and drop-outs."""

from functools import partial

import numpy as np
import untidy
from commands import an4_model, model_options
from common import corpus, print_table, run_parts, stage
from recognition_common import error_rate
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from untidy import RATE, an4, changed, fsdd, rms, stretch_of

import skspeech as sk
from skspeech.datasets import load_common_voice, load_librispeech, load_transcribed_folder
from skspeech.io import read_audio
from skspeech.recognition import Stream


def recogniser(estimator=None, **options):
    decoder = sk.HybridHMMDecoder(
        estimator, lexicon=an4("train").lexicon, random_state=0, **options
    )
    return make_pipeline(sk.MFCCTransformer(), sk.CMVN(), sk.Deltas(), decoder)


def pauses(args):
    """A default recogniser on AN4's test set, with pauses on each side."""
    model, test, cafe = an4_model(args), an4("test"), untidy.unseen_noise("cafe")

    def in_background(seconds, x, rng):
        before, after = (untidy.like_its_background(x, seconds * RATE, rng) for _ in range(2))
        return np.r_[before, x, after]

    def in_cafe(seconds, x, rng):
        noise = 0.1 * rms(x) * stretch_of(cafe, len(x) + 6 * RATE, rng)
        mixed, unwanted = np.pad(x, 3 * RATE) + noise, (3 - seconds) * RATE
        return mixed[unwanted : len(mixed) - unwanted]

    cases = {
        "As recorded": lambda x, _: x,
        "3 s of noise like its background": partial(in_background, 3),
        "10 s of the same": partial(in_background, 10),
        "3 s of zeros": lambda x, _: np.pad(x, 3 * RATE),
        "Cafe noise at 20 dB, unpadded": partial(in_cafe, 0),
        "Cafe noise at 20 dB, 3 s": partial(in_cafe, 3),
    }
    print_table(
        ["Audio", "Word errors, %"],
        (
            [name, error_rate(test.target, model.predict(changed(test.data, change)))]
            for name, change in cases.items()
        ),
    )


def farmyard(args):
    """The same recogniser with 4 s of dogs, roosters or a chainsaw on each side."""
    model, test = an4_model(args), an4("test")
    kinds = "dog_bark", "rooster", "chainsaw"
    clips = untidy.waveforms(
        path for kind in kinds for path in corpus("sounds").glob(f"{kind}/2-*")
    )
    cases = {f"{snr} dB": changed(test.data, partial(untidy.among, clips, snr)) for snr in (25, 0)}
    print_table(
        ["The speech is louder by", "Word errors, %"],
        ([name, error_rate(test.target, model.predict(X))] for name, X in cases.items()),
    )


def ten_commands(subset):
    X, y = untidy.commands(subset)
    is_chosen = np.isin(y, np.unique(y)[::2])
    return X[is_chosen], y[is_chosen]


def command_models(args):
    X, y = ten_commands("train")
    grammar = sk.Grammar(set(y))
    last_steps = {
        "Decoder": [sk.Deltas(), sk.HybridHMMDecoder(language_model=grammar, random_state=0)],
        "TimePooling, SVC": [sk.TimePooling(), StandardScaler(), SVC()],
    }
    return {
        name: stage(
            args.work,
            f"commands, {name}",
            partial(make_pipeline(sk.MFCCTransformer(), *steps).fit, X, y),
        )[0]
        for name, steps in last_steps.items()
    }


def streamed(model, samples):
    """What a stream hears in the samples, with a second of their background on each side."""
    stream, rng = Stream(model, RATE), np.random.default_rng(0)
    before, after = (untidy.like_its_background(samples, RATE, rng) for _ in range(2))
    heard = stream.accept(np.r_[before, samples, after]) + stream.flush()
    return " ".join(each.text for each in heard)


def beeps(args):
    """Percent right of ten commands from new speakers, straight after 0.3 s of another sound."""
    (X, y), models = ten_commands("test"), command_models(args)
    makers = {"beep": untidy.beep, "bark": partial(untidy.bark, untidy.barks())}

    def after(make, decibels, x, rng):
        return untidy.after_sound(x, make(rng), decibels)

    cases = {"Nothing": X} | {
        f"A {name} at {decibels:+} dB": changed(X, partial(after, make, decibels))
        for name, make in makers.items()
        for decibels in (0, 10)
    }
    ways = {name: model.predict for name, model in models.items()}
    ways["Decoder in a Stream"] = lambda X: [streamed(models["Decoder"], x) for x in X]
    print_table(
        ["Before the command", *ways],
        (
            [name, *(f"{100 * np.mean(predict(audio) == y):.1f}" for predict in ways.values())]
            for name, audio in cases.items()
        ),
    )


def tags(_):
    """Accuracy on sounds that follow a spoken word, by folds that share no speaker or clip."""
    rng, words = np.random.default_rng(0), untidy.commands("test")[0]
    clips = sorted(corpus("sounds").glob("*/*.ogg"))
    recorded = [
        (x[start * RATE :][: 2 * RATE], path.parent.name, path.name)
        for path, x in zip(clips, untidy.waveforms(clips), strict=True)
        for start in range(4)
    ]
    corpora = {
        "Four synthesised bird calls": [
            (untidy.birdcall(n % 4, rng), n % 4, n // 4) for n in range(200)
        ],
        "Ten classes of ESC-10": [each for each in recorded if each[0].any()],
    }

    def after_a_word(sound):
        word = words[rng.integers(len(words))]
        room = untidy.like_its_background(word, len(sound), rng)
        return np.r_[word, room + sound * rms(word) / rms(sound) / 2]

    rows = []
    for name, examples in corpora.items():
        sounds, y, groups = zip(*examples, strict=True)
        X = sk.MFCCTransformer().fit_transform(sk.Sequences([*map(after_a_word, sounds)], RATE))
        rows.append([name, *(pooled_accuracy(X, y, groups, margin) for margin in ("auto", None))])
    print_table(["After a spoken word", "Default", "margin=None"], rows)


def pooled_accuracy(frames, y, groups, margin):
    pooling = sk.TimePooling(1, statistics=["mean", "std"], margin=margin)
    model = make_pipeline(pooling, StandardScaler(), SVC())
    return f"{100 * cross_val_score(model, frames, y, groups=groups, cv=GroupKFold(10)).mean():.1f}"


def no_speech(args):
    """How many recordings without speech the same recogniser finds words in."""
    model = an4_model(args)
    print_table(
        ["Audio", "Recordings", "With words, %"],
        (
            [
                name,
                len(clips),
                f"{100 * np.mean(model.predict(sk.Sequences(clips, RATE)) != ''):.0f}",
            ]
            for name, clips in untidy.without_speech(an4("test").data).items()
        ),
    )


def other_corpora():
    """By name, the training and the test part of each: up to 500 and 300 utterances."""

    def sample(audio, texts, count):
        chosen = np.random.default_rng(0).permutation(len(audio))[:count]
        return audio[chosen], np.asarray(texts)[chosen]

    def parts(load):
        bunches = [load("train"), load("test")]
        return [
            sample(each.data, each.target, n) for each, n in zip(bunches, (500, 300), strict=True)
        ]

    def wake_words(subset):
        paths = sorted(corpus("wake_words").glob(f"{subset}/*/*.opus"))
        return sk.Sequences(paths), [path.parent.name for path in paths]

    emodb = load_transcribed_folder(corpus("emodb"))
    is_new = np.isin(emodb.speakers, ["11", "12", "14", "15", "16"])
    return {
        "FSDD": [fsdd("train"), fsdd("test")],
        "Wake words": [wake_words("dev"), wake_words("test")],
        "Learners": parts(lambda subset: load_transcribed_folder(corpus("learners") / subset)),
        "German emotions": [(emodb.data[part], emodb.target[part]) for part in (~is_new, is_new)],
        "Persian": parts(partial(load_common_voice, corpus("persian"))),
        "LibriSpeech": parts(partial(load_librispeech, corpus("librispeech"))),
    }


def advice(args):
    """Word errors, %, with the detector's estimate and with none, on every corpus."""

    def row(name, model, X, y):
        frames = model[0].transform(X)
        bare = sk.Sequences(list(frames), frames.rate)
        return [name, *(f"{100 - 100 * model[1:].score(each, y):.1f}" for each in (frames, bare))]

    def rows():
        model, test, cafe = an4_model(args), an4("test"), untidy.unseen_noise("cafe")
        noisy = changed(test.data, lambda x, rng: x + rms(x) * stretch_of(cafe, len(x), rng) / 1.78)
        yield row("AN4", model, test.data, test.target)
        yield row("AN4 in cafe noise at 5 dB", model, noisy, test.target)
        yield row("Ten commands", command_models(args)["Decoder"], *ten_commands("test"))
        for name, (train, test) in other_corpora().items():
            # The language model knows the test sentences, so that errors are the sound's doing.
            bigram = sk.NGramLanguageModel(2).fit([*train[1], *test[1]])
            model = recogniser(sk.FrameGMMClassifier(4), n_realignments=0, validation_fraction=0)
            model[-1].set_params(lexicon="letters", language_model=bigram)
            yield row(name, stage(args.work, name, partial(model.fit, *train))[0], *test)

    print_table(["Corpus", "With activity", "Without"], rows())


def training(args):
    """A GMM decoder's word errors on AN4, after training on untidy recordings."""
    train, test = an4("train"), an4("test")

    def as_in_the_field(x, rng):
        click = rng.normal(size=160) * np.abs(x).max() * np.geomspace(0.3, 0.003, 160)
        room = untidy.like_its_background(x, rng.integers(800, 3.5 * RATE), rng)
        return np.r_[np.zeros(RATE // 25), click, room, x]

    cases = {
        "As recorded": lambda x, _: x,
        "After up to 3 s of zeros": lambda x, rng: np.pad(x, (rng.integers(3 * RATE), 0)),
        "After 40 ms of zeros, a click and up to 3.5 s of room noise": as_in_the_field,
    }

    def errors(change):
        model = recogniser(sk.FrameGMMClassifier(), n_realignments=0, validation_fraction=0)
        model.fit(changed(train.data, change), train.target)
        return error_rate(test.target, model.predict(test.data))

    print_table(
        ["Training audio", "Word errors, %"],
        (
            [name, stage(args.work, f"GMM {index}", partial(errors, change))[0]]
            for index, (name, change) in enumerate(cases.items())
        ),
    )


def digits(args):
    """Accuracy on FSDD's test takes, after training on 900 of its trimmed recordings."""

    def in_faint_noise(x, rng):
        before, after = rng.normal(scale=0.01 * rms(x), size=(2, 8000))
        return np.r_[before, x, after]

    cases = {
        "As recorded": lambda x, _: x,
        "0.25 s of zeros on each side": lambda x, _: np.pad(x, 2000),
        "1 s of noise 40 dB down on each side": in_faint_noise,
        "50 ms of zeros in the middle": lambda x, _: untidy.with_dropout(x, 8000),
    }
    steps = {
        "TimePooling, SVC": [sk.TimePooling(), StandardScaler(), SVC()],
        "With margin=None": [sk.TimePooling(margin=None), StandardScaler(), SVC()],
        "Deltas, HybridHMMClassifier": [sk.Deltas(), sk.HybridHMMClassifier(random_state=0)],
    }
    models = [
        stage(
            args.work, name, partial(make_pipeline(sk.MFCCTransformer(), *each).fit, *fsdd("train"))
        )[0]
        for name, each in steps.items()
    ]
    X, y = fsdd("test")
    print_table(
        ["MFCC; accuracy, %", *steps],
        (
            [name, *(f"{100 * model.score(changed(X, change), y):.1f}" for model in models)]
            for name, change in cases.items()
        ),
    )


def sounds(_):
    """Accuracy on two-second pieces of 58 ESC-10 clips, each clip on one side of a split."""
    pieces = [
        (piece, path.parent.name, path.name)
        for path in sorted(corpus("sounds").glob("*/*.ogg"))
        for samples in [read_audio(path, sample_rate=RATE)[0]]
        for start in range(4)
        if (piece := samples[start * RATE : (start + 2) * RATE]).any()
    ]
    X, y, clips = zip(*pieces, strict=True)
    frames = sk.MFCCTransformer().fit_transform(sk.Sequences(X, RATE))
    rows = [[f"margin={m!r}", pooled_accuracy(frames, y, clips, m)] for m in ("auto", None, 0.02)]
    print_table(["TimePooling", "Accuracy, %"], rows)


if __name__ == "__main__":
    parts = pauses, farmyard, no_speech, beeps, advice, training, digits, sounds, tags
    run_parts(__doc__, *parts, options=model_options("an4"))

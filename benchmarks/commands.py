"""Grammars, rejection, keyword spotting and confidences, on speakers that were not trained on."""

import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import joblib
import numpy as np
from common import corpus, long_run_options, print_table, run_parts, stage
from rapidfuzz.distance import Levenshtein
from recognition_common import in_memory, librispeech_language
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from skspeech import (
    CMVN,
    Deltas,
    FilterbankTransformer,
    FrameGMMClassifier,
    Grammar,
    HybridHMMClassifier,
    HybridHMMDecoder,
    MFCCTransformer,
    PretrainedTransformer,
    TDNNClassifier,
)
from skspeech.augmentation import AddNoise
from skspeech.datasets import load_audio_folder, load_fsdd, load_librispeech, load_sphinx
from skspeech.io import Span, read_jsgf
from skspeech.plotting._spotting import trade_off
from skspeech.recognition import decode, spot

DIGITS = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
COMMANDS = (
    ("up", "down", "left", "right", "yes", "no"),
    ("open", "close", "start", "stop", "next", "previous"),
    ("one", "two", "three", "four", "enter", "cancel"),
)
REJECTIONS = (0, 0.2, 0.5, 0.8)
AN4_GRAMMAR = """#JSGF V1.0;
grammar census;
public <sentence> = <command> | <number>+ | <month> <day> <number>+;
<command> = yes | no | go | stop | start | help | repeat | erase | enter [<number>+];
<number> = oh | zero | one | two | three | four | five | six | seven | eight | nine | ten | eleven
    | twelve | thirteen | fourteen | fifteen | sixteen | seventeen | eighteen | nineteen | twenty
    | thirty | forty | fifty | sixty | seventy | eighty | ninety | hundred | thousand;
<month> = january | february | march | april | may | june | july | august | september | october
    | november | december;
<day> = <number>* [first | second | third | fourth | fifth | sixth | seventh | eighth | ninth
    | eleventh | twelfth | fifteenth | sixteenth | eighteenth | twentieth | thirtieth];
"""


def recommended(**parameters):
    decoder = HybridHMMDecoder(random_state=0, **parameters)
    return make_pipeline(FilterbankTransformer(n_bands=40), CMVN(), decoder)


def fitted(args, name, make):
    given = getattr(args, f"{name}_model")
    return joblib.load(given) if given else stage(args.work, name, make)[0]


def an4_model(args):
    """Seed 0 of an4.py: the recommended pipeline, given a bigram of its training text."""
    train = load_sphinx(corpus("an4"), "train")
    model = recommended(lexicon=train.lexicon, language_model=train.language_model)
    fit = partial(model.fit, train.data, train.target)
    return fitted(args, "an4", fit).set_params(hybridhmmdecoder__language_model="bigram")


def model_options(*names):
    """The options of a script that needs the recommended pipeline, trained on these corpora."""
    options = long_run_options("commands")
    for name in names:
        options.add_argument(f"--{name}-model", type=Path, help="a saved Pipeline, to save fitting")
    return options


def digits_and_words():
    fsdd = load_fsdd(corpus("fsdd"))
    frames = make_pipeline(MFCCTransformer(), Deltas()).fit_transform(fsdd.data)
    return fsdd, frames, fsdd.target


def cepstra():
    return make_pipeline(MFCCTransformer(), Deltas())


def arabic_commands(subset, front_end, noise=None):
    words = load_audio_folder(corpus("commands") / subset, speaker_pattern=r"(\d+)_", shuffle=False)
    return front_end.fit_transform(
        noise.fit_transform(words.data) if noise else words.data
    ), words.target


def trained_on(commands, X, y, estimator=None):
    decoder = HybridHMMDecoder(estimator, language_model=Grammar(commands), random_state=0)
    return decoder.fit(X[np.isin(y, commands)], y[np.isin(y, commands)])


def curve(decoder, X, y):
    """Commands right and other words accepted, at each setting of ``rejection``."""
    is_command = np.array([each in decoder.language_model for each in y])
    heard = np.array([decoder.set_params(rejection=each).predict(X) for each in REJECTIONS])
    return np.transpose(
        [(heard == y)[:, is_command].mean(1), (heard != "")[:, ~is_command].mean(1)]
    )


def print_curves(rows):
    """Each row is a name and some curves, which are averaged."""
    print_table(
        ["Commands right; others accepted", *(f"`rejection={each}`" for each in REJECTIONS)],
        (
            [name, *(f"{a:.0f}; {b:.0f}" for a, b in 100 * np.mean(list(curves), axis=0))]
            for name, curves in rows
        ),
    )


def rejection(args):
    """Arabic commands, new speakers: some choices of six, against the other fourteen. Percent."""

    def curves(name, front_end, estimator=None, n_speakers=None, noise=None):
        def fit(commands):
            X, y = arabic_commands("train", front_end)
            kept = np.isin(X.speakers, np.unique(X.speakers)[:n_speakers])
            return trained_on(commands, X[kept], y[kept], estimator)

        new = arabic_commands(args.subset, front_end, noise)
        for commands in COMMANDS[: args.choices]:
            yield curve(stage(args.work, f"{name}-{commands[0]}", partial(fit, commands))[0], *new)

    whisper = PretrainedTransformer("openai/whisper-tiny", memory=args.work)
    gaussians, noise = FrameGMMClassifier(), AddNoise(snr=20, random_state=0)
    print_curves(
        [
            ("The default network", curves("network", cepstra())),
            ("The same in noise", curves("network", cepstra(), noise=noise)),
            ("`FrameGMMClassifier`", curves("gaussians", cepstra(), gaussians)),
            ("The same in noise", curves("gaussians", cepstra(), gaussians, noise=noise)),
            ("The network on `whisper-tiny`", curves("whisper", whisper)),
            ("The same, trained on five speakers", curves("whisper-5", whisper, n_speakers=5)),
        ]
    )


def little_data(args):
    """Rejection with few speakers, few commands or a new microphone. Percent."""
    fsdd, digits, said = digits_and_words()

    def own_voice():
        for speaker in np.unique(fsdd.speakers):
            own = (fsdd.speakers == speaker) & (fsdd.takes < 15)
            train, test = own & (fsdd.takes < 5), own & (fsdd.takes >= 5)
            yield curve(
                trained_on(DIGITS[:6], digits[train], said[train]), digits[test], said[test]
            )

    def new_speaker():
        X, y = digits[fsdd.takes < 10], said[fsdd.takes < 10]
        for new in X.speakers == np.unique(X.speakers)[:, None]:
            yield curve(trained_on(DIGITS[:6], X[~new], y[~new]), X[new], y[new])

    def wake_word():
        old, new = (load_audio_folder(corpus("wake_words") / each) for each in ("dev", "test"))
        frames, new_frames = (cepstra().fit_transform(each.data) for each in (old, new))
        for word in np.unique(old.target):
            yield curve(trained_on([word], frames, old.target), new_frames, new.target)

    def new_microphone(is_tuned):
        train = load_sphinx(corpus("an4"), "train")
        decoder = HybridHMMDecoder(FrameGMMClassifier(), lexicon=train.lexicon, random_state=0)
        model = make_pipeline(MFCCTransformer(sample_rate=8000), CMVN(), Deltas(), decoder)
        model = stage(args.work, "an4-8k", lambda: model.fit(train.data, train.target))[0]
        decoder, X, y = model[-1], model[:-1].transform(fsdd.data), np.char.upper(said.astype(str))
        decoder.set_params(language_model=Grammar(np.char.upper(DIGITS[:6])))
        if is_tuned:
            some = np.flatnonzero(np.isin(said, DIGITS[:6]) & (fsdd.takes >= 10))[:51]
            decoder.tune(X[some], y[some])
        yield curve(decoder, X[fsdd.takes < 10], y[fsdd.takes < 10])

    print_curves(
        [
            ("Own voice, five takes of digits", own_voice()),
            ("Digits from five other speakers", new_speaker()),
            ("One wake word", wake_word()),
            ("Trained on AN4, with a grammar of digits", new_microphone(False)),
            ("The same after `tune` on 51 digits", new_microphone(True)),
        ]
    )


def few_examples(args):
    """FSDD: ten digits from ten recordings of each, by five speakers. Percent right."""
    fsdd, X, y = digits_and_words()
    models = {
        "`TDNNClassifier`": TDNNClassifier(random_state=0),
        "`HybridHMMClassifier`": HybridHMMClassifier(random_state=0),
        "`HybridHMMDecoder`, `rejection=0`": HybridHMMDecoder(
            language_model=Grammar(DIGITS), rejection=0, random_state=0
        ),
    }

    def accuracy(model, speaker):
        new = fsdd.speakers == speaker
        train, test = ~new & (fsdd.takes < 2), new & (fsdd.takes < 20)
        return np.mean(model.fit(X[train], y[train]).predict(X[test]) == y[test])

    print_table(
        ["Estimator", "Accuracy"],
        (
            [name, f"{100 * np.mean([accuracy(model, s) for s in set(fsdd.speakers)]):.1f}"]
            for name, model in models.items()
        ),
    )


def grammar(args):
    """AN4's test set with a grammar of its commands, numbers and dates. Percent."""
    model, test = an4_model(args), load_sphinx(corpus("an4"), "test")
    audio = in_memory(test.data)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "census.gram")
        head, rules = AN4_GRAMMAR.split("public", 1)
        path.write_text(f"{head}public{rules.upper()}")  # PocketSphinx heeds the lexicon's case
        allowed = read_jsgf(path)
        model[-1].set_params(language_model=allowed)
        peer = pocketsphinx(
            dict=str(corpus("an4") / "etc" / "an4.dic"), jsgf=str(path), bestpath=False
        )
    inside = np.array([text in allowed for text in test.target])
    letters = np.array([all(len(word) == 1 for word in text.split()) for text in test.target])
    print(f"{inside.sum()} sentences of the grammar, {letters.sum()} letter strings\n")

    def row(name, predict):
        start = time.process_time()
        heard = np.array(predict(audio))
        seconds = time.process_time() - start
        shares = (heard != "")[inside], (heard == test.target)[inside], (heard == "")[letters]
        outside = sum(text != "" and text not in allowed for text in heard)
        return [name, *(f"{100 * each.mean():.1f}" for each in shares), outside, f"{seconds:.1f}"]

    def peer_texts(audio):
        return [" ".join(word.label for word in peer(samples)) for samples in audio]

    header = ["Own sentences kept", "Right", "Letter strings rejected", "Outputs outside", "CPU s"]
    print_table(
        ["Decoder", *header], [row("skspeech", model.predict), row("PocketSphinx", peer_texts)]
    )


def pocketsphinx(**options):
    """Its stock English model, as a function from samples to words."""
    from pocketsphinx import Decoder

    decoder = Decoder(lm=None, loglevel="FATAL", **options)

    def words(samples):
        decoder.start_utt()
        pcm = np.clip(samples * 32768, -32768, 32767).astype(np.int16)
        decoder.process_raw(pcm.tobytes(), full_utt=True)
        decoder.end_utt()
        return [
            Span(
                each.word.split("(")[0].strip(),
                each.start_frame / 100,
                each.end_frame / 100,
                each.prob,
            )
            for each in decoder.seg() or ()
            if each.word[0] not in "<[("
        ]

    return words


def librispeech_model(args):
    """The recommended pipeline with the 20,000-word trigram, tuned on dev."""

    def fit():
        train = load_librispeech(corpus("librispeech"), "train")
        return recommended(**librispeech_language()).fit(train.data, train.target)

    model, dev = fitted(args, "librispeech", fit), load_librispeech(corpus("librispeech"), "dev")
    model[-1].tune(model[:-1].transform(dev.data), dev.target)
    return model


def commonest_keywords(transcripts, lexicon, count=20):
    """Those of two or more syllables and at least five phones."""

    def is_long(word):
        phones = min(lexicon.get(word, [()]), key=len)
        return len(phones) >= 5 and sum(phone[0] in "AEIOU" for phone in phones) >= 2

    counts = Counter(word for text in transcripts for word in text.lower().split())
    return [word for word, _ in counts.most_common() if is_long(word)][:count]


def keywords(args):
    """LibriSpeech: the 20 commonest words of two or more syllables and five or more phones."""
    model, test = librispeech_model(args), load_librispeech(corpus("librispeech"), args.subset)
    audio, wanted = in_memory(test.data), commonest_keywords(test.target, model[-1].lexicon_)
    hours = audio.durations.sum() / 3600
    with tempfile.TemporaryDirectory() as folder:
        # A low threshold for all, so that its own scores can rank the hits.
        Path(folder, "keywords").write_text("".join(f"{word} /1e-10/\n" for word in wanted))
        peer = pocketsphinx(kws=str(Path(folder, "keywords")))

    def row(name, find):
        start = time.process_time()
        hits = find()
        speed = 3600 * hours / (time.process_time() - start)
        thresholds, misses, alarms = trade_off(test.target, hits, wanted, hours)
        found = [f"{100 - 100 * misses[alarms <= most].min():.1f}" for most in (1, 5)]
        usual = np.flatnonzero(thresholds >= 0.5)[-1]
        print(f"{name} at 0.5: {100 - 100 * misses[usual]:.1f}% found, {alarms[usual]:.2f} false")
        return [name, *found, f"{speed:.0f}"]

    rows = [
        row("skspeech", lambda: spot(model, audio, wanted, min_confidence=0)),
        row("PocketSphinx", lambda: list(map(peer, audio))),
    ]
    print_table(["Spotter", "Found at 1 false alarm, %", "At 5, %", "Times real time"], rows)


def confidences(args):
    """LibriSpeech: word confidences, in ten bins of equal width."""
    model, test = librispeech_model(args), load_librispeech(corpus("librispeech"), args.subset)
    is_right, values = [], []
    for reference, hypothesis in zip(test.target, decode(model, test.data), strict=True):
        edits = Levenshtein.editops(reference.split(), hypothesis.text.split())
        wrong = {edit.dest_pos for edit in edits if edit.tag != "delete"}
        is_right += [index not in wrong for index in range(len(hypothesis.words))]
        values += [word.confidence for word in hypothesis.words]
    gaps = np.bincount((10 * np.array(values)).astype(int), np.subtract(values, is_right))
    figures = np.abs(gaps).sum() / len(values), roc_auc_score(is_right, values)
    print_table(["Expected calibration error", "Area under the ROC curve"], [np.round(figures, 3)])


if __name__ == "__main__":
    options = model_options("an4", "librispeech")
    options.add_argument("--subset", default="test", help="test, or dev to tune")
    options.add_argument("--choices", type=int, default=3, help="of six commands, from 1 to 3")
    run_parts(
        __doc__,
        rejection,
        little_data,
        few_examples,
        grammar,
        keywords,
        confidences,
        options=options,
    )

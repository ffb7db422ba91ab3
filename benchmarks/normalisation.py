"""CMVN per speaker: in a batch, one utterance at a time, and through another microphone."""

from pathlib import Path

import numpy as np
from common import corpus, print_table, run_parts
from network_common import emotions, speaker_folds
from scipy.signal import lfilter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skspeech as sk
from skspeech.datasets import load_fsdd, load_sphinx, load_transcribed_folder
from skspeech.io import read_ctm
from skspeech.metrics import word_error_report
from skspeech.recognition import align, make_aligner

HEADER = ["Normalisation", "Batch", "Alone", "Batch, other microphone", "Alone, other microphone"]
STEPS = {
    "none": "passthrough",
    "per utterance": sk.CMVN(),
    "per speaker, `prior_duration=0`": sk.CMVN("speaker", prior_duration=0),
    "per speaker, `prior_duration=3`": sk.CMVN("speaker", prior_duration=3),
    "per speaker": sk.CMVN("speaker"),
    "per speaker, `prior_duration=30`": sk.CMVN("speaker", prior_duration=30),
}


def conditions(audio):
    """MFCCs for each column. The other microphone is a filter that is quieter and brighter."""
    front_end = sk.MFCCTransformer().fit(audio)
    filtered = audio.with_items([lfilter([0.15, -0.105], 1, each) for each in audio], audio.rate)
    return [
        sk.Sequences(frames, speakers=speakers)
        for frames in map(front_end.transform, (audio, filtered))
        for speakers in (audio.speakers, np.arange(len(audio)))
    ]


def compare(audio, y, folds, later_steps, score, names=STEPS):
    versions = conditions(audio)

    def row(name):
        scores = []
        for train, test in folds:
            model = make_pipeline(STEPS[name], *later_steps).fit(versions[0][train], y[train])
            scores.append([score(y[test], model.predict(each[test])) for each in versions])
        return [name, *(f"{100 * each:.1f}" for each in np.mean(scores, axis=0))]

    print_table(HEADER, map(row, names))


def classify(audio, y, folds, pooling):
    steps = pooling, StandardScaler(), LinearDiscriminantAnalysis("lsqr", shrinkage=0.1)
    compare(audio, y, folds, steps, lambda truth, found: np.mean(truth == found))


def emodb():
    """Emotions of unseen speakers, accuracy in percent."""
    data, pooling = emotions(), sk.TimePooling(1, statistics=["mean", "std"])
    classify(data.data, data.target, speaker_folds(data.speakers, 5), pooling)


def fsdd():
    """Digits of unseen speakers, accuracy in percent."""
    data = load_fsdd(corpus("fsdd/recordings"))
    classify(data.data, data.target, speaker_folds(data.speakers), sk.TimePooling())


def commands():
    """The commands of the test speakers, accuracy in percent."""
    train, test = (sorted(corpus("commands").glob(f"{part}/*/*")) for part in ("train", "test"))
    paths = train + test
    audio = sk.Sequences(paths, speakers=[path.stem.split("_")[0] for path in paths])
    split = np.split(np.arange(len(paths)), [len(train)])
    classify(audio, np.array([path.parent.name for path in paths]), [split], sk.TimePooling())


def an4():
    """AN4's test set with Gaussian mixtures and the uniform language model, WER in percent."""
    train, test = (load_sphinx(corpus("an4"), subset) for subset in ("train", "test"))
    decoder = sk.HybridHMMDecoder(
        sk.FrameGMMClassifier(),
        lexicon=train.lexicon,
        language_model=train.language_model,
        n_realignments=0,
        validation_fraction=0,
        random_state=0,
    )
    y = np.r_[train.target, test.target]
    split = np.split(np.arange(len(y)), [len(train.target)])
    steps = sk.Deltas(), decoder
    audio, names = train.data + test.data, ["per speaker, `prior_duration=0`", "per speaker"]
    compare(audio, y, [split], steps, lambda *texts: word_error_report(*texts).wer, names)


def alignment():
    """Mean error of EmoDB's word starts in ms, by whether the speakers are known."""
    data, truth = load_transcribed_folder(corpus("emodb")), read_ctm(corpus("emodb/words.ctm"))
    names = [Path(each).stem for each in data.ids]
    unnamed = sk.Sequences(list(data.data), data.data.rate)

    def error(aligner, audio):
        errors = [
            abs(word.start - labelled.start)
            for name, found in zip(names, align(aligner, audio, data.target), strict=True)
            if len(found.words) == len(truth.get(name, ()))
            for word, labelled in zip(found.words, truth[name], strict=True)
        ]
        return f"{1000 * np.mean(errors):.1f}"

    def row(seconds):
        aligner = make_aligner().set_params(cmvn__prior_duration=seconds)
        known = [error(aligner.fit(data.data, data.target), data.data), error(aligner, unnamed)]
        return [seconds, *known, error(aligner.fit(unnamed, data.target), unnamed)]

    header = ["`prior_duration`", "Known", "Known in training only", "Unknown"]
    print_table(header, map(row, (0, sk.CMVN().prior_duration)))


if __name__ == "__main__":
    run_parts(__doc__, emodb, fsdd, commands, an4, alignment)

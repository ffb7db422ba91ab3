"""CMVN per speaker: in a batch, one utterance at a time, and through another microphone."""

import numpy as np
from common import corpus, print_table, run_parts
from network_common import emotions, speaker_folds
from scipy.signal import lfilter
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skspeech as sk
from skspeech.datasets import load_fsdd

HEADER = ["Normalisation", "Batch", "Alone", "Batch, other microphone", "Alone, other microphone"]
STEPS = {
    "none": "passthrough",
    "per utterance": sk.CMVN(),
    "per speaker, `prior_duration=0`": sk.CMVN("speaker", prior_duration=0),
    "per speaker": sk.CMVN("speaker"),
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


def classify(audio, y, folds, pooling):
    versions = conditions(audio)
    steps = pooling, StandardScaler(), LinearDiscriminantAnalysis("lsqr", shrinkage=0.1)

    def row(name):
        scores = []
        for train, test in folds:
            model = make_pipeline(STEPS[name], *steps).fit(versions[0][train], y[train])
            scores.append([model.score(each[test], y[test]) for each in versions])
        return [name, *(f"{100 * each:.1f}" for each in np.mean(scores, axis=0))]

    print_table(HEADER, map(row, STEPS))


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


if __name__ == "__main__":
    run_parts(__doc__, emodb, fsdd, commands)

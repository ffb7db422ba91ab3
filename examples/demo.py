"""Compare five feature extractors, then recognise or align connected speech."""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch

from skspeech import (
    CMVN,
    Deltas,
    EfferentTransformer,
    FilterbankTransformer,
    FrameGMMClassifier,
    HybridHMMDecoder,
    MFCCTransformer,
    PitchTransformer,
    PLPTransformer,
    Sequences,
)
from skspeech.datasets import (
    load_audio_folder,
    load_fsdd,
    load_transcribed_folder,
    make_spoken_digits,
)
from skspeech.model_selection import compare_features
from skspeech.plotting import AlignmentDisplay, ComparisonDisplay

FRONT_ENDS = {
    "MFCC": MFCCTransformer(),
    "Filterbank": FilterbankTransformer(),
    "PLP": PLPTransformer(),
    "Efferent model": EfferentTransformer(output="spectrum"),
    "Pitch": PitchTransformer(),
}
FEWEST_TAKES = 3
# At this rate, this much audio keeps the demo within two minutes.
SAMPLE_RATE = 8000
MAX_SECONDS = 360
SHOWN_SECONDS = 2.5
TEXT_SUFFIXES = (".txt", ".lab", ".textgrid")


def is_transcribed(folder: Path) -> bool:
    """Whether most recordings have a text file of the same name beside them."""
    paths = [path for path in folder.rglob("*.*") if path.is_file()]
    texts = {path.with_suffix("") for path in paths if path.suffix.lower() in TEXT_SUFFIXES}
    others = [path.with_suffix("") for path in paths if path.suffix.lower() not in TEXT_SUFFIXES]
    return 2 * sum(stem in texts for stem in others) > len(others)


def load(folder: Path | None) -> Bunch:
    """Synthesised digits, FSDD, or a folder with a subfolder for each class."""
    if folder is None:
        return make_spoken_digits(400, n_speakers=20, snr=-3)
    is_fsdd = (folder / "recordings").is_dir() or any(folder.glob("[0-9]_*_*.wav"))
    loader = load_fsdd if is_fsdd else load_audio_folder
    return loader(folder, load_content=False, sample_rate=SAMPLE_RATE)


def take_sample(corpus: Bunch) -> tuple[Sequences, np.ndarray]:
    """Read recordings of each class in turn until there are enough."""
    classes, counts = np.unique(corpus.target, return_counts=True)
    if len(classes) < 2 or counts.min() < FEWEST_TAKES:
        raise ValueError(
            f"The demo needs two classes or more, with {FEWEST_TAKES} recordings each; "
            f"{str(classes[counts.argmin()])!r} of {len(classes)} has {counts.min()}."
        )
    turn = np.zeros(len(corpus.target), dtype=int)
    for label, count in zip(classes, counts, strict=True):
        turn[corpus.target == label] = np.arange(count)
    chosen, waveforms, seconds = [], [], 0.0
    for index in np.argsort(turn, kind="stable"):
        if seconds > MAX_SECONDS and turn[index] >= FEWEST_TAKES:
            break
        chosen.append(index)
        waveforms.append(corpus.data[index])
        seconds += len(waveforms[-1]) / SAMPLE_RATE
    return corpus.data[chosen].with_items(waveforms), corpus.target[chosen]


def fit_recogniser(X: Sequences, y: np.ndarray, lexicon: object) -> Pipeline:
    decoder = HybridHMMDecoder(FrameGMMClassifier(), lexicon=lexicon, random_state=0)
    return make_pipeline(MFCCTransformer(), CMVN(), Deltas(), decoder).fit(X, y)


def recognise_a_string(ax: plt.Axes) -> str:
    """Train on synthesised digit strings, draw one by an unseen speaker, and say how it went."""
    strings = make_spoken_digits(160, n_speakers=8, n_words=(3, 5))
    X, y, unseen = strings.data, strings.target, strings.speakers == strings.speakers[0]
    recogniser = fit_recogniser(X[~unseen], y[~unseen], strings.lexicon)
    AlignmentDisplay.from_estimator(recogniser, X[:1], ax=ax)
    ax.figure.suptitle("A synthesised string, as the recogniser heard it")
    return (
        "A recogniser trained on synthesised digit strings and their transcripts\n"
        f"said:  {y[0]}\nheard: {recogniser.predict(X[:1])[0]}\n"
        f"Word accuracy on this unseen speaker: {recogniser.score(X[unseen], y[unseen]):.1%}"
    )


def align_own_speech(corpus: Bunch, ax: plt.Axes) -> str:
    """Train on some minutes of a transcribed folder, with letters as phones, and draw a sample."""
    durations = corpus.ends - corpus.starts
    chosen = np.flatnonzero(np.cumsum(durations) - durations < MAX_SECONDS)
    aligner = fit_recogniser(corpus.data[chosen], corpus.target[chosen], "letters")
    shown = chosen[np.abs(durations[chosen] - SHOWN_SECONDS).argmin()]
    AlignmentDisplay.from_estimator(aligner, corpus.data[[shown]], corpus.target[shown], ax=ax)
    ax.figure.suptitle("One of your recordings, aligned with its transcript")
    return (
        f"An aligner trained on {len(chosen)} of your {len(durations)} utterances timed the words "
        f"of {corpus.ids[shown]}.\nTo align them all, run: skspeech align FOLDER OUTPUT"
    )


def run(folder: Path | None, output: Path) -> None:
    transcribed = None
    if folder is not None and is_transcribed(folder):
        transcribed, folder = load_transcribed_folder(folder, sample_rate=SAMPLE_RATE), None
    corpus = load(folder)
    X, y = take_sample(corpus)
    kind = "synthesised digits in noise" if folder is None else "recordings"
    print(f"Comparing features on {len(y)} of {len(corpus.target)} {kind}.\n")
    result = compare_features(FRONT_ENDS, X, y, verbose=int(sys.stderr.isatty()))
    print(result)

    figure = plt.figure(figsize=(9.5, 6.4), layout="constrained")
    upper, lower = figure.subfigures(2, 1, height_ratios=[4, 5], hspace=0.04)
    ComparisonDisplay.from_cv_results(result, ax=upper.subplots(1, 3))
    upper.suptitle(f"Which features suit these {kind}?")
    ax = lower.subplots()
    print(f"\n{align_own_speech(transcribed, ax) if transcribed else recognise_a_string(ax)}")
    figure.savefig(output, dpi=110)
    print(f"\nSaved {output}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        help="FSDD, a folder with a subfolder of audio for each class, or a folder of recordings "
        "with transcripts beside them (default: synthesised digits)",
    )
    parser.add_argument("--figure", type=Path, default=Path("demo.png"), help="where to save it")
    options = parser.parse_args()
    try:
        run(options.data and options.data.expanduser(), options.figure)
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()

"""Cross-validate three front ends in noise, then recognise a connected string of digits."""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Bunch

from skspeech import (
    CMVN,
    CochlearTransformer,
    Deltas,
    EfferentTransformer,
    HybridHMMDecoder,
    MFCCTransformer,
    Sequences,
    TDNNClassifier,
)
from skspeech.datasets import load_audio_folder, load_fsdd, make_spoken_digits
from skspeech.model_selection import cross_noise_validate
from skspeech.plotting import AlignmentDisplay, SNRCurveDisplay

FRONT_ENDS = {
    "MFCC": [MFCCTransformer(), CMVN()],
    "Lyon's cochlea": [CochlearTransformer()],
    "Efferent model": [EfferentTransformer()],
}
SNRS = (0, 5, 10, 20)
N_FOLDS = 3
LEAD_IN = 0.2
# At this rate, this much audio keeps the demo within two minutes.
SAMPLE_RATE = 8000
MAX_SECONDS = 360


def load(folder: Path | None) -> Bunch:
    """Synthesised digits, FSDD, or a folder with a subfolder for each class."""
    if folder is None:
        return make_spoken_digits(300, snr=None)
    is_fsdd = (folder / "recordings").is_dir() or any(folder.glob("[0-9]_*_*.wav"))
    loader = load_fsdd if is_fsdd else load_audio_folder
    return loader(folder, load_content=False, sample_rate=SAMPLE_RATE)


def take_sample(corpus: Bunch) -> tuple[Sequences, np.ndarray]:
    """Read recordings of each class in turn until there are enough."""
    classes, counts = np.unique(corpus.target, return_counts=True)
    if len(classes) < 2 or counts.min() < N_FOLDS:
        raise ValueError(
            f"The demo needs two classes or more, with {N_FOLDS} recordings each; "
            f"{str(classes[counts.argmin()])!r} of {len(classes)} has {counts.min()}."
        )
    turn = np.zeros(len(corpus.target), dtype=int)
    for label, count in zip(classes, counts, strict=True):
        turn[corpus.target == label] = np.arange(count)
    chosen, waveforms, seconds = [], [], 0.0
    for index in np.argsort(turn, kind="stable"):
        if seconds > MAX_SECONDS and turn[index] >= N_FOLDS:
            break
        chosen.append(index)
        waveforms.append(corpus.data[index])
        seconds += len(waveforms[-1]) / SAMPLE_RATE + LEAD_IN
    return corpus.data[chosen].with_items(waveforms), corpus.target[chosen]


def compare_front_ends(X: Sequences, y: np.ndarray) -> dict[str, Bunch]:
    by_speaker = X.speakers is not None and len(set(X.speakers)) >= N_FOLDS
    print(f"Each of {N_FOLDS} folds tests on unseen {'speakers' if by_speaker else 'recordings'}.")
    pipelines = {
        name: make_pipeline(*steps, TDNNClassifier(max_iter=25, random_state=0))
        for name, steps in FRONT_ENDS.items()
    }
    return cross_noise_validate(
        pipelines,
        X,
        y,
        train_noises=["pink"],
        noises=["white", "speech_shaped"],
        snrs=SNRS,
        lead_in=LEAD_IN,
        cv=GroupKFold(N_FOLDS) if by_speaker else StratifiedKFold(N_FOLDS),
        groups=X.speakers if by_speaker else None,
        verbose=1,
    )


def print_table(results: dict[str, Bunch]) -> None:
    print("\nAccuracy (%) of a TDNN trained in pink noise, in white and speech-shaped noise")
    print(f"{'':16}" + "".join(f"{snr:>5} dB" for snr in SNRS) + "    mean")
    for name, result in results.items():
        accuracy = 100 * result.scores.mean(axis=(0, 1))
        print(f"{name:16}" + "".join(f"{each:8.1f}" for each in [*accuracy, accuracy.mean()]))


def recognise_a_string() -> tuple[Pipeline, Sequences]:
    print("\nTraining a recogniser on synthesised digit strings and their transcripts ...")
    strings = make_spoken_digits(160, n_speakers=8, n_words=(3, 5))
    unseen = strings.speakers == strings.speakers[0]
    decoder = HybridHMMDecoder(lexicon=strings.lexicon, random_state=0)
    recogniser = make_pipeline(MFCCTransformer(), CMVN(), Deltas(), decoder)
    recogniser.fit(strings.data[~unseen], strings.target[~unseen])
    accuracy = recogniser.score(strings.data[unseen], strings.target[unseen])
    print(f"said:  {strings.target[0]}\nheard: {recogniser.predict(strings.data[:1])[0]}")
    print(f"Word accuracy on this unseen speaker: {accuracy:.1%}")
    return recogniser, strings.data[:1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        help="FSDD, or a folder with a subfolder of audio for each class (default: synthesised)",
    )
    parser.add_argument("--figure", type=Path, default=Path("demo.png"), help="where to save it")
    options = parser.parse_args()

    try:
        corpus = load(options.data and options.data.expanduser())
        X, y = take_sample(corpus)
    except (OSError, ValueError) as error:
        sys.exit(str(error))
    kind = "synthesised digits" if options.data is None else "recordings"
    print(f"Comparing front ends on {len(y)} of {len(corpus.target)} {kind}.")
    results = compare_front_ends(X, y)
    print_table(results)
    recogniser, string = recognise_a_string()

    figure = plt.figure(figsize=(12, 4.2), layout="constrained")
    left, right = figure.subfigures(1, 2, width_ratios=[2, 3])
    SNRCurveDisplay.from_cv_results(results, ax=left.subplots())
    left.suptitle(f"Front ends in unseen noise ({kind})")
    AlignmentDisplay.from_estimator(recogniser, string, ax=right.subplots())
    right.suptitle("A synthesised string, as the recogniser heard it")
    figure.savefig(options.figure, dpi=110)
    print(f"\nSaved {options.figure}")


if __name__ == "__main__":
    main()

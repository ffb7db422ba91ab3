"""Front ends when the noise differs between training and test, after Lee, Glass and Ghitza.

Each row is kept in the work folder, so the script can be stopped and run again.
"""

import argparse
from pathlib import Path

import numpy as np
from common import corpus, print_table
from recognition_common import add_work_folder, in_memory, stage
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skspeech import (
    CMVN,
    Cepstra,
    CochlearTransformer,
    Deltas,
    EfferentTransformer,
    FrameGMMClassifier,
    HybridHMMClassifier,
    HybridHMMDecoder,
    MFCCTransformer,
    MVDRTransformer,
    PLPTransformer,
    TDNNClassifier,
)
from skspeech.datasets import load_fsdd, load_sphinx
from skspeech.model_selection import cross_noise_validate

PROTOCOL = {"lead_in": 0.3, "lead_out": 0.1, "noise_level": -40}
DROPPED_FRAMES = 25


def pncc(audio):
    from spafe.features.pncc import pncc

    return audio.with_items([pncc(x.astype(float), fs=audio.rate, nfft=256) for x in audio], 100)


def drop_lead_in(frames):
    return frames.with_items([item[DROPPED_FRAMES:] for item in frames])


PUBLISHED = EfferentTransformer(
    restoration=0,
    gain_smoothing=0,
    calibration="background",
    lead_in=0.3,
    gain_range=(0, 40),
    dynamic_range=(60, 100),
    background_excess=0.1,
    frame_length=0.025,
)
DROP = FunctionTransformer(drop_lead_in)
# CMVN follows the drop, which suits MFCC better than the other order.
FRONT_ENDS = {
    "closed loop": [EfferentTransformer(), DROP],
    "MFCC, CMVN": [MFCCTransformer(), DROP, CMVN()],
    "open loop": [EfferentTransformer(closed_loop=False), DROP],
    "open loop, CMVN": [EfferentTransformer(closed_loop=False), DROP, CMVN()],
    "power-law MFCC, CMVN": [MFCCTransformer(compression="power", use_energy=False), DROP, CMVN()],
    "spafe PNCC, CMVN": [FunctionTransformer(pncc), DROP, CMVN()],
    "Lyon cepstra, CMVN": [CochlearTransformer(), Cepstra(), DROP, CMVN()],
    "PLP, CMVN": [PLPTransformer(), DROP, CMVN()],
    "RASTA-PLP, CMVN": [PLPTransformer(rasta=True), DROP, CMVN()],
    "MVDR, CMVN": [MVDRTransformer(), DROP, CMVN()],
    "published closed loop": [PUBLISHED, DROP],
}
THREE_SEEDS = list(FRONT_ENDS)[:3]
GMM = FrameGMMClassifier(n_components=4)
BACK_ENDS = {
    "TDNN": lambda seed: TDNNClassifier(max_iter=25, random_state=seed),
    "GMM-HMM": lambda seed: HybridHMMClassifier(GMM, n_realignments=0, validation_fraction=0),
}


def noises():
    recorded = {name: corpus(f"noise/{name}.flac") for name in ("train", "cafe")}
    return {name: name for name in ("white", "pink", "speech_shaped")} | recorded


def by_take(data):
    return [(np.flatnonzero((data.takes >= 5) & (data.takes < 25)), np.flatnonzero(data.takes < 5))]


def digits_in_noise(name, seed, n_jobs):
    """Each back end's result. The seed draws the noise, and the network's weights."""
    data = load_fsdd(corpus("fsdd"))
    models = {
        back_end: make_pipeline(*FRONT_ENDS[name], Deltas(), make(seed))
        for back_end, make in BACK_ENDS.items()
    }
    settings = {"noises": noises(), "cv": by_take(data), "random_state": seed, "n_jobs": n_jobs}
    return cross_noise_validate(models, data.data, data.target, **settings, **PROTOCOL)


def digits(options):
    def result(name, seed):
        key = "".join(filter(str.isalnum, name)) + str(seed)
        return stage(options.work, key, lambda: digits_in_noise(name, seed, options.n_jobs))[0]

    def row(name):
        results = [result(name, seed) for seed in range(3 if name in THREE_SEEDS else 1)]
        cells = [name]
        for back_end in BACK_ENDS:
            runs = [each[back_end] for each in results]
            errors = [100 * (1 - run.mismatched_mean) for run in runs]
            seeds = f" ({min(errors):.2f} to {max(errors):.2f})" if len(runs) > 1 else ""
            cells += [
                f"{np.mean(errors):.2f}{seeds}",
                f"{100 * np.mean([run.mismatched_std for run in runs]):.1f}",
                f"{100 * np.mean([1 - run.matched_mean for run in runs]):.2f}",
            ]
        return cells

    header = [cell for name in BACK_ENDS for cell in (f"{name}: errors, %", "Spread", "Matched")]
    print_table(["Front end", *header], map(row, list(FRONT_ENDS)[: options.rows]))


def clean(options):
    data = load_fsdd(corpus("fsdd"))

    def accuracies(front_end):
        return [
            cross_val_score(
                make_pipeline(front_end, Deltas(), make(0)),
                data.data,
                data.target,
                groups=data.speakers,
                cv=LeaveOneGroupOut(),
                n_jobs=options.n_jobs,
            ).mean()
            for make in BACK_ENDS.values()
        ]

    def row(front_end):
        name = type(front_end).__name__
        scores, _ = stage(options.work, f"clean{name}", lambda: accuracies(front_end))
        return [name, *(f"{100 * score:.1f}" for score in scores)]

    print_table(["Accuracy, %", *BACK_ENDS], map(row, [EfferentTransformer(), MFCCTransformer()]))


def trimmed(options):
    """No noise alone, so the efferent loop has only the word to go by."""
    data = load_fsdd(corpus("fsdd"))

    def validate(name):
        steps = [step for step in FRONT_ENDS[name] if step is not DROP]
        return cross_noise_validate(
            make_pipeline(*steps, Deltas(), BACK_ENDS["TDNN"](0)),
            data.data,
            data.target,
            noises=noises(),
            cv=by_take(data),
            noise_level=PROTOCOL["noise_level"],
            n_jobs=options.n_jobs,
        )

    def row(name):
        result, _ = stage(options.work, f"trimmed{name[:4]}", lambda: validate(name))
        return [
            name,
            f"{100 * (1 - result.mismatched_mean):.2f}",
            f"{100 * result.mismatched_std:.1f}",
        ]

    print_table(["Front end", "TDNN: errors, %", "Spread"], map(row, THREE_SEEDS[:2]))


def an4(options):
    train, test = (load_sphinx(corpus("an4"), subset=subset) for subset in ("train", "test"))
    audio = in_memory(train.data + test.data)
    split = np.split(np.arange(len(audio)), [len(train.data)])
    decoder = HybridHMMDecoder(GMM, lexicon=train.lexicon, n_realignments=0, random_state=0)
    train_noises = {name: noises()[name] for name in ("pink", "cafe")}

    def validate(name):
        return cross_noise_validate(
            make_pipeline(*FRONT_ENDS[name], Deltas(), decoder),
            audio,
            np.concatenate([train.target, test.target]),
            noises=noises(),
            train_noises=train_noises,
            snrs=(5, 15),
            train_snrs=(5, 10, 15, 20),
            cv=[split],
            n_jobs=options.n_jobs,
            **PROTOCOL,
        )

    def row(name):
        result, _ = stage(options.work, f"an4{name[:4]}", lambda: validate(name))
        by_snr = result.scores[~result.matched].mean(axis=0)
        scores = [result.mismatched_mean, *by_snr, result.matched_mean]
        return [name, *(f"{100 * (1 - score):.1f}" for score in scores)]

    print_table(
        ["WER, %", "Mismatched", "at 5 dB", "at 15 dB", "Matched"], map(row, THREE_SEEDS[:2])
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (digits, clean, trimmed, an4)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--rows", type=int, help="only so many front ends of the digits table")
    parser.add_argument("--n-jobs", type=int)
    add_work_folder(parser, Path(__file__).stem)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)

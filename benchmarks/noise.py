"""Front ends when the noise differs between training and test, after Lee, Glass and Ghitza.

Each row is kept in the work folder, so the script can be stopped and run again.
"""

import argparse
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from common import corpus, print_table
from joblib import Parallel, delayed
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
MAIN_ROWS, OTHER_ROWS = list(FRONT_ENDS)[:3], list(FRONT_ENDS)[3:]
GMM = FrameGMMClassifier(n_components=4)
# With nothing held out, the GMM-HMM uses no random numbers.
GMM_HMM = HybridHMMClassifier(GMM, n_realignments=0, validation_fraction=0)


def tdnn(seed):
    return TDNNClassifier((64, 64, 64), max_iter=25, random_state=seed)


def noises():
    recorded = {name: corpus(f"noise/{name}.flac") for name in ("train", "cafe")}
    return {name: name for name in ("white", "pink", "speech_shaped")} | recorded


def percent(share, decimals=2):
    return f"{100 * share:.{decimals}f}"


def validate_digits(steps, back_ends, **protocol):
    data = load_fsdd(corpus("fsdd"))
    split = np.flatnonzero((data.takes >= 5) & (data.takes < 25)), np.flatnonzero(data.takes < 5)
    models = {
        str(index): make_pipeline(*steps, Deltas(), end) for index, end in enumerate(back_ends)
    }
    results = cross_noise_validate(
        models, data.data, data.target, noises=noises(), cv=[split], **protocol
    )
    return list(results.values())


def summarise(runs):
    """Errors over the 80 mismatched cells, their deviation over the cells, and matched errors."""
    errors = [1 - run.mismatched_mean for run in runs]
    seeds = f" ({percent(min(errors))} to {percent(max(errors))})" if len(runs) > 1 else ""
    return [
        percent(np.mean(errors)) + seeds,
        percent(np.mean([run.mismatched_std for run in runs]), 1),
        percent(np.mean([1 - run.matched_mean for run in runs])),
    ]


def digits(name):
    networks = map(tdnn, range(3 if name in MAIN_ROWS else 1))
    *seeds, gmm_hmm = validate_digits(FRONT_ENDS[name], [*networks, GMM_HMM], **PROTOCOL)
    return [*summarise(seeds), *summarise([gmm_hmm])]


def trimmed(name):
    """No noise alone, so the efferent loop has only the word to go by."""
    steps = [step for step in FRONT_ENDS[name] if step is not DROP]
    return summarise(validate_digits(steps, [tdnn(0)], noise_level=PROTOCOL["noise_level"]))


def clean(name):
    data = load_fsdd(corpus("fsdd"))
    front_end = {"closed loop": EfferentTransformer(), "MFCC": MFCCTransformer()}[name]
    frames = make_pipeline(front_end, Deltas()).fit_transform(data.data)
    folds = {"groups": data.speakers, "cv": LeaveOneGroupOut()}
    return [
        percent(cross_val_score(back_end, frames, data.target, **folds).mean(), 1)
        for back_end in (tdnn(0), GMM_HMM)
    ]


def an4(name):
    train, test = (load_sphinx(corpus("an4"), subset=subset) for subset in ("train", "test"))
    audio = in_memory(train.data + test.data)
    decoder = HybridHMMDecoder(GMM, lexicon=train.lexicon, n_realignments=0, random_state=0)
    result = cross_noise_validate(
        make_pipeline(*FRONT_ENDS[name], Deltas(), decoder),
        audio,
        np.concatenate([train.target, test.target]),
        noises=noises(),
        train_noises=["pink"],
        snrs=(5, 15),
        train_snrs=(5, 10, 15, 20),
        cv=[np.split(np.arange(len(audio)), [len(train.data)])],
        **PROTOCOL,
    )
    by_snr = result.scores[~result.matched].mean(axis=0)
    return [
        percent(1 - score, 1) for score in (result.mismatched_mean, *by_snr, result.matched_mean)
    ]


def error_columns(*back_ends):
    return [cell for name in back_ends for cell in (f"{name}: errors, %", "Spread", "Matched")]


# For each table: what computes a row, the rows, and the columns.
TABLES = {
    "digits": (digits, MAIN_ROWS, error_columns("TDNN", "GMM-HMM")),
    "clean": (clean, ["closed loop", "MFCC"], ["TDNN: accuracy, %", "GMM-HMM"]),
    "an4": (an4, MAIN_ROWS[:2], ["Mismatched WER, %", "at 5 dB", "at 15 dB", "Matched"]),
    "others": (digits, OTHER_ROWS, error_columns("TDNN", "GMM-HMM")),
    "trimmed": (trimmed, MAIN_ROWS[:2], error_columns("TDNN")),
}


def make_row(folder, compute, name):
    key = f"{compute.__name__}-{''.join(filter(str.isalnum, name))}"
    return [name, *stage(folder, key, partial(compute, name))[0]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--jobs", type=int, help="processes over rows")
    add_work_folder(parser, Path(__file__).stem)
    options = parser.parse_args()
    chosen = [TABLES[table] for table in options.tables]
    rows = Parallel(options.jobs, batch_size=1, return_as="generator")(
        delayed(make_row)(options.work, compute, name)
        for compute, names, _ in chosen
        for name in names
    )
    for _, names, columns in chosen:
        print_table(["Front end", *columns], islice(rows, len(names)))

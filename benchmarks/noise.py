"""Front ends when the noise differs between training and test, after Lee, Glass and Ghitza.

Each row is kept in the work folder, so the script can be stopped and run again.
"""

from functools import partial

import numpy as np
from common import corpus, long_run_options, print_table, run_parts, stage
from joblib import Parallel, delayed
from recognition_common import in_memory
from sklearn.base import clone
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
    PLPTransformer,
    Sequences,
    TDNNClassifier,
)
from skspeech.datasets import load_fsdd, load_sphinx
from skspeech.model_selection import cross_noise_validate

PROTOCOL = {"lead_in": 0.3, "lead_out": 0.1, "noise_level": -40}
DROPPED_FRAMES = 25


def drop_lead_in(frames, keep_activity=False):
    """Without the activity, no later step is told where the speech is."""
    activity = [each[DROPPED_FRAMES:] for each in frames.activity] if keep_activity else None
    return frames.with_items([item[DROPPED_FRAMES:] for item in frames], activity=activity)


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
    "open loop, CMVN": [EfferentTransformer(closed_loop=False), DROP, CMVN()],
    "power-law MFCC, CMVN": [MFCCTransformer(compression="power", use_energy=False), DROP, CMVN()],
    "Lyon cepstra, CMVN": [CochlearTransformer(), Cepstra(), DROP, CMVN()],
    "RASTA-PLP, CMVN": [PLPTransformer(rasta=True), DROP, CMVN()],
    "published closed loop": [PUBLISHED, DROP],
}
CONTINUOUS_ROWS = {
    "closed loop, CMVN": [EfferentTransformer(), DROP, CMVN(with_std=False)],
    "MFCC, CMVN": FRONT_ENDS["MFCC, CMVN"],
}
GMM = FrameGMMClassifier(n_components=4)
# With nothing held out, the GMM-HMM uses no random numbers.
GMM_HMM = HybridHMMClassifier(GMM, n_realignments=0, validation_fraction=0)
TDNN = TDNNClassifier((64, 64, 64), max_iter=25, random_state=0)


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


def summarise(run):
    """Errors over the 80 mismatched cells, their deviation over the cells, and matched errors."""
    return [
        percent(1 - run.mismatched_mean),
        percent(run.mismatched_std, 1),
        percent(1 - run.matched_mean),
    ]


def digits_row(name):
    network, gmm_hmm = validate_digits(FRONT_ENDS[name], [TDNN, GMM_HMM], **PROTOCOL)
    return [*summarise(network), *summarise(gmm_hmm)]


def continuous_row(name, train, test, lexicon=None):
    """The default decoder, trained in pink noise. Each set is audio and its transcripts."""
    decoder = HybridHMMDecoder(lexicon=lexicon, random_state=0)
    model = clone(make_pipeline(*CONTINUOUS_ROWS[name], Deltas(), decoder))
    audio = in_memory(train[0] + test[0])
    result = cross_noise_validate(
        model.set_params(functiontransformer__kw_args={"keep_activity": True}),
        audio,
        np.concatenate([train[1], test[1]]),
        noises=noises(),
        train_noises=["pink"],
        snrs=(5, 15),
        train_snrs=(5, 10, 15, 20),
        cv=[np.split(np.arange(len(audio)), [len(train[0])])],
        **PROTOCOL,
    )
    by_noise = result.scores[0].mean(axis=1)
    return [percent(1 - score, 1) for score in (result.mismatched_mean, *by_noise)]


def an4_row(name):
    train, test = (load_sphinx(corpus("an4"), subset=subset) for subset in ("train", "test"))
    return continuous_row(name, (train.data, train.target), (test.data, test.target), train.lexicon)


def join_digits(data, chosen):
    """Strings of 3 to 7 digits by one speaker, with pauses of up to 0.2 s between them."""
    rng, rate = np.random.default_rng(0), data.data.rate
    waveforms, transcripts, speakers = [], [], []
    for speaker in np.unique(data.speakers):
        own = rng.permutation(np.flatnonzero(chosen & (data.speakers == speaker)))
        ends = np.cumsum(np.resize([3, 4, 5, 6, 7], len(own)))
        for string in np.split(own, ends[ends < len(own)]):
            words = [np.pad(word, (0, rng.integers(rate // 5))) for word in data.data[string]]
            waveforms.append(np.concatenate(words))
            transcripts.append(" ".join(map(str, data.target[string])))
            speakers.append(speaker)
    return Sequences(waveforms, rate, speakers=speakers), transcripts


def strings_row(name):
    data = load_fsdd(corpus("fsdd"))
    subsets = (data.takes >= 5) & (data.takes < 25), data.takes < 5
    return continuous_row(name, *(join_digits(data, chosen) for chosen in subsets))


def error_columns(*back_ends):
    return [cell for name in back_ends for cell in (f"{name}: errors, %", "Spread", "Matched")]


def make_row(folder, compute, name):
    key = f"{compute.__name__}-{''.join(filter(str.isalnum, name))}"
    return [name, *stage(folder, key, partial(compute, name))[0]]


def print_rows(args, compute, names, columns):
    run = Parallel(args.jobs, batch_size=1, return_as="generator")
    rows = run(delayed(make_row)(args.work, compute, name) for name in names)
    print_table(["Front end", *columns], rows)


def digits(args):
    """FSDD in mismatched noise."""
    print_rows(args, digits_row, FRONT_ENDS, error_columns("TDNN", "GMM-HMM"))


def an4(args):
    """AN4's test speakers in mismatched noise."""
    print_rows(args, an4_row, CONTINUOUS_ROWS, ["Mismatched WER, %", *noises()])


def strings(args):
    """Strings joined from FSDD's digits, in mismatched noise."""
    print_rows(args, strings_row, CONTINUOUS_ROWS, ["Mismatched WER, %", *noises()])


if __name__ == "__main__":
    run_parts(__doc__, digits, an4, strings, options=long_run_options("noise"))

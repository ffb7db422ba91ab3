"""The large-vocabulary recipe: train on LibriSpeech, and score with a 20,000-word trigram.

Each finished stage is kept in the work folder, so a run that was stopped goes on from there.
"""

import copy
import resource
import time
from functools import partial, reduce
from operator import add

import numpy as np
from common import corpus, long_run_options, print_table, run_parts, stage
from joblib import Parallel, delayed
from recognition_common import (
    confidence_auc,
    error_rate,
    in_memory,
    librispeech_language,
    pocketsphinx_decoder,
)
from sklearn.pipeline import make_pipeline

import skspeech as sk
from skspeech.datasets import load_librispeech
from skspeech.io import write_arpa
from skspeech.recognition import decode

TRAIN, DEV, TEST = (load_librispeech(corpus("librispeech"), s) for s in ("train", "dev", "test"))


def cepstra(work, speed):
    """The training set's MFCCs at this speed, and the CPU seconds that they took."""

    def make():
        audio = TRAIN.data if speed == 1 else sk.SpeedPerturbation(speed).fit_transform(TRAIN.data)
        return sk.MFCCTransformer().fit_transform(audio)

    return stage(work, f"cepstra at speed {speed}", make)


def train(work, per, speeds=(1,), **options):
    """The Pipeline, the CPU seconds that its training took, and the peak memory in GB."""
    # One speed at a time, where Augmented would hold all the audio at once.
    copies, seconds = zip(*(cepstra(work, speed) for speed in speeds), strict=True)
    start = time.process_time() - sum(seconds)
    steps = [sk.CMVN(per=per), sk.Deltas(), sk.HybridHMMDecoder(random_state=0, **options)]
    make_pipeline(*steps).fit(reduce(add, copies), np.tile(TRAIN.target, len(speeds)))
    asr = make_pipeline(sk.MFCCTransformer().fit(TRAIN.data[:1]), *steps)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return asr, time.process_time() - start, peak


SYSTEMS = {
    "defaults": {"per": "utterance"},
    "recipe": {
        "per": "speaker",
        "speeds": (1, 0.9, 1.1),
        "estimator": sk.FrameMLPClassifier(
            (320,) * 5,
            context=(5, 3, 3, 3, 3),
            dilation=(1, 3, 3, 3, 3),
            learning_rate_init=0.003,
            weight_decay=0.12,
            batch_size=512,
            max_iter=2,
            verbose=1,
        ),
        "adaptation": "fmllr",
        "validation_fraction": 0,
    },
}


def tune(asr):
    """Choose the weights on the development speakers; from then on, adapt the network too."""
    asr[-1].tune(asr[:-1].transform(DEV.data), DEV.target)
    return asr.set_params(hybridhmmdecoder__adaptation=["fmllr", "input"])


def trained(work, name):
    language, _ = stage(work, "language", librispeech_language)
    make = partial(train, work, **SYSTEMS[name], **language, verbose=1)
    (asr, seconds, peak), _ = stage(work, name, make)
    if name == "recipe":
        asr, tuning_seconds = stage(work, "recipe, tuned", partial(tune, asr))
        seconds += tuning_seconds
    return asr, seconds, peak


def training(args):
    # The stages that the systems share come first, so that no two workers make one.
    stage(args.work, "language", librispeech_language)
    cepstra(args.work, 1)
    results = Parallel(args.jobs)(delayed(trained)(args.work, name) for name in args.systems)
    print_table(
        ["System", "Tied states", "Training, CPU minutes", "Peak memory, GB"],
        (
            [name, asr[-1].n_tied_states_, f"{seconds / 60:.1f}", f"{peak:.1f}"]
            for name, (asr, seconds, peak) in zip(args.systems, results, strict=True)
        ),
    )


def accuracy(args):
    def row(name):
        asr = trained(args.work, name)[0]
        asr[-1].set_params(n_jobs=args.jobs)
        found, seconds = stage(args.work, f"{name} on test", partial(decode, asr, TEST.data))
        speed = sum(each.duration for each in found) / seconds
        wer = error_rate(TEST.target, [each.text for each in found])
        return [name, wer, f"{confidence_auc(TEST.target, found):.3f}", f"{speed:.0f}"]

    print_table(["System", "Test WER", "Confidence AUC", "Times real time"], map(row, args.systems))


def speed(args):
    """On every second test utterance, from waveforms in memory, on one core."""
    asr, audio, truth = (
        trained(args.work, "defaults")[0],
        in_memory(TEST.data[::2]),
        TEST.target[::2],
    )
    decoder = asr[-1].set_params(verbose=0)
    lexicon, model = args.work / "words.dic", args.work / "words.arpa"
    write_arpa(model, decoder.language_model_)
    entries = decoder.lexicon_.subset(decoder.language_model_.vocabulary_)
    lexicon.write_text(
        "".join(
            f"{word}{f'({number})' if number > 1 else ''} {' '.join(way)}\n"
            for word, ways in entries.items()
            for number, way in enumerate(ways, 1)
        )
    )
    settings = decoder._settings()
    wide = copy.deepcopy(asr)
    wide[-1].set_params(beam=2 * settings.beam, max_active=2 * settings.max_active)
    rivals = {
        "skspeech": asr.predict,
        "skspeech, beam and max_active doubled": wide.predict,
        "PocketSphinx": pocketsphinx_decoder(lexicon, model),
    }
    results = {}
    for name, transcribe in rivals.items():
        transcribe(audio[:1])  # compiles the graph
        start = time.process_time()
        results[name] = transcribe(audio), time.process_time() - start
    seconds, peer = audio.lengths.sum() / audio.rate, results["PocketSphinx"][1]
    print_table(
        ["Decoder", "WER", "Times real time", "Times PocketSphinx"],
        (
            [name, error_rate(truth, texts), f"{seconds / cost:.1f}", f"{peer / cost:.1f}"]
            for name, (texts, cost) in results.items()
        ),
    )


if __name__ == "__main__":
    options = long_run_options("librispeech")
    options.add_argument("--systems", nargs="+", default=list(SYSTEMS), choices=list(SYSTEMS))
    run_parts(__doc__, training, accuracy, speed, options=options)

"""The large-vocabulary recipe: train on LibriSpeech, and score with a 20,000-word trigram.

Each finished stage is kept in the work folder, so a run that was stopped goes on from there.
"""

import copy
import resource
import time
from functools import partial
from itertools import starmap

from common import corpus, long_run_options, print_table, run_parts, stage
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


FRONT_ENDS = {
    "defaults": [sk.FilterbankTransformer(n_bands=40), sk.CMVN()],
    "MFCC": [sk.MFCCTransformer(), sk.CMVN(), sk.Deltas()],
}


def trained(args, name):
    """The Pipeline, the CPU seconds that its training took, and the process's peak memory in GB."""
    language, _ = stage(args.work, "language", librispeech_language)

    def train():
        decoder = sk.HybridHMMDecoder(**language, n_jobs=args.jobs, random_state=0, verbose=1)
        model = make_pipeline(*FRONT_ENDS[name], decoder).fit(TRAIN.data, TRAIN.target)
        return model, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20

    (model, peak), seconds = stage(args.work, name, train)
    return model, seconds, peak


def training(args):
    def row(name):
        asr, seconds, peak = trained(args, name)
        return [name, asr[-1].n_tied_states_, f"{seconds / 60:.1f}", f"{peak:.1f}"]

    header = ["System", "Tied states", "Training, CPU minutes", "Peak memory, GB"]
    print_table(header, map(row, args.systems))


def accuracy(args):
    def row(name, adaptation=None):
        asr = trained(args, name)[0]
        asr[-1].set_params(n_jobs=args.jobs, adaptation=adaptation)
        name += ", adapted" * bool(adaptation)
        found, seconds = stage(args.work, f"{name} on test", partial(decode, asr, TEST.data))
        speed = sum(each.duration for each in found) / seconds
        wer = error_rate(TEST.target, [each.text for each in found])
        return [name, wer, f"{confidence_auc(TEST.target, found):.3f}", f"{speed:.0f}"]

    cases = [(name,) for name in args.systems] + [("defaults", "input")] * args.adapt
    print_table(["System", "Test WER", "Confidence AUC", "Times real time"], starmap(row, cases))


def rooms(args):
    """Every second development utterance, as recorded and through the recorded rooms."""
    audio, truth = DEV.data[::2], DEV.target[::2]
    heard = audio, sk.AddReverb(corpus("rooms"), random_state=0).fit_transform(audio)

    def row(name):
        model = trained(args, name)[0]
        return [name, *(error_rate(truth, model.predict(each)) for each in heard)]

    print_table(["System", "WER, as recorded", "WER, in rooms"], map(row, args.systems))


def speed(args):
    """On every sixth test utterance, from waveforms in memory, on one core."""
    asr, audio, truth = trained(args, "defaults")[0], in_memory(TEST.data[::6]), TEST.target[::6]
    decoder = asr[-1].set_params(verbose=0, n_jobs=None)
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
    settings = decoder._recogniser().settings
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
    options.add_argument("--systems", nargs="+", default=list(FRONT_ENDS), choices=list(FRONT_ENDS))
    options.add_argument("--adapt", action="store_true", help="also score with adaptation")
    run_parts(__doc__, training, accuracy, speed, rooms, options=options)

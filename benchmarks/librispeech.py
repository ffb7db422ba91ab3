"""Large vocabularies: train on LibriSpeech, and score with a 20,000-word trigram.

Each finished stage is kept in the work folder, so a run that was stopped goes on from there.
"""

import copy
import os
import re
import resource
import time
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from common import corpus, long_run_options, print_table, run_parts, stage
from recognition_common import (
    confidence_auc,
    error_rate,
    in_memory,
    librispeech_language,
    librispeech_trigram,
    pocketsphinx_decoder,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import skspeech as sk
from skspeech.datasets import load_librispeech, load_transcribed_folder
from skspeech.io import write_arpa
from skspeech.recognition import decode

TRAIN, DEV, TEST = (load_librispeech(corpus("librispeech"), s) for s in ("train", "dev", "test"))


def filterbank(n_bands=40, **normalisation):
    return sk.FilterbankTransformer(n_bands=n_bands), sk.CMVN(**normalisation)


def fmllr(decoder, n_bands=40):
    """The default network, on speakers made alike by fMLLR."""
    decoder.set_params(adaptation="fmllr", validation_fraction=0)
    return make_pipeline(*filterbank(n_bands, per="speaker"), decoder)


SYSTEMS = {
    "defaults": lambda decoder: make_pipeline(*filterbank(), decoder),
    "fMLLR": fmllr,
    "fMLLR-32": partial(fmllr, n_bands=32),
}


def trained(args, name):
    """The Pipeline, the CPU seconds that its training took, and the process's peak memory in GB."""
    language, _ = stage(args.work, "language", librispeech_language)

    def train():
        decoder = sk.HybridHMMDecoder(**language, n_jobs=args.jobs, random_state=0, verbose=1)
        model = SYSTEMS[name](decoder).fit(TRAIN.data, TRAIN.target)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        return model, peak

    def tune():
        asr[-1].tune(asr[:-1].transform(DEV.data), DEV.target)
        return asr

    (asr, peak), seconds = stage(args.work, name, train)
    asr[-1].set_params(n_jobs=args.jobs, verbose=0)
    asr, tuning = (asr, 0) if name == "defaults" else stage(args.work, f"{name}, tuned", tune)
    return asr, seconds + tuning, peak


def training(args):
    def row(name):
        asr, seconds, peak = trained(args, name)
        return [name, asr[-1].n_tied_states_, f"{seconds / 60:.1f}", f"{peak:.1f}"]

    header = ["System", "Tied states", "Training, CPU minutes", "Peak memory, GB"]
    print_table(header, map(row, args.systems))


def accuracy(args):
    def row(label, asr):
        found, seconds = stage(args.work, f"{label} on test", partial(decode, asr, TEST.data))
        speed = sum(each.duration for each in found) / seconds
        wer = error_rate(TEST.target, [each.text for each in found])
        return [label, wer, f"{confidence_auc(TEST.target, found):.3f}", f"{speed:.0f}"]

    def rows():
        members = {name: trained(args, name)[0] for name in args.systems}
        yield from (row(name, asr) for name, asr in members.items())
        if "defaults" in members:
            members["defaults"][-1].set_params(adaptation="input")
            yield row("defaults, adapted", members["defaults"])
        if len(members) > 1:
            frozen = [(name, FrozenEstimator(each)) for name, each in members.items()]
            vote = sk.CombinedDecoder(frozen).fit(DEV.data, DEV.target)
            yield row(f"vote of {' and '.join(members)}", vote)

    print_table(["System", "Test WER", "Confidence AUC", "Times real time"], rows())


def vocabulary(args):
    """The development set with 20,000 words of CMUdict, and with every word of the text."""
    asr = trained(args, "defaults")[0]
    frames, decoder = asr[:-1].transform(DEV.data), asr[-1]

    def row(language_model):
        decoder.set_params(language_model=language_model)
        n_words = len(decoder.language_model_.vocabulary_) - 3
        errors = error_rate(DEV.target, decoder.predict(frames))
        return [f"{n_words:,}", f"{len(decoder.guessed_words_):,}", errors]

    models = decoder.language_model, librispeech_trigram()
    print_table(["Words", "Guessed pronunciations", "WER %"], map(row, models))


def rooms(args):
    """The development set, as recorded and through the recorded rooms."""
    heard = DEV.data, sk.AddReverb(corpus("rooms"), random_state=0).fit_transform(DEV.data)
    model = trained(args, "defaults")[0]
    errors = [error_rate(DEV.target, model.predict(each)) for each in heard]
    print_table(["WER, as recorded", "WER, in rooms"], [errors])


def learners(args):
    """The default recogniser on 36 minutes of learners' English, with the same trigram."""
    train, test = (load_transcribed_folder(corpus("learners") / each) for each in ("train", "test"))
    language, _ = stage(args.work, "language", librispeech_language)
    asr = SYSTEMS["defaults"](sk.HybridHMMDecoder(**language, n_jobs=args.jobs, random_state=0))
    asr, seconds = stage(args.work, "learners", partial(asr.fit, train.data, train.target))
    errors = error_rate(test.target, asr.predict(test.data))
    print_table(["WER", "Training, CPU s"], [[errors, f"{seconds:.0f}"]])


def speed(args):
    """On every sixth test utterance, from waveforms in memory, on one core."""
    asr, audio, truth = trained(args, "defaults")[0], in_memory(TEST.data[::6]), TEST.target[::6]
    decoder = asr[-1].set_params(n_jobs=None)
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


def one_epoch_from_disk(work):
    language, _ = stage(work, "language", librispeech_language)
    front_end, normalisation = (sk.OnDisk(step, folder=work) for step in filterbank())
    frames = front_end.fit_transform(TRAIN.data)
    chosen = np.arange(round(len(frames) * 40 * 360_000 / frames.lengths.sum())) % len(frames)
    # With their old ids, the repeats would count as augmented copies and not as more speech.
    repeated = sk.Sequences(frames[chosen], ids=np.arange(len(chosen)))
    decoder = sk.HybridHMMDecoder(**language, validation_fraction=0, random_state=0, verbose=1)
    asr = make_pipeline(normalisation, decoder.set_params(estimator__max_iter=1))
    asr.fit(repeated, TRAIN.target[chosen])
    network, size = decoder.estimator_, repeated.lengths.sum() * frames[0][0].nbytes / 1e9
    errors = error_rate(DEV.target, asr.predict(front_end.transform(DEV.data)))
    return [f"{size:.1f}", network.width_, network.n_blocks_, decoder.n_tied_states_, errors]


def memory(args):
    """One epoch on 40 hours, which are the training set repeated. This needs Linux."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        status, peak = Path(f"/proc/{pool.submit(os.getpid).result()}/status"), 0
        run = pool.submit(one_epoch_from_disk, args.work)
        while not wait([run], timeout=0.01).done:
            # The rest of the resident memory is mapped files, which the system can drop.
            peak = max(peak, int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]))
    header = ["Features, GB", "Width", "Blocks", "Tied states", "Dev WER", "Peak memory, GB"]
    print_table(header, [[*run.result(), f"{peak * 1024 / 1e9:.2f}"]])


if __name__ == "__main__":
    options = long_run_options("librispeech")
    options.add_argument("--systems", nargs="+", default=list(SYSTEMS), choices=list(SYSTEMS))
    run_parts(
        __doc__, training, accuracy, speed, vocabulary, rooms, learners, memory, options=options
    )

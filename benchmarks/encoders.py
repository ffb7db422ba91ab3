"""The pretrained encoders' speed beside transformers, and what rounding to 16 bits changes."""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from common import best_times, corpus, each, instruction_set, print_table, run_parts
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skspeech import PretrainedDecoder, PretrainedTransformer, Sequences, TimePooling
from skspeech._core.cpu import available_instruction_sets
from skspeech.datasets import (
    load_audio_folder,
    load_librispeech,
    load_sphinx,
    load_transcribed_folder,
)
from skspeech.language import normalize_text
from skspeech.metrics import word_error_rate

RATE = 16000
WAV2VEC2, WHISPER = "facebook/wav2vec2-base-960h", "openai/whisper-base"
PRECISIONS = {"float32": "portable", "16 bits": available_instruction_sets()[-1]}


def unpadded(name):
    """transformers' own call. Whisper gets our second of silence, and only as many positions."""
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    model = transformers.AutoModel.from_pretrained(name)
    table = model.encoder.embed_positions.weight if name == WHISPER else None

    @torch.inference_mode()
    def encode(samples):
        options = {"sampling_rate": RATE, "padding": "longest", "return_tensors": "pt"}
        if table is None:
            return model(extractor(samples, **options).input_values)
        inputs = extractor(np.pad(samples, (0, RATE)), **options).input_features
        model.config.max_source_positions = n_positions = inputs.shape[-1] // 2
        model.encoder.embed_positions = torch.nn.Embedding.from_pretrained(table[:n_positions])
        return model.encoder(inputs)

    return encode


def clips(scale=1):
    speech = np.concatenate(list(load_sphinx(corpus("an4"), subset="test").data))
    for count, seconds in ((4, 1), (2, 4), (1, 20)):
        yield Sequences(list(np.resize(speech, (scale * count, seconds * RATE))), RATE)


def speed(args):
    """Times real time on one core. transformers always runs every layer."""

    def rows(name):
        peer = unpadded(name)
        for X in clips():
            ours = {n: PretrainedTransformer(name, layer=n).fit(X).transform for n in (-1, None)}
            times = best_times({"peer": each(peer, X)} | {n: partial(ours[n], X) for n in ours})
            speeds = [f"{X.lengths.sum() / RATE / taken:.1f}" for taken in times.values()]
            ratios = [f"{times['peer'] / times[n]:.2f}" for n in ours]
            yield name, len(X[0]) // RATE, *speeds, *ratios

    header = ["Model", "Clip, s", "transformers", "Every layer", "Default layer", "Ratio", "Ratio"]
    print_table(header, (row for name in (WAV2VEC2, WHISPER) for row in rows(name)))


def device(args):
    """Times real time on a PyTorch device, by the clock on the wall, with the default layer."""
    gpu = torch.accelerator.current_accelerator(check_available=True)
    if not (where := args.device or (gpu and gpu.type)):
        print("This machine has no GPU. Name another device with --device.\n")
        return

    def row(name, X):
        ours = PretrainedTransformer(name, device=where, n_jobs=args.jobs).fit(X)
        # The best run leaves out the loading, and each waits for its frames to reach the CPU.
        taken = best_times({name: partial(ours.transform, X)}, 4, time.perf_counter)[name]
        return name, len(X[0]) // RATE, f"{X.lengths.sum() / RATE / taken:.0f}"

    loads = list(clips(args.scale))
    rows = (row(name, X) for name in (WAV2VEC2, WHISPER) for X in loads)
    print_table(["Model", "Clip, s", f"On {where}"], rows)


def in_each_precision(function, X):
    for name in PRECISIONS.values():
        with instruction_set(name):
            found = function(X)
        yield found


def words(args):
    """PretrainedDecoder with no language model, on a sample of two corpora."""

    def row(name, data, every):
        X, y = data.data[::every], [*map(normalize_text, data.target[::every])]
        decoder = PretrainedDecoder()
        scores = list(in_each_precision(decoder._check_frames, X))
        best = [np.vstack(list(found)).argmax(axis=1) for found in scores]
        texts = [[*map(normalize_text, decoder.predict(found))] for found in scores]
        errors = [f"{100 * word_error_rate(y, found):.2f}" for found in texts]
        return name, len(X), *errors, sum(np.not_equal(*texts)), f"{np.equal(*best).mean():.2%}"

    cases = [
        ("LibriSpeech", load_librispeech(corpus("librispeech"), "dev", shuffle=False), 12),
        ("Learners", load_transcribed_folder(corpus("learners") / "test", shuffle=False), 6),
    ]
    header = ["WER, %", "Recordings", *PRECISIONS, "Changed transcripts", "Same best token"]
    print_table(header, (row(*case) for case in cases))


def commands(args):
    """A classifier of unseen speakers' commands, fitted in one precision and used in each."""
    data = load_audio_folder(corpus("commands") / "dev", shuffle=False, load_content=False)
    speakers = np.array([Path(path).stem.split("_")[0] for path in data.filenames])[::2]
    X, y = data.data[::2], data.target[::2]
    pool = make_pipeline(PretrainedTransformer(WHISPER), TimePooling(1)).fit_transform
    features = dict(zip(PRECISIONS, in_each_precision(pool, X), strict=True))
    rows = []
    for name, fitted_on in features.items():
        found = np.empty((2, len(y)), y.dtype)
        for train, test in LeaveOneGroupOut().split(y, groups=speakers):
            model = make_pipeline(StandardScaler(), LogisticRegression())
            model.fit(fitted_on[train], y[train])
            found[:, test] = [model.predict(used_on[test]) for used_on in features.values()]
        changed = f"{np.not_equal(*found).sum()} of {len(y)}"
        rows.append([name, *(100 * (found == y).mean(axis=1)).round(1), changed])
    print_table(["Accuracy in %, fitted in", *(f"Used in {n}" for n in features), "Changed"], rows)


if __name__ == "__main__":
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    options = argparse.ArgumentParser(add_help=False)
    options.add_argument("--device", help="the device to time; by default this machine's GPU")
    options.add_argument("--jobs", type=int, help="how many threads feed it")
    options.add_argument("--scale", type=int, default=8, help="its audio, in multiples of 32 s")
    run_parts(__doc__, speed, device, words, commands, options=options)

"""The pretrained encoders' speed beside transformers, and what rounding to 16 bits changes."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from common import best_times, corpus, print_table, run_parts
from frontends import RATE, each, instruction_set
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


def clips():
    speech = np.concatenate(list(load_sphinx(corpus("an4"), subset="test").data))
    for count, seconds in ((4, 1), (2, 4), (1, 20)):
        yield Sequences(np.split(speech[: count * seconds * RATE], count), RATE)


def speed():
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


def device():
    """Times real time on this machine's GPU, by the clock on the wall."""
    if not (gpu := torch.accelerator.current_accelerator(check_available=True)):
        print("This machine has no GPU.\n")
        return

    def row(name, X):
        ours = PretrainedTransformer(name, device=gpu.type).fit(X)
        taken = best_times({name: partial(ours.transform, X)}, 5, time.perf_counter)[name]
        return name, len(X[0]) // RATE, f"{X.lengths.sum() / RATE / taken:.0f}"

    rows = (row(name, X) for name in (WAV2VEC2, WHISPER) for X in clips())
    print_table(["Model", "Clip, s", f"On {gpu.type}"], rows)


def in_each_precision(function, X):
    for name in PRECISIONS.values():
        with instruction_set(name):
            found = function(X)
        yield found


def words():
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


def commands():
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
    run_parts(__doc__, speed, device, words, commands)

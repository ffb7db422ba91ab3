"""Recognising without a dictionary, and with guessed pronunciations."""

from pathlib import Path

import joblib
from common import corpus, long_run_options, print_table, run_parts, stage
from recognition_common import error_rate, librispeech_language
from sklearn.pipeline import make_pipeline

from skspeech import (
    CMVN,
    FilterbankTransformer,
    HybridHMMDecoder,
    NGramLanguageModel,
    PretrainedTransformer,
)
from skspeech._core.text import read_lines
from skspeech.datasets import load_common_voice, load_librispeech
from skspeech.metrics import character_error_rate, word_error_rate


def persian(args, name, *front_end):
    train, test = (load_common_voice(corpus("persian"), each) for each in ("train", args.subset))
    decoder = HybridHMMDecoder(
        lexicon="letters", language_model="letters", language="fa", random_state=0
    )
    model = make_pipeline(*front_end, decoder)
    model, seconds = stage(args.work, name, lambda: model.fit(train.data, train.target))
    texts = test.target, model.predict(test.data)
    rates = (
        rate(*texts, normalize=True, language="fa")
        for rate in (character_error_rate, word_error_rate)
    )
    row = [*(f"{100 * each:.1f}" for each in rates), f"{seconds / 60:.1f}"]
    print_table(["Character errors, %", "Word errors, %", "Training, CPU minutes"], [row])


def persian_filterbank(args):
    """Persian by its letters, from Common Voice's table as it is, on a filterbank."""
    persian(args, "filterbank", FilterbankTransformer(n_bands=40, sample_rate=16000), CMVN())


def persian_pretrained(args):
    """The same on the default pretrained encoder."""
    persian(args, "pretrained", PretrainedTransformer())


def whole_vocabulary(args):
    """LibriSpeech dev: 20,000 words of CMUdict, against every word of the text."""
    train, dev = (load_librispeech(corpus("librispeech"), each) for each in ("train", "dev"))

    def fit():
        decoder = HybridHMMDecoder(random_state=0, **librispeech_language())
        model = make_pipeline(FilterbankTransformer(n_bands=40), CMVN(), decoder)
        return model.fit(train.data, train.target)

    model = joblib.load(args.model) if args.model else stage(args.work, "librispeech", fit)[0]
    frames, decoder = model[:-1].transform(dev.data), model[-1]
    text = [line for _, line in read_lines(corpus("text") / "novels.txt.xz")]
    text += [line.lower() for line in train.target]

    def row():
        n_words = len(decoder.language_model_.vocabulary_) - 3
        errors = error_rate(dev.target, decoder.predict(frames))
        return [f"{n_words:,}", f"{len(decoder.guessed_words_):,}", errors]

    rows = [row()]
    decoder.set_params(language_model=NGramLanguageModel(3, min_count=(1, 2, 3)).fit(text))
    print_table(["Words", "Guessed pronunciations", "WER %"], [*rows, row()])


if __name__ == "__main__":
    options = long_run_options("vocabulary")
    options.add_argument("--subset", default="test", help="of Persian: test, or dev to tune")
    options.add_argument("--model", type=Path, help="a saved LibriSpeech Pipeline, to save fitting")
    run_parts(__doc__, persian_filterbank, persian_pretrained, whole_vocabulary, options=options)

"""Recognising without a dictionary."""

from common import corpus, long_run_options, print_table, run_parts, stage
from sklearn.pipeline import make_pipeline

from skspeech import CMVN, FilterbankTransformer, HybridHMMDecoder
from skspeech.datasets import load_common_voice
from skspeech.metrics import character_error_rate, word_error_rate


def persian(args):
    """Persian by its letters, from Common Voice's table as it is, on a filterbank."""
    train, test = (load_common_voice(corpus("persian"), each) for each in ("train", args.subset))
    decoder = HybridHMMDecoder(
        lexicon="letters", language_model="letters", language="fa", random_state=0
    )
    model = make_pipeline(FilterbankTransformer(n_bands=40, sample_rate=16000), CMVN(), decoder)
    model, seconds = stage(args.work, "filterbank", lambda: model.fit(train.data, train.target))
    texts = test.target, model.predict(test.data)
    rates = (
        rate(*texts, normalize=True, language="fa")
        for rate in (character_error_rate, word_error_rate)
    )
    row = [*(f"{100 * each:.1f}" for each in rates), f"{seconds / 60:.1f}"]
    print_table(["Character errors, %", "Word errors, %", "Training, CPU minutes"], [row])


if __name__ == "__main__":
    options = long_run_options("vocabulary")
    options.add_argument("--subset", default="test", help="of Persian: test, or dev to tune")
    run_parts(__doc__, persian, options=options)

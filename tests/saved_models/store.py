"""Store small fitted models, each with an input and its output.

``python -m tests.saved_models.store`` adds the conformance cases that have no file. Before you
change what an estimator learns, name its cases or some ``PIPELINES``, which stores them in
today's format too. A stored file stands for users' saved models, so it is never made again: a
change that breaks one needs a migration.
"""

import sys
from pathlib import Path

import joblib
from sklearn.pipeline import make_pipeline

import skspeech as sk
from skspeech._core.migrations import FORMAT
from skspeech.datasets import make_spoken_digits
from skspeech.recognition import make_aligner
from tests.conformance.case import outputs
from tests.conformance.registry import all_cases

FOLDER = Path(__file__).parent / "files"


def recogniser(last):
    return make_pipeline(sk.FilterbankTransformer(n_bands=24), sk.CMVN(), last)


def decoder(**options):
    return recogniser(sk.HybridHMMDecoder(random_state=0, **options))


# From synthesised audio to words: each with the number of words in an utterance.
PIPELINES = {
    "default-recogniser": (lambda digits: decoder(lexicon=digits.lexicon), (2, 4)),
    "grammar-recogniser": (
        lambda digits: decoder(language_model=sk.Grammar(set(digits.target))),
        2,
    ),
    "letters-recogniser": (lambda _: decoder(lexicon="letters", language_model="letters"), (2, 4)),
    "default-classifier": (lambda _: recogniser(sk.HybridHMMClassifier(random_state=0)), 1),
    "aligner": (lambda _: make_aligner(sample_rate=8000), 3),
}


def store(name, model, X):
    if not (path := FOLDER / f"{name}.joblib").exists():
        joblib.dump((model, X, outputs(model, X)), path, compress=("xz", 6))


if __name__ == "__main__":
    cases = {case.name: case for case in all_cases()}
    for name in cases.keys() - {path.stem for path in FOLDER.iterdir()}:
        store(name, cases[name].fitted, cases[name].data[0][:1])
    for name in sys.argv[1:]:
        if name in cases:
            model, X = cases[name].fitted, cases[name].data[0][:1]
        else:
            make, n_words = PIPELINES[name]
            digits = make_spoken_digits(60, n_classes=3, n_words=n_words)
            model, X = make(digits).fit(digits.data, digits.target), digits.data[:2]
        store(f"{name}-format{FORMAT}", model, X)

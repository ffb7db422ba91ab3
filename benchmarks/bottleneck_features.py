"""Bottleneck features against their MFCC input, under one GMM-HMM, on unseen speakers."""

from functools import partial

from common import corpus, long_run_options, print_table, run_parts, stage
from joblib import Parallel, delayed
from recognition_common import error_rate, librispeech_language
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from skspeech import (
    CMVN,
    BottleneckMLP,
    Deltas,
    FrameGMMClassifier,
    FrameStacker,
    FrameUnion,
    FrameWise,
    HybridHMMDecoder,
    MFCCTransformer,
)
from skspeech.datasets import load_librispeech, load_sphinx


def deltas(lexicon):
    return Deltas()


def chain(lexicon, width=42):
    """Fifteen frames of MFCCs, a 42-unit bottleneck, nine frames of that, and LDA."""
    lda = LinearDiscriminantAnalysis(n_components=width, solver="eigen", shrinkage=1e-4)
    return make_pipeline(
        BottleneckMLP(n_states=3, lexicon=lexicon, random_state=0),
        FrameStacker(9),
        FrameWise(lda, n_states=3, lexicon=lexicon),
    )


def tandem(lexicon):
    return FrameUnion([("bottleneck", chain(lexicon, 16)), ("mfcc", Deltas())])


def error_rates(features, train, test, lexicon, language_models):
    """Train with the first language model, and score with each."""
    decoder = HybridHMMDecoder(
        FrameGMMClassifier(), lexicon=lexicon, language_model=language_models[0], random_state=0
    )
    model = make_pipeline(MFCCTransformer(), CMVN(), features(lexicon), decoder)
    frames = model.fit(train.data, train.target)[:-1].transform(test.data)
    return [
        error_rate(test.target, decoder.set_params(language_model=each).predict(frames))
        for each in language_models
    ]


def rows(args, name, systems, *task):
    def row(features):
        make = partial(error_rates, features, *task)
        return [features.__name__, *stage(args.work, f"{name} {features.__name__}", make)[0]]

    return Parallel(args.jobs, return_as="generator")(map(delayed(row), systems))


def an4(args):
    """Test WER in percent with its 95% interval, after 42 minutes of training speech."""
    train, test = (load_sphinx(corpus("an4"), subset) for subset in ("train", "test"))
    task = train, test, train.lexicon, ["bigram", "uniform"]
    print_table(
        ["Features", "Bigram", "Uniform"], rows(args, "an4", [deltas, chain, tandem], *task)
    )


def librispeech(args):
    """The same after 228 minutes, with the 20,000-word trigram."""
    train, test = (load_librispeech(corpus("librispeech"), part) for part in ("train", "test"))
    language = librispeech_language()
    task = train, test, language["lexicon"], [language["language_model"]]
    print_table(["Features", "Trigram"], rows(args, "librispeech", [deltas, chain], *task))


if __name__ == "__main__":
    run_parts(__doc__, an4, librispeech, options=long_run_options("bottleneck_features"))

"""Bottleneck features against their MFCC input, under one GMM-HMM, on unseen speakers."""

from functools import partial

from common import corpus, long_run_options, print_table, run_parts, stage
from joblib import Parallel, delayed
from recognition_common import error_rate
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

from skspeech import (
    CMVN,
    BottleneckMLP,
    Deltas,
    FrameGMMClassifier,
    FrameStacker,
    FrameWise,
    HybridHMMDecoder,
    MFCCTransformer,
)
from skspeech.datasets import load_sphinx


def deltas(lexicon):
    return Deltas()


def chain(lexicon):
    """Fifteen frames of MFCCs, a 42-unit bottleneck, nine frames of that, and LDA to 42."""
    lda = LinearDiscriminantAnalysis(n_components=42, solver="eigen", shrinkage=1e-4)
    return make_pipeline(
        BottleneckMLP(n_states=3, lexicon=lexicon, random_state=0),
        FrameStacker(9),
        FrameWise(lda, n_states=3, lexicon=lexicon),
    )


def compact(lexicon):
    """Nine frames of MFCCs, a 42-unit bottleneck, its 20 principal components, and their deltas."""
    net = BottleneckMLP(context=9, n_states=3, lexicon=lexicon, random_state=0)
    return make_pipeline(net, FrameWise(PCA(20)), Deltas(1))


def error_rates(features, train, dev, test, lexicon, language_models):
    """Each set is X and y. The search is tuned on speakers that the features have not seen."""
    decoder = HybridHMMDecoder(
        FrameGMMClassifier(), lexicon=lexicon, validation_fraction=0, random_state=0
    )
    front = make_pipeline(MFCCTransformer(), CMVN(), features(lexicon), decoder).fit(*train)[:-1]
    dev_frames, test_frames = front.transform(dev[0]), front.transform(test[0])
    rates = []
    for model in language_models:
        decoder.set_params(language_model=model).tune(dev_frames, dev[1])
        rates.append(error_rate(test[1], decoder.predict(test_frames)))
    return rates


def an4(args):
    """Test WER in percent with its 95% interval. A fifth of the training speakers serve to tune."""
    whole, test = (load_sphinx(corpus("an4"), subset) for subset in ("train", "test"))
    split = next(GroupKFold(5).split(whole.speakers, groups=whole.speakers))
    sets = [(whole.data[part], whole.target[part]) for part in split] + [(test.data, test.target)]

    def row(features):
        make = partial(error_rates, features, *sets, whole.lexicon, ["bigram", "uniform"])
        return [features.__name__, *stage(args.work, f"an4 {features.__name__}", make)[0]]

    rows = Parallel(args.jobs, return_as="generator")(map(delayed(row), [deltas, compact, chain]))
    print_table(["Features", "Bigram", "Uniform"], rows)


if __name__ == "__main__":
    run_parts(__doc__, an4, options=long_run_options("bottleneck_features"))

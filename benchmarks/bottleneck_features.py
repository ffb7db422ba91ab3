"""Bottleneck features against their MFCC input, under one GMM-HMM, on AN4's unseen speakers."""

from common import corpus, print_table, run_parts
from recognition_common import error_rate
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
from skspeech.datasets import load_sphinx


def recognise(make_steps):
    train, test = (load_sphinx(corpus("an4"), subset) for subset in ("train", "test"))
    decoder = HybridHMMDecoder(FrameGMMClassifier(), lexicon=train.lexicon, random_state=0)
    model = make_pipeline(MFCCTransformer(), CMVN(), *make_steps(train.lexicon), decoder)
    model.fit(train.data, train.target)
    frames = model[:-1].transform(test.data)
    rates = [
        error_rate(test.target, decoder.set_params(language_model=name).predict(frames))
        for name in ("bigram", "uniform")
    ]
    print_table(["Bigram", "Uniform"], [rates])


def stack_and_project(lexicon, width=42):
    lda = LinearDiscriminantAnalysis(n_components=width, solver="eigen", shrinkage=1e-4)
    return [FrameStacker(9), FrameWise(lda, n_states=3, lexicon=lexicon)]


def deltas():
    """Word error rate in percent with its 95% interval: MFCCs with deltas."""
    recognise(lambda lexicon: [Deltas()])


def bottleneck():
    """Fifteen frames of MFCCs, a 42-unit bottleneck, nine frames of that, and LDA to 42."""
    recognise(
        lambda lexicon: [
            BottleneckMLP(n_states=3, lexicon=lexicon, random_state=0),
            *stack_and_project(lexicon),
        ]
    )


def tandem():
    """The same chain with LDA to 16, beside the MFCCs with deltas."""

    def steps(lexicon):
        net = BottleneckMLP(n_states=3, lexicon=lexicon, random_state=0)
        chain = make_pipeline(net, *stack_and_project(lexicon, 16))
        return [FrameUnion([("bottleneck", chain), ("mfcc", Deltas())])]

    recognise(steps)


if __name__ == "__main__":
    run_parts(__doc__, deltas, bottleneck, tandem)

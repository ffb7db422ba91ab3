"""Every meaningful chain of the headline estimators learns under GridSearchCV."""

import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupShuffleSplit
from sklearn.pipeline import Pipeline

from skspeech import (
    BCMProjectionPursuit,
    BottleneckMLP,
    CochlearTransformer,
    EfferentTransformer,
    EFuNN,
    FrameMLPClassifier,
    HybridHMMDecoder,
    TDNNClassifier,
)
from tests.conformance.data import make_corpus

FRONT_ENDS = [CochlearTransformer(), EfferentTransformer()]
BCM = BCMProjectionPursuit(8, n_init=1, tol=1e-3, random_state=0)
BOTTLENECK = BottleneckMLP(
    8, hidden_layer_sizes=(32, 32), context=3, max_iter=20, learning_rate_init=0.01, random_state=0
)
EFUNN = EFuNN(max_nodes=40)
FEATURES = [
    (),
    (BCM,),
    (BOTTLENECK,),
    (EFUNN,),
    (BCM, BOTTLENECK),
    (BOTTLENECK, BCM),
    (BCM, EFUNN),
    (BOTTLENECK, EFUNN),
    (BCM, BOTTLENECK, EFUNN),
]
TDNN = TDNNClassifier((24, 24), max_iter=40, random_state=0)
DECODER = HybridHMMDecoder(FrameMLPClassifier((32,), context=3), random_state=0)
CHAINS = [
    *[("labels", (*steps, TDNN)) for steps in FEATURES],
    *[("labels", steps) for steps in FEATURES if steps and steps[-1] is not BCM],
    *[("transcripts", (*steps, DECODER)) for steps in FEATURES],
]


@pytest.mark.parametrize(
    ("y_kind", "steps"),
    CHAINS,
    ids=["-".join([kind, *(type(step).__name__ for step in steps)]) for kind, steps in CHAINS],
)
def test_chain_learns_behind_either_auditory_model(y_kind, steps):
    X, y = make_corpus("audio", y_kind)
    named = [(type(step).__name__, clone(step)) for step in steps]
    search = GridSearchCV(
        Pipeline([("front_end", FRONT_ENDS[0]), *named]),
        {"front_end": FRONT_ENDS},
        cv=GroupShuffleSplit(1, test_size=1, random_state=0),
        refit=False,
        error_score="raise",
    )
    assert min(search.fit(X, y, groups=X.speakers).cv_results_["mean_test_score"]) > 0.8

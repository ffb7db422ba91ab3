from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from skspeech import (
    BottleneckMLP,
    FrameMapper,
    FrameMLPClassifier,
    FrameRNNClassifier,
    FrameTDNNClassifier,
    GammaMLPClassifier,
    MetaPiClassifier,
    ModularTDNNClassifier,
    MultiStateTDNNClassifier,
    PredictiveNetwork,
    TDNNClassifier,
)
from skspeech.networks import TDNNRegressor
from tests.conformance import Case, conformance_suite

QUICK = {"max_iter": 4, "learning_rate_init": 0.02, "random_state": 0}
TDNN = TDNNClassifier((16, 16), **{**QUICK, "max_iter": 12})

test_conformance = conformance_suite(
    Case(FrameMLPClassifier((16,), context=3, **QUICK), takes="frames", y="frame_labels"),
    Case(
        FrameMLPClassifier((16, 16), context=(3, 3), dilation=(1, 2), **QUICK),
        takes="frames",
        y="labels",
        label="time-delay",
    ),
    Case(FrameTDNNClassifier(16, 1, **{**QUICK, "max_iter": 15}), takes="frames", y="frame_labels"),
    Case(FrameRNNClassifier((8,), delay=1, **QUICK), takes="frames", y="frame_labels"),
    Case(GammaMLPClassifier((16,), context=3, **QUICK), takes="frames", y="frame_labels"),
    Case(PredictiveNetwork((16,), **QUICK), takes="frames", y="frame_labels"),
    Case(BottleneckMLP(4, hidden_layer_sizes=(16,), **QUICK), takes="frames", y="labels"),
    Case(TDNN, takes="frames", y="labels"),
    Case(clone(TDNN).set_params(n_blocks=1), takes="frames", y="labels", label="blocks"),
    Case(
        TDNNRegressor((16, 16), n_blocks=1, **{**QUICK, "max_iter": 20}), takes="frames", y="values"
    ),
    Case(MultiStateTDNNClassifier((16,), **QUICK), takes="frames", y="labels"),
    Case(ModularTDNNClassifier(estimator=TDNN, n_glue=2), takes="frames", y="labels"),
    Case(
        MetaPiClassifier(TDNN, gate=TDNNClassifier((4,), **QUICK), max_experts=2),
        takes="frames",
        y="labels",
    ),
    Case(FrameMapper((16,), context=3, **QUICK), takes="frames", y="frames"),
)


ANY_LENGTH = "a row is a series of any length with one feature, so its length is not n_features_in_"


def expected_failures(estimator):
    weights = {"check_sample_weight_equivalence_on_dense_data": "repeated rows change the batches"}
    if not isinstance(estimator, TDNNClassifier | TDNNRegressor):
        return weights
    return {
        **weights,
        "check_transformer_general": ANY_LENGTH,
        "check_n_features_in": ANY_LENGTH,
        "check_n_features_in_after_fitting": ANY_LENGTH,
        "check_classifiers_train": "it wants rows of another length refused, and " + ANY_LENGTH,
    }


@parametrize_with_checks(
    [
        FrameMLPClassifier((16,), **QUICK),
        BottleneckMLP(4, hidden_layer_sizes=(16,), **QUICK),
        TDNNClassifier((16,), distortion=0, **QUICK),
        TDNNRegressor((16,), **QUICK),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)

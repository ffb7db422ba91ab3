from sklearn.utils.estimator_checks import parametrize_with_checks

from skspeech import EFuNN, EFuNNClusterer, EFuNNRegressor
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(EFuNN(max_nodes=60), takes="frames", y="labels"),
    Case(EFuNN(max_nodes=30, memory=0.02), takes="frames", y="frame_labels"),
    Case(EFuNNRegressor(max_nodes=60), takes="frames", y="values"),
    Case(EFuNNRegressor(max_nodes=60), takes="frames", y="frames"),
    Case(EFuNNClusterer(12, memory=0.02), takes="frames"),
)


@parametrize_with_checks([EFuNN(), EFuNNRegressor(), EFuNNClusterer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)

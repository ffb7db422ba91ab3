from sklearn.utils.estimator_checks import parametrize_with_checks

from skspeech import BCMClassifier, BCMProjectionPursuit
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(BCMProjectionPursuit(3, n_init=2, random_state=0), takes="frames"),
    Case(
        BCMClassifier(8, max_iter=6, batch_size=32, learning_rate_init=0.02, random_state=0),
        "frames",
        "labels",
    ),
)


@parametrize_with_checks(
    [BCMProjectionPursuit(2, n_init=2), BCMClassifier(16, max_iter=15, learning_rate_init=0.02)],
    expected_failed_checks=lambda estimator: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows change the batches"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)

from sklearn.utils.estimator_checks import parametrize_with_checks

from skspeech import BCMProjectionPursuit
from tests.conformance import Case, conformance_suite

test_conformance = conformance_suite(
    Case(BCMProjectionPursuit(3, n_init=2, random_state=0), takes="frames"),
)


@parametrize_with_checks([BCMProjectionPursuit(2, n_init=2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)

from sklearn.utils.estimator_checks import parametrize_with_checks

from skspeech import FrameMLPClassifier
from tests.conformance import Case, conformance_suite

QUICK = {"max_iter": 4, "learning_rate_init": 0.02, "random_state": 0}

test_conformance = conformance_suite(
    Case(FrameMLPClassifier((16,), context=3, **QUICK), takes="frames", y="frame_labels"),
    Case(
        FrameMLPClassifier((16, 16), context=(3, 3), dilation=(1, 2), **QUICK),
        takes="frames",
        y="labels",
        label="time-delay",
    ),
)


@parametrize_with_checks([FrameMLPClassifier((16,), **QUICK)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)

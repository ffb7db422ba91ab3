"""The contract of a sequence estimator.

scikit-learn skips its own checks for estimators that take no table, so each part's
``test_conformance.py`` lists its estimators here, one line each::

    test_conformance = conformance_suite(
        Case(MFCCTransformer(), takes="audio"),
        Case(TDNNClassifier(max_iter=5, random_state=0), takes="frames", y="labels"),
    )
"""

import pytest

pytest.register_assert_rewrite("tests.conformance.checks")

from .case import Case  # noqa: E402
from .checks import CHECKS  # noqa: E402

__all__ = ["Case", "conformance_suite"]


def conformance_suite(*cases):
    """Return a test that runs every check on every case."""

    @pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
    @pytest.mark.parametrize("case", cases, ids=lambda case: case.name)
    def test(case, check, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        check(case)

    test.cases = cases
    return test

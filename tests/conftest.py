"""Fixtures for the whole suite."""

import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

from skspeech._core.cpu import available_instruction_sets

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.register_profile("thorough", deadline=None, max_examples=300, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """Give the path of a corpus under $SKSPEECH_DATA, or skip the test."""

    def find(name):
        root = os.environ.get("SKSPEECH_DATA")
        if root is None or not (path := Path(root, name).resolve()).exists():
            pytest.skip(f"$SKSPEECH_DATA has no {name}")
        return path

    return find


@pytest.fixture(params=available_instruction_sets())
def instruction_set(request, monkeypatch):
    """Run the test once for each instruction set of this processor."""
    monkeypatch.setenv("SKSPEECH_ISA", request.param)
    return request.param


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup():
    """Make ``random_state=None`` repeatable. A fixture would run after a module's own fixtures."""
    np.random.seed(0)  # noqa: NPY002


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would skip")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.excinfo and (module := _missing_extra(call.excinfo.value)):
        report.outcome = "skipped"
        report.longrepr = str(item.path), item.location[1] + 1, f"{module} is not installed"
    return _fail_if_skipped(report, item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _missing_extra(error):
    """The heavy package, which ``make test`` does not install, whose lack led to this error."""
    while error is not None and not isinstance(error, ModuleNotFoundError):
        error = error.__context__
    is_extra = error and error.name in ("torch", "transformers", "onnxruntime", "onnxscript")
    return error.name if is_extra else None


def _fail_if_skipped(report, config):
    # scikit-learn skips its array API check unless SciPy was started in a special mode, and a
    # check of decision_function where there is none.
    own_skips = ("check_array_api", "output_format_decision_function")
    excused = hasattr(report, "wasxfail") or any(name in report.nodeid for name in own_skips)
    if report.skipped and not excused and config.getoption("--no-skips"):
        reason = report.longrepr[-1]
        if "This processor has no" not in reason:  # which no install could supply
            report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {reason}"
    return report

"""Huge or senseless parameters are refused before they use up memory or time."""

import math
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.conformance.case import assert_same, outputs
from tests.conformance.registry import all_cases

MEMORY_CAP = 4 * 2**30
CPU_SECONDS_CAP = 300
# A huge value of these asks for a long run, or is harmless.
UNBOUNDED = {
    "max_iter",
    "n_iter_no_change",
    "n_corrections",
    "n_realignments",
    "verbose",
    "random_state",
    "n_jobs",
}


def faults():
    """Yield what is wrong with the answer to each bad value of each numeric parameter."""
    for case in {type(case.estimator): case for case in all_cases()}.values():
        if case.name == "PretrainedTransformer" and not find_spec("transformers"):
            continue
        X, y = case.data
        for name, default in case.estimator.get_params(deep=False).items():
            if type(default) not in (int, float) or name in UNBOUNDED:
                continue
            for value in (math.nan, 10**12):
                label = f"{case.name}({name}={value!r})"
                print(label, file=sys.stderr, flush=True)
                try:
                    result = outputs(case.fresh().set_params(**{name: value}).fit(X, y), X[:1])
                    if math.isnan(value):  # NaN may pass only where the parameter is not in use
                        assert_same(result, outputs(case.fitted, X[:1]))
                except ValueError as error:
                    if name not in str(error) and "diverged" not in str(error):
                        yield f"{label} does not name it: {error}"
                except (AssertionError, MemoryError, OverflowError, TypeError) as error:
                    yield f"{label} is not refused: {type(error).__name__}"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps on a process")
@pytest.mark.skipif("asan" in os.environ.get("LD_PRELOAD", ""), reason="it maps terabytes")
def test_under_caps_on_memory_and_time():
    run = subprocess.run(
        [sys.executable, "-W", "ignore", "-m", "tests.test_limits"],
        cwd=Path(__file__).parent.parent,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr[-2000:]
    assert run.stdout.splitlines() == []


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))
    for fault in faults():
        print(fault, flush=True)

import os
import threading

import joblib
import pytest

from skspeech._core.parallel import parallel_map


@pytest.mark.parametrize("n_jobs", [None, 2, -1])
def test_order_is_kept_and_progress_shown(n_jobs, capsys):
    assert parallel_map(abs, range(-99, 1), n_jobs=n_jobs, verbose=1) == list(range(99, -1, -1))
    assert "100/100" in capsys.readouterr().err


def test_tasks_run_side_by_side():
    both_running = threading.Barrier(2, timeout=30)
    assert sorted(parallel_map(lambda _: both_running.wait(), [0, 1], n_jobs=2)) == [0, 1]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_multiprocessing_back_end():
    with joblib.parallel_config("multiprocessing"):
        done = parallel_map(lambda task: (task, os.getpid()), range(4), n_jobs=2)
    assert [task for task, process in done if process != os.getpid()] == [0, 1, 2, 3]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_senseless_n_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        parallel_map(abs, [1], n_jobs=n_jobs)

import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from skspeech._core.parallel import parallel_map, single_blas_thread


def blas_threads(_=None):
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.mark.parametrize("n_jobs", [None, 2, -1])
def test_order_is_kept_and_progress_shown(n_jobs, capsys):
    assert parallel_map(abs, range(-99, 1), n_jobs=n_jobs, verbose=1) == list(range(99, -1, -1))
    assert "100/100" in capsys.readouterr().err


def test_tasks_run_side_by_side():
    both_running = threading.Barrier(2, timeout=30)
    assert sorted(parallel_map(lambda _: both_running.wait(), [0, 1], n_jobs=2)) == [0, 1]


def test_workers_get_one_blas_thread_and_the_caller_keeps_its_own():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert parallel_map(blas_threads, range(4), n_jobs=2) == [1] * 4
        with single_blas_thread():
            parallel_map(abs, range(4), n_jobs=2)
            assert blas_threads() == 1
        assert blas_threads() == before


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_senseless_n_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        parallel_map(abs, [1], n_jobs=n_jobs)

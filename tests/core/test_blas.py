"""These hold whether or not threadpoolctl sees a BLAS; it sees none on macOS."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from skspeech._core import blas
from skspeech._core.blas import single_blas_thread
from skspeech._core.parallel import parallel_map


def thread_counts(_=None):
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


class Library:
    """Stands for a BLAS, whose count is kept in ``scope``."""

    def __init__(self, scope):
        self.scope = scope

    @property
    def num_threads(self):
        return getattr(self.scope, "count", 4)

    def set_num_threads(self, count):
        self.scope.count = count


def overlap(counts):
    """Two threads enter, and the first leaves first. Gives what they see inside and afterwards."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        holds = {first: single_blas_thread(), second: single_blas_thread()}
        before = [thread.submit(counts).result() for thread in holds]
        for thread, hold in holds.items():
            thread.submit(hold.__enter__).result()
        inside = []
        for thread, hold in holds.items():
            inside += thread.submit(counts).result()
            thread.submit(hold.__exit__, None, None, None).result()
        return before, inside, [thread.submit(counts).result() for thread in holds]


@pytest.fixture
def two_threads():
    original = thread_counts()
    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    for library in libraries:
        blas._set_threads(library, 2)
    yield thread_counts()
    for library, count in zip(libraries, original, strict=True):
        blas._set_threads(library, count)


def test_overlapping_threads_give_the_count_back(two_threads):
    before, inside, after = overlap(thread_counts)
    assert set(inside) <= {1} and after == before and thread_counts() == two_threads


@pytest.mark.parametrize("scope", [SimpleNamespace, threading.local])
def test_counts_for_the_process_and_for_each_thread(scope, monkeypatch):
    library = Library(scope())
    controller = SimpleNamespace(lib_controllers=[library], limit=lambda limits: nullcontext())
    monkeypatch.setattr(blas, "_controller", lambda: controller)
    assert overlap(lambda: [library.num_threads]) == ([[4], [4]], [1, 1], [[4], [4]])
    with pytest.raises(KeyboardInterrupt), single_blas_thread(), single_blas_thread():
        raise KeyboardInterrupt
    assert library.num_threads == 4


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_workers_get_one_thread_and_the_caller_keeps_its_own(n_jobs):
    with threadpool_limits(2, "blas"):
        before = thread_counts()
        assert parallel_map(thread_counts, range(4), n_jobs=n_jobs) == [[1] * len(before)] * 4
        assert thread_counts() == before


def test_another_thread_can_set_a_limit_afterwards(two_threads):
    def limited():
        with threadpool_limits(1, "blas"):
            return thread_counts()

    parallel_map(abs, [1])
    with ThreadPoolExecutor(1) as other:
        assert set(other.submit(limited).result()) <= {1}

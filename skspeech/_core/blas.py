"""Holding BLAS to one thread while skspeech computes, and giving the user's setting back.

BLAS threads spin while they wait for each other, which makes our small matrix products many
times slower on a busy machine. Cores are used through ``n_jobs`` instead.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@dataclass
class _Limit:
    """A library's thread count before we lowered it, and how many threads rely on the change."""

    library: Any
    original: int
    users: int = 0


_lock = threading.Lock()
_latest_limit: dict[Any, _Limit] = {}
_this_thread = threading.local()


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """A context, or a decorator, in which BLAS starts no threads. Nested uses cost nothing."""
    if getattr(_this_thread, "is_limited", False):
        yield
        return
    limits = _lower()
    _this_thread.is_limited = True
    try:
        yield
    finally:
        _this_thread.is_limited = False
        _restore(limits)


def _lower() -> list[_Limit]:
    # Some libraries have a count for each thread, and each thread then lowers its own. Others
    # have one for the process: a second thread finds it lowered, and shares the first one's limit.
    limits = []
    with _lock:
        for library in _controller().lib_controllers:
            if (original := library.num_threads or 1) > 1:
                _set_threads(library, 1)
                if library.num_threads != 1:  # another thread of the user's is in control
                    continue
                _latest_limit[library] = _Limit(library, original)
            if library in _latest_limit:
                limits.append(_latest_limit[library])
                limits[-1].users += 1
    return limits


def _restore(limits: list[_Limit]) -> None:
    with _lock:
        for limit in limits:
            limit.users -= 1
            if limit.users == 0:
                if _latest_limit.get(limit.library) is limit:
                    del _latest_limit[limit.library]
                if limit.library.num_threads == 1:  # else the user has since chosen another
                    _set_threads(limit.library, limit.original)


def _set_threads(library: Any, count: int) -> None:
    library.set_num_threads(count)
    # threadpoolctl ignores all threads but the one that last set OpenBLAS's count, until that
    # one leaves a block. Leave an empty one, since another thread may be the one to restore.
    with _controller().limit(limits=None):
        pass


@cache
def _controller() -> Any:
    return ThreadpoolController().select(user_api="blas")

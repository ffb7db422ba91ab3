"""Work over utterances: threads by default, or whichever joblib back end is active."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from joblib import effective_n_jobs, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .blas import single_blas_thread
from .params import check_integer

Result = TypeVar("Result")

# Enough batches to balance the load; few and short enough to hide dispatch and to stop soon.
_BATCHES_PER_WORKER = 8
_MAX_BATCH = 64


def parallel_map(
    function: Callable[..., Result],
    *arguments: Iterable[Any],
    n_jobs: int | None = None,
    verbose: int = 0,
    description: str = "",
) -> list[Result]:
    """As ``map``, in the same order, with BLAS held to one thread.

    A process or Dask back end pickles the arguments, so each should hold only its own data.
    """
    tasks = list(zip(*arguments, strict=True))
    workers = min(count_workers(n_jobs), len(tasks))
    results: list[Result] = []
    with progress_bar(len(tasks), description, verbose) as bar, single_blas_thread():
        if workers <= 1:
            for task in tasks:
                results.append(function(*task))
                bar.update()
            return results
        size = min(_MAX_BATCH, -(-len(tasks) // (workers * _BATCHES_PER_WORKER)))
        batches = (tasks[start : start + size] for start in range(0, len(tasks), size))
        return_as = "generator"
        if not get_active_backend(prefer="threads")[0].supports_return_generator:
            # joblib's "multiprocessing" gives all results at once, and cannot pickle a closure.
            return_as, function = "list", wrap_non_picklable_objects(function)
        run = Parallel(n_jobs=n_jobs, prefer="threads", return_as=return_as, batch_size=1)
        for done in run(delayed(_run_batch)(function, batch) for batch in batches):
            results.extend(done)
            bar.update(len(done))
    return results


def count_workers(n_jobs: int | None) -> int:
    """How many workers ``n_jobs`` stands for."""
    if check_integer("n_jobs", n_jobs, if_none=None) == 0:
        raise ValueError("n_jobs must not be 0. Use None or 1 for one core, or -1 for all.")
    return int(effective_n_jobs(n_jobs))


class _NoBar:
    def update(self, steps: int = 1) -> None:
        """Ignore progress."""

    def set_postfix(self, **figures: Any) -> None:
        """Ignore the figures."""


@contextmanager
def progress_bar(total: int, description: str, verbose: int) -> Iterator[Any]:
    """A bar on standard error with ``update`` and ``set_postfix``; silent unless ``verbose``.

    ``verbose`` may be a bar that is already open, which then goes on to this stage of the work.
    """
    if isinstance(verbose, tqdm):
        verbose.set_description(description, refresh=False)
        verbose.reset(total)
        yield verbose
        return
    if not verbose:
        # Even a disabled tqdm starts a thread and takes a multiprocessing lock.
        yield _NoBar()
        return
    with tqdm(total=total, desc=description) as bar:
        yield bar


@single_blas_thread()
def _run_batch(function: Callable[..., Result], batch: Iterable[tuple[Any, ...]]) -> list[Result]:
    return [function(*task) for task in batch]

"""Default settings beside one BLAS thread, while every core is busy with other work.

Run it with OPENBLAS_NUM_THREADS, OMP_NUM_THREADS and MKL_NUM_THREADS unset.
"""

import multiprocessing
import os
import time
from contextlib import nullcontext
from functools import partial

from common import best_times, corpus, print_table, run_parts
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import skspeech
from skspeech.datasets import load_fsdd

ESTIMATORS = {
    "TDNNClassifier": {"max_iter": 5},
    "BottleneckMLP": {"max_iter": 5},
    "BCMProjectionPursuit": {},
    "HybridHMMClassifier": {},
}


def spin():
    while True:
        pass


def timed(work):
    """Wall seconds by default and with one thread."""

    def run(limit):
        with limit():
            work()

    rivals = {
        "default": partial(run, nullcontext),
        "one": partial(run, partial(threadpool_limits, 1)),
    }
    default, one = best_times(rivals, repeats=2, clock=time.perf_counter).values()
    return f"{default:.2f}, {one:.2f}", f"{default / one:.2f}"


def row(name, X, y):
    estimator = getattr(skspeech, name)(random_state=0, **ESTIMATORS[name])
    fitted = []
    fitting = timed(lambda: fitted.append(clone(estimator).fit(X[:200], y[:200])))
    apply = getattr(fitted[0], "predict", None) or fitted[0].transform
    return f"`{name}`", *fitting, *timed(lambda: apply(X))


def busy():
    """Wall seconds, by default and with one thread, to fit on 200 digits and to apply to 3,000."""
    print("Threads by default:", {pool["num_threads"] for pool in threadpool_info()}, end="\n\n")
    audio, y = load_fsdd(corpus("fsdd"), return_X_y=True)
    X = skspeech.MFCCTransformer().fit_transform(audio)
    for _ in range(os.cpu_count()):
        multiprocessing.Process(target=spin, daemon=True).start()
    rows = (row(name, X, y) for name in ESTIMATORS)
    print_table(["Estimator", "fit", "Ratio", "predict or transform", "Ratio"], rows)


if __name__ == "__main__":
    run_parts(__doc__, busy)

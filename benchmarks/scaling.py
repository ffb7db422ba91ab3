"""How time and memory grow, and how the library copes with long input. Linux only.

Each measurement runs in a fresh process, so that one's memory does not hide another's.
"""

import multiprocessing
import os
import re
import signal
import tempfile
import threading
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
from common import corpus, print_table, run_parts
from sklearn.pipeline import make_pipeline

import skspeech
from skspeech import (
    CMVN,
    Deltas,
    FilterbankTransformer,
    FrameGMMClassifier,
    MFCCTransformer,
    OnDisk,
    Sequences,
)
from skspeech.datasets import load_fsdd, load_librispeech, load_sphinx

HEADLINE = (
    "CochlearTransformer",
    "EfferentTransformer",
    "BCMProjectionPursuit",
    "BottleneckMLP",
    "TDNNClassifier",
    "EFuNN",
    "HybridHMMDecoder",
)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def measure(work):
    """What ``work`` returns, its CPU seconds, and the most megabytes that it added."""
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start = megabytes("VmRSS"), time.process_time()
    result = work()
    return result, time.process_time() - start, megabytes("VmHWM") - before


def cepstra():
    return make_pipeline(MFCCTransformer(), CMVN(), Deltas())


def training_set(name):
    """An estimator, and the larger of its two data sets."""
    estimator = getattr(skspeech, name)()
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    an4 = load_sphinx(corpus("an4"), "train")
    if name.endswith("Transformer"):
        return estimator, an4.data, None
    if name == "HybridHMMDecoder":
        # The default network's size and epochs follow the data, which would hide the growth.
        estimator.set_params(estimator=FrameGMMClassifier(), lexicon=an4.lexicon)
        return estimator, cepstra().fit_transform(an4.data), an4.target
    X, y = load_fsdd(corpus("fsdd"), return_X_y=True)
    return estimator, MFCCTransformer().fit_transform(X), y


def fit_and_apply(path):
    estimator, X, y = joblib.load(path)
    method = "predict" if hasattr(estimator, "predict") else "transform"
    _, seconds, added = measure(lambda: getattr(estimator.fit(X, y), method)(X))
    return seconds, added + sum(item.nbytes for item in X) / 1e6


def growth_row(name, path):
    estimator, X, y = training_set(name)
    count, figures = len(X) // 10, []
    for size in (count, 10 * count):
        joblib.dump((estimator, X[:size], None if y is None else y[:size]), path)
        figures.append(in_fresh_process(fit_and_apply, path))
    (small_time, small_memory), (large_time, large_memory) = figures
    return (
        f"`{name}`",
        f"{count}, {10 * count}",
        f"{small_time:.2f}, {large_time:.2f}",
        f"{large_time / small_time:.1f}",
        f"{small_memory:.0f}, {large_memory:.0f}",
        f"{large_memory / small_memory:.1f}",
    )


def growth():
    with tempfile.TemporaryDirectory() as folder:
        rows = (growth_row(name, Path(folder, "data.joblib")) for name in HEADLINE)
        print_table(["Estimator", "Utterances", "Seconds", "Ratio", "Peak MB", "Ratio"], rows)


def features_from_disk(name):
    parts = [load_librispeech(corpus("librispeech"), each) for each in ("train", "dev", "test")]
    paths = [path for part in parts for path in part.filenames]
    frames, _, _ = measure(lambda: getattr(skspeech, name)(n_jobs=2).fit_transform(paths))
    hours = frames.lengths.sum() / frames.rate / 3600
    output = sum(item.nbytes for item in frames) / 1e6
    return f"`{name}`", f"{hours:.1f}", f"{output:.0f}", f"{megabytes('VmHWM'):.0f}"


def paths():
    names = ("MFCCTransformer", "CochlearTransformer")
    rows = (in_fresh_process(features_from_disk, name) for name in names)
    print_table(["Front end", "Hours", "Output, MB", "Peak of the process, MB"], rows)


def allocated(hours, on_disk):
    """The most that Python and NumPy hold while AN4's files, repeated, become features."""
    an4 = load_sphinx(corpus("an4"), "train", load_content=False).data
    X = an4[np.arange(round(hours * len(an4) * 3600 / an4.durations.sum())) % len(an4)]
    steps = make_pipeline(FilterbankTransformer(n_bands=40), CMVN())
    tracemalloc.start()
    frames = (OnDisk(steps) if on_disk else steps).fit_transform(X)
    return sum(item.nbytes for item in frames) / 1e6, tracemalloc.get_traced_memory()[1] / 1e6


def disk():
    rows = (
        (hours, where, *(f"{mb:.0f}" for mb in in_fresh_process(allocated, hours, on_disk)))
        for hours, where, on_disk in [(1, "memory", False), (1, "disk", True), (10, "disk", True)]
    )
    print_table(["Hours", "Features in", "Features, MB", "Most allocated, MB"], rows)


def seconds_to_stop(name):
    """The longest that an estimator runs on after Ctrl-C, over several moments."""
    estimator, X, y = training_set(name)
    if y is None:
        X = Sequences([np.concatenate(list(X))], X.rate)
    method = "predict" if hasattr(estimator, "predict") else "transform"
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    delays = []
    for moment in (0.2, 0.7, 2.0):
        # A kernel that held the GIL would delay the timer too, so count from when it was due.
        due = time.perf_counter() + moment
        threading.Timer(moment, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            while True:
                getattr(estimator.fit(X, y), method)(X)
        except KeyboardInterrupt:
            delays.append(time.perf_counter() - due)
    return f"`{name}`", f"{max(delays):.2f}"


def interrupt():
    rows = (in_fresh_process(seconds_to_stop, name) for name in HEADLINE)
    print_table(["Estimator", "Seconds from Ctrl-C to stop"], rows)


if __name__ == "__main__":
    run_parts(__doc__, growth, paths, disk, interrupt)

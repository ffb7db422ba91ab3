"""Setting aside the files of a corpus that cannot be used, and saying why."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._core.audio import one_line, scan_file
from .._core.parallel import parallel_map
from .._core.validation import check_samples

# Anything shorter is a slip of the hand, and has too few samples for a frame.
SHORTEST = 0.025


class Recording(NamedTuple):
    duration: float
    sample_rate: int


def scan_recordings(
    paths: Sequence[Path], n_jobs: int | None, verbose: int
) -> list[Recording | str]:
    """Decode each file once. One that would stop a fit gives the reason instead."""
    return parallel_map(_scan, paths, n_jobs=n_jobs, verbose=verbose, description="Checking audio")


def report_skipped(skipped: Mapping[str, str], n_loaded: int, folder: Path) -> None:
    """Warn a loader's caller of what the corpus lacks. If that is everything, it is an error."""
    examples = "".join(f"\n  {one_line(name)}: {skipped[name]}" for name in sorted(skipped)[:3])
    if not n_loaded:
        raise ValueError(f"Found no readable audio with a transcript in {folder}.{examples}")
    if skipped:
        message = f"{len(skipped)} item(s) in {folder} are left out; `skipped` lists them all."
        warnings.warn(message + examples, UserWarning, stacklevel=3)


def _scan(path: Path) -> Recording | str:
    try:
        duration, rate, peak = scan_file(path)
        check_samples(np.array([peak], np.float32), one_line(path))
    except (OSError, ValueError) as error:
        return str(error)
    if duration < SHORTEST:
        return f"It lasts only {duration:g} s."
    return Recording(duration, rate)

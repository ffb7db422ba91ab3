"""What the benchmark scripts share: finding corpora, timing beside a peer, printing tables."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path


def corpus(name: str) -> Path:
    """The folder of a corpus under ``$SKSPEECH_DATA``."""
    path = Path(os.environ.get("SKSPEECH_DATA", "."), name)
    if not path.exists():
        sys.exit(f"Set SKSPEECH_DATA to a folder that holds {name}; see doc/benchmarks.md.")
    return path


def best_times(
    rivals: Mapping[str, Callable[[], object]],
    repeats: int = 3,
    clock: Callable[[], float] = time.process_time,
) -> dict[str, float]:
    """Each rival's best time in CPU seconds. They take turns, so drift hits all alike."""
    best = dict.fromkeys(rivals, float("inf"))
    for _ in range(repeats):
        for name, run in rivals.items():
            start = clock()
            run()
            best[name] = min(best[name], clock() - start)
    return best


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()

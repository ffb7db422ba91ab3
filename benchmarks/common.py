"""What the benchmark scripts share: their command line, corpora, timing and tables."""

import argparse
import inspect
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import joblib


def run_parts(description: str, *parts: Callable, options: argparse.ArgumentParser | None = None):
    """Run the functions that the command line names, or all, each under its docstring.

    With ``options``, each function is given the parsed arguments.
    """
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description, parents=[options] if options else [])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; by default all")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(by_name):
        parser.error(f"unknown parts: {', '.join(unknown)}")
    for name in args.parts or by_name:
        print(inspect.getdoc(by_name[name]) or name, end="\n\n", flush=True)
        by_name[name](*[args] if options else [])


def long_run_options(name: str) -> argparse.ArgumentParser:
    """The options of a script that keeps its finished stages."""
    options = argparse.ArgumentParser(add_help=False)
    options.add_argument("--jobs", type=int, help="how many cores to use")
    options.add_argument(
        "--work",
        type=Path,
        default=Path("build", name),
        help="where finished stages are kept; delete it to start again (default: %(default)s)",
    )
    return options


def stage(folder: Path, name: str, make: Callable[[], object]) -> tuple[object, float]:
    """What ``make`` returns and its CPU seconds, from an earlier run if that got so far."""
    path = folder / f"{name}.joblib"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        start = time.process_time()
        result = make()
        joblib.dump((result, time.process_time() - start), path.with_suffix(".part"))
        path.with_suffix(".part").replace(path)
    return joblib.load(path)


def corpus(name: str) -> Path:
    """The folder of a corpus under ``$SKSPEECH_DATA``."""
    path = Path(os.environ.get("SKSPEECH_DATA", "."), name)
    if not path.exists():
        sys.exit(f"Set SKSPEECH_DATA to a folder that holds {name}; see doc/benchmarks.md.")
    return path


@contextmanager
def instruction_set(name: str) -> Iterator[None]:
    """Hold our kernels to one instruction set."""
    os.environ["SKSPEECH_ISA"] = name
    yield
    del os.environ["SKSPEECH_ISA"]


def each(function: Callable, audio: Iterable) -> Callable[[], list]:
    """A rival that calls ``function`` on each recording."""
    return lambda: [function(samples) for samples in audio]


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

"""Finding a corpus's files, reading its tables, and setting aside what cannot be used."""

import os
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from .._core.audio import AUDIO_SUFFIXES, is_audio_name, one_line, scan_file
from .._core.parallel import parallel_map
from .._core.text import line_error, read_lines
from .._core.types import FilePath
from .._core.validation import check_samples

Value = TypeVar("Value")

# Seconds by which a stretch may end after its recording, as in Kaldi.
MAX_OVERSHOOT = 0.5

# Anything shorter is a slip of the hand, and has too few samples for a frame.
SHORTEST = 0.025


def check_folder(folder: FilePath) -> Path:
    """Return an existing folder as an absolute path, which outlives a change of directory."""
    if not isinstance(folder, str | os.PathLike):
        raise TypeError(f"folder must be the path of a folder; got {folder!r}.")
    path = Path(folder).expanduser().absolute()
    if not path.exists():
        raise FileNotFoundError(f"The folder {path} does not exist. Check the path.")
    if not path.is_dir():
        raise NotADirectoryError(f"{path} is a file. Pass a folder; unpack an archive first.")
    return path


def walk(folder: Path, _above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files below a folder in a fixed order, except hidden ones and macOS's forks."""
    real = folder.resolve()
    if real in _above:  # a link to a folder that holds it
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from walk(folder / entry.name, _above | {real})
        else:
            yield folder / entry.name


def audio_by_stem(files: Iterable[Path]) -> dict[Path, Path]:
    """Map each path without its suffix to the best audio file of that name."""
    audio = sorted(
        filter(is_audio_name, files), key=lambda p: -AUDIO_SUFFIXES.index(p.suffix.lower())
    )
    return {path.with_suffix(""): path for path in audio}


def warn_left_out(files: Collection[Path], reason: str) -> None:
    """Tell a loader's caller of recordings that the corpus will lack."""
    if files:
        message = f"{len(files)} audio file(s), such as {min(files)}, are left out: {reason}."
        warnings.warn(message, stacklevel=3)


def read_table(path: Path) -> dict[str, tuple[int, str]]:
    """Read lines of an id and the rest, as ``{id: (line number, rest)}``."""
    rows = ((number, [*line.split(maxsplit=1), ""]) for number, line in read_lines(path))
    return index_lines(path, ((number, fields[0], fields[1]) for number, fields in rows))


def index_lines(path: Path, rows: Iterable[tuple[int, str, Value]]) -> dict[str, tuple[int, Value]]:
    """Index rows of (line number, id, value), refusing an id given twice, or no rows."""
    table: dict[str, tuple[int, Value]] = {}
    for number, key, value in rows:
        if key in table:
            problem = f"the id {key!r} is already on line {table[key][0]}. Ids must be unique."
            raise line_error(path, number, problem)
        table[key] = number, value
    if not table:
        raise ValueError(f"{path} is empty. It should have a line for each utterance.")
    return table


def speaker_finder(pattern: str | None) -> Callable[[str, Path], str | None]:
    """Check ``speaker_pattern``, and return what finds the speaker in the name of a file."""

    def find(name: str, path: Path) -> str:
        if (found := compiled.search(name)) is None or not found[1]:
            raise ValueError(
                f"speaker_pattern {compiled.pattern!r} finds no speaker in {name!r} ({path}). "
                "Change the pattern or rename the file."
            )
        return found[1]

    if pattern is None:
        return lambda name, path: None
    with suppress(re.error, TypeError):
        if (compiled := re.compile(pattern)).groups == 1:
            return find
    raise ValueError(
        "speaker_pattern must be a regular expression with one group, such as '(.+?)_'; got "
        f"{pattern!r}."
    )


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
        warnings.warn(message + examples, stacklevel=3)


def _scan(path: Path) -> Recording | str:
    try:
        duration, rate, peak = scan_file(path)
        check_samples(np.array([peak], np.float32), one_line(path))
    except (OSError, ValueError) as error:
        return str(error)
    if duration < SHORTEST:
        return f"It lasts only {duration:g} s."
    return Recording(duration, rate)

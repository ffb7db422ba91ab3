"""The one way to read a text file."""

import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .types import FilePath

MAX_LINE_LENGTH = 2**24
# Text shrinks some 5 to 20 times; what shrinks far more was made to exhaust memory.
MAX_EXPANSION = 200

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}


def read_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """Yield the number and stripped text of each line that is not blank.

    The file is UTF-8, with or without a byte-order mark, with any line ends, and may be
    compressed as ``.gz`` or ``.xz``.
    """
    path = Path(path)
    remaining = MAX_LINE_LENGTH + MAX_EXPANSION * path.stat().st_size
    opener = _OPENERS.get(path.suffix.lower(), open)
    number = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while line := file.readline(MAX_LINE_LENGTH):
                number += 1
                remaining -= len(line)
                if len(line) == MAX_LINE_LENGTH:
                    raise line_error(path, number, f"it has over {MAX_LINE_LENGTH:,} characters.")
                if remaining < 0:
                    raise ValueError(
                        f"{path} expands to over {MAX_EXPANSION} times its size. If that is "
                        "right, decompress it first."
                    )
                if text := line.strip():
                    yield number, text
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}). Save it as UTF-8.") from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise line_error(path, number + 1, f"the compressed data is damaged ({error}).") from None


def line_error(path: FilePath, number: int, problem: str) -> ValueError:
    """The error for a damaged line."""
    return ValueError(f"{path}, line {number}: {problem}")

"""The one way to read or write a text file."""

import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from .types import FilePath
from .writing import written_whole

MAX_LINE_LENGTH = 2**24
# Text shrinks some 5 to 20 times; what shrinks far more was made to exhaust memory.
MAX_EXPANSION = 200
SMALL_FILE_BYTES = 2**23

_BLOCK_LENGTH = 2**18

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}
# The default levels take several times as long for files a few percent smaller.
_WRITE_OPTIONS = {".gz": {"compresslevel": 4}, ".xz": {"preset": 1}}


def read_lines(
    path: FilePath, *, keep_indent: bool = False, encoding: str | None = None
) -> Iterator[tuple[int, str]]:
    """Yield the number and stripped text of each line that is not blank.

    The file may have a byte-order mark and any line ends, and may be compressed as ``.gz`` or
    ``.xz``. Without ``encoding`` it is UTF-8, or, if it is small, UTF-16 or Latin-1.
    ``keep_indent`` is for tables, whose rows may begin with an empty cell.
    """
    for first, block in read_blocks(path, encoding):
        for number, line in enumerate(block.split("\n"), start=first):
            if text := line.rstrip() if keep_indent else line.strip():
                yield number, text


def read_text(path: FilePath, encoding: str | None = None) -> str:
    """The whole text of a file that ``read_lines`` takes, with line feeds as its line ends."""
    return "".join(block for _, block in read_blocks(path, encoding))


def read_blocks(path: FilePath, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield many whole lines at a time, each ending in a line feed, with the first one's number."""
    path = Path(path)
    remaining = MAX_LINE_LENGTH + MAX_EXPANSION * path.stat().st_size
    opener = _OPENERS.get(path.suffix.lower(), open)
    number = 1
    try:
        if encoding is None:
            with opener(path, "rb") as file:
                encoding = _encoding_of(file.read(SMALL_FILE_BYTES))
        with opener(path, "rt", encoding=encoding) as file:
            while block := file.read(_BLOCK_LENGTH):
                block += file.readline(MAX_LINE_LENGTH)
                if len(block) - block.rfind("\n", 0, -1) > MAX_LINE_LENGTH:
                    number += block.count("\n", 0, -1)
                    raise line_error(path, number, f"it has over {MAX_LINE_LENGTH:,} characters.")
                remaining -= len(block)
                if remaining < 0:
                    raise ValueError(
                        f"{path} expands to over {MAX_EXPANSION} times its size. If that is "
                        "right, decompress it first."
                    )
                if "\0" in block:
                    raise ValueError(
                        f"{path} is not plain {encoding} text, since it holds null characters. "
                        "Save it as plain text in UTF-8."
                    )
                # Files that were joined have a byte-order mark at each seam.
                block = block.replace("\ufeff", "")
                yield number, block if block.endswith("\n") else block + "\n"
                number += block.count("\n")
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as UTF-8, or name its encoding where the "
            "reader takes encoding=."
        ) from None
    except LookupError:
        raise ValueError(f"{encoding!r} is no encoding, such as 'utf-8' or 'cp1251'.") from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        problem = f"the compressed data is damaged here or further on ({error})."
        raise line_error(path, number, problem) from None


def write_text(path: FilePath, pieces: Iterable[str]) -> None:
    """Write UTF-8, compressed if the name ends in ``.gz`` or ``.xz``."""
    suffix = Path(path).suffix.lower()
    opener, options = _OPENERS.get(suffix, open), _WRITE_OPTIONS.get(suffix, {})
    with (
        written_whole(path) as draft,
        opener(draft, "wt", encoding="utf-8", newline="\n", **options) as file,
    ):
        file.writelines(pieces)


def check_output_path(function: str, path: Any) -> None:
    """Refuse a writer's arguments in the wrong order."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"{function} takes a path, then what to write there; got {type(path).__name__} first."
        )


def _encoding_of(head: bytes) -> str:
    # Left to itself, the library takes IPA in UTF-8 for Korean, and French for Czech.
    if len(head) == SMALL_FILE_BYTES or head.decode(errors="ignore").encode() == head:
        return "UTF-8"
    match = from_bytes(head, cp_isolation=["utf_16", "cp1252"], threshold=0.1).best()
    return "UTF-8" if match is None else match.encoding


def line_error(path: FilePath, number: int, problem: str) -> ValueError:
    """The error for a damaged line."""
    return ValueError(f"{path}, line {number}: {problem}")

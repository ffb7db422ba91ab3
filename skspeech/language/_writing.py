"""The counterpart of ``read_lines``."""

import gzip
import lzma
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from .._core.types import FilePath

# The default levels take several times as long for files a few percent smaller.
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=4),
    ".xz": partial(lzma.open, preset=1),
}


def write_text(path: FilePath, pieces: Iterable[str]) -> None:
    """Write UTF-8, compressed if the name ends in ``.gz`` or ``.xz``."""
    opener = _OPENERS.get(Path(path).suffix.lower(), open)
    with opener(path, "wt", encoding="utf-8", newline="\n") as file:
        file.writelines(pieces)

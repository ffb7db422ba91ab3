"""Files that are written whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .types import FilePath


@contextmanager
def written_whole(path: FilePath) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of ``path`` if all goes well.

    Until then a file that is there stays as it is. An ``OSError`` names ``path``.
    """
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            yield target
            return
        target = target.resolve()
        # In a folder of its own the draft has the file's name, which gzip records.
        with TemporaryDirectory(prefix=".draft-", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            if target.exists():
                draft.touch()
                shutil.copymode(target, draft)  # private stays private, and read-only refuses
            yield draft
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None

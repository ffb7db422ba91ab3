"""A folder that keeps each utterance's frames, in a file of its own.

An entry's path says all that its frames follow from: the code, the parameters and the audio. Its
checksums stand in for locks, since one that is half written or damaged counts as missing.
"""

import hashlib
import os
import struct
import time
import warnings
import zlib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import soundfile
import soxr

from .._core.audio import AudioSegment
from .._core.audio.sources import open_bytes
from .._core.cpu import instruction_set
from .._core.types import Floats
from .._version import __version__

# The checksum of the rest of the header, then: the source's rate, the analysis's rate, the numbers
# of samples and of frames, and the checksum of the floats that follow.
_HEADER = struct.Struct("<IIIQQI")
# A file that changes twice within one tick of the file system's clock keeps its time stamp.
_TICK, _COARSE_TICK = 0.02, 2.0


class Analysis(NamedTuple):
    """What a front end makes of one utterance."""

    frames: Floats
    activity: Floats
    n_samples: int
    rate: int
    source_rate: int


def memory_folder(memory: Any) -> Path | None:
    """The folder that the parameter ``memory`` stands for."""
    if isinstance(memory, joblib.Memory):
        memory = memory.store_backend and memory.store_backend.location
    if not isinstance(memory, str | os.PathLike | None):
        raise ValueError(f"memory must be None, a folder or a joblib.Memory; got {memory!r}.")
    return None if memory is None else Path(memory).expanduser().absolute()


def shelf_of(folder: Path, kind: str, settings: str) -> str:
    """The subfolder for these settings, named as ``joblib.Memory.reduce_size`` expects."""
    digest = _digest(f"{_code_digest()} {instruction_set()} {settings}".encode())
    return str(folder / kind / digest)


def key_of(item: Any) -> str:
    """Names a file by its path and status, and audio in memory by its contents."""
    if isinstance(item, tuple):
        return _digest(item[0].data) + str(item[1])
    if isinstance(item.path, bytes):
        source: Any = _digest(item.path)
    else:
        try:
            status = os.stat(item.path)  # noqa: PTH116 (a Path would take as long as the entry)
        except (OSError, ValueError):
            open_bytes(item.path).close()  # which says what is wrong
            raise
        source = item.path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _digest(ascii((source, item.start, item.stop, item.channel)).encode())


def let_settle(item: Any) -> None:
    """Wait until any further change to a new file would give it another key."""
    if isinstance(item, AudioSegment) and not isinstance(item.path, bytes):
        changed = Path(item.path).stat().st_ctime
        tick = _COARSE_TICK if changed.is_integer() else _TICK
        if abs(time.time() - changed) < tick:
            time.sleep(tick)


def load_source_rate(shelf: str, key: str) -> int | None:
    """The sample rate of the audio behind an entry, from its header alone."""
    header = _checked_header(_read(shelf, key, _HEADER.size), key)
    return header[0] if header else None


def load(shelf: str, key: str, rate: int) -> Analysis | None:
    """The entry, if it is whole and was made at this rate."""
    contents = _read(shelf, key, -1)
    if not (header := _checked_header(contents, key)):
        return None
    source_rate, made_at, n_samples, n_frames, checksum = header
    body = memoryview(contents)[_HEADER.size :]
    if made_at != rate or zlib.crc32(body) != checksum:
        return None
    values = np.frombuffer(body, "<f4")
    frames = values[n_frames:].reshape(n_frames, -1)
    return Analysis(frames, values[:n_frames], n_samples, rate, source_rate)


def save(shelf: str, key: str, analysis: Analysis) -> None:
    """Write the entry, or warn that it cannot be."""
    frames, activity, n_samples, rate, source_rate = analysis
    body = np.concatenate([activity, frames.ravel()], dtype="<f4").tobytes()
    header = _HEADER.pack(0, source_rate, rate, n_samples, len(frames), zlib.crc32(body))[4:]
    try:
        with open(f"{shelf}/{key}", "wb") as file:  # noqa: PTH123
            file.write(_checksum(header, key) + header + body)
    except OSError as error:
        cause = f"Frames cannot be kept in {shelf} ({error.strerror})"
        warnings.warn(f"{cause}, so they will be computed again.", stacklevel=2)


def _read(shelf: str, key: str, size: int) -> bytes:
    try:
        with open(f"{shelf}/{key}", "rb", buffering=0) as file:  # noqa: PTH123
            return file.read(size)
    except OSError:
        return b""


def _checked_header(contents: bytes, key: str) -> tuple[int, ...]:
    is_sound = contents[:4] == _checksum(contents[4 : _HEADER.size], key)
    return _HEADER.unpack_from(contents)[1:] if is_sound else ()


def _checksum(header: bytes, key: str) -> bytes:
    return zlib.crc32(key.encode() + header).to_bytes(4, "little")


def _digest(contents: Any) -> str:
    return hashlib.sha256(contents).hexdigest()[:32]


@cache
def _code_digest() -> str:
    """Changes with the release, and in a checkout with the code, the kernels and the weights."""
    package = Path(__file__).parent.parent
    paths = [*package.glob("frontends/*"), *package.glob("_core/**/*")]
    used = sorted(path for path in paths if path.suffix in (".py", ".npz", ".so", ".pyd"))
    versions = __version__, np.__version__, soundfile.__libsndfile_version__, soxr.__version__
    return _digest(repr((versions, [_digest(path.read_bytes()) for path in used])).encode())

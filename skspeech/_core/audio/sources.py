"""Where encoded audio is: a file on disk or in memory, or a stretch of one."""

import io
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, TypeVar

from ..params import check_integer, check_number
from ..types import FilePath

# A path, or the contents of a file.
Source: TypeAlias = FilePath | bytes
Fact = TypeVar("Fact")

# In order of preference, where a recording is there in several forms.
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".sph", ".nist", ".aiff", ".aif", ".aifc", ".au", ".snd", ".caf"),
    *(".w64", ".rf64", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".wma", ".webm", ".amr"),
    *(".mka", ".3gp", ".mp4"),
)

_LINE_LENGTH = 300
_MAX_REMEMBERED = 4096
# Some recorders count a last buffer, of about 40 ms, that they never write.
_EXCUSED_SECONDS = 0.1
_EXCUSED_SHARE = 1 / 6


@dataclass(frozen=True, repr=False)
class AudioSegment:
    """A stretch of an audio file, for use wherever a path is accepted.

    Parameters
    ----------
    path : str, path-like or bytes
        The file, or its contents.
    start : float, default=0.0
        Where the stretch begins, in seconds.
    stop : float, optional
        Where it ends, in seconds. By default, and at most, at the end of the file.
    channel : int, optional
        The channel to read, counted from 0. By default all are mixed.

    Examples
    --------
    >>> from skspeech import Sequences
    >>> from skspeech.io import AudioSegment
    >>> turns = [AudioSegment("call.wav", 0.0, 2.5), AudioSegment("call.wav", 2.5, 4.0)]
    >>> Sequences(turns, speakers=["caller", "agent"]).ids.tolist()
    ['call.wav[0.0:2.5]', 'call.wav[2.5:4.0]']
    """

    path: Source
    start: float = 0.0
    stop: float | None = None
    channel: int | None = None

    def __post_init__(self) -> None:
        if (self.start, self.stop, self.channel) == (0, None, None):
            return
        name = name_of(self.path)
        check_number(f"The start in {name}", self.start, at_least=0)
        check_number(f"The stop in {name}", self.stop, above=self.start, if_none=None)
        check_integer(f"The channel in {name}", self.channel, at_least=0, if_none=None)

    def __str__(self) -> str:
        text = name_of(self.path) if isinstance(self.path, bytes) else os.fspath(self.path)
        if self.start != 0 or self.stop is not None:
            text += f"[{self.start}:{'' if self.stop is None else self.stop}]"
        return text if self.channel is None else f"{text}, channel {self.channel}"

    def __repr__(self) -> str:
        path = name_of(self.path) if isinstance(self.path, bytes) else repr(self.path)
        channel = "" if self.channel is None else f", channel={self.channel}"
        return f"AudioSegment(path={path}, start={self.start!r}, stop={self.stop!r}{channel})"


def is_file(item: Any) -> bool:
    """Whether this is an audio file in any form: a path, a stretch, bytes or a file object."""
    kinds = str | os.PathLike | AudioSegment | bytes | bytearray
    return isinstance(item, kinds) or hasattr(item, "read")


def is_audio_name(path: Path) -> bool:
    """Whether a file in a folder is named as audio."""
    return path.suffix.lower() in AUDIO_SUFFIXES


def as_segment(file: Any) -> AudioSegment:
    """Return any of those forms as a segment."""
    if isinstance(file, AudioSegment):
        return file
    if isinstance(file, str | os.PathLike):
        return AudioSegment(os.fsdecode(file))
    if isinstance(file, bytes | bytearray):
        return AudioSegment(bytes(file))
    if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
        raise TypeError(
            "An audio file must be a path, bytes or a file opened with mode 'rb'; got "
            f"{type(file).__name__}."
        )
    if not (hasattr(file, "seekable") and file.seekable()):
        return AudioSegment(file.read())
    # The object is left as it was, since fit and transform each read it.
    position = file.tell()
    file.seek(0)
    contents = file.read()
    file.seek(position)
    return AudioSegment(contents)


def one_line(value: Any) -> str:
    """Users' text as a message may quote it: printable, and at most a line."""
    text = str(value)
    line = text[:_LINE_LENGTH].partition("\n")[0]
    return line.encode(errors="backslashreplace").decode() + ("" if line == text else "...")


def name_of(source: Source) -> str:
    return f"<{len(source)} bytes>" if isinstance(source, bytes) else one_line(source)


def open_bytes(source: Source) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    try:
        return open(source, "rb")  # noqa: PTH123 (a Path would take longer than a short file)
    except (OSError, ValueError) as error:
        if os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
            raise IsADirectoryError(
                f"{name_of(source)} is a folder. Pass audio files, or use "
                "skspeech.datasets.load_audio_folder."
            ) from None
        if isinstance(error, PermissionError):
            raise
        raise FileNotFoundError(
            f"Audio file {name_of(source)} does not exist. Check the path."
        ) from None


def size_of(source: Source) -> int:
    return len(source) if isinstance(source, bytes) else os.stat(source).st_size  # noqa: PTH116


def truncated(source: Source) -> ValueError:
    return ValueError(f"Audio file {name_of(source)} is truncated. Copy it again or leave it out.")


def damaged(source: Source, cause: str) -> ValueError:
    return ValueError(
        f"{name_of(source)} is damaged, truncated or not audio ({cause.rstrip('.')}). "
        "Convert it to WAV or FLAC, or leave it out."
    )


def check_complete(source: Source, found: float, stated: float) -> None:
    """Refuse a file that holds fewer seconds than its header states."""
    if stated > found and stated - found >= min(_EXCUSED_SECONDS, _EXCUSED_SHARE * stated):
        raise truncated(source)


_remembered: dict[tuple[Any, ...], Any] = {}
_lock = threading.Lock()


def remember(scan: Callable[[Source], Fact], source: Source) -> Fact:
    """Scan a file once for all of its segments, and again when it has changed."""
    if isinstance(source, bytes):
        key: tuple[Any, ...] = scan, len(source), hash(source)
    else:
        status = Path(source).stat()
        key = scan, source, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if (fact := _remembered.get(key)) is None:
        fact = scan(source)
        with _lock:
            _remembered[key] = fact
            if len(_remembered) > _MAX_REMEMBERED:
                del _remembered[next(iter(_remembered))]
    return fact

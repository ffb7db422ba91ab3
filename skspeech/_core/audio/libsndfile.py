"""Uncompressed audio, FLAC and plain Ogg, through libsndfile."""

import io
import os
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
import soundfile

from ..types import Floats
from .ogg import is_unbroken
from .samples import BLOCK
from .sources import Source, check_complete, damaged, open_bytes, remember, size_of, truncated

# A program that writes to a pipe cannot go back to fill in the size, and leaves a huge one.
_PLACEHOLDER_SIZE = 0x7E00_0000
_UNKNOWN_LENGTH = 2**62
_MALFORMED = 3


class SoundFileReader:
    """An open file whose length is known and whose samples can be sought exactly."""

    def __init__(self, source: Source, contents: Source, header: bytes, file: Any) -> None:
        self._source, self._contents, self._header, self._file = source, contents, header, file
        self.rate: int = file.samplerate
        self.n_channels: int = file.channels
        self.duration: float = file.frames / file.samplerate

    @classmethod
    def open(cls, source: Source, header: bytes) -> "SoundFileReader | None":
        """The reader, or None for a file that libsndfile would not read whole."""
        if header.startswith(b"OggS") and not remember(is_unbroken, source):
            return None
        contents = _untagged(source, header) if header.startswith(b"ID3") else source
        if contents is None or header.startswith(b"\xff"):  # MP3, whose length it may only guess
            return None
        try:
            file = soundfile.SoundFile(_argument(contents))
        except TypeError:  # a name that ends in .raw
            return None
        except soundfile.LibsndfileError as error:
            if error.code == _MALFORMED and header.startswith(b"caff"):  # FFmpeg would read a part
                raise damaged(source, error.error_string) from None
            return None
        if 0 < file.frames < _UNKNOWN_LENGTH and not file.subtype.startswith(("MPEG", "ALAC")):
            return cls(source, contents, header, file)
        file.close()
        return None

    def close(self) -> None:
        self._file.close()

    def blocks(self, first: int, last: int | None) -> Iterator[Floats]:
        """Yield the samples from ``first`` to ``last`` in arrays of (n_samples, n_channels)."""
        file = self._file
        check_complete(self._source, self.duration, self._stated_length() / self.rate)
        last = file.frames if last is None else min(last, file.frames)
        # libsndfile copies 16-bit samples faster than it converts them, and NumPy converts faster.
        is_pcm16 = file.subtype == "PCM_16"
        try:
            if first < last and first != file.tell():
                file.seek(first)
            for start in range(first, last, BLOCK):
                wanted = min(BLOCK, last - start)
                block = file.read(wanted, dtype="int16" if is_pcm16 else "float32", always_2d=True)
                if len(block) < wanted:
                    raise truncated(self._source)
                yield block * np.float32(2**-15) if is_pcm16 else block
        except soundfile.LibsndfileError as error:
            raise damaged(self._source, error.error_string) from None

    def _stated_length(self) -> float:
        """The samples that the header promises. libsndfile itself counts those that are there."""
        file, header = self._file, self._header
        if file.format in ("FLAC", "OGG"):
            return file.frames
        if file.format == "NIST":
            count = re.search(rb"sample_count -i (\d{1,15})", header)
            return file.frames if count is None else int(count[1])
        source, size = self._contents, size_of(self._contents)
        if header.startswith(b"RIFF") and int.from_bytes(header[4:8], "little") + 8 == size:
            return file.frames
        if file.format == "W64":
            stated = file.frames * int.from_bytes(header[16:24], "little") / size
        else:
            try:
                with open_bytes(source) as raw, soundfile.SoundFile(_Endless(raw)) as endless:
                    stated = endless.frames
            except soundfile.LibsndfileError:
                return file.frames
        return stated if stated * size / file.frames < _PLACEHOLDER_SIZE else file.frames


class _Endless:
    """A file that claims to be huge, so that libsndfile believes its header."""

    def __init__(self, file: BinaryIO) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return self._seek(2**36 + offset)
        return self._seek(offset, whence)


def _untagged(source: Source, header: bytes) -> bytes | None:
    """A WAV or AIFF file without the ID3 tag before it, which would cost it its end; else None."""
    with open_bytes(source) as file:
        file.seek(10 + sum(byte << 7 * place for place, byte in enumerate(header[9:5:-1])))
        magic = file.read(4)
        return magic + file.read() if magic in (b"RIFF", b"FORM") else None


def _argument(source: Source) -> Any:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    # soundfile cannot encode a name that is not UTF-8; Windows has no such names.
    return os.fspath(source) if os.name == "nt" else os.fsencode(source)

"""MP3, and containers such as M4A and WebM, through FFmpeg."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

import av
import numpy as np

from ..types import Array, Floats
from .rates import BLOCK
from .sources import Source, check_complete, damaged, name_of, open_bytes, remember

# Formats that are bare runs of frames: they are sought by byte, and their length is an estimate.
_BARE = ("mp3", "aac", "amr", "ac3", "eac3")
# No others are tried: FFmpeg also knows playlists, which would make it open files and addresses.
_CONTAINERS = "mov,matroska,ogg,asf,avi,flv,mpeg,mpegts,flac,wav,w64,aiff,au,caf,wv,ape"
_OPTIONS = {"format_whitelist": ",".join([*_BARE, _CONTAINERS]), "protocol_whitelist": "none"}
# Before version 19, PyAV had to be told to pass over tags that are not UTF-8.
_ANY_TAGS: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# Seconds between the places to seek to. A decoder needs less than this to settle after a seek.
_CHECKPOINT_SPACING = 0.5
_MAX_MP3_FRAME = 2881
# The frame that may precede an MP3 file's audio. The group is the audio's size in bytes.
_MP3_INDEX_FRAME = re.compile(rb"(?:(?:Xing|Info)\0\0\0.{5}|VBRI\0.{5})(.{4})", re.DOTALL)


class FFmpegReader:
    """An open file, of which the first audio stream is read."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._resources = ExitStack()
        self._is_unread = False
        self._rewind()
        self._is_unread = True
        codec = self._stream.codec_context
        self.rate: int = codec.sample_rate
        self.n_channels: int = codec.layout.nb_channels
        self._layout = codec.layout.name
        self._is_bare = self._container.format.name in _BARE
        self._is_length_stated = not self._is_bare
        self.duration = self._stated_end() - self._seconds(self._stream.start_time)

    def close(self) -> None:
        self._resources.close()

    def blocks(self, first: int, last: int | None) -> Iterator[Floats]:
        """Yield the samples from ``first`` to ``last`` in arrays of (n_samples, n_channels)."""
        with self._explained():
            position, frames = 0, None
            if first:
                checkpoints = remember(_find_checkpoints, self._source)
                end = int(checkpoints[-1, 0])
                last, self.duration = end if last is None else min(last, end), end / self.rate
                position, frames = self._seek(first, checkpoints[:-1])
            if frames is None:
                self._rewind()
                frames = self._decode(self._packets())
            if last is not None:
                frames = self._until(frames, last - position)
            for block in self._convert(frames):
                stop = None if last is None else max(last - position, 0)
                if len(part := block[max(first - position, 0) : stop]):
                    yield part
                position += len(block)

    def checkpoints(self) -> Array:
        """Rows of a packet's first sample, byte position and time stamp; the last is the end."""
        rows: list[tuple[int, int, int]] = []
        sample, previous, spacing = 0.0, None, _CHECKPOINT_SPACING * self.rate
        start, samples_per_tick = self._stream.start_time or 0, self._seconds(1) * self.rate
        with self._explained():
            for packet in self._packets():
                is_known = packet.pos not in (None, previous) and packet.pts is not None
                if is_known and sample >= (rows[-1][0] if rows else 0) + spacing:
                    rows.append((round(sample), packet.pos, packet.pts))
                previous = packet.pos
                if not self._is_bare:
                    sample += sum(map(self._length, self._decode([packet])))
                elif packet.pts is not None:  # exact, so nothing need be decoded
                    sample = (packet.pts + packet.duration - start) * samples_per_tick
        if self._is_bare and self._is_length_stated:  # the encoder's padding is left out
            sample = min(sample, self.duration * self.rate)
        return np.array([*rows, (round(sample), -1, -1)], dtype=np.int64)

    def _rewind(self) -> None:
        """Open the file anew, unless nothing has been read from it."""
        if self._is_unread:
            self._is_unread = False
            return
        self.close()
        with self._explained(), ExitStack() as resources:
            file = resources.enter_context(open_bytes(self._source))
            self._container: Any = resources.enter_context(
                av.open(_Nameless(file), "r", container_options=_OPTIONS, **_ANY_TAGS)
            )
            streams = [each for each in self._container.streams.audio if each.codec_context]
            if not streams:
                raise ValueError(f"{name_of(self._source)} holds no audio. Leave it out.")
            self._stream: Any = streams[0]
            self._resources = resources.pop_all()

    def _seek(self, first: int, checkpoints: Array) -> tuple[int, Iterator[Any] | None]:
        """A sample at or before ``first``, and the frames from it on; None for the start."""
        row = np.searchsorted(checkpoints[:, 0], first, side="right") - 1
        if row < 1:
            return 0, None
        (_, byte, stamp), (sample, wanted, _) = checkpoints[row - 1 : row + 1].tolist()
        self._rewind()
        if self._is_bare:
            self._container.seek(byte, unsupported_byte_offset=True)
        else:
            self._container.seek(stamp, stream=self._stream)
        packets = self._container.demux(self._stream)
        for count, packet in enumerate(packets):
            if count and packet.pos == wanted:
                return sample, self._decode(chain([packet], packets))
            if packet.pos is not None and packet.pos >= wanted:
                break  # the container cannot seek so exactly
            list(self._decode([packet]))
        return 0, None

    def _packets(self) -> Iterator[Any]:
        """All packets. After the last, a file that ends before it says it does is an error."""
        end = None
        for packet in self._container.demux(self._stream):
            if packet.pts is not None:
                if end is None and self._is_bare:
                    self._is_length_stated = self._has_index_frame(packet.pos or 0)
                end = packet.pts + (packet.duration or 0)
            yield packet
        if self._is_length_stated:
            check_complete(self._source, self._seconds(end), self._stated_end())

    def _decode(self, packets: Iterable[Any]) -> Iterator[Any]:
        for packet in packets:
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                if not self._is_bare:  # tags may lie between and after bare frames
                    raise

    def _until(self, frames: Iterator[Any], n_samples: float) -> Iterator[Any]:
        for frame in frames:
            yield frame
            if (n_samples := n_samples - self._length(frame)) <= 0:
                return

    def _convert(self, frames: Iterator[Any]) -> Iterator[Floats]:
        """Blocks of floats in the first frame's form, which joined files may change midway."""
        for form, run in groupby(
            frames, attrgetter("sample_rate", "layout.nb_channels", "format.name")
        ):
            blocks = _gathered(run)
            if form == (self.rate, self.n_channels, "fltp") and self.n_channels <= 2:
                yield from (block.to_ndarray().T for block in blocks)
                continue
            converter = av.AudioResampler("flt", self._layout, self.rate)
            for block in chain.from_iterable(map(converter.resample, chain(blocks, [None]))):
                yield np.asarray(block.to_ndarray(), np.float32).reshape(block.samples, -1)

    def _stated_end(self) -> float:
        stream = self._stream
        if stream.duration is not None:
            return self._seconds(stream.duration + (stream.start_time or 0))
        # Beside video, the container's length may be the picture's.
        is_alone = len(self._container.streams) == 1
        return (self._container.duration or 0) / av.time_base if is_alone else 0.0

    def _has_index_frame(self, first_byte: int) -> bool:
        """Whether an MP3 file states the length of all its audio, not just of a first part."""
        with open_bytes(self._source) as file:
            start = file.seek(max(first_byte - _MAX_MP3_FRAME, 0))
            index = _MP3_INDEX_FRAME.search(file.read(first_byte - start))
            size = file.seek(0, os.SEEK_END) - first_byte
        # FFmpeg goes back to estimating when the file is a sixteenth larger than stated.
        return index is not None and size <= int.from_bytes(index[1]) * 17 / 16

    def _seconds(self, ticks: int | None) -> float:
        return float((ticks or 0) * self._stream.time_base)

    def _length(self, frame: Any) -> float:
        return frame.samples * self.rate / frame.sample_rate

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise damaged(self._source, error.strerror or "") from None


class _Nameless:
    """A file without its name, so that its contents alone tell its format."""

    def __init__(self, file: Any) -> None:
        self.read, self.tell, self._seek = file.read, file.tell, file.seek

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._seek(offset, whence)
        except (OSError, ValueError, OverflowError):  # a damaged file points outside itself
            return -1


def _gathered(frames: Iterable[Any]) -> Iterator[Any]:
    """Fewer and longer frames, since each costs more to convert than to decode."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= BLOCK:
            yield queue.read()
    if queue.samples:
        yield queue.read()


def _find_checkpoints(source: Source) -> Array:
    with closing(FFmpegReader(source)) as reader:
        return reader.checkpoints()

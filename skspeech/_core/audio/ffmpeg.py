"""MP3, and containers such as M4A and WebM, through FFmpeg."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, groupby, islice
from operator import attrgetter, itemgetter
from typing import Any

import av
import numpy as np

from ..types import Array, Floats
from .samples import BLOCK, SHORTEST_GAP
from .sources import Source, check_complete, damaged, name_of, open_bytes, remember, size_of

# Formats that are bare runs of frames: they are sought by byte, and their length is an estimate.
_BARE = ("mp3", "aac", "amr", "ac3", "eac3")
# No others are tried: FFmpeg also knows playlists, which would make it open files and addresses.
_CONTAINERS = "mov,matroska,ogg,asf,avi,flv,mpeg,mpegts,flac,wav,w64,aiff,au,caf,wv,ape"
_OPTIONS = {"format_whitelist": ",".join([*_BARE, _CONTAINERS]), "protocol_whitelist": "none"}
# Before version 19, PyAV had to be told to pass over tags that are not UTF-8.
_ANY_TAGS: Any = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
# Seconds between the places to seek to. A decoder needs less than this to settle after a seek.
_CHECKPOINT_SPACING = 0.5
# Time stamps jitter, so audio is missing only if this many in a row are late.
_LATE_FRAMES = 50
# A time stamp is broken if it asks for a longer silence, or for a recording that so few bytes
# could not hold.
_LONGEST_GAP = 600
_LEAST_BYTES_A_SECOND = 100
_OPUS_RATES = (8_000, 12_000, 16_000, 24_000)
_MAX_MP3_FRAME = 2881
# The frame that may precede an MP3 file's audio. The group is the audio's size in bytes.
_MP3_INDEX_FRAME = re.compile(rb"(?:(?:Xing|Info)\0\0\0.{5}|VBRI\0.{5})(.{4})", re.DOTALL)


class FFmpegReader:
    """An open file, of which the first audio stream is read, on the timeline of the whole file."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._resources = ExitStack()
        self._is_unread = False
        self._rewind()
        self._is_unread = True
        codec = self._stream.codec_context
        self.rate: int = codec.sample_rate
        if (self._container.format.name, codec.name) == ("ogg", "opus"):
            recorded = int.from_bytes((codec.extradata or b"")[12:16], "little")
            self.rate = next((r for r in _OPUS_RATES if r >= recorded), self.rate)  # as libsndfile
        self.n_channels: int = codec.layout.nb_channels
        self._layout = codec.layout.name
        self._is_bare = self._container.format.name in _BARE
        self._is_length_stated = not self._is_bare
        # As in a player, time begins with the earliest stream. What lies before 0 is not played.
        start = self._seconds(self._stream.start_time)
        earliest = max(self._container.start_time or 0, 0) / av.time_base
        is_late = start - earliest > SHORTEST_GAP
        # The time stamp of sample 0. None stands for that of the first frame to be decoded.
        self._origin = round(earliest / self._seconds(1)) if is_late else None
        self.duration = self._stated_end() - (earliest if is_late else start)

    def close(self) -> None:
        self._resources.close()

    def blocks(self, first: int, last: int | None) -> Iterator[Floats]:
        """Yield the samples from ``first`` to ``last`` in arrays of (n_samples, n_channels)."""
        with self._explained():
            position, packets = 0, None
            if first:
                checkpoints = remember(_find_checkpoints, self._source)
                end, _, self._origin = checkpoints[-1].tolist()
                last, self.duration = end if last is None else min(last, end), end / self.rate
                position, packets = self._seek(first, checkpoints[:-1])
            if packets is None:
                self._rewind()
                packets = self._packets()
            for block in self._convert(self._timed(packets, position, last)):
                stop = None if last is None else max(last - position, 0)
                if len(part := block[max(first - position, 0) : stop]):
                    yield part
                position += len(block)

    def checkpoints(self) -> Array:
        """Rows of a packet's first sample, byte position and time stamp.

        The last row has the end instead, and the time stamp of sample 0.
        """
        rows: list[tuple[int, int, int]] = []
        sample, previous, spacing = 0.0, None, _CHECKPOINT_SPACING * self.rate
        with self._explained():
            for packet, start, end in self._extents():
                is_known = packet.pos not in (None, previous) and packet.pts is not None
                if is_known and start >= (rows[-1][0] if rows else 0) + spacing:
                    rows.append((round(start), packet.pos, packet.pts))
                previous, sample = packet.pos, end
        if self._is_bare and self._is_length_stated:  # the encoder's padding is left out
            sample = min(sample, self.duration * self.rate)
        return np.array([*rows, (round(sample), -1, self._origin or 0)], dtype=np.int64)

    def _extents(self) -> Iterator[tuple[Any, float, float]]:
        """Each packet, with the samples at which its audio starts and ends."""
        if not self._is_bare:
            for _, frame, packet, start in self._timed(self._packets(), 0, None):
                yield packet, start, start + self._length(frame)
            return
        first, samples_per_tick = self._stream.start_time or 0, self._seconds(1) * self.rate
        for packet in self._packets():
            if packet.pts is not None:  # exact, so nothing need be decoded
                start = (packet.pts - first) * samples_per_tick
                yield packet, start, start + packet.duration * samples_per_tick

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
        """A sample at or before ``first``, and the packets from it on; None for the start."""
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
                return sample, chain([packet], packets)
            if packet.pos is not None and packet.pos >= wanted:
                break  # the container cannot seek so exactly
            list(self._decode([packet]))
        return 0, None

    def _packets(self) -> Iterator[Any]:
        """All packets. After the last, a file that ends before it says it does is an error."""
        start = end = None
        for packet in self._container.demux(self._stream):
            if packet.pts is not None:
                if end is None and self._is_bare:
                    self._is_length_stated = self._has_index_frame(packet.pos or 0)
                step = 0 if start is None else packet.pts - start
                start, end = packet.pts, packet.pts + (packet.duration or step)
            yield packet
        if self._is_length_stated:
            check_complete(self._source, self._seconds(end), self._stated_end())

    def _decode(self, packets: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        for packet in packets:
            try:
                for frame in packet.decode():
                    yield frame, packet
            except av.InvalidDataError:
                if not self._is_bare:  # tags may lie between and after bare frames
                    raise

    def _timed(
        self, packets: Iterator[Any], position: float, last: int | None
    ) -> Iterator[tuple[int, Any, Any, float]]:
        """The samples missing so far, a frame, its packet and its first sample; up to ``last``.

        A frame that is stamped too early follows the one before, so that no sound is lost.
        """
        decoded, n_missing = self._decode(packets), 0
        ahead: deque[tuple[Any, Any]] = deque()
        scale = self._seconds(1) * self.rate
        shortest = np.inf if self._is_bare else SHORTEST_GAP * self.rate
        while last is None or position < last:
            if not (pair := ahead.popleft() if ahead else next(decoded, None)):
                return
            frame, packet = pair
            if self._origin is None:
                self._origin = frame.pts or 0
            due = self._origin * scale + position
            if frame.pts is not None and (gap := frame.pts * scale - due) > shortest:
                ahead.extend(islice(decoded, _LATE_FRAMES - len(ahead)))
                due += self._length(frame)
                for later, _ in ahead:
                    if later.pts is not None and (gap := min(gap, later.pts * scale - due)) <= 0:
                        break
                    due += self._length(later)
                if gap > shortest:
                    self._check_gap(position / self.rate, gap / self.rate)
                    n_missing, position = n_missing + round(gap), position + round(gap)
            yield n_missing, frame, packet, position
            position += self._length(frame)

    def _check_gap(self, start: float, seconds: float) -> None:
        latest = _LONGEST_GAP + size_of(self._source) / _LEAST_BYTES_A_SECOND
        if seconds > _LONGEST_GAP or start + seconds > latest:
            raise ValueError(
                f"The time stamps of {name_of(self._source)} jump from {start:g} s to "
                f"{start + seconds:g} s, which is too much silence to believe. Convert it with "
                "ffmpeg -i IN OUT.wav, adding -af aresample=async=1 if the silence is real."
            )

    def _convert(self, timed: Iterator[tuple[Any, ...]]) -> Iterator[Floats]:
        """Blocks of floats in the first frame's form, which joined files may change midway."""
        n_filled, form_of = 0, attrgetter("sample_rate", "layout.nb_channels", "format.name")
        for (n_missing, form), run in groupby(timed, lambda each: (each[0], form_of(each[1]))):
            for start in range(n_filled, n_missing, BLOCK):
                yield np.zeros((min(BLOCK, n_missing - start), self.n_channels), np.float32)
            n_filled, blocks = n_missing, _gathered(map(itemgetter(1), run))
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

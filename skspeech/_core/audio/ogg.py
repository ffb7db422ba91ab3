"""Ogg's pages (RFC 3533), and the lengths of Opus packets (RFC 6716)."""

import struct

from .samples import SHORTEST_GAP
from .sources import Source, open_bytes, truncated

_PAGE_HEADER = struct.Struct("<5xBq4xI4xB")
_FIRST_PAGE = 0x02
_FULL_SEGMENT = 255
_OPUS_RATE = 48_000
# Samples in a frame, by the five high bits of a packet's first byte.
_OPUS_FRAMES = (480, 960, 1920, 2880) * 3 + (480, 960) * 2 + (120, 240, 480, 960) * 4


def is_unbroken(source: Source) -> bool:
    """Whether the file is one stream that has lost no page or packet. A cut file is an error.

    libsndfile would stop after the first stream or at a cut, and close up a gap, all in silence.
    A last page without the end-of-stream flag is no sign of damage, as Android never sets it.
    """
    is_whole, is_opus, is_new_packet = True, False, True
    n_pages = n_samples = length = 0
    offset = None
    with open_bytes(source) as file:
        # What follows the last page may be a tag.
        while (header := file.read(_PAGE_HEADER.size)) and b"OggS".startswith(header[:4]):
            if len(header) < _PAGE_HEADER.size:
                raise truncated(source)
            flags, stamp, number, n_segments = _PAGE_HEADER.unpack(header)
            sizes = file.read(n_segments)
            body = file.read(n_bytes := sum(sizes))
            if len(sizes) < n_segments or len(body) < n_bytes:
                raise truncated(source)
            is_whole &= number == n_pages and not (n_pages and flags & _FIRST_PAGE)
            is_opus |= body.startswith(b"OpusHead")
            n_pages, place = n_pages + 1, 0
            for size in sizes if is_opus else ():
                if is_new_packet and size:
                    code = body[place] & 3
                    n_frames = body[place + 1] & 63 if code == 3 and size > 1 else 1 + bool(code)
                    length = n_frames * _OPUS_FRAMES[body[place] >> 3]
                place += size
                if is_new_packet := size < _FULL_SEGMENT:
                    n_samples += length
            if is_opus and stamp > 0:
                offset = stamp - n_samples if offset is None else offset
                is_whole &= stamp - n_samples - offset <= SHORTEST_GAP * _OPUS_RATE
    return is_whole

"""Reading an audio file as one channel."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..types import Array, Floats
from .libsndfile import SoundFileReader
from .samples import Mixer, check_sample_rate, join_blocks, warn_if_upsampled
from .sources import AudioSegment, Source, as_segment, name_of, one_line, open_bytes

if TYPE_CHECKING:
    from .ffmpeg import FFmpegReader

Reader: TypeAlias = "SoundFileReader | FFmpegReader"

MAX_SAMPLES = 2**31 - 1

_HEADER_BYTES = 1024


def read_audio(path: Any, *, sample_rate: float | None = None) -> tuple[Floats, int]:
    """Read an audio file as one channel of float32.

    Reads WAV, FLAC, MP3, M4A, WebM, Ogg, Opus, AIFF, NIST SPHERE, AMR, WMA and the sound track
    of a video. The contents tell the format, whatever the file's name. Several channels are
    averaged, and one in opposite phase is inverted first. A truncated file is an error.

    Parameters
    ----------
    path : str, path-like, AudioSegment, bytes or file object
        The file, a stretch of it, or its contents.
    sample_rate : int, optional
        Resample to this rate, in Hz. By default the file's own rate is kept.

    Returns
    -------
    samples : ndarray of shape (n_samples,)
        The waveform; full scale is 1.0.
    sample_rate : int
        Its rate in Hz.

    Examples
    --------
    >>> import numpy as np, soundfile
    >>> from skspeech.io import read_audio
    >>> soundfile.write("tone.wav", 0.5 * np.sin(np.arange(16000) / 5), 16000)
    >>> samples, rate = read_audio("tone.wav", sample_rate=8000)
    >>> samples.shape, rate
    ((8000,), 8000)
    """
    target = None if sample_rate is None else check_sample_rate("sample_rate", sample_rate)
    samples, rate = read_segment(as_segment(path), target)
    warn_if_upsampled(rate, target or rate)
    return samples, target or rate


def read_segment(segment: AudioSegment, target: int | None) -> tuple[Floats, int]:
    """The samples at the rate ``target``, or else at the file's own; and the file's own rate."""
    with _open(segment.path) as reader:

        def read(mixer: Mixer) -> Floats:
            mixed = map(mixer, _blocks(reader, segment))
            return join_blocks(mixed, reader.rate, target or reader.rate)

        samples = read(mixer := Mixer())
        if reader.n_channels > 1 and (inverted := mixer.opposed_channels()).any():
            samples = read(Mixer(inverted))
        if not len(samples):
            raise ValueError(
                f"{one_line(segment)} is empty: the file lasts {reader.duration:g} s. "
                "Replace it or leave it out."
            )
        return samples, reader.rate


def file_sample_rate(source: Source) -> int:
    """The rate in a file's header, in Hz."""
    with _open(source) as reader:
        return reader.rate


def file_duration(source: Source, at_least: float) -> float:
    """A file's length in seconds: by its header if that gives ``at_least``, else as decoded."""
    with _open(source) as reader:
        if reader.duration >= at_least:
            return reader.duration
    return scan_file(source)[0]


def scan_file(source: Source) -> tuple[float, int, float]:
    """Decode a whole file, keeping only its length in seconds, its rate and its peak."""
    n_samples, peak = 0, 0.0
    with _open(source) as reader:
        for block in reader.blocks(0, None):
            n_samples, peak = n_samples + len(block), np.max([peak, block.max(), -block.min()])
        return n_samples / reader.rate, reader.rate, float(peak)


def channel_energies(source: Source, times: Array) -> Array | None:
    """Each channel's energy between sorted times, (len(times) - 1, n_channels); None for mono."""
    with _open(source) as reader:
        if reader.n_channels == 1:
            return None
        energies, position = np.zeros((len(times) + 1, reader.n_channels)), 0
        edges = np.r_[0, np.round(times * reader.rate), np.inf]
        for block in reader.blocks(0, None):
            cuts = np.clip(edges - position, 0, len(block)).astype(int)
            met = np.flatnonzero(np.diff(cuts))
            energies[met] += np.add.reduceat(np.square(block - block.mean(axis=0)), cuts[met])
            position += len(block)
        return energies[1:-1]


@contextmanager
def _open(source: Source) -> Iterator[Reader]:
    with open_bytes(source) as file:
        header = file.read(_HEADER_BYTES)
    if not header:
        raise ValueError(f"Audio file {name_of(source)} is empty. Replace it or leave it out.")
    reader: Reader | None = SoundFileReader.open(source, header)
    if reader is None:
        if header.startswith(b"NIST") and b"shorten" in header:
            raise ValueError(
                f"{name_of(source)} is compressed with shorten, which cannot be read. Convert it "
                "first: sph2pipe -f wav in.sph out.wav, or ffmpeg -i in.sph out.wav."
            )
        from .ffmpeg import FFmpegReader  # late, as FFmpeg's libraries are slow to load

        reader = FFmpegReader(source)
    with closing(reader):
        check_sample_rate(f"The sample rate of {name_of(source)}", reader.rate)
        yield reader


def _blocks(reader: Reader, segment: AudioSegment) -> Iterator[Floats]:
    """The segment's samples, in arrays of shape (n_samples, n_channels)."""
    channel = segment.channel
    if channel is not None and channel >= reader.n_channels:
        raise ValueError(
            f"{name_of(segment.path)} has {reader.n_channels} channel(s), counted from 0, so it "
            f"has no channel {channel}."
        )
    first = round(segment.start * reader.rate)
    last = None if segment.stop is None else round(segment.stop * reader.rate)
    expected = min(reader.duration, segment.stop or np.inf) * reader.rate - first
    n_read = 0
    for block in reader.blocks(first, last):
        n_read += len(block)
        if max(expected, n_read) > MAX_SAMPLES:
            raise ValueError(
                f"{one_line(segment)} has over {MAX_SAMPLES:,} samples. Read it in shorter "
                "pieces, each an AudioSegment."
            )
        yield block if channel is None else block[:, [channel]]

"""Reading and resampling audio."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy.signal import firwin, resample_poly

from .params import check_number
from .types import FilePath, Floats

MIN_SAMPLE_RATE = 1_000
MAX_SAMPLE_RATE = 384_000
MAX_SAMPLES = 2**31 - 1

_READ_BLOCK = 2**20
_HEADER_BYTES = 1024
# A program that writes to a pipe cannot go back to fill in the size, and leaves a huge one.
_PLACEHOLDER_SIZE = 0x7F00_0000
_SHORT_CHUNK = re.compile(
    r"^ *(?:data|SSND|Data Size|Riff size|riff) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)


@dataclass(frozen=True)
class AudioSegment:
    """A stretch of an audio file, for use wherever a path is accepted.

    Parameters
    ----------
    path : str or path-like
        The file.
    start : float, default=0.0
        Where the stretch begins, in seconds.
    stop : float, optional
        Where it ends, in seconds. By default, and at most, at the end of the file.

    Examples
    --------
    >>> from skspeech import Sequences
    >>> from skspeech.io import AudioSegment
    >>> turns = [AudioSegment("call.wav", 0.0, 2.5), AudioSegment("call.wav", 2.5, 4.0)]
    >>> Sequences(turns, speakers=["caller", "agent"]).ids.tolist()
    ['call.wav[0.0:2.5]', 'call.wav[2.5:4.0]']
    """

    path: FilePath
    start: float = 0.0
    stop: float | None = None

    def __post_init__(self) -> None:
        check_number(f"The start in {self.path}", self.start, at_least=0)
        if self.stop is not None:
            check_number(f"The stop in {self.path}", self.stop, above=self.start)

    def __str__(self) -> str:
        if self.start == 0 and self.stop is None:
            return os.fspath(self.path)
        return f"{os.fspath(self.path)}[{self.start}:{'' if self.stop is None else self.stop}]"


def read_audio(
    path: FilePath | AudioSegment, *, sample_rate: float | None = None
) -> tuple[Floats, int]:
    """Read an audio file as one channel of float32.

    Reads WAV, FLAC, Ogg, Opus, MP3, AIFF, NIST SPHERE and whatever else libsndfile does.
    Several channels are averaged. A truncated file is an error.

    Parameters
    ----------
    path : str, path-like or AudioSegment
        The file, or a stretch of it.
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
    segment = path if isinstance(path, AudioSegment) else AudioSegment(path)
    with _open(segment.path) as file:
        rate = file.samplerate
        samples = _read_mono(file, segment)
    if sample_rate is None:
        return samples, rate
    target = check_sample_rate("sample_rate", sample_rate)
    warn_if_upsampled(rate, target)
    return resample(samples, rate, target), target


def file_sample_rate(path: FilePath) -> int:
    """The rate in a file's header, in Hz."""
    with _open(path) as file:
        return int(file.samplerate)


def check_sample_rate(name: str, value: Any) -> int:
    """Return a sample rate as an int."""
    rate = check_number(f"{name} (Hz)", value, at_least=MIN_SAMPLE_RATE, at_most=MAX_SAMPLE_RATE)
    if not rate.is_integer():
        raise ValueError(f"{name} must be a whole number of Hz; got {value!r}.")
    return int(rate)


def resample(samples: Floats, rate: int, target: int) -> Floats:
    """Change the sample rate from ``rate`` to ``target`` without shifting the waveform in time."""
    if rate == target:
        return samples
    up, down = Fraction(target, rate).as_integer_ratio()
    resampled = resample_poly(samples, up, down, window=_low_pass(max(up, down)))
    return np.ascontiguousarray(resampled, dtype=np.float32)


def warn_if_upsampled(rate: float, target: float) -> None:
    if rate < target:
        warnings.warn(
            f"Audio at {rate:g} Hz is upsampled to {target:g} Hz, so the band above "
            f"{rate / 2:g} Hz is empty. For such audio, fit with sample_rate={rate:g}.",
            UserWarning,
            stacklevel=3,
        )


@lru_cache(maxsize=8)
def _low_pass(factor: int) -> Floats:
    # SciPy's default filter is shorter, and takes several dB off the highest mel band.
    return firwin(48 * factor + 1, 1 / factor, window=("kaiser", 8.0)).astype(np.float32)


@contextmanager
def _open(path: FilePath) -> Iterator[Any]:
    try:
        with soundfile.SoundFile(os.fspath(path)) as file:
            check_sample_rate(f"The sample rate of {path}", file.samplerate)
            yield file
    except (soundfile.LibsndfileError, TypeError) as error:  # TypeError: a headerless .raw file
        raise _explain_unreadable(Path(path), error) from None


def _explain_unreadable(path: Path, error: Exception) -> Exception:
    if not path.exists():
        return FileNotFoundError(f"Audio file {path} does not exist. Check the path.")
    if path.is_dir():
        return IsADirectoryError(
            f"{path} is a folder. Pass audio files, or use skspeech.datasets.load_audio_folder."
        )
    header = _header(path)
    if not header:
        return ValueError(f"Audio file {path} is empty. Replace it or leave it out.")
    if b"shorten" in header:
        return ValueError(
            f"{path} is compressed with shorten, which cannot be read. Convert it first: "
            "sph2pipe -f wav in.sph out.wav, or ffmpeg -i in.sph out.wav."
        )
    return ValueError(
        f"{path} is damaged, truncated or not audio ({getattr(error, 'error_string', error)}) "
        "Convert it to WAV or FLAC, or leave it out."
    )


def _header(path: FilePath) -> bytes:
    with Path(path).open("rb") as file:
        return file.read(_HEADER_BYTES)


def _read_mono(file: Any, segment: AudioSegment) -> Floats:
    truncated = f"Audio file {segment.path} is truncated. Copy it again or leave it out."
    if _is_truncated(file, segment.path):
        raise ValueError(truncated)
    first, last = round(segment.start * file.samplerate), file.frames
    if segment.stop is not None:
        last = min(last, round(segment.stop * file.samplerate))
    if last <= first:
        raise ValueError(
            f"{segment} is empty: the file lasts {file.frames / file.samplerate:g} s. "
            "Replace it or leave it out."
        )
    if last - first > MAX_SAMPLES:
        raise ValueError(
            f"{segment} does not state its length, or has over {MAX_SAMPLES:,} samples. "
            "Save it again, in shorter pieces if need be."
        )
    if first:
        file.seek(first)
    samples = np.empty(last - first, dtype=np.float32)
    step = _READ_BLOCK // file.channels
    for start in range(0, len(samples), step):
        part = samples[start : start + step]
        block = file.read(len(part), dtype="float32")
        if len(block) < len(part):
            # Without its optional index frame, an MP3 file's length is only an estimate.
            if file.format != "MP3" or re.search(rb"(Xing|Info)\0\0\0", _header(segment.path)):
                raise ValueError(truncated)
            samples, part = samples[: start + len(block)], part[: len(block)]
        part[:] = block if block.ndim == 1 else block.mean(axis=1)
    return samples


def _is_truncated(file: Any, path: FilePath) -> bool:
    # libsndfile reads what is left of such a file, and only notes the shortfall in its log.
    if file.format == "NIST":
        count = re.search(rb"sample_count -i (\d+)", _header(path))
        return count is not None and int(count[1]) > file.frames
    if file.format == "OGG":
        return "lacks an end-of-stream" in file.extra_info or file.frames > 2**62
    sizes = _SHORT_CHUNK.search(file.extra_info)
    return sizes is not None and int(sizes[2]) + 1 < int(sizes[1]) < _PLACEHOLDER_SIZE

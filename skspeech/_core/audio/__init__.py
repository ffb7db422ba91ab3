"""Reading and resampling audio.

libsndfile reads uncompressed audio, FLAC and plain Ogg; FFmpeg, through PyAV, reads the rest.
"""

from .channels import mix_down
from .rates import MIN_SAMPLE_RATE, check_sample_rate, resample, warn_if_upsampled
from .reading import (
    channel_energies,
    file_duration,
    file_sample_rate,
    read_audio,
    read_segment,
    scan_file,
)
from .sources import AUDIO_SUFFIXES, AudioSegment, as_segment, is_audio_name, is_file, one_line

__all__ = [
    "AUDIO_SUFFIXES",
    "MIN_SAMPLE_RATE",
    "AudioSegment",
    "as_segment",
    "channel_energies",
    "check_sample_rate",
    "file_duration",
    "file_sample_rate",
    "is_audio_name",
    "is_file",
    "mix_down",
    "one_line",
    "read_audio",
    "read_segment",
    "resample",
    "scan_file",
    "warn_if_upsampled",
]

"""Reading and resampling audio.

libsndfile reads uncompressed audio, FLAC and plain Ogg; FFmpeg, through PyAV, reads the rest.
"""

# ruff: noqa: F401
from .reading import (
    channel_energies,
    file_duration,
    file_sample_rate,
    read_audio,
    read_segment,
    scan_file,
)
from .samples import MIN_SAMPLE_RATE, check_sample_rate, mix_down, resample, warn_if_upsampled
from .sources import AUDIO_SUFFIXES, AudioSegment, as_segment, is_audio_name, is_file, one_line

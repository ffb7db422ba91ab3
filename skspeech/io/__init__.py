"""Reading and writing audio, lexicons, language models and alignments."""

from .._core.audio import AudioSegment, read_audio

__all__ = ["AudioSegment", "read_audio"]

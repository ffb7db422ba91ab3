"""Reading and writing audio, lexicons, language models and alignments."""

from .._core.audio import AudioSegment, read_audio
from .._core.spans import Span
from ..language._arpa import read_arpa, write_arpa
from ..language._lexicon import read_lexicon

__all__ = ["AudioSegment", "Span", "read_arpa", "read_audio", "read_lexicon", "write_arpa"]

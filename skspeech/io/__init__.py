"""Reading and writing audio, lexicons, language models, grammars and alignments."""

from .._core.audio import AudioSegment, read_audio
from .._core.spans import Span
from ..language._arpa import read_arpa, write_arpa
from ..language._jsgf import read_jsgf
from ..language._lexicon import read_lexicon
from ._ctm import read_ctm, write_ctm
from ._speech import find_speech
from ._textgrid import read_textgrid, write_textgrid

__all__ = [
    "AudioSegment",
    "Span",
    "find_speech",
    "read_arpa",
    "read_audio",
    "read_ctm",
    "read_jsgf",
    "read_lexicon",
    "read_textgrid",
    "write_arpa",
    "write_ctm",
    "write_textgrid",
]

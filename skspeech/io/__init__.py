"""Reading and writing audio, lexicons, language models, grammars and alignments."""

from .._core.audio import AudioSegment, read_audio
from .._core.spans import Span
from ..language._arpa import read_arpa, write_arpa
from ..language._jsgf import read_jsgf
from ..language._lexicon import read_lexicon
from ._aligned_corpus import doubt_table, phone_table, write_textgrids
from ._ctm import read_ctm, write_ctm
from ._speech import find_speech
from ._subtitles import write_subtitles
from ._tables import write_csv
from ._textgrid import read_textgrid, write_textgrid

__all__ = [
    "AudioSegment",
    "Span",
    "doubt_table",
    "find_speech",
    "phone_table",
    "read_arpa",
    "read_audio",
    "read_ctm",
    "read_jsgf",
    "read_lexicon",
    "read_textgrid",
    "write_arpa",
    "write_csv",
    "write_ctm",
    "write_subtitles",
    "write_textgrid",
    "write_textgrids",
]

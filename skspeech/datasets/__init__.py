"""Corpora: synthesised (``make_*``), in a folder (``load_*``) or downloaded once (``fetch_*``)."""

from ._common_voice import load_common_voice
from ._fetch import fetch_an4, fetch_fsdd
from ._folders import load_audio_folder, load_fsdd
from ._kaldi import load_kaldi
from ._librispeech import load_librispeech
from ._sphinx import load_sphinx
from ._synthetic import make_spoken_digits, make_syllables
from ._timit import load_timit
from ._tokens import cut_tokens
from ._transcribed import load_transcribed_folder

__all__ = [
    "cut_tokens",
    "fetch_an4",
    "fetch_fsdd",
    "load_audio_folder",
    "load_common_voice",
    "load_fsdd",
    "load_kaldi",
    "load_librispeech",
    "load_sphinx",
    "load_timit",
    "load_transcribed_folder",
    "make_spoken_digits",
    "make_syllables",
]

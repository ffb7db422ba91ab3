"""Corpora: synthesised (``make_*``), in a folder (``load_*``) or downloaded once (``fetch_*``)."""

from ._folders import load_fsdd
from ._librispeech import load_librispeech
from ._sphinx import load_sphinx
from ._synthetic import make_spoken_digits

__all__ = ["load_fsdd", "load_librispeech", "load_sphinx", "make_spoken_digits"]

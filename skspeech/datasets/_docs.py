"""Docstring text that the loaders share."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_RETURN_X_Y = """\
return_X_y : bool, default=False
    Return ``(data, target)`` instead of a Bunch."""

_LOADING = f"""\
load_content : bool, default={{load_content}}
    Whether to read the audio into memory now. Otherwise ``data`` holds paths, and a file
    is read whenever it is needed.
sample_rate : int, optional
    Resample to this rate, in Hz. By default the files keep their own.
shuffle : bool, default=True
    Whether to shuffle the utterances. Otherwise they are sorted by id.
random_state : int, RandomState instance or None, default=0
    Seeds the shuffle.
{_RETURN_X_Y}"""

_FETCHING = """\
data_home : str or path-like, optional
    Where corpora are kept, each in its own folder: by default ``$SKSPEECH_DATA``, or else
    ``~/skspeech_data``. A copy that is already there is used as it is, and may be read-only.
download_if_missing : bool, default=True
    If False, a missing corpus is an error.
verbose : int, default=0
    Show the download's progress."""

_SYNTHESIS = f"""\
sample_rate : int, default={{sample_rate}}
    In Hz, from 8,000 to 48,000.
snr : float, (float, float) or None, default={{snr}}
    The ratio of speech to background noise in dB, or a range to draw it from for each
    utterance. With None there is no noise, and pauses are digital silence.
random_state : int, RandomState instance or None, default=0
    Seeds the voices, the utterances and their order. Another seed gives other speakers.
{_RETURN_X_Y}"""

_TEXTS = {"{loading}": _LOADING, "{fetching}": _FETCHING, "{synthesis}": _SYNTHESIS}


def shared_parameters(function: Function) -> Function:
    """Fill in markers such as ``{loading}`` in a docstring, with the function's defaults."""
    parameters = inspect.signature(function).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    docstring = inspect.cleandoc(function.__doc__ or "")
    for marker, text in _TEXTS.items():
        if marker in docstring:
            docstring = docstring.replace(marker, text.format(**defaults))
    function.__doc__ = docstring
    return function

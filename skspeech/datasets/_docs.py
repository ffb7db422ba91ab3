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

_SYNTHESIS = f"""\
sample_rate : int, default={{sample_rate}}
    In Hz, from 8,000 to 48,000.
snr : float, (float, float) or None, default={{snr}}
    The ratio of speech to background noise in dB, or a range to draw it from for each
    utterance. With None there is no noise, and pauses are digital silence.
random_state : int, RandomState instance or None, default=0
    Seeds the voices, the utterances and their order. Another seed gives other speakers.
{_RETURN_X_Y}"""


def shared_parameters(function: Function) -> Function:
    """Fill in ``{loading}`` or ``{synthesis}`` in a docstring, with the function's defaults."""
    parameters = inspect.signature(function).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    docstring = inspect.cleandoc(function.__doc__ or "")
    for marker, text in (("{loading}", _LOADING), ("{synthesis}", _SYNTHESIS)):
        if marker in docstring:
            docstring = docstring.replace(marker, text.format(**defaults))
    function.__doc__ = docstring
    return function

"""The numpydoc entries that many methods share."""

import inspect
import re
from collections.abc import Callable
from typing import TypeVar

Method = TypeVar("Method", bound=Callable[..., object])

_HEADING = re.compile(r"\n\n(\w[\w ]*)\n-+\n")

# Parameters.
FRAMES = """X : frames
    Utterances of shape (n_frames, n_features)."""
ROWS = """X : array-like of shape (n_samples, n_features), or frames
    A table, or utterances of shape (n_frames, n_features)."""
NO_Y = """y : None
    Ignored."""
NAMES_IN = """input_features : array-like of str, optional
    The input's names."""

# Results.
FITTED = """self
    The fitted estimator."""
NEW_FRAMES = """Sequences
    Utterances of shape (n_frames, n_features_out)."""
BY_CLASS = """ndarray of shape (n_utterances, n_classes)
    Columns as in ``classes_``."""
NAMES_OUT = """ndarray of str, of shape (n_features_out,)
    One name per output feature."""


def documented(*parameters: str, returns: str = "") -> Callable[[Method], Method]:
    """Add shared entries to a method's docstring. They come before its own parameters."""

    def complete(method: Method) -> Method:
        summary, *own = _HEADING.split(inspect.cleandoc(method.__doc__ or ""))
        sections = {"Parameters": "\n".join(parameters), "Returns": returns}
        for heading, text in zip(own[::2], own[1::2], strict=True):
            sections[heading] = f"{sections.get(heading, '')}\n{text}".strip()
        parts = [f"{name}\n{'-' * len(name)}\n{text}" for name, text in sections.items() if text]
        method.__doc__ = "\n\n".join([summary, *parts])
        return method

    return complete

"""The numpydoc entries that many classes and methods share."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Target = TypeVar("Target", bound=Callable[..., object])

_HEADING = re.compile(r"\n\n(\w[\w ]*)\n-+\n")
_ENTRY = re.compile(r"^\**(\S.*?)(?: :.*)?(?:\n .*)*$", re.MULTILINE)

# What these mean wherever a docstring does not say more.
_USUAL = """n_jobs : int, optional
    Threads over utterances; -1 uses all cores.
verbose : int, default={default}
    Whether to show progress."""

# Parameters.
AUDIO = """X : Sequences, paths or waveforms
    One item per utterance; a waveform has shape (n_samples,) and full scale 1.0."""
FRAMES = """X : frames
    Utterances of shape (n_frames, n_features)."""
ROWS = """X : array-like of shape (n_samples, n_features), or frames
    A table, or utterances of shape (n_frames, n_features)."""
LABELS = """y : array-like of shape (n_samples,)
    One label per sample, or one array of shape (n_frames,) per utterance."""
NO_Y = """y : None
    Ignored."""
AS_FOR_FIT = """y : array-like, optional
    As for ``fit``.
**fit_params : dict
    Passed to ``fit``."""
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


def documented(*parameters: str, returns: str = "", like: Any = None) -> Callable[[Target], Target]:
    """Complete a docstring with those of these entries that its signature calls for and it lacks.

    A class also inherits the parameters and attributes that its bases describe, and a function
    the parameters and result of one that it is ``like``. In a parameter's entry, ``{default}``
    stands for its default.
    """

    def complete(target: Any) -> Any:
        summary, own = _sections(target.__doc__)
        models = [like] if like else getattr(target, "__mro__", ())[:0:-1]
        bases = [_sections(each.__doc__)[1] for each in models]
        usual, given = {"Parameters": _USUAL}, {"Parameters": "\n".join(parameters)}
        known = _entries("Parameters", usual, *bases, given, own)
        described = [
            known[name].replace("{default}", repr(each.default).replace("'", '"'))
            for name, each in inspect.signature(target).parameters.items()
            if name in known
        ]
        attributes = _entries("Attributes", own, *bases, own).values()
        result = bases[0].get("Returns", "") if like else returns
        sections = {"Parameters": "", "Returns": result, "Attributes": ""} | own
        sections["Parameters"] = "\n".join(dict.fromkeys(described))
        sections["Attributes"] = "\n".join(dict.fromkeys(attributes))
        parts = [f"{name}\n{'-' * len(name)}\n{text}" for name, text in sections.items() if text]
        target.__doc__ = "\n\n".join([summary, *parts])
        return target

    return complete


def _sections(docstring: str | None) -> tuple[str, dict[str, str]]:
    summary, *rest = _HEADING.split(inspect.cleandoc(docstring or ""))
    return summary, dict(zip(rest[::2], rest[1::2], strict=True))


def _entries(heading: str, *docstrings: dict[str, str]) -> dict[str, str]:
    """The entries under this heading by name. The last docstring that has a name prevails."""
    found = (entry for each in docstrings for entry in _ENTRY.finditer(each.get(heading, "")))
    return {name: entry[0] for entry in found for name in entry[1].split(", ")}

"""Bringing an estimator that an earlier release saved up to date.

Each migration changes the saved attributes of one class, or of all that derive from it, from one
format to the next.
"""

import sys
from importlib import import_module

import numpy as np

from ..types import State
from . import learners, recognisers, steps

# Format 1 is release 0.1.0, whose files name no format. Format 2 is 0.2.0, and 3 is 0.3.0.
FORMAT = 3
_MIGRATIONS = learners.MIGRATIONS | recognisers.MIGRATIONS | steps.MIGRATIONS

# NumPy 1.26 answers to the modules that NumPy 2's pickles name, except for this one.
if np.__version__.startswith("1."):
    sys.modules.setdefault("numpy._core.numeric", import_module("numpy.core.numeric"))


def migrate(kind: type, state: State, saved_format: int) -> None:
    """Change the saved attributes in place to those that the class has today."""
    if saved_format > FORMAT:
        raise ValueError(
            f"This {kind.__name__} was saved by a later release of skspeech, in format "
            f"{saved_format}; this one reads up to format {FORMAT}. Upgrade skspeech."
        )
    for old_format in range(saved_format, FORMAT):
        for base in reversed(kind.__mro__):
            if migration := _MIGRATIONS.get((old_format, base.__name__)):
                migration(state)

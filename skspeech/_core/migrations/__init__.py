"""Bringing an estimator that an earlier release saved up to date."""

from typing import Any

from . import audio, engine, features, recognition, sound, text

# Format 1 is release 0.1.0, whose files name no format.
FORMAT = 2


def migrate(kind: type, state: dict[str, Any], saved_format: int) -> None:
    """Change the saved attributes in place to those that the class has today."""
    if saved_format > FORMAT:
        raise ValueError(
            f"This {kind.__name__} was saved by a later release of skspeech, in format "
            f"{saved_format}; this one reads up to format {FORMAT}. Upgrade skspeech."
        )
    if saved_format == 1:
        for base in reversed(kind.__mro__):
            for part in (audio, engine, features, recognition, sound, text):
                if base.__name__ in part.FROM_FORMAT_1:
                    part.FROM_FORMAT_1[base.__name__](state)

"""What the evaluation protocols share: the checks of their input, and their folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from .._core.containers import per_utterance
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from .._core.validation import check_audio

Fold = tuple[Array, Array]


def check_task(
    name: str, candidates: Any, X: Utterances, y: Any, groups: Any, scoring: Any
) -> Sequences:
    """Return X as audio, having checked all that can be before any of it is read."""
    if not isinstance(candidates, Mapping) or not candidates:
        raise ValueError(f"{name} must be a dict with one or more by name; got {candidates!r}.")
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError(f"scoring must be one name or callable; got {scoring!r}.")
    audio = check_audio(X)
    if y is None or len(y) != len(audio):
        found = "is None" if y is None else f"has {len(y)}"
        raise ValueError(f"X has {len(audio)} utterances, but y {found}.")
    per_utterance("groups", groups, len(audio))
    return audio


def folds_of(cv: Any, audio: Sequences, y: Any, groups: Any, stratify: bool) -> list[Fold]:
    """The indices to train and to test on, for anything that scikit-learn takes as ``cv``."""
    indices = np.arange(len(audio))
    splits = check_cv(cv, y, classifier=stratify).split(audio, y, groups)
    if not (folds := [(indices[train], indices[test]) for train, test in splits]):
        raise ValueError("cv gives no split. A generator of splits can be used only once.")
    return folds

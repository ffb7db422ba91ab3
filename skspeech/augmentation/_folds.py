"""Folds that keep each augmented copy with its source."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.pipeline import FeatureUnion, Pipeline

from .._core.sequences import Sequences


def split_by_source(
    estimator: Any, original: Sequences, y: Any, groups: Any, n_versions: int
) -> bool:
    """Replace each ``cv`` in the estimator by folds of the versions laid end to end.

    Return whether there was any.
    """
    offsets = len(original) * np.arange(n_versions)[:, None]
    indices = np.arange(len(original))
    found = list(_cross_validators(estimator))
    for each in found:
        splits = check_cv(each.cv, y, classifier=is_classifier(each)).split(original, y, groups)
        each.cv = [tuple((offsets + indices[part]).ravel() for part in split) for split in splits]
    return bool(found)


def _passes_on_samples(estimator: Any) -> bool:
    """Whether it fits its parts on the very samples that it gets, so that their folds apply."""
    # Late, since these would slow `import skspeech`.
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.ensemble import VotingClassifier, VotingRegressor
    from sklearn.multiclass import OneVsRestClassifier

    wrappers = FeatureUnion, OneVsRestClassifier, Pipeline, TransformedTargetRegressor
    is_known = isinstance(estimator, (*wrappers, VotingClassifier, VotingRegressor))
    return is_known or getattr(type(estimator), "_passes_on_samples", False)


def _cross_validators(estimator: Any) -> Iterator[Any]:
    """The searches, calibrators and the like that split the estimator's samples."""
    if isinstance(estimator, FrozenEstimator):
        return
    has_cv = hasattr(estimator, "cv") and not isinstance(estimator.cv, str)  # not "prefit"
    if not has_cv and not _passes_on_samples(estimator):
        return
    parts = (part for name, part in estimator.get_params().items() if "__" not in name)
    inner = [each for part in parts for each in _cross_validators(part)]
    if has_cv and inner:
        outer = type(estimator).__name__
        raise ValueError(
            f"The folds of {type(inner[0]).__name__} inside {outer} would test on copies of what "
            f"they train on. Put {outer} outside: {outer}(Augmented(...))."
        )
    yield from [estimator] if has_cv else inner

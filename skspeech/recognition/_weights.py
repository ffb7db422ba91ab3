"""The weights of a list of named estimators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.params import check_number
from .._core.types import Array


def check_weights(weights: Any, named: Sequence[tuple[str, Any]]) -> Array:
    """One weight for each estimator that is not dropped, summing to 1."""
    weights = [1] * len(named) if weights is None else weights
    if np.ndim(weights) != 1 or len(weights) != len(named):
        raise ValueError(f"weights must hold {len(named)} numbers, one for each; got {weights!r}.")
    values = np.array([check_number("weights", weight, at_least=0) for weight in weights])
    values = values[[estimator != "drop" for _, estimator in named]]
    if not values.any():
        raise ValueError(f"weights must not all be 0; got {weights!r}.")
    return values / values.sum()

"""A recogniser's ``score``."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length

from ..metrics._word_errors import check_pairs, count_errors


def word_accuracy(
    y_true: Any, y_pred: Any, sample_weight: Any, *, normalize: bool = False
) -> float:
    """1 less the pooled word error rate, blind to letter case."""
    pairs = check_pairs(y_true, y_pred, True, normalize)
    weights = np.ones(len(pairs))
    if sample_weight is not None:
        weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
        check_consistent_length(weights, y_pred)
    errors, n_words = weights @ [(count_errors(*pair), len(pair[0])) for pair in pairs]
    return float(1 - errors / (n_words or 1))

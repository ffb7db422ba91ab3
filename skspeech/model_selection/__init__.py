"""Evaluation protocols that scikit-learn does not have."""

from ._compare import compare_features
from ._comparison import Comparison
from ._cross_noise import cross_noise_validate

__all__ = ["Comparison", "compare_features", "cross_noise_validate"]

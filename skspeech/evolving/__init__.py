"""Evolving fuzzy neural networks."""

from ._classifier import EFuNN
from ._clusterer import EFuNNClusterer
from ._regressor import EFuNNRegressor
from ._rules import FuzzyRule

__all__ = ["EFuNN", "EFuNNClusterer", "EFuNNRegressor", "FuzzyRule"]

"""Evaluation protocols that scikit-learn does not have."""

from ._cross_noise import cross_noise_validate

__all__ = ["cross_noise_validate"]

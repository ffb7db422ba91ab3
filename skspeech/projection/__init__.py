"""Projection pursuit with BCM neurons."""

from ._classifier import BCMClassifier
from ._pursuit import BCMProjectionPursuit

__all__ = ["BCMClassifier", "BCMProjectionPursuit"]

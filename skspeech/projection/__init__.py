"""Projection pursuit with BCM neurons."""

from ._pursuit import BCMProjectionPursuit

__all__ = ["BCMProjectionPursuit"]

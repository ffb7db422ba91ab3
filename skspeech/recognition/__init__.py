"""Recognisers, and functions that reach one inside a Pipeline."""

from ._classifier import HybridHMMClassifier
from ._combined import CombinedDecoder
from ._decoder import HybridHMMDecoder
from ._ensemble import FrameEnsemble
from ._functions import adapt, align, decode
from ._gmm import FrameGMMClassifier
from ._results import Alignment, Hypothesis

__all__ = [
    "Alignment",
    "CombinedDecoder",
    "FrameEnsemble",
    "FrameGMMClassifier",
    "HybridHMMClassifier",
    "HybridHMMDecoder",
    "Hypothesis",
    "adapt",
    "align",
    "decode",
]

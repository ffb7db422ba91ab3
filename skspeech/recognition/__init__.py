"""Recognisers, and functions that reach one inside a Pipeline."""

from ._aligner import make_aligner, train_aligner
from ._aligner_file import load_aligner, save_aligner
from ._classifier import HybridHMMClassifier
from ._combined import CombinedDecoder
from ._decoder import HybridHMMDecoder
from ._ensemble import FrameEnsemble
from ._functions import adapt, align, decode, spot
from ._gmm import FrameGMMClassifier
from ._pretrained import PretrainedDecoder
from ._results import Alignment, Hypothesis
from ._stream import Stream

__all__ = [
    "Alignment",
    "CombinedDecoder",
    "FrameEnsemble",
    "FrameGMMClassifier",
    "HybridHMMClassifier",
    "HybridHMMDecoder",
    "Hypothesis",
    "PretrainedDecoder",
    "Stream",
    "adapt",
    "align",
    "decode",
    "load_aligner",
    "make_aligner",
    "save_aligner",
    "spot",
    "train_aligner",
]

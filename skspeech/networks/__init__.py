"""Neural networks on tables, frames and utterances."""

from ._bottleneck import BottleneckMLP
from ._frame_mlp import FrameMLPClassifier
from ._frame_rnn import FrameRNNClassifier
from ._gamma import GammaMLPClassifier
from ._predictive import PredictiveNetwork
from ._tdnn import TDNNClassifier

__all__ = [
    "BottleneckMLP",
    "FrameMLPClassifier",
    "FrameRNNClassifier",
    "GammaMLPClassifier",
    "PredictiveNetwork",
    "TDNNClassifier",
]

"""Neural networks on tables, frames and utterances."""

from ._bottleneck import BottleneckMLP
from ._frame_mlp import FrameMLPClassifier
from ._frame_rnn import FrameRNNClassifier
from ._gamma import GammaMLPClassifier
from ._mapper import FrameMapper
from ._meta_pi import MetaPiClassifier
from ._modular import ModularTDNNClassifier
from ._multi_state import MultiStateTDNNClassifier
from ._predictive import PredictiveNetwork
from ._tdnn import TDNNClassifier

__all__ = [
    "BottleneckMLP",
    "FrameMLPClassifier",
    "FrameMapper",
    "FrameRNNClassifier",
    "GammaMLPClassifier",
    "MetaPiClassifier",
    "ModularTDNNClassifier",
    "MultiStateTDNNClassifier",
    "PredictiveNetwork",
    "TDNNClassifier",
]

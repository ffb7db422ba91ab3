"""Neural networks on tables, frames and utterances."""

from ._bottleneck import BottleneckMLP
from ._frame_mlp import FrameMLPClassifier
from ._frame_rnn import FrameRNNClassifier
from ._frame_tdnn import FrameTDNNClassifier
from ._mapper import FrameMapper
from ._tdnn import TDNNClassifier
from ._tdnn_regressor import TDNNRegressor
from ._to_torch import to_torch
from .classic._gamma import GammaMLPClassifier
from .classic._meta_pi import MetaPiClassifier
from .classic._modular import ModularTDNNClassifier
from .classic._multi_state import MultiStateTDNNClassifier
from .classic._predictive import PredictiveNetwork

__all__ = [
    "BottleneckMLP",
    "FrameMLPClassifier",
    "FrameMapper",
    "FrameRNNClassifier",
    "FrameTDNNClassifier",
    "GammaMLPClassifier",
    "MetaPiClassifier",
    "ModularTDNNClassifier",
    "MultiStateTDNNClassifier",
    "PredictiveNetwork",
    "TDNNClassifier",
    "TDNNRegressor",
    "to_torch",
]

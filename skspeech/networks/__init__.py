"""Neural networks on tables, frames and utterances."""

from ._bottleneck import BottleneckMLP
from ._frame_mlp import FrameMLPClassifier
from ._frame_rnn import FrameRNNClassifier
from ._frame_tdnn import FrameTDNNClassifier
from ._mapper import FrameMapper
from ._tdnn import TDNNClassifier
from ._tdnn_regressor import TDNNRegressor
from ._to_torch import to_torch
from .classic import (
    GammaMLPClassifier,
    MetaPiClassifier,
    ModularTDNNClassifier,
    MultiStateTDNNClassifier,
    PredictiveNetwork,
)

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

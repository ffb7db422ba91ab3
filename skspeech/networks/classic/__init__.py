"""Networks from the early literature on speech, built on the engine from outside."""

from ._gamma import GammaMLPClassifier
from ._meta_pi import MetaPiClassifier
from ._modular import ModularTDNNClassifier
from ._multi_state import MultiStateTDNNClassifier
from ._predictive import PredictiveNetwork

__all__ = [
    "GammaMLPClassifier",
    "MetaPiClassifier",
    "ModularTDNNClassifier",
    "MultiStateTDNNClassifier",
    "PredictiveNetwork",
]

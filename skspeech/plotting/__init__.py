"""Displays in scikit-learn's style. Drawing needs matplotlib."""

from ._activations import LayerActivationDisplay, RuleActivationDisplay
from ._alignment import AlignmentDisplay
from ._cochleagram import ClassAverageDisplay, CochleagramDisplay
from ._comparison import ComparisonDisplay
from ._noise_comparison import NoiseComparisonDisplay
from ._noise_scores import CrossNoiseDisplay, SNRCurveDisplay
from ._responses import FrequencyResponseDisplay, GainDisplay, InputOutputDisplay
from ._spotting import SpottingDisplay
from ._training import TrainingCurveDisplay
from ._trajectories import TrajectoryDisplay
from ._weights import WeightsDisplay

__all__ = [
    "AlignmentDisplay",
    "ClassAverageDisplay",
    "CochleagramDisplay",
    "ComparisonDisplay",
    "CrossNoiseDisplay",
    "FrequencyResponseDisplay",
    "GainDisplay",
    "InputOutputDisplay",
    "LayerActivationDisplay",
    "NoiseComparisonDisplay",
    "RuleActivationDisplay",
    "SNRCurveDisplay",
    "SpottingDisplay",
    "TrainingCurveDisplay",
    "TrajectoryDisplay",
    "WeightsDisplay",
]

"""More training audio from the audio that there is."""

from ._augmented import Augmented
from ._noise import AddNoise
from ._reverb import AddReverb
from ._speed import SpeedPerturbation

__all__ = ["AddNoise", "AddReverb", "Augmented", "SpeedPerturbation"]

"""Frame steps: from frames to other frames, or to a table."""

from ._cepstra import Cepstra
from ._cmvn import CMVN
from ._context import Deltas, FrameStacker
from ._framewise import FrameWise
from ._pooling import TimePooling
from ._union import FrameUnion

__all__ = ["CMVN", "Cepstra", "Deltas", "FrameStacker", "FrameUnion", "FrameWise", "TimePooling"]

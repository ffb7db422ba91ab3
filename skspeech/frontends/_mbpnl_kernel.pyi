from .._core.types import Floats
from ._mbpnl import Ear

def tune_gains(
    isa: int,
    model: Ear,
    background: Floats,
    scale: float,
    n_settling: int,
    lowest: float,
    highest: float,
    n_steps: int,
    target: float,
    gains: Floats,
) -> None: ...
def window_heights(
    isa: int,
    model: Ear,
    samples: Floats,
    scale: float,
    gains: Floats,
    hop: int,
    window: Floats,
    frames: Floats,
) -> None: ...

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
def run_ear(
    isa: int,
    model: Ear,
    samples: Floats,
    scale: float,
    gains: Floats,
    gain_hop: int,
    tap: int,
    hop: int,
    window: Floats,
    frames: Floats,
) -> None: ...

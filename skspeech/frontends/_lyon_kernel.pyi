from .._core.types import Array, Floats

def cochleagram(
    isa: int,
    samples: Floats,
    sections: Array,
    controls: Array,
    agc: bool,
    differ: bool,
    tap: int,
    level: float,
    hop: int,
    window: Floats,
    causal_step: float,
    frames: Floats,
) -> None: ...

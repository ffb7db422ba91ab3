from .._core.types import Array, Floats

def band_energies(
    isa: int,
    samples: Floats,
    first_frame: int,
    hop: int,
    window: Floats,
    preemphasis: float,
    twiddles: Floats,
    reversed_bits: Array,
    spans: Array,
    weights: Floats,
    bands: Floats,
    energies: Floats,
) -> None: ...

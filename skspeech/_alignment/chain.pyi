from .._core.types import Array, Floats

def occupancy(
    likelihoods: Floats, classes: Array, moves: Floats, first: Floats, last: Floats, leap: float
) -> tuple[Floats, float]: ...

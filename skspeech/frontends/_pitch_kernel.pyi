from .._core.types import Array, Floats

def find_candidates(
    signal: Floats,
    centers: Array,
    window: int,
    shortest: int,
    longest: int,
    octave_cost: float,
    periods: Floats,
    correlations: Floats,
    levels: Floats,
) -> None: ...
def best_path(
    octaves: Floats, merits: Floats, unvoiced_merits: Floats, jump_cost: float, switch_cost: float
) -> Array: ...

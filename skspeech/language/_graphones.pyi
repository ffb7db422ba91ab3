from .._core.types import Array
from ._automaton import Automaton

def align(
    letters: Array,
    letter_offsets: Array,
    chunks: Array,
    phone_offsets: Array,
    letter_scales: Array,
    length_weights: Array,
    counts: Array,
    new_counts: Array | None,
    lengths: Array | None,
) -> None: ...
def search(
    automaton: Automaton,
    letter_graphones: Array,
    has_phones: Array,
    letters: Array,
    letter_offsets: Array,
    width: float,
    graphones: Array,
) -> None: ...

from .._core.types import Array, Floats
from .arrays import Buffer
from .sequence_loss import LabelBigram

def all_paths(
    isa: int,
    bigram: LabelBigram,
    scores: Floats,
    lengths: Array,
    repeats: int,
    weights: Floats,
    out: Floats,
    buffer: Buffer,
) -> Array: ...
def allowed_paths(
    bigram: LabelBigram,
    scores: Floats,
    lengths: Array,
    repeats: int,
    weights: Floats,
    out: Floats,
    allowed: Array,
) -> Array: ...

from .._core.types import Array, Floats

def normalise(isa: int, x: Floats, out: Floats, gains: Floats) -> None: ...
def normalise_backward(isa: int, gradient: Floats, output: Floats, gains: Floats) -> None: ...
def depthwise(
    isa: int, x: Floats, lengths: Array, coef: Floats, bias: Floats, out: Floats, gains: Floats
) -> None: ...
def depthwise_backward(
    isa: int,
    gradient: Floats,
    x: Floats,
    lengths: Array,
    coef: Floats,
    output: Floats,
    gains: Floats,
    by_x: Floats,
    by_coef: Floats,
    by_bias: Floats,
) -> None: ...
def silu(isa: int, x: Floats, bias: Floats, slopes: Floats | None) -> None: ...
def silu_backward(isa: int, gradient: Floats, slopes: Floats, total: Floats) -> None: ...
def add_branch(
    isa: int, branch: Floats, bias: Floats, masks: Floats, lengths: Array, x: Floats
) -> None: ...
def add_branch_backward(
    isa: int, gradient: Floats, masks: Floats, lengths: Array, by_branch: Floats, by_bias: Floats
) -> None: ...
def move_patches(
    isa: int,
    x: Floats,
    sources: Array,
    patches: Floats,
    hop: int = 0,
    margin: int = 0,
    transposed: bool = False,
) -> None: ...

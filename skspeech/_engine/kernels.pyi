from .._core.types import Array, Floats

ACTIVATIONS: tuple[str, ...]

def activate(isa: int, x: Floats, bias: Floats, activation: int) -> None: ...
def activate_backward(
    isa: int, gradient: Floats, output: Floats, total: Floats, activation: int
) -> None: ...
def dropout(isa: int, x: Floats, out: Floats, rate: float, seed: int) -> None: ...
def log_softmax(isa: int, x: Floats, out: Floats) -> None: ...
def cross_entropy(
    isa: int, x: Floats, labels: Array, weights: Floats, gradient: Floats, smoothing: float
) -> float: ...
def adam(
    isa: int,
    value: Floats,
    gradient: Floats,
    mean: Floats,
    square: Floats,
    step: float,
    keep: float,
    gain: float,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> None: ...
def read_frames(
    isa: int,
    addresses: Array,
    lengths: Array,
    firsts: Array,
    counts: Array,
    mean: Floats,
    gain: Floats,
    cube_root: bool,
    out: Floats,
) -> None: ...
def address(frames: Floats) -> int: ...
def pool(isa: int, x: Floats, lengths: Array, out: Floats, when: Array) -> None: ...
def pool_backward(isa: int, gradient: Floats, lengths: Array, when: Array, out: Floats) -> None: ...
def gru(isa: int, gates: Floats, recurrent: Floats, last: Floats, state: Floats) -> None: ...
def gru_backward(
    isa: int, gates: Floats, recurrent: Floats, last: Floats, gradient: Floats
) -> None: ...

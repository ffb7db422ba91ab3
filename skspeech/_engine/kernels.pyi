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
    penalty: float,
    beta1: float,
    beta2: float,
    epsilon: float,
) -> None: ...
def read_frames(
    isa: int,
    x: Floats,
    mean: Floats,
    gain: Floats,
    firsts: Array,
    counts: Array,
    lows: Array,
    highs: Array,
    out: Floats,
) -> None: ...
def take_windows(x: Floats, starts: Array, dilation: int, out: Floats) -> None: ...
def add_windows(isa: int, windows: Floats, starts: Array, dilation: int, out: Floats) -> None: ...
def pool(isa: int, x: Floats, lengths: Array, out: Floats, when: Array) -> None: ...
def pool_backward(isa: int, gradient: Floats, lengths: Array, when: Array, out: Floats) -> None: ...

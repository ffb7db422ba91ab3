"""The choice of a matrix product."""

from collections.abc import Callable

import numpy as np

from .._core.types import Floats
from . import bfloat16


def matrix_product(isa: int, *, rounded: bool) -> Callable[[Floats, Floats, Floats], object]:
    """A function of (a, b, out) that writes ``a @ b``.

    With ``rounded``, which is precise enough for training, the factors are rounded to bfloat16
    on processors where that is faster.
    """
    return bfloat16.multiply if rounded and bfloat16.is_faster(isa) else np.matmul

"""Finding a fitted model's arrays, and spoiling them as a bad file would."""

import numpy as np


def fitted_arrays(value):
    """Yield (container, key) for each numeric array that our own objects hold."""
    if type(value).__module__.startswith("skspeech") and hasattr(value, "__dict__"):
        value = vars(value)
    if not isinstance(value, dict | list | tuple):
        return
    for key in value if isinstance(value, dict) else range(len(value)):
        if not isinstance(value[key], np.ndarray):
            yield from fitted_arrays(value[key])
        elif value[key].dtype.kind in "iuf" and value[key].ndim and not isinstance(value, tuple):
            yield value, key


def damage(array):
    """Yield spoilt copies, and whether a model that reads one has to notice.

    Other integers may be as valid as these, so they need only not crash a kernel.
    """
    yield array[: len(array) // 2], True
    if array.dtype.kind == "f":
        yield np.full_like(array, np.nan), True
    else:
        yield np.full_like(array, min(np.iinfo(array.dtype).max, 10**8)), False
        yield np.full(array.shape, -(10**8)).astype(array.dtype), False

"""Checks of constructor parameters and fitted state."""

import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.utils import check_random_state

from .types import Array, Seed

Choice = TypeVar("Choice")
Default = TypeVar("Default")
_REQUIRED: Any = object()


def check_number(
    name: str,
    value: Any,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    if_none: Default = _REQUIRED,
) -> float | Default:
    """Return ``value`` as a float if it is finite and within the bounds."""
    if value is None and if_none is not _REQUIRED:
        return if_none
    number: Any = value.item() if isinstance(value, np.generic) else value
    if not (
        isinstance(value, Real)
        and not isinstance(value, bool)
        and abs(number) <= sys.float_info.max
        and (at_least is None or number >= at_least)
        and (above is None or number > above)
        and (at_most is None or number <= at_most)
        and (below is None or number < below)
    ):
        bounds = _describe({">=": at_least, ">": above, "<=": at_most, "<": below})
        raise ValueError(f"{name} must be a finite number{bounds}; got {value!r}.")
    return float(number)


def check_integer(
    name: str,
    value: Any,
    *,
    at_least: int | None = None,
    at_most: int | None = None,
    if_none: Default = _REQUIRED,
) -> int | Default:
    """Return ``value`` as an int if it is one within the bounds."""
    if value is None and if_none is not _REQUIRED:
        return if_none
    if not (
        isinstance(value, Integral)
        and not isinstance(value, bool)
        and (at_least is None or int(value) >= at_least)
        and (at_most is None or int(value) <= at_most)
    ):
        bounds = _describe({">=": at_least, "<=": at_most})
        raise ValueError(f"{name} must be an integer{bounds}; got {value!r}.")
    return int(value)


def check_range(name: str, value: Any, least_width: float, **limits: Any) -> tuple[float, float]:
    """Return a pair of numbers within the limits, which rises by ``least_width`` or more."""
    if np.shape(value) != (2,):
        raise ValueError(f"The range of {name} must be a pair (low, high); got {value!r}.")
    low, high = value
    low = check_number(f"The low end of {name}", low, **limits)
    limits["at_least"] = low + least_width
    return low, check_number(f"The high end of {name}", high, **limits)


def check_choice(name: str, value: Any, choices: Collection[Choice]) -> Choice:
    """Return the one of ``choices`` that ``value`` equals."""
    if value is None or np.isscalar(value):
        for choice in choices:
            if value == choice:
                return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_flag(name: str, value: Any) -> bool:
    """Return ``value`` if it is a boolean; a string such as "no" would count as true."""
    return check_choice(name, value, (True, False))


def draw_seed(random_state: Seed) -> int:
    """A seed for a part that keeps a generator of its own."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def is_missing(value: Any) -> bool:
    """Whether this is how a table marks an empty cell: None, NaN or pandas' NA."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ == "NAType"


def check_fitted_array(
    name: str,
    value: Any,
    shape: tuple[int | None, ...],
    dtype: DTypeLike = np.float32,
    *,
    indexes: int | None = None,
) -> Array:
    """Return a fitted array in the form a kernel takes, refusing one that a file has damaged.

    ``None`` in ``shape`` stands for any length. Floats must be finite. With ``indexes=n``,
    every entry must lie in ``range(n)``.
    """
    if not isinstance(value, np.ndarray) or value.dtype.kind != np.dtype(dtype).kind:
        fault = f"is not an array of {np.dtype(dtype)}"
    elif value.ndim != len(shape) or any(
        wanted not in (None, found) for wanted, found in zip(shape, value.shape, strict=True)
    ):
        fault = f"has shape {value.shape} instead of {shape}"
    elif value.dtype.kind == "f" and value.size and not _fits(value, dtype):
        fault = "holds NaN or infinity"
    elif indexes is not None and value.size and not 0 <= value.min() <= value.max() < indexes:
        fault = f"holds indices outside 0 to {indexes - 1}"
    else:
        return np.ascontiguousarray(value, dtype=dtype)
    raise ValueError(f"The fitted model is damaged: {name} {fault}. Load or fit it again.")


def check_positive_array(name: str, value: Any, shape: tuple[int, ...]) -> Array:
    """``check_fitted_array`` for scales, variances and priors."""
    array = check_fitted_array(name, value, shape)
    if array.min() <= 0:
        raise ValueError(f"The fitted model is damaged: {name} is not positive. Fit it again.")
    return array


def _describe(bounds: dict[str, float | None]) -> str:
    return " and".join(f" {sign} {bound}" for sign, bound in bounds.items() if bound is not None)


def _fits(values: Array, dtype: Any) -> bool:
    largest = float(np.finfo(dtype).max)
    return -largest <= float(values.min()) <= float(values.max()) <= largest

"""From an estimator's parameters to a stack of layers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.params import check_choice, check_integer
from .kernels import ACTIVATIONS
from .layers import Dropout, Layer
from .time_layers import TimeDelay

MAX_LAYERS = 100
MAX_UNITS = 100_000
# Frames that one output may depend on.
MAX_CONTEXT = 10_001


def is_word(value: Any, word: str) -> bool:
    """Whether a parameter that may be an array or a number is this string."""
    return isinstance(value, str) and value == word


def check_integers(name: str, values: Any, at_most: int) -> tuple[int, ...]:
    """Return an integer, or one for each layer, as a tuple."""
    values = values if isinstance(values, list | tuple) or np.ndim(values) else [values]
    if len(values) > MAX_LAYERS:
        raise ValueError(f"{name} has {len(values)} entries; the limit is {MAX_LAYERS} layers.")
    return tuple(check_integer(name, each, at_least=1, at_most=at_most) for each in values)


def check_sizes(values: Any, at_least: int = 0) -> tuple[int, ...]:
    """Return ``hidden_layer_sizes`` as a tuple of ``at_least`` layers."""
    sizes = check_integers("hidden_layer_sizes", values, MAX_UNITS)
    if len(sizes) < at_least:
        raise ValueError(f"hidden_layer_sizes needs at least {at_least} entry; got {values!r}.")
    return sizes


def check_windows(context: Any, dilation: Any, n_layers: int) -> list[tuple[int, int]]:
    """Return each layer's taps and dilation. Layers beyond those given get 1."""
    columns = []
    for name, value in (("context", context), ("dilation", dilation)):
        given = check_integers(name, value, MAX_CONTEXT)
        if len(given) > n_layers:
            raise ValueError(
                f"{name}={value!r} has {len(given)} entries, but hidden_layer_sizes makes only "
                f"{n_layers} layers that can take one. Give at most one for each."
            )
        columns.append(given + (1,) * (n_layers - len(given)))
    windows = list(zip(*columns, strict=True))
    if (span := 1 + sum((taps - 1) * gap for taps, gap in windows)) > MAX_CONTEXT:
        raise ValueError(
            f"context={context!r} with dilation={dilation!r} spans {span} frames; the limit is "
            f"{MAX_CONTEXT}."
        )
    return windows


def hidden_layers(
    sizes: Sequence[int], windows: Sequence[tuple[int, int]], activation: Any, dropout: Any
) -> dict[str, Layer]:
    """A time-delay layer for each size, "hidden1" and so on, each followed by any dropout."""
    activation = check_choice("activation", activation, ACTIVATIONS)
    layers: dict[str, Layer] = {}
    for depth, (size, window) in enumerate(zip(sizes, windows, strict=False), start=1):
        layers[f"hidden{depth}"] = TimeDelay(size, activation, *window)
        if Dropout(dropout).rate:
            layers[f"dropout{depth}"] = Dropout(dropout)
    return layers


def upper_stride(windows: Sequence[tuple[int, int]]) -> int:
    """How far apart outputs can lie and still share all their work above the first layer.

    It is 0 if no upper layer has a window.
    """
    return math.gcd(*(dilation for taps, dilation in windows[1:] if taps > 1))

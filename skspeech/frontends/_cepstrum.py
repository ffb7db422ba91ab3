"""Compression of band energies, and their cosine transform."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.params import check_choice, check_integer, check_number
from .._core.types import Array, Floats

# Kaldi's floor under a logarithm.
LOG_FLOOR = float(np.finfo(np.float32).eps)


def design_compression(compression: Any, exponent: Any, floor: Any) -> Callable[..., Floats]:
    """Check the parameters of these names, and return the function that they describe."""
    kind = check_choice("compression", compression, ("log", "power", None))
    power = np.float32(check_number("exponent", exponent, above=0, at_most=1))
    least = np.float32(check_floor(floor))

    def compress(energies: Floats, out: Floats | None = None) -> Floats:
        """``log(max(energies, floor))``, ``max(energies, 0) ** exponent``, or the energies."""
        if kind is None:
            return energies if out is energies else np.positive(energies, out=out)
        out = np.maximum(energies, least if kind == "log" else np.float32(0), out=out)
        return np.log(out, out=out) if kind == "log" else np.power(out, power, out=out)

    return compress


def check_floor(floor: Any) -> float:
    return check_number("floor", floor, at_least=1e-37, at_most=1e30)


def dct_matrix(n_bands: int, n_cepstra: Any, lifter: Any = 0.0) -> Floats:
    """The orthonormal DCT-II, of shape (n_bands, n_cepstra), for ``cosine_transform``."""
    if check_integer("n_cepstra", n_cepstra, at_least=1) > n_bands:
        raise ValueError(
            f"n_cepstra must be at most the number of bands, {n_bands}; got {n_cepstra!r}."
        )
    angles = np.outer(np.arange(n_bands) + 0.5, np.arange(n_cepstra)) * np.pi / n_bands
    matrix = np.sqrt(2 / n_bands) * np.cos(angles)
    matrix[:, 0] /= np.sqrt(2)
    return (matrix * sine_lifter(n_cepstra, lifter)).astype(np.float32)


def cosine_transform(compressed: Array, matrix: Floats) -> Array:
    """``compressed @ matrix``, with exact zeros after the zeroth coefficient of a flat frame.

    Rounding in digital silence would otherwise vary by row, and normalisation magnifies it.
    """
    offsets = compressed[:, 0]
    cepstra = (compressed - offsets[:, None]) @ matrix
    cepstra[:, 0] += offsets * (len(matrix) * matrix[0, 0])
    return cepstra


def sine_lifter(n_cepstra: int, lifter: Any) -> Array:
    """Weights ``1 + lifter / 2 * sin(pi * n / lifter)``; all 1 for ``lifter=0``."""
    if check_number("lifter", lifter, at_least=0, at_most=1000) < 1e-9:
        return np.ones(n_cepstra)
    return 1 + lifter / 2 * np.sin(np.pi * np.arange(n_cepstra) / lifter)

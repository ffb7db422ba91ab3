"""All-pole models of power spectra."""

from typing import Any

import numpy as np

from .._core.params import check_integer
from .._core.types import Array
from ._lpc_kernel import all_pole_cepstra, levinson

MAX_ORDER = 256


def check_order(order: Any, default: int) -> int:
    """The ``order`` parameter, for which None stands for ``default``."""
    return check_integer("order", order, at_least=1, at_most=MAX_ORDER, if_none=default)


def require_longer_window(order: int, length: int) -> None:
    if order >= length:
        raise ValueError(
            f"order must be below the {length} samples of a frame; got {order}. "
            "Lower it, or raise frame_length."
        )


def autocorrelation_matrix(angles: Array, order: int) -> Array:
    """The inverse DFT to lags 0 to ``order`` of an even spectrum, given from 0 to Nyquist.

    ``angles`` runs from 0 to pi: evenly, or warped for the autocorrelation of a warped signal.
    """
    matrix = np.cos(np.outer(angles, np.arange(order + 1))) / (len(angles) - 1)
    matrix[[0, -1]] /= 2
    return matrix


def fit_all_pole(autocorrelations: Array) -> tuple[Array, Array]:
    """Each row's prediction-error filter (n_frames, order + 1) and error energy (n_frames,)."""
    filters, errors = np.empty_like(autocorrelations), np.empty(len(autocorrelations))
    levinson(autocorrelations, filters, errors)
    return filters, errors


def lpc_cepstra(autocorrelations: Array, n_cepstra: int) -> Array:
    """The cepstrum of each row's all-pole model; the zeroth is the log of its error energy."""
    cepstra = np.empty((len(autocorrelations), n_cepstra))
    all_pole_cepstra(*fit_all_pole(autocorrelations), cepstra)
    return cepstra

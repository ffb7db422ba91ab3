"""The filters of Lyon's cochlea, as Slaney specified them (Apple Technical Report 13, 1988)."""

from functools import lru_cache
from typing import Any

import numpy as np

from .._core.params import check_number
from .._core.types import Array
from ._base import MAX_CHANNELS

# Bandwidth is about constant below this frequency, and proportional to frequency above it.
_BREAK_HZ = 1000.0
_ZERO_OFFSET = 1.5
_ZERO_SHARPNESS = 5.0
_PREEMPHASIS_HZ = 300.0
N_CONTROLS = 4


def design_cascade(rate: int, ear_q: Any, step_factor: Any) -> tuple[Array, Array]:
    """Sections (b0, b1, b2, a1, a2) and centre frequencies, both from high to low.

    Two front sections, which have no channel, come first.
    """
    ear_q = check_number("ear_q", ear_q, at_least=1, at_most=64)
    step = check_number("step_factor", step_factor, at_least=1e-3, at_most=4, if_none=ear_q / 32)
    return _cascade(rate, ear_q, step)


@lru_cache(maxsize=8)  # each transform asks again; the arrays are shared, so do not change them
def _cascade(rate: int, ear_q: float, step: float) -> tuple[Array, Array]:
    top = rate / 2 - (_ZERO_OFFSET - 1) * step * np.hypot(rate / 2, _BREAK_HZ) / ear_q
    lowest = _BREAK_HZ / np.sqrt(4 * ear_q**2 - 1)  # below it the poles would be real
    top_place, lowest_place = np.arcsinh(np.array([top, lowest]) / _BREAK_HZ)
    n_channels = int(ear_q / step * (top_place - lowest_place))
    if not 2 <= n_channels <= MAX_CHANNELS:
        raise ValueError(
            f"ear_q={ear_q:g} and step_factor={step:g} give {max(n_channels, 0)} channels at "
            f"{rate} Hz, but there must be 2 to {MAX_CHANNELS}. Their number grows with "
            "ear_q / step_factor, which is 32 by default."
        )
    centers = _BREAK_HZ * np.sinh(top_place - np.arange(1, n_channels + 1) * step / ear_q)
    bandwidths = np.hypot(centers, _BREAK_HZ) / ear_q

    notches = centers + _ZERO_OFFSET * step * bandwidths
    zeros = _resonance(notches, _ZERO_SHARPNESS * notches / bandwidths, rate)
    poles = _resonance(centers, centers / bandwidths, rate)
    dc_gains = centers[:-1] / centers[1:]
    zeros *= (np.r_[dc_gains[0], dc_gains] * poles.sum(axis=1) / zeros.sum(axis=1))[:, None]

    front_zeros = np.array([[0, 1, -np.exp(-2 * np.pi * _PREEMPHASIS_HZ / rate)], [1, 0, -1]])
    front_poles = np.array([[1, 0, 0], _resonance(top, centers[0] / bandwidths[0], rate)])
    at_quarter_rate = np.array([1, -1j, -1])
    gains = np.abs((front_poles @ at_quarter_rate) / (front_zeros @ at_quarter_rate))
    front_zeros *= gains[:, None]

    sections = np.block([[front_zeros, front_poles[:, 1:]], [zeros, poles[:, 1:]]])
    return np.ascontiguousarray(sections), centers


def design_controls(rate: int, time_constants: Any, targets: Any) -> Array:
    """The step size and target of each of the four gain controls; an unused one has no step."""
    given = (time_constants, targets)
    lengths = {
        len(each) if isinstance(each, tuple | list | np.ndarray) and np.ndim(each) else 0
        for each in given
    }
    if len(lengths) > 1 or not 1 <= min(lengths) <= N_CONTROLS:
        raise ValueError(
            f"agc_time_constants and agc_targets must each hold one number for each of 1 to "
            f"{N_CONTROLS} gain controls; got {time_constants!r} and {targets!r}."
        )
    controls = np.tile([0.0, 1.0], (N_CONTROLS, 1))
    for control, seconds, target in zip(controls, *given, strict=False):
        seconds = check_number("Each of agc_time_constants (s)", seconds, above=0, at_most=10)
        control[0] = step_size(seconds * rate)
        control[1] = check_number("Each of agc_targets", target, at_least=1e-9, at_most=1e3)
    return controls


def cascade_response(sections: Array, angles: Array) -> Array:
    """The complex gain from the input to each section's output, as (n_sections, n_angles)."""
    delays = np.exp(-1j * np.arange(3)[:, None] * angles)
    return np.cumprod((sections[:, :3] @ delays) / (1 + sections[:, 3:] @ delays[1:]), axis=0)


def step_size(time_constant: Any) -> Any:
    """The coefficient of a one-pole low-pass with this time constant in samples."""
    return -np.expm1(-1 / time_constant)


def _resonance(frequency: Any, quality: Any, rate: int) -> Array:
    radius = np.exp(-np.pi * frequency / (rate * quality))
    angle = 2 * np.pi * frequency / rate * np.sqrt(np.maximum(0, 1 - 1 / (4 * quality**2)))
    return np.stack([np.ones_like(radius), -2 * radius * np.cos(angle), radius**2], axis=-1)

"""A multiple band-pass non-linear (MBPNL) cochlea after Goldstein, with hair cells.

The structure is published; the filters and constants are ours.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._core.cpu import instruction_set
from .._core.types import Array, Floats
from ._framing import count_frames
from ._mbpnl_kernel import tune_gains, window_heights

# The compressor's knee is the peak of a tone of this level, and the kernel's unit of pressure.
KNEE_DB_SPL = 70.0
_HAIR_CELL_HZ = (600.0, 3000.0)
_TIP_ORDER = 3
_COARSEST_DB = 8.0


@dataclass(frozen=True)
class Ear:
    """The model from the eardrum to the dynamic range window, as the kernel reads it."""

    coefficients: Array
    middle_ear: tuple[float, float]
    exponent: float
    hair_poles: tuple[float, ...]
    window_floor: float
    window_height: float

    @classmethod
    def design(
        cls,
        rate: int,
        centers: Array,
        cutoff: float,
        exponent: float,
        dynamic_range: tuple[float, float],
    ) -> "Ear":
        """``cutoff`` is the middle ear's, in Hz; ``dynamic_range`` holds two levels in dB SPL."""
        angles = 2 * np.pi * centers / rate
        bandwidths = 2 * np.pi * 24.7 * (1 + 0.00437 * centers) / rate
        hair_poles = np.exp(-2 * np.pi * np.array(_HAIR_CELL_HZ) / rate)
        out_gains, *out_poles = _resonator(angles, 2 * bandwidths, 1)
        coefficients = np.array(
            [
                *_resonator(angles, bandwidths, _TIP_ORDER),
                *_low_pass(angles),
                out_gains * np.prod(1 - hair_poles),
                *out_poles,
            ]
        )
        tangent = np.tan(np.pi * cutoff / rate)
        floor, ceiling = (pressure(level) for level in dynamic_range)
        return cls(
            coefficients,
            (1 / (1 + tangent), (1 - tangent) / (1 + tangent)),
            exponent,
            tuple(hair_poles),
            floor,
            ceiling - floor,
        )

    def tune(
        self,
        background: Floats,
        scale: float,
        n_settling: int,
        gain_range: tuple[float, float],
        target: float,
    ) -> Floats:
        """The gains in dB that hold the mean of ``respond(background)`` at ``target``."""
        gains = np.empty(self.coefficients.shape[1], np.float32)
        lowest, highest = gain_range
        # The response bends near the window's floor, so a lower target needs a finer bracket.
        resolution = min(_COARSEST_DB, 40 * target)
        n_steps = max(2, math.ceil(math.log2((highest - lowest) / resolution)))
        tune_gains(
            instruction_set(),
            self,
            background,
            scale,
            n_settling,
            lowest,
            highest,
            n_steps,
            target * self.window_floor,
            gains,
        )
        return gains

    def respond(
        self, samples: Floats, scale: float, gains: Floats, hop: int, window: Floats
    ) -> Floats:
        """Frames of the window's output less its lower bound, in units of that bound."""
        frames = np.empty((count_frames(len(samples), hop), len(gains)), np.float32)
        window_heights(instruction_set(), self, samples, scale, gains, hop, window, frames)
        frames /= np.float32(self.window_floor)
        return frames


def pressure(level: float) -> float:
    """The rms pressure of a level in dB SPL, in the kernel's unit."""
    return 10 ** ((level - KNEE_DB_SPL) / 20) / 2**0.5


def erb_number(hertz: Array) -> Array:
    """Glasberg and Moore's scale of auditory bandwidths."""
    return 21.4 * np.log10(1 + 0.00437 * hertz)


def erb_spaced(low: float, high: float, count: int) -> Array:
    """Frequencies in Hz, evenly spaced in ERB number."""
    return (np.geomspace(1 + 0.00437 * low, 1 + 0.00437 * high, count) - 1) / 0.00437


def _resonator(angles: Array, bandwidths: Array, order: int) -> tuple[Array, Array, Array]:
    """Gain and pole of a cascade of complex one-pole filters, whose real part has gain 1."""
    poles = np.exp(-bandwidths + 1j * angles)
    delay = np.exp(-1j * angles)
    response = ((1 - poles * delay) ** -order + (1 - poles.conj() * delay) ** -order) / 2
    return 1 / np.abs(response), poles.real, poles.imag


def _low_pass(angles: Array) -> tuple[Array, Array, Array]:
    """A Butterworth biquad with gain 1 at its cutoff: b0, 2 + a1 and 1 + a1 + a2."""
    tangents = np.tan(angles / 2)
    norm = 1 + np.sqrt(2) * tangents + tangents**2
    b0 = tangents**2 / norm
    return np.sqrt(2) * b0, 2 * np.sqrt(2) * tangents / norm + 4 * b0, 4 * b0

"""A multiple band-pass non-linear (MBPNL) cochlea after Goldstein, with hair cells.

The structure is published; the filters and constants are ours.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.cpu import instruction_set
from .._core.types import Array, Floats
from ._framing import count_frames
from ._mbpnl_kernel import run_ear, tune_gains

# The compressor's knee is the peak of a tone of this level, and the kernel's unit of pressure.
KNEE_DB_SPL = 70.0
_HAIR_CELL_HZ = (600.0, 3000.0)
_TIP_ORDER = 3
_COARSEST_DB = 8.0
_PHASES = np.exp(2j * np.pi * (np.arange(64) + 0.5) / 128)  # half a cycle; the other mirrors it
# In the order of the taps in mbpnl.h.
TAPS = ("window", "middle_ear", "tip", "tail", "compressor", "basilar_membrane", "hair_cells")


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
        bandwidths = 2 * np.pi * erb_width(centers) / rate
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
        self,
        samples: Floats,
        scale: float,
        gains: Floats,
        gain_hop: int,
        hop: int,
        window: Floats,
        tap: str = "window",
    ) -> Floats:
        """Frames of the window's output less its lower bound, in units of that bound.

        ``gains`` has a row for every ``gain_hop`` samples, and the last holds to the end. At any
        other tap, an rms of 1 is 0 dB SPL.
        """
        frames = np.empty((count_frames(len(samples), hop), gains.shape[1]), np.float32)
        isa, stage = instruction_set(), TAPS.index(tap)
        run_ear(isa, self, samples, scale, gains, gain_hop, stage, hop, window, frames)
        frames /= np.float32(self.window_floor if tap == "window" else pressure(0))
        return frames

    def tone_gains(self, angles: Array, level: float, gains: Array) -> Array:
        """From a steady tone to the basilar membrane's motion at that frequency, for each channel.

        The non-linearities have no memory, so one cycle of the tone tells all.
        """
        delay, amplitude = np.exp(-1j * angles), 2**0.5 * pressure(level)
        passed, pole = self.middle_ear
        tone = amplitude * (
            passed * (1 - delay) / (1 - pole * delay) if pole < 1 else 1 + 0 * delay
        )
        hair_gain = np.prod(1 - np.array(self.hair_poles))
        responses = []
        for row, gain in zip(self.coefficients.T, gains, strict=True):
            tip_filter, (b0, c1, c2), out_filter = np.split(row, 3)
            tip = tone * 10 ** (gain / 20) * _resonator_response(tip_filter, _TIP_ORDER, delay)
            tail = tone * b0 * (1 + delay) ** 2 / (1 + (c1 - 2) * delay + (c2 - c1 + 1) * delay**2)
            tip, tail = (np.outer(path, _PHASES).real for path in (tip, tail))
            cycle = _power_law(tip + _power_law(tail, 1 / self.exponent), self.exponent)
            fundamental = 2 * cycle @ _PHASES / len(_PHASES)
            responses.append(fundamental * _resonator_response(out_filter, 1, delay) / hair_gain)
        return np.abs(responses) / amplitude


def pressure(level: float) -> float:
    """The rms pressure of a level in dB SPL, in the kernel's unit."""
    return 10 ** ((level - KNEE_DB_SPL) / 20) / 2**0.5


def erb_width(hertz: Array) -> Array:
    """The auditory filter's equivalent rectangular bandwidth, in Hz."""
    return 24.7 * (1 + 0.00437 * hertz)


def erb_number(hertz: Array) -> Array:
    """Glasberg and Moore's scale of auditory bandwidths."""
    return 21.4 * np.log10(1 + 0.00437 * hertz)


def erb_spaced(low: float, high: float, count: int) -> Array:
    """Frequencies in Hz, evenly spaced in ERB number."""
    return (np.geomspace(1 + 0.00437 * low, 1 + 0.00437 * high, count) - 1) / 0.00437


def _resonator(angles: Array, bandwidths: Array, order: int) -> tuple[Array, Array, Array]:
    """Gain and pole of a cascade of complex one-pole filters, whose real part has gain 1."""
    poles = np.exp(-bandwidths + 1j * angles)
    response = _resonator_response((1, poles.real, poles.imag), order, np.exp(-1j * angles))
    return 1 / np.abs(response), poles.real, poles.imag


def _resonator_response(resonator: Any, order: int, delay: Array) -> Array:
    gain, real, imaginary = resonator
    poles = real + 1j * imaginary, real - 1j * imaginary
    return np.asarray(gain * sum((1 - pole * delay) ** -order for pole in poles) / 2)


def _power_law(pressures: Array, exponent: float) -> Array:
    """Linear up to the knee."""
    return pressures * np.maximum(np.abs(pressures), 1) ** (exponent - 1)


def _low_pass(angles: Array) -> tuple[Array, Array, Array]:
    """A Butterworth biquad with gain 1 at its cutoff: b0, 2 + a1 and 1 + a1 + a2."""
    tangents = np.tan(angles / 2)
    norm = 1 + np.sqrt(2) * tangents + tangents**2
    b0 = tangents**2 / norm
    return np.sqrt(2) * b0, 2 * np.sqrt(2) * tangents / norm + 4 * b0, 4 * b0

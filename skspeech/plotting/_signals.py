"""Drawing frames and waveforms against time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.params import check_number
from .._core.types import Array
from ..frontends import FilterbankTransformer
from ._figures import Axes, Colormap, add_colorbar
from ._models import run_front_end

_ROUND_FREQUENCIES = (1000, 4000, 250, 16000, 2000, 8000, 500, 100, 32000, 64000)
_TICKS_PER_INCH = 5
_WAVEFORM_COLUMNS = 4000
_OUTLIER_PERCENT = 0.2


def check_image(name: str, values: Any) -> Array:
    """Return a finite matrix."""
    array = np.asarray(values, dtype=np.float32)
    if array.ndim != 2 or array.size == 0 or not np.isfinite(array).all():
        raise ValueError(
            f"{name} must be a finite array of shape (n_frames, n_features); got shape "
            f"{array.shape}{'' if np.isfinite(array).all() else ' with NaN or infinity'}."
        )
    return array


def show_matrix(ax: Axes, values: Array, left: float, right: float, **colors: Any) -> Any:
    """Draw (n_frames, n_features) with time to the right and the first feature at the bottom."""
    from matplotlib.ticker import MaxNLocator

    place = {"origin": "lower", "extent": (left, right, -0.5, values.shape[1] - 0.5)}
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    # Smoothing blurs cells into each other, but without it those under a pixel would be lost.
    interpolation = "nearest" if (ax.bbox.size >= values.shape).all() else "antialiased"
    return ax.imshow(values.T, aspect="auto", interpolation=interpolation, **place, **colors)


def mark_frequencies(ax: Axes, frequencies: Any, n_channels: int) -> str:
    """Tick round frequencies on an axis of channels, and return that axis's name."""
    if frequencies is None:
        return "Feature"
    frequencies = np.asarray(frequencies, dtype=float)
    if frequencies.shape != (n_channels,) or not (np.diff(frequencies) > 0).all():
        raise ValueError(
            f"frequencies must rise, with one for each of {n_channels} channels; got shape "
            f"{frequencies.shape}."
        )
    inches = ax.bbox.height / ax.figure.dpi
    least_gap = n_channels / (_TICKS_PER_INCH * inches)
    ticks: dict[float, float] = {}
    for frequency in _ROUND_FREQUENCIES:
        place = np.interp(frequency, frequencies, range(n_channels), left=np.nan, right=np.nan)
        if np.isfinite(place) and all(abs(place - other) >= least_gap for other in ticks):
            ticks[float(place)] = frequency
    if len(ticks) < 2:
        ticks = {0: frequencies[0], n_channels - 1: frequencies[-1]}
    ax.set_yticks(sorted(ticks), [f"{ticks[place]:.0f}" for place in sorted(ticks)])
    return "Frequency (Hz)"


def color_scale(images: Sequence[Array], gamma: float | None) -> Any:
    """One scale for these images, which a few extreme values do not flatten."""
    from matplotlib.colors import PowerNorm

    values = np.concatenate([image.ravel() for image in images])
    # Digital silence sits at a floor far below any sound, and would take most of the colours.
    above_floor = values[values > values.min()] if np.ptp(values) else values
    low, high = np.percentile(above_floor, [_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT])
    if low == high:
        low, high = values.min(), values.max()
    if gamma is None:
        # The power that puts a typical value a third of the way up, if it is not there already.
        typical = (np.median(values[values > low]) - low) / (high - low) if high > low else 1.0
        gamma = max(0.2, np.log(1 / 3) / np.log(typical)) if typical < 1 / 3 else 1.0
    return PowerNorm(check_number("gamma", gamma, above=0), low, high)


def draw_frames(
    ax: Axes, frames: Array, rate: float, frequencies: Any = None, start: float = 0.0, **colors: Any
) -> Any:
    """Draw frames against seconds; frame ``i`` covers ``i`` to ``i + 1`` frame shifts."""
    duration = len(frames) / check_number("frame_rate (Hz)", rate, above=0)
    image = show_matrix(ax, frames, start, start + duration, **colors)
    ax.set_ylabel(mark_frequencies(ax, frequencies, frames.shape[1]))
    return image


def draw_input(ax: Axes, frames: Any, frame_rate: float, frequencies: Any, cmap: Colormap) -> Any:
    """Draw a model's input: channels as they are, other features each on its own scale."""
    frames = check_image("frames", frames)
    if frequencies is None:
        spread = frames.std(axis=0)
        frames = (frames - frames.mean(axis=0)) / np.where(spread > 0, spread, 1)
    norm = color_scale([frames], None)
    image = draw_frames(ax, frames, frame_rate, frequencies, norm=norm, cmap=cmap)
    add_colorbar(image, ax, "Standard score" if frequencies is None else "Response", stacked=True)
    return image


def draw_waveform(ax: Axes, samples: Any, sample_rate: float | None, start: float = 0.0) -> Any:
    """Draw a waveform; a long one as its envelope, which looks the same and is quick."""
    samples = np.asarray(samples)
    places = np.arange(len(samples))
    if (step := len(samples) // _WAVEFORM_COLUMNS) > 2:
        places = places[::step]
        extremes = [extreme.reduceat(samples, places) for extreme in (np.minimum, np.maximum)]
        places, samples = np.repeat(places, 2), np.column_stack(extremes).ravel()
    ax.set_ylabel("Amplitude")
    seconds = start + places / check_number("sample_rate (Hz)", sample_rate, above=0)
    return ax.plot(seconds, samples, color="0.2", linewidth=0.5)[0]


def spectrogram(audio: Any) -> tuple[Any, Array | None]:
    """Log mel spectra that are fine enough to look at, and their frequencies."""
    n_bands = min(64, round(audio.rate / 200))
    return run_front_end(FilterbankTransformer(n_bands=n_bands, frame_shift=0.005), audio)

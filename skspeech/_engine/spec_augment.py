"""Random changes of a run's spectrum, which stand in for unseen speakers and microphones."""

import numpy as np

from .._core.types import Array, Floats
from .arrays import Runs, ranges
from .layers import Layer

# At strength 1. The warp is the most that a band moves, as a share of all bands.
_WARP = 0.06
# The spreads of a run's log contrast and of its offsets, on standardised features.
_CONTRAST, _OFFSET = 0.1, 0.15
_SMOOTH_SHAPES = 4
# Masks: how many hide columns, and the largest share of each; seconds between those that hide
# frames, and their greatest length.
_COLUMN_MASKS, _COLUMN_SHARE = 2, 0.18
_MASK_INTERVAL, _MASK_SECONDS = 0.75, 0.14


class SpecAugment(Layer):
    """Scales, offsets and masks each run of standardised frames, in training only.

    Where the columns are ``bands`` it also warps them, as another vocal tract would; offsets are
    then smooth, as a microphone's response is, and masks hide neighbouring bands. No frame moves,
    so frame labels stay true. It must be the first layer, since it has no gradient.
    """

    def __init__(self, strength: float, frame_rate: float, *, bands: bool) -> None:
        super().__init__()
        self.strength, self.frame_rate, self.bands = strength, frame_rate, bands

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        if rng is None or not self.strength:
            return runs
        shape = len(runs.lengths), runs.values.shape[1]
        shown = self._shown_columns(*shape, rng)
        contrasts = np.exp(self.strength * _CONTRAST * rng.standard_normal((shape[0], 1)))
        gains = (shown * contrasts).astype(np.float32)
        offsets = (shown * self._offsets(*shape, rng)).astype(np.float32)
        warps = self._warps(*shape, rng) * gains[:, None] if self.bands else None
        output = self._outputs(*runs.values.shape)
        for index, (start, length) in enumerate(zip(runs.starts, runs.lengths, strict=True)):
            before, after = runs.values[start : start + length], output[start : start + length]
            if warps is None:
                np.multiply(before, gains[index], out=after)
            else:
                np.matmul(before, warps[index], out=after)
            after += offsets[index]
        output[self._hidden_rows(runs, rng)] = 0
        return runs.with_values(output)

    def _warps(self, n_runs: int, n_bands: int, rng: np.random.Generator) -> Floats:
        """For each run, a matrix that interpolates the bands at smoothly shifted places."""
        bands = np.arange(n_bands, dtype=np.float32)
        # Half a sine moves all formants one way; a whole one spreads them or draws them together.
        shapes = np.sin(np.outer([1, 2], np.linspace(0, np.pi, n_bands))) * [[1], [0.5]]
        shifts = rng.uniform(-1, 1, (n_runs, 2)) @ shapes * self.strength * _WARP * (n_bands - 1)
        places = np.clip(bands + shifts, 0, n_bands - 1).astype(np.float32)
        return np.maximum(1 - np.abs(places[:, None] - bands[:, None]), 0)

    def _offsets(self, n_runs: int, width: int, rng: np.random.Generator) -> Array:
        spread = self.strength * _OFFSET
        if not self.bands:
            return rng.normal(0, spread, (n_runs, width))
        shapes = np.cos(np.outer(np.arange(_SMOOTH_SHAPES), np.linspace(0, np.pi, width)))
        return rng.normal(0, spread, (n_runs, _SMOOTH_SHAPES)) @ shapes

    def _shown_columns(self, n_runs: int, width: int, rng: np.random.Generator) -> Array:
        sizes, places = rng.random((2, _COLUMN_MASKS, n_runs, 1))
        sizes = np.floor(sizes * (min(self.strength * _COLUMN_SHARE, 1) * width + 0.5))
        within = np.arange(width) - np.floor(places * (width - sizes + 1))
        shown = ((within < 0) | (within >= sizes)).all(axis=0)
        return shown if self.bands else rng.permuted(shown, axis=1)

    def _hidden_rows(self, runs: Runs, rng: np.random.Generator) -> Array:
        expected = self.strength * runs.lengths / (_MASK_INTERVAL * self.frame_rate)
        counts = (expected + rng.random(len(expected))).astype(np.int64)
        starts, lengths = runs.starts.repeat(counts), runs.lengths.repeat(counts)
        sizes, places = rng.random((2, len(starts)))
        sizes = (sizes * np.minimum(_MASK_SECONDS * self.frame_rate + 1, lengths)).astype(np.int64)
        return ranges(starts + (places * (lengths - sizes + 1)).astype(np.int64), sizes)

"""Random distortions in training, which stand in for unseen speakers and microphones."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import euclidean_distances

from .._core.activity import DEFAULT_FRAME_RATE
from .._core.types import Array, Floats
from .._core.validation import Rows
from .arrays import Runs, ranges
from .layers import Layer
from .scaling import Scaling

# At strength 1: the largest share of an utterance that is cut from each end, or masked; the
# largest log ratio of durations; and the spreads of an offset and of a mixing of the features.
_CROP, _MASK, _STRETCH = 0.07, 0.15, 0.15
_OFFSET, _MIXING = 0.55, 0.3
# The share of their variance that is correlated as the features are.
_SHAPED = 0.25
# Of the spectrum. The warp is the most that a band moves, as a share of all bands.
_WARP = 0.06
# The spreads of a run's log contrast and of its offsets, on standardised features.
_CONTRAST, _TILT = 0.1, 0.15
_SMOOTH_SHAPES = 4
# Masks: how many hide columns, and the largest share of each; seconds between those that hide
# frames, and their greatest length.
_COLUMN_MASKS, _COLUMN_SHARE = 2, 0.18
_MASK_INTERVAL, _MASK_SECONDS = 0.75, 0.14
# How far neighbouring classes differ in their course over time, as an rms in standard deviations:
# a level or a tilt gave under the first figure, and the closest letters about the second.
_STEADY, _MOVING = 0.07, 0.15
# A course is the means of this many parts of an utterance; no more utterances or classes are used.
_PARTS, _MOST_UTTERANCES, _MOST_CLASSES = 4, 10_000, 500
# Some sampling noise is left in, so that classes with few examples count as moving.
_NOISE_REMOVED = 0.8


@dataclass(eq=False)
class Distortion(Layer):
    """Changes each run of standardised frames at random, in ways that each have a strength.

    ``timing`` crops, stretches and masks it. ``margins`` counts the repeated edge frames at each
    end, which are made anew, and no run gets shorter than ``shortest``. Its features move by up to
    ``shift`` columns, and ``mixing`` offsets them, and mixes them unless they are ``bands``.

    ``spectrum`` is SpecAugment: it scales, offsets and masks, and moves no frame, so that frame
    labels stay true. Where the columns are ``bands`` it also warps them, as another vocal tract
    would; offsets are then smooth, as a microphone's response is, and masks hide neighbours.
    ``masks`` is a further factor on how much they hide.

    It has no gradient, so no weights may come before it.
    """

    timing: float = 0.0
    shift: float = 0.0
    margins: tuple[int, int] = (0, 0)
    shortest: int = 1
    mixing: float = 0.0
    spectrum: float = 0.0
    masks: float = 1.0
    frame_rate: float = DEFAULT_FRAME_RATE
    bands: bool = False

    def __post_init__(self) -> None:
        super().__init__()

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        if rng is None:
            return runs
        if self.timing or self.shift or self.mixing or runs.stride > 1:
            runs, masked = self._in_time(runs, rng)
            if self.shift:
                self._shift_features(runs, rng)
            if self.mixing:
                self._mix_and_offset(runs, rng)
            runs.values[masked] = 0
        return self._change_spectrum(runs, rng) if self.spectrum else runs

    def _mix_and_offset(self, runs: Runs, rng: np.random.Generator) -> None:
        values, n_runs = runs.values, len(runs.lengths)
        # No voice mixes bands that lie far apart, and the warp does it for those that are near.
        mixing = None if self.bands else self._directions(values, values.shape[1], rng)
        offsets = self.mixing * _OFFSET * self._directions(values, n_runs, rng)
        if mixing is not None:
            amounts = self.mixing * _MIXING * rng.standard_normal((n_runs, 1), dtype=np.float32)
            change = values @ (mixing / values.shape[1] ** 0.5)
            change *= amounts.repeat(runs.lengths, axis=0)
            values += change
        values += offsets.repeat(runs.lengths, axis=0)

    def _in_time(self, runs: Runs, rng: np.random.Generator) -> tuple[Runs, Array]:
        """Resample each run into a new array, and choose the rows to mask."""
        before, after = self.margins
        old = runs.lengths - before - after
        head, tail, tempo, phase, width, place = rng.random((6, len(old)))
        head, tail = (np.floor(share * self.timing * _CROP * old) for share in (head, tail))
        kept = old - head - tail
        new = np.rint(kept * np.exp((2 * tempo - 1) * self.timing * _STRETCH))
        new = np.maximum(new, self.shortest).astype(np.int64)
        # Under a stride, each run starts at a random phase, so that every position is trained.
        phase = (phase * np.minimum(runs.stride, new - self.shortest + 1)).astype(np.int64)
        lengths = new - phase + before + after
        times = ranges(phase - before, lengths).clip(0, (new - 1).repeat(lengths))
        sources = (times + 0.5) * (kept / new).repeat(lengths)
        sources += (runs.starts + before + head).repeat(lengths)
        result = runs._replace(values=runs.values[sources.astype(np.intp)], lengths=lengths)
        new -= phase
        widths = (width * self.timing * _MASK * new).astype(np.int64)
        firsts = result.starts + before + (place * (new - widths + 1)).astype(np.int64)
        return result, ranges(firsts, widths)

    def _shift_features(self, runs: Runs, rng: np.random.Generator) -> None:
        last = runs.values.shape[1] - 1
        shifts = rng.uniform(-self.shift, self.shift, (len(runs.lengths), 1))
        places = np.clip(np.arange(last + 1) + shifts, 0, last).astype(np.float32)
        below = places.astype(np.intp)
        above, shares = np.minimum(below + 1, last), places % 1
        for index, run in enumerate(np.split(runs.values, runs.starts[1:])):
            low = run[:, below[index]]
            run[:] = low + (run[:, above[index]] - low) * shares[index]

    def _directions(self, values: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Random vectors of unit variance, part white and part correlated as the frames are.

        A network could average white noise away over correlated features, such as a filterbank's.
        """
        pairs = values[rng.integers(len(values), size=(2, count))]
        white = rng.standard_normal((count, values.shape[1]), dtype=np.float32)
        return (_SHAPED / 2) ** 0.5 * (pairs[0] - pairs[1]) + (1 - _SHAPED) ** 0.5 * white

    def _change_spectrum(self, runs: Runs, rng: np.random.Generator) -> Runs:
        shape = len(runs.lengths), runs.values.shape[1]
        shown = self._shown_columns(*shape, rng)
        contrasts = np.exp(self.spectrum * _CONTRAST * rng.standard_normal((shape[0], 1)))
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
        shifts = rng.uniform(-1, 1, (n_runs, 2)) @ shapes * self.spectrum * _WARP * (n_bands - 1)
        places = np.clip(bands + shifts, 0, n_bands - 1).astype(np.float32)
        return np.maximum(1 - np.abs(places[:, None] - bands[:, None]), 0)

    def _offsets(self, n_runs: int, width: int, rng: np.random.Generator) -> Array:
        spread = self.spectrum * _TILT
        if not self.bands:
            return rng.normal(0, spread, (n_runs, width))
        shapes = np.cos(np.outer(np.arange(_SMOOTH_SHAPES), np.linspace(0, np.pi, width)))
        return rng.normal(0, spread, (n_runs, _SMOOTH_SHAPES)) @ shapes

    def _shown_columns(self, n_runs: int, width: int, rng: np.random.Generator) -> Array:
        sizes, places = rng.random((2, _COLUMN_MASKS, n_runs, 1))
        sizes = np.floor(sizes * (min(self.spectrum * self.masks * _COLUMN_SHARE, 1) * width + 0.5))
        within = np.arange(width) - np.floor(places * (width - sizes + 1))
        shown = ((within < 0) | (within >= sizes)).all(axis=0)
        return shown if self.bands else rng.permuted(shown, axis=1)

    def _hidden_rows(self, runs: Runs, rng: np.random.Generator) -> Array:
        expected = self.spectrum * self.masks * runs.lengths / (_MASK_INTERVAL * self.frame_rate)
        counts = (expected + rng.random(len(expected))).astype(np.int64)
        starts, lengths = runs.starts.repeat(counts), runs.lengths.repeat(counts)
        sizes, places = rng.random((2, len(starts)))
        sizes = (sizes * np.minimum(_MASK_SECONDS * self.frame_rate + 1, lengths)).astype(np.int64)
        return ranges(starts + (places * (lengths - sizes + 1)).astype(np.int64), sizes)


def safe_feature_share(rows: Rows, classes: Array, scaling: Scaling) -> float:
    """From 0 to 1, how far offsets and mixing leave these utterances' classes recognisable.

    Words differ in how their spectrum moves, which a steady change keeps. Classes such as a level,
    a microphone or a mood differ in the steady part alone, which it would drown. So this measures
    how far the mean course of each class lies from that of the most similar class, once each has
    lost its own mean, and beyond what the spread within the classes explains.
    """
    assert rows.sequences is not None
    chosen = np.flatnonzero(classes < _MOST_CLASSES)
    chosen = np.random.default_rng(0).permutation(chosen)[:_MOST_UTTERANCES]
    _, classes, counts = np.unique(classes[chosen], return_inverse=True, return_counts=True)
    if not 1 < len(counts) < len(chosen):
        return 1.0
    courses = np.array([_course(rows.sequences[index], scaling) for index in chosen])
    means = np.zeros((len(counts), *courses.shape[1:]))
    np.add.at(means, classes, courses)
    means /= counts[:, None, None]
    distances = euclidean_distances(means.reshape(len(means), -1))
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argmin(axis=1)
    spread = (courses - means[classes]).var(axis=1).mean(axis=1).sum() / (len(chosen) - len(counts))
    noise = spread * (1 / counts + 1 / counts[nearest])
    moving = (means - means[nearest]).var(axis=1).mean(axis=1) - _NOISE_REMOVED * noise
    return float(np.interp(max(np.median(moving), 0) ** 0.5, (_STEADY, _MOVING), (0, 1)))


def _course(frames: Floats, scaling: Scaling) -> Array:
    bounds = np.arange(_PARTS + 1) * len(frames) // _PARTS
    sums = np.add.reduceat(np.cbrt(frames) if scaling.cube_root else frames, bounds[:-1], 0, float)
    return sums / np.maximum(np.diff(bounds), 1)[:, None] / scaling.scale

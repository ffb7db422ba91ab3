"""Random distortions of whole utterances in training, which stand in for unseen speakers."""

import numpy as np
from sklearn.metrics import euclidean_distances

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
# How far neighbouring classes differ in their course over time, as an rms in standard deviations:
# a level or a tilt gave under the first figure, and the closest letters about the second.
_STEADY, _MOVING = 0.07, 0.15
# A course is the means of this many parts of an utterance; no more utterances or classes are used.
_PARTS, _MOST_UTTERANCES, _MOST_CLASSES = 4, 10_000, 500
# Some sampling noise is left in, so that classes with few examples count as moving.
_NOISE_REMOVED = 0.8


class Distortion(Layer):
    """Crops, stretches, masks, mixes and offsets each run of standardised frames.

    ``margins`` counts the repeated edge frames at each end of a run; they are made anew. No run
    gets shorter than ``shortest``. Features also move by up to ``shift`` columns. It must be the
    first layer, since it has no gradient.
    """

    # The share of the strength that goes for the mixing and the offset.
    feature_share = 1.0

    def __init__(
        self, strength: float, shift: float, margins: tuple[int, int], shortest: int = 1
    ) -> None:
        super().__init__()
        self.strength, self.shift, self.margins, self.shortest = strength, shift, margins, shortest

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        if rng is None or not (self.strength or self.shift or runs.stride > 1):
            return runs
        runs, masked = self._in_time(runs, rng)
        if self.shift:
            self._shift_features(runs, rng)
        if strength := self.strength * self.feature_share:
            self._mix_and_offset(runs, strength, rng)
        runs.values[masked] = 0
        return runs

    def _mix_and_offset(self, runs: Runs, strength: float, rng: np.random.Generator) -> None:
        values, n_runs = runs.values, len(runs.lengths)
        mixing = self._directions(values, values.shape[1], rng) / values.shape[1] ** 0.5
        offsets = strength * _OFFSET * self._directions(values, n_runs, rng)
        amounts = strength * _MIXING * rng.standard_normal((n_runs, 1), dtype=np.float32)
        change = values @ mixing
        change *= amounts.repeat(runs.lengths, axis=0)
        values += change
        values += offsets.repeat(runs.lengths, axis=0)

    def _in_time(self, runs: Runs, rng: np.random.Generator) -> tuple[Runs, Array]:
        """Resample each run into a new array, and choose the rows to mask."""
        before, after = self.margins
        old = runs.lengths - before - after
        head, tail, tempo, phase, width, place = rng.random((6, len(old)))
        head, tail = (np.floor(share * self.strength * _CROP * old) for share in (head, tail))
        kept = old - head - tail
        new = np.rint(kept * np.exp((2 * tempo - 1) * self.strength * _STRETCH))
        new = np.maximum(new, self.shortest).astype(np.int64)
        # Under a stride, each run starts at a random phase, so that every position is trained.
        phase = (phase * np.minimum(runs.stride, new - self.shortest + 1)).astype(np.int64)
        lengths = new - phase + before + after
        times = ranges(phase - before, lengths).clip(0, (new - 1).repeat(lengths))
        sources = (times + 0.5) * (kept / new).repeat(lengths)
        sources += (runs.starts + before + head).repeat(lengths)
        result = runs._replace(values=runs.values[sources.astype(np.intp)], lengths=lengths)
        new -= phase
        widths = (width * self.strength * _MASK * new).astype(np.int64)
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

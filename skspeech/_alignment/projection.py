"""Features that suit diagonal Gaussians, whatever the front end gives."""

from dataclasses import dataclass

import numpy as np

from .._core.params import check_fitted_array
from .._core.types import Array, Floats
from .._core.validation import Rows
from .mixtures import moments, rows_by_class
from .speaker_transforms import maximise_rows
from .tying import class_sums

_MAX_OUTPUTS, _CONTEXT = 40, 7  # as in Kaldi's recipes
_N_PRINCIPAL = 16
_MAX_SAMPLE, _BLOCK = 400_000, 8192  # frames; these only bound time and memory
_MIDDLE = np.array([0, 0, 0, 1, 0, 0, 0])
_SLOPE = np.array([0, -2, -1, 0, 1, 2, 0]) / 10
_CURVATURE = np.array([5, 0, -3, -4, -3, 0, 5]) / 42


@dataclass(frozen=True)
class Projection:
    """A linear map of a window of frames; weights are (context, n_features, n_outputs)."""

    centre: Floats
    weights: Floats

    @classmethod
    def checked(cls, centre: Array, weights: Array, n_features: int) -> "Projection":
        return cls(
            check_fitted_array("centre", centre, (n_features,)),
            check_fitted_array("projection", weights, (_CONTEXT, n_features, None)),
        )

    def __call__(self, frames: Array) -> Floats:
        half = len(self.weights) // 2
        padded = frames[np.clip(np.arange(-half, len(frames) + half), 0, len(frames) - 1)]
        padded -= self.centre
        result = padded[: len(frames)] @ self.weights[0]
        for shift, weights in enumerate(self.weights[1:], 1):
            result += padded[shift : shift + len(frames)] @ weights
        return result

    def of_rows(self, rows: Rows) -> Floats:
        return np.concatenate([self(frames) for frames in rows.split(rows.values)])


def first_projection(values: Array) -> Projection:
    """Cepstra as they are; for correlated or many features, principal ones with their deltas."""
    centre, spread, variances, axes = _principal_axes(values)
    width = len(centre)
    if width <= 13 or (width <= 48 and variances[0] < 0.25 * variances.sum()):
        return Projection(centre, (_MIDDLE[:, None, None] * np.diag(1 / spread)).astype(np.float32))
    static = axes[:, :_N_PRINCIPAL] / spread[:, None]
    filters = (_MIDDLE, _SLOPE, _CURVATURE)
    weights = np.concatenate([taps[:, None, None] * static for taps in filters], axis=2)
    return Projection(centre, weights.astype(np.float32))


def discriminant_projection(rows: Rows, codes: Array, n_classes: int) -> Projection | None:
    """LDA of a window of frames, turned so that each class's covariance is nearly diagonal.

    None if there are too few frames to estimate it.
    """
    centre, spread, variances, axes = _principal_axes(rows.values)
    kept = np.flatnonzero(variances > 1e-6 * variances[0])[: _MAX_OUTPUTS + 8]
    whiten = (axes[:, kept] / np.sqrt(variances[kept]) / spread[:, None]).astype(np.float32)
    sample = np.flatnonzero(codes >= 0)
    sample = sample[:: -(-len(sample) // _MAX_SAMPLE)]
    width = _CONTEXT * len(kept)
    if not 0 < 20 * width <= len(sample):
        return None
    white, codes = (rows.values - centre) @ whiten, codes[sample]
    utterance = np.searchsorted(rows.offsets, sample, side="right")[:, None]
    taps = sample[:, None] + np.arange(_CONTEXT) - _CONTEXT // 2
    taps = np.clip(taps, rows.offsets[utterance - 1], rows.offsets[utterance] - 1)
    blocks = [slice(start, start + _BLOCK) for start in range(0, len(sample), _BLOCK)]

    total, sums = np.zeros((width, width)), np.zeros((n_classes, width))
    for block in blocks:
        windows = white[taps[block]].reshape(-1, width)
        total += windows.T @ windows
        sums += class_sums(windows, codes[block], n_classes)
    counts = np.bincount(codes, minlength=n_classes)
    explained = (sums / np.maximum(counts, 1)[:, None]).T @ sums / len(sample)
    mean = sums.sum(axis=0) / len(sample)
    # Deltas are sums of neighbouring frames, so many directions of a window have no variance.
    scales, directions = np.linalg.eigh(total / len(sample) - explained)
    sphere = directions / np.sqrt(np.maximum(scales, 0) + 1e-2)
    separation, directions = np.linalg.eigh(sphere.T @ (explained - np.outer(mean, mean)) @ sphere)
    n_outputs = min(_MAX_OUTPUTS, max(1, np.count_nonzero(separation > 1e-4)))
    weights = (sphere @ directions[:, ::-1][:, :n_outputs]).astype(np.float32)

    projected = np.concatenate(
        [white[taps[block]].reshape(-1, width) @ weights for block in blocks]
    )
    weights = (weights @ _decorrelation(projected, codes).T).reshape(_CONTEXT, len(kept), -1)
    return Projection(centre, (whiten @ weights).astype(np.float32))


def _principal_axes(values: Array) -> tuple[Floats, Floats, Array, Array]:
    """The centre and spread, then the correlation's eigenvalues and axes, largest first."""
    sample = values[:: -(-len(values) // _MAX_SAMPLE)]
    centre, spread = moments(sample)
    scaled = (sample - centre) / spread
    variances, axes = np.linalg.eigh((scaled.T @ scaled).astype(np.float64) / len(sample))
    return centre, spread, variances[::-1], axes[:, ::-1]


def _decorrelation(values: Array, codes: Array) -> Array:
    """The maximum-likelihood linear transform (semi-tied covariance) for one Gaussian a class."""
    width = values.shape[1]
    groups = [values[rows] - values[rows].mean(axis=0) for _, rows in rows_by_class(codes)]
    counts = np.array([len(group) for group in groups]) + width
    scatters = np.array([group.T @ group + width * np.eye(width) for group in groups])
    transform = np.eye(width)
    for _ in range(10):
        variances = ((transform @ scatters) * transform).sum(axis=2) / counts[:, None]
        quadratic = np.tensordot(1 / variances.T, scatters, axes=1)
        transform = maximise_rows(transform, quadratic, np.zeros((width, width)), counts.sum(), 3)
    return transform

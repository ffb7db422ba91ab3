"""The default learner of a comparison: a linear model, whose settings each fold chooses.

It is scikit-learn's shrunk discriminant, or ridge regression, on standardised columns. It is solved
here because their ``fit`` would take a hundred times as long over all the settings and folds.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_union
from sklearn.preprocessing import StandardScaler

from .._core.labels import encode_classes
from .._core.types import Array
from ..preprocessing import TimePooling
from ._task import Fold

_SHRINKAGES = (0.5, 0.1, 0.9, 0.01)  # of equals, the first is taken
# Wider frames are an encoder's. They know their context, and segments would be too many columns.
_WIDEST_SPECTRUM = 128


class Setting(NamedTuple):
    n_poolings: int
    shrinkage: float


def poolings(width: int) -> list[TimePooling]:
    """Summaries of frames: their distribution, which tells of a voice, then their course."""
    if width > _WIDEST_SPECTRUM:
        return [TimePooling(1), TimePooling(1, statistics="std")]
    return [TimePooling(1, statistics=["mean", "std", "p10", "p50", "p90"]), TimePooling(8)]


def fit_probe(
    table: Array, ends: list[int], y: Array, folds: list[Fold], is_classes: bool
) -> tuple[Any, Setting]:
    """A fitted model of the table, which uses the columns up to the best of the ``ends``."""
    classes, targets = encode_classes(y) if is_classes else (None, y)
    losses = np.zeros((len(ends), len(_SHRINKAGES)))
    for row, end in zip(losses, ends, strict=True):
        for train, test in folds:
            models = _solve(table[train, :end], targets[train], classes, _SHRINKAGES)
            for column, (weights, biases) in enumerate(models):
                scores = table[test, :end] @ weights + biases
                if is_classes:
                    row[column] += np.sum(scores.argmax(axis=1) != targets[test])
                else:
                    row[column] += np.sum((scores[:, 0] - targets[test]) ** 2)
    pooling, choice = divmod(int(losses.argmin()), len(_SHRINKAGES))
    [(weights, biases)] = _solve(table[:, : ends[pooling]], targets, classes, [_SHRINKAGES[choice]])
    weights = np.pad(weights, [(0, table.shape[1] - len(weights)), (0, 0)])
    if classes is None:
        model = Ridge()
        model.coef_, model.intercept_ = weights[:, 0], biases[0]
    else:
        if len(classes) == 2:
            weights, biases = np.diff(weights), np.diff(biases)
        model = LinearDiscriminantAnalysis()
        model.coef_, model.intercept_, model.classes_ = weights.T, biases, classes
    return model, Setting(pooling + 1, _SHRINKAGES[choice])


def steps_of_probe(setting: Setting, width: int, n_rows: int, is_classes: bool) -> list[Any]:
    """The same model as ordinary steps, for frames of this width or else for a table."""
    used = poolings(width)[: setting.n_poolings] if width else []
    if is_classes:
        model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=setting.shrinkage)
    else:
        model = Ridge(round(n_rows * setting.shrinkage / (1 - setting.shrinkage), 2))
    return [*([make_union(*used)] if len(used) > 1 else used), StandardScaler(), model]


def _solve(X: Array, y: Array, classes: Array | None, shrinkages: Any) -> Iterator[Any]:
    """For each shrinkage, weights of shape (n_columns, n_outputs) and biases, for X as it is."""
    centre, scale = X.mean(axis=0), X.std(axis=0)
    scale[scale <= 1e-9 * np.abs(centre)] = np.inf
    rows, (n_rows, n_columns) = (X - centre) / scale, X.shape
    if classes is None:
        aims = rows.T @ y[:, None] / n_rows
    else:
        members = y[:, None] == np.arange(len(classes))
        counts = np.maximum(members.sum(axis=0), 1e-30)
        aims = rows.T @ members / counts
        rows -= aims.T[y]
    rows /= np.sqrt(n_rows)
    is_wide = n_columns > n_rows
    products = rows @ rows.T if is_wide else rows.T @ rows
    variance = 1 if classes is None else max(np.trace(products) / n_columns, 1e-9)
    for shrinkage in shrinkages:
        ridge = variance * shrinkage / (1 - shrinkage)
        factor = cho_factor(products + ridge * np.eye(len(products)), check_finite=False)
        if is_wide:  # by Woodbury's identity
            weights = (aims - rows.T @ cho_solve(factor, rows @ aims, check_finite=False)) / ridge
        else:
            weights = cho_solve(factor, aims, check_finite=False)
        if classes is None:
            biases = y.mean()
        else:
            weights /= 1 - shrinkage
            biases = np.log(counts / n_rows) - np.sum(aims * weights, axis=0) / 2
        weights /= scale[:, None]
        yield weights, biases - centre @ weights

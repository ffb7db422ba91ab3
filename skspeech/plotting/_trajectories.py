"""Utterances as paths through feature space."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._core.containers import per_utterance
from .._core.docstrings import documented
from .._core.params import check_integer
from .._core.types import Array, Utterances
from .._core.validation import check_frames
from ..frontends._base import numbered
from ._figures import COLORS, DASHES, LITERAL, Axes, Display, add_legend
from ._models import fitted_on


class TrajectoryDisplay(Display):
    """Utterances as paths through three features. A square marks where each starts.

    Parameters
    ----------
    paths : list of ndarray of shape (n_frames, 3)
        Each utterance's coordinates.
    labels : array-like of shape (n_utterances,), optional
        Utterances with the same label share a colour and an entry in the legend.
    axis_names : three str, default=("x", "y", "z")
        The features' names.

    Attributes
    ----------
    figure_, ax_ : matplotlib objects
        What was drawn; ``ax_`` is three-dimensional.
    lines_ : list
        A line for each utterance.

    Examples
    --------
    >>> from skspeech import MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.plotting import TrajectoryDisplay
    >>> X, y = make_spoken_digits(4, n_classes=2, return_X_y=True)
    >>> display = TrajectoryDisplay.from_estimator(MFCCTransformer(), X, y, features=(1, 7, 0))
    >>> len(display.lines_), display.ax_.get_ylabel()
    (4, 'mfcc7')
    """

    paths: Sequence[Array]
    labels: Any = None
    _: KW_ONLY
    axis_names: Sequence[str] = ("x", "y", "z")

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Utterances,
        y: Any = None,
        *,
        features: Sequence[int | str] = (1, 2, 0),
        **options: Any,
    ) -> Self:
        """Draw the paths through a transformer's output.

        Parameters
        ----------
        estimator : transformer
            Anything that gives frames, such as a front end, which need not be fitted.
        X : Sequences, paths or arrays
            A few utterances.
        y : array-like of shape (n_utterances,), optional
            Their labels.
        features : three int or str, default=(1, 2, 0)
            The features on the axes, by number or name. Of cepstra, 0 is the energy.
        """
        estimator = fitted_on(estimator, X)
        try:
            names = estimator.get_feature_names_out()
        except AttributeError:  # a Pipeline has the method even if a step lacks it
            names = None
        frames = estimator.transform(X)
        return cls.from_frames(frames, y, features=features, feature_names=names, **options)

    @classmethod
    @documented(like=from_estimator)
    def from_frames(
        cls,
        X: Utterances,
        y: Any = None,
        *,
        features: Sequence[int | str] = (1, 2, 0),
        feature_names: Any = None,
        **options: Any,
    ) -> Self:
        """Draw the paths through frames that are already computed.

        Parameters
        ----------
        X : Sequences or list of ndarray of shape (n_frames, n_features)
            A few utterances.
        feature_names : array-like of shape (n_features,), optional
            The names of all features.
        """
        frames = check_frames(BaseEstimator(), X, reset=True)
        width = frames[0].shape[1]
        names = numbered("Feature ", width) if feature_names is None else list(feature_names)
        if len(names) != width:
            raise ValueError(f"feature_names has {len(names)} names for {width} features.")
        if np.shape(features) != (3,):
            raise ValueError(f"features must be three numbers or names; got {features!r}.")
        columns = [_column(feature, names) for feature in features]
        paths = [utterance[:, columns] for utterance in frames]
        return cls(paths, y, axis_names=[names[column] for column in columns]).plot(**options)

    def plot(self, ax: Axes = None) -> Self:
        """Draw the paths.

        Parameters
        ----------
        ax : matplotlib Axes3D, optional
            Where to draw; by default in a new figure.
        """
        count = len(self.paths)
        labels = per_utterance("y", range(count) if self.labels is None else self.labels, count)
        ax = self._one_axes(ax, (6, 5.2), projection="3d")
        if ax.name != "3d":
            raise ValueError("ax must be three-dimensional: add_subplot(projection='3d').")
        number_of = {label: number for number, label in enumerate(sorted(set(labels)))}
        self.lines_ = []
        for path, label in zip(self.paths, labels, strict=True):
            number = number_of[label]
            style = {"color": COLORS[number % len(COLORS)], "ls": DASHES[number % len(DASHES)]}
            self.lines_ += ax.plot(*np.transpose(path), marker="s", markevery=[0], **style)
        for axis, name in zip((ax.xaxis, ax.yaxis, ax.zaxis), self.axis_names, strict=True):
            axis.set_label_text(name, **LITERAL)
            axis.labelpad = 10
        ax.locator_params(nbins=5)
        ax.set_box_aspect(None, zoom=0.88)  # or the layout crops the vertical axis's name
        if self.labels is not None:
            line_of = dict(zip(labels, self.lines_, strict=True))
            add_legend(ax, {label: line_of[label] for label in number_of}, loc="upper left")
        return self


def _column(feature: int | str, names: list[Any]) -> int:
    if not isinstance(feature, str):
        return check_integer("Each of features", feature, at_least=0, at_most=len(names) - 1)
    if feature not in names:
        raise ValueError(f"features has {feature!r}, which is not among {names[:40]}.")
    return names.index(feature)

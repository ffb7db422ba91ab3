"""Front ends' output over time and frequency."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from .._core.containers import per_utterance
from .._core.docstrings import documented
from .._core.params import check_number
from .._core.types import Array, Utterances
from .._core.validation import check_frames
from ._figures import LITERAL, Axes, Colormap, Display, add_colorbar, label_edges, wrapped_shape
from ._models import one_utterance, one_waveform, run_front_end, run_steps
from ._signals import check_image, color_scale, draw_frames

_CLASSES = """y : array-like of shape (n_utterances,)
    The classes.
columns : array-like of shape (n_utterances,), optional
    A second label, such as the next vowel, for the columns; ``y`` then gives the rows."""


class CochleagramDisplay(Display):
    """One utterance's cochleagram, or any other frames, against time and frequency.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, n_channels)
        The frames.
    frequencies : ndarray of shape (n_channels,), optional
        Each channel's frequency in Hz, rising. Without them, features are numbered.
    offset : float, default=0.0
        The time in seconds at which the frames begin. ``from_estimator`` takes it from an
        ``AudioSegment``, so that the axis shows the times of the whole file.

    Attributes
    ----------
    figure_, ax_, image_, colorbar_ : matplotlib objects
        What was drawn; ``colorbar_`` may be None.

    Examples
    --------
    >>> from skspeech import CochlearTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.plotting import CochleagramDisplay
    >>> audio = make_spoken_digits(1).data
    >>> display = CochleagramDisplay.from_estimator(CochlearTransformer(), audio)
    >>> display.ax_.get_xlabel(), display.ax_.get_ylabel()
    ('Time (s)', 'Frequency (Hz)')
    """

    frames: Array
    _: KW_ONLY
    frame_rate: float
    frequencies: Any = None
    offset: float = 0.0

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, sample_rate: float | None = None, **options: Any
    ) -> Self:
        """Draw what a front end makes of an utterance.

        Parameters
        ----------
        estimator : transformer
            A front end, or a Pipeline of one and frame steps. It need not be fitted. An
            ``EfferentTransformer`` by itself shows its spectrum in place of its cepstra.
        """
        frames, frequencies = run_front_end(estimator, one_waveform(X, sample_rate, estimator))
        offset = getattr(one_utterance(X, sample_rate)._items[0], "start", 0.0)
        display = cls(frames[0], frame_rate=frames.rate, frequencies=frequencies, offset=offset)
        return display.plot(**options)

    def plot(
        self,
        ax: Axes = None,
        *,
        start: float | None = None,
        end: float | None = None,
        name: str | None = None,
        cmap: Colormap = "magma",
        gamma: float | None = None,
        colorbar: bool | str = True,
    ) -> Self:
        """Draw the frames.

        Parameters
        ----------
        start, end : float, optional
            Show only this stretch, in the seconds of the time axis. The colours suit that stretch.
        colorbar : bool or str, default=True
            Add a colour bar. A string is its label.
        """
        frames = check_image("frames", self.frames)
        rate = check_number("frame_rate (Hz)", self.frame_rate, above=0)
        offset = check_number("offset (s)", self.offset)
        last = offset + len(frames) / rate
        start = max(check_number("start (s)", start, below=last, if_none=offset), offset)
        end = min(check_number("end (s)", end, above=start, if_none=last), last)
        first = min(int((start - offset) * rate), len(frames) - 1)
        frames = frames[first : max(first + 1, math.ceil((end - offset) * rate))]
        ax = self._one_axes(ax, (8, 3.2), name)
        norm = color_scale([frames], gamma)
        self.image_ = draw_frames(
            ax, frames, rate, self.frequencies, norm=norm, cmap=cmap, start=offset + first / rate
        )
        ax.set(xlabel="Time (s)", xlim=(start, end))
        label = colorbar if isinstance(colorbar, str) else "Response"
        self.colorbar_ = add_colorbar(self.image_, ax, label) if colorbar else None
        return self


class ClassAverageDisplay(Display):
    """Each class's average cochleagram, in a grid on one colour scale.

    Utterances of unequal length are first stretched to their class's mean length.

    Parameters
    ----------
    averages : dict of ndarray of shape (n_frames, n_channels)
        The averages by class, or by (row, column) of the grid.
    frequencies : ndarray of shape (n_channels,), optional
        Each channel's frequency in Hz, rising.

    Attributes
    ----------
    figure_, axes_, colorbar_ : matplotlib objects
        What was drawn; ``axes_`` has the grid's shape.
    images_ : dict
        The images, under the keys of ``averages``.

    Examples
    --------
    >>> from skspeech import CochlearTransformer
    >>> from skspeech.datasets import make_syllables
    >>> from skspeech.plotting import ClassAverageDisplay
    >>> speech = make_syllables(12, vowels=["AA", "IY"])
    >>> display = ClassAverageDisplay.from_estimator(
    ...     CochlearTransformer(), speech.data, speech.target, columns=speech.vowels)
    >>> display.axes_.shape
    (3, 2)
    """

    averages: Mapping[Any, Array]
    _: KW_ONLY
    frame_rate: float
    frequencies: Any = None

    @classmethod
    @documented(_CLASSES)
    def from_estimator(
        cls, estimator: Any, X: Utterances, y: Any, *, columns: Any = None, **options: Any
    ) -> Self:
        """Draw the averages of what a front end makes of each class.

        Parameters
        ----------
        estimator : transformer
            A front end, or a Pipeline of one and frame steps. It need not be fitted.
        X : Sequences, paths or waveforms
            The audio.
        """
        frames, frequencies = run_front_end(estimator, X)
        return cls.from_frames(frames, y, columns=columns, frequencies=frequencies, **options)

    @classmethod
    @documented(_CLASSES)
    def from_frames(
        cls, X: Utterances, y: Any, *, columns: Any = None, frequencies: Any = None, **options: Any
    ) -> Self:
        """Draw the averages of frames that are already computed.

        Parameters
        ----------
        X : Sequences
            Frames, with their rate.
        frequencies : ndarray of shape (n_channels,), optional
            The front end's ``center_frequencies_``.
        """
        frames = run_steps([], check_frames(BaseEstimator(), X, reset=True))
        keys = per_utterance("y", y, len(frames)).tolist()
        if columns is not None:
            columns = per_utterance("columns", columns, len(frames)).tolist()
            keys = list(zip(keys, columns, strict=True))
        members: dict[Any, list[Array]] = {key: [] for key in sorted(set(keys))}
        for key, utterance in zip(keys, frames, strict=True):
            members[key].append(utterance)
        averages = {key: _average(utterances) for key, utterances in members.items()}
        return cls(averages, frame_rate=frames.rate, frequencies=frequencies).plot(**options)

    def plot(
        self, ax: Axes = None, *, cmap: Colormap = "magma", gamma: float | None = None
    ) -> Self:
        """Draw the averages."""
        averages = {key: check_image(f"averages[{key!r}]", v) for key, v in self.averages.items()}
        shape, cells = _arrange(list(averages))
        axes = self.axes_ = self._panels(ax, shape, (2 * shape[1] + 1.6, 1.8 * shape[0] + 0.5))
        norm = color_scale(list(averages.values()), gamma)
        self.images_ = {}
        for key, cell in zip(averages, cells, strict=True):
            panel = axes.flat[cell]
            image = self.images_[key] = draw_frames(
                panel, averages[key], self.frame_rate, self.frequencies, norm=norm, cmap=cmap
            )
            panel.set_title(" ".join(map(str, key)) if isinstance(key, tuple) else key, **LITERAL)
        longest = max(map(len, averages.values())) / self.frame_rate
        for each in axes.flat:
            each.set(xlim=(0, longest), ylim=panel.get_ylim())
            each.yaxis.set_major_locator(panel.yaxis.get_major_locator())
            each.yaxis.set_major_formatter(panel.yaxis.get_major_formatter())
        label_edges(axes, max(cells) + 1, "Time (s)", panel.get_ylabel())
        self.colorbar_ = add_colorbar(image, axes, "Mean response")
        return self


def _arrange(keys: list[Any]) -> tuple[tuple[int, int], list[int]]:
    """The grid's shape, and the cell of each key."""
    if not all(isinstance(key, tuple) for key in keys):
        return wrapped_shape(len(keys), 5), list(range(len(keys)))
    rows, columns = (sorted(set(labels)) for labels in zip(*keys, strict=True))
    cells = [rows.index(row) * len(columns) + columns.index(column) for row, column in keys]
    return (len(rows), len(columns)), cells


def _average(utterances: list[Array]) -> Array:
    length = round(sum(map(len, utterances)) / len(utterances))
    centers = (np.arange(length) + 0.5) / length
    total = np.zeros((length, utterances[0].shape[1]))
    for frames in utterances:
        total += frames[(centers * len(frames)).astype(int)]
    return total / len(utterances)

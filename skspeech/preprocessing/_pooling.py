"""From utterances of any length to a table."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from itertools import pairwise, product
from typing import Any, Self

import numpy as np

from .._core.activity import has_other_sounds, settle_margin, without_pauses
from .._core.base import Estimator, SequenceInputMixin, UtteranceTransformerMixin, stores_parameters
from .._core.docstrings import FITTED, FRAMES, NAMES_OUT, NO_Y, documented
from .._core.params import check_choice, check_integer
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import check_frames
from ._pooling_kernel import edges_of_equal_change, segment_means

_PERCENTILES = {"min": 0, "median": 50, "max": 100} | {f"p{rank}": rank for rank in range(101)}
# The slope of a Gaussian two frames wide, which smooths away the flicker of pitch and noise.
_SLOPE_TAPS = np.array([lag * math.exp(-(lag**2) / 8) / 20 for lag in range(1, 9)], np.float32)


@stores_parameters
class TimePooling(SequenceInputMixin, UtteranceTransformerMixin, Estimator):
    """Summarise each utterance as one row, for any scikit-learn estimator.

    The utterance is cut into segments, which keeps coarse time order, and each feature's
    statistics are taken in each. A frame that a boundary cuts is shared by both sides, so even
    one frame is enough. The pauses that the front end found (``Sequences.activity``) are left
    out first, so a word gives the same row wherever it lies in the recording.

    Parameters
    ----------
    n_segments : int or None, default=8
        Segments per utterance, up to 10,000; 1 gives statistics of the whole. None keeps every
        frame, which flattens tokens of equal length.
    statistics : str or sequence of str, default="mean"
        Any of "mean", "std", "min", "max", "median", and whole percentiles such as "p10" and
        "p90". Percentiles count every frame that the segment touches, and interpolate as
        ``numpy.percentile`` does.
    spacing : {"change", "time"}, default="change"
        What is equal among the segments: how far the features move in them, or their duration.
        "change" spends few segments on silence and drawn-out sounds, so that a segment holds
        the same part of a word at any speaking rate.
    margin : float, "auto" or None, default="auto"
        Seconds of pause that are kept on each side of a sound. None keeps every pause, as does
        ``n_segments=None``. "auto" is 0.02 round the speech alone if the utterances in ``fit``
        hold speech and little else, and otherwise None.

    Attributes
    ----------
    n_segments_ : int
        Segments per utterance. Columns run by segment, then statistic, then feature.
    margin_ : float or None
        The margin in use.
    speech_threshold_ : float
        The activity that a sound must reach to count, if any in its utterance does.
    frame_names_ : list of str or None
        What the step before called the features in ``fit``.
    n_features_in_ : int
        Features per input frame.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import TimePooling
    >>> utterances = [np.arange(4.0).reshape(-1, 1), np.arange(10.0).reshape(-1, 1)]
    >>> TimePooling(n_segments=2, spacing="time").fit_transform(utterances)
    array([[0.5, 2.5],
           [2. , 7. ]], dtype=float32)
    """

    n_segments: int | None = 8
    _: KW_ONLY
    statistics: str | Sequence[str] = "mean"
    spacing: str = "change"
    margin: float | str | None = "auto"

    @documented(FRAMES, NO_Y, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Check the parameters and record the shape of the input."""
        self._statistic_names()
        check_choice("spacing", self.spacing, ("change", "time"))
        check_integer("n_segments", self.n_segments, at_least=1, at_most=10_000, if_none=None)
        frames = check_frames(self, X, reset=True)
        self.frame_names_ = frames._feature_names
        self.n_segments_ = int(self.n_segments or len(frames[0]))
        self.margin_, self.speech_threshold_ = settle_margin(self.margin, frames, for_speech=0.02)
        if self.margin == "auto" and has_other_sounds(frames):
            self.margin_ = None
        self._check_lengths(frames)
        self._record_parameters()
        return self

    @documented(FRAMES)
    def transform(self, X: Utterances) -> Any:
        """Pool each utterance.

        Returns
        -------
        ndarray of shape (n_utterances, n_segments * n_statistics * n_features)
            The table.
        """
        return super().transform(X)

    @documented(returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the columns by feature, statistic and segment, as in ``x0_mean3`` or ``x0_p90_3``.

        Parameters
        ----------
        input_features : array-like of str, optional
            The input's names; by default ``frame_names_``, or else x0, x1 and so on.
        """
        statistics = self._as_fitted()._statistic_names()
        names = self._input_names(self.frame_names_ if input_features is None else input_features)
        stems = [f"_{each}_" if each[-1].isdigit() else f"_{each}" for each in statistics]
        columns = product(range(self.n_segments_), stems)
        return np.concatenate([names + f"{stem}{segment}" for segment, stem in columns])

    def _summarise(self, X: Utterances) -> Floats:
        return self._as_fitted()._pool(check_frames(self, X, reset=False))

    def _pool(self, frames: Sequences) -> Floats:
        self._check_lengths(frames)
        names, count = self._statistic_names(), self.n_segments_
        table = np.empty((len(frames), count, len(names), frames[0].shape[1]), np.float32)
        ranked = [column for column, name in enumerate(names) if name in _PERCENTILES]
        ranks = np.array([_PERCENTILES[names[column]] for column in ranked])
        flattens = self.n_segments is None
        edges, even = np.empty(count + 1), np.arange(count + 1.0)
        for index, row in enumerate(table):
            item = without_pauses(
                frames, index, None if flattens else self.margin_, self.speech_threshold_
            )
            if self.spacing == "change" and not flattens:
                edges_of_equal_change(item, _SLOPE_TAPS, edges)
            else:
                edges = even * len(item) / count
            if "mean" in names:
                segment_means(item, edges, row[:, names.index("mean")])
            if names == ["mean"]:
                continue
            for summary, (start, stop) in zip(row, pairwise(edges.tolist()), strict=True):
                segment = item[math.floor(start) : math.ceil(stop)]
                if "std" in names:
                    summary[names.index("std")] = _deviation(segment, start, stop)
                if ranked:
                    summary[ranked] = _percentiles(segment, ranks)
        return table.reshape(len(frames), -1)

    def _statistic_names(self) -> list[str]:
        is_several = isinstance(self.statistics, list | tuple) and len(self.statistics) > 0
        names = self.statistics if is_several else [self.statistics]
        for name in names:
            if not isinstance(name, str) or not (name in ("mean", "std") or name in _PERCENTILES):
                raise ValueError(
                    "statistics must be 'mean', 'std', 'min', 'max', 'median' or a whole "
                    f"percentile from 'p0' to 'p100', or a list of them; got {name!r}."
                )
        return list(dict.fromkeys(map(str, names)))

    def _check_lengths(self, frames: Sequences) -> None:
        if self.n_segments is not None:
            return
        for index, length in enumerate(frames.lengths):
            if length != self.n_segments_:
                raise ValueError(
                    f"n_segments=None flattens tokens of {self.n_segments_} frames, but "
                    f"{frames._name(index)} has {length}. Set n_segments to pool any length."
                )


def _deviation(segment: Floats, start: float, stop: float) -> Array:
    """Each feature's standard deviation. A frame weighs by how much of it the segment holds."""
    inside = np.arange(math.floor(start), math.ceil(stop) + 1.0)
    inside[0], inside[-1] = start, stop
    shares = (inside[1:] - inside[:-1]) / (stop - start)
    return np.sqrt(shares @ (segment - shares @ segment) ** 2)


def _percentiles(segment: Floats, ranks: Array) -> Array:
    """One row for each rank, from a single sort: several times as fast as ``np.percentile``."""
    ordered = segment.T.copy()
    ordered.sort()
    below, hundredths = np.divmod(ranks * (len(segment) - 1), 100)
    lower, upper = ordered[:, below], ordered[:, below + (hundredths > 0)]
    share = hundredths / 100
    return (lower * (1 - share) + upper * share).T

"""From utterances of any length to a table."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core.base import SequenceInputMixin, input_feature_names
from .._core.params import check_choice, check_integer
from .._core.sequences import Sequences, row_labels_of
from .._core.types import Array, Floats, Utterances
from .._core.validation import check_frames

_STATISTICS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda segment: segment.sum(axis=0, dtype=np.float64) / len(segment),
    "std": lambda segment: segment.std(axis=0, dtype=np.float64),
    "min": lambda segment: segment.min(axis=0),
    "max": lambda segment: segment.max(axis=0),
    "median": lambda segment: np.median(segment, axis=0),
}


class _ConfiguredOutput(TransformerMixin):
    """scikit-learn turns this result into what ``set_output`` asked for."""

    def transform(self, X: Utterances) -> Any:
        return self._pool(X)


class TimePooling(SequenceInputMixin, _ConfiguredOutput, BaseEstimator):
    """Summarise each utterance as one row, for any scikit-learn estimator.

    The utterance is cut into equal segments, which keeps coarse time order, and each
    feature's statistics are taken in each. A frame that a boundary cuts counts on both sides,
    so even one frame is enough.

    Parameters
    ----------
    n_segments : int or None, default=8
        Segments per utterance, up to 10,000; 1 gives statistics of the whole. None keeps every
        frame, which flattens tokens of equal length.
    statistics : str or sequence of str, default="mean"
        Any of "mean", "std", "min", "max" and "median".

    Attributes
    ----------
    n_segments_ : int
        Segments per utterance. Columns run by segment, then statistic, then feature.
    n_features_in_ : int
        Features per input frame.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import TimePooling
    >>> utterances = [np.arange(4.0).reshape(-1, 1), np.arange(10.0).reshape(-1, 1)]
    >>> TimePooling(n_segments=2).fit_transform(utterances)
    array([[0.5, 2.5],
           [2. , 7. ]], dtype=float32)
    """

    def __init__(
        self, n_segments: int | None = 8, *, statistics: str | Sequence[str] = "mean"
    ) -> None:
        self.n_segments = n_segments
        self.statistics = statistics

    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Check the parameters and record the shape of the input.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted step.
        """
        self._statistic_names()
        if self.n_segments is not None:
            check_integer("n_segments", self.n_segments, at_least=1, at_most=10_000)
        frames = check_frames(self, X, reset=True)
        self.n_segments_ = int(self.n_segments or len(frames[0]))
        self._check_lengths(frames)
        return self

    def transform(self, X: Utterances) -> Any:
        """Pool each utterance.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        ndarray of shape (n_utterances, n_segments * n_statistics * n_features)
            The table.
        """
        table = super().transform(X)
        if hasattr(table, "iloc") and (row_labels := row_labels_of(X)) is not None:
            table.index = row_labels
        return table

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the columns by feature, statistic and segment, as in ``x0_mean3``.

        Parameters
        ----------
        input_features : array-like of str, optional
            The input's names.

        Returns
        -------
        ndarray of str
            One name per column.
        """
        names = input_feature_names(self, input_features)
        return np.concatenate(
            [
                names + f"_{statistic}{segment}"
                for segment in range(self.n_segments_)
                for statistic in self._statistic_names()
            ]
        )

    def _pool(self, X: Utterances) -> Floats:
        check_is_fitted(self)
        frames = check_frames(self, X, reset=False)
        self._check_lengths(frames)
        statistics = [_STATISTICS[name] for name in self._statistic_names()]
        count = self.n_segments_
        table = np.empty((len(frames), count, len(statistics), frames[0].shape[1]), np.float32)
        for row, item in zip(table, frames, strict=True):
            for index in range(count):
                segment = item[index * len(item) // count : -(-(index + 1) * len(item) // count)]
                row[index] = [statistic(segment) for statistic in statistics]
        return table.reshape(len(frames), -1)

    def _statistic_names(self) -> list[str]:
        is_several = isinstance(self.statistics, list | tuple) and len(self.statistics) > 0
        names = self.statistics if is_several else [self.statistics]
        return list(dict.fromkeys(check_choice("statistics", name, _STATISTICS) for name in names))

    def _check_lengths(self, frames: Sequences) -> None:
        if self.n_segments is not None:
            return
        for index, length in enumerate(frames.lengths):
            if length != self.n_segments_:
                raise ValueError(
                    f"n_segments=None flattens tokens of {self.n_segments_} frames, but "
                    f"{frames._name(index)} has {length}. Set n_segments to pool any length."
                )

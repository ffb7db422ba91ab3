"""What the classifiers of rows, frames or utterances have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .docstrings import BY_CLASS, FRAMES, LABELS, ROWS, documented
from .labels import check_frame_labels, check_labels, encode_classes, target_kind
from .sequences import Sequences
from .types import Array, Utterances
from .validation import Rows, batches_of_rows, check_frames, check_rows, holds_utterances

_POSTERIORS = """Sequences
    Utterances of shape (n_frames, n_classes), columns as in ``classes_``."""
_BY_SAMPLE = """ndarray of shape (n_samples, n_classes), or Sequences
    ``Sequences`` of (n_frames, n_classes) for utterances, if the fit was on frame labels or on a
    table."""


def row_labels(rows: Rows, y: Any) -> tuple[Array, str]:
    """Return one label per row, and whether y labelled each "frame" or each "utterance"."""
    if rows.sequences is None:
        return check_labels(y, rows.n_samples), "frame"
    if target_kind(y, rows.sequences) == "frame_labels":
        return check_frame_labels(y, rows.sequences), "frame"
    return np.repeat(check_labels(y, rows.n_samples), rows.lengths), "utterance"


class UtteranceClassifierMixin(ClassifierMixin):
    """For a classifier of whole utterances that defines ``predict_log_proba``."""

    @documented(FRAMES, returns=BY_CLASS)
    def predict_proba(self, X: Utterances) -> Array:
        """The probability of each class."""
        return np.exp(self.predict_log_proba(X))

    @documented(FRAMES, returns="ndarray of shape (n_utterances,)\n    The labels.")
    def predict(self, X: Utterances) -> Array:
        """The most probable class."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]


class FrameClassifierMixin(ClassifierMixin):
    """Prediction and scoring for tables, frame labels and utterance labels.

    ``fit`` sets ``classes_`` and ``label_unit_``, usually through ``_fit_labels``, and the
    subclass defines ``_row_log_proba``.

    A recogniser never asks for a classifier's class. It reads the two flags below and, once the
    classifier is fitted, its ``context_frames_`` and any ``subsampling_``, with which goes
    ``predict_subsampled_log_proba``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    label_unit_ : {"frame", "utterance"}
        What y labelled, and so what ``predict`` labels.
    n_features_in_ : int
        Features per frame.
    """

    # Whether it models each class by itself, as Gaussians do, rather than telling classes apart.
    _is_generative = False
    # Whether it is costly to train, and so sure that it needs no realignment and no wide beam.
    _is_deep = False

    classes_: Array
    label_unit_: str
    _table_dtype: Any = np.float32

    def _fit_labels(self, rows: Rows, y: Any) -> Array:
        """Learn the classes, and return each row's index among them."""
        labels, self.label_unit_ = row_labels(rows, y)
        self.classes_, codes = encode_classes(labels)
        return codes

    def _shorten_schedule(self, new_share: float) -> None:
        """Set the parameters for a warm start on data of which this share is new."""

    def _row_log_proba(self, rows: Rows) -> Array:
        """Finite log posteriors, of shape (n_rows, n_classes)."""
        raise NotImplementedError

    @documented(FRAMES, returns=_POSTERIORS)
    def predict_frame_log_proba(self, X: Utterances) -> Sequences:
        """Natural-log posteriors of the classes at each frame."""
        return self._map_to_sequences(X, np.asarray)

    @documented(FRAMES, returns=_POSTERIORS)
    def predict_frame_proba(self, X: Utterances) -> Sequences:
        """Posteriors of the classes at each frame."""
        return self._map_to_sequences(X, np.exp)

    @documented(ROWS, returns=_BY_SAMPLE)
    def predict_log_proba(self, X: Utterances) -> Array | Sequences:
        """Natural-log posteriors of the classes."""
        if self._predicts_frames(X):
            return self.predict_frame_log_proba(X)
        return log_softmax(self._sample_scores(X).astype(np.float64), axis=1)

    @documented(ROWS, returns=_BY_SAMPLE)
    def predict_proba(self, X: Utterances) -> Array | Sequences:
        """Posteriors; an utterance's are the normalised geometric mean of its frames'."""
        if self._predicts_frames(X):
            return self.predict_frame_proba(X)
        return np.exp(self.predict_log_proba(X))

    @documented(ROWS)
    def predict(self, X: Utterances) -> Array:
        """The most probable class.

        Returns
        -------
        ndarray of shape (n_samples,)
            One label per sample. For utterances, if the fit was on frame labels or on a table,
            each entry is an array of shape (n_frames,).
        """
        if not self._predicts_frames(X):
            return self.classes_[self._sample_scores(X).argmax(axis=1)]
        frames = check_frames(self, X, reset=False)
        labels = self._map(frames, lambda scores: self.classes_[scores.argmax(axis=1)])
        return np.fromiter(labels, dtype=object, count=len(labels))

    @documented(ROWS, LABELS)
    def score(self, X: Utterances, y: Any, sample_weight: Any = None) -> float:
        """Accuracy; pooled over all frames where frame labels are predicted.

        Parameters
        ----------
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each sample, or of each frame in it.

        Returns
        -------
        float
            The share that is right, from 0 to 1.
        """
        if not self._predicts_frames(X):
            return float(super().score(X, y, sample_weight))
        rows = check_rows(self, X, reset=False)
        labels = row_labels(rows, y)[0]
        if isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"y holds labels such as {labels[0]!r}, but the classes are like "
                f"{self.classes_[0]!r}. Use strings in both, or numbers in both."
            )
        right = np.concatenate(list(self.predict(rows.sequences))) == labels
        weights = None if sample_weight is None else np.repeat(sample_weight, rows.lengths)
        return float(np.average(right, weights=weights))

    def _sample_scores(self, X: Utterances) -> Array:
        """Each row's log posteriors, or their mean over each utterance."""
        if not holds_utterances(X):
            return self._row_log_proba(check_rows(self, X, reset=False, dtype=self._table_dtype))
        frames = check_frames(self, X, reset=False)
        return np.array(self._map(frames, lambda scores: scores.mean(axis=0)))

    def _predicts_frames(self, X: Utterances) -> bool:
        check_is_fitted(self)
        return holds_utterances(X) and self.label_unit_ == "frame"

    def _map_to_sequences(self, X: Utterances, function: Callable[[Array], Array]) -> Sequences:
        frames = check_frames(self, X, reset=False)
        return frames.with_items(self._map(frames, function))

    def _map(self, frames: Sequences, function: Callable[[Array], Array]) -> list[Array]:
        """Apply ``function`` to each utterance's log posteriors."""
        results: list[Array] = []
        for rows in batches_of_rows(frames):
            results.extend(map(function, rows.split(self._row_log_proba(rows))))
        return results

"""Classifiers on the engine."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .._core.frame_classifier import FrameClassifierMixin, row_labels
from .._core.params import check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import Rows
from .estimator import Course, NetworkEstimator
from .losses import ClassLoss, CrossEntropy, log_softmax


class NetworkClassifier(NetworkEstimator):
    """A network whose targets are classes."""

    class_weight: Any = None
    classes_: Array

    def _fit_labels(self, rows: Rows, y: Any) -> Array:
        """Learn ``classes_``, and return the targets."""
        raise NotImplementedError

    def _encode(self, rows: Rows, y: Any) -> Array:
        """The targets for other data, among the known classes."""
        raise NotImplementedError

    def _outputs_per_class(self) -> int:
        return 1

    def _loss(self) -> ClassLoss:
        return CrossEntropy()

    def fit(self, X: Utterances, y: Any, *, X_val: Utterances = None, y_val: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : frames, or array-like of shape (n_samples, n_features)
            Utterances of shape (n_frames, n_features), or a table.
        y : array-like of shape (n_samples,)
            One label per sample. A classifier of frames also takes one array of shape
            (n_frames,) per utterance.
        X_val, y_val : like X and y, optional
            Validation data for ``validation_loss_curve_``. ``early_stopping`` then uses it in
            place of a held-out part of X.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, X_val, y_val)

    def _fit(
        self,
        X: Utterances,
        y: Any,
        X_val: Any = None,
        y_val: Any = None,
        course: Course | None = None,
    ) -> Self:
        with self._fitting(X_val, y_val) as warm:
            rows = self._check_rows(X, reset=not warm)
            known = (self.classes_, self._outputs_per_class()) if warm else None
            held = None if X_val is None else self._check_rows(X_val, reset=False)
            targets, validation = self._fit_targets(rows, y, held, y_val)
            if known is None:
                self._fit_architecture(rows)
            else:
                self._carry_outputs_over(*known)
            self._fit_network(rows, targets, validation, self._class_weights(targets), course)
        return self

    def _fit_targets(
        self, rows: Rows, y: Any, held: Rows | None, y_val: Any
    ) -> tuple[Array, tuple[Rows, Array] | None]:
        targets = self._fit_labels(rows, y)
        return targets, None if held is None else (held, self._encode(held, y_val))

    def _hold_out(self, rows: Rows, targets: Array, seed: int) -> Array:
        """As for any network, but no class is taken out of training."""
        sizes = rows.lengths if len(targets) > rows.n_samples else np.ones_like(rows.lengths)

        def untrained(held: Array) -> Array:
            trained = np.bincount(targets[~held.repeat(sizes)], minlength=targets.max() + 1)
            return np.logical_or.reduceat((trained == 0)[targets], sizes.cumsum() - sizes)

        held, frames = super()._hold_out(rows, targets, seed), rows.sequences
        if frames is not None and untrained(held).sum() > held.sum() / 2:
            # The classes go with the speakers, as in speaker recognition.
            unnamed = replace(rows, sequences=Sequences(list(frames), ids=frames.ids))
            held = super()._hold_out(unnamed, targets, seed)
        needed = untrained(held)
        if frames is not None and frames.ids is not None:
            needed = np.isin(frames.ids, frames.ids[needed])
        if (held == needed).all():
            raise ValueError(
                "early_stopping found nothing to hold out, since the classes have too few "
                "samples. Pass X_val and y_val, or set early_stopping=False."
            )
        return held & ~needed

    def _fit_architecture(self, rows: Rows) -> None:
        """Settle whatever of the architecture depends on the data."""

    def _carry_outputs_over(self, old_classes: Array, old_width: int) -> None:
        """In a warm start, classes that stay keep their output weights; new ones start at zero."""
        width = self._outputs_per_class()
        if width == old_width and np.array_equal(old_classes, self.classes_):
            return
        old = find_labels(self.classes_, old_classes)
        kept = (old >= 0).repeat(width) & (width == old_width)
        columns = (old[:, None] * width + np.arange(width)).ravel() * kept
        self.coefs_ = [*self.coefs_[:-1], self.coefs_[-1][..., columns] * kept]
        self.intercepts_ = [*self.intercepts_[:-1], self.intercepts_[-1][columns] * kept]

    def _class_weights(self, targets: Any) -> Floats | None:
        """A weight for each output, with a mean of 1 over the data."""
        if self.class_weight is None:
            return None
        if isinstance(self.class_weight, dict):
            for label, weight in self.class_weight.items():
                check_number(f"class_weight[{label!r}]", weight, at_least=0)
        width = self._outputs_per_class()
        counts = np.bincount(targets // width, minlength=len(self.classes_))
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            weights = 1 / np.maximum(counts, 1)
        else:
            weights = compute_class_weight(
                self.class_weight, classes=self.classes_, y=self.classes_
            )
        if (mean := np.average(weights, weights=counts)) == 0:
            raise ValueError("class_weight gives every class the weight 0.")
        return (weights / mean).repeat(width).astype(np.float32)

    def _class_indices(self, labels: Array) -> Array:
        distinct, inverse = np.unique(labels, return_inverse=True)
        places = find_labels(distinct, self.classes_)
        if unknown := distinct[places < 0].tolist():
            raise ValueError(
                f"Found labels that the network was not trained on, such as {unknown[:5]}. "
                "Leave those samples out, or train on them too."
            )
        return places[inverse]


def find_labels(labels: Array, classes: Array) -> Array:
    """Each label's index among the classes, or -1."""
    places = {label: index for index, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels.tolist()], dtype=np.int64)


class FrameNetworkClassifier(FrameClassifierMixin, NetworkClassifier):
    """A network that classifies each row or frame. Its last layer gives the classes' scores."""

    def _encode(self, rows: Rows, y: Any) -> Array:
        return self._class_indices(row_labels(rows, y)[0])

    def _row_log_proba(self, rows: Rows) -> Array:
        return self._run_on_frames(self._network(), rows, log_softmax)

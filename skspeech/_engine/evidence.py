"""A Gaussian prior for each layer's weights, set by MacKay's evidence rule."""

from typing import Any

import numpy as np

from .._core.types import Array, Floats
from .architecture import is_word
from .losses import CrossEntropy
from .optimizer import AdamW
from .plan import Training

_MAX_PRECISION = 1e6


class EvidenceMixin:
    """For a network whose ``weight_decay`` may be "evidence".

    Parameters
    ----------
    weight_decay : float or "evidence", default={default}
        AdamW's decoupled weight decay. "evidence" puts a Gaussian prior on each layer's weights
        instead, and sets its strength after each epoch by MacKay's evidence rule.
    """

    weight_decay: float | str

    def _weight_decay(self, n_steps: int) -> float:
        if is_word(self.weight_decay, "evidence"):
            return 0.0
        return super()._weight_decay(n_steps)  # type: ignore[misc]

    def _optimizer(self, training: Training) -> AdamW | None:
        vars(self).pop("weight_precisions_", None)
        if not is_word(self.weight_decay, "evidence"):
            return None
        optimizer = EvidenceAdam(training)
        self.weight_precisions_ = optimizer.precisions  # which training sets in place
        return optimizer


class EvidenceAdam(AdamW):
    """Adam with priors in place of weight decay, whose precisions it sets after each epoch.

    A layer's precision becomes its number of well-determined weights over their squared norm. The
    curvature is diagonal and costs nothing: near a minimum, Adam's mean squared gradient is one
    target's Fisher information over the batch size.
    """

    def __init__(self, training: Training) -> None:
        # The rule needs a log likelihood.
        if not isinstance(training.loss, CrossEntropy) or training.settings.device is not None:
            raise ValueError(
                'weight_decay="evidence" needs a cross-entropy loss, and needs device=None. Give '
                "a number instead."
            )
        super().__init__(training.network, weight_decay=0)
        self._n_targets = training.examples.n_targets
        self._per_epoch = training.examples.count_batches(training.settings.batch_size)
        self._names = [
            name
            for name, each in training.network.parameters.items()
            if each.kind == "coef" and each.trainable
        ]
        self.precisions: Array = np.zeros(len(self._names))

    def step(self, gradient: Floats, *args: Any, **options: Any) -> None:
        for name, precision in zip(self._names, self.precisions.tolist(), strict=True):
            place = self.places[name]
            gradient[place] += precision / self._n_targets * self.weights[place]
        super().step(gradient, *args, **options)
        if self.n_steps % self._per_epoch == 0:
            self.precisions[:] = list(map(self._estimate, self._names, self.precisions))

    def _estimate(self, name: str, precision: float) -> float:
        weights = self.weights[self.places[name]]
        norm = max(float(weights @ weights), 1e-30)
        curvature = self.mean_square_gradient(name) * (self._n_targets**2 / self._per_epoch)
        determined = np.sum(curvature / (curvature + (precision or len(weights) / norm)))
        return min(float(determined) / norm, _MAX_PRECISION)

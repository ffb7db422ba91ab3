"""Losses. Each returns a weighted sum over a batch, and its gradient in the network's output."""

import numpy as np
from scipy.special import expit, log_expit

from .._core.cpu import instruction_set
from .._core.types import Floats
from . import kernels
from .arrays import Buffer, Replicable, Runs
from .batches import Batch
from .network import Network


class Loss(Replicable):
    """What training minimises."""

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        raise NotImplementedError

    def log_proba(self, outputs: Floats) -> Floats:
        """Read the outputs of a classifier that was trained with this loss as log probabilities."""
        return log_softmax(outputs)


class CrossEntropy(Loss):
    """Softmax cross-entropy, with a share ``smoothing`` of each target spread over all classes.

    Without smoothing, an output may stand for several frames, and have the labels of them all.
    """

    def __init__(self, smoothing: float = 0.0) -> None:
        self.smoothing = smoothing
        self._isa, self._gradients = instruction_set(), Buffer()

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        logits, rows = outputs.values, np.arange(len(outputs.values))
        labels, weights = (
            np.reshape(each, (len(rows), -1)).T for each in (batch.targets, batch.weights)
        )
        gradient, first = self._gradients(*logits.shape), labels[0].astype(np.int64)
        # One softmax gives an output's whole weight to its first label; the others take theirs.
        loss = kernels.cross_entropy(
            self._isa, logits, first, weights.sum(axis=0), gradient, self.smoothing
        )
        for label, weight in zip(labels[1:], weights[1:], strict=True):
            loss += float(weight @ (logits[rows, first] - logits[rows, label]))
            gradient[rows, first] += weight
            gradient[rows, label] -= weight
        return loss, gradient


class AnchoredCrossEntropy(Loss):
    """Cross-entropy against labels that are blended with another network's posteriors."""

    def __init__(self, reference: Network, anchor: float) -> None:
        self.reference, self.anchor = reference, anchor
        self._on_labels = CrossEntropy()

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        loss, gradient = self._on_labels(outputs, batch)
        if self.anchor == 0:
            return loss, gradient
        wanted = np.exp(log_softmax(self.reference.forward(batch.inputs, None).values).clip(-40))
        log_proba, weights = log_softmax(outputs.values), self.anchor * batch.weights
        gradient *= 1 - self.anchor
        gradient += weights[:, None] * (np.exp(log_proba.clip(-40)) - wanted)
        drift = -float(weights @ np.einsum("ij,ij->i", wanted, log_proba))
        return (1 - self.anchor) * loss + drift, gradient


class BinaryCrossEntropy(Loss):
    """The mean over labels of each one's own cross-entropy; a target is a row of 0 and 1."""

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        scores, weights = outputs.values, batch.weights / outputs.values.shape[1]
        losses = (1 - batch.targets) * scores - log_expit(scores)
        gradient = (expit(scores) - batch.targets) * weights[:, None]
        return float(weights @ losses.sum(axis=1)), gradient

    def log_proba(self, outputs: Floats) -> Floats:
        return log_expit(outputs)


class ClassSquaredError(Loss):
    """Half the squared distance from logistic outputs to a one-hot target."""

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        activity = expit(outputs.values)
        losses, gradient = self._compare(activity, (np.arange(len(activity)), batch.targets))
        gradient *= activity * (1 - activity) * batch.weights[:, None]
        return float(losses @ batch.weights), gradient

    def _compare(self, activity: Floats, true: tuple[np.ndarray, ...]) -> tuple[Floats, Floats]:
        """Each row's loss, and its gradient in the activity. ``true`` indexes the right outputs."""
        error = activity.copy()
        error[true] -= 1
        return np.square(error).sum(axis=1) / 2, error

    def log_proba(self, outputs: Floats) -> Floats:
        return log_softmax(log_expit(outputs))


class FigureOfMerit(ClassSquaredError):
    """One minus the mean sigmoid of the true output's lead over each rival (alpha 1, zeta 0).

    Two outputs that saturate together have no gradient, and their classes would stay confused, so
    scores beyond ``free_range`` are drawn back.
    """

    steepness = 4.0
    free_range, stiffness = 3.0, 0.03

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        loss, gradient = super().__call__(outputs, batch)
        excess = outputs.values - outputs.values.clip(-self.free_range, self.free_range)
        pull = excess * (self.stiffness / excess.shape[1] * batch.weights[:, None])
        return loss + float(np.vdot(excess, pull)) / 2, gradient + pull

    def _compare(self, activity: Floats, true: tuple[np.ndarray, ...]) -> tuple[Floats, Floats]:
        n_rivals = activity.shape[1] - 1
        shortfall = expit(self.steepness * (activity - activity[true][:, None]))
        shortfall[true] = 0
        gradient = self.steepness / n_rivals * shortfall * (1 - shortfall)
        gradient[true] = -gradient.sum(axis=1)
        return shortfall.sum(axis=1) / n_rivals, gradient


class SquaredError(Loss):
    """Half the mean squared difference between each row and its target row."""

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        error = outputs.values - batch.targets
        gradient = error * (batch.weights[:, None] / error.shape[1])
        return float(np.vdot(error, gradient)) / 2, gradient


CLASS_LOSSES: dict[str, type[Loss]] = {
    "cross_entropy": CrossEntropy,
    "squared_error": ClassSquaredError,
    "cfm": FigureOfMerit,
}


def log_softmax(scores: Floats) -> Floats:
    """Each row's scores as log probabilities, in a new array."""
    result = np.empty(scores.shape, dtype=np.float32)
    kernels.log_softmax(instruction_set(), np.ascontiguousarray(scores, dtype=np.float32), result)
    return result

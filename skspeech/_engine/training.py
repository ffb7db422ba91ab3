"""The one training loop."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .._core.parallel import progress_bar
from .._core.types import Array
from .batches import Examples
from .evidence import update_priors
from .losses import Loss
from .network import Network
from .optimizer import AdamW, schedule

# An epoch whose loss is this many times the first batch's, or than 1, has diverged.
_EXPLOSION = 100
# On small data an epoch is a few noisy steps, so patience lasts at least this many steps.
_LEAST_PATIENCE = 200


@dataclass(frozen=True)
class Settings:
    """How to train. ``patience`` is None to run every epoch and keep the last."""

    n_epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    patience: int | None = None
    verbose: int = 0
    description: str = "training"
    evidence: bool = False


class Training(NamedTuple):
    """The arguments of ``train``, from which the stages of a longer course are derived."""

    network: Network
    loss: Loss
    examples: Examples
    settings: Settings
    rng: np.random.Generator
    validation: Examples | None

    def stage(self, epochs: float, learning_rate: float = 1.0, **changes: Any) -> "Training":
        """The same with these shares of the epochs and of the rate, and any other changes."""
        settings = replace(
            self.settings,
            n_epochs=max(round(epochs * self.settings.n_epochs), 1),
            learning_rate=learning_rate * self.settings.learning_rate,
        )
        return self._replace(settings=settings, **changes)


@dataclass
class History:
    """The mean loss in each epoch, and any priors that the evidence has set."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    precisions: Array | None = None


def train(
    network: Network,
    loss: Loss,
    examples: Examples,
    settings: Settings,
    rng: np.random.Generator,
    validation: Examples | None = None,
) -> History:
    """Give the network new weights that lower the loss."""
    optimizer = AdamW(network.parameters, settings.weight_decay)
    per_epoch = examples.count_batches(settings.batch_size)
    n_steps = settings.n_epochs * per_epoch
    history, best, ceiling = History(), None, None
    # Once validation has stalled: the steps over which the rate falls to zero ahead of schedule.
    settling = None
    with (
        progress_bar(n_steps, settings.description, settings.verbose) as bar,
        np.errstate(over="ignore", invalid="ignore"),
    ):
        for epoch in range(settings.n_epochs):
            total = 0.0
            for batch in examples.shuffled(network, settings.batch_size, rng):
                value, gradient = loss(network.forward(batch.inputs, rng), batch)
                value += network.penalty
                if not math.isfinite(value):
                    raise _diverged(epoch, value, settings)
                ceiling = ceiling or _EXPLOSION * max(abs(value), 1)
                total += value * len(batch.index)
                network.backward(gradient, False)
                rate = settings.learning_rate * schedule((optimizer.n_steps + 0.5) / n_steps)
                if settling:
                    rate *= (settling.stop - optimizer.n_steps) / len(settling)
                optimizer.step(rate)
                bar.update()
            history.training.append(mean := total / examples.n_targets)
            finite = all(np.isfinite(each.value).all() for each in optimizer.parameters)
            if not finite or mean > (ceiling or 0):
                raise _diverged(epoch, mean, settings)
            if settings.evidence:
                batch_size = examples.n_targets / per_epoch
                history.precisions = update_priors(optimizer, examples.n_targets, batch_size)
            if validation is None:
                bar.set_postfix(loss=mean)
                continue
            history.validation.append(evaluate(network, loss, validation))
            bar.set_postfix(loss=mean, validation=history.validation[-1])
            if settings.patience is not None:
                stalled = epoch - np.argmin(history.validation)
                if stalled == 0:
                    best = [each.value.copy() for each in optimizer.parameters]
                if settling and optimizer.n_steps >= settling.stop:
                    break
                waited = stalled >= max(settings.patience, _LEAST_PATIENCE / per_epoch)
                if waited and not settling:
                    settling = range(
                        optimizer.n_steps, optimizer.n_steps + settings.patience * per_epoch
                    )
    for parameter, weights in zip(optimizer.parameters, best or [], strict=False):
        parameter.value = weights
    return history


def evaluate(network: Network, loss: Loss, examples: Examples) -> float:
    """The mean loss, with no dropout and no penalty."""
    total = sum(
        loss(network.forward(batch.inputs, None), batch)[0] * len(batch.index)
        for batch in examples.in_order(network)
    )
    return total / examples.n_targets


def _diverged(epoch: int, loss: float, settings: Settings) -> ValueError:
    return ValueError(
        f"Training diverged in epoch {epoch + 1}: the loss reached {loss:.3g}. Lower "
        f"learning_rate_init, which is {settings.learning_rate:g}."
    )

"""The one training loop."""

import math
from contextlib import closing
from typing import Any

import numpy as np

from .._core.blas import single_blas_thread
from .._core.parallel import progress_bar
from .arrays import replicate
from .batches import Examples, forward_passes
from .losses import Loss
from .network import Network
from .optimizer import AdamW, schedule
from .plan import Settings, Training
from .steps import Stepper

# An epoch whose loss is this many times the first batch's, or than 1, has diverged.
_EXPLOSION = 100
# On small data an epoch is a few noisy steps, so patience lasts at least this many steps.
_LEAST_PATIENCE = 200


def train(training: Training, optimizer: AdamW | None = None) -> tuple[list[float], list[float]]:
    """Give the network new weights. Return each epoch's mean loss in training and validation."""
    network, loss, examples, settings, rng, validation = training
    per_epoch = examples.count_batches(settings.batch_size)
    n_steps, step = settings.n_epochs * per_epoch, 0
    curve, validation_curve, best, ceiling = [], [], None, 0.0
    # Once validation has stalled: the steps over which the rate falls to zero ahead of schedule.
    settling: range | None = None

    def next_rate(step: int) -> float:
        bar.update()
        rate = settings.learning_rate * schedule((step + 0.5) / n_steps)
        return rate * ((settling.stop - step) / len(settling)) if settling else rate

    with (
        closing(_stepper(training, optimizer)) as stepper,
        progress_bar(n_steps, settings.description, settings.verbose) as bar,
        single_blas_thread(),
        np.errstate(over="ignore", invalid="ignore"),
    ):
        for epoch in range(settings.n_epochs):
            total, n_targets = 0.0, 0
            batches = examples.shuffled(settings.batch_size, rng, epoch / settings.n_epochs)
            for value, count in stepper.epoch(batches, map(next_rate, range(step, n_steps))):
                if not math.isfinite(value):
                    raise _diverged(epoch, value, settings)
                ceiling = ceiling or _EXPLOSION * max(abs(value), 1)
                total, n_targets, step = total + value * count, n_targets + count, step + 1
            curve.append(mean := total / n_targets)
            finite = all(np.isfinite(each.value).all() for each in network.parameters.values())
            if not finite or mean > ceiling:
                raise _diverged(epoch, mean, settings)
            if validation is None:
                bar.set_postfix(loss=mean)
                continue
            validation_curve.append(evaluate(stepper.network, loss, validation))
            bar.set_postfix(loss=mean, validation=validation_curve[-1])
            if settings.patience is None:
                continue
            stalled = epoch - np.argmin(validation_curve)
            if stalled == 0:
                best = network.weights()
            if settling and step >= settling.stop:
                break
            if not settling and stalled >= max(settings.patience, _LEAST_PATIENCE / per_epoch):
                settling = range(step, step + settings.patience * per_epoch)
    if best is not None:
        network.load(best)
    return curve, validation_curve


def evaluate(network: Network, loss: Loss, examples: Examples) -> float:
    """The mean loss, with no dropout and no penalty."""
    loss, total = replicate(loss), 0.0
    for outputs, batch in forward_passes(network, examples):
        total += loss(outputs, batch)[0] * len(batch.index)
    return total / examples.n_targets


def _stepper(training: Training, optimizer: AdamW | None) -> Any:
    if training.settings.device is None:
        optimizer = optimizer or AdamW(training.network, training.settings.weight_decay)
        return Stepper(training, optimizer)
    from .torch_steps import TorchStepper  # PyTorch is an extra

    return TorchStepper(training)


def _diverged(epoch: int, loss: float, settings: Settings) -> ValueError:
    return ValueError(
        f"Training diverged in epoch {epoch + 1}: the loss reached {loss:.3g}. Lower "
        f"learning_rate_init, which is {settings.learning_rate:g}."
    )

"""What a training run consists of."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .batches import Examples
from .losses import Loss
from .network import Network


@dataclass(frozen=True)
class Settings:
    """How to train. ``patience`` is None to run every epoch and keep the last.

    Each batch is cut into ``n_shards`` parts, which ``n_jobs`` threads share among them. Only the
    first of these two has an effect on the result. A ``device`` takes batches whole.
    """

    n_epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    patience: int | None = None
    max_gradient_norm: float | None = None
    n_shards: int = 1
    n_jobs: int | None = None
    device: Any = None
    verbose: int = 0
    description: str = "training"


class Training(NamedTuple):
    """All that ``train`` needs."""

    network: Network
    loss: Loss
    examples: Examples
    settings: Settings
    rng: np.random.Generator
    validation: Examples | None = None

    def stage(self, epochs: float, learning_rate: float = 1.0, **changes: Any) -> "Training":
        """The same with these shares of the epochs and of the rate, and any other changes."""
        settings = replace(
            self.settings,
            n_epochs=max(round(epochs * self.settings.n_epochs), 1),
            learning_rate=learning_rate * self.settings.learning_rate,
        )
        return self._replace(settings=settings, **changes)

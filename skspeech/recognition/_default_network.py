"""The acoustic model that a recogniser makes for itself, sized from the data."""

import math
from typing import Any

import numpy as np

_REFERENCE_FRAMES = 250_000
_LEAST_STEPS = 250
_LEARNING_RATE = 0.003
# Weight decay times learning rate times steps. Speakers are few, so much decay generalises best.
_FORGETTING = 7.0


def network_parameters(n_frames: int, *, is_last_pass: bool = True) -> dict[str, Any]:
    """For ``FrameMLPClassifier``: five time-delay layers that see 0.29 s at 100 frames a second.

    An earlier pass serves only to realign and to tune, and is short.
    """
    size = n_frames / _REFERENCE_FRAMES
    width = int(np.clip(32 * round(6 * size**0.14), 64, 640))
    epochs = int(np.clip(round(6 * size**-0.25), 2, 10))
    batch_size = 512 if size > 4 else 256 if size > 0.2 else 128
    epochs = max(epochs, math.ceil(_LEAST_STEPS * min(1, batch_size / n_frames)))
    epochs = epochs if is_last_pass else max(1, epochs // 3)
    decay = _FORGETTING * batch_size / (_LEARNING_RATE * epochs * n_frames)
    return {
        "hidden_layer_sizes": (width,) * 5,
        "context": (5, 3, 3, 3, 3),
        "dilation": (1, 3, 3, 3, 3),
        "dropout": 0.15 if size < 2 else 0.1,
        "weight_decay": round(min(decay, 0.5), 4),
        "learning_rate_init": _LEARNING_RATE,
        "batch_size": batch_size,
        "max_iter": epochs,
    }

"""A Gaussian prior for each layer's weights, set by MacKay's evidence rule."""

import numpy as np

from .._core.types import Array
from .optimizer import AdamW

_MAX_PRECISION = 1e6


def update_priors(optimizer: AdamW, n_targets: int, batch_size: float) -> Array:
    """Set each layer's precision to its number of well-determined weights over their squared norm.

    The curvature is diagonal and costs nothing: near a minimum, Adam's mean squared gradient is
    one target's Fisher information over the batch size.
    """
    precisions = []
    for index, parameter in enumerate(optimizer.parameters):
        if parameter.kind != "coef":
            continue
        norm = max(float(np.vdot(parameter.value, parameter.value)), 1e-30)
        precision = optimizer.penalties[index] * n_targets or parameter.value.size / norm
        curvature = optimizer.mean_square_gradient(index) * (n_targets * batch_size)
        determined = float(np.sum(curvature / (curvature + precision)))
        precisions.append(min(determined / norm, _MAX_PRECISION))
        optimizer.penalties[index] = precisions[-1] / n_targets
    return np.array(precisions)

"""Intrator's hybrid of back-propagation and BCM learning."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._core.base import stores_parameters
from .._core.params import check_number
from .._core.types import Floats
from .._engine.architecture import check_sizes
from .._engine.arrays import Runs
from .._engine.estimator import FrameNetworkClassifier
from .._engine.layers import Dense, Dropout, Layer
from ._indices import bcm, modification, moments, saturate


@stores_parameters
class BCMClassifier(FrameNetworkClassifier):
    """Back-propagation with the BCM risk as a penalty on the first hidden layer.

    The loss is the cross-entropy plus ``penalty`` times the hidden units' mean risk,
    ``E[c**2]**2 / 4 - E[c**3] / 3`` over each batch. So besides serving the labels, each unit
    is drawn to a projection in which a cluster stands apart. The units are rectifiers, and ``c``
    is their activity saturated at ``ceiling``. The input needs no scaling.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int, default=(64,)
        Units in each hidden layer.
    penalty : float, default=0.05
        The weight of the risk. 0 is plain back-propagation.
    ceiling : float, default=6.0
        Where ``c`` levels off. The risk is least for a unit that fires on a share
        ``2 / (3 * ceiling)`` of the data.
    weight_decay : float, default=0.3
        AdamW's decoupled weight decay. With far more features than rows, try 5.
    batch_size : int or "auto", default="auto"
        Rows or frames in each step, over which the threshold ``E[c**2]`` is taken. "auto" is
        256, or fewer on small data.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_ : list of float
        The mean loss in each epoch. The first includes the penalty, so it may be negative; the
        second does not, and is empty without validation data.

    References
    ----------
    N. Intrator and G. Tajchman, "Supervised and unsupervised feature extraction from a cochlear
    model for speech recognition", IEEE Workshop on Neural Networks for Signal Processing, 1991.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skspeech import BCMClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> net = BCMClassifier(8, random_state=0).fit(X[::2], y[::2])
    >>> net.score(X[1::2], y[1::2]) > 0.9
    True
    >>> net.layer_activations(X)[0].shape
    (178, 8)
    """

    hidden_layer_sizes: Any = (64,)
    _: KW_ONLY
    penalty: float = 0.05
    ceiling: float = 6.0
    dropout: float = 0.2
    weight_decay: float = 0.3
    learning_rate_init: float = 0.005

    def _layers(self) -> dict[str, Layer]:
        strength = check_number("penalty", self.penalty, at_least=0)
        ceiling = check_number("ceiling", self.ceiling, above=0)
        rate = check_number("dropout", self.dropout, at_least=0, below=1)
        layers: dict[str, Layer] = {}
        for depth, size in enumerate(check_sizes(self.hidden_layer_sizes, at_least=1), start=1):
            layers[f"hidden{depth}"] = Dense(size, "relu")
            if strength and depth == 1:
                layers["risk"] = BCMRisk(strength, ceiling)
            layers[f"dropout{depth}"] = Dropout(rate)
        return {**layers, "output": Dense(len(self.classes_))}


class BCMRisk(Layer):
    """Adds the units' mean risk over a batch to the loss, and passes their activity on."""

    def __init__(self, strength: float, ceiling: float) -> None:
        super().__init__()
        self.strength, self.ceiling = strength, ceiling

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        if rng is not None:
            response = saturate(runs.values.T, self.ceiling)
            index, by_moments = bcm(moments(response))
            self.penalty = -self.strength * float(index.mean())
            self._gradient = modification(response, by_moments * (-self.strength / response.size))
            self._gradient *= 1 - np.square(response / self.ceiling)
        return runs

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        gradient += self._gradient.T
        return gradient

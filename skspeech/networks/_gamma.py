"""The frame classifier with a gamma-filter memory."""

from .._core.base import SequenceInputMixin
from .._engine.layers import Layer
from .._engine.network import Network
from .._engine.time_layers import GammaMemory, TimeDelay, Windows
from ._frame_mlp import FrameMLPClassifier

# The filter reads this many frames for each tap, which bounds the depth that it can learn.
_FRAMES_PER_TAP = 4


class GammaMLPClassifier(SequenceInputMixin, FrameMLPClassifier):
    """A frame perceptron whose window on the past stretches by learning.

    The first layer reads the taps of a gamma filter (Principe, de Vries and de Oliveira) in place
    of single frames. At a rate of 1 the taps are the window of :class:`FrameMLPClassifier`. At a
    lower rate, tap ``k`` averages frames that lie about ``k / rate`` behind the newest, up to
    ``4 * context`` in all. The rate is trained with the weights.

    Parameters
    ----------
    context : int or tuple of int, default=11
        Taps of the filter, of which the newest is ``(context - 1) // 2`` frames ahead.
    hidden_layer_sizes, dilation, activation, dropout, weight_decay, learning_rate_init
        As in :class:`FrameMLPClassifier`.
    batch_size, max_iter, early_stopping, validation_fraction, n_iter_no_change, class_weight
        As in :class:`FrameMLPClassifier`.
    warm_start, random_state, verbose
        As in :class:`FrameMLPClassifier`.

    Attributes
    ----------
    depth_ : float
        The mean age in frames of what the deepest tap holds, counted from the newest tap.
    coefs_, intercepts_ : list of ndarray
        Each layer's weights and biases. The first of ``intercepts_`` sets the rate.
    classes_, label_unit_, mean_, scale_, loss_curve_, validation_loss_curve_, n_iter_
        As in :class:`FrameMLPClassifier`.
    n_features_in_ : int
        Features per frame.

    Examples
    --------
    The label is the sign that a slow signal had four frames before, beyond a window of three.

    >>> import numpy as np
    >>> from skspeech import GammaMLPClassifier
    >>> frames = np.random.default_rng(0).normal(size=(20, 50, 1)).repeat(3, axis=1)
    >>> labels = list(np.roll(frames[:, :, 0] > 0, 4, axis=1))
    >>> net = GammaMLPClassifier((8,), context=3, learning_rate_init=0.02, max_iter=10)
    >>> net.set_params(random_state=0).fit(frames, labels).depth_ > 4
    True
    """

    def _layers(self) -> list[Layer]:
        first, *rest = super()._layers()
        assert isinstance(first, TimeDelay)
        taps, dilation = first.windows.taps, first.windows.dilation
        span = _FRAMES_PER_TAP * taps
        windows = Windows(span, dilation, ahead=(taps - 1) // 2)
        return [windows, GammaMemory(taps, span), TimeDelay(first.n_units, first.activation), *rest]

    def _keep(self, network: Network) -> None:
        super()._keep(network)
        windows, memory = network.layers[:2]
        assert isinstance(windows, Windows) and isinstance(memory, GammaMemory)
        ages = range((memory.span - 1) * windows.dilation, -1, -windows.dilation)
        self.depth_ = float(memory.responses()[0][0] @ ages)

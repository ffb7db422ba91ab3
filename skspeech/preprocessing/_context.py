"""Steps that give each frame something of its neighbours: derivatives, or a window."""

from dataclasses import KW_ONLY
from functools import lru_cache

import numpy as np
from scipy.ndimage import correlate1d

from .._core.base import stores_parameters
from .._core.params import check_integer
from .._core.types import Array, Floats
from ._base import FrameStep


@stores_parameters
class Deltas(FrameStep):
    """Append each feature's slope and curvature over time.

    The slope is that of the least-squares line through ``2 * window + 1`` frames, in units
    per frame. Higher orders repeat the filter, and the first and last frame stand in for those
    beyond the utterance, as in Kaldi's ``add-deltas``. The new features' names begin with
    ``delta_``, ``delta2_``, ...

    Parameters
    ----------
    order : int, default=2
        The highest derivative, up to 5. The output has ``(order + 1) * n_features`` columns.
    window : int, default=2
        Frames on each side, up to 100.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import Deltas
    >>> ramp = 3.0 * np.arange(9).reshape(-1, 1)
    >>> Deltas(order=1).fit_transform([ramp])[0][4]
    array([12.,  3.], dtype=float32)
    """

    order: int = 2
    _: KW_ONLY
    window: int = 2

    def _names(self, names: Array) -> Array:
        prefixes = ["", "delta_", *(f"delta{order}_" for order in range(2, self.order + 1))]
        return np.concatenate([prefix + names for prefix in prefixes[: self.order + 1]])

    def _check_parameters(self) -> None:
        check_integer("order", self.order, at_least=0, at_most=5)
        check_integer("window", self.window, at_least=1, at_most=100)

    def _transform_utterance(self, frames: Floats) -> Array:
        filters = _derivative_filters(self.order, self.window)
        derivatives = (correlate1d(frames, taps, axis=0, mode="nearest") for taps in filters)
        return np.concatenate([frames, *derivatives], axis=1)


@lru_cache(maxsize=8)
def _derivative_filters(order: int, window: int) -> list[Array]:
    lags = np.arange(-window, window + 1)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], lags / np.sum(lags**2)))
    return filters[1:]


@stores_parameters
class FrameStacker(FrameStep):
    """Replace each frame by itself and its neighbours, side by side.

    The first and last frame stand in for those beyond the utterance. The networks gather
    their own context without storing it, so they need no ``FrameStacker``. Features are named
    with their frame's offset: ``x0_t-1``, ``x0``, ``x0_t+1``.

    Parameters
    ----------
    context : int, default=9
        Frames in the window, up to 1001; the output has ``context * n_features`` columns,
        earliest frame first. An even window reaches one frame further into the past.
    dilation : int, default=1
        The distance between the window's frames, up to 1000.

    Examples
    --------
    >>> from skspeech import FrameStacker
    >>> FrameStacker(3).fit_transform([[[1.0], [2.0], [3.0]]])[0]
    array([[1., 1., 2.],
           [1., 2., 3.],
           [2., 3., 3.]], dtype=float32)
    """

    context: int = 9
    _: KW_ONLY
    dilation: int = 1

    def _names(self, names: Array) -> Array:
        return np.concatenate([names + (f"_t{lag:+d}" if lag else "") for lag in self._offsets()])

    def _check_parameters(self) -> None:
        check_integer("context", self.context, at_least=1, at_most=1001)
        check_integer("dilation", self.dilation, at_least=1, at_most=1000)

    def _offsets(self) -> Array:
        return (np.arange(self.context) - self.context // 2) * self.dilation

    def _transform_utterance(self, frames: Floats) -> Array:
        window = np.arange(len(frames))[:, None] + self._offsets()
        return frames.take(window, axis=0, mode="clip").reshape(len(frames), -1)

"""Time derivatives of features."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy.ndimage import correlate1d

from .._core.base import input_feature_names
from .._core.docstrings import NAMES_IN, NAMES_OUT, documented
from .._core.params import check_integer
from .._core.types import Array, Floats
from ._base import FrameStep


class Deltas(FrameStep):
    """Append each feature's slope and curvature over time.

    The slope is that of the least-squares line through ``2 * window + 1`` frames, in units
    per frame. Higher orders repeat the filter, and the first and last frame stand in for those
    beyond the utterance, as in Kaldi's ``add-deltas``.

    Parameters
    ----------
    order : int, default=2
        The highest derivative, up to 5. The output has ``(order + 1) * n_features`` columns.
    window : int, default=2
        Frames on each side, up to 100.

    Attributes
    ----------
    n_features_in_ : int
        Features per input frame.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import Deltas
    >>> ramp = 3.0 * np.arange(9).reshape(-1, 1)
    >>> Deltas(order=1).fit_transform([ramp])[0][4]
    array([12.,  3.], dtype=float32)
    """

    def __init__(self, order: int = 2, *, window: int = 2) -> None:
        self.order = order
        self.window = window

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output: the input's names, then each with ``delta_``, ``delta2_``, ..."""
        names, highest = input_feature_names(self, input_features), self._as_fitted().order
        prefixes = ["", "delta_", *(f"delta{order}_" for order in range(2, highest + 1))]
        return np.concatenate([prefix + names for prefix in prefixes[: highest + 1]])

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

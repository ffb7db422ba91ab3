"""Context windows as wide frames."""

from collections.abc import Iterable

import numpy as np

from .._core.base import input_feature_names
from .._core.docstrings import NAMES_IN, NAMES_OUT, documented
from .._core.params import check_integer
from .._core.types import Array, Floats
from ._base import FrameStep


class FrameStacker(FrameStep):
    """Replace each frame by itself and its neighbours, side by side.

    The first and last frame stand in for those beyond the utterance. The networks gather
    their own context without storing it, so they need no ``FrameStacker``.

    Parameters
    ----------
    context : int, default=9
        Frames in the window, up to 1001; the output has ``context * n_features`` columns,
        earliest frame first. An even window reaches one frame further into the past.
    dilation : int, default=1
        The distance between the window's frames, up to 1000.

    Attributes
    ----------
    n_features_in_ : int
        Features per input frame.

    Examples
    --------
    >>> from skspeech import FrameStacker
    >>> FrameStacker(3).fit_transform([[[1.0], [2.0], [3.0]]])[0]
    array([[1., 1., 2.],
           [1., 2., 3.],
           [2., 3., 3.]], dtype=float32)
    """

    def __init__(self, context: int = 9, *, dilation: int = 1) -> None:
        self.context = context
        self.dilation = dilation

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output by feature and frame offset: ``x0_t-1``, ``x0``, ``x0_t+1``."""
        names, lags = input_feature_names(self, input_features), self._as_fitted()._offsets()
        return np.concatenate([names + (f"_t{lag:+d}" if lag else "") for lag in lags])

    def _check_parameters(self) -> None:
        check_integer("context", self.context, at_least=1, at_most=1001)
        check_integer("dilation", self.dilation, at_least=1, at_most=1000)

    def _offsets(self) -> Array:
        return (np.arange(self.context) - self.context // 2) * self.dilation

    def _transform_utterance(self, frames: Floats) -> Array:
        window = np.arange(len(frames))[:, None] + self._offsets()
        return frames.take(window, axis=0, mode="clip").reshape(len(frames), -1)

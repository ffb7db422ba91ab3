"""What the steps from frames to frames share."""

from collections.abc import Iterable
from typing import Any, Self

from .._core.base import SequenceTransformer, unchanged_on_error
from .._core.docstrings import FITTED, FRAMES, NAMES_IN, NAMES_OUT, NEW_FRAMES, NO_Y, documented
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import check_frames


class FrameStep(SequenceTransformer):
    """A step that learns little but the width of its input.

    Attributes
    ----------
    n_features_in_ : int
        Features per input frame.
    """

    n_features_in_: int

    @documented(FRAMES, NO_Y, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Check and settle the parameters, and record the number of features."""
        with unchanged_on_error(self):
            self._fit_frames(check_frames(self, X, reset=True))
            self._check_parameters()
            self._record_parameters()
        return self

    @documented(FRAMES, returns=NEW_FRAMES)
    def transform(self, X: Utterances) -> Sequences:
        """Transform each utterance."""
        fitted = self._as_fitted()
        fitted._check_parameters()
        return fitted._transform_frames(check_frames(self, X, reset=False))

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output's features."""
        return self._as_fitted()._names(self._input_names(input_features))

    def _names(self, names: Array) -> Array:
        return names

    def _fit_frames(self, frames: Sequences) -> None:
        """Settle any parameter that is "auto"."""

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _transform_frames(self, frames: Sequences) -> Sequences:
        items = [self._transform_utterance(item) for item in frames]
        # A step that adds no column, as ``Deltas(0)``, leaves the frames as they are.
        is_unchanged = items[0].shape == frames[0].shape
        return frames.with_items(items, bands=frames.bands and is_unchanged)

    def _transform_utterance(self, frames: Floats) -> Array:
        raise NotImplementedError

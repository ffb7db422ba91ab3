"""What the steps from frames to frames share."""

from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from .._core.base import SequenceTransformer
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import check_frames


class FrameStep(SequenceTransformer):
    """A step that learns only the width of its input."""

    n_features_in_: int

    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Check the parameters and record the number of features.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted step.
        """
        check_frames(self, X, reset=True)
        self._check_parameters()
        return self

    def transform(self, X: Utterances) -> Sequences:
        """Transform each utterance.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        Sequences
            Utterances of shape (n_frames, n_features_out).
        """
        check_is_fitted(self)
        self._check_parameters()
        return self._transform_frames(check_frames(self, X, reset=False))

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _transform_frames(self, frames: Sequences) -> Sequences:
        return frames.with_items(map(self._transform_utterance, frames))

    def _transform_utterance(self, frames: Floats) -> Array:
        raise NotImplementedError

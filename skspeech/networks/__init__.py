"""Neural networks on tables, frames and utterances."""

from ._frame_mlp import FrameMLPClassifier

__all__ = ["FrameMLPClassifier"]

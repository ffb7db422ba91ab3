"""Scoring transcripts, frame labels and verification."""

from ._frames import frame_accuracy
from ._report import WordErrorReport, word_error_report
from ._verification import equal_error_rate
from ._word_errors import character_error_rate, wer_scorer, word_error_rate

__all__ = [
    "WordErrorReport",
    "character_error_rate",
    "equal_error_rate",
    "frame_accuracy",
    "wer_scorer",
    "word_error_rate",
    "word_error_report",
]

"""Scoring frame labels."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def frame_accuracy(y_true: Iterable[Any], y_pred: Iterable[Any]) -> float:
    """The share of frames labelled correctly, pooled over utterances.

    Parameters
    ----------
    y_true : list of arrays of shape (n_frames,)
        The right labels: one array per utterance.
    y_pred : list of arrays of shape (n_frames,)
        The predicted labels.

    Returns
    -------
    float
        Between 0 and 1. A long utterance counts for more than a short one.

    Examples
    --------
    >>> from skspeech.metrics import frame_accuracy
    >>> frame_accuracy([["s", "s", "iy"], ["sil"]], [["s", "iy", "iy"], ["sil"]])
    0.75
    """
    y_true, y_pred = list(y_true), list(y_pred)
    if len(y_true) != len(y_pred):
        raise ValueError(f"y_true has {len(y_true)} utterances, but y_pred has {len(y_pred)}.")
    n_right = n_frames = 0
    for index, pair in enumerate(zip(y_true, y_pred, strict=True)):
        right, predicted = map(np.asarray, pair)
        if right.ndim != 1 or right.shape != predicted.shape:
            raise ValueError(
                f"Utterance {index} has labels of shape {right.shape} in y_true and "
                f"{predicted.shape} in y_pred. Both must hold one label per frame; for one "
                "label per utterance, use sklearn.metrics.accuracy_score."
            )
        if right.size and isinstance(right[0], str) != isinstance(predicted[0], str):
            raise ValueError(
                f"Utterance {index} has the label {right[0]!r} in y_true and {predicted[0]!r} "
                "in y_pred. Use strings in both, or numbers in both."
            )
        n_right += int(np.count_nonzero(right == predicted))
        n_frames += len(right)
    if not n_frames:
        raise ValueError("y_true is empty: at least 1 frame is needed.")
    return n_right / n_frames

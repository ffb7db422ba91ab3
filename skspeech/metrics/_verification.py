"""Scoring the verification of speakers."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_curve


def equal_error_rate(y_true: Any, y_score: Any, *, pos_label: Any = None) -> float:
    """The share of impostors accepted, at the threshold that rejects that share of true claims.

    Where no threshold makes the two equal, the ROC curve is interpolated linearly.

    Parameters
    ----------
    y_true : array-like of shape (n_trials,)
        Whether each claim is true.
    y_score : array-like of shape (n_trials,)
        Greater for a likelier claim, such as the cosine of two embeddings.
    pos_label : int, bool or str, optional
        The label of a true claim, if it is not 1 or True.

    Returns
    -------
    float
        0 is perfect and 0.5 is chance.

    Examples
    --------
    >>> from skspeech.metrics import equal_error_rate
    >>> equal_error_rate([1, 1, 1, 1, 0, 0, 0, 0], [0.9, 0.8, 0.7, 0.3, 0.6, 0.2, 0.1, 0.0])
    0.25
    """
    labels = np.unique(y_true).tolist()
    if len(labels) != 2 or pos_label not in (None, *labels):
        raise ValueError(
            "y_true must hold both true and false claims, as True and False or as pos_label and "
            f"one other label; it holds {labels[:5]}."
        )
    accepted, hits, _ = roc_curve(y_true, y_score, pos_label=pos_label)
    return float(np.interp(1, accepted + hits, accepted))

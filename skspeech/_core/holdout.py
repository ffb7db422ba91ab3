"""The one internal validation split."""

import numpy as np
from sklearn.utils import check_random_state

from .sequences import Sequences
from .types import Array, Seed

# With fewer, one held-out speaker is too much of the data and too narrow a sample.
_MIN_SPEAKERS = 3
# A speaker with more of the utterances than this is needed for training.
_DOMINANT_SHARE = 0.4


def hold_out(utterances: Sequences, fraction: float, random_state: Seed) -> Array:
    """Mask about ``fraction`` of the utterances as held out, never all of them.

    Whole speakers are held out where they are known; else whole ids, so that augmented copies
    stay with their source. With a single utterance or id, none is.
    """
    groups = np.arange(len(utterances)) if utterances.ids is None else utterances.ids
    if utterances.speakers is not None and len(set(utterances.speakers)) >= _MIN_SPEAKERS:
        groups = utterances.speakers
    _, group_of, sizes = np.unique(groups.astype(str), return_inverse=True, return_counts=True)
    order = check_random_state(random_state).permutation(len(sizes))
    if len(order) == 1:
        return np.zeros(len(utterances), dtype=bool)
    is_modest = sizes[order] <= max(_DOMINANT_SHARE, fraction) * len(utterances)
    order = order[is_modest][: len(sizes) - 1] if is_modest.any() else np.argsort(sizes)[:1]
    shortfall = np.abs(np.cumsum(sizes[order]) - fraction * len(utterances))
    return np.isin(group_of, order[: np.argmin(shortfall) + 1])

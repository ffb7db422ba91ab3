"""The one internal validation split."""

import numpy as np
from sklearn.utils import check_random_state

from .sequences import Sequences
from .types import Array, Seed
from .validation import Rows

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


def hold_out_samples(rows: Rows, fraction: float, random_state: Seed) -> Array:
    """The same for a learner of tables or frames: a table's rows are independent."""
    if rows.sequences is not None:
        return hold_out(rows.sequences, fraction, random_state)
    count = min(max(round(fraction * rows.n_samples), 1), rows.n_samples - 1)
    return check_random_state(random_state).permutation(rows.n_samples) < count

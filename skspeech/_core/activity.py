"""Reading ``Sequences.activity``: where the speech, other sounds, pauses and drop-outs are."""

from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from .params import check_choice, check_number
from .sequences import Sequences
from .types import Array, Floats

# Thresholds on the activity, which is the probability of speech, or 0 in a pause.
SPEECH, ANY_SOUND = 0.5, 1e-6
# What runs on from speech is part of it while it stays above this.
FAINT = 0.1
# Nearly every word reaches this, and few of the barks that pass for speech.
_CLEAR = 0.95
# Frames per second, where the container does not say.
DEFAULT_FRAME_RATE = 100.0

# In seconds. A shorter gap, such as the closure of a stop, is part of the sound.
_SHORTEST_PAUSE = 0.3
_LONGEST_DROPOUT = 0.12
# About how far an abrupt change reaches into the windows and deltas of other frames.
_SPREAD = 0.03
# A typical recording of speech alone has less of other sounds; a few faint chirps are more.
_STRAY_SOUND = 0.06
# With fewer frames of sound than this, every frame counts in statistics.
_LEAST_SOUND = 10


def rate_of(frames: Sequences) -> float:
    return frames.rate or DEFAULT_FRAME_RATE


def settle_margin(margin: Any, frames: Sequences, for_speech: float) -> tuple[float | None, float]:
    """Check the parameter of this name, and return it with the least activity that counts.

    "auto" leaves frames out only in a corpus of speech. In other sounds, what seems a pause may
    be the very thing to classify, such as rain.
    """
    if isinstance(margin, str):
        check_choice("margin", margin, ("auto",))
        n_spoken = sum(activity.max() >= SPEECH for activity in frames.activity or ())
        return (for_speech if n_spoken > len(frames) / 2 else None), SPEECH
    margin = check_number("margin (seconds)", margin, at_least=0, at_most=1e6, if_none=None)
    return margin, ANY_SOUND


def has_other_sounds(frames: Sequences) -> bool:
    """Whether sounds apart from speech are the rule, as when a spoken tag names each bird call."""
    rate = rate_of(frames)
    sample = (frames.activity or ())[:: len(frames) // 200 + 1]
    counts = [np.count_nonzero(each[~widened(each >= FAINT, 0.1 * rate)]) for each in sample]
    return bool(counts and np.median(counts) > _STRAY_SOUND * rate)


def without_pauses(frames: Sequences, index: int, margin: float | None, threshold: float) -> Floats:
    """An utterance's frames near its surest speech; failing that near any sound; or else all."""
    values = frames[index]
    if frames.activity is None or margin is None:
        return values
    activity, rate = frames.activity[index], rate_of(frames)
    peak, levels = activity.max(), (_CLEAR, SPEECH) if threshold >= SPEECH else ()
    threshold = next((level for level in levels if level <= peak), ANY_SOUND)
    reach, kept = round(margin * rate), np.zeros(len(values), bool)
    for start, stop in stretches(activity, threshold, max(_SHORTEST_PAUSE * rate, 2 * reach)):
        kept[max(0, start - reach) : stop + reach] = True
    if not activity.all():
        values = bridged(values, activity, rate)
        kept &= ~digital_silence(values, rate) | (activity > 0)
    return values[kept] if kept.any() else values


def sound_of(
    frames: Sequences, indices: Any, margin: float | None, threshold: float
) -> list[Floats]:
    """The frames of these utterances that count in their statistics: no digital silence does."""
    # A speaker's recordings that are all pause must not count beside the others.
    heard = [i for i in indices if frames.activity is None or frames.activity[i].any()]
    chosen = indices if margin is None else heard or indices
    near = (without_pauses(frames, index, margin, threshold) for index in chosen)
    sound = [item[~digital_silence(item)] for item in near]
    if sum(map(len, sound)) < _LEAST_SOUND:
        return [frames[index] for index in indices]
    return [item for item in sound if len(item)]


def stretches(activity: Array, threshold: float, shortest_gap: float) -> list[tuple[int, int]]:
    """The first frame and the end of each stretch that reaches the threshold, with faint edges."""
    joined: list[tuple[int, int]] = []
    for start, stop in true_runs(activity >= min(threshold, FAINT)):
        if activity[start:stop].max() >= min(threshold, SPEECH):
            is_near = joined and start - joined[-1][1] < shortest_gap
            joined.append((joined.pop()[0] if is_near else start, stop))
    return [run for run in joined if activity[slice(*run)].max() >= threshold]


def digital_silence(values: Floats, rate: float = 0.0) -> Array:
    """Mask runs of three or more identical frames; given a rate, also where they spread to."""
    is_silent = np.zeros(len(values), bool)
    if not (values[2:, 0] == values[:-2, 0]).any():  # the usual case, and quick to see
        return is_silent
    repeats = (values[1:] == values[:-1]).all(axis=1)
    is_silent[1:-1] = repeats[1:] & repeats[:-1]
    return widened(is_silent, 1 + _SPREAD * rate)


def dropouts(activity: Array, rate: float) -> Array:
    """Mask the short holes that lost packets leave in speech, and the frames that they spoil.

    The detector's estimate changes smoothly, so it takes digital silence to bring it from speech
    to 0 in one frame. It never gives 1, which keeps the pauses of a user's own mask from counting.
    """
    is_lost, spread = np.zeros(len(activity), bool), round(_SPREAD * rate)
    for start, stop in true_runs(activity == 0):
        is_hole = start > 0 and stop < len(activity) and stop - start <= _LONGEST_DROPOUT * rate
        if is_hole and SPEECH <= max(activity[start - 1], activity[stop]) < 1:
            is_lost[max(0, start - spread) : stop + spread] = True
    return is_lost


def bridged(values: Floats, activity: Array, rate: float) -> Floats:
    """With straight lines across the drop-outs, which hold no evidence but would mislead."""
    is_lost = dropouts(activity, rate)
    if not is_lost.any() or is_lost.all():
        return values
    lost, kept, values = np.flatnonzero(is_lost), np.flatnonzero(~is_lost), values.copy()
    places = np.interp(lost, kept, np.arange(len(kept)))
    before, after = values[kept[places.astype(int)]], values[kept[np.ceil(places).astype(int)]]
    values[lost] = before + (places % 1)[:, None] * (after - before)
    return values


def widened(values: Array, n_frames: float) -> Array:
    """The largest value within so many frames of each."""
    return maximum_filter1d(values, 2 * round(n_frames) + 1)


def true_runs(mask: Array) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))

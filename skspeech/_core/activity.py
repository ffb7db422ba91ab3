"""What the steps that read ``Sequences.activity`` share."""

from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from .params import check_choice, check_number
from .sequences import Sequences
from .types import Array, Floats

# The least activity of speech. A pause has 0, and other sounds lie between.
SPEECH = 0.5

# In seconds. A shorter gap, such as the closure of a stop, is part of the sound; a shorter sound
# beside speech is a click.
_SHORTEST_PAUSE = 0.3
_LONGEST_CLICK = 0.15
# The weak beginning or end of a word may be heard as sound, but not as speech, for so long.
_WEAK_EDGE = 0.3
# Speech that stands well above the noise reaches this activity.
_CLEAR = 0.88
# Frames per second, where the container does not say.
DEFAULT_FRAME_RATE = 100.0


def settle_margin(margin: Any, frames: Sequences, for_speech: float) -> float | None:
    """Check the parameter of this name. "auto" leaves pauses out only in a corpus of speech.

    In other sounds, what seems a pause may be the very thing to classify, such as rain.
    """
    if isinstance(margin, str):
        check_choice("margin", margin, ("auto",))
        return for_speech if is_mostly_speech(frames) else None
    if margin is None:
        return None
    return check_number("margin (seconds)", margin, at_least=0, at_most=1e6)


def is_mostly_speech(frames: Sequences) -> bool:
    """Whether speech was found in most of these utterances."""
    found = sum(activity.max() >= SPEECH for activity in frames.activity or ())
    return bool(found > len(frames) / 2)


def without_pauses(frames: Sequences, index: int, margin: float | None) -> Floats:
    """An utterance's frames within ``margin`` seconds of its sound; all, if none is known."""
    item = frames[index]
    if frames.activity is None or margin is None:
        return item
    activity, rate = frames.activity[index], frames.rate or DEFAULT_FRAME_RATE
    spans = sound_spans(activity, rate, margin)
    if spans and activity.max() < _CLEAR:
        # In loud noise a word's weak ends are lost, so a short stretch at either end may be word.
        reach = _WEAK_EDGE * rate
        spans[0] = (0 if spans[0][0] < reach else spans[0][0]), spans[0][1]
        spans[-1] = spans[-1][0], (len(item) if len(item) - spans[-1][1] < reach else spans[-1][1])
    parts = [item[_short_of_silence(item, activity, *span)] for span in spans] or [item]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _short_of_silence(frames: Floats, activity: Floats, start: int, stop: int) -> slice:
    """A span less the digital silence in its margins: frames of pause that equal a neighbour."""

    def is_silent(at: int) -> bool:
        if activity[at]:
            return False
        near = [frame.tobytes() for frame in frames[max(0, at - 1) : at + 2]]
        return near.count(frames[at].tobytes()) > 1

    while is_silent(start):
        start += 1
    while is_silent(stop - 1):
        stop -= 1
    return slice(start, stop)


def sound_spans(activity: Array, rate: float, margin: float = 0.0) -> list[tuple[int, int]]:
    """The first frame and the end of each stretch of sound, widened by ``margin`` seconds."""
    runs = true_runs(activity > 0)
    if len(runs) > 1:
        has_speech = np.maximum.reduceat(activity, [start for start, _ in runs]) >= SPEECH
        if has_speech.any():
            runs = [
                (start, stop)
                for (start, stop), is_speech in zip(runs, has_speech, strict=True)
                if is_speech or stop - start > _LONGEST_CLICK * rate
            ]
    reach = round(margin * rate)
    runs = join_runs(runs, max(_SHORTEST_PAUSE * rate, 2 * reach))
    return [(max(0, start - reach), min(len(activity), stop + reach)) for start, stop in runs]


def speech_runs(
    activity: Array, rate: float, shortest_gap: float, *, other_sounds: bool
) -> list[tuple[int, int]]:
    """The first frame and the end of each stretch of speech, or of any sound."""
    if other_sounds:
        return join_runs(true_runs(activity > 0), shortest_gap)
    is_speech = activity >= SPEECH
    if not is_speech.any():
        return []
    is_near = maximum_filter1d(is_speech, 2 * round(_WEAK_EDGE * rate) + 1)
    runs = [run for run in true_runs(is_near & (activity > 0)) if is_speech[slice(*run)].any()]
    return join_runs(runs, shortest_gap)


def true_runs(mask: Array) -> list[tuple[int, int]]:
    """The start and stop of each run of True."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def join_runs(runs: list[tuple[int, int]], shortest_gap: float) -> list[tuple[int, int]]:
    """Join the runs that have less than ``shortest_gap`` between them."""
    joined = runs[:1]
    for start, stop in runs[1:]:
        if start - joined[-1][1] < shortest_gap:
            joined[-1] = joined[-1][0], stop
        else:
            joined.append((start, stop))
    return joined

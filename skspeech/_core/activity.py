"""What the steps that read ``Sequences.activity`` share."""

from typing import Any

import numpy as np

from .params import check_number
from .sequences import Sequences
from .types import Array, Floats

# The least activity of speech. A pause has 0, and other sounds lie between.
SPEECH = 0.5

# In seconds. A shorter gap, such as the closure of a stop, is part of the sound; a shorter sound
# beside speech is a click.
_SHORTEST_PAUSE = 0.3
_LONGEST_CLICK = 0.15
# Frames per second, where the container does not say.
_USUAL_RATE = 100


def check_margin(margin: Any) -> None:
    if margin is not None:
        check_number("margin (seconds)", margin, at_least=0, at_most=1e6)


def without_pauses(frames: Sequences, index: int, margin: float | None) -> Floats:
    """An utterance's frames within ``margin`` seconds of its sound; all, if none is known."""
    item = frames[index]
    if frames.activity is None or margin is None:
        return item
    spans = sound_spans(frames.activity[index], frames.rate or _USUAL_RATE, margin)
    if len(spans) > 1:
        return np.concatenate([item[start:stop] for start, stop in spans])
    return item[slice(*spans[0])] if spans else item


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

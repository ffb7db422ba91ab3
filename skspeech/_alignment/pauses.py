"""Which frames are likely to hold words, and which lie so deep in a pause that none can."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.activity import ANY_SOUND, SPEECH, bridged, digital_silence, rate_of, widened
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .units import Transcripts

# A pause is certain this far from any sound, in seconds.
MARGIN = 0.3
# Less than any word takes. With less speech than this, the estimate has missed some.
_SECONDS_PER_WORD = 0.06


def choose_speech_threshold(frames: Sequences, transcripts: Transcripts) -> float:
    """The strictest threshold that finds these words, which may be birdsong or tones."""
    if frames.activity is None:
        return ANY_SOUND
    needed = _frames_needed(frames, transcripts)
    for threshold in (SPEECH, ANY_SOUND):
        found = np.array([np.count_nonzero(each >= threshold) for each in frames.activity])
        if np.mean((found >= needed)[needed > 0]) >= 0.95:
            return threshold
    return 0.0


def mark_speech(
    frames: Sequences, threshold: float, transcripts: Transcripts | None = None
) -> Sequences:
    """Count as speech what reaches the threshold, and all where a transcript needs more speech."""
    if frames.activity is None:
        return frames
    marks = [each if threshold >= SPEECH else each >= threshold for each in frames.activity]
    if transcripts is not None:
        for index, needed in enumerate(_frames_needed(frames, transcripts)):
            if np.count_nonzero(marks[index] >= SPEECH) < needed:
                marks[index] = np.ones_like(marks[index])
    return Sequences(frames, activity=marks)


def speech_mask(marked: Sequences, index: int) -> Array:
    """Mask an utterance's frames of speech; without an estimate, all of them."""
    if marked.activity is None:
        return np.ones(len(marked[index]), dtype=bool)
    return marked.activity[index] >= SPEECH


def near_sound(values: Floats, activity: Array, rate: float) -> Array:
    """Mask the frames that are neither deep in a pause nor digital silence, which no state fits.

    Drop-outs must have been bridged, or they count as digital silence.
    """
    is_silent = digital_silence(values, rate) & (activity == 0)
    return widened(activity > 0, MARGIN * rate) & ~is_silent


def training_frames(marked: Sequences, index: int) -> Array | slice:
    """Those of an utterance to train on, which is a second of it if there is no sound."""
    if marked.activity is None:
        return slice(None)
    activity, rate = marked.activity[index], rate_of(marked)
    near = np.flatnonzero(near_sound(bridged(marked[index], activity, rate), activity, rate))
    if len(near) == 0:
        return slice(round(rate))
    # A slice shares the frames, which may be on disk, so it is worth a little more pause.
    return slice(near[0], near[-1] + 1) if len(near) > 0.9 * (near[-1] - near[0]) else near


def without_long_pauses(marked: Sequences) -> Sequences:
    """What to train on. Long pauses would cost time, and digital silence swamps variances."""
    if marked.activity is None:
        return marked
    return parts_of(marked, [training_frames(marked, index) for index in range(len(marked))])


def parts_of(marked: Sequences, parts: Sequence[Any]) -> Sequences:
    """These frames of each utterance, with their activity."""
    return marked.with_items(
        [values[part] for values, part in zip(marked, parts, strict=True)],
        activity=marked.activity and [a[p] for a, p in zip(marked.activity, parts, strict=True)],
        bands=marked.bands,
    )


def _frames_needed(frames: Sequences, transcripts: Transcripts) -> Array:
    return np.array([len(words) for words in transcripts]) * _SECONDS_PER_WORD * rate_of(frames)

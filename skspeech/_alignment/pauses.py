"""Which frames may hold words, from the front end's estimate of where the sound is."""

import numpy as np
from scipy.ndimage import maximum_filter1d

from .._core.activity import DEFAULT_FRAME_RATE, SPEECH
from .._core.sequences import Sequences
from .._core.types import Array
from .units import Transcripts

# Thresholds on ``Sequences.activity``, below that of speech.
ANY_SOUND, EVERY_FRAME = 1e-6, 0.0

# The estimate can miss a weak fricative or a closure, so words may reach this far beyond it.
_MARGIN_SECONDS = 0.3
# A shout can pass for another sound, so sound that runs on from speech is speech for this long.
_REACH_SECONDS = 1.0
# About how far an abrupt change reaches into the deltas of other frames.
_DELTA_SECONDS = 0.06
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
    return EVERY_FRAME


def mark_speech(
    frames: Sequences, threshold: float, transcripts: Transcripts | None = None
) -> Sequences:
    """The frames with an activity of 1 or 0: all 1 where a transcript needs more speech."""
    if frames.activity is None:
        return frames
    reach = _REACH_SECONDS * (frames.rate or DEFAULT_FRAME_RATE)
    marks = [_with_adjoining_sound(each, threshold, reach) for each in frames.activity]
    if transcripts is not None:
        for mark, needed in zip(marks, _frames_needed(frames, transcripts), strict=True):
            mark |= np.count_nonzero(mark) < needed
    return Sequences(frames, activity=marks)


def speech_mask(marked: Sequences, index: int) -> Array:
    """Mask an utterance's frames of speech; without an estimate, all of them."""
    if marked.activity is None:
        return np.ones(len(marked[index]), dtype=bool)
    return marked.activity[index] > 0


def near_speech(marked: Sequences, index: int) -> Array:
    """Mask the frames of an utterance that are not deep inside a pause."""
    values, speech = marked[index], speech_mask(marked, index)
    if speech.all():
        return speech
    rate = marked.rate or DEFAULT_FRAME_RATE
    near = _widened(speech, _MARGIN_SECONDS * rate)
    # The margin stops short of digital silence, which no model has a state for.
    margin = np.flatnonzero(near[1:] & ~speech[1:])
    repeats = np.zeros_like(speech)
    repeats[margin] = (values[margin] == values[margin + 1]).all(axis=1)
    return speech | (near & ~_widened(repeats, _DELTA_SECONDS * rate))


def training_frames(marked: Sequences, index: int) -> Array | slice:
    """Those of an utterance to train on, which is a second of it if there is no speech."""
    near = np.flatnonzero(near_speech(marked, index))
    if len(near) == 0:
        return slice(round(marked.rate or DEFAULT_FRAME_RATE))
    # A slice shares the frames, which may be on disk, so it is worth a little more pause.
    return slice(near[0], near[-1] + 1) if len(near) > 0.9 * (near[-1] - near[0]) else near


def without_long_pauses(marked: Sequences) -> Sequences:
    """What to train on. Long pauses would cost time, and digital silence swamps variances."""
    if marked.activity is None:
        return marked
    kept = [training_frames(marked, index) for index in range(len(marked))]
    return marked.with_items(
        [values[part] for values, part in zip(marked, kept, strict=True)],
        activity=[marks[part] for marks, part in zip(marked.activity, kept, strict=True)],
        bands=marked.bands,
    )


def _with_adjoining_sound(activity: Array, threshold: float, reach: float) -> Array:
    speech, is_doubtful = activity >= threshold, (activity > 0) & (activity < threshold)
    if not is_doubtful.any():
        return speech
    stretches = np.cumsum(activity == 0)
    has_speech = np.bincount(stretches, speech) > 0
    return speech | (is_doubtful & has_speech[stretches] & _widened(speech, reach))


def _widened(mask: Array, n_frames: float) -> Array:
    return maximum_filter1d(mask, 2 * round(n_frames) + 1)


def _frames_needed(frames: Sequences, transcripts: Transcripts) -> Array:
    rate = frames.rate or DEFAULT_FRAME_RATE
    return np.array([len(words) for words in transcripts]) * _SECONDS_PER_WORD * rate

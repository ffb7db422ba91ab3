"""Cutting long recordings at their pauses."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from .._core.activity import ANY_SOUND, SPEECH, stretches
from .._core.docstrings import documented
from .._core.params import check_flag, check_number
from .._core.spans import Span
from .._core.types import Floats, Utterances
from .._core.validation import check_audio
from .._core.waveforms import map_waveforms
from ..frontends._detector import design_detector

# The detector hears nothing above 7.6 kHz, so this rate loses nothing.
_RATE, _HOP = 16000, 160
_FRAME_RATE = _RATE / _HOP


@documented()
def find_speech(
    X: Utterances,
    *,
    min_pause: float = 0.3,
    margin: float = 0.1,
    max_duration: float | None = 30.0,
    other_sounds: bool = False,
    sample_rate: float | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> list[list[Span]]:
    """Find the stretches of each recording that hold speech.

    The estimate is the one that front ends hand on as ``Sequences.activity``. It needs no
    training and no threshold, and the recording's level does not matter.

    Parameters
    ----------
    X : Sequences, paths or waveforms
        The recordings, of any length and at any sample rates.
    min_pause : float, default=0.3
        The shortest pause, in seconds, that ends a stretch.
    margin : float, default=0.1
        Seconds that are added on each side of a stretch, up to the middle of the pause.
    max_duration : float or None, default=30.0
        A longer stretch is cut where speech is least likely, into pieces of at most so many
        seconds. None leaves it whole.
    other_sounds : bool, default=False
        Whether to include foreground sounds that are not speech, such as barks and tones.
    sample_rate : int, optional
        The rate of bare arrays, in Hz.

    Returns
    -------
    list of list of Span
        Each recording's stretches in order, with times in seconds from the start of that item
        of ``X``. The label is "speech", or "sound" for a stretch without any.
        ``AudioSegment(path, span.start, span.end)`` reads a stretch of a file.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.io import find_speech
    >>> one, other = make_spoken_digits(2).data
    >>> recording = np.concatenate([one, np.zeros(5 * 8000), other])
    >>> [stretches] = find_speech([recording], sample_rate=8000)
    >>> [(span.label, int(span.start)) for span in stretches]
    [('speech', 0), ('speech', 5)]
    """
    longest = check_number("max_duration (seconds)", max_duration, at_least=0.1, if_none=np.inf)
    find = partial(
        _stretches,
        shortest_gap=check_number("min_pause (seconds)", min_pause, at_least=0) * _FRAME_RATE,
        margin=round(check_number("margin (seconds)", margin, at_least=0, below=1e6) * _FRAME_RATE),
        longest=longest * _FRAME_RATE,
        other_sounds=check_flag("other_sounds", other_sounds),
    )
    return map_waveforms(
        find,
        check_audio(X),
        _RATE,
        bare_rate=sample_rate,
        n_jobs=n_jobs,
        verbose=verbose,
        description="find_speech",
        needs_whole_band=False,
    )


def _stretches(
    samples: Floats, *, shortest_gap: float, margin: int, longest: float, other_sounds: bool
) -> list[Span]:
    if len(samples) < _HOP:
        return []
    activity = design_detector(_RATE)(samples, _HOP)
    runs = stretches(activity, ANY_SOUND if other_sounds else SPEECH, shortest_gap)
    middles = [(one[1] + other[0]) // 2 for one, other in pairwise(runs)]
    limits = pairwise([0, *middles, len(activity)])
    # Resampling may have rounded the length up.
    duration = (len(samples) - 0.5) / _RATE
    return [
        Span(
            "sound" if other_sounds and activity[first:end].max() < SPEECH else "speech",
            first / _FRAME_RATE,
            min(end / _FRAME_RATE, duration),
        )
        for (start, stop), (low, high) in zip(runs, limits, strict=False)
        for first, end in _cut(
            activity, max(low, start - margin), min(high, stop + margin), longest
        )
    ]


def _cut(activity: Floats, start: int, stop: int, longest: float) -> Iterator[tuple[int, int]]:
    """Pieces of at most ``longest`` frames, none under a quarter of that."""
    while stop - start > longest:
        first, last = start + int(longest / 4), min(start + int(longest), stop - int(longest / 4))
        cut = first + int(activity[first:last].argmin())
        yield start, cut
        start = cut
    yield start, stop

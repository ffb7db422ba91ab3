"""Mean and variance normalisation."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.ndimage import binary_opening
from sklearn.base import OneToOneFeatureMixin

from .._core.activity import settle_margin, without_pauses
from .._core.params import check_choice, check_flag
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from ._base import FrameStep

# A spread this small beside the mean is float32 rounding, which scaling would blow up.
_ROUNDING = 1e-6
# In frames: the shortest run that counts as digital silence, and the least sound beside it.
_SHORTEST_SILENCE = 3
_LEAST_SOUND = 10


class CMVN(OneToOneFeatureMixin, FrameStep):
    """Give each feature zero mean and unit variance within an utterance or a speaker.

    This removes the microphone's and the room's colouring, and part of the speaker's. On
    single trimmed words an utterance's mean also says which word it is, so prefer
    ``per="speaker"`` or no normalisation there.

    Pauses would swamp the statistics, so these are taken from the frames in or near the sound
    that the front end found (``Sequences.activity``). Runs of three or more identical frames,
    which are digital silence, never count, as long as ten other frames remain.

    Parameters
    ----------
    per : {"utterance", "speaker"}, default="utterance"
        What the statistics are taken over. "speaker" pools the utterances passed in the same
        call that share ``Sequences.speakers``, so a result then depends on its batch.
    with_std : bool, default=True
        Whether to divide by the standard deviation. A constant feature becomes zero.
    margin : float, "auto" or None, default="auto"
        Seconds of pause on each side of a sound that count with it; None counts every pause.
        "auto" is 0.2 if most utterances in ``fit`` hold speech, and None for other sounds.

    Attributes
    ----------
    margin_ : float or None
        The margin in use.
    n_features_in_ : int
        Features per frame.

    Examples
    --------
    >>> from skspeech import CMVN, Sequences
    >>> frames = Sequences([[[1.0], [1.0]], [[5.0], [5.0]]], speakers=["a", "a"])
    >>> CMVN(per="speaker").fit_transform(frames)[1].ravel()
    array([1., 1.], dtype=float32)
    """

    def __init__(
        self, per: str = "utterance", *, with_std: bool = True, margin: float | str | None = "auto"
    ) -> None:
        self.per = per
        self.with_std = with_std
        self.margin = margin

    def _fit_frames(self, frames: Sequences) -> None:
        self.margin_ = settle_margin(self.margin, frames, for_speech=0.2)

    def _check_parameters(self) -> None:
        check_choice("per", self.per, ("utterance", "speaker"))
        check_flag("with_std", self.with_std)

    def _transform_frames(self, frames: Sequences) -> Sequences:
        results: dict[int, Array] = {}
        for group in self._groups(frames):
            results.update(zip(group, self._normalise(frames, group), strict=True))
        return frames.with_items((results[i] for i in range(len(frames))), bands=frames.bands)

    def _groups(self, frames: Sequences) -> Iterable[list[int]]:
        """The indices of the utterances that share statistics."""
        if self.per == "utterance":
            return ([index] for index in range(len(frames)))
        if frames.speakers is None:
            raise ValueError(
                'CMVN(per="speaker") needs speakers, and X has none. Pass '
                'Sequences(items, rate, speakers=...), or use per="utterance".'
            )
        members: dict[Any, list[int]] = defaultdict(list)
        for index, speaker in enumerate(frames.speakers.astype(str)):
            members[speaker].append(index)
        return members.values()

    def _normalise(self, frames: Sequences, indices: list[int]) -> list[Array]:
        group = [frames[index] for index in indices]
        # A speaker's recordings that are all pause must not count beside the others.
        heard = [i for i in indices if frames.activity is None or frames.activity[i].any()]
        sound = [
            _without_digital_silence(without_pauses(frames, index, self.margin_))
            for index in (indices if self.margin_ is None else heard or indices)
        ]
        if sum(map(len, sound)) < _LEAST_SOUND:
            sound = group
        count = sum(map(len, sound))
        mean = sum(item.sum(axis=0, dtype=np.float64) for item in sound) / count
        centred = [(item - mean).astype(np.float32) for item in group]
        if self.with_std:
            squares = sum(np.square(item - mean).sum(axis=0) for item in sound)
            spread = np.sqrt(squares / count)
            spread[spread <= _ROUNDING * np.abs(mean)] = np.inf
            for item in centred:
                item /= spread
        return centred


def _without_digital_silence(frames: Floats) -> Floats:
    repeats = (frames[1:] == frames[:-1]).all(axis=1)
    if not repeats.any():
        return frames
    in_run = binary_opening(repeats, np.ones(_SHORTEST_SILENCE - 1))
    return frames[~(np.r_[in_run, False] | np.r_[False, in_run])]

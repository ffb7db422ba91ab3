"""Mean and variance normalisation."""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY

import numpy as np

from .._core.activity import rate_of, settle_margin, sound_of
from .._core.base import stores_parameters
from .._core.params import check_choice, check_flag, check_number
from .._core.sequences import Sequences, speakers_of
from .._core.types import Array, Floats
from ._base import FrameStep

# A spread this small beside the mean is float32 rounding, which scaling would blow up.
_ROUNDING = 1e-6
# A mean that lies more standard deviations than this from those of training is another channel's.
_USUAL_OFFSET = 2


@stores_parameters
class CMVN(FrameStep):
    """Give each feature zero mean and unit variance within an utterance or a speaker.

    This removes the microphone's and the room's colouring, and part of the speaker's. On
    single trimmed words an utterance's mean also says which word it is, so prefer
    ``per="speaker"`` or no normalisation there.

    Pauses would swamp the statistics, so these are taken from the frames in or near the speech
    that the front end found (``Sequences.activity``). Runs of three or more identical frames,
    which are digital silence, never count, as long as ten other frames remain.

    Parameters
    ----------
    per : {"utterance", "speaker"}, default="utterance"
        What the statistics are taken over. "speaker" pools the utterances passed in the same
        call that share ``Sequences.speakers``, so a result then depends on its batch. Without
        speakers, each utterance counts as a speaker of its own.
    with_std : bool, default=True
        Whether to divide by the standard deviation. A constant feature becomes zero.
    margin : float, "auto" or None, default="auto"
        Seconds of pause on each side of a sound that count with it; None counts every pause.
        "auto" is 0.2 round the speech alone if most utterances in ``fit`` hold speech, and
        otherwise None.
    prior_duration : float, default=10.0
        With ``per="speaker"``, the seconds of speech that the training statistics count for
        beside a speaker's own, so that a single word is not normalised by itself. They count for
        less where a mean is far from those of training, as with another microphone. 0 uses the
        speaker's statistics alone.

    Attributes
    ----------
    margin_ : float or None
        The margin in use.
    speech_threshold_ : float
        The activity that a sound must reach to count, if any in its utterance does.
    mean_, var_, var_of_means_ : ndarray of shape (n_features,) or None
        The training speech's mean, its variance within a speaker, and the variance of its
        utterances' means. None with ``per="utterance"``.

    Examples
    --------
    >>> from skspeech import CMVN, Sequences
    >>> frames = Sequences([[[1.0], [1.0]], [[5.0], [5.0]]], speakers=["a", "a"])
    >>> CMVN(per="speaker").fit_transform(frames)[1].ravel()
    array([1., 1.], dtype=float32)
    """

    per: str = "utterance"
    _: KW_ONLY
    with_std: bool = True
    margin: float | str | None = "auto"
    prior_duration: float = 10.0

    @property
    def _pools_speakers(self) -> bool:
        """Whether a speaker's utterances must come in one call."""
        return self.per == "speaker"

    def _fit_frames(self, frames: Sequences) -> None:
        self._check_parameters()
        self.margin_, self.speech_threshold_ = settle_margin(self.margin, frames, for_speech=0.2)
        self.mean_ = self.var_ = self.var_of_means_ = None
        if self.per == "utterance":
            return
        utterances, squares = [], 0.0
        for group in self._groups(frames):
            sound = sound_of(frames, group, self.margin_, self.speech_threshold_)
            utterances += [(len(item), item.mean(axis=0, dtype=np.float64)) for item in sound]
            count, _, variance = _moments(sound)
            squares += count * variance
        counts, means = map(np.array, zip(*utterances, strict=True))
        self.mean_ = np.average(means, axis=0, weights=counts)
        self.var_ = squares / counts.sum()
        self.var_of_means_ = np.square(means - self.mean_).mean(axis=0)

    def _check_parameters(self) -> None:
        check_choice("per", self.per, ("utterance", "speaker"))
        check_flag("with_std", self.with_std)
        check_number("prior_duration (seconds)", self.prior_duration, at_least=0, at_most=1e9)

    def _transform_frames(self, frames: Sequences) -> Sequences:
        shrinks = self.per == "speaker" and self.prior_duration > 0
        if shrinks and self.mean_ is None and frames.speakers is None:
            warnings.warn(
                'X has no speakers, and this CMVN(per="speaker") has no training statistics, so '
                "each utterance is normalised by itself. That will do to align sentences, but "
                "can mislead a classifier. Fit it again, or pass Sequences(X, speakers=...).",
                stacklevel=3,
            )
        prior_count = self.prior_duration * rate_of(frames)
        results: dict[int, Array] = {}
        for group in self._groups(frames):
            count, mean, variance = _moments(
                sound_of(frames, group, self.margin_, self.speech_threshold_)
            )
            if shrinks and self.mean_ is not None:
                mean, variance = self._shrink(mean, variance, prior_count / (prior_count + count))
            spread = np.sqrt(variance)
            spread[spread <= _ROUNDING * np.abs(mean)] = np.inf
            for index in group:
                results[index] = (frames[index] - mean).astype(np.float32)
                if self.with_std:
                    results[index] /= spread
        return frames.with_items((results[i] for i in range(len(frames))), bands=frames.bands)

    def _groups(self, frames: Sequences) -> Iterable[Array]:
        """The indices of the utterances that share statistics."""
        return speakers_of(frames) if self._pools_speakers else np.arange(len(frames))[:, None]

    def _shrink(self, mean: Array, variance: Array, share: float) -> tuple[Array, Array]:
        """A speaker's statistics, moved this share of the way to those of training."""
        prior_mean, prior_variance, variance_of_means = (
            self._fitted_array(name, mean.shape, np.float64)
            for name in ("mean_", "var_", "var_of_means_")
        )
        offset, usual = mean - prior_mean, _USUAL_OFFSET**2 * variance_of_means
        trust = np.divide(usual, offset**2, out=np.ones_like(mean), where=offset**2 > usual)
        share = share * trust
        return mean - share * offset, variance + share * (prior_variance - variance)


def _moments(items: list[Floats]) -> tuple[int, Array, Array]:
    """The number of frames, and each feature's mean and variance."""
    count = sum(map(len, items))
    mean = np.asarray(sum(item.sum(axis=0, dtype=np.float64) for item in items)) / count
    squares = np.asarray(sum(np.square(item - mean).sum(axis=0) for item in items))
    return count, mean, squares / count

"""Made-up sounds for the pauses of training speech, so that a network learns what is no word.

The network sees frames of any front end, never audio, so the sounds are made from a batch's frames.
"""

from dataclasses import dataclass

import numpy as np

from .._core.types import Array, Floats
from .arrays import Runs
from .batches import Batch

# A sound's least and greatest length in seconds.
_SECONDS = 0.1, 0.8
# The share of the sounds that is a piece of real speech.
_SPOKEN = 0.25
# The largest spread of a run's offset, over that of the runs' means.
_OFFSET = 3.0


@dataclass(frozen=True)
class OtherSounds:
    """Lengthens pauses with beeps, bursts and warbles that are labelled as pause too."""

    pause_classes: Array
    frame_rate: float
    bands: bool
    share: float  # of the runs that get a sound

    def insert(self, batch: Batch, step: int, rng: np.random.Generator) -> Batch:
        """For standardised frames with a label each. Runs stay multiples of ``step`` frames."""
        values, lengths = batch.inputs.values, batch.inputs.lengths.copy()
        is_pause = np.isin(batch.targets, self.pause_classes)
        if is_pause.all() or not is_pause.any():
            return batch
        places, repeats = {}, np.ones(len(values), np.int64)
        for run, start in enumerate(batch.inputs.starts):
            if rng.random() < self.share:
                own = is_pause[start : start + lengths[run]]
                # A word keeps the first frames of its pause, or its edge would be blurred.
                within = np.flatnonzero(own[3:] & own[:-3])[::4] + 2
                # Trimmed words have no pauses, but a sound may still come before or after them.
                place = start + rng.choice([0, len(own) - 1, *within])
                seconds = np.exp(rng.uniform(*np.log(_SECONDS)))
                n_frames = step * max(1, round(seconds * self.frame_rate / step))
                repeats[place] += n_frames
                lengths[run] += n_frames
                places[place] = n_frames, place > start
        rows, firsts = np.arange(len(values)).repeat(repeats), repeats.cumsum() - repeats
        longer, targets = values[rows], batch.targets[rows]
        pause, speech = values[is_pause], values[~is_pause]
        for place, (n_frames, follows) in places.items():
            part = slice(firsts[place] + follows, firsts[place] + follows + n_frames)
            if rng.random() < _SPOKEN:
                # Or else any sound that is long or abrupt would pass for no word.
                spoken = _stretch(np.flatnonzero(~is_pause), n_frames, rng)
                longer[part], targets[part] = values[spoken], batch.targets[spoken]
                continue
            longer[part] = self._sound(n_frames, pause, speech, rng)
            if not is_pause[place]:
                targets[part] = rng.choice(self.pause_classes)
        longer += self._offsets(batch.inputs, rng).repeat(lengths, axis=0)
        weights = batch.weights[rows] * np.float32(len(values) / len(rows))
        return type(batch)(Runs(longer, lengths), targets, weights, batch.index[rows])

    def _offsets(self, runs: Runs, rng: np.random.Generator) -> Array:
        """One for each run, or else speech through another microphone would pass for no word.

        They follow the runs' means, so they are small after CMVN, which undoes a microphone.
        """
        means = np.add.reduceat(runs.values, runs.starts) / runs.lengths[:, None]
        directions = rng.normal(size=(len(means), 1 if self.bands else means.shape[1]))
        strengths = _OFFSET * rng.random((len(means), 1)) ** 3
        return np.sqrt(np.mean(means**2, axis=0)) * directions * strengths

    def _sound(
        self, n_frames: int, pause: Floats, speech: Floats, rng: np.random.Generator
    ) -> Array:
        """A timbre that no voice has, which may waver and may come in bursts."""
        background, rise = _stretch(pause, n_frames, rng), speech.mean(axis=0) - pause.mean(axis=0)
        # Speech upside down moves as a sound does, and keeps deltas true to their features.
        wavering = _stretch(speech, n_frames, rng) * -rng.random()
        wavering -= wavering.mean(axis=0)
        seconds = np.arange(n_frames) / self.frame_rate
        bursts = np.cos(seconds * rng.uniform(0, 50) * rng.random() + rng.uniform(-1, 1))
        course = np.clip(rng.uniform(0.5, 3) + 2 * bursts, 0, 1) / np.exp(rng.random() * seconds)
        if self.bands:
            timbre = _peaks(len(rise), rng) * (speech.max() - pause.mean()) * rng.uniform(0.4, 1.5)
            return background + np.maximum(course[:, None] * (timbre + wavering), 0)
        # Deltas are near 0 in a held sound, and are the columns that do not last.
        lasting = np.clip(np.mean(speech[5:] * speech[:-5], axis=0), 0, 1) if len(speech) > 5 else 1
        strength = np.exp(rng.uniform(-1, 1.5))
        timbre = rise * rng.uniform(0, 2) + lasting * rng.normal(0, strength, len(rise))
        return background + course[:, None] * (timbre + wavering)


def _stretch(rows: Array, length: int, rng: np.random.Generator) -> Array:
    return rows.take(rng.integers(len(rows)) + np.arange(length), axis=0, mode="wrap")


def _peaks(n_bands: int, rng: np.random.Generator) -> Array:
    """A spectrum from 0 to 1, from the lines of a tone to the hump of a noise."""
    centres, heights = rng.random((2, rng.integers(1, 6), 1))
    width = np.exp(rng.uniform(np.log(0.015), np.log(0.5)))
    peaks = (1 + heights) / (1 + np.square((np.linspace(0, 1, n_bands) - centres) / width))
    return peaks.max(axis=0) / peaks.max()

"""Simulated rooms, made from the levels of frequency bands, since a network never sees audio."""

from dataclasses import dataclass

import numpy as np

from .._core.types import Floats
from .arrays import Runs
from .layers import Layer

# The spread of a band's log power in speech, which standardising hid. Corpora have 2.9 to 4.7.
_NATS = 3.7
# Ranges for homes and offices: the seconds in which an echo falls by 60 dB, the log ratio of that
# time in the top band to the bottom one's, and the direct sound's level over the echoes' in dB.
_REVERBERATION_TIME, _DAMPING, _DIRECT_TO_REVERBERANT = (0.2, 0.8), (-0.6, 0.1), (-20, 5)
# Echoes add with random phases. This is the spread that gives, in nats, in the bottom band and
# in the top one, which averages more frequencies.
_SPECKLE = 0.9, 0.4


@dataclass(eq=False)
class Reverberation(Layer):
    """In training, puts a ``share`` of the runs of standardised log bands in random rooms.

    No frame moves, so frame labels stay true. It has no gradient, so no weights may come before it.
    """

    share: float
    frame_rate: float

    def __post_init__(self) -> None:
        super().__init__()

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        if rng is None:
            return runs
        output = self._outputs(*runs.values.shape)
        output[:] = runs.values
        for levels in np.split(output, runs.starts[1:]):
            if rng.random() < self.share:
                heard = in_random_room(levels * _NATS, self.frame_rate, rng)
                # CMVN would restore each band's mean and spread.
                heard = heard - heard.mean(axis=0, dtype=float)
                heard *= levels.std(axis=0) / (heard.std(axis=0) + 1e-6)
                levels[:] = heard + levels.mean(axis=0)
        return runs.with_values(output)


def in_random_room(direct: Floats, frame_rate: float, rng: np.random.Generator) -> Floats:
    """Natural-log powers of shape (n_frames, n_bands), with the echoes of one room added."""
    n_frames, n_bands = direct.shape
    damping = rng.uniform(*_DAMPING) * np.linspace(-0.4, 0.6, n_bands)
    seconds = np.exp(rng.uniform(*np.log(_REVERBERATION_TIME)) + damping)
    fall = np.log(1e6) / (seconds * frame_rate)
    tail = echoes(direct, fall.astype(np.float32))
    tail -= rng.uniform(*_DIRECT_TO_REVERBERANT) * np.log(10) / 10
    heard = np.logaddexp(direct, tail)
    # Neighbouring frames and bands overlap, and so share their speckle.
    speckle = rng.standard_normal((n_frames + 1, n_bands + 1), dtype=np.float32)
    speckle = speckle[1:] + speckle[:-1]
    speckle = (speckle[:, 1:] + speckle[:, :-1]) / 2
    heard += speckle * np.linspace(*_SPECKLE, n_bands) * np.exp((tail - heard) / 4)
    return heard


def echoes(direct: Floats, fall: Floats) -> Floats:
    """Each log power spread over the frames from its own on, fading by ``fall`` nats a frame."""
    fallen = np.arange(len(direct), dtype=np.float32)[:, None] * fall
    return np.logaddexp.accumulate(direct + fallen) - fallen + np.log(-np.expm1(-fall))

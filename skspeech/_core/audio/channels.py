"""Mixing channels down to one."""

import numpy as np

from ..types import Array, Floats

# Correlation is measured on one sample in so many: a prime, to be in step with no usual tone.
_STRIDE = 31
# Channels that correlate less than this would mostly cancel; one of them is wired in reverse.
_OPPOSITE_PHASE = -0.5


class Mixer:
    """Averages the channels of blocks of shape (n_samples, n_channels), and notes their phase."""

    def __init__(self, inverted: Array | None = None) -> None:
        self._inverted = inverted
        self._scatter: Array = np.zeros((1, 1))

    def __call__(self, block: Floats) -> Floats:
        if block.shape[1] == 1:
            return block[:, 0]
        sample = np.array(block[::_STRIDE].T, dtype=np.float64, order="C")
        with np.errstate(all="ignore"):  # values that are not finite are reported by the caller
            sample -= sample.mean(axis=1, keepdims=True)
            self._scatter = self._scatter + sample @ sample.T
            if self._inverted is not None:
                block = np.where(self._inverted, -block, block)
            mixed = block[:, 0] + block[:, 1]
            for channel in block.T[2:]:
                mixed += channel
            mixed *= np.float32(1 / block.shape[1])
        return mixed

    def opposed_channels(self) -> Array:
        """Mask the channels to invert, judged by the blocks so far. The first is never inverted."""
        levels = np.sqrt(np.diag(self._scatter))
        loudest = np.argmax(levels)
        opposed = self._scatter[loudest] < _OPPOSITE_PHASE * levels[loudest] * levels
        return opposed ^ opposed[0]


def mix_down(samples: Floats) -> Floats:
    """The mean of the columns, after inverting those in opposite phase."""
    mixed = (mixer := Mixer())(samples)
    inverted = mixer.opposed_channels()
    return Mixer(inverted)(samples) if inverted.any() else mixed

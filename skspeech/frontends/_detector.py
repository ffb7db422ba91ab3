"""The one estimate of where the sound is, from the waveform.

A small network, trained by ``tools/detector/train.py``, reads a coarse spectrum up to 7.6 kHz
every 20 ms. It looks 0.2 s ahead and 2 s back, and gain does not matter to it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

import numpy as np

from .._core.cpu import instruction_set
from .._core.types import Floats
from ._detector_kernel import Weights, activity_from_logits, constant_runs, network_logits
from ._framing import count_frames
from ._spectrum import Bands, Framer

FRAME_RATE = 50
# In the detector's frames: how much on each side bears on a frame's estimate.
LOOK_BACK, LOOK_AHEAD = 100, 10

# Of 48 triangular bands, evenly spaced in mel. They are fixed, as the network was trained on them.
_EDGES = np.geomspace(700 + 60, 700 + 7600, 50) - 700
_WINDOW_SECONDS = 0.032
_SHORTEST_SILENCE = 0.01
# Activity keeps this far from 0 and 1, but is 0 under _PAUSE if no other sound is likely either.
_LEAST, _PAUSE = 1e-5, 0.2
_BLOCK_FRAMES = 4096


@dataclass(frozen=True)
class Detector:
    """The detector's analysis, designed for one sample rate."""

    rate: int
    framer: Framer
    bands: Bands

    def __call__(self, samples: Floats, hop: int) -> Floats:
        """The activity of frames that are ``hop`` samples apart."""
        return self.on_grids(samples, [hop])[hop]

    def on_grids(self, samples: Floats, hops: Iterable[int]) -> dict[int, Floats]:
        """The same for each of several hops, from one run of the network."""
        found = {hop: np.empty(count_frames(len(samples), hop), np.float32) for hop in hops}
        logits = self.logits(samples)
        silences = constant_runs(samples, round(_SHORTEST_SILENCE * self.rate))
        for hop, activity in found.items():
            activity_from_logits(logits, hop / self.framer.hop, _LEAST, _PAUSE, activity)
            for start, stop in silences:  # the frames that are centred in it
                activity[(start + (hop - 1) // 2) // hop : (stop + (hop - 1) // 2) // hop] = 0
        return found

    def logits(self, samples: Floats) -> Floats:
        """The log odds of speech and of any foreground sound, a block of frames at a time."""
        n_frames = max(1, round(len(samples) / self.framer.hop))
        blocks = []
        for start in range(0, n_frames, _BLOCK_FRAMES):
            first = max(0, start - LOOK_BACK)
            count = min(n_frames, start + _BLOCK_FRAMES + LOOK_AHEAD) - first
            logits = np.empty((count, 2), np.float32)
            spectra = self.framer.analyse(samples, self.bands, first, count)[0]
            network_logits(instruction_set(), _weights(), spectra, logits)
            blocks.append(logits[start - first :][:_BLOCK_FRAMES])
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks)


@lru_cache(maxsize=8)
def design_detector(rate: int) -> Detector:
    """At any rate, the bands hold the mean power density at the same frequencies, or 0."""
    length = max(32, round(_WINDOW_SECONDS * rate))
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    hop, n_fft = max(1, round(rate / FRAME_RATE)), 1 << (length - 1).bit_length()
    framer = Framer(hop, window.astype(np.float32), 0.0, n_fft)
    bins = framer.bin_frequencies(rate)
    weights = np.column_stack([np.interp(bins, _EDGES, peak) for peak in np.eye(len(_EDGES))[1:-1]])
    weights /= np.maximum(weights.sum(axis=0), 1e-9)
    weights[-1, ~weights.any(axis=0)] = 1e-12  # a band beyond the last bin still needs a span
    return Detector(rate, framer, Bands.pack(weights))


@cache
def _weights() -> Weights:
    with files(__package__).joinpath("_detector.npz").open("rb") as file, np.load(file) as saved:
        arrays = [saved[name].astype(np.float32) for name in ("entry", "layers", "readout")]
        return Weights(saved["taps"].astype(np.intc), *arrays)

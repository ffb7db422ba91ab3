"""How loud an utterance's speech is, and what its background sounds like."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from .._core.types import Array, Floats
from ._level_kernel import chunk_powers, self_weighted_median

_CHUNK_SECONDS = 0.04
# A word gives its quietest quarter, but at most _FEW stretches. A long utterance gives _FEW to
# _MANY from across its quietest tenth, since its very quietest are not typical of the noise.
_FEW, _MANY = 5, 12


@dataclass(frozen=True)
class Survey:
    """A waveform in chunks of 40 ms. A stretch is a chunk and the next."""

    chunks: Floats
    powers: Array
    # Of the first difference, so that rumble does not hide a fricative.
    tilted_powers: Array

    @classmethod
    def of(cls, samples: Floats, rate: int) -> "Survey":
        size = min(round(_CHUNK_SECONDS * rate), len(samples))
        chunks = samples[: len(samples) // size * size].reshape(-1, size)
        powers = np.empty((2, len(chunks)))
        chunk_powers(chunks, powers)
        return cls(chunks, powers[0], powers[1])

    def speech_power(self) -> float:
        """The mean of the powers weighted by themselves, which pauses hardly change.

        A running median over 200 ms comes first, so that a click does not count.
        """
        return self_weighted_median(self.powers)

    def background(self) -> Floats:
        """The quietest stretches, faded into each other."""
        if len(self.chunks) == 1:
            return self.chunks[0]
        loudness = self.tilted_powers[:-1] + self.tilted_powers[1:]
        ranked = loudness.argsort(kind="stable")
        if not self.powers.all():
            # Digital silence is padding, and so is part of the chunk beside it.
            near_silence = np.convolve(self.powers == 0, np.ones(4))[2:-2] > 0
            ranked = ranked[~near_silence[ranked]]
        if len(ranked) == 0:
            return np.zeros_like(self.chunks[0])
        ranked = ranked[self._count_padding(ranked, loudness[ranked]) :]
        n_quiet = max(1, min(_FEW, (len(ranked) + 1) // 4), len(ranked) // 10)
        count = min(n_quiet, max(_FEW, min(_MANY, len(ranked) // 20)))
        return self._join(sorted(ranked[index * n_quiet // count] for index in range(count)))

    def _count_padding(self, ranked: Array, loudness: Array) -> int:
        """How many stretches are near-silence far below a steady noise, as dither or a gate leaves.

        Clean speech has a quiet background too, but no empty gap with a plateau above it.
        """
        n_lowest = int(loudness.searchsorted(10 * loudness[0], side="right"))
        # Up to four stretches straddle the padding's edges.
        for first in range(n_lowest, min(n_lowest + 5, len(ranked) - _FEW + 1)):
            if (
                loudness[first] > 100 * loudness[0]
                and loudness[first + _FEW - 1] < 2 * loudness[first]
                and self.powers[ranked[first : first + _FEW]].mean() < self.speech_power() / 2
            ):
                return first
        return 0

    def _join(self, stretches: list[int]) -> Floats:
        joined = self.chunks[[*stretches, stretches[-1] + 1]]
        fade_in = _fade_in(joined.shape[1])
        joined[0] *= fade_in
        for row, (earlier, later) in enumerate(pairwise(stretches), start=1):
            if earlier + 1 < later:
                joined[row] = joined[row] * fade_in + self.chunks[earlier + 1] * fade_in[::-1]
        return joined.ravel()


@lru_cache(maxsize=8)
def _fade_in(size: int) -> Floats:
    """Keeps the power of two unrelated noises constant."""
    return np.sin((np.arange(size) + 0.5) * np.pi / (2 * size)).astype(np.float32)

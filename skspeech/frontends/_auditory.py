"""What the two models of the ear share: a view of their stages."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np

from .._core.params import check_choice, check_flag, check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import check_audio
from ._base import FrontEnd


class StagedExtractor(Protocol):
    """An ear's coefficients, and the frames that it averages over."""

    @property
    def window(self) -> Floats: ...

    def __call__(self, samples: Floats, /) -> Floats: ...

    def stages(
        self, samples: Floats, names: Sequence[str], hop: int, window: Floats
    ) -> list[Floats]:
        """Each named stage's output, averaged over this window."""


class AuditoryModel(FrontEnd):
    """A front end whose channels model places along the cochlea."""

    _STAGES: ClassVar[tuple[str, ...]]
    _LEVEL_UNIT: ClassVar[str]
    center_frequencies_: Array

    def stage_outputs(
        self, X: Utterances, stages: str | Iterable[str] | None = None, *, averaged: bool = False
    ) -> dict[str, Sequences]:
        """The signals inside the model, computed by the same code as ``transform``.

        Parameters
        ----------
        X : Sequences, paths or waveforms
            One item per utterance.
        stages : str or list of str, optional
            The stages to return, which the class's Notes describe; by default all. Each takes four
            bytes for every sample and channel, some 5 MB a second at 16 kHz.
        averaged : bool, default=False
            Give means over the frames of ``transform`` instead of every sample. This suits gains
            and rectified signals, but not those that swing about zero.

        Returns
        -------
        dict of Sequences
            By stage, float32 arrays of shape (n_samples, n_channels) or (n_frames, n_channels).
        """
        fitted, rate = self._as_fitted(), self._fitted_rate()
        wanted = [stages] if isinstance(stages, str) else self._STAGES if stages is None else stages
        names = [check_choice("Each of stages", name, self._STAGES) for name in wanted]
        ear, hop, window = fitted._design(rate), 1, np.ones(1, np.float32)
        if check_flag("averaged", averaged):
            hop, window = fitted._hop(rate), ear.window
        audio = check_audio(X)
        outputs = fitted._map(partial(ear.stages, names=names, hop=hop, window=window), audio)
        return {
            name: audio.with_items([each[index] for each in outputs], rate / hop)
            for index, name in enumerate(names)
        }

    def _design(self, rate: int) -> StagedExtractor:
        raise NotImplementedError


def check_frequencies(frequencies: Any, rate: int) -> Array:
    """Return frequencies in Hz as angles in radians a sample."""
    hertz = np.atleast_1d(frequencies)
    if hertz.ndim != 1 or hertz.size == 0:
        raise ValueError(f"frequencies must be a list of numbers in Hz; got shape {hertz.shape}.")
    limits = {"at_least": 0, "at_most": rate / 2}
    checked = [check_number("Each of frequencies (Hz)", each, **limits) for each in hertz.tolist()]
    return 2 * np.pi * np.array(checked) / rate


def decibels(amplitudes: Array) -> Array:
    """Down to -300 dB, so that a zero of a filter stays finite."""
    return 20 * np.log10(np.maximum(amplitudes, 1e-15))

"""What the waveform perturbations share."""

import zlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.base import SequenceTransformer
from .._core.params import draw_seed
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Seed, Utterances
from .._core.validation import check_audio
from .._core.waveforms import defer_waveforms, map_waveforms, resolve_sample_rate

Perturb: TypeAlias = Callable[[Floats, np.random.Generator], Floats]


class Perturbation(SequenceTransformer):
    """Changes each waveform by chance, in a way that depends on that waveform and the seed only."""

    sample_rate: int | None
    random_state: Seed
    n_jobs: int | None

    def transform(self, X: Utterances) -> Sequences:
        """Perturb each waveform.

        Parameters
        ----------
        X : audio
            ``Sequences``, file paths or waveforms.

        Returns
        -------
        Sequences
            One waveform of shape (n_samples,) for each, at ``sample_rate_``.
        """
        fitted, audio = self._as_fitted(), check_audio(X)
        perturbed = map_waveforms(
            partial(_seeded, fitted._perturbation(), self.seed_),
            audio,
            self.sample_rate_,
            bare_rate=fitted.sample_rate,
            n_jobs=self.n_jobs,
        )
        return audio.with_items(perturbed, self.sample_rate_)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output, so that a Pipeline that starts with this step can name its own.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str of shape (1,)
            "waveform".
        """
        check_is_fitted(self)
        return np.array(["waveform"], dtype=object)

    def _transform_lazily(self, audio: Sequences) -> Sequences:
        """What ``transform`` gives, as items that are computed when they are read."""
        perturb = partial(_seeded, self._perturbation(), self.seed_)
        return defer_waveforms(perturb, audio, self.sample_rate_, bare_rate=self.sample_rate)

    def _start_fit(self, X: Utterances) -> Sequences:
        audio = check_audio(X)
        self.sample_rate_ = resolve_sample_rate(audio, self.sample_rate)
        self.seed_ = draw_seed(self.random_state)
        self._record_parameters()
        return audio

    def _perturbation(self) -> Perturb:
        """Check the parameters and fitted state; return the function for one waveform."""
        raise NotImplementedError


def as_choices(name: str, value: Any) -> list[Any]:
    """A parameter that is one value, or several of which each utterance draws one."""
    choices = list(value) if isinstance(value, list | tuple | range) or np.ndim(value) else [value]
    if not choices:
        raise ValueError(f"{name} must be a number or a list of numbers; got {value!r}.")
    return choices


def _seeded(perturb: Perturb, seed: int, samples: Floats) -> Floats:
    # The samples are all that every container has: ids may be missing, and positions change.
    return perturb(samples, np.random.default_rng([seed, len(samples), zlib.crc32(samples.data)]))

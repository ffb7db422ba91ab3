"""What the waveform perturbations share."""

import zlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.base import SequenceTransformer, shares_parameters, unchanged_on_error
from .._core.docstrings import AUDIO, FITTED, NAMES_IN, NAMES_OUT, NO_Y, documented
from .._core.params import check_fitted_array, check_number, draw_seed
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Seed, Utterances
from .._core.validation import check_audio
from .._core.waveforms import defer_waveforms, map_waveforms, resolve_sample_rate

Perturb: TypeAlias = Callable[[Floats, np.random.Generator], Floats]


@shares_parameters
class Perturbation(SequenceTransformer):
    """Changes each waveform by chance, in a way that depends on that waveform and the seed only.

    Parameters
    ----------
    sample_rate : int, optional
        The rate to work at, in Hz; by default the audio's own. Bare arrays need it.
    random_state : int, RandomState or None, default=None
        Seeds the changes. Once fitted, a waveform always gets the same, whatever its batch.

    Attributes
    ----------
    sample_rate_ : int
        The rate of the output, in Hz.
    seed_ : int
        The seed drawn from ``random_state``.
    """

    sample_rate: int | None = None
    random_state: Seed = None
    n_jobs: int | None = None

    @documented(AUDIO, NO_Y, returns=FITTED)
    def fit(self, X: Utterances, y: object = None) -> Self:
        """Take the sample rate, draw the seed, and read or make any sounds that are to be added."""
        with unchanged_on_error(self):
            audio = check_audio(X)
            self.sample_rate_ = resolve_sample_rate(audio, self.sample_rate)
            self.seed_ = draw_seed(self.random_state)
            self._record_parameters()
            self._fit_sounds(audio)
            self._perturbation()
        return self

    @documented(AUDIO)
    def transform(self, X: Utterances) -> Sequences:
        """Perturb each waveform.

        Returns
        -------
        Sequences
            One waveform of shape (n_samples,) for each, at ``sample_rate_``.
        """
        fitted, audio = self._as_fitted(), check_audio(X)
        perturb, rate = partial(_seeded, fitted._perturbation(), self.seed_), self.sample_rate_
        new = map_waveforms(perturb, audio, rate, bare_rate=fitted.sample_rate, n_jobs=self.n_jobs)
        return audio.with_items(new, rate)

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output "waveform", so that a Pipeline that starts here can name its own."""
        check_is_fitted(self)
        return np.array(["waveform"], dtype=object)

    def _transform_lazily(self, audio: Sequences) -> Sequences:
        """What ``transform`` gives, as items that are computed when they are read."""
        perturb = partial(_seeded, self._perturbation(), self.seed_)
        return defer_waveforms(perturb, audio, self.sample_rate_, bare_rate=self.sample_rate)

    def _fit_sounds(self, audio: Sequences) -> None:
        """Keep the recordings that the perturbation draws on."""

    def _recordings(self, name: str, lengths_name: str, count: int | None = None) -> list[Floats]:
        """Those that lie end to end in this fitted array."""
        joined, lengths = getattr(self, name), getattr(self, lengths_name)
        limit = np.size(joined) + 1
        lengths = check_fitted_array(lengths_name, lengths, (count,), np.int64, indexes=limit)
        joined = check_fitted_array(name, joined, (int(lengths.sum()),))
        return np.split(joined, np.cumsum(lengths))[:-1]

    def _perturbation(self) -> Perturb:
        """Check the parameters and fitted state; return the function for one waveform."""
        raise NotImplementedError


def as_choices(name: str, value: Any) -> list[Any]:
    """A parameter that is one value, or several of which each utterance draws one."""
    choices = list(value) if isinstance(value, list | tuple | range) or np.ndim(value) else [value]
    if not choices:
        raise ValueError(f"{name} must be a number or a list of numbers; got {value!r}.")
    return choices


def as_numbers(name: str, value: Any, **limits: float) -> list[float]:
    return [check_number(name, each, **limits) for each in as_choices(name, value)]


def _seeded(perturb: Perturb, seed: int, samples: Floats) -> Floats:
    # The samples are all that every container has: ids may be missing, and positions change.
    return perturb(samples, np.random.default_rng([seed, len(samples), zlib.crc32(samples.data)]))

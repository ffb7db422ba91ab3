"""Speed perturbation."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import Self

import numpy as np
from scipy.signal import firwin, resample_poly

from .._core.params import check_number
from .._core.types import Floats, Seed, Utterances
from ._base import Perturb, Perturbation, as_choices


class SpeedPerturbation(Perturbation):
    """Play audio faster or slower, which shifts its pitch and formants too.

    It imitates other speakers. Use it inside :class:`Augmented`: as a step of a Pipeline it
    would change the test audio as well.

    Parameters
    ----------
    factor : float or sequence of float, default=(0.9, 1.1)
        The speed, from 0.5 to 2 in steps of 0.001. At 1.1 an utterance lasts 1/1.1 as long,
        and its frequencies are 10% higher. Of several, each utterance draws one.
    sample_rate : int, optional
        The rate to work at, in Hz; by default the audio's own. Bare arrays need it.
    random_state : int, RandomState or None, default=None
        Seeds the draws. Once fitted, a waveform always gets the same factor.
    n_jobs : int, optional
        Threads over utterances.

    Attributes
    ----------
    sample_rate_ : int
        The rate of the output, in Hz.
    seed_ : int
        The seed drawn from ``random_state``.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import SpeedPerturbation
    >>> SpeedPerturbation(1.25, sample_rate=8000).fit_transform([np.zeros(8000)]).lengths
    array([6400])
    """

    def __init__(
        self,
        factor: float | Sequence[float] = (0.9, 1.1),
        *,
        sample_rate: int | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.factor = factor
        self.sample_rate = sample_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Utterances, y: object = None) -> Self:
        """Take the sample rate and draw the seed.

        Parameters
        ----------
        X : audio
            ``Sequences``, file paths or waveforms.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._perturbation()
        self._start_fit(X)
        return self

    def _perturbation(self) -> Perturb:
        factors = [
            Fraction(round(1000 * check_number("factor", factor, at_least=0.5, at_most=2)), 1000)
            for factor in as_choices("factor", self.factor)
        ]
        return partial(_change_speed, factors)


def _change_speed(factors: list[Fraction], samples: Floats, rng: np.random.Generator) -> Floats:
    down, up = factors[rng.integers(len(factors))].as_integer_ratio()
    if up == down:
        return samples
    # The filter is our own, so that a fitted model's output never moves with a library's release.
    return resample_poly(samples, up, down, window=_low_pass(max(up, down)))


@lru_cache(maxsize=8)
def _low_pass(factor: int) -> Floats:
    # SciPy's default filter is shorter, and takes several dB off the highest mel band.
    return firwin(48 * factor + 1, 1 / factor, window=("kaiser", 8.0)).astype(np.float32)

"""Speed perturbation."""

from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np
from scipy.signal import firwin, resample_poly

from .._core.base import stores_parameters
from .._core.types import Floats
from ._base import Perturb, Perturbation, as_numbers


@stores_parameters
class SpeedPerturbation(Perturbation):
    """Play audio faster or slower, which shifts its pitch and formants too.

    It imitates other speakers. Use it inside :class:`Augmented`: as a step of a Pipeline it
    would change the test audio as well.

    Parameters
    ----------
    factor : float or sequence of float, default=(0.9, 1.1)
        The speed, from 0.5 to 2 in steps of 0.001. At 1.1 an utterance lasts 1/1.1 as long,
        and its frequencies are 10% higher. Of several, each utterance draws one.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import SpeedPerturbation
    >>> SpeedPerturbation(1.25, sample_rate=8000).fit_transform([np.zeros(8000)]).lengths
    array([6400])
    """

    factor: float | Sequence[float] = (0.9, 1.1)

    def _perturbation(self) -> Perturb:
        factors = as_numbers("factor", self.factor, at_least=0.5, at_most=2)
        return partial(_change_speed, [Fraction(round(1000 * each), 1000) for each in factors])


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

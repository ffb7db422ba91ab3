"""The result of a comparison, and the test of whether a difference is real."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from textwrap import fill
from typing import Any

import numpy as np
from scipy import stats
from sklearn.utils import Bunch

from .._core.params import check_choice
from .._core.types import Array

_RISK = 0.05
# With fewer, even a win on every speaker happens by chance more often than the risk allows.
_FEWEST_UNITS = 6
_SHARES = ("accuracy", "balanced_accuracy", "f1", "precision", "recall", "roc_auc", "word_accuracy")


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    """What :func:`compare_features` returns. It prints as a table with a verdict.

    Each dict is by the candidates' names, from the best score down.

    Attributes
    ----------
    scores : dict of float
        The score of all held-out predictions together. Greater is better.
    jackknife : dict of ndarray of shape (n_units,)
        That score without each speaker in turn, from which the intervals follow. Over 100 speakers
        are left out several at a time.
    speeds : dict of float
        Seconds of audio that the features take one CPU second for, timed on a sample in memory.
    predictions : dict of ndarray of shape (n_tested,)
        The held-out predictions.
    estimators : dict of Pipeline
        Each candidate and its learner, unfitted, with the settings that most folds chose.
    tested : ndarray of shape (n_tested,)
        The indices in X of the predictions, in order.
    scoring : str
        The name of the score.
    unit : str
        What was held out and resampled, such as "speakers".
    n_units : int
        How many of those were tested.
    notes : list of str
        What the reader should know before trusting the scores.
    widening : float
        The factor on the standard errors, as each speaker also trains the others' models.

    Examples
    --------
    >>> from skspeech import MFCCTransformer, PitchTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.model_selection import compare_features
    >>> X, y = make_spoken_digits(60, n_classes=5, return_X_y=True)
    >>> result = compare_features({"MFCC": MFCCTransformer(), "F0": PitchTransformer()}, X, y)
    >>> result.level, list(result.table)
    (['MFCC'], ['name', 'score', 'low', 'high', 'difference', ..., 'p_value', 'speed'])
    """

    scores: Mapping[Any, float]
    jackknife: Mapping[Any, Array]
    speeds: Mapping[Any, float]
    predictions: Mapping[Any, Array]
    estimators: Mapping[Any, Any]
    tested: Array
    scoring: str
    unit: str
    n_units: int
    notes: Sequence[str]
    widening: float = 1.5

    @property
    def best(self) -> Any:
        """The name with the highest score, which may lead by chance."""
        return next(iter(self.scores))

    @property
    def level(self) -> list[Any]:
        """The best, and the names that are not clearly behind it; all, with too few speakers."""
        if self.n_units < _FEWEST_UNITS:
            return list(self.scores)
        gaps = {name: self._gap(self.best, name) for name in self.scores}
        return [name for name, (mean, _, reach) in gaps.items() if not mean > reach]

    @property
    def table(self) -> dict[str, list[Any]]:
        """The printed table's columns, as ``pandas.DataFrame`` takes them."""
        rows = []
        for name, score in self.scores.items():
            low, high = self.interval(name)
            gap = self.difference(name, self.best)
            row = {"name": name, "score": score, "low": low, "high": high, "difference": gap.mean}
            row |= {"difference_low": gap.low, "difference_high": gap.high}
            rows.append(row | {"p_value": gap.p_value, "speed": self.speeds[name]})
        return {column: [row[column] for row in rows] for column in rows[0]}

    @property
    def verdict(self) -> str:
        """A sentence or two that say which to use, or that they are level."""
        level = self.level
        if self.n_units < _FEWEST_UNITS:
            return (
                f"With {self.n_units} {self.unit} there are too few to tell which is best. "
                f"That takes at least {_FEWEST_UNITS}."
            )
        if len(level) == 1:
            return f"Use {self.best}: it is clearly the best." if len(self.scores) > 1 else ""
        names = f"{', '.join(map(str, level[:-1]))} and {level[-1]}"
        fastest = max(level, key=self.speeds.__getitem__)
        # Timings are not exact enough for less.
        is_faster = self.speeds[fastest] > 2 * self.speeds[self.best]
        hidden = max(mean + reach for mean, _, reach in (self._gap(self.best, n) for n in level))
        size = f"{100 * hidden:.1f} points" if self._is_share else f"{hidden:.3f}"
        return (
            f"{'All' if len(level) == len(self.scores) > 2 else names} are level: these "
            f"{self.n_units} {self.unit} cannot tell them apart, and could hide a gap of up to "
            f"{size}. {self.best} is the best guess"
            + (f", and {fastest} the fastest." if is_faster else ".")
        )

    def interval(self, name: Any) -> tuple[float, float]:
        """The 95% interval of a candidate's score on new speakers.

        Parameters
        ----------
        name : str
            The candidate.

        Returns
        -------
        low, high : float
            The interval's ends.
        """
        left_out = self.jackknife[check_choice("name", name, self.scores)]
        score, reach = self.scores[name], self._error(left_out) * _critical(2, len(left_out) - 1)
        if not self._is_share:
            return score - reach, score + reach
        return max(score - reach, min(score, 0.0)), min(score + reach, 1.0)

    def difference(self, a: Any, b: Any) -> Bunch:
        """How much better one candidate is than another, on the same speakers.

        The interval and the p-value allow for all the pairs that could be compared, by Tukey's
        method, so it is fair to pick the pair after seeing the scores.

        Parameters
        ----------
        a, b : str
            The candidates' names.

        Returns
        -------
        Bunch
            ``mean``, the score of ``a`` less that of ``b``; ``low`` and ``high``, its 95% interval;
            and ``p_value``, the chance of so large a gap among candidates that are all as good.
        """
        a, b = (check_choice("Each name", name, self.scores) for name in (a, b))
        mean, error, reach = self._gap(a, b)
        p_value = _p_value(abs(mean) / error, *self._sizes) if error else float(mean == 0)
        return Bunch(mean=mean, low=mean - reach, high=mean + reach, p_value=p_value)

    def _error(self, left_out: Array) -> float:
        return self.widening * float(np.sqrt((len(left_out) - 1) * np.var(left_out)))

    def _gap(self, a: Any, b: Any) -> tuple[float, float, float]:
        """The difference, its standard error, and half of its interval."""
        error = self._error(self.jackknife[a] - self.jackknife[b])
        return self.scores[a] - self.scores[b], error, error * _critical(*self._sizes)

    @property
    def _sizes(self) -> tuple[int, int]:
        """The number of candidates, and the degrees of freedom."""
        return max(len(self.scores), 2), len(self.jackknife[self.best]) - 1

    @property
    def _is_share(self) -> bool:
        return self.scoring.startswith(_SHARES)

    @property
    def _heading(self) -> str:
        name = "R²" if self.scoring == "r2" else self.scoring.replace("_", " ").capitalize()
        return name.replace("Roc auc", "ROC AUC") + ", %" * self._is_share

    def __repr__(self) -> str:
        scale, digits = (100, 1) if self._is_share else (1, 3)

        def span(middle: float, low: float, high: float) -> str:
            return "{:.{n}f} ({:.{n}f} to {:.{n}f})".format(
                scale * middle, scale * low, scale * high, n=digits
            )

        rows = [["", self._heading, "Against the best", "p", "Times real time"]]
        for name, *score, gap, low, high, p, speed in zip(*self.table.values(), strict=True):
            against = [span(gap, low, high), "<0.001" if p < 0.001 else f"{p:.3f}"]
            against = ["", ""] if name == self.best else against
            rows.append([str(name), span(*score), *against, f"{float(f'{speed:.2g}'):,g}"])
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            "  ".join([name.ljust(first), *map(str.rjust, row, widths)]) for name, *row in rows
        ]
        tested = f"Tested on {self.n_units} held-out {self.unit}, with 95% intervals."
        text = [fill(each, 88) for each in (tested, self.verdict, *self.notes) if each]
        return "\n".join([*lines, "", *text])


@cache
def _critical(n_candidates: int, freedom: int) -> float:
    """How many standard errors the widest gap among equal candidates seldom exceeds."""
    if n_candidates == 2:
        return float(stats.t.isf(_RISK / 2, freedom))
    return float(stats.studentized_range.isf(_RISK, n_candidates, freedom) / np.sqrt(2))


def _p_value(ratio: float, n_candidates: int, freedom: int) -> float:
    if n_candidates == 2:
        return float(2 * stats.t.sf(ratio, freedom))
    return float(stats.studentized_range.sf(ratio * np.sqrt(2), n_candidates, freedom))

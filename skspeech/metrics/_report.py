"""Word errors by kind, with a confidence interval."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._core.containers import per_utterance
from .._core.docstrings import documented
from .._core.params import check_integer, check_number
from .._core.types import Array, Seed
from ._pairs import PAIRS, iterate_pairs
from ._word_errors import list_errors

_CONFUSIONS_SHOWN = 10


@dataclass(frozen=True)
class WordErrorReport:
    """What :func:`word_error_report` returns. ``print`` gives a summary.

    Attributes
    ----------
    wer : float
        The pooled word error rate.
    interval : tuple of (float, float)
        Its bootstrap interval; NaN with a single utterance or group.
    confidence : float
        The interval's level.
    n_words : int
        Reference words.
    substitutions, deletions, insertions : int
        Errors of each kind.
    n_sentences : int
        Utterances.
    sentence_errors : int
        Utterances with any error.
    confusions : list of (str or None, str or None, int)
        Each reference word, the word heard in its place and how often, commonest first.
        A deletion has None for the word heard; an insertion, for the reference word.
    utterance_errors : ndarray of shape (n_sentences,)
        The errors in each utterance.

    Examples
    --------
    >>> from skspeech.metrics import word_error_report
    >>> report = word_error_report(["enter six two", "yes"], ["enter sixty", "yes"])
    >>> report.wer, report.sentence_error_rate, report.utterance_errors
    (0.5, 0.5, array([2, 0]))
    """

    wer: float
    interval: tuple[float, float]
    confidence: float
    n_words: int
    substitutions: int
    deletions: int
    insertions: int
    n_sentences: int
    sentence_errors: int
    confusions: list[tuple[str | None, str | None, int]] = field(repr=False)
    utterance_errors: Array = field(repr=False, compare=False)

    @property
    def sentence_error_rate(self) -> float:
        """The share of utterances with any error."""
        return self.sentence_errors / self.n_sentences

    def __str__(self) -> str:
        low, high = self.interval
        interval = f" ({100 * self.confidence:g}% interval {low:.1%} to {high:.1%})"
        lines = [
            f"WER {self.wer:.1%}{'' if np.isnan(low) else interval} on {self.n_words} words",
            f"substitutions {self.substitutions}, deletions {self.deletions}, "
            f"insertions {self.insertions}",
            f"sentence errors {self.sentence_errors} of {self.n_sentences} "
            f"({self.sentence_error_rate:.1%})",
        ]
        lines += [
            f"{count:6}  {said or '(inserted)'} -> {heard or '(deleted)'}"
            for said, heard, count in self.confusions[:_CONFUSIONS_SHOWN]
        ]
        return "\n".join(lines)


@documented(PAIRS)
def word_error_report(
    y_true: Any,
    y_pred: Any,
    *,
    ignore_case: bool = False,
    normalize: bool = False,
    language: str | None = None,
    groups: Any = None,
    confidence: float = 0.95,
    n_resamples: int = 2000,
    random_state: Seed = 0,
) -> WordErrorReport:
    """Count word errors by kind, list the commonest, and bootstrap an interval for the rate.

    Parameters
    ----------
    groups : array-like of shape (n_utterances,), optional
        Speakers or other groups, which the bootstrap then draws whole. That gives the
        interval for new speakers; by default it is for new utterances of the same ones.
    confidence : float, default=0.95
        The level of the percentile interval.
    n_resamples : int, default=2000
        Bootstrap draws, at most a million.
    random_state : int, RandomState or None, default=0
        Seeds the bootstrap.

    Returns
    -------
    WordErrorReport
        The counts. Where several alignments have the fewest errors, the split into kinds
        follows one of them.

    Examples
    --------
    >>> from skspeech.metrics import word_error_report
    >>> said = ["enter six two", "rubout b", "yes", "erase b four"]
    >>> heard = ["enter six", "rubout d", "yes", "erase d four"]
    >>> print(word_error_report(said, heard))
    WER 33.3% (95% interval 16.7% to 44.4%) on 9 words
    substitutions 2, deletions 1, insertions 0
    sentence errors 3 of 4 (75.0%)
         2  b -> d
         1  two -> (deleted)
    """
    confidence = check_number("confidence", confidence, above=0, below=1)
    n_resamples = check_integer("n_resamples", n_resamples, at_least=1, at_most=10**6)
    pairs = list(iterate_pairs(y_true, y_pred, ignore_case, normalize, language))
    listed = [list(list_errors(*pair)) for pair in pairs]
    confusions = Counter(error for errors in listed for error in errors)
    errors = np.array([len(errors) for errors in listed])
    words = np.array([len(reference) for reference, _ in pairs])
    deletions = sum(count for (_, heard), count in confusions.items() if heard is None)
    insertions = sum(count for (said, _), count in confusions.items() if said is None)
    rates = _bootstrap(errors, words, groups, n_resamples, random_state)
    low, high = np.quantile(rates, [(1 - confidence) / 2, (1 + confidence) / 2])
    return WordErrorReport(
        wer=float(errors.sum() / max(words.sum(), 1)),
        interval=(float(low), float(high)),
        confidence=confidence,
        n_words=int(words.sum()),
        substitutions=int(errors.sum()) - deletions - insertions,
        deletions=deletions,
        insertions=insertions,
        n_sentences=len(pairs),
        sentence_errors=int(np.count_nonzero(errors)),
        confusions=[(*pair, count) for pair, count in confusions.most_common()],
        utterance_errors=errors,
    )


def _bootstrap(
    errors: Array, words: Array, groups: Any, n_resamples: int, random_state: Seed
) -> Array:
    if (groups := per_utterance("groups", groups, len(errors))) is not None:
        group_of = np.unique(groups.astype(str), return_inverse=True)[1]
        errors, words = np.bincount(group_of, errors), np.bincount(group_of, words)
    if len(errors) == 1:
        return np.array([np.nan])
    rng = check_random_state(random_state)
    draws = (rng.randint(len(errors), size=len(errors)) for _ in range(n_resamples))
    return np.array([errors[drawn].sum() / max(words[drawn].sum(), 1) for drawn in draws])

"""Word error rate."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, TypeAlias

from rapidfuzz.distance import Levenshtein

from .._core.params import check_flag
from .._core.spelling import compose, fold
from .._core.transcripts import check_transcripts
from .._core.types import Utterances

Pair: TypeAlias = tuple[list[str], list[str]]

# Aligning two transcripts takes time in the product of their lengths. This is a day of speech.
MAX_TRANSCRIPT_WORDS = 200_000


def word_error_rate(y_true: Any, y_pred: Any, *, ignore_case: bool = False) -> float:
    """Substitutions, deletions and insertions per reference word, pooled over utterances.

    Parameters
    ----------
    y_true : list of str, or list of lists of str
        The reference transcripts, each of up to 200,000 words; one may be empty. A single
        string stands for one utterance. ``<s>`` and ``</s>`` are not words.
    y_pred : list of str, or list of lists of str
        The hypotheses, in the same order.
    ignore_case : bool, default=False
        Whether words that differ only in letter case are the same.

    Returns
    -------
    float
        0 is perfect; insertions can take it above 1. With no reference word at all, the
        number of insertions.

    Examples
    --------
    >>> from skspeech.metrics import word_error_rate
    >>> word_error_rate(["a b c d", "a", ""], ["a b c d", "b", "x"])
    0.4
    """
    pairs = check_pairs(y_true, y_pred, ignore_case)
    n_words = sum(len(reference) for reference, _ in pairs)
    return sum(count_errors(*pair) for pair in pairs) / max(n_words, 1)


def wer_scorer(estimator: Any, X: Utterances, y: Any) -> float:
    """Minus the word error rate, so that greater is better: pass it as ``scoring``.

    Parameters
    ----------
    estimator : estimator
        Fitted; its ``predict`` gives transcripts.
    X : utterances
        What ``estimator`` takes.
    y : list of str, or list of lists of str
        The reference transcripts.

    Returns
    -------
    float
        ``-word_error_rate(y, estimator.predict(X))``.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.model_selection import cross_val_score
    >>> from skspeech.metrics import wer_scorer
    >>> always = DummyClassifier(strategy="constant", constant="go on")
    >>> cross_val_score(always, [[0]] * 4, ["go on", "go up"] * 2, cv=2, scoring=wer_scorer)
    array([-0.25, -0.25])
    """
    return -word_error_rate(y, estimator.predict(X))


def count_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """The fewest edits that turn one list of words into the other."""
    return Levenshtein.distance(*_as_numbers(reference, hypothesis))


def list_errors(
    reference: Sequence[str], hypothesis: Sequence[str]
) -> Iterator[tuple[str | None, str | None]]:
    """Yield each error as (reference word, hypothesis word), with None for a missing side."""
    for edit in Levenshtein.editops(*_as_numbers(reference, hypothesis)):
        yield (
            None if edit.tag == "insert" else reference[edit.src_pos],
            None if edit.tag == "delete" else hypothesis[edit.dest_pos],
        )


def check_pairs(y_true: Any, y_pred: Any, ignore_case: bool) -> list[Pair]:
    """Return the reference and hypothesis of each utterance, spelled as they are compared."""
    spell = fold if check_flag("ignore_case", ignore_case) else compose
    references = check_transcripts([y_true] if isinstance(y_true, str) else y_true, name="y_true")
    hypotheses = check_transcripts(
        [y_pred] if isinstance(y_pred, str) else y_pred, len(references), name="y_pred"
    )
    if not references:
        raise ValueError("y_true is empty: at least 1 transcript is needed.")
    pairs = []
    for index, (reference, hypothesis) in enumerate(zip(references, hypotheses, strict=True)):
        if (length := max(len(reference), len(hypothesis))) > MAX_TRANSCRIPT_WORDS:
            raise ValueError(
                f"Transcript {index} has {length:,} words; at most {MAX_TRANSCRIPT_WORDS:,} can "
                "be aligned. Score the recording in parts."
            )
        pairs.append((list(map(spell, reference)), list(map(spell, hypothesis))))
    if not ignore_case:
        _warn_if_case_differs(references, hypotheses)
    return pairs


def _warn_if_case_differs(references: list[list[str]], hypotheses: list[list[str]]) -> None:
    said, heard = set(chain.from_iterable(references)), set(chain.from_iterable(hypotheses))
    if 2 * len(said & heard) < len({*map(str.casefold, said)} & {*map(str.casefold, heard)}):
        warnings.warn(
            "The references and hypotheses are in different letter case, which counts as "
            "errors. Pass ignore_case=True, or write both alike.",
            UserWarning,
            stacklevel=4,
        )


def _as_numbers(*transcripts: Sequence[str]) -> list[list[int]]:
    # rapidfuzz would compare the words' hashes, which can collide.
    numbers: dict[str, int] = {}
    return [[numbers.setdefault(word, len(numbers)) for word in words] for words in transcripts]

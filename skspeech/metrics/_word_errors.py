"""Word and character error rates."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rapidfuzz.distance import Levenshtein

from .._core.docstrings import documented
from .._core.normalization import has_punctuation
from .._core.transcripts import transcript_texts
from .._core.types import Utterances
from ._pairs import PAIRS, iterate_pairs, within_limit


@documented(PAIRS)
def word_error_rate(
    y_true: Any,
    y_pred: Any,
    *,
    ignore_case: bool = False,
    normalize: bool = False,
    language: str | None = None,
) -> float:
    """Substitutions, deletions and insertions per reference word, pooled over utterances.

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
    return _error_rate(iterate_pairs(y_true, y_pred, ignore_case, normalize, language))


@documented(PAIRS)
def character_error_rate(
    y_true: Any,
    y_pred: Any,
    *,
    ignore_case: bool = False,
    normalize: bool = False,
    language: str | None = None,
) -> float:
    """Substitutions, deletions and insertions per reference character, pooled over utterances.

    The space between two words counts as one character, and so does a letter with its accent
    where Unicode has one for both. Use it where words are long or are written without spaces.

    Returns
    -------
    float
        0 is perfect; insertions can take it above 1. With no reference character at all, the
        number of insertions.

    Examples
    --------
    >>> from skspeech.metrics import character_error_rate
    >>> character_error_rate(["ice cream"], ["i scream"]) == 3 / 9
    True
    >>> character_error_rate(["Ice-cream!"], ["ice cream"], normalize=True)
    0.0
    """
    pairs = iterate_pairs(y_true, y_pred, ignore_case, normalize, language)
    texts = ((" ".join(said), " ".join(heard)) for said, heard in pairs)
    return _error_rate(within_limit(texts, "characters"))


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
        ``-word_error_rate(y, estimator.predict(X))``; with ``normalize=True`` if the references
        have punctuation, which a decoder never gives.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.model_selection import cross_val_score
    >>> from skspeech.metrics import wer_scorer
    >>> always = DummyClassifier(strategy="constant", constant="go on")
    >>> cross_val_score(always, [[0]] * 4, ["go on", "go up"] * 2, cv=2, scoring=wer_scorer)
    array([-0.25, -0.25])
    """
    references = transcript_texts([y] if isinstance(y, str) else y, "y")
    is_typed = any(map(has_punctuation, references))
    return -word_error_rate(references, estimator.predict(X), normalize=is_typed)


def list_errors(
    reference: Sequence[str], hypothesis: Sequence[str]
) -> Iterator[tuple[str | None, str | None]]:
    """Yield each error as (reference word, hypothesis word), with None for a missing side."""
    for edit in Levenshtein.editops(reference, hypothesis):
        yield (
            None if edit.tag == "insert" else reference[edit.src_pos],
            None if edit.tag == "delete" else hypothesis[edit.dest_pos],
        )


def _error_rate(pairs: Iterable[tuple[Sequence[str], Sequence[str]]]) -> float:
    n_errors = length = 0
    for reference, hypothesis in pairs:
        n_errors += Levenshtein.distance(reference, hypothesis)
        length += len(reference)
    return n_errors / max(length, 1)

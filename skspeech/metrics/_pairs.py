"""References and hypotheses, spelled as they are compared."""

import warnings
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from .._core.normalization import Normalizer, has_punctuation
from .._core.params import check_flag
from .._core.spelling import WordIndex, compose, fold
from .._core.transcripts import check_count, transcript_texts

Symbols = TypeVar("Symbols", str, list[str])

PAIRS = """y_true : list of str, or list of lists of str
    The reference transcripts, each of up to 200,000 words or, where those are counted,
    characters. One may be empty. A single string stands for one utterance. ``<s>`` and ``</s>``
    are not words.
y_pred : list of str, or list of lists of str
    The hypotheses, in the same order.
ignore_case : bool, default=False
    Whether spellings that differ only in letter case are the same.
normalize : bool, default=False
    Whether both sides are first turned into spoken words, as by
    :func:`~skspeech.language.normalize_text`, so that neither case nor punctuation counts.
language : str, optional
    A code such as "en", with which ``normalize`` spells out numbers."""

# Aligning two transcripts takes time in the product of their lengths. In words, a day of speech.
MAX_LENGTH = 200_000
_UTTERANCES_SAMPLED = 200


def iterate_pairs(
    y_true: Any, y_pred: Any, ignore_case: bool, normalize: bool, language: str | None
) -> Iterator[tuple[list[str], list[str]]]:
    """The words of each utterance's reference and hypothesis."""
    ignore_case = check_flag("ignore_case", ignore_case)
    said = transcript_texts([y_true] if isinstance(y_true, str) else y_true, "y_true")
    heard = transcript_texts([y_pred] if isinstance(y_pred, str) else y_pred, "y_pred")
    check_count("y_pred", len(heard), len(said))
    if not said:
        raise ValueError("y_true is empty: at least 1 transcript is needed.")
    said, heard = list(map(compose, said)), list(map(compose, heard))
    if check_flag("normalize", normalize):
        spoken = Normalizer(language).words
        said, heard = ([" ".join(spoken(text)) for text in texts] for texts in (said, heard))
    elif language is not None:
        raise ValueError("language is used only with normalize=True. Pass both, or neither.")
    if normalize or ignore_case:
        said, heard = _in_one_case(said, heard)
    if not normalize:
        _warn_if_written_differently(said[:_UTTERANCES_SAMPLED], heard[:_UTTERANCES_SAMPLED])
    return within_limit(zip(map(str.split, said), map(str.split, heard), strict=True), "words")


def within_limit(
    pairs: Iterable[tuple[Symbols, Symbols]], unit: str
) -> Iterator[tuple[Symbols, Symbols]]:
    for index, pair in enumerate(pairs):
        if len(pair[0]) > MAX_LENGTH or len(pair[1]) > MAX_LENGTH:
            raise ValueError(
                f"Transcript {index} has {max(map(len, pair)):,} {unit}; at most {MAX_LENGTH:,} "
                "can be aligned. Score the recording in parts."
            )
        yield pair


def _in_one_case(said: list[str], heard: list[str]) -> tuple[list[str], list[str]]:
    if all(map(str.isascii, chain(said, heard))):
        return list(map(str.lower, said)), list(map(str.lower, heard))
    index = WordIndex(dict.fromkeys(" ".join(said).split()))
    key = cache(lambda word: fold(next(iter(index.find(word)), word)))
    said, heard = ([" ".join(map(key, text.split())) for text in texts] for texts in (said, heard))
    return said, heard


def _warn_if_written_differently(references: list[str], hypotheses: list[str]) -> None:
    said, heard = set(" ".join(references).split()), set(" ".join(hypotheses).split())
    if 2 * len(said & heard) < len({*map(fold, said)} & {*map(fold, heard)}):
        problem, remedy = "are in different letter case", "ignore_case=True"
    elif 2 * sum(map(has_punctuation, references)) > len(references) and not any(
        map(has_punctuation, hypotheses)
    ):
        problem, remedy = "differ in punctuation", "normalize=True"
    else:
        return
    warnings.warn(
        f"The references and hypotheses {problem}, which counts as errors. Pass {remedy}, or "
        "write both alike.",
        stacklevel=4,
    )

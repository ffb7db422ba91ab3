"""Interpolated modified Kneser-Ney estimation (Chen and Goodman, 1998)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core.types import Array
from ._trie import ABSENT, END, NEVER, ROOT, START, Trie

# For counts of 0, 1, 2 and more, where the text is too small or too regular to estimate them.
_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1.0, 1.5])


class _Counts(NamedTuple):
    """The distinct n-grams of one order. Contexts and suffixes index the order below."""

    contexts: Array
    words: Array
    suffixes: Array
    counts: Array


def estimate(tokens: Array, n_words: int, min_counts: Sequence[int]) -> Trie:
    """Fit on sentences laid end to end, each between ``START`` and ``END``.

    ``min_counts`` has an entry per order and never falls, so a kept n-gram keeps its context
    and suffix. A dropped n-gram's probability goes to its context's back-off weight.
    """
    levels = _count(tokens, n_words, len(min_counts))
    blocks: list[tuple[Array, Array, Array, Array]] = []
    lower = np.array([1 / (n_words - 1)])
    lower_rows, lower_kept, n_rows = np.array([ROOT]), np.array([True]), 1
    for index, level in enumerate(levels):
        kept = level.counts >= (min_counts[index] if index else 0)
        if not kept.any():
            break
        counts = level.counts
        if index + 1 < len(levels):
            # How many words precede it. Nothing precedes a sentence, so there the count stands.
            preceders = np.bincount(levels[index + 1].suffixes, minlength=len(counts))
            counts = np.where(preceders > 0, preceders, counts)
        if index == 0:
            counts = np.where(level.words == START, 0, counts)
        own = np.where(kept, counts - _discounts(counts)[np.minimum(counts, 3)], 0)
        totals = np.bincount(level.contexts, counts, len(lower)).clip(min=1)
        backoffs = 1 - np.bincount(level.contexts, own, len(lower)) / totals
        lower = own / totals[level.contexts] + backoffs[level.contexts] * lower[level.suffixes]
        if blocks:
            blocks[-1][3][:] = np.log(backoffs[lower_kept])
        log_probs = np.log(lower[kept])
        contexts = lower_rows[level.contexts[kept]]
        blocks.append((contexts, level.words[kept], log_probs, np.zeros(len(log_probs))))
        lower_rows, lower_kept = n_rows - 1 + np.cumsum(kept), kept
        n_rows += len(log_probs)
    blocks[0][2][START] = NEVER
    return Trie.from_blocks(blocks)


def _count(tokens: Array, n_words: int, order: int) -> list[_Counts]:
    empty = np.zeros(n_words, dtype=np.int32)
    levels = [_Counts(empty, np.arange(n_words), empty, np.bincount(tokens, minlength=n_words))]
    ending_at = tokens  # the index of the n-gram that ends at each position
    for _ in range(1, order):
        ends = 1 + np.flatnonzero((ending_at[:-1] != ABSENT) & (tokens[:-1] != END))
        if not len(ends):
            break
        keys, found, counts = np.unique(
            ending_at[ends - 1].astype(np.int64) * n_words + tokens[ends],
            return_inverse=True,
            return_counts=True,
        )
        suffixes = np.empty(len(keys), dtype=np.int32)
        suffixes[found] = ending_at[ends]
        contexts, words = (part.astype(np.int32) for part in np.divmod(keys, n_words))
        levels.append(_Counts(contexts, words, suffixes, counts))
        ending_at = np.full(len(tokens), ABSENT, dtype=np.int32)
        ending_at[ends] = found
    return levels


def _discounts(counts: Array) -> Array:
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]  # n-grams seen 1 to 4 times
    if not seen.all():
        return _FALLBACK_DISCOUNTS
    times = np.arange(1, 4)
    discounts = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:3]
    # A discount of next to nothing would leave next to nothing for unseen words.
    return np.append(0, discounts) if discounts.min() > 0.05 else _FALLBACK_DISCOUNTS

"""Back-off n-grams as one sorted table."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from .._core.types import Array, Floats

MARKS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)
ROOT = 0
ABSENT = -1
MAX_ORDER = 10
LN_10 = float(np.log(10))
# ARPA files write a log10 of -99 for a probability of 0.
NEVER = -99 * LN_10


@dataclass(frozen=True)
class Trie:
    """One row per n-gram: its last word, and the row of the words before that, its context.

    Row 0 is the empty n-gram and row ``1 + i`` is word ``i``. Rows are sorted by context, then
    by word, so each order is one block of ``sizes[order - 1]`` rows. Logs are natural.
    """

    sizes: Array
    contexts: Array
    words: Array
    log_probs: Floats
    backoffs: Floats

    @classmethod
    def from_blocks(cls, blocks: list[tuple[Array, Array, Array, Array]]) -> "Trie":
        """Join the contexts, words, log probabilities and back-off weights of each order."""
        contexts, words, log_probs, backoffs = zip(([ABSENT], [0], [0], [0]), *blocks, strict=True)
        return cls(
            np.array([len(block) for block in words[1:]], dtype=np.int64),
            np.concatenate(contexts, dtype=np.int32),
            np.concatenate(words, dtype=np.int32),
            np.concatenate(log_probs, dtype=np.float32),
            np.concatenate(backoffs, dtype=np.float32),
        )

    @property
    def order(self) -> int:
        return len(self.sizes)

    @property
    def n_words(self) -> int:
        return int(self.sizes[0])

    @cached_property
    def keys(self) -> Array:
        """Rising with the row."""
        return self.contexts.astype(np.int64) * self.n_words + self.words

    def blocks(self) -> Iterator[slice]:
        """The rows of each order."""
        return (slice(*ends) for ends in pairwise(np.cumsum([1, *self.sizes]).tolist()))

    def find(self, contexts: Array, words: Array) -> Array:
        """The row of each context followed by its word, or ``ABSENT``."""
        wanted = contexts.astype(np.int64) * self.n_words + words
        rows = np.minimum(np.searchsorted(self.keys, wanted), len(self.keys) - 1)
        return np.where((self.keys[rows] == wanted) & (contexts != ABSENT), rows, ABSENT)

    def suffixes(self) -> Array:
        """For each row, the row of its longest proper suffix, to which it backs off."""
        suffixes = np.zeros(len(self.words), dtype=np.int32)
        for block in list(self.blocks())[1:]:
            rows = np.arange(block.start, block.stop)
            shorter = self.contexts[block]
            while len(rows):
                shorter = suffixes[shorter]
                found = np.where(shorter == ROOT, 1 + self.words[rows], ABSENT)
                deep = shorter != ROOT
                found[deep] = self.find(shorter[deep], self.words[rows[deep]])
                suffixes[rows] = found
                rows, shorter = rows[found == ABSENT], shorter[found == ABSENT]
        return suffixes

    def score(self, tokens: Array, firsts: Array) -> Array:
        """ln P of each token after those before it; the mask ``firsts`` marks fresh starts."""
        rows = 1 + tokens
        scores = self.log_probs[rows].astype(np.float64)
        for _ in range(1, self.order):
            contexts = np.where(firsts, ABSENT, np.roll(rows, 1))
            rows = self.find(contexts, tokens)
            scores += np.where(contexts == ABSENT, 0, self.backoffs[contexts])
            scores[rows != ABSENT] = self.log_probs[rows[rows != ABSENT]]
        return scores

    def with_words(self, count: int, probability: float) -> "Trie":
        """Append words with this unigram probability each; every distribution keeps its sum."""
        suffixes = self.suffixes()
        # A new word is reached only by backing off all the way; each context then rescales.
        to_root = self.backoffs.astype(np.float64)
        for block in self.blocks():
            to_root[block] += to_root[suffixes[block]]
        share = count * probability
        log_totals = np.logaddexp(0, to_root + np.log(share / (1 - share)))
        log_probs = self.log_probs - log_totals[self.contexts]
        backoffs = self.backoffs + log_totals[suffixes] - log_totals
        end = 1 + self.n_words
        contexts = np.where(self.contexts >= end, self.contexts + count, self.contexts)
        blocks = [
            (contexts[block], self.words[block], log_probs[block], backoffs[block])
            for block in self.blocks()
        ]
        blocks[0] = (
            np.full(self.n_words + count, ROOT),
            np.arange(self.n_words + count),
            np.append(log_probs[1:end], np.full(count, np.log(probability))),
            np.append(backoffs[1:end], np.zeros(count)),
        )
        return Trie.from_blocks(blocks)

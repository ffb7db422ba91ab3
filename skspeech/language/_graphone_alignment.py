"""Which phones each letter of a lexicon gives, found by expectation-maximisation.

A letter with its phones is a graphone: "six" is s:S i:IH x:K+S, and "knee" is k: n:N e:IY e:.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._core.types import Array
from ._graphones import align
from ._phones import Entry, Pronunciation

# As in _graphones.pyx.
MAX_LETTERS, MAX_PHONES = 64, 128
_MOST_PHONES_PER_LETTER = 8
# A letter may give as many phones as this share of the entries need. The rest are abbreviations.
_COVERED = 0.98
# One phone for one letter is preferred, which is all that a tiny lexicon has to go by.
_UNEVEN_WEIGHT = 0.3
_N_ITERATIONS = 8
# Pairs that collide in so large a table merely share a count.
_LARGEST_TABLE = 2**21


class AlignedLexicon(NamedTuple):
    """The distinct graphones sorted by letter, and all the words as their indices, end to end."""

    letters: list[str]
    phones: list[Pronunciation]
    tokens: Array
    offsets: Array


def align_lexicon(entries: Sequence[Entry]) -> AlignedLexicon:
    """Align the letters and phones of the entries that can be aligned."""
    entries = [(w, p) for w, p in entries if 0 < len(w) <= MAX_LETTERS and len(p) <= MAX_PHONES]
    needed = np.array([-(-len(phones) // len(word)) for word, phones in entries] or [1])
    most = int(np.clip(np.quantile(needed, _COVERED, method="higher"), 2, _MOST_PHONES_PER_LETTER))
    entries = [entry for entry, n in zip(entries, needed.tolist(), strict=False) if n <= most]
    if not entries:
        return AlignedLexicon([], [], np.zeros(0, np.int32), np.zeros(1, np.int64))
    alphabet, letters, letter_offsets = _number([word for word, _ in entries])
    inventory, phones, phone_offsets = _number([way for _, way in entries])
    chunks = _number_chunks(phones, most)
    n_chunks = int(chunks.max()) + 1

    scales = 1 / np.bincount(letters)
    weights = _UNEVEN_WEIGHT ** np.abs(np.arange(most + 1) - 1.0)
    lattices = letters, letter_offsets, chunks, phone_offsets
    counts = np.ones(min(2 ** (16 * len(alphabet) * n_chunks).bit_length(), _LARGEST_TABLE))
    for iteration in range(_N_ITERATIONS):
        before, counts = counts, np.full(len(counts), 1e-6)
        align(
            *lattices, scales if iteration else np.ones(len(scales)), weights, before, counts, None
        )
    lengths = np.empty(len(letters), np.uint8)
    align(*lattices, scales, weights, counts, None, lengths)

    starts = np.cumsum(lengths, dtype=np.int64) - lengths
    keys = letters.astype(np.int64) * n_chunks + chunks[starts, lengths]
    _, firsts, tokens = np.unique(keys, return_index=True, return_inverse=True)
    return AlignedLexicon(
        [alphabet[letter] for letter in letters[firsts]],
        [tuple(inventory[p] for p in phones[starts[i] : starts[i] + lengths[i]]) for i in firsts],
        tokens,
        letter_offsets,
    )


def offsets_of(sequences: Sequence[Sequence[object]]) -> Array:
    return np.cumsum([0, *map(len, sequences)], dtype=np.int64)


def _number(sequences: Sequence[Sequence[str]]) -> tuple[list[str], Array, Array]:
    """The sorted symbols, the sequences as their indices end to end, and where each begins."""
    symbols = sorted(set(chain.from_iterable(sequences)))
    ids = {symbol: index for index, symbol in enumerate(symbols)}
    numbers = np.fromiter(map(ids.__getitem__, chain.from_iterable(sequences)), np.int32)
    return symbols, numbers, offsets_of(sequences)


def _number_chunks(phones: Array, most: int) -> Array:
    """For each position and the end, a number for the run of 0 to ``most`` phones from there."""
    padded = np.append(phones, np.zeros(most, np.int32))
    chunks = np.zeros((len(phones) + 1, most + 1), np.int32)
    for length in range(1, most + 1):
        shorter = chunks[:, length - 1].astype(np.int64)
        keys = shorter * (1 + phones.max()) + padded[length - 1 :][: len(chunks)]
        chunks[:, length] = 1 + shorter.max() + np.unique(keys, return_inverse=True)[1]
    return chunks

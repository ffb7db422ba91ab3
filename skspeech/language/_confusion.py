"""Confusion networks (Mangu, Brill and Stolcke, 2000) and their combination.

A network is a list of slots, each a choice among words and no word. An n-best list and a set
of systems are both merged the same way: one after another, aligned to what there is so far.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from rapidfuzz.distance import Levenshtein

from .._core.spans import Span

# Times mostly break ties: two slots join unless they are seconds apart.
_COST_PER_SECOND = 0.5
# Larger stretches without any agreement are aligned in parts, to bound the time.
_MAX_CELLS = 40_000


class Slot(NamedTuple):
    """Posteriors that sum to 1, with ``None`` for no word, and the words' mean times."""

    posteriors: dict[str | None, float]
    start: float = 0.0
    end: float = 0.0

    @property
    def best(self) -> str | None:
        """The likeliest word. A tie goes to the one merged first."""
        return max(self.posteriors, key=lambda word: round(self.posteriors[word], 9))

    @property
    def presence(self) -> float:
        """The posterior of there being a word."""
        return 1 - self.posteriors.get(None, 0.0)


Network: TypeAlias = list[Slot]
Hypothesis: TypeAlias = Sequence[Span | str]
_Pair: TypeAlias = tuple[int | None, int | None]

_NO_WORD = Slot({None: 1.0})


def from_hypothesis(words: Hypothesis, *, certain: bool = False) -> Network:
    """The network of one hypothesis. What a span's confidence lacks of 1 goes to no word.

    With ``certain``, confidences are ignored.
    """
    network = []
    for word in words:
        span = Span(word, 0, 0) if isinstance(word, str) else word
        sure = 1.0 if certain or span.confidence is None else span.confidence
        network.append(Slot({span.label: sure, None: 1 - sure}, span.start, span.end))
    return network


def from_nbest(hypotheses: Sequence[Hypothesis], scores: Sequence[float], scale: float) -> Network:
    """Merge hypotheses, weighted by the softmax of ``scale`` times their log scores."""
    scaled = scale * np.asarray(scores, dtype=np.float64)
    # The rivals that lower a word's confidence are in the list, and must not count twice.
    networks = [from_hypothesis(words, certain=True) for words in hypotheses]
    return combine(networks, np.exp(scaled - scaled.max()).tolist())


def combine(networks: Sequence[Network], weights: Sequence[float] | None = None) -> Network:
    """The weighted mean of aligned networks. The heaviest, or else the first, breaks ties."""
    weights = [1.0] * len(networks) if weights is None else weights
    (merged, total), *others = sorted(zip(networks, weights, strict=True), key=lambda p: -p[1])
    for network, weight in others:
        if weight > 0:
            total += weight
            merged = [
                _mix(_slot(merged, i), _slot(network, j), weight / total)
                for i, j in _align(merged, network)
            ]
    return merged


def consensus(network: Network) -> list[Span]:
    """Each slot's likeliest word, with its posterior. The spans do not overlap."""
    spans, time = [], 0.0
    for slot in network:
        if (word := slot.best) is not None:
            start = max(slot.start, time)
            # Where mean times overlap much, the word keeps some of its length.
            time = max(slot.end, start + min(slot.end - slot.start, 0.01))
            spans.append(Span(word, start, time, min(slot.posteriors[word], 1.0)))
    return spans


def _slot(network: Network, index: int | None) -> Slot:
    return _NO_WORD if index is None else network[index]


def _mix(old: Slot, new: Slot, share: float) -> Slot:
    posteriors = {word: (1 - share) * value for word, value in old.posteriors.items()}
    for word, value in new.posteriors.items():
        posteriors[word] = posteriors.get(word, 0.0) + share * value
    if old is _NO_WORD or new is _NO_WORD:
        pull = float(old is _NO_WORD)
    else:
        pull = share * new.presence / (share * new.presence + (1 - share) * old.presence or 1)
    return Slot(
        posteriors, old.start + pull * (new.start - old.start), old.end + pull * (new.end - old.end)
    )


def _align(first: Network, second: Network) -> Iterator[_Pair]:
    """Pair the slots' indices, with None opposite a slot that has no partner."""
    anchors = [(-1, -1), *_anchors(first, second), (len(first), len(second))]
    for (i, j), (next_i, next_j) in pairwise(anchors):
        if i >= 0:
            yield i, j
        yield from _align_exactly(first, second, range(i + 1, next_i), range(j + 1, next_j))


def _anchors(first: Network, second: Network) -> Iterator[tuple[int, int]]:
    """Slots well inside a run on which the best words agree. They leave only short searches."""
    numbers: dict[str, int] = {}
    one, other = (
        {i: numbers.setdefault(w, len(numbers)) for i, s in enumerate(network) if (w := s.best)}
        for network in (first, second)
    )
    rows, columns = list(one), list(other)
    for run in Levenshtein.opcodes(list(one.values()), list(other.values())):
        if run.tag == "equal":
            for step in range(1, run.src_end - run.src_start - 1):
                yield rows[run.src_start + step], columns[run.dest_start + step]


def _align_exactly(first: Network, second: Network, rows: range, columns: range) -> list[_Pair]:
    """The alignment with the fewest expected disagreements."""
    if not rows or not columns:
        return [*((i, None) for i in rows), *((None, j) for j in columns)]
    if len(rows) * len(columns) > _MAX_CELLS:
        r, c = len(rows) // 2, len(columns) // 2
        before = _align_exactly(first, second, rows[:r], columns[:c])
        return before + _align_exactly(first, second, rows[r:], columns[c:])

    # A cell holds its cost, its last pair, and the cell before.
    above: list[tuple] = [(0.0, None, None)]
    for j in columns:
        above.append((above[-1][0] + second[j].presence, (None, j), above[-1]))
    for i in rows:
        alone = first[i].presence
        row: list[tuple] = [(above[0][0] + alone, (i, None), above[0])]
        for j, (diagonal, up) in zip(columns, pairwise(above), strict=True):
            options = (
                (diagonal[0] + _disagreement(first[i], second[j]), (i, j), diagonal),
                (up[0] + alone, (i, None), up),
                (row[-1][0] + second[j].presence, (None, j), row[-1]),
            )
            row.append(min(options, key=lambda cell: cell[0]))
        above = row
    pairs, cell = [], above[-1]
    while cell[2] is not None:
        pairs.append(cell[1])
        cell = cell[2]
    return pairs[::-1]


def _disagreement(one: Slot, other: Slot) -> float:
    same = sum(value * one.posteriors.get(word, 0.0) for word, value in other.posteriors.items())
    apart = abs(one.start + one.end - other.start - other.end) / 2
    return 1 - same + _COST_PER_SECOND * apart * one.presence * other.presence

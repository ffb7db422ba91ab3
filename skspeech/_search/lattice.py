"""Words, alternatives and confidences from the records of a search through a lexical tree."""

import heapq
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.types import Array
from .graph import MARKED, Graph, repeat_with_rank
from .paths import JOIN, Paths

# Bounds the n-best search where a lattice holds one word sequence in very many ways.
_STEPS_PER_WORD = 200
# Where in a word it is compared with its rivals.
_PLACES = (0.2, 0.5, 0.8)
_BLOCK_FRAMES = 64


class Word(NamedTuple):
    """A word's index, its frames, and what it adds to the path's score."""

    word: int
    start: int
    end: int
    score: float


class Lattice:
    """The paths that came within the lattice beam of the best.

    Every record lies on the best path to it, so a path's score is the best score less the
    margins of the joins where it takes the loser.
    """

    def __init__(self, paths: Paths, graph: Graph) -> None:
        self._paths = paths
        self._known_shares: dict[tuple[int, float], dict[int, float]] = {}
        nodes = paths.records["node"]
        self._labels = np.where(nodes == JOIN, JOIN, graph.nodes["label"][nodes])
        self._labels[0] = MARKED
        self._columns = [
            paths.records[name].tolist() for name in ("previous", "loser", "score", "frame")
        ]

    def n_best(self, n: int) -> list[tuple[list[Word], float]]:
        """Up to ``n`` different word sequences with their scores, best first."""
        previous, losers, margins, _ = self._columns
        labels = self._labels.tolist()
        results: list[tuple[list[Word], float]] = []
        suffixes: dict[tuple[int, int], int] = {}
        seen: set[tuple[int, int]] = set()
        # Walking backwards: how far behind, a record, its words to the end, the losers taken.
        heap: list[tuple[float, int, int, tuple[int, ...]]] = [(0.0, self._paths.last, 0, ())]
        budget = np.inf
        while heap and len(results) < n and len(seen) < budget:
            extra_cost, record, suffix, turns = heapq.heappop(heap)
            while (record, suffix) not in seen:
                seen.add((record, suffix))
                if record == 0:
                    results.append((self._words(turns), self._paths.score - extra_cost))
                    budget = n * _STEPS_PER_WORD * (len(results[0][0]) + 10)
                    break
                if labels[record] == JOIN and n > 1:
                    turn = (extra_cost + margins[record], losers[record], suffix, (*turns, record))
                    heapq.heappush(heap, turn)
                elif labels[record] > MARKED:
                    suffix = suffixes.setdefault((labels[record], suffix), len(suffixes) + 1)
                record = previous[record]
        return results

    def confidences(self, words: list[Word], scale: float) -> list[float]:
        """Each word's share of the probability of the words at its time.

        A word counts by the best path that has it there, with the score times ``scale``.
        """
        confidences = []
        for word, start, end, _ in words:
            shares = [self._shares(int(start + (end - start) * each), scale) for each in _PLACES]
            confidences.append(sum(each.get(word + 1, 0.0) for each in shares) / len(shares))
        return confidences

    def _shares(self, frame: int, scale: float) -> dict[int, float]:
        """Each label's share of the probability at one frame."""
        if (frame, scale) not in self._known_shares:
            spans, bounds = self._spans_by_block
            block = frame // _BLOCK_FRAMES
            labels, starts, ends, extra_costs = spans[:, bounds[block] : bounds[block + 1]]
            here = np.flatnonzero((starts <= frame) & (frame < ends))[::-1]  # the best come last
            best = dict(zip(labels[here].tolist(), extra_costs[here].tolist(), strict=True))
            weights = {int(label): math.exp(-scale * cost) for label, cost in best.items()}
            total = max(sum(weights.values()), 1.0)
            self._known_shares[frame, scale] = {key: each / total for key, each in weights.items()}
        return self._known_shares[frame, scale]

    @cached_property
    def _spans_by_block(self) -> tuple[Array, Array]:
        """The spans that reach into each block of frames, end to end, and the blocks' bounds."""
        spans = self._spans()
        first, last = spans[1:3].astype(int) // _BLOCK_FRAMES
        copies, later = repeat_with_rank(last - first + 1)
        blocks = first[copies] + later
        order = np.argsort(blocks, kind="stable")
        bounds = np.searchsorted(
            blocks[order], np.arange(self._paths.n_frames // _BLOCK_FRAMES + 2)
        )
        return spans[:, copies[order]], bounds

    def _spans(self) -> Array:
        """The label, frames and extra_cost of every word and pause, by rising extra_cost."""
        previous, losers, margins, frames = self._columns
        labels, extra_costs = self._labels.tolist(), self._paths.records["extra_cost"].tolist()
        spans = []
        # For each record: the label and start of what may be under way, and at what cost.
        open_spans: list[dict[tuple[int, int], float]] = [{(MARKED, 0): 0.0}]
        for record in range(1, len(labels)):
            before = open_spans[previous[record]]
            if labels[record] == JOIN:
                after = dict(before)
                for key, cost in open_spans[losers[record]].items():
                    after[key] = min(cost + margins[record], after.get(key, np.inf))
            elif labels[record] > MARKED:
                after = {(labels[record], start): cost for (_, start), cost in before.items()}
            else:
                end, extra_cost = frames[record], extra_costs[record]
                spans += [(*key, end, extra_cost + cost) for key, cost in before.items()]
                after = {(MARKED, end): 0.0}
            open_spans.append(after)
        last = open_spans[self._paths.last]
        spans += [(*key, self._paths.n_frames, cost) for key, cost in last.items()]
        table = np.array(spans).T
        return table[:, np.argsort(table[3], kind="stable")]

    def _words(self, turns: tuple[int, ...]) -> list[Word]:
        previous, losers, scores, frames = self._columns
        words = []
        record, end, end_score, label = self._paths.last, self._paths.n_frames, None, MARKED
        while True:
            if self._labels[record] == MARKED:
                if label > MARKED:
                    gain = (self._paths.score if end_score is None else end_score) - scores[record]
                    words.append(Word(label - 1, frames[record], end, gain))
                end, end_score, label = frames[record], scores[record], MARKED
                if record == 0:
                    return words[::-1]
            elif self._labels[record] > MARKED:
                label = int(self._labels[record])
            if record in turns:
                end_score = None if end_score is None else end_score - scores[record]
                record = losers[record]
            else:
                record = previous[record]

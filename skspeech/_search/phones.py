"""Graphs of phones in context, and the one for a transcript."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from .._core.types import Array
from .graph import NULL, UNMARKED

# Every model has these two units, which repeat freely, before its phones or whole words.
SILENCE, GARBAGE = 0, 1
# A phone's position in its word: the sum of those that hold.
FIRST, LAST = 1, 2

Pronunciation: TypeAlias = tuple[int, ...]

_FIELDS = ("unit", "left", "right", "position", "low", "high", "label", "word", "variant")
PHONE = np.dtype([(name, "i4") for name in _FIELDS])


@dataclass(frozen=True)
class PhoneGraph:
    """Like ``Graph``, but a node that is not null is a whole unit."""

    nodes: Array
    sources: Array
    targets: Array
    weights: Array
    finals: Array


class _Builder:
    def __init__(self, in_context: bool) -> None:
        self.in_context = in_context
        self.nodes: list[tuple[int, ...]] = []
        self.arcs: list[tuple[int, int, float]] = []
        self.start = self.add()

    def context(self, unit: int) -> int:
        """What a neighbour sees of a unit: without context, only whether it is silence."""
        return unit if self.in_context else min(unit, GARBAGE)

    def add(
        self,
        unit: int = NULL,
        left: int = SILENCE,
        right: int = SILENCE,
        position: int = 0,
        *,
        after: int | None = None,
        word: int = -1,
        variant: int = 0,
    ) -> int:
        node = len(self.nodes)
        self.nodes.append((unit, left, right, position, 0, 0, UNMARKED, word, variant))
        if after is not None:
            self.link(after, node)
        if unit in (SILENCE, GARBAGE):
            self.link(node, node)
        return node

    def link(self, source: int, target: int, weight: float = 0.0) -> None:
        self.arcs.append((source, target, weight))

    def build(self, finals: Sequence[int]) -> PhoneGraph:
        sources, targets, weights = map(np.array, zip(*self.arcs, strict=True))
        return PhoneGraph(np.array(self.nodes, PHONE), sources, targets, weights, np.array(finals))


def transcript_graph(
    transcripts: Sequence[Sequence[Sequence[Pronunciation]]], *, in_context: bool
) -> PhoneGraph:
    """Any one of the transcripts, each with its own final node, and optional silences.

    A transcript lists the pronunciations of each of its words. A phone at the end of a word
    has a copy for each neighbour that it may have. For "go on", written left-phone+right::

        sil-G+OW -+- G-OW+AA ----------- OW-AA+N -+- AA-N+sil
                  +- G-OW+sil -- sil -- sil-AA+N -+
    """
    graph = _Builder(in_context)
    return graph.build([_add_transcript(graph, words) for words in transcripts])


def with_gaps(graph: PhoneGraph, weight: float, skips: Mapping[int, float]) -> PhoneGraph:
    """One transcript's graph, with garbage wherever a pause may be, at this log weight.

    From there a path may end, or pass over a number of words at the weight in ``skips``::

        -+- sil -+- GO -+- sil -+- ON -+- sil -+-
         +- gap -+      +- gap -+      +- gap -+
             +-------------^ +-------------^
    """
    pauses = np.flatnonzero(graph.nodes["unit"] == SILENCE)
    gaps, nodes = len(graph.nodes) + np.arange(len(pauses)), graph.nodes[pauses]
    nodes["unit"] = GARBAGE
    twin = np.full(len(graph.nodes), -1)
    twin[pauses] = gaps
    # A pause is linked to itself, so these also join it to its gap, both ways. The weight is
    # shared between the ways in and out, so that a beam favours neither gaps nor words.
    enters, leaves = twin[graph.targets] >= 0, twin[graph.sources] >= 0
    arcs: list[tuple[Array, Array, Array | float]] = [
        (graph.sources, graph.targets, graph.weights),
        (graph.sources[enters], twin[graph.targets[enters]], weight / 2),
        (twin[graph.sources[leaves]], graph.targets[leaves], weight / 2),
        (gaps, gaps, 0.0),
        *((gaps[:-n_words], gaps[n_words:], each) for n_words, each in skips.items()),
        (gaps[:-1], graph.finals[0], weight / 2 + min(skips.values())),
    ]
    columns = zip(*(np.broadcast_arrays(*each) for each in arcs), strict=True)
    sources, targets, weights = map(np.concatenate, columns)
    return PhoneGraph(np.append(graph.nodes, nodes), sources, targets, weights, graph.finals)


def _add_transcript(graph: _Builder, words: Sequence[Sequence[Pronunciation]]) -> int:
    # The nodes that may come just before a word, by the contexts on both sides of the boundary.
    firsts = [sorted({graph.context(units[0]) for units in word}) for word in words] + [[]]
    before = {(SILENCE, right): [graph.start] for right in (SILENCE, *firsts[0])}
    for index in range(len(words) + 1):
        pausing = [node for key, nodes in before.items() if key[1] == SILENCE for node in nodes]
        pause = graph.add(SILENCE)
        for node in pausing:
            graph.link(node, pause)
        if index == len(words):
            break
        for right in firsts[index]:
            before.setdefault((SILENCE, right), []).append(pause)
        after: dict[tuple[int, int], list[int]] = {}
        for variant, units in enumerate(words[index]):
            reached = {
                left: nodes
                for (left, right), nodes in before.items()
                if right == graph.context(units[0])
            }
            for place, unit in enumerate(units):
                is_last = place == len(units) - 1
                position = FIRST * (place == 0) + LAST * is_last
                made: dict[int, list[int]] = {}
                for right in (SILENCE, *firsts[index + 1]) if is_last else (units[place + 1],):
                    for left, nodes in reached.items():
                        phone = graph.add(unit, left, right, position, word=index, variant=variant)
                        made.setdefault(right, []).append(phone)
                        for node in nodes:
                            graph.link(node, phone)
                reached = {graph.context(unit): next(iter(made.values()))}
            for right, nodes in made.items():
                after.setdefault((graph.context(units[-1]), right), []).extend(nodes)
        before = after
    end = graph.add(after=pause)
    for node in pausing:
        graph.link(node, end)
    return end

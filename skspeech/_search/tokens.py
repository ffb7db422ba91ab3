"""Graphs of CTC tokens, each of which is one state that a blank may follow."""

from itertools import chain

import numpy as np

from .expansion import StateGraph
from .graph import MARKED, NULL, UNMARKED, WORD, make_graph
from .lexical_tree import Leaves, TreeBuilder
from .phones import GARBAGE, SILENCE, PhoneGraph

# A unit is also a column of the scores. These come after silence and garbage, and before the
# tokens. The last two are whichever token is best, to begin a word and to go on with it.
BLANK, SEPARATOR, ANY_FIRST, ANY_NEXT, N_SPECIAL = range(2, 7)


def token_tree(leaves: Leaves, *, has_separator: bool, spelling_weight: float) -> PhoneGraph:
    """Any sequence of words. For "an", "at" and the leaf ``(ANY_FIRST,)``, with [null nodes]::

        [begin] -+- A -+- N -- [an] -------------------+- [end] -- separator -- [begin]
                 |     +- T -- [at] -------------------+
                 +- any first -- any next -- [unknown] +

    Garbage holds a spelled word together between its tokens, each of which has ``spelling_weight``.
    """
    ways, words, weights = zip(*leaves, strict=True)
    lengths, units = np.array([*map(len, ways)]), np.fromiter(chain.from_iterable(ways), int)
    starts = np.cumsum(lengths) - lengths

    graph = TreeBuilder()
    start = graph.add()
    begin, end = graph.add(after=start, label=MARKED, high=len(ways)), graph.add(label=MARKED)
    pause = graph.add(after=start, unit=SILENCE)
    finals = [pause, end]
    if has_separator:
        finals.append(graph.add(after=end, unit=BLANK))
        finals.append(graph.add(after=end, unit=SEPARATOR))
        graph.link(finals[-2], finals[-1])
    graph.link(finals[-1], pause)
    graph.link([finals[-1], pause], begin)

    tips = np.full(len(ways), begin)
    for depth in range(lengths.max()):
        growing = np.flatnonzero(lengths > depth)
        unit = units[starts[growing] + depth]
        is_new = (np.diff(tips[growing], prepend=-1) != 0) | (np.diff(unit, prepend=-1) != 0)
        low, high = growing[is_new], growing[np.roll(is_new, -1)] + 1
        branches = graph.add(tips[low], unit=unit[is_new], low=low, high=high)
        tips[growing] = branches[np.cumsum(is_new) - 1]
    known = graph.add(low=np.arange(len(ways)), high=WORD, label=np.array(words) + 1)
    graph.link(tips, known, weights)
    graph.link(known, end)
    for leaf in np.flatnonzero(units[starts] == ANY_FIRST):
        held, token = graph.add(unit=[GARBAGE, ANY_NEXT], low=leaf, high=leaf + 1)
        graph.link([tips[leaf], token], held)
        graph.link([tips[leaf], token, held], token, spelling_weight)
        graph.link([token, held], known[leaf])
    return graph.build(np.array(finals))


def with_blanks(phones: PhoneGraph, *, for_alignment: bool) -> StateGraph:
    """Give a token a second state, the blank, on the way to the next token of its word.

    Two equal tokens need a blank or a pause between them, or they would be one.
    """
    sources, targets, weights = phones.sources, phones.targets, phones.weights
    units, words = phones.nodes["unit"], phones.nodes["word"]
    are_tokens = (units[sources] >= N_SPECIAL) & (units[targets] >= N_SPECIAL)
    direct = ~are_tokens | (units[sources] != units[targets])
    inner = are_tokens & (words[sources] == words[targets])
    owners, owner_of = np.unique(sources[inner], return_inverse=True)
    phone_of = np.append(np.arange(len(units)), owners)
    nodes, is_blank = phones.nodes.take(phone_of), np.arange(len(phone_of)) >= len(units)
    columns, final = np.where(is_blank, BLANK, nodes["unit"]), np.full(len(nodes), -np.inf)
    final[phones.finals] = 0
    graph = make_graph(
        columns,
        np.concatenate([sources[direct], owners, len(units) + owner_of]),
        np.concatenate([targets[direct], np.flatnonzero(is_blank), targets[inner]]),
        np.concatenate([weights[direct], np.zeros(len(owners)), weights[inner]]),
        final=final,
        loops=(columns != ANY_FIRST) & (columns != ANY_NEXT),
        labels=np.where(columns == NULL, UNMARKED, MARKED) if for_alignment else nodes["label"],
        low=nodes["low"],
        high=nodes["high"],
    )
    return StateGraph(graph, phones.nodes, phone_of, is_blank.astype(int))

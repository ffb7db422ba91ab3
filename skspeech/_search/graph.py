"""The graph that the search walks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .._core.types import Array

NULL = -1  # the tied state of a node that takes no frame
WORD = -1  # the `high` of a node where the word at leaf `low` is known
UNMARKED, MARKED = -1, 0  # labels; a word's label is its index plus one

NODE = np.dtype(
    [(name, "i4") for name in ("tied_state", "first_arc", "end_arc", "low", "high", "label")]
    + [("level", "i2"), ("loops", "i2"), ("final", "f4")]
)
ARC = np.dtype([("target", "i4"), ("tied_state", "i4"), ("weight", "f4")])


@dataclass(frozen=True)
class Graph:
    """Nodes and arcs in the kernel's layout. Paths start at node 0, which is null."""

    nodes: Array
    arcs: Array
    n_tied_states: int
    n_levels: int
    n_leaves: int

    def compacted(self) -> tuple["Graph", Array]:
        """This graph over only the tied states that it uses, and those states."""
        nodes, arcs = self.nodes.copy(), self.arcs.copy()
        used, renumbered = np.unique(nodes["tied_state"], return_inverse=True)
        nodes["tied_state"] = renumbered - 1
        arcs["tied_state"] = nodes["tied_state"][arcs["target"]]
        return replace(self, nodes=nodes, arcs=arcs, n_tied_states=len(used) - 1), used[1:]


def make_graph(
    tied_states: ArrayLike,
    sources: ArrayLike,
    targets: ArrayLike,
    weights: ArrayLike = 0.0,
    *,
    final: ArrayLike,
    loops: ArrayLike = True,
    labels: ArrayLike = MARKED,
    low: ArrayLike = 0,
    high: ArrayLike = 0,
) -> Graph:
    """Pack a graph.

    A node takes one frame, scored by its tied state, unless it is ``NULL``; with ``loops`` it may
    take more. ``final`` is the log weight of ending there. The search records when it enters a
    node whose label is not ``UNMARKED``. Where ``high`` is above 0, the next word is one of the
    automaton's leaves ``low`` to ``high - 1``. Null nodes must form no cycle.
    """
    tied_states, sources, targets = map(np.asarray, (tied_states, sources, targets))
    ends = np.concatenate([sources, targets])
    if tied_states[0] != NULL or not 0 <= ends.min() <= ends.max() < len(tied_states):
        raise ValueError("A graph starts at a null node, and its arcs join its own nodes.")
    nodes = np.zeros(len(tied_states), NODE)
    nodes["tied_state"], nodes["final"], nodes["label"] = tied_states, final, labels
    nodes["low"], nodes["high"] = low, high
    nodes["loops"] = (tied_states >= 0) & np.asarray(loops)
    counts = np.bincount(sources, minlength=len(nodes))
    nodes["end_arc"] = np.cumsum(counts)
    nodes["first_arc"] = nodes["end_arc"] - counts
    between_nulls = (tied_states[sources] < 0) & (tied_states[targets] < 0)
    nodes["level"] = _levels(len(nodes), sources[between_nulls], targets[between_nulls])
    arcs = np.zeros(len(sources), ARC)
    arcs["target"], arcs["tied_state"], arcs["weight"] = targets, tied_states[targets], weights
    return Graph(
        nodes,
        arcs.take(np.argsort(sources, kind="stable")),
        n_tied_states=int(tied_states.max()) + 1,
        n_levels=int(nodes["level"].max()) + 1,
        n_leaves=int(np.where(nodes["high"] == WORD, nodes["low"] + 1, nodes["high"]).max()),
    )


def repeat_with_rank(counts: Array) -> tuple[Array, Array]:
    """Each index ``counts`` times, and which copy it is: [2, 0, 1] gives [0, 0, 2], [0, 1, 0]."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - (np.cumsum(counts) - counts)[indices]


def _levels(n_nodes: int, sources: Array, targets: Array) -> Array:
    """Each node's depth along these arcs, which is the order to visit null nodes in."""
    levels = np.zeros(n_nodes, dtype=np.int64)
    for _ in range(len(sources) + 1):
        if (levels[targets] > levels[sources]).all():
            return levels
        np.maximum.at(levels, targets, levels[sources] + 1)
    raise ValueError("The graph has a cycle that takes no frame.")

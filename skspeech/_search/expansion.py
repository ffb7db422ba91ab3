"""From a graph of phones to a graph of HMM states."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._core.types import Array
from .graph import MARKED, NULL, UNMARKED, Graph, make_graph
from .phones import PhoneGraph


@dataclass(frozen=True)
class StateGraph:
    """A graph, and for each of its nodes the phone node and the state of that phone."""

    graph: Graph
    phones: Array
    phone_of: Array
    state_of: Array


def expand(
    phones: PhoneGraph,
    n_states: Array,
    tie: Callable[[Array, Array], Array],
    *,
    min_frames: int = 1,
    for_alignment: bool,
) -> StateGraph:
    """Replace each phone by its left-to-right states, each at least ``min_frames`` long.

    ``tie(phone_nodes, states)`` gives their score columns. For alignment every state is marked;
    for decoding, phones that follow the same node share their first states where those are tied.
    """
    units = phones.nodes["unit"]
    sizes = np.where(units == NULL, 1, n_states[units] * min_frames)
    first = np.cumsum(sizes) - sizes
    phone_of = np.repeat(np.arange(len(units)), sizes)
    depth = np.arange(len(phone_of)) - first[phone_of]
    nodes, state_of = phones.nodes[phone_of], depth // min_frames
    emits = nodes["unit"] != NULL
    columns = np.full(len(nodes), NULL)
    columns[emits] = tie(nodes[emits], state_of[emits])

    inner = np.flatnonzero(depth)
    sources = np.concatenate([inner - 1, (first + sizes - 1)[phones.sources]])
    targets = np.concatenate([inner, first[phones.targets]])
    weights = np.concatenate([np.zeros(len(inner)), phones.weights])
    final = np.full(len(nodes), -np.inf)
    final[first[phones.finals]] = 0
    kept = np.arange(len(nodes))
    if for_alignment:
        nodes["label"] = np.where(emits, MARKED, UNMARKED)
    else:
        twin = _first_twins(columns, depth, sources, targets, weights)
        unbounded = twin[nodes["high"] == 0]
        for name, widen in (("low", np.minimum), ("high", np.maximum)):
            bound = nodes[name].copy()
            widen.at(bound, twin, nodes[name])
            bound[unbounded] = 0
            nodes[name] = bound
        kept, renumbered = np.unique(twin, return_inverse=True)
        sources, targets = renumbered[sources], renumbered[targets]
        _, distinct = np.unique(sources * len(kept) + targets, return_index=True)
        sources, targets, weights = sources[distinct], targets[distinct], weights[distinct]
    graph = make_graph(
        columns[kept],
        sources,
        targets,
        weights,
        final=final[kept],
        loops=depth[kept] % min_frames == min_frames - 1,
        labels=nodes["label"][kept],
        low=nodes["low"][kept],
        high=nodes["high"][kept],
    )
    return StateGraph(graph, phones.nodes, phone_of[kept], state_of[kept])


def _first_twins(
    columns: Array, depth: Array, sources: Array, targets: Array, weights: Array
) -> Array:
    """For each node, the first that has its column and its only predecessor."""
    twin = np.arange(len(columns))
    only_way_in = (np.bincount(targets)[targets] == 1) & (weights == 0) & (columns[targets] >= 0)
    sources, targets = sources[only_way_in], targets[only_way_in]
    for level in range(depth.max() + 1):
        here = depth[targets] == level
        keys = twin[sources[here]] * (columns.max() + 1) + columns[targets[here]]
        _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
        twin[targets[here]] = targets[here][firsts][group]
    return twin

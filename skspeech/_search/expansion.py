"""From a graph of phones to a graph of HMM states."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._core.types import Array
from .graph import MARKED, NULL, UNMARKED, Graph, make_graph, repeat_with_rank
from .phones import PhoneGraph

# The log probability of passing over a state. Errors are flat from 0 to -0.3, and then rise.
_SKIP_WEIGHT = -0.15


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
    skips: bool = False,
) -> StateGraph:
    """Replace each phone by its left-to-right states, each at least ``min_frames`` long.

    ``tie(phone_nodes, states)`` gives their tied states. For alignment every state is marked;
    for decoding, phones that follow the same node share their first states where those are tied.
    With ``skips`` a path may pass over a state, as it must when each frame stands for several.

    For example, let the three states of K before AE be tied states 5, 9, 12, and before IY be
    5, 9, 14. For decoding, the phones on the left become the states on the right::

        start -+- K before AE -- ...        start -- 5 -- 9 -+- 12 -- ...
               +- K before IY -- ...                         +- 14 -- ...
    """
    units = phones.nodes["unit"]
    sizes = np.where(units == NULL, 1, n_states[units] * min_frames)
    first = np.cumsum(sizes) - sizes
    phone_of, depth = repeat_with_rank(sizes)
    # On records, `take` and `compress` are ten times as fast as indexing.
    nodes, state_of = phones.nodes.take(phone_of), depth // min_frames
    emits = nodes["unit"] != NULL
    tied_states = np.full(len(nodes), NULL)
    tied_states[emits] = tie(nodes.compress(emits), state_of[emits])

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
        twin = _first_twins(tied_states, depth, sources, targets, weights)
        unbounded = twin[nodes["high"] == 0]
        for name, widen in (("low", np.minimum), ("high", np.maximum)):
            bound = nodes[name].copy()
            widen.at(bound, twin, nodes[name])
            bound[unbounded] = 0
            nodes[name] = bound
        is_kept = twin == kept
        kept, renumbered = kept[is_kept], (np.cumsum(is_kept) - 1)[twin]
        sources, targets = renumbered[sources], renumbered[targets]
        _, distinct = np.unique(sources * len(kept) + targets, return_index=True)
        sources, targets, weights = sources[distinct], targets[distinct], weights[distinct]
    if skips:
        # A unit of a single state must take a frame, or a word could take none.
        skippable = (emits & (sizes[phone_of] > 1))[kept]
        sources, targets, weights = _with_skips(sources, targets, weights, skippable)
    graph = make_graph(
        tied_states[kept],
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


def _with_skips(
    sources: Array, targets: Array, weights: Array, skippable: Array
) -> tuple[Array, Array, Array]:
    """These arcs, and one for each pair of them that meets at a skippable node."""
    by_source = np.argsort(sources, kind="stable")
    n_arcs = np.bincount(sources, minlength=len(skippable))
    first, nth = repeat_with_rank(n_arcs[targets] * skippable[targets])
    second = by_source[(np.cumsum(n_arcs) - n_arcs)[targets[first]] + nth]
    return (
        np.concatenate([sources, sources[first]]),
        np.concatenate([targets, targets[second]]),
        np.concatenate([weights, weights[first] + weights[second] + _SKIP_WEIGHT]),
    )


def _first_twins(
    tied_states: Array, depth: Array, sources: Array, targets: Array, weights: Array
) -> Array:
    """For each node, the first that has its tied state and its only predecessor."""
    twin = np.arange(len(tied_states))
    only_way_in = (
        (np.bincount(targets)[targets] == 1) & (weights == 0) & (tied_states[targets] >= 0)
    )
    sources, targets = sources[only_way_in], targets[only_way_in]
    for level in range(depth.max() + 1):
        here = depth[targets] == level
        keys = twin[sources[here]] * (tied_states.max() + 1) + tied_states[targets[here]]
        _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
        twin[targets[here]] = targets[here][firsts][group]
    return twin

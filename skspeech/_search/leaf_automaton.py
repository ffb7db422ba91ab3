"""A language model's states, with arcs in the order of a lexical tree's leaves."""

from dataclasses import dataclass

import numpy as np

from .._core.types import Array, Floats
from ..language._automaton import Automaton
from .graph import repeat_with_rank

_BLOCK = 32  # as in backoff.pxd


@dataclass(frozen=True)
class LeafAutomaton:
    """The arrays that backoff.pxd reads. Their size is linear in the number of n-grams."""

    offsets: Array
    leaves: Array
    targets: Array
    weights: Floats
    block_best: Floats
    backoff_states: Array
    backoff_weights: Floats
    end_weights: Floats
    start: int


def make_leaf_automaton(automaton: Automaton, leaf_words: Array) -> LeafAutomaton:
    """Give each arc once for each leaf of its word. ``leaf_words`` holds the model's word ids."""
    n_states = len(automaton.backoff_state)
    n_leaves = np.bincount(leaf_words, minlength=automaton.arc_word.max() + 1)
    first_leaf = np.cumsum(n_leaves) - n_leaves
    arcs, variant = repeat_with_rank(n_leaves[automaton.arc_word])
    leaves = np.argsort(leaf_words, kind="stable")[first_leaf[automaton.arc_word[arcs]] + variant]
    states = np.repeat(np.arange(n_states), np.diff(automaton.arc_offsets))[arcs]
    order = np.argsort(states * len(leaf_words) + leaves, kind="stable")
    weights = automaton.arc_log_prob[arcs[order]]
    return LeafAutomaton(
        offsets=np.searchsorted(states, np.arange(n_states + 1)).astype(np.int32),
        leaves=leaves[order].astype(np.int32),
        targets=automaton.arc_next[arcs[order]],
        weights=weights,
        block_best=np.maximum.reduceat(weights, np.arange(0, len(weights), _BLOCK)),
        backoff_states=automaton.backoff_state,
        backoff_weights=automaton.backoff_weight,
        end_weights=automaton.final_log_prob,
        start=automaton.start,
    )

"""From a network of words to a deterministic automaton, by the weighted subset construction.

A state is the nodes that the words so far may have led to, with the probability of each
(Mohri, 1997). An arc's probability is that of its word given the words before it.
"""

import math
from collections import defaultdict

import numpy as np

from .._core.spelling import compose, fold
from ._automaton import NO_STATE, Automaton
from ._expansions import FINAL, Network, too_large
from ._trie import MARKS

MAX_STEPS = 2_000_000
# Where two loops read the same words, their odds can drift for ever. Past this many states of the
# same nodes the nearest one stands in, which changes probabilities but not what may be said.
_MOST_VARIANTS = 32
_SAME_ODDS = 1e-6
# Nothing that may be said rounds to a probability of 0.
_LEAST = 1e-100


def determinize(network: Network) -> tuple[list[str], Automaton]:
    """The vocabulary and the automaton. Words that differ only in case are one word."""
    spelled: dict[str, str] = {}
    for word in dict.fromkeys(network.words):
        if word is not None:
            spelled.setdefault(fold(word), compose(word))
    states = _States(network.start)
    offsets, finals, arcs = [0], [], []
    for subset in states.subsets:
        reached = _closure(network, subset)
        states.count_steps(len(reached))
        stops = {n: p for n, p in reached.items() if n == FINAL or network.words[n] is not None}
        total = sum(stops.values())
        finals.append(math.log(stops.pop(FINAL) / total) if FINAL in stops else -math.inf)
        after: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        for node, probability in stops.items():
            word, [(then, _)] = network.words[node] or "", network.links[node]
            after[spelled[fold(word)]][then] += probability
        for word, masses in sorted(after.items()):
            arcs.append((word, math.log(sum(masses.values()) / total), states.find(masses)))
        offsets.append(len(arcs))

    vocabulary = [*MARKS, *sorted({word for word, _, _ in arcs})]
    ids = {word: index for index, word in enumerate(vocabulary)}
    return vocabulary, Automaton(
        arc_offsets=np.array(offsets, np.int32),
        backoff_state=np.full(len(finals), NO_STATE, np.int32),
        backoff_weight=np.zeros(len(finals), np.float32),
        final_log_prob=np.array(finals, np.float32),
        arc_word=np.array([ids[word] for word, _, _ in arcs], np.int32),
        arc_log_prob=np.array([log_prob for _, log_prob, _ in arcs], np.float32),
        arc_next=np.array([state for _, _, state in arcs], np.int32),
        start=0,
    )


class _States:
    """Numbers the subsets. ``subsets`` grows as new ones are found."""

    def __init__(self, start: int) -> None:
        self.subsets: list[dict[int, float]] = []
        self._variants: dict[tuple[int, ...], list[int]] = defaultdict(list)
        self._n_steps = 0
        self.find({start: 1.0})

    def find(self, masses: dict[int, float]) -> int:
        total = sum(masses.values())
        subset = {node: max(masses[node] / total, _LEAST) for node in sorted(masses)}
        variants = self._variants[tuple(subset)]
        if variants and len(subset) == 1:
            return variants[0]
        self.count_steps(len(subset) * (1 + len(variants)))
        if variants:
            distance, nearest = min(
                (max(abs(math.log(self.subsets[state][n] / p)) for n, p in subset.items()), state)
                for state in variants
            )
            if distance < _SAME_ODDS or len(variants) == _MOST_VARIANTS:
                return nearest
        variants.append(len(self.subsets))
        self.subsets.append(subset)
        return variants[-1]

    def count_steps(self, n_steps: int) -> None:
        self._n_steps += n_steps
        if self._n_steps > MAX_STEPS:
            raise too_large(f"telling its sentences apart takes over {MAX_STEPS:,} steps")


def _closure(network: Network, subset: dict[int, float]) -> dict[int, float]:
    """The probability of reaching each node before the next word. An empty loop is not taken."""
    words, links, _ = network
    reached = dict(subset)
    finished, visited = [], set()
    stack = [(node, False) for node in subset if words[node] is None]
    while stack:
        node, is_finished = stack.pop()
        if is_finished:
            finished.append(node)
        elif node not in visited:
            visited.add(node)
            stack.append((node, True))
            stack += [(to, False) for to, _ in links[node] if words[to] is None]
    for node in reversed(finished):
        mass = reached[node]
        for to, probability in links[node]:
            reached[to] = reached.get(to, 0.0) + max(mass * probability, _LEAST)
    return reached

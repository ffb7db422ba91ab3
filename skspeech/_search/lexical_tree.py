"""The graph of phones for any sequence of words."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .._core.types import Array
from .graph import MARKED, NULL, UNMARKED, WORD
from .phones import FIRST, GARBAGE, LAST, PHONE, SILENCE, PhoneGraph, Pronunciation

# Each pronunciation with its word's index and its log weight, sorted.
Leaves: TypeAlias = Sequence[tuple[Pronunciation, int, float]]


class TreeBuilder:
    """Adds whole arrays of nodes and arcs, since a large vocabulary has some 100,000."""

    def __init__(self) -> None:
        self.nodes: list[Array] = []
        self.arcs: list[list[Array]] = []

    def add(self, after: ArrayLike | None = None, **fields: ArrayLike) -> Array:
        """A node for each entry of the broadcast arguments; null unless it has a ``unit``."""
        shape = np.broadcast_shapes(
            np.shape(0 if after is None else after), *map(np.shape, fields.values())
        )
        nodes = np.zeros(shape, PHONE)
        for name, value in {"unit": NULL, "label": UNMARKED, "word": -1, **fields}.items():
            nodes[name] = value
        numbers = sum(map(len, self.nodes)) + np.arange(nodes.size).reshape(shape)
        self.nodes.append(nodes.ravel())
        if after is not None:
            self.link(after, numbers)
        return numbers

    def link(self, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike = 0.0) -> None:
        self.arcs.append([each.ravel() for each in np.broadcast_arrays(sources, targets, weights)])

    def build(self, finals: Array) -> PhoneGraph:
        sources, targets, weights = map(np.concatenate, zip(*self.arcs, strict=True))
        return PhoneGraph(np.concatenate(self.nodes), sources, targets, weights, finals)


def lexical_tree(
    leaves: Leaves,
    *,
    in_context: bool,
    pause_weight: float,
    positions: Array | None = None,
) -> PhoneGraph:
    """Any sequence of words, with optional silences and context across words.

    The leaves below any node are a range, ``low`` to ``high``. A word is known before its last
    phone, which lets words share the copies of that phone for each right context. For "can",
    "cat" and "hat", with [null nodes] and (a copy for each neighbour)::

        [boundary] -+- (K) -+- AE before N -- [can] -- [ending] -- (N) -+- [boundary]
                    |       +- AE before T -- [cat] -+                  |
                    +- (HH) -- AE before T -- [hat] -+- [ending] - (T) -+

    There is a boundary for each pair of a word's last phone and the next word's first.
    Where each leaf is a single phone of some longer word, ``positions`` says where in it.
    """
    ways, words = [way for way, _, _ in leaves], [word for _, word, _ in leaves]
    weights = [weight for _, _, weight in leaves]
    lengths, phones = np.array([*map(len, ways)]), np.fromiter(chain.from_iterable(ways), int)
    starts = np.cumsum(lengths) - lengths
    # What a neighbour sees of a phone: without context, only whether it is silence.
    seen_as = phones if in_context else np.minimum(phones, GARBAGE)
    lefts, last = np.unique(np.append(SILENCE, seen_as[starts + lengths - 1]), return_inverse=True)
    rights, first = np.unique(np.append(SILENCE, seen_as[starts]), return_inverse=True)
    last, first = last[1:], first[1:]
    # The leaves that each right context leads to. After silence the sentence may end instead.
    scope = {
        "low": np.searchsorted(first, np.arange(len(rights))),
        "high": np.searchsorted(first, np.arange(len(rights)), side="right"),
    }

    graph = TreeBuilder()
    start = graph.add()
    boundaries = graph.add(label=np.full((len(lefts), 1), MARKED), **scope)
    pause = graph.add(unit=SILENCE)
    resumed = graph.add(after=pause)
    graph.link(pause, pause)
    graph.link(boundaries[:, 0], pause, pause_weight * (lefts != SILENCE))
    graph.link(start, boundaries[0])
    graph.link(resumed, boundaries[0, 1:])

    # Grow the tree a phone at a time. Each leaf's `tip` is the node that it has come to.
    tip = -phones[starts]
    for depth in range(lengths.max() - 1):
        growing = np.flatnonzero(lengths > depth + 1)
        is_new = np.diff(tip[growing], prepend=-1) != 0
        is_new |= np.diff(phones[starts[growing] + depth + 1], prepend=-1) != 0
        low = growing[is_new]
        high = growing[np.roll(is_new, -1)] + 1
        at = starts[low] + depth
        fields = {"unit": phones[at], "right": phones[at + 1], "low": low, "high": high}
        if depth == 0:
            copies = graph.add(
                boundaries[:, first[low]], left=lefts[:, None], position=FIRST, **fields
            )
            branches = graph.add(low=low, high=high)
            graph.link(copies, branches)
        else:
            branches = graph.add(tip[low], left=phones[at - 1], **fields)
        tip[growing] = branches[np.cumsum(is_new) - 1]

    # A word of one phone is known straight after each boundary; a longer one, after its tip.
    long, short = np.flatnonzero(lengths > 1), np.flatnonzero(lengths == 1)
    leaf = np.append(long, np.tile(short, len(lefts)))
    at = (starts + lengths - 1)[leaf]
    left = np.append(seen_as[at[: len(long)] - 1], np.repeat(lefts, len(short)))
    position = np.where(lengths[leaf] > 1, LAST, FIRST + LAST)
    position = position if positions is None else positions[leaf]
    known = graph.add(low=leaf, high=WORD, label=np.array(words)[leaf] + 1)
    # Only a word's first phone follows a pause, and only its last comes before one.
    allowed = (left != SILENCE) | (position & FIRST > 0)
    entries = np.append(tip[long], boundaries[:, first[short]])
    graph.link(entries[allowed], known[allowed], np.array(weights)[leaf][allowed])
    kinds = np.ravel_multi_index((left, phones[at], position), (phones.max() + 1,) * 2 + (4,))
    _, example, kind = np.unique(kinds, return_index=True, return_inverse=True)
    endings = graph.add(word=np.full(len(example), -1))
    graph.link(known, endings[kind])
    copies = graph.add(
        endings[:, None],
        unit=phones[at[example], None],
        left=left[example, None],
        right=rights,
        position=position[example, None],
        **scope,
    )
    allowed = (rights != SILENCE) | (position[example, None] & LAST > 0)
    graph.link(copies[allowed], boundaries[last[leaf[example]]][allowed])
    return graph.build(np.append(resumed, boundaries[:, 0]))

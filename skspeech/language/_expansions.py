"""The rules of a grammar, and the network of words that they expand into."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

MAX_NODES = 1_000_000
FINAL = 0


class Reference(NamedTuple):
    """The use of a rule."""

    rule: str
    line: int


class Concatenation(NamedTuple):
    """One item after another. With none, it is said by saying nothing."""

    items: list["Expansion"]


class Alternatives(NamedTuple):
    """One of the items, by weight. With none, it cannot be said."""

    items: list["Expansion"]
    weights: list[float]


class Repeat(NamedTuple):
    """An item once or more, with an even chance of each further time."""

    item: "Expansion"


Expansion: TypeAlias = str | Reference | Concatenation | Alternatives | Repeat


class GrammarError(ValueError):
    """A fault of the rules, on a line if it has one."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem)
        self.line = line


class Network(NamedTuple):
    """A node says its word, if it has one, then takes a link with that link's probability.

    Every link leads on to node ``FINAL``, which ends the sentence.
    """

    words: list[str | None]
    links: list[list[tuple[int, float]]]
    start: int


def optional(item: Expansion) -> Expansion:
    return Alternatives([item, Concatenation([])], [1.0, 1.0])


def too_large(what: str) -> GrammarError:
    return GrammarError(
        f"The grammar is too large: {what}. Simplify it, or use an NGramLanguageModel."
    )


def expand(root: Expansion, rules: Mapping[str, Expansion]) -> Network:
    """The network of ``root``. A rule is copied once for each thing that may follow it.

    So a rule that ends in itself, as in ``<digits> = one [<digits>]``, links back to its own start.
    """
    _check_references(rules)
    words: list[str | None] = [None]
    links: list[list[tuple[int, float]]] = [[]]
    copies: dict[tuple[str, int], int] = {}
    waiting: list[tuple[str, int]] = []
    n_steps = 0

    def add_node(word: str | None, its_links: list[tuple[int, float]]) -> int:
        words.append(word)
        links.append(its_links)
        return len(words) - 1

    def build(item: Expansion, then: int) -> int:
        nonlocal n_steps
        if (n_steps := n_steps + 1) > MAX_NODES:
            raise too_large(f"its rules expand to over {MAX_NODES:,} words and branches")
        if isinstance(item, str):
            return add_node(item, [(then, 1.0)])
        if isinstance(item, Concatenation):
            for part in reversed(item.items):
                then = build(part, then)
            return then
        if isinstance(item, Alternatives):
            pairs = zip(item.items, item.weights, strict=True)
            return add_node(None, [(build(part, then), weight) for part, weight in pairs if weight])
        if isinstance(item, Repeat):
            again = add_node(None, [(then, 1.0)])
            first = build(item.item, again)
            links[again].append((first, 1.0))
            return first
        if (item.rule, then) not in copies:
            copies[item.rule, then] = add_node(None, [])
            waiting.append((item.rule, then))
        return copies[item.rule, then]

    start = build(root, FINAL)
    while waiting:
        rule, then = waiting.pop()
        links[copies[rule, then]].append((build(rules[rule], then), 1.0))
    return _without_dead_ends(Network(words, links, start))


def _without_dead_ends(network: Network) -> Network:
    """Keep the links that lead to the end, and make each node's weights sum to 1."""
    backwards = [(to, node) for node, links in enumerate(network.links) for to, _ in links]
    graph = _graph(backwards, len(network.links))
    alive = set(breadth_first_order(graph, FINAL, return_predecessors=False).tolist())
    if network.start not in alive:
        raise GrammarError("The grammar allows no sentence. Give each rule a way to end.")
    for node, links in enumerate(network.links):
        if len(links) > 1 or (links and links[0][1] != 1):
            kept = [(to, weight) for to, weight in links if to in alive]
            total = sum(weight for _, weight in kept)
            network.links[node] = [(to, weight / total) for to, weight in kept]
    return network


def _check_references(rules: Mapping[str, Expansion]) -> None:
    """Refuse an unknown rule, and recursion that no finite automaton can follow."""
    number = {name: index for index, name in enumerate(rules)}
    uses = [(name, *use) for name, item in rules.items() for use in _references(item, True)]
    for _, reference, _ in uses:
        if reference.rule not in number:
            raise GrammarError(f"the rule <{reference.rule[:80]}> is not defined.", reference.line)
    if not uses:
        return
    graph = _graph([(number[name], number[used.rule]) for name, used, _ in uses], len(rules))
    cycle_of = connected_components(graph, connection="strong")[1]
    for name, reference, is_last in uses:
        if not is_last and cycle_of[number[name]] == cycle_of[number[reference.rule]]:
            raise GrammarError(
                f"the rule <{name[:80]}> is left-recursive or embedded in itself: more may follow "
                f"<{reference.rule[:80]}>. Put that reference last, or repeat with + or *.",
                reference.line,
            )


def _references(item: Expansion, is_last: bool) -> Iterator[tuple[Reference, bool]]:
    """Each use of a rule, and whether nothing can follow it."""
    if isinstance(item, Reference):
        yield item, is_last
    elif isinstance(item, Repeat):
        yield from _references(item.item, False)
    elif not isinstance(item, str):
        for index, part in enumerate(item.items, start=1):
            ends = isinstance(item, Alternatives) or index == len(item.items)
            yield from _references(part, is_last and ends)


def _graph(edges: list[tuple[int, int]], n_nodes: int) -> coo_array:
    sources, targets = np.array(edges, dtype=np.int32).reshape(-1, 2).T
    return coo_array((np.ones(len(edges)), (sources, targets)), shape=(n_nodes, n_nodes))

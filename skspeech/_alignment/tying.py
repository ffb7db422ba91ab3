"""Decision trees that tie the states of a phone in similar contexts."""

import heapq
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import csr_array

from .._core.params import check_fitted_array
from .._core.types import Array
from .._search.phones import GARBAGE
from .mixtures import moments, rows_by_class

_ASKED = ("left", "right", "position")
_N_POSITIONS = 4
_LEAF = len(_ASKED)
_VARIANCE_FLOOR = 0.01


@dataclass(frozen=True)
class Tying:
    """A tree for each state of each unit.

    A row of ``tree`` holds what it asks about (left neighbour, right neighbour or position in
    the word), its row of ``questions``, and its child for no; the child for yes comes next.
    A leaf holds ``_LEAF``, 0 and its tied state. The roots come first, unit by unit. A question
    is a set of units or positions, so contexts that training never saw reach a leaf too.
    """

    n_states: Array
    tree: Array
    questions: Array

    @classmethod
    def without_context(cls, n_states: Array) -> "Tying":
        tree = np.array([(_LEAF, 0, root) for root in range(n_states.sum())])
        return cls(n_states, tree, np.zeros((1, max(len(n_states), _N_POSITIONS)), dtype=bool))

    @classmethod
    def checked(cls, n_states: Array, tree: Array, questions: Array, n_units: int) -> "Tying":
        n_states = check_fitted_array("n_states_", n_states, (n_units,), np.int64, indexes=2**16)
        tree = check_fitted_array("tree_", tree, (None, 3), np.int64, indexes=2**31)
        width = max(n_units, _N_POSITIONS)
        questions = check_fitted_array("questions_", questions, (None, width), bool)
        inner = np.flatnonzero(tree[:, 0] != _LEAF)
        leaves = np.unique(np.delete(tree[:, 2], inner))  # units may share their states
        if (
            n_states.min() < 1
            or n_states.sum() > len(tree)
            or (tree[:, :2].max(axis=0) >= (_LEAF + 1, len(questions))).any()
            or ((tree[inner, 2] <= inner) | (tree[inner, 2] >= len(tree) - 1)).any()
            or not np.array_equal(leaves, np.arange(len(leaves)))
        ):
            raise ValueError("The fitted model is damaged: tree_ is not a tree. Fit it again.")
        return cls(n_states, tree, questions)

    @cached_property
    def n_tied(self) -> int:
        return int(self.tree[self.tree[:, 0] == _LEAF, 2].max()) + 1

    @property
    def n_nonspeech(self) -> int:
        """Tied states below this are silence or garbage."""
        return int(self.n_states[: GARBAGE + 1].sum())

    def roots(self, phones: Array, states: Array) -> Array:
        """The index of each state among those without context."""
        return (np.cumsum(self.n_states) - self.n_states)[phones["unit"]] + states

    def __call__(self, phones: Array, states: Array) -> Array:
        """The tied state of each state of a phone node."""
        nodes = self.roots(phones, states)
        contexts = np.stack([phones[name] for name in _ASKED])
        while len(rest := np.flatnonzero(self.tree[nodes, 0] != _LEAF)):
            asked, question, no = self.tree[nodes[rest]].T
            nodes[rest] = no + self.questions[question, contexts[asked, rest]]
        return self.tree[nodes, 2]


def grow_tying(
    n_states: Array,
    phones: Array,
    states: Array,
    segment_of: Array,
    values: Array,
    *,
    max_tied: int,
    min_frames: float,
    sampled: float = 1.0,
) -> Tying:
    """Split leaves by their gain in Gaussian likelihood, best first.

    ``phones`` and ``states`` describe aligned segments; ``segment_of`` gives each frame's, or -1.
    The frames may be a share, ``sampled``, of a corpus on which each gain would be that much more.
    """
    plain = Tying.without_context(n_states)
    width = plain.questions.shape[1]
    shape = (n_states.sum(), width, width, _N_POSITIONS)
    keys = np.ravel_multi_index((plain.roots(phones, states), *(phones[n] for n in _ASKED)), shape)
    keys, context_of = np.unique(keys, return_inverse=True)
    roots, *contexts = np.unravel_index(keys, shape)
    sums = _sums(values, np.where(segment_of < 0, -1, context_of[segment_of]), len(keys))
    questions = _questions(n_states, class_sums(sums, roots, n_states.sum()), width)
    answers = np.concatenate([questions[:, context] for context in contexts])
    # Of questions that split the data alike, the broadest says most about unseen contexts.
    breadth = 1e-6 * np.tile(questions.sum(axis=1), len(_ASKED))
    # The cost of a second Gaussian by the Bayesian information criterion.
    least_gain = sampled * values.shape[1] * np.log(len(values) / sampled)

    tree: list[list[int]] = plain.tree.tolist()
    splits: list[tuple[float, int, int, Array]] = []

    def consider(node: int, members: Array) -> None:
        total, yes = sums[members].sum(axis=0), answers[:, members] @ sums[members]
        allowed = np.flatnonzero(np.minimum(yes[:, -1], total[-1] - yes[:, -1]) >= min_frames)
        if len(allowed):
            gains = _fit(yes[allowed]) + _fit(total - yes[allowed]) - _fit(total[None])
            gains += breadth[allowed]
            if gains.max() > least_gain:
                heapq.heappush(splits, (-gains.max(), node, allowed[gains.argmax()], members))

    for root, members in rows_by_class(roots):
        if root >= plain.n_nonspeech:
            consider(root, members)
    for tied in range(len(tree), max_tied):
        if not splits:
            break
        _, node, best, members = heapq.heappop(splits)
        tree += [[_LEAF, 0, tree[node][2]], [_LEAF, 0, tied]]
        tree[node] = [*divmod(best, len(questions)), len(tree) - 2]
        consider(len(tree) - 2, members[~answers[best, members]])
        consider(len(tree) - 1, members[answers[best, members]])
    return Tying(n_states, np.array(tree), questions)


def class_sums(values: Array, codes: Array, n_classes: int) -> Array:
    """The sum of the rows of each class. Rows with a negative code are left out."""
    rows = np.flatnonzero(codes >= 0)
    ones = np.ones(len(rows), dtype=values.dtype)
    return csr_array((ones, (codes[rows], rows)), shape=(n_classes, len(values))) @ values


def _sums(values: Array, codes: Array, n_classes: int) -> Array:
    """For each class the sums of x, x squared and 1, with x standardised."""
    centre, spread = moments(values)
    scaled = (values - centre) / spread
    first = class_sums(scaled, codes, n_classes)
    second = class_sums(np.square(scaled, out=scaled), codes, n_classes)
    counts = np.bincount(codes[codes >= 0], minlength=n_classes)
    return np.column_stack([first, second, counts]).astype(np.float64)


def _fit(sums: Array) -> Array:
    """The log likelihood of each row's frames under their own Gaussian, less a constant."""
    counts, width = sums[:, -1:], sums.shape[1] // 2
    variances = sums[:, width:-1] / counts - (sums[:, :width] / counts) ** 2
    return -0.5 * counts[:, 0] * np.log(np.maximum(variances, _VARIANCE_FLOOR)).sum(axis=1)


def _questions(n_states: Array, sums: Array, width: int) -> Array:
    """Sets of units that begin, go on or end alike, by clustering; and sets of positions."""
    sets = [{1, 3}, {2, 3}, *({member} for member in range(width))]
    first = np.cumsum(n_states) - n_states
    for states in (first, first + n_states // 2, first + n_states - 1):
        seen = np.flatnonzero(sums[states, -1])
        if len(seen) > 2:
            means = sums[states[seen], : sums.shape[1] // 2] / sums[states[seen], -1:]
            clusters = [{int(unit)} for unit in seen]
            for one, other in linkage(means, "ward")[:, :2].astype(int):
                clusters.append(clusters[one] | clusters[other])
            sets += clusters
    return np.unique([np.isin(np.arange(width), list(members)) for members in sets], axis=0)

"""What the three evolving nets share: their state, their open structure and their rules."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.base import RowLearner, shares_parameters
from .._core.docstrings import documented
from .._core.parallel import progress_bar
from .._core.params import check_fitted_array, check_integer, check_number
from .._core.types import Array
from .._core.validation import Rows
from ._nodes import BIRTH, COUNT, RADIUS, Nodes, Settings, activations, learn
from ._rules import FuzzyRule, check_rules, describe, to_rules, with_rules

MAX_MEMBERSHIP_FUNCTIONS = 100
# The links are a square matrix: 200 MB at this size.
MAX_LINKED_NODES = 5000
_CHANGED = """self
    This net, changed in place."""


@shares_parameters
class EvolvingNet(RowLearner):
    """Nodes that are clusters, unless a subclass stores and loads other conclusions for them.

    Parameters
    ----------
    sensitivity : float, default=0.9
        The activation at which a node accepts an example. Higher values give more nodes.
    n_membership_functions : int, default=3
        Triangular terms for each feature, spread evenly over the range seen so far.
    learning_rate : float, default=0
        The least step of a node toward an example. A node is the running mean of its examples
        until ``1 / count`` falls to this; raise it to follow drift.
    max_radius : float, optional
        Let a node's radius, at first ``1 - sensitivity``, grow to this as the node moves.
    memory : float, default=0
        Short-term memory: a node's activation rises by this times the share of occasions on which
        it followed the previous frame's winner. It resets between utterances. About 0.005 suits
        cepstra; ten times that locks the net onto its last winner.
    prune_age : int, optional
        After every so many examples, drop the idle nodes that are at least this old. The last node
        of a class stays. By default nothing is pruned.
    prune_rate : float, default=0.001
        A node is idle if it has won less than this share of the examples in its lifetime.

    Attributes
    ----------
    n_nodes_ : int
        The number of rule nodes, and of columns in ``transform``.
    node_degrees_ : ndarray of shape (n_nodes, n_features, n_membership_functions)
        Each node's fuzzy conditions; all zero for a feature that it lacks.
    node_centers_ : ndarray of shape (n_nodes, n_features)
        The same in the features' own units; NaN for a feature that a node lacks.
    node_counts_, node_radii_, node_births_ : ndarray of shape (n_nodes,)
        How many examples each node stands for, the distance within which it accepts one, and how
        many the net had seen when it was created.
    node_links_ : ndarray of shape (n_nodes, n_nodes)
        How strongly each winner (row) was followed by each other; empty without ``memory``.
    node_merge_state_ : ndarray of shape (n_nodes, 3)
        What aggregation carries from one call of ``partial_fit`` to the next.
    feature_ranges_ : ndarray of shape (n_features, 2)
        Where the outermost terms peak: the least and greatest values learned, wild outliers aside.
    recent_examples_ : ndarray of shape (n_recent, n_features + 1 + n_outputs)
        The last 128 rows and their targets, beside which a small batch's outliers are judged.
    feature_births_ : ndarray of shape (n_features,)
        How many examples the net had seen when each feature was added.
    n_samples_seen_ : int
        The number of rows or frames learned from, and of rules inserted.
    """

    _size_parameter = "max_nodes"

    sensitivity: float = 0.9
    n_membership_functions: int = 3
    learning_rate: float = 0.0
    max_radius: float | None = None
    memory: float = 0.0
    prune_age: int | None = None
    prune_rate: float = 0.001
    verbose: int = 0
    n_features_in_: int
    feature_births_: Array

    @documented(returns=_CHANGED)
    def aggregate(self, n_nodes: int) -> Self:
        """Merge the nodes down to a target count, always the pair that loses least.

        Only nodes of one class merge, so each class keeps at least one.

        Parameters
        ----------
        n_nodes : int
            The most nodes to keep.
        """
        n_nodes = check_integer("n_nodes", n_nodes, at_least=1)
        return self._store(self._nodes.aggregate(n_nodes, self._settings()))

    @documented(returns=_CHANGED)
    def prune(self, min_count: float = 2) -> Self:
        """Drop the nodes that stand for few examples, but never the last of a class.

        Parameters
        ----------
        min_count : float, default=2
            The fewest examples that a node must have won.
        """
        min_count = check_number("min_count", min_count, at_least=0)
        nodes = self._nodes
        return self._store(nodes.select(nodes.survivors(nodes.statistics[:, COUNT] < min_count)))

    @documented(returns=_CHANGED)
    def add_features(self, features: int | Iterable[str]) -> Self:
        """Give a trained net new inputs, as further columns of X.

        Predictions do not change until ``partial_fit`` has seen them. A node then learns them when
        it next wins, or after 15 rows for each class borrows them from the nearest node that has.

        Parameters
        ----------
        features : int or list of str
            How many; or their names, if the net's features have names.
        """
        nodes = self._nodes
        if hasattr(self, "feature_names_in_"):
            new = list(features) if isinstance(features, Iterable) else []
            names = [*self._input_names(), *([features] if isinstance(features, str) else new)]
            count = len(names) - self.n_features_in_
            if count == 0 or len({name for name in names if isinstance(name, str)}) < len(names):
                raise ValueError(
                    f"The net's features have names, so features must be a list of new names; "
                    f"got {features!r}."
                )
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            count = check_integer(
                "features, for a net without feature names,", features, at_least=1
            )
        self.n_features_in_ += count
        self.feature_births_ = np.append(self.feature_births_, [nodes.n_rows_seen] * count)
        degrees = np.pad(nodes.degrees, ((0, 0), (0, count), (0, 0)))
        ranges = np.pad(nodes.ranges, ((0, count), (0, 0)))
        recent = np.zeros((0, nodes.recent.shape[1] + count))
        return self._store(replace(nodes, degrees=degrees, ranges=ranges, recent=recent))

    def extract_rules(self) -> list[FuzzyRule]:
        """Return the nodes as rules. An unfitted clone that is given them predicts the same.

        Returns
        -------
        list of FuzzyRule
            One for each node, with its weightiest conditions first. Features are named as in
            ``feature_names_in_``, or x0, x1, ...
        """
        return self._rules(self._input_names().tolist())

    def export_text(
        self,
        feature_names: Iterable[str] | None = None,
        *,
        max_rules: int | None = None,
        max_features: int | None = None,
        threshold: float = 0.1,
        decimals: int = 2,
    ) -> str:
        """Return the rules as text, one a line, those with the most examples first.

        Parameters
        ----------
        feature_names : list of str, optional
            Names to print for the features.
        max_rules, max_features : int, optional
            Print only so many rules, and only so many of the features that weigh most.
        threshold : float, default=0.1
            Leave out the terms with a lower degree.
        decimals : int, default=2
            Digits of each degree.

        Returns
        -------
        str
            Lines such as "7: IF f1 is low (0.8) or medium (0.2) AND ... THEN i [31 examples]",
            where 7 is the node's column in ``transform``. A line with ``feature_importances_``
            comes first, if the net has them.
        """
        known = self._input_names()
        names = list(known if feature_names is None else feature_names)
        if len(set(names)) != len(names) or len(names) != self.n_features_in_:
            raise ValueError(f"feature_names must be {self.n_features_in_} names; got {names}.")
        max_rules = check_integer("max_rules", max_rules, at_least=1, if_none=None)
        max_features = check_integer("max_features", max_features, at_least=1, if_none=None)
        threshold = check_number("threshold", threshold, at_least=0, at_most=1)
        decimals = check_integer("decimals", decimals, at_least=0)
        shown = [names[column] for column in self._ranking()[:max_features]]
        lines = []
        if hasattr(self, "feature_importances_"):
            weights = dict(zip(names, self.feature_importances_, strict=True))
            lines = ["Weights: " + ", ".join(f"{name} {weights[name]:.2g}" for name in shown)]
        for rule in sorted(self._rules(names), key=lambda rule: -rule.count)[:max_rules]:
            conditions = {name: rule.conditions[name] for name in shown if name in rule.conditions}
            rest = ["..."] * (len(conditions) < len(rule.conditions))
            premise = " AND ".join(filter(None, [describe(conditions, threshold, decimals), *rest]))
            conclusion = self._describe_conclusion(rule, threshold, decimals)
            count = f"{rule.count:.12g} example{'s' * (rule.count != 1)}"
            lines.append(f"{rule.number}: IF {premise} THEN {conclusion} [{count}]")
        return "\n".join(lines)

    @documented(returns=_CHANGED)
    def insert_rules(self, rules: FuzzyRule | Iterable[FuzzyRule]) -> Self:
        """Append a node for each rule. An unfitted net can then predict, or learn on.

        Parameters
        ----------
        rules : FuzzyRule or list of FuzzyRule
            From ``extract_rules``, or written by hand.
        """
        rules, settings = check_rules(rules), self._settings()
        if self.__sklearn_is_fitted__():
            names, nodes = self._input_names().tolist(), self._nodes
        else:
            names = list(
                dict.fromkeys(name for rule in rules for name in rule.features or rule.ranges or ())
            )
            if not names:
                raise ValueError(
                    "An unfitted net takes its features from the rules' ranges, but they have "
                    "none. Give ranges={name: (low, high), ...}, or train on some data first."
                )
            nodes = Nodes.empty(len(names), self._count_terms())
        nodes, codes, values, learned = self._read_conclusions(nodes, rules)
        nodes = with_rules(nodes, rules, names, codes, values, settings.radius)
        if not self.__sklearn_is_fitted__():
            self.n_features_in_, self.feature_births_ = len(names), np.zeros(len(names))
            if names != self._input_names().tolist():
                self.feature_names_in_ = np.array(names, dtype=object)
        return self._store(nodes, **learned)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "node_degrees_")

    @property
    def _n_features_out(self) -> int:
        return len(self.node_degrees_)

    def _conclusions(self, n_nodes: int) -> tuple[Array, Array, Array]:
        """The nodes' codes, values and value ranges, from the fitted state."""
        return np.zeros(n_nodes, np.int64), np.zeros((n_nodes, 0)), np.zeros((0, 2))

    def _rules(self, names: Sequence[str]) -> list[FuzzyRule]:
        return to_rules(self._nodes, names, self._ranking(), self._rule_fields(self._nodes))

    def _ranking(self) -> Array:
        weights = getattr(self, "feature_importances_", np.ones(self.n_features_in_))
        return np.argsort(-weights, kind="stable")

    def _rule_fields(self, nodes: Nodes) -> list[dict[str, Any]]:
        """Each node's conclusion, as fields of a ``FuzzyRule``."""
        return [{"conclusion": number} for number in range(len(nodes))]

    def _describe_conclusion(self, rule: FuzzyRule, threshold: float, decimals: int) -> str:
        return f"cluster {rule.conclusion}"

    def _read_conclusions(
        self, nodes: Nodes, rules: Sequence[FuzzyRule]
    ) -> tuple[Nodes, Array, Array, Mapping[str, Any]]:
        """The nodes made ready for these rules, the rules' codes and values, and new state."""
        return nodes, np.zeros(len(rules), np.int64), np.zeros((len(rules), 0)), {}

    def _count_terms(self) -> int:
        name, value = "n_membership_functions", self.n_membership_functions
        return check_integer(name, value, at_least=2, at_most=MAX_MEMBERSHIP_FUNCTIONS)

    def _settings(self) -> Settings:
        memory = check_number("memory", self.memory, at_least=0, at_most=1)
        name, size = self._size_parameter, getattr(self, self._size_parameter)
        size = check_integer(name, size, at_least=1, if_none=sys.maxsize)
        if memory and size > MAX_LINKED_NODES:
            raise ValueError(
                f"With memory, {name} must be at most {MAX_LINKED_NODES}, since every pair of "
                f"nodes has a link; got {getattr(self, name)}."
            )
        return Settings(
            radius=1 - check_number("sensitivity", self.sensitivity, at_least=0, at_most=1),
            max_radius=check_number(
                "max_radius", self.max_radius, at_least=0, at_most=1, if_none=0
            ),
            max_nodes=size,
            learning_rate=check_number("learning_rate", self.learning_rate, at_least=0, at_most=1),
            memory=memory,
            prune_age=check_integer("prune_age", self.prune_age, at_least=1, if_none=None),
            prune_rate=check_number("prune_rate", self.prune_rate, at_least=0, at_most=1),
        )

    def _begin(self, X: Any, *, reset: bool) -> tuple[Rows, Nodes]:
        """The checked rows, and the nodes to go on from."""
        n_terms = self._count_terms()
        rows = self._check_rows(X, reset=reset)
        if self._settings().memory and rows.sequences is None:
            raise ValueError(
                "memory links consecutive frames of an utterance, but the rows of a table are "
                "independent. Pass one time series as [X], or set memory=0."
            )
        nodes = Nodes.empty(self.n_features_in_, n_terms) if reset else self._nodes
        if nodes.degrees.shape[2] != n_terms:
            raise ValueError(
                f"n_membership_functions has changed from {nodes.degrees.shape[2]} to {n_terms} "
                "since the net was trained. Call fit to start again."
            )
        return rows, nodes

    def _learn(
        self, nodes: Nodes, rows: Rows, codes: Array | None = None, values: Array | None = None
    ) -> Nodes:
        n_rows = len(rows.values)
        codes = np.zeros(n_rows, np.int64) if codes is None else codes.astype(np.int64)
        values = np.zeros((n_rows, 0)) if values is None else np.ascontiguousarray(values)
        births = self.feature_births_ if len(nodes) else np.zeros(self.n_features_in_)
        settings = self._settings()
        nodes = nodes.making_room(rows.values, codes, values, nodes.n_rows_seen - births)
        with progress_bar(n_rows, type(self).__name__, self.verbose) as bar:
            nodes = learn(nodes, rows, codes, values, settings, bar)
        self.feature_births_ = births
        if not births.any():
            return nodes
        settled = nodes.n_rows_seen - births >= self._rows_before_borrowing(nodes)
        wanted = settled & (nodes.statistics[:, [BIRTH]] < births)
        return nodes.with_borrowed_features(wanted, settings)

    def _rows_before_borrowing(self, nodes: Nodes) -> int:
        return 30

    def _transform_rows(self, rows: Rows) -> Array:
        result, first = np.empty((len(rows.values), len(self._nodes)), np.float32), 0
        for block in self._activations(rows):
            result[first : first + len(block)] = block
            first += len(block)
        return result

    def _activations(self, rows: Rows) -> Iterator[Array]:
        nodes, settings = self._nodes, self._as_fitted()._settings()
        return activations(nodes.for_reading(settings).activate, nodes, rows, settings.memory)

    @cached_property
    def _nodes(self) -> Nodes:
        check_is_fitted(self)
        width = self.n_features_in_
        degrees = self._fitted_array("node_degrees_", (None, width, None))
        n_nodes, _, n_terms = degrees.shape
        if n_nodes == 0 or n_terms < 2:
            check_fitted_array("node_degrees_", degrees, (max(n_nodes, 1), width, max(n_terms, 2)))

        def doubles(name: str, *shape: int | None) -> Array:
            return self._fitted_array(name, shape, np.float64)

        columns = [
            doubles(name, n_nodes) for name in ("node_counts_", "node_radii_", "node_births_")
        ]
        statistics = np.column_stack([*columns, doubles("node_merge_state_", n_nodes, 3)])
        if statistics[:, COUNT].min() <= 0 or not 0 <= degrees.min() <= degrees.max() < 1.01:
            raise ValueError(
                "The fitted model is damaged: node_counts_ must be positive, and node_degrees_ "
                "from 0 to 1. Load or fit it again."
            )
        n_linked = n_nodes if np.size(self.node_links_) else 0
        codes, values, value_ranges = self._conclusions(n_nodes)
        doubles("feature_births_", width)
        return Nodes(
            degrees=degrees,
            ranges=doubles("feature_ranges_", width, 2),
            codes=codes,
            values=values,
            value_ranges=value_ranges,
            statistics=statistics,
            links=doubles("node_links_", n_linked, n_linked),
            recent=doubles("recent_examples_", None, width + 1 + values.shape[1]),
            n_rows_seen=self.n_samples_seen_,
        )

    def _store(self, nodes: Nodes, **learned: Any) -> Self:
        """Set all fitted state at once, so that an interrupted pass leaves the net as it was."""
        self.__dict__.update(learned, _nodes=nodes)
        self._record_parameters()
        self.n_nodes_ = len(nodes)
        self.node_degrees_: Array = nodes.degrees
        self.feature_ranges_ = nodes.ranges
        self.node_counts_ = nodes.statistics[:, COUNT].copy()
        self.node_radii_ = nodes.statistics[:, RADIUS].copy()
        self.node_births_ = nodes.statistics[:, BIRTH].copy()
        self.node_merge_state_ = nodes.statistics[:, BIRTH + 1 :].copy()
        self.node_links_: Array = nodes.links
        self.recent_examples_ = nodes.recent
        self.n_samples_seen_: int = nodes.n_rows_seen
        return self

    @property
    def node_centers_(self) -> Array:
        """Each node's centre in the features' own units; NaN for a feature that it lacks."""
        low, high = self._nodes.ranges.T
        return np.where(self._nodes.knows, low + self._nodes.positions * (high - low), np.nan)

"""The rule nodes as plain arrays, and the operations on them. None changes its input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._core.types import Array
from .._core.validation import Rows
from ._fuzzy import (
    FEWEST_WITH_MEDIAN,
    covers,
    fenced_ranges,
    fuzzify,
    per_span,
    ranges_of,
    refuzzify,
    union,
)
from ._kernel import RuleLayer

# Columns of ``statistics``. The last three steer aggregation; see ``RuleLayer._find_place``.
STATISTICS = COUNT, RADIUS, BIRTH, STRAIN, PROTECTION, MERGE_COST = range(6)

# Inputs compared in one call of the kernel: about a tenth of a second.
_WORK_AT_ONCE = 2**29
_NEW_NODES_AT_ONCE = 1024
_ACTIVATIONS_AT_ONCE = 2**18
_RECENT_EXAMPLES = 128


@dataclass(frozen=True)
class Settings:
    """The checked parameters of learning."""

    radius: float
    max_radius: float
    max_nodes: int
    learning_rate: float
    memory: float
    prune_age: int | None
    prune_rate: float
    error_threshold: float = 0.0


@dataclass(frozen=True)
class Nodes:
    """Rule nodes. Only those with the same code, which stands for a class, may merge."""

    degrees: Array  # (n_nodes, n_features, n_terms); all zero for a feature that a node lacks
    ranges: Array  # (n_features, 2)
    codes: Array  # (n_nodes,)
    values: Array  # (n_nodes, n_outputs), with no outputs but in regression
    value_ranges: Array  # (n_outputs, 2)
    statistics: Array  # (n_nodes, len(STATISTICS))
    links: Array  # (n_nodes, n_nodes), or (0, 0) without short-term memory
    recent: Array  # (n_recent, n_features + 1 + n_outputs): the last rows, codes and values
    n_rows_seen: int

    @classmethod
    def empty(cls, n_features: int, n_terms: int, n_outputs: int = 0) -> "Nodes":
        return cls(
            degrees=np.zeros((0, n_features, n_terms), np.float32),
            ranges=np.zeros((n_features, 2)),
            codes=np.zeros(0, np.int64),
            values=np.zeros((0, n_outputs)),
            value_ranges=np.zeros((n_outputs, 2)),
            statistics=np.zeros((0, len(STATISTICS))),
            links=np.zeros((0, 0)),
            recent=np.zeros((0, n_features + 1 + n_outputs)),
            n_rows_seen=0,
        )

    def __len__(self) -> int:
        return len(self.degrees)

    @property
    def knows(self) -> Array:
        """Which features each node has degrees for, as (n_nodes, n_features)."""
        return self._over_terms(np.ones(self.degrees.shape[2], np.float32)) > 0

    @property
    def positions(self) -> Array:
        """Each node's centre, from 0 to 1 across each feature's range; 0 for one that it lacks."""
        return self._over_terms(np.linspace(0, 1, self.degrees.shape[2]))

    def _over_terms(self, weights: Array) -> Array:
        return (self.degrees.reshape(-1, len(weights)) @ weights).reshape(self.degrees.shape[:2])

    @property
    def varying(self) -> Array:
        """The features that count; a constant one would dilute every distance."""
        return per_span(self.ranges).nonzero()[0]

    @property
    def in_use(self) -> Array:
        """Which features have a range: those that some node knows."""
        return np.asarray(self.knows.any(axis=0))

    def select(self, kept: Array) -> "Nodes":
        return replace(
            self,
            degrees=self.degrees[kept],
            codes=self.codes[kept],
            values=self.values[kept],
            statistics=self.statistics[kept],
            links=self.links[np.ix_(kept, kept)] if self.links.size else self.links,
        )

    def recoded(self, recode: Callable[[Array], Array]) -> "Nodes":
        recent, column = self.recent.copy(), len(self.ranges)
        recent[:, column] = recode(recent[:, column].astype(np.int64))
        return replace(self, codes=recode(self.codes), recent=recent)

    def covering(self, ranges: Array, value_ranges: Array, anew: Any = np.False_) -> "Nodes":
        """Stretch the membership functions over these ranges too. The nodes stay in place.

        The features that ``anew`` marks give up their old ranges.
        """
        ranges = np.where((self.in_use & ~anew)[:, None], union(self.ranges, ranges), ranges)
        if len(self):
            value_ranges = union(self.value_ranges, value_ranges)
        if np.array_equal(ranges, self.ranges) and np.array_equal(value_ranges, self.value_ranges):
            return self
        degrees = refuzzify(self.degrees, self.ranges, ranges)
        stretched = replace(self, degrees=degrees, ranges=ranges, value_ranges=value_ranges)
        return stretched.zeroed(MERGE_COST)

    def zeroed(self, *columns: int) -> "Nodes":
        statistics = self.statistics.copy()
        statistics[:, columns] = 0
        return replace(self, statistics=statistics)

    def making_room(self, rows: Array, codes: Array, values: Array, ages: Array) -> "Nodes":
        """Fit the membership functions to a new batch, but not to its wild values.

        A small batch cannot show which of its values are wild, so the recent examples are judged
        with it. While they are all that a feature has seen (``ages``), its range may also shrink.
        """
        latest = np.column_stack([each[-_RECENT_EXAMPLES:] for each in (rows, codes, values)])
        recent = np.concatenate([self.recent, latest])[-_RECENT_EXAMPLES:]
        young = ages <= len(self.recent)
        ranges, value_ranges = ranges_of(rows), ranges_of(values)
        is_settled = not young.any() and covers(self.ranges, ranges)
        if is_settled and covers(self.value_ranges, value_ranges):
            return replace(self, recent=recent)
        if not is_settled:
            known, counts = np.unique(codes, return_counts=True)
            if len(self.recent):
                old_rows, old_codes, old_values = np.hsplit(self.recent, len(ranges) + np.arange(2))
                rows, values = np.vstack([old_rows, rows]), np.vstack([old_values, values])
                codes = np.append(old_codes, codes)
            if values.size:
                ranges = fenced_ranges(rows, _has_extreme_target(values), trusted=[1])
            else:
                seen = np.append(self.codes, known), np.append(self.statistics[:, COUNT], counts)
                classes, index = np.unique(seen[0], return_inverse=True)
                rare = classes[np.bincount(index, seen[1]) < FEWEST_WITH_MEDIAN]
                ranges = fenced_ranges(rows, codes if len(classes) > 1 else None, trusted=rare)
        return replace(self.covering(ranges, value_ranges, young), recent=recent)

    def aggregate(self, n_nodes: int, settings: Settings) -> "Nodes":
        """Merge down to ``n_nodes``, or to one node for each class if that is more."""
        if len(self) <= n_nodes or len(self) == (n_classes := len(np.unique(self.codes))):
            return self
        excess = len(self) - max(n_nodes, n_classes)
        layer = RuleLayer(self.zeroed(PROTECTION, MERGE_COST), settings, len(self))
        sweeps = _sweeps_at_once(len(self), self.degrees.shape[1])
        for batch in gen_batches(len(self), sweeps):
            layer.update_merge_costs(batch.start, batch.stop)
        for batch in gen_batches(excess, 1 + sweeps // 8):
            layer.merge(batch.stop - batch.start)
        merged = _exported(layer, self, self.n_rows_seen)
        return merged.select(merged.statistics[:, COUNT] > 0)

    def survivors(self, doomed: Array) -> Array:
        """Mask the nodes that stay: the others, and always the busiest of each class."""
        busiest_first = np.argsort(-self.statistics[:, COUNT], kind="stable")
        kept = ~doomed
        kept[busiest_first[np.unique(self.codes[busiest_first], return_index=True)[1]]] = True
        return kept

    def for_reading(self, settings: Settings, importance: Array | None = None) -> RuleLayer:
        """A rule layer that measures activations and distances, with the features weighed."""
        return RuleLayer(self, replace(settings, memory=0), len(self), importance)

    def with_borrowed_features(self, wanted: Array, settings: Settings) -> "Nodes":
        """Copy the (n_nodes, n_features) ``wanted`` degrees from the nearest like node with them.

        Without a feature, a node would match any value of it, and outvote those that know better.
        """
        knows = self.knows
        lacking = np.flatnonzero((wanted & ~knows).any(axis=1))
        if len(lacking) == 0:
            return self
        degrees, values = self.degrees.copy(), self.values * per_span(self.value_ranges)
        for batch in gen_batches(len(lacking), 1 + _ACTIVATIONS_AT_ONCE // len(self)):
            apart = self.for_reading(settings).distances(lacking[batch])
            for node, gap in zip(lacking[batch], apart, strict=True):
                features = np.flatnonzero(wanted[node] & ~knows[node])
                lenders = (self.codes == self.codes[node]) & knows[:, features].all(axis=1)
                if lenders.any():
                    error = np.abs(values - values[node]).sum(axis=1) / max(values.shape[1], 1)
                    lender = np.where(lenders, np.hypot(gap, error), np.inf).argmin()
                    degrees[node, features] = self.degrees[lender, features]
        return replace(self, degrees=degrees)


def learn(
    nodes: Nodes, rows: Rows, codes: Array, values: Array, settings: Settings, bar: Any
) -> Nodes:
    """One pass over the rows, in order."""
    limit = settings.max_nodes
    if len(nodes) + len(codes) > limit:  # each class keeps a node
        limit = max(limit, len(np.union1d(nodes.codes, codes[np.diff(codes, prepend=-1) != 0])))
    nodes = nodes.aggregate(limit, settings)
    starts = _utterance_starts(rows)
    first, previous = 0, (-1, 0.0)
    while first < len(starts):
        size = _rows_at_once(nodes, limit)
        if settings.prune_age is not None:
            size = min(size, settings.prune_age - nodes.n_rows_seen % settings.prune_age)
        part = slice(first, first + size)
        size = len(starts[part])
        layer = RuleLayer(nodes, settings, min(limit, len(nodes) + size))
        layer.previous, layer.previous_activation = previous
        clock = nodes.n_rows_seen
        layer.learn(rows.values[part], starts[part], codes[part], values[part], clock, settings)
        nodes = _exported(layer, nodes, clock + size)
        previous = layer.previous, layer.previous_activation
        if settings.prune_age is not None and nodes.n_rows_seen % settings.prune_age == 0:
            age = nodes.n_rows_seen - nodes.statistics[:, BIRTH]
            idle = nodes.statistics[:, COUNT] < settings.prune_rate * age
            kept = nodes.survivors(idle & (age >= settings.prune_age))
            nodes = nodes.select(kept)
            place = int(kept[: layer.previous].sum()) if kept[layer.previous] else -1
            previous = place, layer.previous_activation
        first += size
        bar.update(size)
    return nodes


def activations(
    activate: Callable[[Array], Array], nodes: Nodes, rows: Rows, memory: float
) -> Iterator[Array]:
    """Blocks of shape (some rows, n_nodes), with the short-term memory added."""
    starts, size, previous = _utterance_starts(rows), 1 + _ACTIVATIONS_AT_ONCE // len(nodes), 0
    for first in range(0, len(starts), size):
        block = activate(rows.values[first : first + size])
        for index, row in enumerate(block if memory and nodes.links.size else (), first):
            if not starts[index] and (total := nodes.links[previous].sum()):
                row[:] = np.minimum(1, row + memory / total * nodes.links[previous])
            previous = row.argmax()
        yield block


def _has_extreme_target(values: Array) -> Array:
    """Rows whose wild target explains their wild features."""
    low, high = fenced_ranges(values).T
    return np.asarray(((values < low) | (values > high)).any(axis=1), np.int8)


def _sweeps_at_once(n_nodes: int, n_features: int) -> int:
    # The additions stand for the work that does not shrink with either number.
    return 1 + _WORK_AT_ONCE // ((n_nodes + 64) * (n_features + 32))


def _rows_at_once(nodes: Nodes, limit: int) -> int:
    most_nodes = min(limit, len(nodes) + _NEW_NODES_AT_ONCE)
    size = _sweeps_at_once(most_nodes, nodes.degrees.shape[1])
    return size if most_nodes == limit else min(size, _NEW_NODES_AT_ONCE)


def _utterance_starts(rows: Rows) -> Array:
    starts = np.zeros(len(rows.values), np.uint8)
    starts[rows.offsets[:-1]] = 1
    return starts


def _exported(layer: RuleLayer, before: Nodes, n_rows_seen: int) -> Nodes:
    """The layer's nodes, with the constant features that it leaves out."""
    fields: dict[str, Any] = layer.export()
    nodes = replace(before, n_rows_seen=n_rows_seen, **fields)
    if nodes.degrees.shape[1] == len(before.ranges):
        return nodes
    # A constant feature is known to the nodes that knew it, and to those that have just won.
    knows = np.ones((len(nodes), len(before.ranges)), bool)
    idle = nodes.statistics[: len(before), BIRTH] < before.n_rows_seen
    if n_rows_seen > before.n_rows_seen:
        idle &= nodes.statistics[: len(before), COUNT] == before.statistics[:, COUNT]
    knows[np.flatnonzero(idle)] = before.knows[idle]
    medium = fuzzify(before.ranges[:, 0], before.ranges, before.degrees.shape[2])
    degrees = knows[:, :, None] * medium.astype(np.float32)
    degrees[:, before.varying] = nodes.degrees
    return replace(nodes, degrees=degrees)

"""The output layer of the supervised nets: from activations to the nodes' votes.

Everything here is computed from the nodes alone, so a net rebuilt from its rules votes the same.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.base import shares_parameters
from .._core.blas import single_blas_thread
from .._core.params import check_choice, check_number
from .._core.types import Array
from .._core.validation import Rows
from ._base import EvolvingNet
from ._discriminant import Discriminant
from ._fuzzy import per_span
from ._kernel import nearest_in_group
from ._nodes import COUNT, Nodes, Settings, activations
from ._rules import FuzzyRule

_METRICS = ("discriminant", "fuzzy")
_SPACING_SAMPLE = 256
_LENDERS_PER_GROUP = 15
_SAME_PLACE = 1e-5
# Where a few nodes cover whole classes, their spacing is no measure of the data's detail.
MAX_SPACING = 0.1


class _Vote(NamedTuple):
    importance: Array
    space: Discriminant | None  # None for the fuzzy distance
    sharpness: float


@shares_parameters
class VotingNet(EvolvingNet):
    """A net whose nodes vote on the output.

    Parameters
    ----------
    max_nodes : int or None, default=1000
        A net of this size makes room by aggregating nodes of one class. Each class keeps at least
        one node, or one for each state. None is no limit.
    output : {"many_of_n", "one_of_n"}, default="many_of_n"
        Whether all nodes vote, each by ``count * exp(-sharpness * distance)``, or only the most
        active one, as published.
    metric : {"discriminant", "fuzzy"}, default="discriminant"
        The distance in that vote. "discriminant" learns from the nodes which features, and which
        combinations of them, tell most about the output. "fuzzy" is one minus the activation, with
        each feature weighed on its own.
    sharpness : float or "auto", default="auto"
        How fast a vote fades with distance. "auto" sets it from the nodes themselves.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        How much each feature tells about the output, as the vote weighs it. They sum to 1.
    auto_sharpness_ : float
        The sharpness that "auto" stands for.
    label_unit_ : str
        "utterance" if y had one entry for each utterance, else "frame".
    """

    _run_time_parameters = (*EvolvingNet._run_time_parameters, "output", "metric", "sharpness")

    max_nodes: int | None = 1000
    output: str = "many_of_n"
    metric: str = "discriminant"
    sharpness: float | str = "auto"
    label_unit_: str

    def _groupings(self, nodes: Nodes) -> list[Array]:
        """One or more ways to sort the nodes into groups that conclude alike."""
        raise NotImplementedError

    def _weigh_features(self, explained: Array) -> Array:
        """Each feature's weight in the fuzzy vote, from the share of it that groups explain."""
        raise NotImplementedError

    def _choose_sharpness(self, nodes: Nodes, chosen: Array, apart: Array, unit: float) -> float:
        """``apart`` is each chosen node's distance to all; ``unit`` suits their spacing."""
        raise NotImplementedError

    def _require_unit(self, unit: str) -> None:
        if unit != self.label_unit_:
            raise ValueError(
                f"The net was trained with one target for each {self.label_unit_}, but y now has "
                f"one for each {unit}. Keep to one kind, or call fit to start again."
            )

    def _unit_of(self, rules: Sequence[FuzzyRule]) -> str:
        """Rules take on the unit of a trained net."""
        if self.__sklearn_is_fitted__():
            return self.label_unit_
        return "utterance" if any(rule.per_utterance for rule in rules) else "frame"

    def _settings(self) -> Settings:
        check_choice("output", self.output, ("many_of_n", "one_of_n"))
        check_choice("metric", self.metric, _METRICS)
        if self.sharpness != "auto":
            check_number('sharpness, unless "auto",', self.sharpness, at_least=0, at_most=1e6)
        return super()._settings()

    def _rows_before_borrowing(self, nodes: Nodes) -> int:
        if self.metric == "fuzzy":
            return super()._rows_before_borrowing(nodes)
        # Values borrowed from a few lenders would pass for a class with no spread.
        return _LENDERS_PER_GROUP * len(np.unique(self._groupings(nodes)[0]))

    def _store(self, nodes: Nodes, **learned: Any) -> Self:
        # The vote's settings cost more than learning a row, so they wait until they are read.
        self._by_metric = {}
        return super()._store(nodes, **learned)

    @property
    def feature_importances_(self) -> Array:
        """How much each feature tells about the output, as the vote weighs it."""
        return self._vote().importance

    @property
    def auto_sharpness_(self) -> float:
        """The sharpness that "auto" stands for."""
        return self._vote().sharpness

    @cached_property
    def _by_metric(self) -> dict[str, _Vote]:
        return {}

    def _vote(self) -> _Vote:
        nodes = self._nodes
        if self.metric not in self._by_metric:
            self._by_metric[self.metric] = self._work_out_vote(nodes)
        return self._by_metric[self.metric]

    @single_blas_thread()
    def _work_out_vote(self, nodes: Nodes) -> _Vote:
        by_count = np.argsort(-nodes.statistics[:, COUNT], kind="stable")
        chosen, groupings = by_count[:: -(-len(nodes) // _SPACING_SAMPLE)], self._groupings(nodes)
        if check_choice("metric", self.metric, _METRICS) == "fuzzy":
            explained = np.mean([_explained_share(nodes, each) for each in groupings], axis=0)
            importance = _as_shares(self._weigh_features(explained) * (per_span(nodes.ranges) > 0))
            space, n_directions = None, 1 / (importance @ importance)
            apart = nodes.for_reading(self._as_fitted()._settings(), importance).distances(chosen)
        else:
            space = Discriminant(nodes, groupings)
            importance, n_directions = _as_shares(space.importance), space.n_directions
            apart = space.distances(chosen)
        apart[np.arange(len(chosen)), chosen] = np.inf
        nearest = nearest_in_group(
            apart, nodes.codes[chosen], nodes.codes, _SAME_PLACE, MAX_SPACING
        )
        spacing = np.average(nearest, weights=nodes.statistics[chosen, COUNT])
        sharpness = self._choose_sharpness(nodes, chosen, apart, n_directions / spacing)
        return _Vote(importance, space, sharpness)

    def _votes(self, rows: Rows) -> Iterator[Array]:
        """Blocks of shape (some rows, n_nodes), in which each row sums to 1."""
        nodes, settings = self._nodes, self._as_fitted()._settings()
        if self.output == "one_of_n":
            for block in self._activations(rows):
                yield (np.arange(len(nodes)) == block.argmax(axis=1)[:, None]).astype(np.float32)
            return
        importance, space, sharpness = self._vote()
        layer = space or nodes.for_reading(settings, importance)
        for block in activations(layer.activate, nodes, rows, settings.memory):
            yield vote(block, nodes, sharpness if self.sharpness == "auto" else self.sharpness)


def _as_shares(weights: Array) -> Array:
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def vote(activation: Array, nodes: Nodes, sharpness: Any) -> Array:
    """Each node's share of each row's vote."""
    counts = nodes.statistics[:, COUNT]
    votes = activation - activation.max(axis=1, keepdims=True)
    votes *= np.float32(sharpness)
    np.maximum(votes, -50, out=votes)  # denormal votes are slow
    np.exp(votes, out=votes)
    votes *= (counts / counts.max()).astype(np.float32)
    votes /= votes.sum(axis=1, keepdims=True)
    return votes


def _explained_share(nodes: Nodes, groups: Array) -> Array:
    """The share of each feature's variance over the nodes that lies between their groups."""
    members = (np.unique(groups)[:, None] == groups).astype(np.float64)
    weights, position = nodes.knows * nodes.statistics[:, [COUNT]], nodes.positions
    position -= (weights * position).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
    between = (members @ (weights * position)) ** 2 / np.maximum(members @ weights, 1e-300)
    return between.sum(axis=0) / ((weights * position**2).sum(axis=0) + 1e-12)

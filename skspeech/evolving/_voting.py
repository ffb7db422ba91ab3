"""The output layer of the supervised nets: from activations to the nodes' votes.

Everything here is computed from the nodes alone, so a net rebuilt from its rules votes the same.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.blas import single_blas_thread
from .._core.params import check_choice, check_fitted_array, check_number
from .._core.types import Array
from .._core.validation import Rows
from ._base import EvolvingNet
from ._fuzzy import per_span
from ._kernel import nearest_in_group
from ._nodes import COUNT, Nodes, Settings, activations, distances
from ._rules import FuzzyRule

_SPACING_SAMPLE = 256
_SAME_PLACE = 1e-5
# Where a few nodes cover whole classes, their spacing is no measure of the data's detail.
MAX_SPACING = 0.1


class VotingNet(EvolvingNet):
    """A net whose nodes vote on the output."""

    output: str
    sharpness: float | str
    label_unit_: str

    def _weigh_features(self, nodes: Nodes) -> Array:
        """How much each feature should count in the vote."""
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
        if self.sharpness != "auto":
            check_number('sharpness, unless "auto",', self.sharpness, at_least=0, at_most=1e6)
        return super()._settings()

    def _store(self, nodes: Nodes, **learned: Any) -> Self:
        # The vote's settings cost more than learning a row, so they wait until they are read.
        self.__dict__.pop("feature_importances_", None)
        self.__dict__.pop("auto_sharpness_", None)
        return super()._store(nodes, **learned)

    def _settle_vote(self) -> Self:
        _ = self.auto_sharpness_
        return self

    @cached_property
    def feature_importances_(self) -> Array:
        """Each feature's weight in the vote."""
        nodes = self._nodes
        importance = self._weigh_features(nodes) * (per_span(nodes.ranges) > 0)
        importance = importance if importance.any() else np.ones_like(importance)
        return importance / importance.sum()

    @cached_property
    @single_blas_thread()
    def auto_sharpness_(self) -> float:
        """The sharpness that "auto" stands for."""
        nodes, importance = self._nodes, self._importance()
        by_count = np.argsort(-nodes.statistics[:, COUNT], kind="stable")
        chosen = by_count[:: -(-len(nodes) // _SPACING_SAMPLE)]
        apart = distances(nodes, chosen, self._settings(), importance)
        apart[np.arange(len(chosen)), chosen] = np.inf
        nearest = nearest_in_group(
            apart, nodes.codes[chosen], nodes.codes, _SAME_PLACE, MAX_SPACING
        )
        spacing = np.average(nearest, weights=nodes.statistics[chosen, COUNT])
        n_effective_features = 1 / (importance @ importance)
        return self._choose_sharpness(nodes, chosen, apart, n_effective_features / spacing)

    def _importance(self) -> Array:
        shape = (self.n_features_in_,)
        return check_fitted_array(
            "feature_importances_", self.feature_importances_, shape, np.float64
        )

    def _votes(self, nodes: Nodes, rows: Rows) -> Iterator[Array]:
        """Blocks of shape (some rows, n_nodes), in which each row sums to 1."""
        settings, importance = self._settings(), self._importance()
        if self.output == "one_of_n":
            for block in activations(nodes, rows, settings):
                yield (np.arange(len(nodes)) == block.argmax(axis=1)[:, None]).astype(np.float32)
            return
        sharpness = self.auto_sharpness_ if self.sharpness == "auto" else self.sharpness
        for block in activations(nodes, rows, settings, importance):
            yield vote(block, nodes, float(sharpness))


def vote(activation: Array, nodes: Nodes, sharpness: float) -> Array:
    """Each node's share of each row's vote."""
    counts = nodes.statistics[:, COUNT]
    votes = activation - activation.max(axis=1, keepdims=True)
    votes *= np.float32(sharpness)
    np.maximum(votes, -50, out=votes)  # denormal votes are slow
    np.exp(votes, out=votes)
    votes *= (counts / counts.max()).astype(np.float32)
    votes /= votes.sum(axis=1, keepdims=True)
    return votes


def explained_share(nodes: Nodes, groups: Array) -> Array:
    """The share of each feature's variance over the nodes that lies between their groups."""
    order = np.argsort(groups, kind="stable")
    firsts = np.unique(groups[order], return_index=True)[1]
    weights = (nodes.knows * nodes.statistics[:, [COUNT]])[order]
    position = (nodes.degrees @ np.linspace(0, 1, nodes.degrees.shape[2]))[order]
    position -= (weights * position).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
    sums, sizes = (np.add.reduceat(each, firsts) for each in (weights * position, weights))
    between = (sums**2 / np.maximum(sizes, 1e-300)).sum(axis=0)
    return between / ((weights * position**2).sum(axis=0) + 1e-12)

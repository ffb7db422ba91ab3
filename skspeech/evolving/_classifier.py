"""The evolving fuzzy neural network as a classifier."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY
from itertools import chain
from typing import Any, Self

import numpy as np
from scipy.sparse import csc_array
from sklearn.utils.multiclass import unique_labels

from .._alignment.targets import MAX_STATES, frame_targets
from .._core.base import TABLE_DTYPES, stores_parameters, unchanged_on_error
from .._core.blas import single_blas_thread
from .._core.docstrings import FITTED, ROWS, documented
from .._core.frame_classifier import FrameClassifierMixin, row_labels
from .._core.labels import require_y, target_kind
from .._core.params import check_integer
from .._core.types import Array, Utterances
from .._core.validation import Rows
from ._kernel import nearest_in_group, tally
from ._nodes import COUNT, Nodes
from ._rules import FuzzyRule
from ._voting import MAX_SPACING, VotingNet

# Keeps one stray frame from vetoing an utterance's class.
_LEAST_VOTE = 1e-5
# For each metric: by how many e-folds a vote may fade, in each direction, from one node to the
# next; how far an example may lie from its node; and by what factor and margin a gentler vote may
# err more than the best. Nodes were fitted to their examples, which flatters a sharp vote.
_TRIALS = {
    "discriminant": (0.6 * 1.5 ** np.r_[-5:3, 4, 7], 0.15, 1, 0.003),
    "fuzzy": (0.6 * 1.5 ** np.arange(7), MAX_SPACING, 1.75, 1e-4),
}
_FEWEST_IN_CLUSTER = 6
_WITHOUT_LABELS = " To learn without labels, use EFuNNClusterer."


@stores_parameters
class EFuNN(FrameClassifierMixin, VotingNet):
    """Kasabov's evolving fuzzy neural network: a one-pass classifier made of readable rules.

    Each feature is fuzzified into terms such as low, medium and high. A rule node's activation
    is ``1 - sum|a - b| / sum(a + b)`` between its degrees and the example's. If the most active
    node reaches ``sensitivity`` and has the example's class, it moves toward the example;
    otherwise the example becomes a new node. ``transform`` gives the activations.

    The features need no scaling, and the classes may come in any order.

    Parameters
    ----------
    n_states : int, default=3
        Ordered parts of an utterance with one label, or of each unit of a transcript. A node
        belongs to one of them.
    lexicon : Lexicon, dict, path or "letters", optional
        Pronunciations for aligning transcripts.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes so far, sorted.
    node_classes_, node_states_ : ndarray of shape (n_nodes,)
        Each node's index in ``classes_``, and its state.

    See Also
    --------
    EFuNNClusterer : The same without labels.

    References
    ----------
    J. Taylor, N. Kasabov and R. Kilgour, "Modelling the emergence of speech sound categories in
    evolving connectionist systems", University of Otago discussion paper 2000/03.

    Examples
    --------
    >>> from skspeech import EFuNN
    >>> net = EFuNN().fit([[270, 2290], [290, 2250], [730, 1090]], ["i", "i", "a"])
    >>> net = net.partial_fit([[300, 870]], ["u"])  # a new class, outside the old range
    >>> net.predict([[320, 900], [280, 2200]])
    array(['u', 'i'], dtype='<U1')
    >>> print(net.export_text(["f1", "f2"], max_rules=1))
    Weights: f2 0.53, f1 0.47
    0: IF f2 is high (0.97) AND f1 is low (0.96) THEN i [2 examples]
    """

    _table_dtype = TABLE_DTYPES

    _: KW_ONLY
    n_states: int = 3
    lexicon: Any = None

    @documented(ROWS, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Grow a new net in one pass.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            One label per sample. For utterances, also one array of frame labels each, or
            transcripts, whose aligned units become the classes.
        """
        require_y(y, "EFuNN", _WITHOUT_LABELS)
        with unchanged_on_error(self):
            rows, nodes = self._begin(X, reset=True)
            targets = frame_targets(rows, y, n_states=self.n_states, lexicon=self.lexicon)
            nodes = self._learn(nodes, rows, _codes(*np.divmod(targets.codes, targets.n_states)))
            return self._store(nodes, classes_=targets.classes, label_unit_=targets.label_unit)

    @documented(ROWS, returns=FITTED)
    def partial_fit(self, X: Utterances, y: Any = None, classes: Any = None) -> Self:
        """Go on learning. The batch may hold new classes, a single class, or new ranges.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            One label per sample, or one array of frame labels per utterance.
        classes : array-like, optional
            Never needed. Classes to have a column in ``predict_proba`` before they are seen.
        """
        require_y(y, "EFuNN", _WITHOUT_LABELS)
        n_states = check_integer("n_states", self.n_states, at_least=1, at_most=MAX_STATES)
        rows, nodes = self._begin(X, reset=not self.__sklearn_is_fitted__())
        frames, has_lexicon = rows.sequences, self.lexicon is not None
        if frames is not None and target_kind(y, frames, has_lexicon=has_lexicon) == "transcripts":
            raise ValueError(
                "y holds transcripts, which only fit can align. Give partial_fit frame labels, "
                "or one label for each utterance and no lexicon."
            )
        labels, unit = row_labels(rows, y)
        states = np.zeros(len(labels), np.int64)
        if unit == "utterance":
            states = np.concatenate([np.arange(n) * n_states // n for n in rows.lengths])
        declared = [] if classes is None else [np.asarray(classes)]
        nodes, learned = self._admit(nodes, unit, labels, *declared)
        codes = _codes(np.searchsorted(learned["classes_"], labels), states)
        return self._store(self._learn(nodes, rows, codes), **learned)

    def _admit(self, nodes: Nodes, unit: str, *labels: Array) -> tuple[Nodes, dict[str, Any]]:
        """Sort new classes in among the old, and recode the nodes to match."""
        old = [self.classes_] if self.__sklearn_is_fitted__() else []
        if old:
            self._require_unit(unit)
            if set(old[0].tolist()).issuperset(chain(*(each.tolist() for each in labels))):
                return nodes, {"classes_": old[0]}
        classes = unique_labels(*old, *map(np.unique, labels))
        if old:
            places = np.searchsorted(classes, old[0])
            nodes = nodes.recoded(lambda old: _codes(places[old // MAX_STATES], old % MAX_STATES))
        return nodes, {"classes_": classes, "label_unit_": unit}

    @single_blas_thread()
    def _row_log_proba(self, rows: Rows) -> Array:
        nodes = self._nodes
        members = csc_array(
            (np.ones(len(nodes), np.float32), nodes.codes // MAX_STATES, np.arange(len(nodes) + 1)),
            (len(self.classes_), len(nodes)),
        )
        proba = np.vstack([(members @ votes.T).T for votes in self._votes(rows)])
        proba += _LEAST_VOTE
        proba /= proba.sum(axis=1, keepdims=True)
        return np.log(proba, out=proba)

    def _groupings(self, nodes: Nodes) -> list[Array]:
        return [nodes.codes]

    def _weigh_features(self, explained: Array) -> Array:
        # Total spread over spread within a class, at most sixfold.
        return (1 - 0.97 * explained) ** -0.5

    def _choose_sharpness(self, nodes: Nodes, chosen: Array, apart: Array, unit: float) -> float:
        """The gentlest at which the nodes' own examples are classified nearly as well as at any.

        An example is taken to lie as far from its node as the next node of that class does.
        """
        all_counts, all_classes = nodes.statistics[:, COUNT], nodes.codes // MAX_STATES
        counts, classes = all_counts[chosen], all_classes[chosen]
        relative, furthest, factor, margin = _TRIALS[self.metric]
        reach = nearest_in_group(apart, classes, all_classes, -np.inf, furthest)
        if self.metric == "discriminant":  # a busy node that stands alone is a whole cluster
            is_cluster = (reach == np.float32(furthest)) & (counts >= _FEWEST_IN_CLUSTER)
            np.minimum(reach, apart.min(axis=1) / 2, out=reach, where=is_cluster)
        # A node votes without the example itself, unless it is its class's only one.
        left = np.where(np.bincount(all_classes)[classes] > 1, np.maximum(counts - 1, 0), counts)
        reach[left == 0] = 1
        nearest, tried = np.minimum(apart.min(axis=1), reach), unit * relative
        scale = all_counts.max()
        sums = tally(apart, classes, all_classes, all_counts / scale, nearest, tried)
        total, right = sums + left / scale * np.exp(np.outer(tried, nearest - reach))
        weights = counts / np.bincount(classes, counts)[classes]  # a small class counts in full
        errors = np.square(1 - right / total) @ weights
        good_enough = errors <= factor * errors.min() + margin * weights.sum()
        return float(tried[good_enough.argmax()])

    def _store(self, nodes: Nodes, **learned: Any) -> Self:
        index, state = np.divmod(nodes.codes, MAX_STATES)
        return super()._store(nodes, node_classes_=index, node_states_=state, **learned)

    def _conclusions(self, n_nodes: int) -> tuple[Array, Array, Array]:
        index, state = (
            self._fitted_array(name, (n_nodes,), np.int64, indexes=count)
            for name, count in (("node_classes_", len(self.classes_)), ("node_states_", MAX_STATES))
        )
        return _codes(index, state), *super()._conclusions(n_nodes)[1:]

    def _rule_fields(self, nodes: Nodes) -> list[dict[str, Any]]:
        index, states = np.divmod(nodes.codes, MAX_STATES)
        shared = {
            "per_utterance": self.label_unit_ == "utterance",
            "unseen_classes": tuple(np.delete(self.classes_, index).tolist()),
        }
        return [
            {"conclusion": label, "state": state, **shared}
            for label, state in zip(self.classes_[index].tolist(), states.tolist(), strict=True)
        ]

    def _describe_conclusion(self, rule: FuzzyRule, threshold: float, decimals: int) -> str:
        has_states = self.node_states_.any()
        return f"{rule.conclusion}, state {rule.state}" if has_states else str(rule.conclusion)

    def _read_conclusions(
        self, nodes: Nodes, rules: Sequence[FuzzyRule]
    ) -> tuple[Nodes, Array, Array, Mapping[str, Any]]:
        for index, rule in enumerate(rules):
            check_integer(
                f"The state of rule {index}", rule.state, at_least=0, at_most=MAX_STATES - 1
            )
            if not np.isscalar(rule.conclusion):
                raise ValueError(f"Rule {index} must conclude a class; got {rule.conclusion!r}.")
        labels = [rule.conclusion for rule in rules]
        unseen = (rule.unseen_classes for rule in rules)
        # Apart, so that a mix of strings and numbers is refused rather than made into strings.
        distinct = [np.array([label]) for label in set(labels).union(*unseen)]
        nodes, learned = self._admit(nodes, self._unit_of(rules), *distinct)
        places = np.searchsorted(learned["classes_"], labels)
        codes = _codes(places, np.array([rule.state for rule in rules]))
        return nodes, codes, np.zeros((len(rules), 0)), learned


def _codes(class_index: Array, state: Array) -> Array:
    return class_index.astype(np.int64) * MAX_STATES + state

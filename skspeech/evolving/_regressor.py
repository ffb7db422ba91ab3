"""The evolving fuzzy neural network as a regressor."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array, check_consistent_length

from .._core.base import stores_parameters, tagged, unchanged_on_error
from .._core.blas import single_blas_thread
from .._core.docstrings import FITTED, ROWS, documented
from .._core.labels import require_y
from .._core.params import check_number
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from .._core.validation import Rows
from ._fuzzy import fuzzify, per_span
from ._nodes import COUNT, Nodes, Settings
from ._rules import FuzzyRule, as_conditions, describe
from ._voting import VotingNet, vote

_VALUE_BINS = 8
_RELATIVE_SHARPNESS = np.geomspace(0.01, 2.4, 13)
_FEWEST_TO_COMPARE = 20
# The variance of a frame's vote is taken to be at least this share of the nodes' variance.
_LEAST_DOUBT = 0.05
_TARGETS = """y : array-like of shape (n_samples,) or (n_samples, n_outputs)
    The targets. For utterances, also a list with an array of shape (n_frames,) or
    (n_frames, n_outputs) for each."""


@stores_parameters
@tagged(multi_output=True)
class EFuNNRegressor(RegressorMixin, VotingNet):
    """An evolving fuzzy neural network for one or more numeric outputs, learned in one pass.

    As :class:`EFuNN`, but a node accepts an example only if its value is also close to the
    target, and the prediction is the mean of the nodes' values, weighted by their votes.

    Parameters
    ----------
    error_threshold : float, default=0.05
        The largest error that a node accepts, as a share of the target's range.

    Attributes
    ----------
    node_values_ : ndarray of shape (n_nodes,) or (n_nodes, n_outputs)
        What each node concludes.
    target_ranges_ : ndarray of shape (n_outputs, 2)
        The least and greatest targets seen.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import EFuNNRegressor
    >>> X = np.random.RandomState(0).uniform(0, 6, (500, 1))
    >>> net = EFuNNRegressor().fit(X, np.sin(X[:, 0]))
    >>> net.predict([[1.57], [3.67]]).round(1)
    array([ 1. , -0.5])
    """

    _: KW_ONLY
    error_threshold: float = 0.05

    @documented(ROWS, _TARGETS, returns=FITTED)
    def fit(self, X: Utterances, y: Any) -> Self:
        """Grow a new net in one pass."""
        return self._fit(X, y, reset=True)

    @documented(ROWS, _TARGETS, returns=FITTED)
    def partial_fit(self, X: Utterances, y: Any) -> Self:
        """Go on learning. Features and targets may lie outside the ranges seen so far."""
        return self._fit(X, y, reset=not self.__sklearn_is_fitted__())

    @documented(ROWS)
    def predict(self, X: Utterances) -> Array | Sequences:
        """Predict the targets.

        An utterance's value is the mean over its frames, each weighted by how well its nodes agree.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs), or Sequences
            For utterances, if the fit was on frame targets or on a table: an array of shape
            (n_frames,) for each, or ``Sequences`` of (n_frames, n_outputs).
        """
        rows = self._check_rows(X, reset=False)
        predicted = self._predict_rows(rows)
        if rows.sequences is None or self.label_unit_ == "utterance":
            return predicted
        if predicted.ndim == 2:
            return rows.like_input(predicted)
        return np.fromiter(rows.split(predicted), dtype=object, count=rows.n_samples)

    @documented(ROWS, _TARGETS)
    def score(self, X: Utterances, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination; pooled over all frames where frames are predicted.

        Parameters
        ----------
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each sample, or of each frame in it.

        Returns
        -------
        float
            At most 1; predicting the mean gives 0.
        """
        rows = self._check_rows(X, reset=False)
        targets, unit = _row_targets(rows, y)
        if rows.sequences is not None:
            self._require_unit(unit)
        if unit == "utterance":
            targets = targets[rows.offsets[:-1]]
        elif sample_weight is not None:
            sample_weight = np.repeat(sample_weight, rows.lengths)
        return float(r2_score(targets, self._predict_rows(rows), sample_weight=sample_weight))

    def _fit(self, X: Utterances, y: Any, *, reset: bool) -> Self:
        with unchanged_on_error(self):
            rows, nodes = self._begin(X, reset=reset)
            targets, unit = _row_targets(rows, y)
            if not reset:
                self._require_unit(unit)
            nodes, values, learned = self._admit(nodes, targets, unit)
            return self._store(self._learn(nodes, rows, values=values), **learned)

    def _admit(
        self, nodes: Nodes, targets: Array, unit: str
    ) -> tuple[Nodes, Array, dict[str, Any]]:
        """Give an empty net its outputs, or check that the targets fit those it has."""
        values = targets.reshape(len(targets), -1)
        if len(nodes) == 0:
            _, n_features, n_terms = nodes.degrees.shape
            nodes = Nodes.empty(n_features, n_terms, values.shape[1])
            return nodes, values, {"label_unit_": unit, "target_shape": targets.shape[1:]}
        if values.shape[1] != nodes.values.shape[1]:
            raise ValueError(
                f"The targets have {values.shape[1]} outputs, but the net has "
                f"{nodes.values.shape[1]}. Call fit to start again."
            )
        return nodes, values, {}

    @single_blas_thread()
    def _predict_rows(self, rows: Rows) -> Array:
        nodes = self._nodes
        values = nodes.values - nodes.values.mean(axis=0)
        scaled = values * per_span(nodes.value_ranges)
        squares = np.square(scaled).sum(axis=1)
        table = np.column_stack([values, squares])
        voted = np.vstack([votes @ table for votes in self._votes(rows)])
        predicted = voted[:, :-1]
        if rows.sequences is not None and self.label_unit_ == "utterance":
            doubt = voted[:, -1] - np.square(predicted * per_span(nodes.value_ranges)).sum(axis=1)
            trust = 1 / (np.abs(doubt) + _LEAST_DOUBT * squares.mean() + 1e-30)[:, None]
            firsts = rows.offsets[:-1]
            predicted = np.add.reduceat(trust * predicted, firsts) / np.add.reduceat(trust, firsts)
        return (predicted + nodes.values.mean(axis=0)).reshape(-1, *self.node_values_.shape[1:])

    def _settings(self) -> Settings:
        threshold = check_number("error_threshold", self.error_threshold, at_least=0, at_most=1)
        return replace(super()._settings(), error_threshold=threshold)

    def _groupings(self, nodes: Nodes) -> list[Array]:
        # With many outputs, a sample of them tells enough.
        outputs = nodes.values.T[:: -(-nodes.values.shape[1] // 16)]
        ranks = [np.searchsorted(np.sort(output), output) for output in outputs]
        return [rank * _VALUE_BINS // len(nodes) for rank in ranks]

    def _weigh_features(self, explained: Array) -> Array:
        return np.sqrt(explained + 0.01)

    def _choose_sharpness(self, nodes: Nodes, chosen: Array, apart: Array, unit: float) -> float:
        """The one at which the other nodes predict a node's value best."""
        if len(nodes) < _FEWEST_TO_COMPARE:
            return float(unit * _RELATIVE_SHARPNESS[-1])
        values = (nodes.values - nodes.value_ranges[:, 0]) * per_span(nodes.value_ranges)
        values, counts = values.astype(np.float32), nodes.statistics[chosen, COUNT]
        errors = [
            counts @ np.square(vote(-apart, nodes, each) @ values - values[chosen]).sum(axis=1)
            for each in unit * _RELATIVE_SHARPNESS
        ]
        return float(unit * _RELATIVE_SHARPNESS[np.argmin(errors)])

    def _store(self, nodes: Nodes, **learned: Any) -> Self:
        is_new = "target_shape" in learned
        shape = learned.pop("target_shape") if is_new else self.node_values_.shape[1:]
        learned.update(node_values_=nodes.values.reshape(-1, *shape))
        return super()._store(nodes, target_ranges_=nodes.value_ranges, **learned)

    def _conclusions(self, n_nodes: int) -> tuple[Array, Array, Array]:
        shape = (n_nodes,) if np.ndim(self.node_values_) == 1 else (n_nodes, None)
        values = self._fitted_array("node_values_", shape, np.float64)
        values = values.reshape(n_nodes, -1)
        ranges = self._fitted_array("target_ranges_", (values.shape[1], 2), np.float64)
        return np.zeros(n_nodes, np.int64), values, ranges

    def _rule_fields(self, nodes: Nodes) -> list[dict[str, Any]]:
        per_utterance = self.label_unit_ == "utterance"
        values = self.node_values_.tolist()
        return [{"conclusion": value, "per_utterance": per_utterance} for value in values]

    def _describe_conclusion(self, rule: FuzzyRule, threshold: float, decimals: int) -> str:
        values = np.ravel(rule.conclusion)
        names = ["y"] if len(values) == 1 else [f"y{index}" for index in range(len(values))]
        degrees = fuzzify(values, self.target_ranges_, self.node_degrees_.shape[2])
        crisp = ", ".join(f"{value:.{decimals + 2}g}" for value in values)
        return f"{describe(as_conditions(degrees, names), threshold, decimals)}, about {crisp}"

    def _read_conclusions(
        self, nodes: Nodes, rules: Sequence[FuzzyRule]
    ) -> tuple[Nodes, Array, Array, Mapping[str, Any]]:
        targets = _check_targets([rule.conclusion for rule in rules], "the rules' conclusions")
        nodes, values, learned = self._admit(nodes, targets, self._unit_of(rules))
        return nodes, np.zeros(len(rules), np.int64), values, learned


def _row_targets(rows: Rows, y: Any) -> tuple[Array, str]:
    """Return each row's targets, and whether y had one for each "frame" or each "utterance"."""
    require_y(y, "EFuNNRegressor")
    frames = rows.sequences
    is_table = getattr(y, "ndim", None) == 2 or frames is None
    entries = _check_targets(y, "y") if is_table else [np.asarray(entry) for entry in y]
    check_consistent_length(range(rows.n_samples), entries)
    if frames is None:
        return np.asarray(entries), "frame"
    fits = [np.shape(entry)[:1] == (n,) for entry, n in zip(entries, rows.lengths, strict=True)]
    if not is_table and all(fits):
        return _check_targets(np.concatenate(entries), "y"), "frame"
    if np.ndim(entries[0]) > 1 or len({np.shape(entry) for entry in entries}) > 1:
        index = fits.index(False)
        raise ValueError(
            f"The targets of {frames._name(index)} have shape {np.shape(entries[index])}, but it "
            f"has {rows.lengths[index]} frames. Give one for each frame, or for each utterance."
        )
    return np.repeat(_check_targets(entries, "y"), rows.lengths, axis=0), "utterance"


def _check_targets(y: Any, name: str) -> Array:
    return check_array(y, ensure_2d=False, dtype=np.float64, input_name=name)

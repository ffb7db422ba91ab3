"""Several frame classifiers as one."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from .._core.base import stores_parameters, unchanged_on_error
from .._core.composition import NamedEstimators
from .._core.docstrings import FITTED, LABELS, ROWS, documented
from .._core.frame_classifier import FrameClassifierMixin, row_labels
from .._core.holdout import hold_out_samples
from .._core.parallel import parallel_map
from .._core.params import check_choice, check_fitted_array, check_flag, check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Seed, Utterances
from .._core.validation import Rows, check_frames, check_rows
from ..networks import FrameTDNNClassifier
from . import _frame_models as models

_VALIDATION_FRACTION = 0.1
_MAX_VALIDATION_SCORES = 4_000_000
_LOWEST = -80.0  # its exp is still a normal float32


@stores_parameters
class FrameEnsemble(FrameClassifierMixin, NamedEstimators):
    """A weighted combination of frame classifiers.

    Different models together make fewer errors than each alone. A network with a single
    Gaussian for each class is smoothed where its probabilities are small. With ``split=True``
    each member learns from its own part of the data, so that the parts can train side by side.

    Parameters
    ----------
    estimators : list of (str, classifier)
        The members: frame classifiers, or scikit-learn classifiers with ``predict_proba``.
        ``set_params`` reaches them by name.
    weights : array-like of shape (n_estimators,) or "auto", optional
        By default equal. "auto" holds a tenth of the data out of training, and chooses the
        weights under which its labels are likeliest.
    mean : {"geometric", "arithmetic"}, default="geometric"
        How probabilities are averaged. The geometric mean lets any member rule a class out;
        the arithmetic mean lets any keep it in, which is smoothing.
    split : bool, default=False
        Whether the samples are dealt out among the members, rather than all seen by each.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the last fit's members, where they can.
    n_jobs : int, optional
        Members that train at once, through joblib.
    random_state : int or RandomState, optional
        Seeds the division of the data, and members that have no seed.

    Attributes
    ----------
    estimators_ : list of classifiers
        The fitted members. Their classes are indices into ``classes_``.
    weights_ : ndarray of shape (n_estimators,)
        Their weights, which sum to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import FrameEnsemble, FrameGMMClassifier, FrameMLPClassifier
    >>> rng = np.random.default_rng(0)
    >>> labels = [np.repeat([0, 1, 2], n) for n in (20, 30, 40)]
    >>> frames = [each[:, None] + rng.normal(0, 0.3, (len(each), 4)) for each in labels]
    >>> members = [("net", FrameMLPClassifier((32,))), ("gaussian", FrameGMMClassifier(1))]
    >>> smoothed = FrameEnsemble(members, weights=[0.9, 0.1], mean="arithmetic", random_state=0)
    >>> smoothed.fit(frames, labels).score(frames, labels) > 0.9
    True
    """

    _list_parameter = "estimators"

    estimators: Sequence[tuple[str, Any]]
    _: KW_ONLY
    weights: Any = None
    mean: str = "geometric"
    split: bool = False
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Seed = None

    @documented(ROWS, LABELS, returns=FITTED)
    def fit(self, X: Utterances, y: Any) -> Self:
        """Train the members."""
        named = self._named_estimators()
        for name, estimator in named:
            models.check_frame_model(f"estimators[{name!r}]", estimator)
        check_choice("mean", self.mean, ("geometric", "arithmetic"))
        learns = isinstance(self.weights, str) and self.weights == "auto"
        weights = check_weights(None if learns else self.weights, self.estimators)
        warm = check_flag("warm_start", self.warm_start) and hasattr(self, "estimators_")
        known, last = (self.classes_, vars(self)["estimators_"]) if warm else ((), ())
        with unchanged_on_error(self):
            self._record_parameters()
            rows = check_rows(self, X, reset=not warm)
            codes = self._fit_labels(rows, y)
            rng = check_random_state(self.random_state)
            if np.array_equal(known, self.classes_) and len(last) == len(named):
                members = [models.continued(copy.deepcopy(each)) for each in last]
            else:
                members = [models.seed_unseeded(clone(each), rng) for _, each in named]

            held = np.zeros(rows.n_samples, dtype=bool)
            if learns:
                held = hold_out_samples(rows, _VALIDATION_FRACTION, rng)
            parts = [np.flatnonzero(~held)] * len(members)
            if check_flag("split", self.split):
                if len(parts[0]) < len(members):
                    raise ValueError(f"Cannot split {len(parts[0])} samples among {len(members)}.")
                parts = list(map(np.sort, np.array_split(rng.permutation(parts[0]), len(members))))
            data = zip(*(_take(rows, codes, part) for part in parts), strict=True)
            self.estimators_ = parallel_map(_fit_member, members, *data, n_jobs=self.n_jobs)
            self.weights_ = self._best_weights(rows, codes, held) if held.any() else weights
        return self

    @available_if(lambda self: any(hasattr(each, "adapt") for _, each in self._named_estimators()))
    @documented(like=FrameTDNNClassifier.adapt)
    def adapt(self, X: Utterances, y: Any, method: str = "input") -> Self:
        """Return a copy in which each member that can has been adapted."""
        rows = check_rows(self, X, reset=False)
        labels = row_labels(rows, y)[0]
        if unknown := np.setdiff1d(labels, self.classes_).tolist():
            raise ValueError(f"y holds labels that were not trained, such as {unknown[:5]}.")
        codes = np.searchsorted(self.classes_, labels)
        adapted = copy.copy(self)
        adapted.estimators_ = list(self.estimators_)
        for index, member in enumerate(self.estimators_):
            usable = np.flatnonzero(
                [np.isin(part, member.classes_).all() for part in rows.split(codes)]
            )
            if hasattr(member, "adapt") and len(usable):
                adapted.estimators_[index] = member.adapt(
                    *_take(rows, codes, usable), method=method
                )
        return adapted

    @property
    def context_frames_(self) -> tuple[int, int] | None:
        """The widest of the members' contexts, in frames before and after."""
        contexts = [models.context_frames(each) for each in self.estimators_]
        known = [context for context in contexts if context is not None]
        if len(known) < len(contexts):
            return None
        return max(before for before, _ in known), max(after for _, after in known)

    @property
    def subsampling_(self) -> int:
        """The most frames for which a member gives one output."""
        return max(map(models.subsampling_of, self.estimators_))

    @documented(like=FrameTDNNClassifier.predict_subsampled_log_proba)
    def predict_subsampled_log_proba(self, X: Utterances) -> Sequences:
        """Natural-log posteriors at the slowest member's rate, which is what a search needs."""
        frames, step = check_frames(self, X, reset=False), self.subsampling_
        values = self._combined(self._member_scores(frames, step), self._weights())
        items = np.split(values, np.cumsum(-(-frames.lengths // step))[:-1])
        return frames.with_items(items, frames.rate and frames.rate / step)

    @property
    def _is_deep(self) -> bool:  # type: ignore[override]
        return all(models.is_deep(each) for _, each in self._named_estimators())

    def _set_pause_classes(self, classes: tuple[int, ...]) -> None:
        for _, each in self._named_estimators():
            models.set_pause_classes(each, classes)

    def _weights(self) -> Array:
        return self._fitted_array("weights_", (len(self.estimators_),))

    def _row_log_proba(self, rows: Rows) -> Array:
        X = rows.values if rows.sequences is None else rows.sequences
        return self._combined(self._member_scores(X), self._weights())

    def _member_scores(self, X: Array | Sequences, step: int = 1) -> list[tuple[Array, Floats]]:
        """Each member's columns among the classes, and its log posteriors."""
        found, count = [], len(self.classes_)
        for each in self.estimators_:
            columns = check_fitted_array("classes_", each.classes_, (None,), int, indexes=count)
            if isinstance(X, Sequences):
                found.append((columns, np.concatenate(models.frame_log_proba(each, X, step))))
            else:
                found.append((columns, models.table_log_proba(each, X)))
        return found

    def _combined(self, scores: list[tuple[Array, Floats]], weights: Array) -> Array:
        """A class that a member never saw is left to the others."""
        is_geometric = self._as_fitted().mean == "geometric"
        total = np.zeros((len(scores[0][1]), len(self.classes_)), dtype=weights.dtype)
        support = np.zeros(len(self.classes_), dtype=weights.dtype)
        for weight, (columns, log_proba) in zip(weights, scores, strict=True):
            if log_proba.shape[1] != len(columns):
                raise ValueError("The fitted model is damaged: a member lacks classes.")
            log_proba = np.maximum(log_proba, _LOWEST, dtype=total.dtype)
            where = slice(None) if len(columns) == len(support) else columns
            total[:, where] += weight * (log_proba if is_geometric else np.exp(log_proba))
            support[where] += weight
        total /= np.where(support > 0, support, 1)
        if not is_geometric:
            total = np.log(np.maximum(total, np.exp(_LOWEST), dtype=total.dtype))
        total[:, support == 0] = _LOWEST
        return log_softmax(total, axis=1)

    def _best_weights(self, rows: Rows, codes: Array, held: Array) -> Array:
        chosen = np.flatnonzero(held)
        most = _MAX_VALIDATION_SCORES // len(self.classes_)
        X, y = _take(rows, codes, chosen[:: -(-rows.lengths[chosen].sum() // most)])
        scores, truth = self._member_scores(X), np.hstack(y)

        def loss(logits: Array) -> float:
            return -self._combined(scores, softmax(logits))[np.arange(len(truth)), truth].mean()

        bounds = [(-4, 4)] * len(scores)
        return softmax(minimize(loss, np.zeros(len(scores)), bounds=bounds, tol=1e-4).x)


def _take(rows: Rows, codes: Array, samples: Array) -> tuple[Any, Any]:
    if rows.sequences is None:
        return rows.values[samples], codes[samples]
    labels = rows.split(codes)
    return rows.sequences[samples], [labels[index] for index in samples]


def _fit_member(member: Any, X: Any, y: Any) -> Any:
    return models.fit_frame_model(member, X, y) if isinstance(X, Sequences) else member.fit(X, y)


def check_weights(weights: Any, named: Sequence[tuple[str, Any]]) -> Array:
    """One weight for each estimator that is not dropped, summing to 1."""
    weights = [1] * len(named) if weights is None else weights
    if np.ndim(weights) != 1 or len(weights) != len(named):
        raise ValueError(f"weights must hold {len(named)} numbers, one for each; got {weights!r}.")
    values = np.array([check_number("weights", weight, at_least=0) for weight in weights])
    values = values[[estimator != "drop" for _, estimator in named]]
    if not values.any():
        raise ValueError(f"weights must not all be 0; got {weights!r}.")
    return values / values.sum()

"""Exploratory projection pursuit by BCM neurons."""

import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state, gen_batches

from .._core.base import RowLearner, stores_parameters, unchanged_on_error
from .._core.blas import single_blas_thread
from .._core.docstrings import FITTED, NO_Y, ROWS, documented
from .._core.parallel import progress_bar
from .._core.params import check_choice, check_fitted_array, check_integer, check_number
from .._core.types import Array, Seed, Utterances
from .._core.validation import Rows
from ._indices import INDICES, moments, saturate
from ._solvers import Objective, Search, learn_online, random_units
from ._sphering import Spread

MAX_COMPONENTS = 2500
MAX_STARTS = 1000

_AUTO_CEILINGS = (2.0, 3.5)
_DEFAULT_COMPONENTS = 8
_DEFAULT_MAX_AXES = 256
# With fewer rows per axis, a unit can make clusters out of noise.
_ROWS_PER_AXIS = 10
# Where axes must be left out anyway, the last of those kept add more noise than structure.
_ROWS_PER_LEADING_AXIS = 25
_ROWS_AT_ONCE = 8192
# What a search needs to find planted clusters reliably, and the least and most to keep for it.
_EARLY_ROWS_PER_FEATURE = 50
_EARLY_ROWS = (1000, 3000)


@stores_parameters
class BCMProjectionPursuit(RowLearner):
    """Find projections in which the data falls into clusters, without labels.

    Each unit is a Bienenstock-Cooper-Munro neuron. With response ``c`` and the sliding
    threshold ``theta = E[c**2]``, its weights move along ``c * (c - theta) * x``, which
    maximises the index ``E[c**3] / 3 - theta**2 / 4``. This ignores variance: the input is
    sphered first, so it needs no scaling. Each unit is inhibited by the units before it. Once no
    more clusters are found, the other components are the principal axes of what is left.

    Parameters
    ----------
    n_components : int, optional
        Up to 2,500; by default 8, or the number of features if that is less.
    index : {"bcm", "skewness", "kurtosis"}, default="bcm"
        What a unit maximises. "kurtosis" is the size of the excess kurtosis, so it finds
        heavy tails and also two equal clusters.
    activation : {"auto", "saturating", "linear"}, default="auto"
        A saturating unit responds with ``ceiling * tanh(u / ceiling)`` to a projection ``u`` of
        unit variance. It resists outliers, and a linear BCM unit cannot tell symmetric clusters
        from a Gaussian. "auto" is saturating for the BCM index and linear for the others.
    ceiling : float or "auto", default="auto"
        Where a saturating unit levels off. A low one favours clusters of equal size, and a high
        one small clusters. With "auto" each BCM unit tries 2 and 3.5, and keeps the one at which
        its index lies furthest beyond chance.
    fallback : {"auto", "variance", None}, default="auto"
        With "variance", a unit is kept only if a gap between its clusters also shows in rows
        that its search did not see. With None every component is a unit, as published. "auto" is
        "variance" for saturating BCM units, unless they outnumber the features.
    inhibition : float, default=0.5
        Strength of the lateral inhibition. At 0, all units may find the same projection.
    n_axes : int, optional
        Search within this many principal axes of the standardised features. By default all,
        up to 256, if there are 10 rows for each; else one for every 25 rows.
    n_init : int, default=8
        Starting directions tried for each unit, up to 1,000.
    max_iter : int, default=200
        Most L-BFGS iterations for each unit in ``fit``.
    tol : float, default=1e-6
        A unit has converged when its loss changes by less than this.
    max_samples : int or None, default=50000
        ``fit`` trains the units on at most this many rows, drawn at random. None is all.
    learning_rate : float, default=0.05
        Step of ``partial_fit`` for each 32 rows, in the sphered space.
    random_state : int, RandomState or None, default=None
        Seeds the starting directions and the draw of rows.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The units' weights and then the principal axes, in the input's own units. The output is
        ``(X - mean_) @ components_.T + intercept_``, which the units saturate.
    intercept_ : ndarray of shape (n_components,)
        Each unit's bias, and 0 for an axis.
    n_units_ : int
        How many of the components are units.
    ceiling_ : ndarray of shape (n_units,) or None
        Each unit's ceiling, or None if they are linear.
    threshold_, index_ : ndarray of shape (n_units,)
        The sliding thresholds ``E[c**2]``, and the indices, which compare only at one ceiling.
    moments_ : ndarray of shape (3, n_units)
        The sliding means of ``c**2``, ``c**3`` and ``c**4``.
    mean_, var_ : ndarray of shape (n_features,)
        Mean and variance of the rows seen.
    scatter_factor_ : ndarray of shape (n_kept_axes, n_features)
        Their principal axes, kept so that ``partial_fit`` can go on.
    early_rows_ : ndarray of shape (n_kept_rows, n_features)
        The rows of a stream that is still short; empty after ``fit``, and once it is long enough.
    n_samples_seen_ : int
        The number of rows or frames seen.
    n_iter_ : int
        The most iterations that a unit took.

    References
    ----------
    N. Intrator and G. Tajchman, "Supervised and unsupervised feature extraction from a cochlear
    model for speech recognition", IEEE Workshop on Neural Networks for Signal Processing, 1991.

    Examples
    --------
    Two clusters hide in the feature with the least variance:

    >>> import numpy as np
    >>> from skspeech import BCMProjectionPursuit
    >>> rng = np.random.RandomState(0)
    >>> X = 10 * rng.randn(1000, 5)
    >>> X[:, 3] = rng.choice([-1, 1], 1000) + 0.2 * rng.randn(1000)
    >>> bcm = BCMProjectionPursuit(n_components=1, random_state=0).fit(X)
    >>> int(np.abs(bcm.components_[0] * X.std(axis=0)).argmax())
    3
    >>> bcm.transform(X).shape
    (1000, 1)
    """

    n_components: int | None = None
    _: KW_ONLY
    index: str = "bcm"
    activation: str = "auto"
    ceiling: float | str = "auto"
    fallback: str | None = "auto"
    inhibition: float = 0.5
    n_axes: int | None = None
    n_init: int = 8
    max_iter: int = 200
    tol: float = 1e-6
    max_samples: int | None = 50_000
    learning_rate: float = 0.05
    random_state: Seed = None
    verbose: int = 0

    @documented(ROWS, NO_Y, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Train the units one after another, each to convergence."""
        with unchanged_on_error(self), single_blas_thread():
            self._fit(X)
        return self

    @documented(ROWS, NO_Y, returns=FITTED)
    def partial_fit(self, X: Utterances, y: Any = None) -> Self:
        """Take one pass of the on-line rule over a batch. The first call is ``fit``.

        The rule refines directions well but finds them slowly. The first 1,000 to 3,000 rows (50
        for each feature) are therefore kept, and the units are searched for afresh, as in ``fit``,
        each time that their number doubles. After that the clusters must be mixed within each
        few hundred rows, which is as far back as the threshold remembers.
        """
        learning_rate = check_number("learning_rate", self.learning_rate, above=0, at_most=1)
        with unchanged_on_error(self), single_blas_thread():
            if hasattr(self, "components_"):
                before = self.components_
                axes = slice(self._update(X, learning_rate).n_units_, None)
                # An axis has no sign of its own, and later steps rely on the one that it had.
                self.components_[axes][(before * self.components_)[axes] @ self.var_ < 0] *= -1
            elif len(rows := self._fit(X)) < self._rows_to_keep():
                self.early_rows_: Array = rows.astype(np.float64)
            return self

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _fit(self, X: Utterances) -> Array:
        """Start afresh, and return the checked rows."""
        rows = self._check_rows(X, reset=True).values
        self.early_rows_ = np.zeros((0, rows.shape[1]))
        self._search(Spread.empty(rows.shape[1]).updated(rows, self._max_axes()), rows)
        return rows

    def _update(self, X: Utterances, learning_rate: float) -> Self:
        ceiling = None if self.ceiling_ is None else self.ceiling_[:, None]
        objective, rows = self._objectives()[0], self._check_rows(X, reset=False).values
        if objective.saturating == (ceiling is None) or self._n_features_out != self._count_units():
            raise ValueError(
                "n_components has changed between calls of partial_fit, or index or activation has "
                "changed the kind of unit. Call fit to start again."
            )
        objective = replace(objective, ceiling=ceiling)
        n_before = self.n_samples_seen_
        spread = Spread(n_before, self.mean_, self.var_, self.scatter_factor_)
        spread = spread.updated(rows, self._max_axes())
        if n_before < self._rows_to_keep():
            early = np.vstack([self.early_rows_, rows])
            is_last = spread.n_rows >= self._rows_to_keep()
            self.early_rows_ = early[:0].copy() if is_last else early
            has_doubled = spread.n_rows.bit_length() > n_before.bit_length()
            # ``fit`` keeps no rows, and a search on fewer than it saw would be a step back.
            if (is_last or has_doubled) and 2 * len(early) > spread.n_rows:
                return self._search(spread, early)

        rng = check_random_state(self.random_state)
        sphering, inverse = self._maps(spread)
        weights = np.column_stack([self.components_ @ inverse.T, self.intercept_])[: self.n_units_]
        idle = ~weights[:, :-1].any(axis=1)
        weights[idle] = random_units(objective, idle.sum(), len(sphering), rng)
        sphered = _sphere(rows[rng.permutation(len(rows))], spread, sphering)
        weights, sliding = learn_online(objective, weights, self.moments_, sphered, learning_rate)
        return self._store(objective, spread, sphering, weights, sliding)

    def _rows_to_keep(self) -> int:
        return int(np.clip(_EARLY_ROWS_PER_FEATURE * self.n_features_in_, *_EARLY_ROWS))

    def _search(self, spread: Spread, rows: Array) -> Self:
        """Train the units one after another, each from several starts."""
        objectives = self._objectives()
        n_init = check_integer("n_init", self.n_init, at_least=1, at_most=MAX_STARTS)
        max_iter = check_integer("max_iter", self.max_iter, at_least=1)
        tol = check_number("tol", self.tol, at_least=0)
        most = check_integer("max_samples", self.max_samples, at_least=2, if_none=len(rows))
        n_units = self._count_units()
        rng = check_random_state(self.random_state)

        sphering, _ = self._maps(spread)
        sphered = _sphere(rows[rng.permutation(len(rows))[:most]], spread, sphering)
        objective = objectives[0]
        fallback = check_choice("fallback", self.fallback, ("auto", "variance", None))
        suits = objective.index == "bcm" and objective.saturating and n_units <= rows.shape[1]
        needs_clusters = suits if fallback == "auto" else fallback is not None
        search = Search(sphered, rng, n_init, max_iter, tol, needs_clusters)
        found = []
        with progress_bar(n_units, "BCM units", self.verbose) as bar:
            for unit in islice(search.units(objectives if len(sphering) else [objective]), n_units):
                found.append(unit)
                bar.update()
        weights = np.reshape([unit.weights for unit in found], (-1, len(sphering) + 1))
        self.n_iter_ = max([1, *(unit.n_iter for unit in found)])
        if any(unit.n_iter >= max_iter for unit in found):
            message = f"A unit did not converge in {max_iter} iterations. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        if objective.saturating:
            ceilings = np.array([unit.objective.ceiling for unit in found])
            objective = replace(objective, ceiling=ceilings[:, None])
        sliding = moments(objective.respond(weights, sphered))
        return self._store(objective, spread, sphering, weights, sliding)

    @single_blas_thread()
    def _transform_rows(self, rows: Rows) -> Array:
        components = self._fitted_array("components_", (None, self.n_features_in_), np.float64)
        mean = self._fitted_array("mean_", (self.n_features_in_,), np.float64)
        bias = self._fitted_array("intercept_", (len(components),), np.float64)
        ceiling, units = self.ceiling_, np.s_[:, : self.n_units_]
        if ceiling is not None:
            ceiling = check_fitted_array("ceiling_", ceiling, (self.n_units_,), np.float64)
        response = np.empty((len(rows.values), len(components)), dtype=np.float32)
        for batch in gen_batches(len(response), _ROWS_AT_ONCE):
            net_input = (rows.values[batch] - mean) @ components.T + bias
            net_input[units] = saturate(net_input[units], ceiling)
            response[batch] = net_input
        return response

    def _objectives(self) -> list[Objective]:
        """One for each ceiling that a unit may choose."""
        index = check_choice("index", self.index, INDICES)
        activation = check_choice("activation", self.activation, ("auto", "saturating", "linear"))
        saturating = index == "bcm" if activation == "auto" else activation == "saturating"
        ceilings: Sequence[float | None] = [None]
        if saturating and self.ceiling == "auto":
            ceilings = _AUTO_CEILINGS if index == "bcm" else _AUTO_CEILINGS[-1:]
        elif saturating:
            ceilings = [check_number('ceiling, unless "auto",', self.ceiling, above=0)]
        inhibition = check_number("inhibition", self.inhibition, at_least=0)
        return [Objective(index, ceiling, inhibition) for ceiling in ceilings]

    def _count_units(self) -> int:
        if self.n_components is None:
            return min(_DEFAULT_COMPONENTS, self.n_features_in_)
        return check_integer("n_components", self.n_components, at_least=1, at_most=MAX_COMPONENTS)

    def _max_axes(self) -> int:
        usual = max(_DEFAULT_MAX_AXES, self._count_units())
        return check_integer("n_axes", self.n_axes, at_least=1, if_none=usual)

    def _maps(self, spread: Spread) -> tuple[Array, Array]:
        supported = len(spread.factor)
        if spread.n_rows < _ROWS_PER_AXIS * supported:
            supported = spread.n_rows // _ROWS_PER_LEADING_AXIS
        return spread.maps(self.n_axes or max(supported, self._count_units(), _DEFAULT_COMPONENTS))

    def _store(
        self, objective: Objective, spread: Spread, sphering: Array, weights: Array, sliding: Array
    ) -> Self:
        self.n_samples_seen_, self.mean_, self.var_ = spread.n_rows, spread.mean, spread.variance
        self.scatter_factor_ = spread.factor
        n_axes, n_left = len(sphering), self._count_units() - len(weights)
        axes = spread.remaining_axes(n_axes, weights[:, :-1], n_left) @ sphering
        self.n_units_: int = len(weights)
        self.components_ = np.vstack([weights[:, :-1] @ sphering, axes])
        self.intercept_ = np.pad(weights[:, -1], (0, n_left))
        self.ceiling_: Any = None if objective.ceiling is None else np.ravel(objective.ceiling)
        self.moments_ = sliding
        self.threshold_ = sliding[0].copy()
        self.index_ = INDICES[objective.index](sliding)[0]
        return self


def _sphere(rows: Array, spread: Spread, sphering: Array) -> Array:
    batches = gen_batches(len(rows), _ROWS_AT_ONCE)
    return np.vstack([(rows[batch] - spread.mean) @ sphering.T for batch in batches])

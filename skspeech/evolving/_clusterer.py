"""The evolving fuzzy neural network without supervision."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin

from .._core.base import stores_parameters, unchanged_on_error
from .._core.docstrings import FITTED, NO_Y, ROWS, documented
from .._core.params import check_flag, check_integer
from .._core.types import Array, Utterances
from .._core.validation import Rows
from ._base import EvolvingNet
from ._nodes import Nodes

_winners: Callable[..., Any] = partial(np.argmax, axis=1)


@stores_parameters
class EFuNNClusterer(ClusterMixin, EvolvingNet):
    """Sound categories that emerge from a stream: EFuNN without labels, learned in one pass.

    An example moves the most active rule node if that reaches ``sensitivity``, and otherwise
    becomes a new node. ``transform`` gives every node's activation, ``predict`` the winner, and
    ``predict_n_best`` the runners-up too. The features need no scaling.

    Parameters
    ----------
    n_clusters : int or None, default=100
        The target number of nodes: a net of this size makes room by aggregating the pair whose
        merger loses least. It ends with fewer if they cover the data. None is no limit.
    compute_labels : bool, default=True
        Whether to set ``labels_``, which takes a second pass.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        What ``predict`` gives for the data last learned from.

    References
    ----------
    J. Taylor, N. Kasabov and R. Kilgour, "Modelling the emergence of speech sound categories in
    evolving connectionist systems", University of Otago discussion paper 2000/03.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import EFuNNClusterer
    >>> word = np.array([[0.0, 9.0], [0.1, 9.0], [5.0, 1.0], [5.1, 1.2], [9.0, 9.0]])
    >>> net = EFuNNClusterer().fit([word, word[::-1]])
    >>> net.predict([word])[0]
    array([0, 0, 1, 1, 2])
    >>> net.transform([word])[0].shape
    (5, 3)
    """

    _size_parameter = "n_clusters"
    # With metadata routing on, Pipeline.score always offers sample_weight.
    __metadata_request__score: ClassVar[dict[str, Any]] = {"sample_weight": None}

    n_clusters: int | None = 100
    _: KW_ONLY
    compute_labels: bool = True

    @documented(ROWS, NO_Y, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Grow a new net in one pass."""
        return self._fit(X, reset=True)

    @documented(ROWS, NO_Y, returns=FITTED)
    def partial_fit(self, X: Utterances, y: Any = None) -> Self:
        """Go on learning. The batch may lie outside the ranges seen so far."""
        return self._fit(X, reset=not self.__sklearn_is_fitted__())

    @documented(ROWS, NO_Y)
    def fit_predict(self, X: Utterances, y: Any = None) -> Array:
        """Grow a new net, then find the winning nodes.

        Returns
        -------
        ndarray of shape (n_samples,)
            As for ``predict``.
        """
        return self.fit(X).labels_ if self.compute_labels else self.fit(X).predict(X)

    @documented(ROWS)
    def predict(self, X: Utterances) -> Array:
        """The winning node of each row or frame.

        Returns
        -------
        ndarray of shape (n_samples,)
            Columns of ``transform``. For utterances, each entry is a path of shape (n_frames,).
        """
        return self._per_sample(self._check_rows(X, reset=False), _winners)

    @documented(ROWS)
    def predict_n_best(self, X: Utterances, n_best: int = 3) -> Array:
        """The most active nodes of each row or frame, the winner first.

        Parameters
        ----------
        n_best : int, default=3
            How many, up to ``n_nodes_``.

        Returns
        -------
        ndarray of shape (n_samples, n_best) or (n_samples,)
            For utterances, each entry is an array of shape (n_frames, n_best).
        """
        rows = self._check_rows(X, reset=False)
        n_best = check_integer("n_best", n_best, at_least=1, at_most=self.n_nodes_)
        return self._per_sample(
            rows, lambda block: np.argsort(-block, axis=1, kind="stable")[:, :n_best].copy()
        )

    @documented(ROWS, NO_Y)
    def score(self, X: Utterances, y: Any = None) -> float:
        """The winners' mean activation over all rows or frames.

        Returns
        -------
        float
            From 0 to 1; higher where the nodes lie closer to the data.
        """
        best = self._per_row(self._check_rows(X, reset=False), lambda block: block.max(axis=1))
        return float(best.mean(dtype=np.float64))

    def _fit(self, X: Utterances, *, reset: bool) -> Self:
        compute_labels = check_flag("compute_labels", self.compute_labels)
        with unchanged_on_error(self):
            rows, nodes = self._begin(X, reset=reset)
            self._store(self._learn(nodes, rows))
            if compute_labels:
                self.labels_: Array = self._per_sample(rows, _winners)
        return self

    def _per_row(self, rows: Rows, reduce: Callable[[Array], Array]) -> Array:
        return np.concatenate(list(map(reduce, self._activations(rows))))

    def _per_sample(self, rows: Rows, reduce: Callable[[Array], Array]) -> Array:
        result = self._per_row(rows, reduce)
        if rows.sequences is None:
            return result
        return np.fromiter(rows.split(result), dtype=object, count=rows.n_samples)

    def _store(self, nodes: Nodes, **learned: Any) -> Self:
        self.__dict__.pop("labels_", None)  # they number the nodes as they were
        return super()._store(nodes, **learned)

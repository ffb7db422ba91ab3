"""A large time-delay network, assembled from small ones."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, replace
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from ..._core.base import stores_parameters, unchanged_on_error
from ..._core.docstrings import BY_CLASS, FITTED, FRAMES, documented
from ..._core.parallel import parallel_map
from ..._core.params import check_flag, check_integer
from ..._core.types import Array, Floats, Seed, Utterances
from ..._core.validation import Rows, check_frames
from ..._engine.arrays import Runs
from ..._engine.classes import find_labels
from ..._engine.layers import Dense, Layer, Parameter
from ..._engine.scaling import has_long_tail
from ..._engine.time_layers import TimeDelay
from ..._engine.training import Training
from .._tdnn import TDNNClassifier
from ._composite import LABELS_AND_WEIGHTS, TDNNComposite, plan

# Shares of the estimator's epochs, and of its learning rate.
_UPPER_STAGE, _FINE_TUNING = (0.3, 1.0), (0.2, 0.4)
_MAX_GLUE = 10_000


class PartlyFrozen(Layer):
    """A first layer whose first ``n_frozen`` units keep their weights while the rest learn."""

    def __init__(self, layer: TimeDelay, n_frozen: int) -> None:
        super().__init__()
        self._whole, self.before, self.after = layer, layer.before, layer.after
        edges = sorted({0, n_frozen, layer.n_units})
        self.columns = [slice(*pair) for pair in pairwise(edges)]
        self.halves = [Dense(each.stop - each.start, layer.activation) for each in self.columns]
        for part, columns in zip(self.halves, self.columns, strict=True):
            part.build(layer.coef.value[..., 0].size)
            part.coef.value = layer.coef.value.reshape(-1, layer.n_units)[:, columns]
            part.intercept.value = layer.intercept.value[columns]
        self.halves[0].freeze()

    def parts(self) -> dict[str, Parameter | Layer]:
        return dict(zip(("frozen", "glue"), self.halves, strict=False))

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        windows = self._whole.windows.forward(runs, rng)
        return windows.with_values(
            np.hstack([part.forward(windows, rng).values for part in self.halves])
        )

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        for part, columns in zip(self.halves[1:], self.columns[1:], strict=True):
            part.backward(np.ascontiguousarray(gradient[:, columns]), False)
        return gradient

    def write_back(self) -> None:
        """Give the whole layer what its parts have learned."""
        coef = np.hstack([part.coef.value for part in self.halves])
        self._whole.coef.value = coef.reshape(self._whole.coef.shape)
        self._whole.intercept.value = np.hstack([part.intercept.value for part in self.halves])


@stores_parameters
class ModularTDNNClassifier(TDNNComposite):
    """A time-delay network for many classes, built on small networks for groups of them.

    After Waibel, Sawai and Shikano: a net is trained for each group; their first layers are frozen
    side by side with a few free "glue" units; new upper layers learn all classes; and then all
    weights are tuned together. The last two stages take half the epochs of a fit from scratch.

    Parameters
    ----------
    groups : list, optional
        Each entry is a list of at least two labels, or a fitted :class:`TDNNClassifier` in a
        ``FrozenEstimator``, which is reused as it is. Classes that no entry covers form one more
        group. By default the sorted classes are halved.
    estimator : TDNNClassifier, optional
        The settings of each group's net and of the whole, whose first layer is wider; by default
        ``TDNNClassifier(n_blocks=0)``. No net convolves along frequency.
    n_glue : int, default=16
        First-layer units that are free to learn what separates the groups.
    fine_tune : bool, default=True
        Whether to end by training the frozen units too.
    n_jobs : int, optional
        Groups trained at once.
    random_state : int or RandomState, optional
        If given, it replaces the estimator's.

    Attributes
    ----------
    modules_ : list of TDNNClassifier
        The groups' nets. To add classes later, freeze these and pass them as ``groups``.
    network_ : TDNNClassifier
        The assembled network.

    Examples
    --------
    >>> from sklearn.frozen import FrozenEstimator
    >>> from skspeech import MFCCTransformer, ModularTDNNClassifier, TDNNClassifier
    >>> from skspeech.datasets import make_spoken_digits
    >>> audio, y = make_spoken_digits(40, n_classes=4, return_X_y=True)
    >>> X, small = MFCCTransformer().fit_transform(audio), TDNNClassifier((16, 16), max_iter=5)
    >>> old = (y == "zero") | (y == "one")
    >>> fitted = FrozenEstimator(TDNNClassifier((16, 16), max_iter=5).fit(X[old], y[old]))
    >>> model = ModularTDNNClassifier([fitted], estimator=small).fit(X, y)
    >>> [module.classes_.tolist() for module in model.modules_]
    [['one', 'zero'], ['three', 'two']]
    """

    groups: Any = None
    _: KW_ONLY
    estimator: TDNNClassifier | None = None
    n_glue: int = 16
    fine_tune: bool = True
    n_jobs: int | None = None
    random_state: Seed = None

    @documented(FRAMES, LABELS_AND_WEIGHTS, returns=FITTED)
    def fit(self, X: Utterances, y: Any, sample_weight: Any = None) -> Self:
        """Train the groups' nets on utterances of all classes, and assemble them."""
        with unchanged_on_error(self):
            frames, labels, weights = self._check_training_data(X, y, sample_weight)
            frames = frames.with_items(frames)  # as bands they would be convolved
            n_glue = check_integer("n_glue", self.n_glue, at_least=0, at_most=_MAX_GLUE)
            check_flag("fine_tune", self.fine_tune)
            net = self._template("estimator", TDNNClassifier(n_blocks=0))
            groups = self._check_groups()
            if net.pooling == "integrate":
                raise ValueError('pooling="integrate" ties the layers to one number of classes.')
            reused = [each.compresses_ for each in groups if isinstance(each, TDNNClassifier)]
            compress = reused[0] if reused else has_long_tail(Rows.from_frames(frames))
            fit_module = partial(_fit_module, net, compress, (frames, labels, weights))
            self.modules_ = parallel_map(fit_module, groups, n_jobs=self.n_jobs)
            n_frozen = sum(len(module.weights_["hidden1.intercept"]) for module in self.modules_)
            upper_sizes = net._sizes()[1:]
            net.n_blocks = net._n_blocks()
            net.set_params(hidden_layer_sizes=(n_frozen + n_glue, *upper_sizes))
            training = plan(net, frames, labels, weights, compress=compress)
            self.network_ = net._run(training, self._stages(net, training))
        return self

    @documented(FRAMES, returns=BY_CLASS)
    def predict_proba(self, X: Utterances) -> Array:
        """The probability of each class."""
        check_is_fitted(self, "network_")
        return self.network_.predict_proba(check_frames(self, X, reset=False))

    def _check_groups(self) -> list[Any]:
        """Each group as an array of labels, or as a fitted net."""
        if self.groups is None:
            return np.array_split(self.classes_, 2 if len(self.classes_) >= 4 else 1)
        groups: list[Any] = []
        covered = np.zeros(len(self.classes_), dtype=bool)
        for group in self.groups if np.iterable(self.groups) else [self.groups]:
            if isinstance(group, FrozenEstimator) and isinstance(group.estimator, TDNNClassifier):
                check_is_fitted(group.estimator)
                groups.append(group.estimator)
                if group.uses_bands_:
                    raise ValueError(
                        "A net in groups convolves along frequency, so it has no first layer to "
                        "reuse. Fit it as TDNNClassifier(n_blocks=0)."
                    )
                if find_labels(group.classes_, self.classes_).min() < 0:
                    raise ValueError(
                        f"A net in groups knows {group.classes_.tolist()}, but y lacks some of "
                        "them. The new upper layers need examples of the old classes too."
                    )
                covered |= find_labels(self.classes_, group.classes_) >= 0
                continue
            places = find_labels(np.unique(group if np.ndim(group) == 1 else []), self.classes_)
            if len(places) < 2 or min(places) < 0:
                raise ValueError(
                    "groups must be a list whose entries are lists of at least two labels of y, "
                    f"or fitted TDNNClassifiers in FrozenEstimator; got {self.groups!r}."
                )
            groups.append(self.classes_[places])
            covered[places] = True
        return [*groups, self.classes_[~covered]] if np.count_nonzero(~covered) >= 2 else groups

    def _stages(self, net: TDNNClassifier, training: Training) -> Iterator[Training]:
        network, first = training.network, training.network["hidden1"]
        assert isinstance(first, TimeDelay)
        coefs, intercepts = zip(*(_first_layer(each, net) for each in self.modules_), strict=True)
        n_frozen = sum(map(len, intercepts))
        first.coef.value[..., :n_frozen] = np.concatenate(coefs, axis=-1)
        first.intercept.value[:n_frozen] = np.concatenate(intercepts)
        glued = PartlyFrozen(first, n_frozen)
        stage = _UPPER_STAGE if self.fine_tune else (_UPPER_STAGE[0] + _FINE_TUNING[0], 1.0)
        with_glue = network.with_layers({**network.layers, "hidden1": glued})
        upper = training.stage(*stage, network=with_glue)
        # The glue has no counterpart in PyTorch.
        yield upper._replace(settings=replace(upper.settings, device=None))
        glued.write_back()
        if self.fine_tune:
            yield training.stage(*_FINE_TUNING)


def _fit_module(net: TDNNClassifier, compress: bool, data: Any, group: Any) -> TDNNClassifier:
    """A group's net. ``data`` holds the frames, labels and weights of all groups."""
    if isinstance(group, TDNNClassifier):
        return group
    module, members = clone(net), np.isin(data[1], group)
    if isinstance(net.class_weight, dict):
        module.class_weight = {label: net.class_weight.get(label, 1) for label in group.tolist()}
    return module._run(plan(module, *(each[members] for each in data), compress=compress))


def _first_layer(module: TDNNClassifier, net: TDNNClassifier) -> tuple[Array, Array]:
    """The module's first weights, changed to act alike on ``net``'s standardisation."""
    forms = [
        (each.n_features_in_, each._windows()[0], each.activation, each.compresses_)
        for each in (module._as_fitted(), net)
    ]
    if forms[0] != forms[1]:
        raise ValueError(
            f"The net for {module.classes_.tolist()} does not fit the whole. Its features, first "
            f"(context, dilation), activation and compression are {forms[0]}, not {forms[1]}. "
            "Use one front end and one estimator for all."
        )
    coef, intercept = (each.value for each in module._network["hidden1"].parameters.values())
    shift = (net.mean_ - module.mean_) / module.scale_
    return coef * (net.scale_ / module.scale_)[:, None], intercept + shift @ coef.sum(axis=0)

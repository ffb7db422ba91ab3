"""What every estimator on the engine shares: settings, validation, warm starts, saved weights."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from .._core.base import Estimator, unchanged_on_error
from .._core.holdout import hold_out_samples
from .._core.params import (
    check_fitted_array,
    check_flag,
    check_integer,
    check_number,
    check_positive_array,
    draw_seed,
)
from .._core.types import Array, Utterances
from .._core.validation import Rows, check_frames, check_rows
from .architecture import is_word
from .batches import Examples, run_network, standardisation
from .layers import Layer
from .losses import CrossEntropy, Loss
from .network import Network
from .time_layers import Pooling
from .training import Settings, Training, train

# Outside training, utterances are cut into runs of this many frames, which bounds memory.
_LONGEST_RUN = 1024

Course = Callable[[Training], None]


class NetworkEstimator(Estimator):
    """An estimator that is an architecture (``_layers``) and a loss (``_loss``).

    A subclass's constructor takes those it offers of the parameters below; the rest keep these
    values. Its fitted state is ``mean_``, ``scale_``, ``coefs_`` and ``intercepts_``.
    """

    batch_size: Any = "auto"
    learning_rate_init: float = 0.002
    weight_decay: Any = 0.0
    max_iter: Any = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    warm_start: bool = False
    random_state: Any = None
    verbose: int = 0

    # What "auto" means: the largest batch; the updates to aim for; the fewest and most epochs.
    _auto_batch_size: ClassVar[int] = 256
    _auto_updates: ClassVar[int] = 1000
    _auto_epochs: ClassVar[tuple[int, int]] = (8, 200)

    n_features_in_: int
    coefs_: list[Array]
    intercepts_: list[Array]

    def _layers(self) -> list[Layer]:
        """New layers, from the parameters and from what ``fit`` has learned about X and y."""
        raise NotImplementedError

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _cut(self, examples: Examples) -> Examples:
        """Say how training cuts utterances into runs; by default into single frames."""
        return examples

    def _check_rows(self, X: Utterances, *, reset: bool) -> Rows:
        if get_tags(self).input_tags.two_d_array:
            return check_rows(self, X, reset=reset)
        return Rows.from_frames(check_frames(self, X, reset=reset))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefs_")

    @contextmanager
    def _fitting(self, X_val: Any, y_val: Any) -> Iterator[bool]:
        """Yield whether this fit continues the last. One that fails leaves the last as it was."""
        if (X_val is None) != (y_val is None):
            raise ValueError("Pass both X_val and y_val, or neither.")
        with unchanged_on_error(self):
            warm = check_flag("warm_start", self.warm_start) and hasattr(self, "coefs_")
            self.__dict__.pop("weight_precisions_", None)
            if not warm:
                self.__dict__.pop("coefs_", None)
            yield warm

    def _fit_network(
        self,
        rows: Rows,
        targets: Array,
        validation: tuple[Rows, Array] | None = None,
        class_weights: Array | None = None,
        course: Course | None = None,
    ) -> None:
        """Train inside ``_fitting``: from ``coefs_`` if there are any, else from new weights.

        A meta-estimator gives a ``course`` to follow in place of ``_train``.
        """
        seeds = check_random_state(self.random_state)
        split_seed, seed = draw_seed(seeds), draw_seed(seeds)
        warm = hasattr(self, "coefs_")
        if not warm:
            self._fit_input(rows)
            self.loss_curve_: list[float] = []
            self.validation_loss_curve_: list[float] = []
        rng = np.random.default_rng([seed, len(self.loss_curve_)])
        network = self._new_network(rng)
        if warm:
            self._resume(network)
        self._require_context(network, rows)

        examples = self._cut(self._examples(rows, targets=targets, class_weights=class_weights))
        held_out = None
        if validation is not None:
            self._require_context(network, validation[0])
            held_out = self._cut(
                self._examples(validation[0], targets=validation[1], class_weights=class_weights)
            )
        elif check_flag("early_stopping", self.early_stopping):
            held = self._hold_out(rows, targets, split_seed)
            examples, held_out = replace(examples, chosen=~held), replace(examples, chosen=held)
        (course or self._train)(
            Training(network, self._loss(), examples, self._settings(examples), rng, held_out)
        )
        self._keep(network)

    def _resume(self, network: Network) -> None:
        try:
            network.load(self.coefs_, self.intercepts_)
        except ValueError as error:
            raise ValueError(
                "warm_start needs the layers of the last fit; after changing them, fit once with "
                "warm_start=False."
            ) from error

    def _fit_input(self, rows: Rows) -> None:
        self.mean_, self.scale_ = standardisation(rows.values)

    def _train(self, training: Training) -> None:
        """Train in one stage. A subclass may vary ``training`` to make several."""
        self._train_stage(training)

    def _train_stage(self, training: Training) -> None:
        """Train, and add the epochs to the curves."""
        history = train(*training)
        self.loss_curve_ = self.loss_curve_ + history.training
        self.validation_loss_curve_ = self.validation_loss_curve_ + history.validation
        self.n_iter_ = len(self.loss_curve_)
        if history.precisions is not None:
            self.weight_precisions_ = history.precisions

    def _keep(self, network: Network) -> None:
        self.coefs_ = [np.array(each.value) for each in network.of_kind("coef")]
        self.intercepts_ = [np.array(each.value) for each in network.of_kind("intercept")]

    def _settings(self, examples: Examples) -> Settings:
        if is_word(self.batch_size, "auto"):
            batch_size = min(self._auto_batch_size, max(examples.n_targets // 8, 8))
        else:
            batch_size = check_integer('batch_size, unless "auto",', self.batch_size, at_least=1)
        if is_word(self.max_iter, "auto"):
            wanted = round(self._auto_updates / examples.count_batches(batch_size))
            n_epochs = int(np.clip(wanted, *self._auto_epochs))
        else:
            n_epochs = check_integer('max_iter, unless "auto",', self.max_iter, at_least=1)
        patience = check_integer("n_iter_no_change", self.n_iter_no_change, at_least=1)
        # The rule takes the loss for a log likelihood.
        evidence = is_word(self.weight_decay, "evidence")
        if evidence and not isinstance(self._loss(), CrossEntropy):
            raise ValueError(
                'weight_decay="evidence" needs a cross-entropy loss. Give a number instead.'
            )
        return Settings(
            n_epochs,
            batch_size,
            check_number("learning_rate_init", self.learning_rate_init, above=0),
            0.0 if evidence else check_number("weight_decay", self.weight_decay, at_least=0),
            patience if check_flag("early_stopping", self.early_stopping) else None,
            self.verbose,
            type(self).__name__,
            evidence,
        )

    def _hold_out(self, rows: Rows, targets: Array, seed: int) -> Array:
        fraction = check_number("validation_fraction", self.validation_fraction, above=0, below=1)
        held = hold_out_samples(rows, fraction, seed)
        if not held.any():
            raise ValueError(
                "early_stopping holds out whole utterances, but X has only one, or one id. "
                "Pass X_val and y_val, or set early_stopping=False."
            )
        return held

    def _examples(self, rows: Rows, **options: Any) -> Examples:
        shape = (rows.values.shape[1],)
        mean = check_fitted_array("mean_", self.mean_, shape)
        return Examples(rows, mean, check_positive_array("scale_", self.scale_, shape), **options)

    def _new_network(self, rng: np.random.Generator) -> Network:
        network = Network(self._layers())
        network.build(self.n_features_in_)
        network.initialise(rng)
        return network

    def _network(self) -> Network:
        """The fitted network."""
        check_is_fitted(self)
        network = Network(self._layers())
        network.build(self.n_features_in_)
        network.load(self.coefs_, self.intercepts_)
        return network

    def _run_on_frames(self, network: Network, rows: Rows, finish: Any = np.asarray) -> Array:
        """One row of the network's output for each row."""
        self._require_context(network, rows)
        return run_network(network, self._examples(rows, run_length=_LONGEST_RUN), finish)

    def _require_context(self, network: Network, rows: Rows) -> None:
        if rows.sequences is None and network.before + network.after > 0:
            raise ValueError(
                f"This {type(self).__name__} was fitted on utterances and reads neighbouring "
                "frames, but X is a table. Wrap the frames of a single utterance in a list: [X]."
            )

    def _visible_layers(self) -> list[Layer]:
        """The fitted layers below the output, as far as they give a row for each frame."""
        layers = self._network().layers[:-1]
        return list(takewhile(lambda layer: not isinstance(layer, Pooling), layers))

    def layer_activations(self, X: Utterances) -> list[Any]:
        """The activity of each hidden layer.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or frames
            As for ``fit``.

        Returns
        -------
        list of Sequences or of ndarray
            For each hidden layer from the input up, utterances of shape (n_frames, n_units),
            or for a table an array of shape (n_samples, n_units).
        """
        layers = self._visible_layers()
        rows = self._check_rows(X, reset=False)
        return [
            rows.like_input(self._run_on_frames(Network(layers[: index + 1]), rows))
            for index, layer in enumerate(layers)
            if layer.has_units
        ]

"""The estimators' side of the engine: from parameters, X and y to a training run, and back."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from .._core.base import Estimator, shares_parameters, unchanged_on_error
from .._core.devices import usable_device
from .._core.docstrings import FITTED, ROWS, documented
from .._core.frame_classifier import FrameClassifierMixin, row_labels
from .._core.holdout import hold_out_samples
from .._core.params import (
    check_fitted_array,
    check_flag,
    check_integer,
    check_number,
    check_positive_array,
    draw_seed,
)
from .._core.types import Array, Floats, Seed, Utterances
from .._core.validation import Rows, check_frames, check_rows
from .architecture import is_word
from .batches import Examples, require_context, run_network
from .classes import carry_classes_over, class_indices, class_weights, hold_out_but_keep_classes
from .evidence import EvidenceMixin
from .layers import Layer
from .losses import CrossEntropy, Loss, log_softmax
from .network import Network
from .optimizer import AdamW
from .plan import Settings, Training
from .scaling import Scaling, blocks, standardisation
from .training import train


@shares_parameters
class NetworkEstimator(Estimator):
    """An estimator that is an architecture (``_layers``), a loss and a way to read y.

    What is saved is ``mean_``, ``scale_`` and ``weights_``, from which the network is built and
    checked once.

    Parameters
    ----------
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        Of the hidden units.
    dropout : float, default={default}
        The share of hidden units that is silenced in each training step.
    weight_decay : float, default={default}
        AdamW's decoupled weight decay.
    learning_rate_init : float, default={default}
        The peak learning rate. The rate rises to it in the first 5% of training and then falls
        linearly to zero.
    batch_size : int or "auto", default="auto"
        Frames in each step. "auto" is 256, or fewer on small data.
    max_iter : int or "auto", default="auto"
        Epochs. "auto" is 8, or up to 200 where that would be under 1,000 steps.
    early_stopping : bool, default=False
        Whether to stop when the validation loss stalls, and keep the best epoch's weights.
    validation_fraction : float, default=0.1
        The share that ``early_stopping`` holds out: whole speakers where there are at least
        three, else whole utterances, or rows of a table; but never all of a class.
    n_iter_no_change : int, default=5
        Epochs without a better validation loss before stopping, but at least 200 steps. The rate
        then falls to zero over this many more epochs.
    class_weight : dict or "balanced", optional
        Each class's weight in the loss.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the last fit's weights, with a new learning-rate schedule.
        Any classes may change: those that stay keep their output weights.
    device : str, optional
        A PyTorch device to train and predict on, such as "cuda"; it needs the extra ``torch``. A
        seed gives another model there, and on CUDA a slightly different one each time. Where the
        device or PyTorch is missing, a fitted model warns and runs without.
    random_state : int or RandomState, optional
        Seeds the weights, the order of the data, any distortions and any validation split.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    weights_ : dict of ndarray
        The weights and biases by name, such as "hidden1.coef" and "output.intercept".
    coefs_, intercepts_ : list of ndarray
        The same arrays in order from the input. The first layer acts on standardised input.
    mean_, scale_ : ndarray of shape (n_features,)
        The input's standardisation.
    loss_curve_, validation_loss_curve_ : list of float
        The mean loss in each epoch; the second is empty without validation data.
    n_iter_ : int
        Epochs run.
    n_features_in_ : int
        Features per frame.
    """

    weight_decay: float | str = 0.05
    learning_rate_init: float = 0.002
    batch_size: int | str = "auto"
    max_iter: int | str = "auto"
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 5
    class_weight: Any = None
    warm_start: bool = False
    random_state: Seed = None
    verbose: int = 0

    # What "auto" means: the largest batch, and the fewest and most epochs.
    _auto_batch_size: ClassVar[int] = 256
    _auto_epochs: ClassVar[tuple[int, int]] = (8, 200)
    # The parameters that have entries for each class, and the axis on which they lie.
    _class_axes: ClassVar[dict[str, int]] = {"output.coef": -1, "output.intercept": -1}

    def _layers(self) -> dict[str, Layer]:
        """New layers, from the parameters and from what ``fit`` has learned about X and y."""
        raise NotImplementedError

    def _loss(self) -> Loss:
        return CrossEntropy()

    def _fit_targets(self, rows: Rows, y: Any) -> Array:
        """Learn what y holds. Return a class's index, or a row, for each frame or utterance."""
        raise NotImplementedError

    def _encode_targets(self, rows: Rows, y: Any) -> Array:
        """The targets for other data, in the terms that ``_fit_targets`` has learned."""
        raise NotImplementedError

    def _examples(self, rows: Rows, **fields: Any) -> Examples:
        """How training cuts utterances into runs; by default into single frames."""
        return Examples(rows, **fields)

    @documented(ROWS, returns=FITTED)
    def fit(
        self,
        X: Utterances,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Utterances = None,
        y_val: Any = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            One target per sample. A classifier of frames also takes one array of shape
            (n_frames,) per utterance.
        sample_weight : array-like of shape (n_samples,), optional
            Each sample's weight in the loss, which every frame of an utterance shares.
        X_val, y_val : like X and y, optional
            Validation data for ``validation_loss_curve_``. ``early_stopping`` then uses it in
            place of a held-out part of X.
        """
        with unchanged_on_error(self):
            self._run(self._prepare(X, y, sample_weight, X_val, y_val))
        return self

    def _prepare(
        self, X: Utterances, y: Any, sample_weight: Any = None, X_val: Any = None, y_val: Any = None
    ) -> Training:
        """Check the data, learn its scale and its classes, and plan the training."""
        if (X_val is None) != (y_val is None):
            raise ValueError("Pass both X_val and y_val, or neither.")
        warm = check_flag("warm_start", self.warm_start) and hasattr(self, "weights_")
        old_classes = getattr(self, "classes_", None) if warm else None
        rows = self._check_rows(X, reset=not warm)
        held = None if X_val is None else self._check_rows(X_val, reset=False)
        if not warm:
            self.__dict__.pop("weights_", None)
            self._fit_input(rows)
        targets, validation = self._read_targets(rows, y, held, y_val)
        if old_classes is not None:
            self.weights_: dict[str, Floats] = carry_classes_over(
                self.weights_, self._new_network(), self._class_axes, old_classes, self.classes_
            )
        return self._plan(rows, targets, sample_weight, validation)

    def _check_rows(self, X: Utterances, *, reset: bool) -> Rows:
        if get_tags(self).input_tags.two_d_array:
            return check_rows(self, X, reset=reset)
        return Rows.from_frames(check_frames(self, X, reset=reset))

    def _fit_input(self, rows: Rows) -> None:
        """Learn what a warm start keeps about X."""
        self.mean_, self.scale_ = standardisation(blocks(rows))

    def _read_targets(
        self, rows: Rows, y: Any, held: Rows | None, y_val: Any
    ) -> tuple[Array, tuple[Rows, Array] | None]:
        targets = self._fit_targets(rows, y)
        return targets, None if held is None else (held, self._encode_targets(held, y_val))

    def _plan(
        self,
        rows: Rows,
        targets: Array,
        sample_weight: Any = None,
        validation: tuple[Rows, Array] | None = None,
    ) -> Training:
        """A run that starts from ``weights_`` if there are any, and else from random weights."""
        seeds = check_random_state(self.random_state)
        split_seed, seed = draw_seed(seeds), draw_seed(seeds)
        if not hasattr(self, "weights_"):
            self.loss_curve_: list[float] = []
            self.validation_loss_curve_: list[float] = []
        self._record_parameters()
        rng = np.random.default_rng([seed, len(self.loss_curve_)])
        network = self._starting_network(rng)
        require_context(network, rows)

        examples, held_out = self._weighted_examples(rows, targets, sample_weight), None
        if validation is not None:
            require_context(network, validation[0])
            held_out = self._examples(
                validation[0], targets=validation[1], class_weights=examples.class_weights
            )
        elif check_flag("early_stopping", self.early_stopping):
            held = self._hold_out(rows, targets, split_seed)
            examples, held_out = replace(examples, chosen=~held), replace(examples, chosen=held)
        return Training(network, self._loss(), examples, self._settings(examples), rng, held_out)

    def _starting_network(self, rng: np.random.Generator) -> Network:
        network = self._new_network()
        network.initialise(rng)
        if hasattr(self, "weights_"):
            try:
                network.load(self.weights_)
            except ValueError as error:
                raise ValueError(
                    "warm_start needs the layers of the last fit; after changing them, fit once "
                    "with warm_start=False."
                ) from error
        return network

    def _weighted_examples(self, rows: Rows, targets: Array, sample_weight: Any = None) -> Examples:
        """The examples, with weights for samples and for classes that each average 1."""
        by_sample = by_target = by_class = None
        if sample_weight is not None:
            sizes = rows.lengths if len(targets) > rows.n_samples else np.ones_like(rows.lengths)
            checked = check_sample_weight(sample_weight, rows.n_samples)
            by_sample = (checked / np.average(checked, weights=sizes)).astype(np.float32)
            by_target = by_sample.repeat(sizes)
        if self.class_weight is not None:
            n_states = getattr(self, "n_states_", 1)  # the targets that each class is cut into
            counts = np.bincount(targets // n_states, by_target, len(self.classes_))
            by_class = class_weights(self.class_weight, self.classes_, counts).repeat(n_states)
        return self._examples(
            rows, targets=targets, class_weights=by_class, sample_weights=by_sample
        )

    def _hold_out(self, rows: Rows, targets: Array, seed: int) -> Array:
        fraction = check_number("validation_fraction", self.validation_fraction, above=0, below=1)
        if targets.ndim == 1:
            held = hold_out_but_keep_classes(rows, targets, fraction, seed)
        else:
            held = hold_out_samples(rows, fraction, seed)
        if not held.any():
            raise ValueError(
                "early_stopping holds out whole utterances, but X has only one, or one id. "
                "Pass X_val and y_val, or set early_stopping=False."
            )
        return held

    def _auto_updates(self) -> int:
        """The steps that ``max_iter="auto"`` aims for."""
        return 1000

    def _settings(self, examples: Examples) -> Settings:
        if is_word(self.batch_size, "auto"):
            batch_size = min(self._auto_batch_size, max(examples.n_targets // 8, 8))
        else:
            batch_size = check_integer('batch_size, unless "auto",', self.batch_size, at_least=1)
        if is_word(self.max_iter, "auto"):
            wanted = round(self._auto_updates() / examples.count_batches(batch_size))
            n_epochs = int(np.clip(wanted, *self._auto_epochs))
        else:
            n_epochs = check_integer('max_iter, unless "auto",', self.max_iter, at_least=1)
        patience = check_integer("n_iter_no_change", self.n_iter_no_change, at_least=1)
        return Settings(
            n_epochs,
            batch_size,
            check_number("learning_rate_init", self.learning_rate_init, above=0),
            self._weight_decay(n_epochs * examples.count_batches(batch_size)),
            patience if check_flag("early_stopping", self.early_stopping) else None,
            n_jobs=getattr(self, "n_jobs", None),
            device=getattr(self, "device", None),
            verbose=self.verbose,
            description=type(self).__name__,
        )

    def _weight_decay(self, n_steps: int) -> float:
        return check_number("weight_decay", self.weight_decay, at_least=0)

    def _optimizer(self, training: Training) -> AdamW | None:
        """One that takes the place of plain AdamW."""
        return None

    def _run(self, training: Training, stages: Iterable[Training] = ()) -> Self:
        """Carry out a plan, or these stages in its place, and keep its network."""
        for stage in stages or [training]:
            self._train(stage)
        self._keep(training.network)
        return self

    def _train(self, training: Training) -> None:
        """Train, and add the epochs to the curves."""
        curve, validation_curve = train(training, self._optimizer(training))
        self.loss_curve_ = self.loss_curve_ + curve
        self.validation_loss_curve_ = self.validation_loss_curve_ + validation_curve
        self.n_iter_ = len(self.loss_curve_)

    def _keep(self, network: Network) -> None:
        """Make these weights the fitted ones."""
        self.weights_ = network.weights()
        self._network = self._load_network()  # now, so that predicting changes no attribute

    @cached_property
    def _network(self) -> Network:
        """The fitted network. Threads share it, so only replicas of it are run."""
        return self._load_network()

    def _load_network(self) -> Network:
        check_is_fitted(self)
        network = self._as_fitted()._new_network()
        network.load(self.weights_)
        return network

    def _new_network(self) -> Network:
        shape = (self.n_features_in_,)
        mean = check_fitted_array("mean_", self.mean_, shape)
        scale = check_positive_array("scale_", self.scale_, shape)
        return Network(self._layers(), Scaling(mean, scale, getattr(self, "compresses_", False)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    @property
    def coefs_(self) -> list[Floats]:
        """Each layer's weights, from the input up."""
        return [each.value for each in self._network.parameters.values() if each.kind == "coef"]

    @property
    def intercepts_(self) -> list[Floats]:
        """Each layer's biases, from the input up."""
        return [each.value for each in self._network.parameters.values() if each.kind != "coef"]

    @documented(ROWS)
    def layer_activations(self, X: Utterances) -> list[Any]:
        """The activity of each hidden layer.

        Returns
        -------
        list of Sequences or of ndarray
            For each hidden layer from the input up, utterances of shape (n_frames, n_units),
            or for a table an array of shape (n_samples, n_units).
        """
        network = self._network
        rows = self._check_rows(X, reset=False)
        lower = [network.split(name)[0] for name in self._shown_layers()]
        return [rows.like_input(self._outputs(each, rows)) for each in lower if not each.pools]

    def _outputs(self, network: Network, rows: Rows, finish: Any = np.asarray) -> Floats:
        """What these of our layers give for each row or utterance, after ``finish``."""
        return run_network(self._on_device(network), rows, finish)

    def _on_device(self, network: Network) -> Network:
        if (device := usable_device(getattr(self, "device", None))) is None:
            return network
        from .torch_layers import OnDevice  # PyTorch is an extra

        return OnDevice(network, device)

    def _shown_layers(self) -> list[str]:
        layers = self._network.layers
        return [name for name in list(layers)[:-1] if layers[name].has_units]


class FrameNetworkClassifier(FrameClassifierMixin, EvidenceMixin, NetworkEstimator):
    """A network that classifies each row or frame. Its last layer gives the classes' scores.

    Attributes
    ----------
    context_frames_ : tuple of int
        How many frames before and after its own an output depends on.
    """

    @property
    def context_frames_(self) -> tuple[int, int]:
        """How many frames before and after its own an output depends on."""
        return self._network.before, self._network.after

    def _fit_targets(self, rows: Rows, y: Any) -> Array:
        return self._fit_labels(rows, y)

    def _encode_targets(self, rows: Rows, y: Any) -> Array:
        return class_indices(row_labels(rows, y)[0], self.classes_)

    def _row_log_proba(self, rows: Rows) -> Array:
        return self._outputs(self._network, rows, log_softmax)


def check_sample_weight(sample_weight: Any, n_samples: int) -> Array:
    """Return one weight for each sample, of which none is negative and not all are zero."""
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight must hold one weight for each of {n_samples} samples; got shape "
            f"{weights.shape}."
        )
    if weights.min() < 0 or weights.max() == 0:
        raise ValueError("sample_weight must hold no negative weight, and not only zero weights.")
    return weights

"""The time-delay network for whole utterances."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array

from .._core.labels import check_labels, encode_classes
from .._core.params import check_choice, check_number
from .._core.types import Array, Seed, Utterances
from .._core.validation import Rows, check_frames, holds_utterances
from .._engine.architecture import check_sizes, check_windows, hidden_layers, is_word, upper_stride
from .._engine.batches import Examples, run_network
from .._engine.classes import class_indices
from .._engine.distortion import Distortion, safe_feature_share
from .._engine.estimator import NetworkEstimator
from .._engine.layers import Dense, Dropout, Layer, Scale
from .._engine.losses import CLASS_LOSSES, ClassLoss, CrossEntropy
from .._engine.network import Series
from .._engine.scaling import blocks, has_long_tail, standardisation
from .._engine.time_layers import Pooling
from .._engine.training import Training

_LABEL_SMOOTHING = 0.1
_FEWEST_POSITIONS = 4


class TDNNClassifier(ClassifierMixin, NetworkEstimator):
    """A time-delay neural network: one label for an utterance of any length.

    Each layer applies the same weights to a window at every moment, and the last is pooled over
    time, so a pattern is recognised wherever it lies. The input needs no scaling and no deltas.
    Energies with a long upper tail, such as a raw cochleagram, are compressed by a cube root.
    A 2-D array is taken as one series of single values in each row.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(128, 128, 128)
        Units in each time-delay layer.
    context : int or tuple of int, default="auto"
        Frames in each layer's window, from the first; layers beyond these have 1. "auto" is 7 in
        the first layer and 3 in the others.
    dilation : int or tuple of int, default="auto"
        The distance in frames between a window's taps, likewise. "auto" is 1, then 3.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        Of the hidden units.
    pooling : {"mean_max", "mean", "max", "integrate"}, default="mean_max"
        What the output layer reads of each unit of the last hidden layer. "integrate" is
        Waibel's: that layer has one unit for each class, the class's output reads that unit's
        mean alone, and windows do not reach beyond the utterance.
    loss : {"cross_entropy", "squared_error", "cfm"}, default="cross_entropy"
        Softmax cross-entropy with smoothed labels; or, on logistic outputs, squared error or the
        classification figure of merit. The last two do not give calibrated probabilities.
    distortion : float, default=1.0
        From 0 to 2, how much each utterance is changed at random in training: cropped, stretched,
        masked, and its features mixed and offset. It makes the net robust to new speakers and
        microphones. The mixing and offsets are scaled down where the classes differ only in a
        steady way, such as in level; see ``feature_distortion_``.
    frequency_shift : float, default=0
        The most channels by which training shifts an utterance up or down. Only for features in
        order of frequency, such as a filterbank or a cochleagram.
    dropout : float, default=0.1
        The share of pooled units that is silenced in each training step.
    batch_size : int or "auto", default="auto"
        Utterances in each step. "auto" is 32, or fewer on small data.
    max_iter : int or "auto", default="auto"
        Epochs. "auto" aims at 2,000 steps, in 12 to 100 epochs.
    weight_decay, learning_rate_init, early_stopping, validation_fraction, n_iter_no_change
        As in :class:`FrameMLPClassifier`.
    class_weight, warm_start, random_state, verbose
        As in :class:`FrameMLPClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coefs_ : list of ndarray
        Each time-delay layer's weights, of shape (n_taps, n_inputs, n_units) with the earliest
        frame first, then the output layer's.
    intercepts_ : list of ndarray of shape (n_units,)
        Each layer's biases.
    feature_distortion_ : float
        The strength of the mixing and offsets in training, from 0 to ``distortion``.
    compresses_ : bool
        Whether the cube root of the input is taken.
    mean_, scale_ : ndarray of shape (n_features,)
        The input's standardisation, after any compression.
    weights_, loss_curve_, validation_loss_curve_, n_iter_, n_features_in_
        As in :class:`FrameMLPClassifier`.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import MFCCTransformer, TDNNClassifier
    >>> from skspeech.datasets import make_spoken_digits
    >>> X, y = make_spoken_digits(60, n_classes=3, return_X_y=True)
    >>> model = make_pipeline(MFCCTransformer(), TDNNClassifier(max_iter=20, random_state=0))
    >>> model.fit(X[:45], y[:45]).score(X[45:], y[45:]) > 0.9
    True

    The network of Waibel and others (1989), for 15 frames of 16 bands and three classes:

    >>> import numpy as np
    >>> waibel = TDNNClassifier(
    ...     (8, 3), context=(3, 5), dilation=1, activation="logistic", pooling="integrate",
    ...     loss="squared_error", distortion=0, dropout=0, max_iter=1,
    ... ).fit(np.random.default_rng(0).normal(size=(3, 15, 16)), ["b", "d", "g"])
    >>> sum(weights.size for weights in waibel.coefs_ + waibel.intercepts_)
    521
    """

    _auto_batch_size = 32
    _auto_updates = 2000
    _auto_epochs = (12, 100)

    def __init__(
        self,
        hidden_layer_sizes: Any = (128, 128, 128),
        *,
        context: Any = "auto",
        dilation: Any = "auto",
        activation: str = "relu",
        pooling: str = "mean_max",
        loss: str = "cross_entropy",
        distortion: float = 1.0,
        frequency_shift: float = 0,
        dropout: float = 0.1,
        weight_decay: float | str = 0.05,
        learning_rate_init: float = 0.005,
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.context = context
        self.dilation = dilation
        self.activation = activation
        self.pooling = pooling
        self.loss = loss
        self.distortion = distortion
        self.frequency_shift = frequency_shift
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.learning_rate_init = learning_rate_init
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    def predict_log_proba(self, X: Utterances) -> Array:
        """The natural logarithm of each class's probability.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        ndarray of shape (n_utterances, n_classes)
            Columns as in ``classes_``.
        """
        network, loss = self._network, self._loss()
        scores = run_network(network, self._check_rows(X, reset=False), loss.log_proba)
        return log_softmax(scores.astype(float), axis=1)

    def predict_proba(self, X: Utterances) -> Array:
        """The probability of each class.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        ndarray of shape (n_utterances, n_classes)
            Columns as in ``classes_``.
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Utterances) -> Array:
        """The most probable class.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        ndarray of shape (n_utterances,)
            The labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _check_rows(self, X: Utterances, *, reset: bool) -> Rows:
        if not holds_utterances(X):
            X = check_array(X, dtype=np.float32, estimator=self, input_name="X")[:, :, None]
            if not reset and self.n_features_in_ > 1:
                raise ValueError(
                    f"X is a 2-D array, but this {type(self).__name__} takes utterances of "
                    f"{self.n_features_in_} features. Wrap a single utterance in a list: [X]."
                )
        return Rows.from_frames(check_frames(self, X, reset=reset))

    def _fit_input(self, rows: Rows, compress: bool | None = None) -> None:
        self.compresses_ = has_long_tail(rows) if compress is None else compress
        parts = map(np.cbrt, blocks(rows)) if self.compresses_ else blocks(rows)
        self.mean_, self.scale_ = standardisation(parts)

    def _fit_targets(self, rows: Rows, y: Any) -> Array:
        self.classes_, codes = encode_classes(check_labels(y, rows.n_samples))
        return codes

    def _encode_targets(self, rows: Rows, y: Any) -> Array:
        return class_indices(check_labels(y, rows.n_samples), self.classes_)

    def _examples(self, rows: Rows, **fields: Any) -> Examples:
        return Examples(rows, run_length=None, **fields)

    def _train(self, training: Training) -> None:
        network, examples = training.network, training.examples
        distortion = network["distortion"]
        assert isinstance(distortion, Distortion) and examples.targets is not None
        if distortion.strength:
            distortion.feature_share = safe_feature_share(
                examples.rows, examples.targets, network.scaling
            )
        self.feature_distortion_ = distortion.strength * distortion.feature_share
        examples = replace(examples, stride=self._stride(examples.rows))
        super()._train(training._replace(examples=examples))

    def _stride(self, rows: Rows) -> int:
        """Training skips the positions between the upper layers' taps, if enough others remain."""
        stride = upper_stride(self._windows())
        return stride if 0 < _FEWEST_POSITIONS * stride <= np.median(rows.lengths) else 1

    def _windows(self) -> list[tuple[int, int]]:
        n_layers = len(check_sizes(self.hidden_layer_sizes, at_least=1))
        context = (7, *[3] * n_layers)[:n_layers] if is_word(self.context, "auto") else self.context
        spread = (1, *[3] * n_layers)[:n_layers]
        dilation = spread if is_word(self.dilation, "auto") else self.dilation
        return check_windows(context, dilation, n_layers)

    def _time_delay_layers(self, pad: bool) -> dict[str, Layer]:
        sizes = check_sizes(self.hidden_layer_sizes)
        layers = hidden_layers(sizes, self._windows(), self.activation, 0)
        reach = Series(layers)
        distortion = Distortion(
            check_number("distortion", self.distortion, at_least=0, at_most=2),
            check_number("frequency_shift", self.frequency_shift, at_least=0),
            margins=(reach.before, reach.after) if pad else (0, 0),
            shortest=1 if pad else reach.before + reach.after + 1,
        )
        return {"distortion": distortion, **layers}

    def _layers(self) -> dict[str, Layer]:
        pooling = check_choice("pooling", self.pooling, (*Pooling.KINDS, "integrate"))
        layers, n_classes = self._time_delay_layers(pooling != "integrate"), len(self.classes_)
        if pooling != "integrate":
            # Outputs start near the classes' mean share, where logistic ones are not saturated.
            output = Dense(n_classes)
            output.initial_gain, output.initial_bias = 0.02, -math.log(n_classes - 1)
            return {
                **layers,
                "pooling": Pooling(pooling),
                "dropout": Dropout(self.dropout),
                "output": output,
            }
        if check_sizes(self.hidden_layer_sizes)[-1] != n_classes:
            raise ValueError(
                'pooling="integrate" needs one unit for each class in the last hidden layer, but '
                f"hidden_layer_sizes is {self.hidden_layer_sizes} and y has {n_classes} classes."
            )
        # A logistic unit's range then spans most of the output's.
        top = {"dropout": Dropout(self.dropout), "output": Scale(weight=8, bias=-4)}
        return {**layers, "pooling": Pooling("mean", pads=False), **top}

    def _loss(self) -> ClassLoss:
        loss = CLASS_LOSSES[check_choice("loss", self.loss, CLASS_LOSSES)]
        return CrossEntropy(_LABEL_SMOOTHING) if loss is CrossEntropy else loss()

"""What the time-delay networks for whole utterances share: all below the output layer."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import check_array

from .._core.activity import DEFAULT_FRAME_RATE
from .._core.base import NumberedOutputMixin, UtteranceTransformerMixin, shares_parameters, tagged
from .._core.docstrings import FRAMES, documented
from .._core.params import check_choice, check_integer, check_number
from .._core.types import Floats, Utterances
from .._core.validation import Rows, check_frames, holds_utterances
from .._engine.architecture import (
    MAX_LAYERS,
    check_sizes,
    check_windows,
    hidden_layers,
    is_word,
    upper_stride,
)
from .._engine.arrays import replicate
from .._engine.batches import Examples
from .._engine.blocks import along_frequency, residual_stack
from .._engine.distortion import Distortion
from .._engine.estimator import NetworkEstimator
from .._engine.layers import Dense, Dropout, Layer, with_rounding
from .._engine.network import Network
from .._engine.scaling import blocks, has_long_tail, standardisation
from .._engine.time_layers import Pooling
from .._engine.training import Settings, Training

# What "auto" means, with residual blocks and without; doc/benchmarks/networks.md compares the two.
_N_BLOCKS, _SIZES_WITH_BLOCKS, _PLAIN_SIZES = 3, (96, 192), (128, 128, 128)
_FIRST_TAPS, _UPPER_TAPS, _BLOCK_TAPS, _DILATION = 7, 3, 5, 3
# The filters of each convolution along frequency, and the fewest bands that they are used on.
_CHANNELS, _FEWEST_BANDS = 16, 12
# With blocks, decay times the number of steps is constant, within these bounds on the decay.
_TOTAL_DECAY, _DECAYS = 800, (0.05, 0.5)
# The strength of SpecAugment, with blocks, as a share of the feature distortion. It rises from
# zero between these numbers of steps, since a shorter training cannot learn to see past it.
_MASKING, _STEPS_FOR_MASKING = 0.6, (200, 800)
_FEWEST_POSITIONS = 4
# A thread takes at least this many frames of a batch; with fewer, Python's share of a step grows.
_FRAMES_PER_SHARD, _MOST_SHARDS = 2000, 8


@shares_parameters
@tagged(three_d_array=True, preserves_dtype=["float32"])
class TimeDelayNetwork(NumberedOutputMixin, UtteranceTransformerMixin, NetworkEstimator):
    """Time-delay layers, with any residual blocks after the first, pooled over the utterance.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default="auto"
        Units in each time-delay layer. "auto" is (96, 192) with blocks, and else (128, 128, 128).
    n_blocks : int, default="auto"
        Residual blocks after the first layer, and as wide as it. Each reaches 6 frames further
        either way. "auto" is 3, or none if you give the sizes, ``context`` or ``dilation``. With
        blocks, input from a filterbank or a cochlea is also convolved along frequency.
    context : int or tuple of int, default="auto"
        Frames in each layer's window, from the first; layers beyond these have 1. "auto" is 7 in
        the first layer, and in the others 1 with blocks or 3 without.
    dilation : int or tuple of int, default="auto"
        The distance in frames between a window's taps, likewise. "auto" is 1, then 3.
    dropout : float, default=0.1
        The share of pooled units, and of each block's, that is silenced in each training step.
    weight_decay : float or "auto", default="auto"
        AdamW's decoupled weight decay. "auto" is 0.05; with blocks it is 800 over the number of
        steps, from 0.05 to 0.5.
    batch_size : int or "auto", default="auto"
        Utterances in each step. "auto" is 32, or fewer on small data.
    max_iter : int or "auto", default="auto"
        Epochs. "auto" aims at 2,000 steps, or 4,000 on bands, in 12 to 100 epochs.
    n_jobs : int, optional
        Threads that share each batch, at most one for every 2,000 frames in it, so that short
        words use one. The result does not depend on it.

    Attributes
    ----------
    coefs_ : list of ndarray
        Each time-delay layer's weights, of shape (n_taps, n_inputs, n_units) with the earliest
        frame first, then the output layer's. Those of blocks and convolutions lie among them, in
        order from the input; ``weights_`` has them by name.
    intercepts_ : list of ndarray of shape (n_units,)
        Each layer's biases.
    uses_bands_ : bool
        Whether the first layer is replaced by convolutions along frequency.
    compresses_ : bool
        Whether the cube root of the input is taken.
    mean_, scale_ : ndarray of shape (n_features,)
        The input's standardisation, after any compression.
    """

    hidden_layer_sizes: Any = "auto"
    n_blocks: int | str = "auto"
    context: Any = "auto"
    dilation: Any = "auto"
    activation: str = "relu"
    pooling: str = "mean_max"
    distortion: float = 1.0
    frequency_shift: float = 0
    dropout: float = 0.1
    weight_decay: float | str = "auto"
    learning_rate_init: float = 0.005
    device: str | None = None
    n_jobs: int | None = None

    _auto_batch_size = 32
    _auto_epochs = (12, 100)

    @documented(FRAMES)
    def transform(self, X: Utterances) -> Floats:
        """An embedding of each utterance: the pooled activity that the output layer reads.

        Returns
        -------
        ndarray of shape (n_utterances, n_units)
            By default the means of the last hidden layer's units, and then their maxima.
        """
        return super().transform(X)

    def _summarise(self, X: Utterances) -> Floats:
        return self._outputs(self._embedding(), self._check_rows(X, reset=False))

    @property
    def _n_features_out(self) -> int:
        return replicate(self._embedding()).build(self.n_features_in_)

    def _embedding(self) -> Network:
        layers = self._network.layers
        return self._network.split(next(name for name in layers if layers[name].pools))[0]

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
        has_bands = rows.sequences is not None and rows.sequences.bands
        self.uses_bands_ = (
            has_bands and self.n_features_in_ >= _FEWEST_BANDS and self._n_blocks() > 0
        )

    def _n_blocks(self) -> int:
        if not is_word(self.n_blocks, "auto"):
            name = 'n_blocks, unless "auto",'
            return check_integer(name, self.n_blocks, at_least=0, at_most=MAX_LAYERS)
        given = self.hidden_layer_sizes, self.context, self.dilation
        return _N_BLOCKS if all(is_word(each, "auto") for each in given) else 0

    def _sizes(self) -> tuple[int, ...]:
        if is_word(self.hidden_layer_sizes, "auto"):
            return _SIZES_WITH_BLOCKS if self._n_blocks() else _PLAIN_SIZES
        return check_sizes(self.hidden_layer_sizes, at_least=1)

    def _windows(self) -> list[tuple[int, int]]:
        n_upper, context, dilation = len(self._sizes()) - 1, self.context, self.dilation
        if is_word(context, "auto"):
            context = (_FIRST_TAPS, *[1 if self._n_blocks() else _UPPER_TAPS] * n_upper)
        if is_word(dilation, "auto"):
            dilation = (1, *[_DILATION] * n_upper)
        return check_windows(context, dilation, n_upper + 1)

    def _hidden_layers(self) -> dict[str, Layer]:
        """The layers that give a row for each frame."""
        layers = hidden_layers(self._sizes(), self._windows(), self.activation, 0)
        if not self._n_blocks():
            return layers
        first = {"hidden1": with_rounding(layers).pop("hidden1")}
        if self.uses_bands_:
            shape = self.n_features_in_, _CHANNELS, self._sizes()[0], self._windows()[0][0]
            first = along_frequency(*shape, 1, self.activation, _DILATION)
        stack = residual_stack(self._n_blocks(), _BLOCK_TAPS, self.dropout, _DILATION)
        return {**first, **stack, **layers}

    def _pooled_layers(self, n_outputs: int, bias: float) -> dict[str, Layer]:
        """The whole network, with outputs that all start near ``bias``."""
        output = Dense(n_outputs)
        output.initial_gain, output.initial_bias = 0.02, bias
        return {
            **self._hidden_layers(),
            "pooling": Pooling(check_choice("pooling", self.pooling, Pooling.KINDS)),
            "dropout": Dropout(self.dropout),
            "output": output,
        }

    def _examples(self, rows: Rows, **fields: Any) -> Examples:
        return Examples(rows, run_length=None, **fields)

    def _auto_updates(self) -> int:
        return 4000 if self.uses_bands_ else 2000

    def _settings(self, examples: Examples) -> Settings:
        settings = super()._settings(examples)
        n_batches = examples.count_batches(settings.batch_size)
        shards = examples.rows.offsets[-1] / n_batches / _FRAMES_PER_SHARD
        # A power of two, to share out evenly among the usual numbers of cores.
        settings = replace(settings, n_shards=2 ** int(math.log2(np.clip(shards, 1, _MOST_SHARDS))))
        return replace(settings, max_gradient_norm=2.0) if self._n_blocks() else settings

    def _weight_decay(self, n_steps: int) -> float:
        if not is_word(self.weight_decay, "auto"):
            return super()._weight_decay(n_steps)
        return float(np.clip(_TOTAL_DECAY / n_steps, *_DECAYS)) if self._n_blocks() else _DECAYS[0]

    def _train(self, training: Training) -> None:
        """Train on distorted utterances, and on only some positions in each."""
        network, examples, settings = training.network, training.examples, training.settings
        strength = check_number("distortion", self.distortion, at_least=0, at_most=2)
        self.feature_distortion_ = strength and strength * self._feature_share(training)
        n_steps = settings.n_epochs * examples.count_batches(settings.batch_size)
        masking = np.interp(n_steps, _STEPS_FOR_MASKING, (0, _MASKING)) if self._n_blocks() else 0
        distortion = Distortion(
            timing=strength,
            shift=check_number("frequency_shift", self.frequency_shift, at_least=0),
            margins=(network.before, network.after) if network.pads else (0, 0),
            shortest=1 if network.pads else network.before + network.after + 1,
            mixing=self.feature_distortion_,
            spectrum=float(masking) * self.feature_distortion_,
            frame_rate=getattr(examples.rows.sequences, "rate", None) or DEFAULT_FRAME_RATE,
            bands=self.uses_bands_,
        )
        network = network.with_layers({"distortion": distortion, **network.layers})
        examples = replace(examples, stride=self._stride(examples.rows))
        super()._train(training._replace(network=network, examples=examples))

    def _feature_share(self, training: Training) -> float:
        """From 0 to 1, how far training may offset and mix the features."""
        return 0.0

    def _stride(self, rows: Rows) -> int:
        """Training skips the positions between the upper layers' taps, if enough others remain."""
        stride = math.gcd(upper_stride(self._windows()), _DILATION if self._n_blocks() else 0)
        return stride if 0 < _FEWEST_POSITIONS * stride <= np.median(rows.lengths) else 1

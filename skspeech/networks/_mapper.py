"""Regression from frames to frames."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score

from .._core.base import (
    NumberedOutputMixin,
    SequenceTransformer,
    stores_parameters,
    tagged,
    unchanged_on_error,
)
from .._core.docstrings import FRAMES, NEW_FRAMES, documented
from .._core.params import check_flag
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Utterances
from .._core.validation import Rows, check_frames
from .._engine.architecture import check_sizes, check_windows, hidden_layers
from .._engine.batches import run_network
from .._engine.estimator import NetworkEstimator
from .._engine.layers import Layer
from .._engine.losses import Loss, SquaredError
from .._engine.scaling import blocks, standardisation
from .._engine.time_layers import TimeDelay
from .._search.paths import left_to_right_path

# The frames of an utterance times those of its target: 50 s against 50 s.
MAX_WARP_CELLS = 25_000_000


class _Target(BaseEstimator):
    """Stands for y in the input check, which records a width and names its owner."""


@stores_parameters
@tagged(required=True)
class FrameMapper(NumberedOutputMixin, SequenceTransformer, NetworkEstimator):
    """A network that maps frames to other frames: noisy to clean, or one speaker to another.

    Fit it on pairs of utterances, then wrap it in ``FrozenEstimator`` and put it in a Pipeline
    before a recogniser that was trained on the target kind.

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, default=(256, 256)
        Units in each hidden layer; ``()`` gives a linear map.
    context : int, default=11
        Frames in the input window.
    dilation : int, default=1
        The distance in frames between them.
    time_warp : bool, default=False
        Whether the two of a pair are different recordings of the same words. They are then
        aligned by dynamic time warping, and aligned again by the mapped frames half-way through
        training. X and y must have the same features, and a pair at most 25 million frame pairs.

    Attributes
    ----------
    target_mean_, target_scale_ : ndarray of shape (n_features_out,)
        The targets' standardisation.
    loss_curve_, validation_loss_curve_ : list of float
        Half the mean squared standardised error in each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import FrameMapper
    >>> rng = np.random.default_rng(0)
    >>> clean = np.sin(0.1 * np.arange(100)[:, None] + rng.uniform(0, 6, (20, 1, 2)))
    >>> noisy = clean + rng.normal(0, 0.5, clean.shape)
    >>> mapper = FrameMapper((32,), random_state=0).fit(noisy, clean)
    >>> print(f"{np.std(mapper.transform(noisy).to_array() - clean):.1f}")
    0.2
    """

    # With metadata routing on, Pipeline.score always offers sample_weight.
    __metadata_request__score: ClassVar[dict[str, Any]] = {"sample_weight": None}

    class_weight = None

    hidden_layer_sizes: Any = (256, 256)
    _: KW_ONLY
    context: int = 11
    dilation: int = 1
    time_warp: bool = False
    activation: str = "relu"
    dropout: float = 0.05

    @documented(FRAMES, like=NetworkEstimator.fit)
    def fit(
        self,
        X: Utterances,
        y: Utterances,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Learn to map each utterance of X to its partner in y.

        Parameters
        ----------
        y : frames
            For each, the wanted output, of shape (n_frames, n_features_out); with ``time_warp``,
            of any length.
        """
        with unchanged_on_error(self):
            training = self._prepare(X, y, sample_weight, X_val, y_val)
            if self.time_warp:
                training = training.stage(0.5)
                self._run(training)
                # A validation split of X shares the training examples' targets.
                for examples, wanted in (training.examples, y), (training.validation, y_val):
                    if examples is not None and examples.targets is not None and wanted is not None:
                        examples.targets[:] = self._encode_targets(examples.rows, wanted)
            self._run(training)
        return self

    @documented(FRAMES, returns=NEW_FRAMES)
    def transform(self, X: Utterances) -> Sequences:
        """Map each frame."""
        network = self._network
        rows = self._check_rows(X, reset=False)
        mapped = run_network(network, rows)
        mapped *= self._fitted_array("target_scale_", mapped.shape[1:])
        mapped += self._fitted_array("target_mean_", mapped.shape[1:])
        assert rows.sequences is not None
        return rows.sequences.with_items(rows.split(mapped))

    def score(self, X: Utterances, y: Utterances) -> float:
        """The share of the targets' variance that is explained, over all frames.

        Parameters
        ----------
        X, y : frames
            As for ``fit``.

        Returns
        -------
        float
            R squared, averaged over the features; 1 is perfect.
        """
        network = self._network
        rows = self._check_rows(X, reset=False)
        targets = self._as_fitted()._encode_targets(rows, y)
        return float(r2_score(targets, run_network(network, rows)))

    @property
    def _n_features_out(self) -> int:
        return len(self.target_mean_)

    def _layers(self) -> dict[str, Layer]:
        sizes = check_sizes(self.hidden_layer_sizes)
        windows = check_windows(self.context, self.dilation, 1) + [(1, 1)] * len(sizes)
        hidden = hidden_layers(sizes, windows, self.activation, self.dropout)
        return {**hidden, "output": TimeDelay(len(self.target_mean_), "identity", *windows[-1])}

    def _loss(self) -> Loss:
        return SquaredError()

    def _check_targets(self, rows: Rows, y: Utterances, width: int | None) -> Rows:
        try:
            wanted = Rows.from_frames(check_frames(_Target(), y, reset=True))
        except (TypeError, ValueError) as error:
            raise ValueError(
                "y must hold the wanted frames for each utterance. In a Pipeline whose y is "
                f"labels, fit the FrameMapper first and wrap it in FrozenEstimator. {error}"
            ) from None
        if wanted.n_samples != rows.n_samples:
            raise ValueError(f"X has {rows.n_samples} utterances, but y has {wanted.n_samples}.")
        if check_flag("time_warp", self.time_warp):
            width = self.n_features_in_
        if width not in (None, wanted.values.shape[1]):
            raise ValueError(f"y has {wanted.values.shape[1]} features, but must have {width}.")
        assert rows.sequences is not None and wanted.sequences is not None
        ours, theirs = (
            [] if ids is None else list(ids) for ids in (rows.sequences.ids, wanted.sequences.ids)
        )
        if ours != theirs and set(ours) == set(theirs):
            raise ValueError("X and y have the same ids in different orders. Sort both by id.")
        for index, (have, want) in enumerate(zip(rows.lengths, wanted.lengths, strict=True)):
            if have * want > MAX_WARP_CELLS if self.time_warp else have != want:
                raise ValueError(
                    f"There are {have} frames in {rows.sequences._name(index)} and {want} in its "
                    "target. "
                    + (
                        f"Their product is over {MAX_WARP_CELLS:,}; cut them into shorter pairs."
                        if self.time_warp
                        else "For different recordings of the same words, set time_warp=True."
                    )
                )
        return wanted

    def _fit_targets(self, rows: Rows, y: Utterances) -> Floats:
        if not hasattr(self, "weights_"):
            wanted = self._check_targets(rows, y, None)
            self.target_mean_, self.target_scale_ = standardisation(blocks(wanted))
        return self._encode_targets(rows, y)

    def _encode_targets(self, rows: Rows, y: Utterances) -> Floats:
        """A standardised target for each row."""
        wanted = self._check_targets(rows, y, len(self.target_mean_))
        targets = (wanted.values - self.target_mean_) / self.target_scale_
        if not self.time_warp:
            return targets
        if hasattr(self, "weights_"):
            guesses = run_network(self._network, rows)
        else:
            guesses = (rows.values - self.mean_) / self.scale_
        pairs = zip(rows.split(guesses), wanted.split(targets), strict=True)
        return np.concatenate([target[warp(guess, target)] for guess, target in pairs])


def warp(source: Floats, target: Floats) -> Array:
    """For each frame of the source, the frame of the target that time warping pairs it with."""
    # Thin a much longer target, so that a step of two frames is always enough.
    kept = np.linspace(0, len(target) - 1, min(len(target), (3 * len(source) - 1) // 2))
    frames = np.rint(kept).astype(np.intp)
    path = left_to_right_path(-cdist(source, target[frames]), max_step=2)[0]
    return frames[path]

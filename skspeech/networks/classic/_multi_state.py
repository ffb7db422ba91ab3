"""The time-delay network with alignment inside it."""

from dataclasses import KW_ONLY
from functools import cache
from typing import Any

import numpy as np

from ..._core.base import stores_parameters, tagged
from ..._core.params import check_integer
from ..._core.types import Array, Floats
from ..._core.validation import Rows
from ..._engine.arrays import Runs, ranges
from ..._engine.batches import Batch
from ..._engine.layers import Dense, Dropout, Layer
from ..._engine.losses import CrossEntropy
from ..._engine.training import Training
from ..._search.graph import NULL, Graph, make_graph
from ..._search.paths import search
from .._tdnn import TDNNClassifier

MAX_STATES = 100
# The share of the epochs that trains on frames.
_FRAME_EPOCHS = 0.5
# In training, only this many of the most promising words are aligned; the rest are cut evenly.
_CANDIDATES = 4
# One search takes about this many frames, so that its running score keeps its precision.
_FRAMES_PER_SEARCH = 4096


class BestPaths(Layer):
    """From scores of each word's states to each word's mean score along its best path."""

    pools = True

    def __init__(self, n_states: int) -> None:
        super().__init__()
        self.n_states = n_states

    def build(self, n_inputs: int) -> int:
        return n_inputs // self.n_states

    def forward(self, runs: Runs, rng: np.random.Generator | None) -> Runs:
        self._shape = runs.values.shape
        by_state = runs.values.reshape(len(runs.values), -1, self.n_states)
        n_runs, n_words = len(runs.lengths), by_state.shape[1]
        aligned = np.ones((n_runs, n_words), dtype=bool)
        if rng is not None and runs.labels is not None and n_words > _CANDIDATES:
            promise = np.add.reduceat(by_state.max(axis=2), runs.starts)
            promise[np.arange(n_runs), runs.labels] = np.inf
            aligned = promise >= np.sort(promise, axis=1)[:, [-_CANDIDATES]]

        # A run with fewer frames than states has its frames repeated, so that a path exists.
        self._lengths = lengths = np.maximum(runs.lengths, self.n_states)
        frames = even_steps(lengths, runs.lengths) + runs.starts.repeat(lengths)
        states = np.tile(even_steps(lengths, self.n_states), (n_words, 1))
        chosen = aligned.T.repeat(lengths, axis=1)
        words, steps = np.nonzero(chosen)
        states[chosen] = best_states(
            by_state[frames[steps], words], lengths[aligned.T.nonzero()[1]]
        )

        self._cells = (
            frames[:, None] * self._shape[1] + np.arange(n_words) * self.n_states + states.T
        )
        on_paths = runs.values.ravel()[self._cells].astype(np.float64)
        scores = np.add.reduceat(on_paths, lengths.cumsum() - lengths) / lengths[:, None]
        return Runs(scores.astype(np.float32), np.ones_like(lengths))

    def backward(self, gradient: Floats, propagate: bool) -> Floats:
        shares = (gradient / self._lengths[:, None]).repeat(self._lengths, axis=0).ravel()
        summed = np.bincount(self._cells.ravel(), shares, minlength=self._shape[0] * self._shape[1])
        return summed.astype(np.float32).reshape(self._shape)


def even_steps(lengths: Array, n_parts: Array | int) -> Array:
    """For each frame of each run, which of the run's equal parts it lies in."""
    parts = np.broadcast_to(n_parts, lengths.shape).repeat(lengths)
    return ranges(0 * lengths, lengths) * parts // lengths.repeat(lengths)


def best_states(scores: Floats, lengths: Array) -> Array:
    """The best left-to-right path through each of many score matrices that lie end to end.

    They are searched as one, with a frame between them that only a separating state can take.
    """
    n_states, ends = scores.shape[1], (lengths + 1).cumsum()
    is_frame = np.ones(ends[-1], dtype=bool)
    is_frame[ends - 1] = False
    joined = np.full((ends[-1], n_states + 1), -np.inf, dtype=np.float32)
    joined[is_frame, :-1] = scores - scores.mean(axis=1, keepdims=True)
    joined[~is_frame, -1] = 0
    cuts = ends[:-1][np.diff(ends // _FRAMES_PER_SEARCH) > 0]
    nodes = [search(_cycle(n_states), [part]).node_per_frame() for part in np.split(joined, cuts)]
    return np.concatenate(nodes)[is_frame] - 1


@cache
def _cycle(n_states: int) -> Graph:
    sources, final = np.arange(n_states + 2), np.append(np.full(n_states + 1, -np.inf), 0)
    targets = np.append(sources[1:], 1)
    return make_graph(np.arange(NULL, n_states + 1), sources, targets, final=final)


class EvenStates(CrossEntropy):
    """Cross-entropy of each frame against its word's states, spread evenly over the run."""

    def __init__(self, n_states: int) -> None:
        super().__init__(smoothing=0.1)
        self.n_states = n_states

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        lengths = outputs.lengths
        states = even_steps(lengths, self.n_states)
        targets = batch.targets.repeat(lengths) * self.n_states + states
        weights = (batch.weights / lengths).astype(np.float32).repeat(lengths)
        return super().__call__(outputs, batch._replace(targets=targets, weights=weights))


@stores_parameters
@tagged(multi_label=False)
class MultiStateTDNNClassifier(TDNNClassifier):
    """A time-delay network that scores each word as a sequence of states.

    After Haffner and Waibel: the network scores every state of every word at each frame, and a
    word's score is the mean along its best left-to-right path. It trains on evenly cut frames for
    half the epochs, and then on words, with the gradient following the paths. Unlike pooling,
    this sees the order of sounds that lie further apart than the layers reach. The last of
    ``layer_activations`` is the state scores, and ``transform`` gives the words' scores.

    Parameters
    ----------
    n_states : int, default=3
        States in each word, up to 100. An utterance with fewer frames has them repeated.
    loss : {"cross_entropy", "squared_error", "cfm"}, default="cross_entropy"
        Of the word-level training, which aligns the true word and its three closest rivals.
    weight_decay : float, default=0.3
        AdamW's decoupled weight decay.
    hidden_layer_sizes : tuple of int, default=(128, 128, 128)
        Units in each time-delay layer.
    warm_start : bool, default=False
        Whether ``fit`` goes on from the last fit's weights. It then trains on words only.

    Attributes
    ----------
    loss_curve_, validation_loss_curve_ : list of float
        The loss in each epoch, on frames and then on words.

    Examples
    --------
    Two words of the same sounds in opposite order, which single frames cannot tell apart.

    >>> import numpy as np
    >>> from skspeech import MultiStateTDNNClassifier
    >>> X = [np.repeat(np.eye(2)[::order], n, axis=0) for n in range(5, 15) for order in (1, -1)]
    >>> y = ["ab", "ba"] * 10
    >>> net = MultiStateTDNNClassifier((8,), n_states=2, context=1, random_state=0)
    >>> net.fit(X, y).score(X, y)
    1.0
    """

    n_blocks, activation, pooling, frequency_shift = 0, "relu", "paths", 0
    device = n_jobs = None

    hidden_layer_sizes: Any = (128, 128, 128)
    _: KW_ONLY
    n_states: int = 3
    loss: str = "cross_entropy"
    weight_decay: float = 0.3

    def _layers(self) -> dict[str, Layer]:
        n_states = check_integer("n_states", self.n_states, at_least=1, at_most=MAX_STATES)
        return {
            **self._hidden_layers(),
            "dropout": Dropout(self.dropout),
            "output": Dense(len(self.classes_) * n_states),
            "paths": BestPaths(n_states),
        }

    def _stride(self, rows: Rows) -> int:
        return 1  # a short state would fall between the positions

    def _train(self, training: Training) -> None:
        if not self.loss_curve_ and training.settings.n_epochs > 1:
            on_frames, loss = training.network.split("output")[0], EvenStates(self.n_states)
            super()._train(training.stage(_FRAME_EPOCHS, network=on_frames, loss=loss))
            training = training.stage(1 - _FRAME_EPOCHS)
        super()._train(training)

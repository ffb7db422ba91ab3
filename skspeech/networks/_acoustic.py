"""What a frame network offers a recogniser: adaptation to a speaker, and tandem features."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from .._core.base import RowTransformerMixin
from .._core.devices import usable_device
from .._core.docstrings import NAMES_IN, NAMES_OUT, documented
from .._core.params import check_choice, check_integer, check_number, draw_seed
from .._core.types import Array, Utterances
from .._core.validation import Rows
from .._engine.arrays import replicate
from .._engine.batches import require_context
from .._engine.estimator import FrameNetworkClassifier
from .._engine.layers import Dense
from .._engine.losses import AnchoredCrossEntropy
from .._engine.training import Settings, Training, train

# Further down, log posteriors are large and mean little, and would swamp the next step.
_TANDEM_FLOOR = -20.0
_LEARNING_RATES = {"input": 0.002, "output": 0.0001, "all": 0.0001}
# Batches grow with the data, so that an epoch moves the weights about as far on any amount.
_STEPS_PER_EPOCH = 50
_BATCH_SIZES = (64, 1024)


class AcousticNetwork(RowTransformerMixin, FrameNetworkClassifier):
    """A frame network that adapts to a speaker, and whose ``transform`` is its log posteriors."""

    def adapt(
        self,
        X: Utterances,
        y: Any,
        method: str = "input",
        *,
        max_iter: int = 4,
        learning_rate_init: float | None = None,
        anchor: float = 0.25,
    ) -> Self:
        """Return a copy that is adapted to one speaker. It costs no more to run.

        Parameters
        ----------
        X : frames
            The speaker's utterances, of shape (n_frames, n_features).
        y : list of arrays of shape (n_frames,)
            Labels among ``classes_``, from transcripts or from a first pass of recognition.
        method : {"input", "output", "all"}, default="input"
            "input" learns an affine map of each frame through the frozen network, starting
            from the identity, and folds it into the first layer; it needs the least data.
            "output" retrains the output layer, which includes any linear map of the outputs.
            "all" retrains every weight.
        max_iter : int, default=4
            Epochs. With 0 the copy predicts as this network does.
        learning_rate_init : float, optional
            The peak learning rate; by default 0.002 for "input" and 0.0001 for the others.
        anchor : float, default=0.25
            The share of each target that is this network's own posterior. It limits the harm
            of wrong labels, and of classes that the speaker has not yet said.

        Returns
        -------
        estimator
            The adapted copy. This one is unchanged.
        """
        network = replicate(self._network)
        method = check_choice("method", method, _LEARNING_RATES)
        rate = _LEARNING_RATES[method] if learning_rate_init is None else learning_rate_init
        anchor = check_number("anchor", anchor, at_least=0, below=1)
        rows = self._check_rows(X, reset=False)
        require_context(network, rows)
        examples = self._as_fitted()._weighted_examples(rows, self._encode_targets(rows, y))
        settings = Settings(
            check_integer("max_iter", max_iter, at_least=0),
            int(np.clip(examples.n_targets // _STEPS_PER_EPOCH, *_BATCH_SIZES)),
            check_number("learning_rate_init", rate, above=0),
            device=usable_device(getattr(self, "device", None)),
        )
        rng = np.random.default_rng(draw_seed(self.random_state))
        loss = AnchoredCrossEntropy(self._network, anchor)
        training = Training(network, loss, examples, settings, rng)

        if method != "all":
            for name, layer in network.layers.items():
                if (method, name) != ("output", "output"):
                    layer.freeze()
        if method == "input":
            self._adapt_input(training)
        else:
            train(training)
        adapted = copy.copy(self)
        adapted._keep(network)
        return adapted

    def _adapt_input(self, training: Training) -> None:
        """Learn an affine map of each frame below the frozen network, and fold it in."""
        network, mapping = training.network, Dense.identity(self.n_features_in_)
        mapped = network.with_layers({"mapping": mapping, **network.layers})
        train(training._replace(network=mapped))
        _fold(mapping, next(each for each in network.layers.values() if isinstance(each, Dense)))

    def _transform_rows(self, rows: Rows) -> Array:
        return np.maximum(self._row_log_proba(rows), _TANDEM_FLOOR)

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the columns of ``transform``, the log posteriors, as ``log_p_`` and each label."""
        self._input_names(input_features)
        return np.array([f"log_p_{label}" for label in self.classes_], dtype=object)


def _fold(mapping: Dense, first: Dense) -> None:
    """Make the first layer do the mapping's work too, on each of its taps."""
    by_tap = first.coef.value.reshape(-1, mapping.n_units, first.n_units)
    first.intercept.value = first.intercept.value + mapping.intercept.value @ by_tap.sum(axis=0)
    first.coef.value = (mapping.coef.value @ by_tap).reshape(first.coef.shape)

"""Bottleneck features."""

from dataclasses import KW_ONLY
from typing import Any

from scipy.special import logsumexp
from sklearn.utils.validation import check_consistent_length

from .._alignment.targets import frame_targets
from .._core.base import NumberedOutputMixin, RowTransformerMixin, stores_parameters
from .._core.labels import target_kind
from .._core.params import check_integer
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from .._core.validation import Rows, check_frames
from .._engine.architecture import MAX_UNITS, check_sizes, check_windows, hidden_layers
from .._engine.batches import run_network
from .._engine.estimator import FrameNetworkClassifier
from .._engine.layers import Dense, Layer
from .._engine.time_layers import TimeDelay


@stores_parameters
class BottleneckMLP(NumberedOutputMixin, RowTransformerMixin, FrameNetworkClassifier):
    """A frame classifier with one narrow layer, whose activity serves as features.

    ``transform`` gives the narrow layer, which is linear. ``y`` may be frame labels, which
    stand as they are; one label per utterance, which is cut into ``n_states`` ordered parts;
    or transcripts, which are force-aligned. A 2-D table takes one label per row.

    Short phrases that recur, such as "thank you", are labels, and running text is transcripts.
    Lists of words are always transcripts, and so is any string when there is a ``lexicon``.

    Parameters
    ----------
    n_components : int, default=42
        Units in the bottleneck.
    hidden_layer_sizes : tuple of int, default=(512, 512)
        Units in the wide layers. The bottleneck comes before the last of them, or after the
        only one.
    context : int, default=15
        Frames in the input window. A table has no context.
    n_states : int, default=5
        Targets for each label of an utterance, or for each unit of a transcript.
    lexicon : Lexicon, dict, path or "letters", optional
        Pronunciations, so that the units are phones, also where each utterance is a single word.
        It and the transcripts are read as by :class:`HybridHMMDecoder`.
    max_iter : int or "auto", default="auto"
        Epochs. "auto" is 4, or up to 200 where that would be under 1,000 steps.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, or the units of the transcripts. A class's posterior is the sum over its
        states.
    n_states_ : int
        Outputs for each class.
    uses_context_ : bool
        False after a fit on a table.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import BottleneckMLP, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> X, y = make_spoken_digits(20, n_classes=2, return_X_y=True)
    >>> net = BottleneckMLP(8, hidden_layer_sizes=(32, 32), max_iter=2, random_state=0)
    >>> make_pipeline(MFCCTransformer(), net).fit_transform(X, y)
    Sequences(20 utterances of 8 features, 100 Hz, 6 speakers)
    """

    _auto_epochs = (4, 200)

    n_components: int = 42
    _: KW_ONLY
    hidden_layer_sizes: Any = (512, 512)
    context: int = 15
    n_states: int = 5
    lexicon: Any = None
    activation: str = "relu"
    dropout: float = 0.1

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_["bottleneck.intercept"])

    def score(self, X: Utterances, y: Any, sample_weight: Any = None) -> float:
        if self._predicts_frames(X):
            frames = check_frames(self, X, reset=False)
            has_lexicon = self._as_fitted().lexicon is not None
            if target_kind(y, frames, has_lexicon=has_lexicon) == "transcripts":
                raise ValueError(
                    "BottleneckMLP predicts no words, so it cannot be scored on transcripts. "
                    "Score a Pipeline that ends in HybridHMMDecoder."
                )
        return super().score(X, y, sample_weight)

    def _fit_targets(self, rows: Rows, y: Any) -> Array:
        targets = frame_targets(rows, y, n_states=self.n_states, lexicon=self.lexicon)
        self.classes_, self.n_states_ = targets.classes, targets.n_states
        self.label_unit_ = targets.label_unit
        return targets.codes

    def _read_targets(
        self, rows: Rows, y: Any, held: Rows | None, y_val: Any
    ) -> tuple[Array, tuple[Rows, Array] | None]:
        if held is None or rows.sequences is None or held.sequences is None:
            return super()._read_targets(rows, y, held, y_val)
        # Only one alignment of both gives their states the same meaning.
        check_consistent_length(rows.sequences, y)
        both = Rows.from_frames(Sequences([*rows.sequences, *held.sequences], rows.sequences.rate))
        codes = self._fit_targets(both, [*y, *y_val])
        return codes[: len(rows.values)], (held, codes[len(rows.values) :])

    def _fit_input(self, rows: Rows) -> None:
        super()._fit_input(rows)
        self.uses_context_ = rows.sequences is not None

    def _layers(self) -> dict[str, Layer]:
        sizes = check_sizes(self.hidden_layer_sizes, at_least=1)
        (window,) = check_windows(self.context, 1, 1)
        windows = [window if self.uses_context_ else (1, 1)] + [(1, 1)] * len(sizes)
        width = check_integer("n_components", self.n_components, at_least=1, at_most=MAX_UNITS)
        layers: dict[str, Layer] = {}
        for name, layer in hidden_layers(sizes, windows, self.activation, self.dropout).items():
            if layers and name == f"hidden{len(sizes)}":
                layers["bottleneck"] = TimeDelay(width)
            layers[name] = layer
        layers.setdefault("bottleneck", TimeDelay(width))
        return {**layers, "output": Dense(len(self.classes_) * self.n_states_)}

    def _row_log_proba(self, rows: Rows) -> Array:
        by_state = super()._row_log_proba(rows)
        if self.n_states_ == 1:
            return by_state
        return logsumexp(by_state.reshape(len(by_state), -1, self.n_states_), axis=2)

    def _transform_rows(self, rows: Rows) -> Array:
        return run_network(self._network.split("bottleneck")[0], rows)

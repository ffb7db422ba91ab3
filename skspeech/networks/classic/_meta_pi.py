"""Speaker-specific experts under a learned gate."""

import copy
from dataclasses import KW_ONLY
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from ..._core.base import stores_parameters, unchanged_on_error
from ..._core.docstrings import BY_CLASS, FITTED, FRAMES, documented
from ..._core.parallel import parallel_map
from ..._core.params import check_flag, check_integer
from ..._core.sequences import Sequences
from ..._core.types import Array, Floats, Seed, Utterances
from ..._core.validation import check_frames
from ..._engine.arrays import Runs
from ..._engine.batches import Batch
from ..._engine.losses import Loss
from ..._engine.scaling import standardisation
from .._tdnn import TDNNClassifier
from ._composite import LABELS_AND_WEIGHTS, TDNNComposite, plan

# An expert that starts from the pooled net gets these shares of the epochs and the learning rate.
_SPECIALISING = (0.5, 0.2)
# Distortion hides the voice that an expert is to learn, so it gets only this share of it.
_SPECIALISING_DISTORTION = 0.5


class MixtureError(Loss):
    """Half the squared error of the experts' outputs, mixed by the softmax of the gate's."""

    def __init__(self, opinions: Array, truth: Array) -> None:
        # Of shapes (n_utterances, n_experts, n_classes) and (n_utterances, n_classes).
        self.opinions, self.truth = opinions, truth

    def __call__(self, outputs: Runs, batch: Batch) -> tuple[float, Floats]:
        gates, opinions = softmax(outputs.values, axis=1), self.opinions[batch.index]
        mixture = np.einsum("ne,nec->nc", gates, opinions)
        error = mixture - self.truth[batch.index]
        pull = np.einsum("nc,nec->ne", error, opinions - mixture[:, None])
        gradient = (gates * pull * batch.weights[:, None]).astype(np.float32)
        return float(np.square(error).sum(axis=1) @ batch.weights) / 2, gradient


@stores_parameters
class MetaPiClassifier(TDNNComposite):
    """A time-delay network for each speaker, mixed by a gate that listens to the utterance.

    After Hampshire and Waibel. The gate is trained on the error of the mixture, and prediction
    needs no speaker label.

    Parameters
    ----------
    estimator : TDNNClassifier, optional
        The settings of each expert; by default ``TDNNClassifier(n_blocks=0)``.
    gate : TDNNClassifier, optional
        The settings of the gate; by default two layers of 32 units, with no distortion.
    shared_start : bool, default=True
        Whether each expert starts from a net that is trained on all speakers, which it then needs
        few utterances to improve on, and the gate from telling the speakers apart. Otherwise, as
        in the paper, an expert knows its own speaker only and the gate is never told who speaks.
    max_experts : int, default=8
        With more speakers, those with similar mean frames share an expert. Where no speakers are
        known, utterances are grouped in that way.
    n_jobs : int, optional
        Experts trained at once.
    random_state : int or RandomState, optional
        If given, it replaces the estimator's and the gate's.

    Attributes
    ----------
    experts_ : list of TDNNClassifier
        One for each speaker in sorted order, or for each group of speakers.
    gate_ : TDNNClassifier or None
        Its ``predict_proba`` gives each expert's share. None if there is only one expert.

    Examples
    --------
    >>> from skspeech import MetaPiClassifier, MFCCTransformer, TDNNClassifier
    >>> from skspeech.datasets import make_spoken_digits
    >>> audio, y = make_spoken_digits(24, n_classes=2, n_speakers=3, return_X_y=True)
    >>> X, small = MFCCTransformer().fit_transform(audio), TDNNClassifier((16,), max_iter=5)
    >>> MetaPiClassifier(small, gate=small).fit(X, y).gate_.predict_proba(X).shape
    (24, 3)
    """

    estimator: TDNNClassifier | None = None
    _: KW_ONLY
    gate: TDNNClassifier | None = None
    shared_start: bool = True
    max_experts: int = 8
    n_jobs: int | None = None
    random_state: Seed = None

    @documented(FRAMES, LABELS_AND_WEIGHTS, returns=FITTED)
    def fit(
        self, X: Utterances, y: Any, sample_weight: Any = None, *, speakers: Any = None
    ) -> Self:
        """Train the experts, and then the gate.

        Parameters
        ----------
        speakers : array-like of shape (n_utterances,), optional
            Who speaks each utterance; by default ``X.speakers``.
        """
        with unchanged_on_error(self):
            frames, labels, weights = self._check_training_data(X, y, sample_weight)
            self._fit(Sequences(frames, speakers=speakers), labels, weights)
        return self

    def _fit(self, frames: Sequences, labels: Array, weights: Array) -> None:
        net = self._template("estimator", TDNNClassifier(n_blocks=0))
        gate = self._template("gate", TDNNClassifier((32, 32), distortion=0, max_iter=30))
        if not (used := weights > 0).all():  # a speaker without weight needs no expert
            frames, labels, weights = frames[used], labels[used], weights[used]
            self.classes_ = np.unique(labels)
        groups = self._group(frames, net.random_state)
        if check_flag("shared_start", self.shared_start):
            net.fit(frames, labels, weights)
        masks = [groups == each for each in np.unique(groups)]
        parts = [(frames[mask], labels[mask], weights[mask]) for mask in masks]
        fit_expert = partial(_fit_expert, net, self.classes_)
        self.experts_ = parallel_map(fit_expert, parts, n_jobs=self.n_jobs)
        self.gate_ = gate if len(parts) > 1 else None
        if self.gate_ is None:
            return
        training = plan(gate, frames, groups, weights)
        # Experts with a shared start all know the words, so their errors hardly guide the gate.
        by_speaker = [training := training.stage(0.5)] if self.shared_start else []
        loss = MixtureError(_opinions(self.experts_, frames), labels[:, None] == self.classes_)
        gate._run(training, [*by_speaker, training._replace(loss=loss)])

    @documented(FRAMES, returns=BY_CLASS)
    def predict_proba(self, X: Utterances) -> Array:
        """The experts' probabilities, weighted by the gate."""
        frames = check_frames(self, X, reset=False)
        opinions = _opinions(self.experts_, frames)
        if self.gate_ is None:
            return opinions[:, 0]
        return np.einsum("ne,nec->nc", self.gate_.predict_proba(frames), opinions)

    def _group(self, frames: Sequences, seed: Seed) -> Array:
        """The index of each utterance's expert."""
        limit = check_integer("max_experts", self.max_experts, at_least=1)
        names = np.arange(len(frames)) if frames.speakers is None else frames.speakers
        _, speakers, counts = np.unique(names, return_inverse=True, return_counts=True)
        if len(counts) <= limit:
            return speakers
        from sklearn.cluster import KMeans  # slow to import, and seldom needed

        voices = np.zeros((len(counts), self.n_features_in_), dtype=np.float32)
        np.add.at(voices, speakers, [utterance.mean(axis=0) for utterance in frames])
        voices /= counts[:, None]
        clusters = KMeans(limit, random_state=seed).fit_predict(
            voices / standardisation([voices])[1]
        )
        return np.unique(clusters, return_inverse=True)[1][speakers]


def _fit_expert(net: TDNNClassifier, classes: Array, part: tuple[Any, ...]) -> TDNNClassifier:
    """Train a copy on one speaker. It keeps an output for every class, said or not."""
    expert, stage = copy.deepcopy(net), (1.0, 1.0)
    expert.early_stopping = False  # one speaker has too little to hold any out
    if hasattr(net, "weights_"):
        stage, expert.distortion = _SPECIALISING, _SPECIALISING_DISTORTION * net.distortion
    return expert._run(plan(expert, *part, classes=classes).stage(*stage))


def _opinions(experts: list[TDNNClassifier], frames: Sequences) -> Array:
    return np.stack([expert.predict_proba(frames) for expert in experts], axis=1)

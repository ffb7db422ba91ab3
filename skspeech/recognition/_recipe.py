"""The stages of training a recogniser, in the order that ``fit`` runs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from .._alignment.aligner import StatePath, count_self_loops, join_paths
from .._alignment.copies import distinct_hours, first_copies
from .._alignment.cutting import cut_recordings, take_pieces
from .._alignment.flat_start import GaussianTrainer, warn_unaligned
from .._alignment.pauses import choose_speech_threshold, mark_speech, without_long_pauses
from .._alignment.speaker_model import SpeakerModel
from .._alignment.speaker_transforms import identity_transform
from .._alignment.topology import HmmTopology
from .._alignment.tying import Tying
from .._alignment.units import Transcripts, Units
from .._core.containers import take
from .._core.holdout import hold_out
from .._core.sequences import Sequences
from .._core.spelling import fold
from .._core.types import Array
from .._search.phones import SILENCE
from . import _frame_models as models
from ._acoustic_model import TRAINING_BEAM
from ._adaptation import adapt_network
from ._hybrid_model import HybridModel
from ._recogniser import Recogniser
from ._state_scorer import StateScorer

# The Gaussians hold their frames in memory, so they learn from no more than these.
_MAX_GAUSSIAN_FRAMES = 1_500_000
# Fewer held-out words than the first say nothing, and more than the second add nothing.
_TUNING_WORDS = (30, 1500)
# About the share of the frames to which a realignment gives another state.
_REALIGNED_SHARE = 0.2


@dataclass(frozen=True)
class Recipe:
    """An estimator's training parameters, checked. None stands for "auto"."""

    estimator: Any
    n_states: int | None
    max_tied_states: int | None
    min_frames: int
    n_realignments: int
    validation_fraction: float
    prior_weight: float
    normalises_speakers: bool
    rng: np.random.RandomState
    running: dict[str, Any]  # n_jobs and verbose


@dataclass(frozen=True)
class AlignedCorpus:
    """Utterances as the frame classifier takes them, each with its path through the states."""

    frames: Sequences
    transcripts: Transcripts
    paths: Sequence[StatePath]
    units: Units
    tying: Tying
    speech_threshold: float
    speaker_model: SpeakerModel | None

    def __getitem__(self, indices: Array) -> "AlignedCorpus":
        said, paths = take(self.transcripts, indices), take(self.paths, indices)
        return replace(self, frames=self.frames[indices], transcripts=said, paths=paths)

    def labels(self) -> list[Array]:
        """The tied state of each frame of each utterance."""
        return [path.tied(self.tying).astype(np.int32) for path in self.paths]

    def without_copies(self) -> "AlignedCorpus":
        """Less the copies that augmentation made."""
        return self[first_copies(self.frames, self.transcripts)]


def bootstrap(
    frames: Sequences, transcripts: Transcripts, units: Units, recipe: Recipe
) -> AlignedCorpus:
    """Align the transcripts and tie the states, with Gaussian mixtures from a flat start."""
    threshold = choose_speech_threshold(frames, transcripts)
    frames = without_long_pauses(mark_speech(frames, threshold, transcripts))
    pieces = cut_recordings(frames, transcripts, units, **recipe.running)
    frames, transcripts = take_pieces(frames, transcripts, pieces)
    # Speakers' transforms are learned together with the Gaussians, so then all take part.
    every = 1 if recipe.normalises_speakers else -(-frames.lengths.sum() // _MAX_GAUSSIAN_FRAMES)
    sample = np.sort(np.random.RandomState(0).permutation(len(frames))[::every])
    some, hours = (frames[sample], take(transcripts, sample)), distinct_hours(frames, transcripts)
    gaussians = GaussianTrainer(*some, units, recipe.min_frames, hours, **recipe.running)
    gaussians.train_monophones(recipe.n_states)
    gaussians.train_triphones(recipe.max_tied_states)
    speaker_model = None
    if recipe.normalises_speakers and frames.speakers is not None:
        frames = gaussians.normalise_speakers(frames.speakers.astype(str))
        transform = identity_transform(frames[0].shape[1])
        speaker_model = SpeakerModel(gaussians.projection, gaussians.mixtures, transform)
    paths: list[Any] = gaussians.paths if every == 1 else gaussians.align(frames, transcripts)
    warn_unaligned(frames, paths, "were left out")
    corpus = AlignedCorpus(
        frames, transcripts, paths, units, gaussians.tying, threshold, speaker_model
    )
    return corpus[np.flatnonzero([path is not None for path in paths])]


def split(corpus: AlignedCorpus, recipe: Recipe) -> tuple[AlignedCorpus, AlignedCorpus | None]:
    """A part to train on, and one to tune on, if enough can be spared: whole speakers, if known."""
    if recipe.validation_fraction == 0:
        return corpus, None
    n_words = np.zeros(len(corpus.frames), dtype=int)
    for index in first_copies(corpus.frames, corpus.transcripts):
        n_words[index] = len(corpus.transcripts[index])
    fraction = min(recipe.validation_fraction, _TUNING_WORDS[1] / n_words.sum())
    held = hold_out(corpus.frames, fraction, recipe.rng)
    # A state that is mostly held out would hardly be learned, so its utterances stay.
    labels = corpus.labels()
    states = np.concatenate(labels)
    n_held = np.bincount(states, np.repeat(held, corpus.frames.lengths))
    is_needed = 2 * n_held > np.bincount(states)
    held &= [not is_needed[each].any() for each in labels]
    if n_words[held].sum() < _TUNING_WORDS[0] or not n_words[~held].any():
        return corpus, None
    held_out = corpus[np.flatnonzero(held)].without_copies()
    enough = np.cumsum([0, *map(len, held_out.transcripts[:-1])]) < _TUNING_WORDS[1]
    return corpus[np.flatnonzero(~held)], held_out[np.flatnonzero(enough)]


def train(corpus: AlignedCorpus, recipe: Recipe, estimator: Any = None) -> HybridModel:
    """Teach a frame classifier the aligned states, and count their priors and self-loops."""
    if estimator is None:
        estimator = models.seed_unseeded(clone(recipe.estimator), recipe.rng)
    labels = corpus.labels()
    counts = np.bincount(np.concatenate(labels), minlength=corpus.tying.n_tied)
    trained = np.flatnonzero(counts)
    if not models.takes_frames(estimator):  # some libraries insist on labels without gaps
        labels = [np.searchsorted(trained, each) for each in labels]
    models.set_pause_classes(estimator, tuple(range(corpus.tying.n_states[SILENCE])))
    try:
        models.fit_frame_model(estimator, corpus.frames, labels)
    except ValueError as error:
        error.add_note(
            f"The estimator was given frames, with {len(trained)} HMM states as its classes. "
            "Lower n_states or max_tied_states for more frames in each."
        )
        raise
    counts = np.maximum(counts, 1)
    scorer = StateScorer(
        estimator,
        trained,
        np.log(counts / counts.sum()).astype(np.float32),
        corpus.tying,
        corpus.speech_threshold,
        recipe.prior_weight,
        **recipe.running,
    )
    self_loops = count_self_loops(join_paths(corpus.paths), corpus.tying, recipe.min_frames)
    return HybridModel(
        corpus.units, HmmTopology(corpus.tying, self_loops, recipe.min_frames), scorer
    )


def realign(corpus: AlignedCorpus, model: HybridModel) -> AlignedCorpus:
    """Align again with the model, but for utterances with states that it has not seen."""
    paths = model.align(corpus.frames, corpus.transcripts, TRAINING_BEAM)
    is_seen = [np.isin(labels, model.scorer.trained_states).all() for labels in corpus.labels()]
    choices = zip(paths, corpus.paths, is_seen, strict=True)
    return replace(corpus, paths=[new if new and seen else old for new, old, seen in choices])


def retrain(
    corpus: AlignedCorpus, recipe: Recipe, model: HybridModel, seen: AlignedCorpus
) -> tuple[AlignedCorpus, HybridModel]:
    """Realign and train on, as often as asked; at least train on, if it has not ``seen`` all."""
    new_share = 1 - len(seen.paths) / len(corpus.paths)
    for _ in range(max(recipe.n_realignments, new_share > 0)):
        if recipe.n_realignments:
            corpus, new_share = realign(corpus, model), max(new_share, _REALIGNED_SHARE)
        estimator = models.continued(model.scorer.estimator, new_share)
        model = train(corpus, recipe, estimator)
    return corpus, model


def correct(corpus: AlignedCorpus, recogniser: Recogniser[HybridModel]) -> HybridModel:
    """Train the network gently on the utterances that it gets wrong.

    This is the corrective training of Franzini, Lee and Waibel (1990): the softmax lowers the
    state that won wherever it raises the right one.
    """
    # The language model knows these sentences, and would hide the acoustic mistakes.
    weakened = recogniser.with_settings(lm_weight=recogniser.settings.lm_weight / 2)
    wrong = {}
    for index, words in enumerate(weakened.transcribe(corpus.frames)):
        said = [*map(fold, corpus.transcripts[index])]
        if said != [*map(fold, words)] and recogniser.graph.vocabulary.issuperset(said):
            wrong[index] = corpus.paths[index].tied(corpus.tying)
    return adapt_network(recogniser.model, corpus.frames, wrong, "all")

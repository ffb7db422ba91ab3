"""What the decoder and the classifier share: training, fitted state and adaptation."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._alignment.aligner import StatePath, join_paths, self_loops
from .._alignment.flat_start import GaussianTrainer, first_speech_state, warn_unaligned
from .._alignment.mixtures import Mixtures, rows_by_class
from .._alignment.projection import Projection
from .._alignment.speaker_transforms import identity_transform
from .._alignment.tying import Tying
from .._alignment.units import SPECIAL_UNITS, Units
from .._core.base import Estimator, SequenceInputMixin
from .._core.params import check_fitted_array, check_integer, check_number
from .._core.sequences import Sequences
from .._core.types import Seed, Utterances
from .._core.validation import check_frames
from ..language import Lexicon
from ..networks import FrameMLPClassifier
from ._acoustics import Acoustics, fit_state_model, log_priors
from ._adaptation import adapt_acoustics, check_adaptable, check_methods
from ._default_network import network_parameters
from ._frame_models import check_frame_model, continued, seed_unseeded
from ._silence import constant_frames
from ._states import TRAINING_BEAM, StateModel
from ._tuning_split import tuning_split

Result = TypeVar("Result")
Transcripts = Sequence[Sequence[str]]

MAX_STATES_PER_UNIT = 100
MAX_MIN_FRAMES = 20
DEFAULT_FRAME_RATE = 100.0


class HybridHMM(SequenceInputMixin, Estimator):
    """HMMs whose states a frame classifier scores. A subclass says what may be spoken."""

    estimator: Any
    lexicon: Any
    n_states: int | str
    max_tied_states: int | str
    min_frames: int
    n_realignments: int
    adaptation: Any
    validation_fraction: float
    n_jobs: int | None
    random_state: Seed
    verbose: int
    prior_weight: float = 1.0

    def adapt(self, X: Utterances, y: Any = None, *, method: Any = None) -> Self:
        """Return a copy that is adapted to one speaker. This model is unchanged.

        Parameters
        ----------
        X : frames
            The speaker's utterances, each of shape (n_frames, n_features).
        y : array-like of shape (n_utterances,), optional
            What they say, as for ``fit``. By default, what the model recognises in them.
        method : {"fmllr", "input", "output", "all"} or a list of them, optional
            As for ``adaptation``, and by default its value. If that is None: "fmllr" for a
            model that was fitted with it, else "input".

        Returns
        -------
        estimator
            The adapted model, with ``adaptation=None``.
        """
        frames = self._check_frames(X)
        methods = check_methods("method", method) or check_methods("adaptation", self.adaptation)
        methods = methods or ["input" if self.speaker_model_ is None else "fmllr"]
        acoustics = self._adapted(frames, methods, None if y is None else self._spoken(y, frames))
        adapted = copy.copy(self)
        adapted.adaptation, adapted.estimator_ = None, acoustics.estimator
        if self.speaker_model_ is not None:
            adapted.speaker_model_ = {**self.speaker_model_, "transform": acoustics.transform}
        return adapted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def _spoken(self, y: Any, frames: Sequences) -> Transcripts:
        """The words that y stands for."""
        raise NotImplementedError

    def _transcribe(self, acoustics: Acoustics, frames: Sequences) -> Transcripts:
        """A first pass, for adaptation."""
        raise NotImplementedError

    def _needs_tuning(self) -> bool:
        raise NotImplementedError

    def _learn_from_paths(self, transcripts: Transcripts, paths: Sequence[StatePath]) -> None:
        """Count whatever else the alignments show."""

    def _tune(
        self, acoustics: Acoustics, frames: Sequences, transcripts: Transcripts, rest: Transcripts
    ) -> None:
        """Learn from utterances that the acoustic model has not seen; it saw the ``rest``."""
        raise NotImplementedError

    def _corrected(
        self, acoustics: Acoustics, frames: Sequences, transcripts: Transcripts, labels: list[Any]
    ) -> Any:
        """The frame classifier, after any training on its own mistakes."""
        return acoustics.estimator

    def _fit_units(self, frames: Sequences, transcripts: Transcripts) -> Units:
        """Check the parameters, and settle the units."""
        for name, most in (("n_states", MAX_STATES_PER_UNIT), ("max_tied_states", None)):
            if not is_auto(getattr(self, name)):
                check_integer(
                    f'{name} ("auto" or a number)', getattr(self, name), at_least=1, at_most=most
                )
        check_integer("min_frames", self.min_frames, at_least=1, at_most=MAX_MIN_FRAMES)
        check_integer("n_realignments", self.n_realignments, at_least=0)
        check_number("validation_fraction", self.validation_fraction, at_least=0, below=1)
        check_number("prior_weight", self.prior_weight, at_least=0, at_most=2)
        methods = check_methods("adaptation", self.adaptation)
        if self.estimator is not None:
            check_frame_model("estimator", self.estimator)
            check_adaptable(methods, self.estimator, True)
        if "fmllr" in methods and frames.speakers is None:
            raise ValueError(
                'adaptation="fmllr" trains speaker by speaker, and X has no speakers. Pass '
                "Sequences(items, rate, speakers=...)."
            )
        lexicon = None if self.lexicon is None else Lexicon(self.lexicon)
        units = Units.for_training(transcripts, lexicon)
        self.lexicon_, self.units_, self.min_frames_ = lexicon, units.names, int(self.min_frames)
        self.frame_rate_ = frames.rate
        return units

    def _train(self, frames: Sequences, transcripts: Transcripts, units: Units) -> None:
        """Align with Gaussians, then train the frame classifier and realign with it."""
        rng = check_random_state(self.random_state)
        features, found = self._train_gaussians(frames, transcripts, units)
        warn_unaligned(frames, found, "were left out")
        kept = [index for index, path in enumerate(found) if path is not None]
        features, transcripts = features[kept], [transcripts[index] for index in kept]
        paths = [path for path in found if path is not None]
        tying = self._tying()

        fraction = self.validation_fraction if self._needs_tuning() else 0
        held, chosen, rest = tuning_split(features, transcripts, fraction, rng)
        n_passes = 1 + max(self.n_realignments, bool(held.any()))
        if self.estimator is None:
            estimator = FrameMLPClassifier(verbose=self.verbose)
        else:
            estimator = clone(self.estimator)
        seed_unseeded(estimator, rng)
        for step in range(n_passes):
            used = np.flatnonzero(~held) if step == 0 else np.arange(len(paths))
            labels = [paths[index].tied(tying) for index in used]
            estimator = continued(estimator) if step else estimator
            if self.estimator is None:
                size = features.lengths.sum()
                estimator.set_params(**network_parameters(size, is_last_pass=step == n_passes - 1))
            self.trained_states_ = fit_state_model(estimator, features[used], labels)
            self.log_priors_ = log_priors(labels, tying.n_tied)
            self.self_loops_ = self_loops(join_paths(paths), tying, self.min_frames_)
            self._learn_from_paths([transcripts[i] for i in used], [paths[i] for i in used])
            acoustics = self._plain_acoustics(estimator)
            if step == 0 and held.any():
                said, seen = ([transcripts[index] for index in part] for part in (chosen, rest))
                self._tune(acoustics, features[chosen], said, seen)
            if step < self.n_realignments:
                again = self._states().align(acoustics, features, transcripts, TRAINING_BEAM)
                for index, path in enumerate(again):
                    # The classifier cannot place states that it has not seen.
                    if path and np.isin(paths[index].tied(tying), self.trained_states_).all():
                        paths[index] = path
        self.estimator_ = self._corrected(acoustics, features, transcripts, labels)

    def _train_gaussians(
        self, frames: Sequences, transcripts: Transcripts, units: Units
    ) -> tuple[Sequences, list[StatePath | None]]:
        """The frame classifier's input, and the first alignments."""
        trainer = GaussianTrainer(
            frames,
            transcripts,
            units,
            min_frames=self.min_frames_,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )
        trainer.flat_start(None if is_auto(self.n_states) else int(self.n_states))
        trainer.refine(None if is_auto(self.max_tied_states) else int(self.max_tied_states))
        speech = trainer.codes() >= first_speech_state(trainer.tying)
        constant = np.concatenate([constant_frames(each) for each in frames])
        self.constant_is_silence_ = bool(np.sum(speech & constant) <= 0.2 * speech.sum())
        self.speaker_model_: dict[str, Any] | None = None
        if frames.speakers is not None and "fmllr" in check_methods("adaptation", self.adaptation):
            frames = trainer.normalise_speakers(frames.speakers.astype(str))
            self.speaker_model_ = {
                "centre": trainer.projection.centre,
                "projection": trainer.projection.weights,
                "transform": identity_transform(frames[0].shape[1]),
                "weights": trainer.mixtures.weights,
                "means": trainer.mixtures.means,
                "variances": trainer.mixtures.variances,
            }
        self.n_states_, self.tree_ = trainer.tying.n_states, trainer.tying.tree
        self.questions_, self.n_tied_states_ = trainer.tying.questions, trainer.tying.n_tied
        return frames, trainer.paths

    def _check_frames(self, X: Utterances) -> Sequences:
        check_is_fitted(self)
        frames = check_frames(self, X, reset=False)
        rates = (frames.rate, self.frame_rate_)
        if None not in rates and not np.isclose(*rates, rtol=0.01):  # type: ignore[arg-type]
            raise ValueError(
                f"X has {frames.rate:g} frames a second, but the model was fitted on "
                f"{self.frame_rate_:g}. Use the front end that it was trained with."
            )
        return frames

    def _rate(self, frames: Sequences) -> float:
        return frames.rate or self.frame_rate_ or DEFAULT_FRAME_RATE

    def _tying(self) -> Tying:
        return Tying.checked(self.n_states_, self.tree_, self.questions_, len(self.units_))

    def _states(self) -> StateModel:
        tying = self._tying()
        stay = check_fitted_array("self_loops_", self.self_loops_, (tying.n_tied,))
        phones = () if self.lexicon_ is None else (*SPECIAL_UNITS, *self.lexicon_.phones)
        if not 0 < stay.min() <= stay.max() < 1 or not set(phones) <= set(self.units_):
            raise ValueError("The fitted model is damaged: its HMMs do not fit. Fit it again.")
        return StateModel(Units(self.units_, self.lexicon_), tying, stay, self.min_frames_)

    def _plain_acoustics(self, estimator: Any) -> Acoustics:
        tying = self._tying()
        priors = check_fitted_array("log_priors_", self.log_priors_, (tying.n_tied,))
        weight = check_number("prior_weight", self.prior_weight, at_least=0, at_most=2)
        priors = priors * np.float32(weight)
        trained = check_fitted_array(
            "trained_states_", self.trained_states_, (None,), int, indexes=tying.n_tied
        )
        return Acoustics(
            estimator,
            trained,
            priors,
            tying.n_states[:2],
            self.constant_is_silence_,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _acoustics(self) -> Acoustics:
        acoustics = self._plain_acoustics(self.estimator_)
        if (model := self.speaker_model_) is None:
            return acoustics
        projection = Projection.checked(model["centre"], model["projection"], self.n_features_in_)
        width = projection.weights.shape[2]
        transform = check_fitted_array("transform", model["transform"], (width, width + 1))
        return replace(acoustics, projection=projection, transform=transform)

    def _adapted(
        self, frames: Sequences, methods: Sequence[str], spoken: Transcripts | None = None
    ) -> Acoustics:
        acoustics, mixtures = self._acoustics(), None
        check_adaptable(methods, self.estimator_, self.speaker_model_ is not None)
        if self.speaker_model_ is not None and acoustics.transform is not None:
            weights, means, variances = map(
                self.speaker_model_.__getitem__, ("weights", "means", "variances")
            )
            mixtures = Mixtures.checked(
                weights, means, variances, len(acoustics.log_priors), len(acoustics.transform)
            )
        transcribe = self._transcribe if spoken is None else lambda *_: spoken
        return adapt_acoustics(acoustics, frames, transcribe, methods, self._states(), mixtures)

    def _by_speaker(
        self,
        function: Callable[[Acoustics, Any], Sequence[Result]],
        frames: Sequences,
        spoken: Transcripts | None = None,
    ) -> list[Result]:
        """Call ``function(acoustics, indices)`` on all utterances, or adapted to each speaker's."""
        everyone = np.arange(len(frames))
        if not (methods := check_methods("adaptation", self.adaptation)):
            return list(function(self._acoustics(), everyone))
        speakers = everyone if frames.speakers is None else frames.speakers.astype(str)
        results: dict[int, Result] = {}
        for _, indices in rows_by_class(np.unique(speakers, return_inverse=True)[1]):
            known = None if spoken is None else [spoken[index] for index in indices]
            found = function(self._adapted(frames[indices], methods, known), indices)
            results.update(zip(indices.tolist(), found, strict=True))
        return [results[index] for index in range(len(frames))]


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"

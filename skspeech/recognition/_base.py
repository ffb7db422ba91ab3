"""What the decoder and the classifier share: parameters, the acoustic model and adaptation."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from .._alignment.units import Transcripts
from .._core.activity import DEFAULT_FRAME_RATE
from .._core.base import Estimator, SequenceInputMixin, shares_parameters, tagged
from .._core.params import check_integer, check_number
from .._core.sequences import Sequences, speakers_of
from .._core.types import Array, Seed, Utterances
from .._core.validation import check_frames
from ..networks import FrameTDNNClassifier
from ._adaptation import adapt, check_adaptable, check_methods
from ._decoding import is_auto
from ._frame_models import check_frame_model, is_deep
from ._hybrid_model import MAX_MIN_FRAMES, HybridModel
from ._recipe import Recipe

MAX_STATES_PER_UNIT = 100


@shares_parameters
@tagged(required=True)
class HybridHMM(SequenceInputMixin, Estimator):
    """HMMs whose states a frame classifier scores. A subclass says what may be spoken.

    Parameters
    ----------
    estimator : classifier, optional
        The acoustic model. By default a :class:`FrameTDNNClassifier` sized from the data.
        :class:`FrameGMMClassifier` gives a classical GMM-HMM. Any scikit-learn classifier with
        ``predict_proba`` works, and sees one frame at a time.
    min_frames : int, default=1
        The least duration of a state, in frames.
    n_realignments : int or "auto", default="auto"
        How often the acoustic model realigns the data and is trained again. "auto" is 0 for
        :class:`FrameTDNNClassifier`, and 1 for others.
    random_state : int or RandomState, optional
        Seeds the held-out split, and ``estimator`` if that has no seed.
    """

    estimator: Any = None
    lexicon: Any = None
    n_states: int | str = "auto"
    max_tied_states: int | str = "auto"
    min_frames: int = 1
    n_realignments: int | str = "auto"
    adaptation: Any = None
    validation_fraction: float = 0.1
    n_jobs: int | None = None
    random_state: Seed = None
    verbose: int = 0
    prior_weight = 1.0
    _is_recogniser = True  # and no wrapper of its estimator_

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
        frames, recogniser = self._check_frames(X), self._recogniser()
        methods = check_methods("method", method) or check_methods("adaptation", self.adaptation)
        methods = methods or ["fmllr" if recogniser.model.scorer.speaker_model else "input"]
        transcripts = None if y is None else self._transcripts(y, frames)
        adapted = copy.copy(self)
        adapted.adaptation = None
        adapted._keep(adapt(recogniser, frames, methods, transcripts))
        return adapted

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Those that begin with ``estimator__`` also reach the default network."""
        is_default = params.get("estimator", self.estimator) is None
        if is_default and any(name.startswith("estimator__") for name in params):
            params["estimator"] = FrameTDNNClassifier()
        return super().set_params(**params)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def _recogniser(self) -> Any:
        """The fitted recogniser, under the present parameters."""
        raise NotImplementedError

    def _transcripts(self, y: Any, frames: Sequences) -> Transcripts:
        """The words that y stands for."""
        raise NotImplementedError

    def _recipe(self, frames: Sequences) -> Recipe:
        methods = check_methods("adaptation", self.adaptation)
        estimator = FrameTDNNClassifier() if self.estimator is None else self.estimator
        check_frame_model("estimator", estimator)
        check_adaptable(methods, estimator, True)
        running = {"n_jobs": self.n_jobs, "verbose": self.verbose}
        if is_deep(estimator):
            own = estimator.get_params()
            unset = {name: each for name, each in running.items() if not own.get(name, True)}
            estimator = clone(estimator).set_params(**unset)
        usual = int(not is_deep(estimator))
        n_realignments = usual if is_auto(self.n_realignments) else self.n_realignments
        if "fmllr" in methods and frames.speakers is None:
            raise ValueError(
                'adaptation="fmllr" trains speaker by speaker, and X has no speakers. Pass '
                "Sequences(items, rate, speakers=...)."
            )
        return Recipe(
            estimator,
            _auto_or_integer("n_states", self.n_states, MAX_STATES_PER_UNIT),
            _auto_or_integer("max_tied_states", self.max_tied_states, None),
            check_integer("min_frames", self.min_frames, at_least=1, at_most=MAX_MIN_FRAMES),
            check_integer("n_realignments", n_realignments, at_least=0),
            check_number("validation_fraction", self.validation_fraction, at_least=0, below=1),
            self._prior_weight(),
            "fmllr" in methods,
            check_random_state(self.random_state),
            running,
        )

    def _prior_weight(self) -> float:
        return check_number("prior_weight", self.prior_weight, at_least=0, at_most=2)

    def _keep(self, model: HybridModel) -> None:
        self.__dict__.update(model.attributes(), _fitted_model=model)

    @cached_property
    def _fitted_model(self) -> HybridModel:
        return HybridModel.from_attributes(vars(self))

    def _acoustic_model(self) -> HybridModel:
        """The fitted model, under the parameters that may change after ``fit``."""
        return self._fitted_model.with_scorer(
            prior_weight=self._prior_weight(), n_jobs=self.n_jobs, verbose=self.verbose
        )

    def _check_frames(self, X: Utterances, *, reset: bool = False) -> Sequences:
        """The frames, which from here on always have a rate."""
        frames = check_frames(self, X, reset=reset)
        if reset:
            self.frame_rate_ = frames.rate
        if frames.rate is None:
            return Sequences(frames, self.frame_rate_ or DEFAULT_FRAME_RATE)
        if self.frame_rate_ and not np.isclose(frames.rate, self.frame_rate_, rtol=0.01):
            raise ValueError(
                f"X has {frames.rate:g} frames a second, but the model was fitted on "
                f"{self.frame_rate_:g}. Use the front end that it was trained with."
            )
        return frames

    def _by_speaker(
        self, frames: Sequences, transcripts: Transcripts | None = None
    ) -> Iterator[tuple[Array, Any]]:
        """Utterances' indices with their recogniser: all at once, or adapted to each speaker."""
        recogniser = self._recogniser()
        if not (methods := check_methods("adaptation", self.adaptation)):
            yield np.arange(len(frames)), recogniser
            return
        for indices in speakers_of(frames):
            said = transcripts and [transcripts[index] for index in indices]
            model = adapt(recogniser, frames[indices], methods, said)
            yield indices, replace(recogniser, model=model)


def _auto_or_integer(name: str, value: Any, most: int | None) -> int | None:
    if is_auto(value):
        return None
    return check_integer(f'{name} ("auto" or a number)', value, at_least=1, at_most=most)

"""The recogniser of one label per utterance."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin

from .._alignment.aligner import Aligner
from .._alignment.units import listing
from .._core.base import unchanged_on_error
from .._core.labels import check_labels, encode_classes
from .._core.params import check_fitted_array, check_number
from .._core.sequences import Sequences
from .._core.types import Array, Floats, Seed, Utterances
from .._core.validation import check_frames
from .._search.paths import search
from ..language import Lexicon
from ._acoustics import Acoustics, Scores
from ._base import HybridHMM, Transcripts

_TYPICAL_TEMPERATURE = 15.0


class HybridHMMClassifier(ClassifierMixin, HybridHMM):
    """A classifier of utterances: an HMM for each class, scored by a frame classifier.

    It trains as :class:`HybridHMMDecoder` does. Each class is a word or phrase with optional
    silence around it, so recordings need no trimming, and every class is scored exactly.

    Parameters
    ----------
    estimator : classifier, optional
        The acoustic model. By default a :class:`FrameMLPClassifier` sized from the data.
        :class:`FrameGMMClassifier` gives a classical GMM-HMM. Any scikit-learn classifier with
        ``predict_proba`` works, and sees one frame at a time.
    lexicon : Lexicon, dict or path, optional
        Pronunciations of the labels' words, so that classes share phones. By default each class
        has a model of its own, and labels may be anything.
    n_states : int or "auto", default="auto"
        States in each class or phone. "auto" follows a class's length, and is 3 for a phone.
    max_tied_states : int or "auto", default="auto"
        With a lexicon, the most states over all phones and contexts.
    min_frames : int, default=1
        The least duration of a state, in frames.
    n_realignments : int, default=1
        How often the acoustic model realigns the data and is trained again.
    adaptation : {"fmllr", "input", "output", "all"} or a list of them, optional
        Adapt to each of ``Sequences.speakers`` when predicting, as the decoder does.
    validation_fraction : float, default=0.1
        The share held out at first, to calibrate the probabilities.
    n_jobs : int, optional
        Threads over utterances.
    random_state : int or RandomState, optional
        Seeds the held-out split, and ``estimator`` if that has no seed.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_prior_ : ndarray of shape (n_classes,)
        Each one's share of the training utterances.
    temperature_ : float
        What path scores are divided by to give log probabilities.
    estimator_ : classifier
        The fitted acoustic model. The HMMs' attributes are as in :class:`HybridHMMDecoder`.
    n_features_in_ : int
        Features per frame.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import Deltas, HybridHMMClassifier, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> X, y = make_spoken_digits(60, n_classes=3, return_X_y=True)
    >>> model = make_pipeline(MFCCTransformer(), Deltas(), HybridHMMClassifier(random_state=0))
    >>> model.fit(X[:50], y[:50]).predict_proba(X[50:]).shape
    (10, 3)
    >>> model.score(X[50:], y[50:])
    1.0
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        lexicon: Any = None,
        n_states: int | str = "auto",
        max_tied_states: int | str = "auto",
        min_frames: int = 1,
        n_realignments: int = 1,
        adaptation: Any = None,
        validation_fraction: float = 0.1,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.lexicon = lexicon
        self.n_states = n_states
        self.max_tied_states = max_tied_states
        self.min_frames = min_frames
        self.n_realignments = n_realignments
        self.adaptation = adaptation
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Utterances, y: Any) -> Self:
        """Train on utterances and their labels.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        y : array-like of shape (n_utterances,)
            The labels.

        Returns
        -------
        self
            The fitted classifier.
        """
        with unchanged_on_error(self):
            frames = check_frames(self, X, reset=True)
            self.classes_, codes = encode_classes(check_labels(y, len(frames)))
            self.class_prior_ = np.bincount(codes) / len(codes)
            self.temperature_ = _TYPICAL_TEMPERATURE
            words = _class_words(self.classes_, self.lexicon is not None)
            transcripts = [words[code] for code in codes]
            self._check_pronounced(words)
            self._train(frames, transcripts, self._fit_units(frames, transcripts))
        return self

    def predict_log_proba(self, X: Utterances) -> Array:
        """Natural-log probabilities of the classes.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        ndarray of shape (n_utterances, n_classes)
            Columns as in ``classes_``.
        """
        frames = self._check_frames(X)
        scores = self._by_speaker(
            lambda model, some: self._path_scores(model, frames[some]), frames
        )
        return self._log_proba(np.array(scores), self.temperature_)

    def predict_proba(self, X: Utterances) -> Array:
        """Probabilities of the classes.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        ndarray of shape (n_utterances, n_classes)
            Columns as in ``classes_``.
        """
        return softmax(self.predict_log_proba(X), axis=1)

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
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _check_pronounced(self, words: list[list[str]]) -> None:
        """Garbage cannot stand in for a label's words, since it would stand for any of them."""
        if self.lexicon is not None:
            lexicon = Lexicon(self.lexicon)
            if unknown := sorted({repr(w) for each in words for w in each if w not in lexicon}):
                raise ValueError(
                    f"The lexicon lacks these words of the labels: {listing(unknown)}. Add them, "
                    "or use lexicon=None for a model of each class."
                )

    def _words(self) -> list[list[str]]:
        return _class_words(self.classes_, self.lexicon_ is not None)

    def _log_proba(self, scores: Array, temperature: float) -> Array:
        priors = check_fitted_array("class_prior_", self.class_prior_, scores.shape[1:], float)
        temperature = check_number("temperature_", temperature, above=0)
        return log_softmax(scores / temperature + np.log(priors), axis=1)

    def _path_scores(self, acoustics: Acoustics, frames: Sequences) -> list[Array]:
        states = self._states()
        aligner = Aligner.of(states.units.graph(*self._words()), states.tying, states.min_frames)
        longest = max(map(states.least_frames, self._words()))
        return acoustics.map(
            partial(_class_scores, aligner, states.stay, longest), frames, frames.lengths.tolist()
        )

    def _spoken(self, y: Any, frames: Sequences) -> Transcripts:
        words = dict(zip(self.classes_.tolist(), self._words(), strict=True))
        labels = check_labels(y, len(frames)).tolist()
        if unknown := set(labels) - words.keys():
            raise ValueError(f"y holds {unknown.pop()!r}, which is not among classes_.")
        return [words[label] for label in labels]

    def _transcribe(self, acoustics: Acoustics, frames: Sequences) -> Transcripts:
        words = self._words()
        return [words[scores.argmax()] for scores in self._path_scores(acoustics, frames)]

    def _needs_tuning(self) -> bool:
        return True

    def _tune(
        self, acoustics: Acoustics, frames: Sequences, transcripts: Transcripts, rest: Transcripts
    ) -> None:
        code_of = {tuple(words): code for code, words in enumerate(self._words())}
        trained = set(map(tuple, rest))
        fair = [index for index, words in enumerate(transcripts) if tuple(words) in trained]
        if not fair:
            return
        codes = [code_of[tuple(transcripts[index])] for index in fair]
        scores = np.array(self._path_scores(acoustics, frames[fair]))

        def loss(log_ratio: float) -> float:
            log_proba = self._log_proba(scores, _TYPICAL_TEMPERATURE * np.exp(log_ratio))
            # The penalty keeps a sample without errors from making the model certain.
            return log_ratio**2 - log_proba[np.arange(len(codes)), codes].sum()

        log_ratio = minimize_scalar(loss, bounds=(-3, 3), method="bounded").x
        self.temperature_ = round(float(_TYPICAL_TEMPERATURE * np.exp(log_ratio)), 2)


def _class_words(classes: Sequence[Any] | Array, has_lexicon: bool) -> list[list[str]]:
    """Without a lexicon a class goes by its number, since labels may differ only in case."""
    if has_lexicon:
        return [str(label).split() for label in classes]
    return [[str(code)] for code in range(len(classes))]


def _class_scores(
    aligner: Aligner, stay: Floats, longest: int, scores: Scores, n_frames: int
) -> Array:
    # A very short utterance is slowed down until every class has a path.
    slowing = -(-longest // n_frames)
    blocks = (block[:, aligner.used].repeat(slowing, axis=0) for block in scores())
    ends = search(aligner.states.graph, blocks, stay[aligner.used]).ends
    return np.array([ends[node] for node in sorted(ends)]) / slowing

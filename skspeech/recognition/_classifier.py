"""The recogniser of one label per utterance."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from .._alignment.units import Transcripts, Units, listing
from .._core.base import stores_parameters, unchanged_on_error
from .._core.blas import single_blas_thread
from .._core.docstrings import BY_CLASS, FITTED, FRAMES, documented
from .._core.frame_classifier import UtteranceClassifierMixin
from .._core.labels import check_labels, encode_classes
from .._core.params import check_number
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from ..language import Lexicon
from ._base import HybridHMM
from ._class_recogniser import ClassRecogniser
from ._recipe import AlignedCorpus, bootstrap, retrain, split, train

_TYPICAL_TEMPERATURE = 15.0


@stores_parameters
class HybridHMMClassifier(UtteranceClassifierMixin, HybridHMM):
    """A classifier of utterances: an HMM for each class, scored by a frame classifier.

    It trains as :class:`HybridHMMDecoder` does. Each class is a word or phrase with optional
    silence around it, so recordings need no trimming, and every class is scored exactly.

    Parameters
    ----------
    lexicon : Lexicon, dict or path, optional
        Pronunciations of the labels' words, so that classes share phones. By default each class
        has a model of its own, and labels may be anything.
    n_states : int or "auto", default="auto"
        States in each class or phone. "auto" follows a class's length, and is 3 for a phone.
    max_tied_states : int or "auto", default="auto"
        With a lexicon, the most states over all phones and contexts.
    adaptation : {"fmllr", "input", "output", "all"} or a list of them, optional
        Adapt to each of ``Sequences.speakers`` when predicting, as the decoder does.
    validation_fraction : float, default=0.1
        The share held out at first, to calibrate the probabilities.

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

    estimator: Any = None

    @documented(FRAMES, returns=FITTED)
    def fit(self, X: Utterances, y: Any) -> Self:
        """Train on utterances and their labels.

        Parameters
        ----------
        y : array-like of shape (n_utterances,)
            The labels.
        """
        with unchanged_on_error(self), single_blas_thread():
            frames = self._check_frames(X, reset=True)
            self.classes_, codes = encode_classes(check_labels(y, len(frames)))
            self.class_prior_ = np.bincount(codes) / len(codes)
            recipe = self._recipe(frames)
            lexicon = None if self.lexicon is None else Lexicon(self.lexicon)
            phrases = _phrases(self.classes_, lexicon)
            transcripts = [phrases[code] for code in codes]

            corpus = bootstrap(
                frames, transcripts, Units.for_training(transcripts, lexicon), recipe
            )
            training, held_out = split(corpus, recipe)
            model = train(training, recipe)
            self._compiled = ClassRecogniser.compile(model, phrases)
            self.temperature_ = _TYPICAL_TEMPERATURE
            if held_out is not None:
                self.temperature_ = _calibrate(
                    self._compiled, self.class_prior_, training, held_out
                )
            corpus, model = retrain(corpus, recipe, model, training)
            self._keep(model.with_scorer(speaker_model=corpus.speaker_model))
        return self

    @documented(FRAMES, returns=BY_CLASS)
    def predict_log_proba(self, X: Utterances) -> Array:
        """Natural-log probabilities of the classes."""
        frames = self._check_frames(X)
        scores = np.empty((len(frames), len(self.classes_)))
        for indices, recogniser in self._by_speaker(frames):
            scores[indices] = recogniser.path_scores(frames[indices])
        priors = self._fitted_array("class_prior_", scores.shape[1:], float)
        temperature = check_number("temperature_", self.temperature_, above=0)
        return log_softmax(scores / temperature + np.log(priors), axis=1)

    @cached_property
    def _compiled(self) -> ClassRecogniser:
        model = self._fitted_model
        return ClassRecogniser.compile(model, _phrases(self.classes_, model.units.lexicon))

    def _recogniser(self) -> ClassRecogniser:
        return replace(self._compiled, model=self._acoustic_model())

    def _transcripts(self, y: Any, frames: Sequences) -> Transcripts:
        phrases = dict(zip(self.classes_.tolist(), self._compiled.phrases, strict=True))
        labels = check_labels(y, len(frames)).tolist()
        if unknown := set(labels) - phrases.keys():
            raise ValueError(f"y holds {unknown.pop()!r}, which is not among classes_.")
        return [phrases[label] for label in labels]


def _phrases(classes: Sequence[Any] | Array, lexicon: Lexicon | None) -> list[list[str]]:
    """Each class's words. Without a lexicon it goes by its number, as labels may be anything."""
    if lexicon is None:
        return [[str(code)] for code in range(len(classes))]
    phrases = [str(label).split() for label in classes]
    # Garbage cannot stand in for a label's words, since it would stand for any of them.
    if unknown := sorted({repr(word) for each in phrases for word in each if word not in lexicon}):
        raise ValueError(
            f"The lexicon lacks these words of the labels: {listing(unknown)}. Add them, "
            "or use lexicon=None for a model of each class."
        )
    return phrases


def _calibrate(
    recogniser: ClassRecogniser, priors: Array, training: AlignedCorpus, held_out: AlignedCorpus
) -> float:
    """The temperature under which the held-out labels are likeliest, of classes that were seen."""
    code_of = {tuple(words): code for code, words in enumerate(recogniser.phrases)}
    trained = set(map(tuple, training.transcripts))
    fair = held_out[np.flatnonzero([tuple(words) in trained for words in held_out.transcripts])]
    if not fair.transcripts:
        return _TYPICAL_TEMPERATURE
    codes = [code_of[tuple(words)] for words in fair.transcripts]
    scores = recogniser.path_scores(fair.frames) / _TYPICAL_TEMPERATURE

    def loss(log_ratio: float) -> float:
        log_proba = log_softmax(scores / np.exp(log_ratio) + np.log(priors), axis=1)
        # The penalty keeps a sample without errors from making the model certain.
        return log_ratio**2 - log_proba[np.arange(len(codes)), codes].sum()

    log_ratio = minimize_scalar(loss, bounds=(-3, 3), method="bounded").x
    return round(float(_TYPICAL_TEMPERATURE * np.exp(log_ratio)), 2)

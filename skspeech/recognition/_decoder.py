"""The continuous speech recogniser."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from operator import is_
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._alignment.aligner import StatePath
from .._alignment.copies import first_copies
from .._alignment.flat_start import warn_unaligned
from .._alignment.units import Units, spellings
from .._core.base import unchanged_on_error
from .._core.params import check_flag, check_integer, check_number
from .._core.sequences import Sequences
from .._core.transcripts import check_transcripts, fold
from .._core.types import Array, Seed, Utterances
from .._core.validation import check_frames
from ..language import Lexicon, NGramLanguageModel
from ._accuracy import word_accuracy
from ._acoustics import Acoustics
from ._base import HybridHMM, Result, Transcripts, is_auto
from ._corrective import correct
from ._gmm import FrameGMMClassifier
from ._language import (
    check_vocabulary,
    has_memorised,
    learns_from_transcripts,
    make_language_model,
    source_of,
)
from ._results import Alignment, Hypothesis
from ._silence import is_steady, persistence_floor
from ._tuning import kept_scores, tune_settings, word_errors
from ._word_counts import count_pronunciations, pause_probability
from ._word_search import Settings, WordSearch

MAX_N_BEST = 10_000
_NETWORK_WEIGHT, _GAUSSIAN_WEIGHT = 9.0, 13.0
_LARGE_VOCABULARY = 1000

# Each decoder's compiled search, with the objects that it was made from. It is kept here so that
# it is never saved, and goes when the decoder does.
_SEARCHES: WeakKeyDictionary[Any, tuple[list[Any], WordSearch]] = WeakKeyDictionary()


class HybridHMMDecoder(HybridHMM):
    """A continuous speech recogniser: HMMs whose states are scored by a frame classifier.

    ``fit`` needs only frames and word transcripts. It aligns them with Gaussian mixtures from
    a flat start, ties the states of each phone by its neighbours (also across words), trains
    ``estimator`` on those states, tunes the search on held-out speakers, then realigns and
    trains on everything. Decoding is a beam search through a lexical tree with exact n-gram
    scores.

    ``set_params`` changes ``language_model``, ``lm_weight``, ``word_penalty``, ``beam``,
    ``max_active``, ``prior_weight`` and ``adaptation`` of a fitted decoder without training again.

    Parameters
    ----------
    estimator : classifier, optional
        The acoustic model. By default a :class:`FrameMLPClassifier` sized from the data.
        :class:`FrameGMMClassifier` gives a classical GMM-HMM. Any scikit-learn classifier with
        ``predict_proba`` works, and sees one frame at a time.
    lexicon : Lexicon, dict or path, optional
        Pronunciations. A garbage model stands in for training words that it lacks. By default
        each word has a model of its own, which suits small vocabularies.
    language_model : {"uniform", "bigram", "trigram"}, NGramLanguageModel or path, default="bigram"
        A name or an unfitted model is fitted on the training transcripts; a path is an ARPA
        file. Its words that have a pronunciation are the vocabulary.
    lm_weight : float or "auto", default="auto"
        The factor on the language model's log probabilities. "auto" is tuned.
    word_penalty : float or "auto", default="auto"
        Taken from a path's score for each word; more gives fewer words. "auto" is tuned.
    beam : float or "auto", default="auto"
        How far behind the best a path may fall, in natural-log units of the language model.
        "auto" is 12, or 14 above 1,000 words.
    max_active : int or "auto", default="auto"
        About how many paths are kept at each frame. "auto" grows with the vocabulary: 500 for
        100 words, 2,900 for 20,000.
    prior_weight : float, default=0.8
        The power of the states' priors that divides the posteriors. 1 gives true scaled
        likelihoods; a little less trusts rare states less.
    n_states : int or "auto", default="auto"
        States in each phone or whole word. "auto" is 3 for a phone, and follows a word's length.
    max_tied_states : int or "auto", default="auto"
        The most states, over all phones and contexts. "auto" grows with the data: 400 for 40
        minutes, 1,400 for 4 hours. 1 gives states without context.
    min_frames : int, default=1
        The least duration of a state, in frames.
    n_realignments : int, default=1
        How often the acoustic model realigns the data and is trained again.
    n_corrections : int, default=0
        Rounds of corrective training at the end: the training data is decoded, and a network is
        trained gently on the utterances that it gets wrong.
    learn_pronunciations : bool, default=True
        Whether a word's pronunciations are weighted by how often the alignments use them.
    adaptation : {"fmllr", "input", "output", "all"} or a list of them, optional
        Adapt to each of ``Sequences.speakers`` from a first pass, whenever decoding. Without
        speakers, to each utterance. "fmllr" transforms the features; it gains most, and must be
        set for ``fit``, which then trains on transformed speakers. The others train a linear
        layer before a network, its output layer, or all of it.
    validation_fraction : float, default=0.1
        The share held out for tuning, up to about 1,500 words: whole speakers where they are
        known. With under 30 words held out, or 0, typical values stand.
    n_jobs : int, optional
        Threads over utterances.
    random_state : int or RandomState, optional
        Seeds the held-out split, and ``estimator`` if that has no seed.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    estimator_ : classifier
        The fitted acoustic model.
    trained_states_ : ndarray
        The tied state of each of its classes.
    lexicon_ : Lexicon or None
        The pronunciations.
    language_model_ : NGramLanguageModel
        The language model, made from ``language_model_source_`` if that is a name or a path.
    lm_weight_, word_penalty_ : float
        The values that "auto" stands for.
    units_ : list of str
        Silence, garbage, and the phones or whole words.
    n_states_ : ndarray of shape (n_units,)
        The states of each.
    n_tied_states_ : int
        How many states the acoustic model scores.
    tree_, questions_ : ndarray
        The decision trees that tie them.
    log_priors_, self_loops_ : ndarray of shape (n_tied_states,)
        Each one's log share of the frames, and its probability of lasting another frame.
    pause_probability_ : float
        The probability of a pause after a word.
    pronunciation_counts_ : dict
        For a word with several pronunciations, how often each was used.
    speaker_model_ : dict of ndarray, or None
        For "fmllr": the projection, the Gaussians and the current transform.
    transcripts_ : list of str
        The training transcripts, from which another language model can be made.
    added_words_ : list of str
        Words from ``add_words``.
    persistence_floor_ : float
        Frames that are less correlated in time than this are steady noise, and give no words.
    constant_is_silence_ : bool
        Whether frames that repeat exactly count as silence; true unless speech did so in training.
    frame_rate_ : float or None
        Frames a second. Times assume 100 if X has no rate.
    n_features_in_ : int
        Features per frame.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import CMVN, Deltas, HybridHMMDecoder, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> digits = make_spoken_digits(70, n_classes=3, n_words=(2, 4))
    >>> decoder = HybridHMMDecoder(lexicon=digits.lexicon, random_state=0)
    >>> asr = make_pipeline(MFCCTransformer(), CMVN(), Deltas(), decoder)
    >>> asr.fit(digits.data[:60], digits.target[:60]).score(digits.data[60:], digits.target[60:])
    1.0
    """

    pronunciation_counts_: dict[str, list[int]]

    def __init__(
        self,
        estimator: Any = None,
        *,
        lexicon: Any = None,
        language_model: Any = "bigram",
        lm_weight: float | str = "auto",
        word_penalty: float | str = "auto",
        beam: float | str = "auto",
        max_active: int | str = "auto",
        prior_weight: float = 0.8,
        n_states: int | str = "auto",
        max_tied_states: int | str = "auto",
        min_frames: int = 1,
        n_realignments: int = 1,
        n_corrections: int = 0,
        learn_pronunciations: bool = True,
        adaptation: Any = None,
        validation_fraction: float = 0.1,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.lexicon = lexicon
        self.language_model = language_model
        self.lm_weight = lm_weight
        self.word_penalty = word_penalty
        self.beam = beam
        self.max_active = max_active
        self.prior_weight = prior_weight
        self.n_states = n_states
        self.max_tied_states = max_tied_states
        self.min_frames = min_frames
        self.n_realignments = n_realignments
        self.n_corrections = n_corrections
        self.learn_pronunciations = learn_pronunciations
        self.adaptation = adaptation
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Utterances, y: Any) -> Self:
        """Train on utterances and their words.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        y : array-like of shape (n_utterances,)
            Transcripts: strings or lists of words. An utterance that is too short for its
            transcript is left out, with a warning that names it.

        Returns
        -------
        self
            The fitted decoder.
        """
        with unchanged_on_error(self):
            frames = check_frames(self, X, reset=True)
            transcripts = check_transcripts(y, len(frames))
            check_flag("learn_pronunciations", self.learn_pronunciations)
            corrects = check_integer("n_corrections", self.n_corrections, at_least=0) > 0
            if corrects and not (self.estimator is None or hasattr(self.estimator, "adapt")):
                raise ValueError(
                    f"n_corrections needs a network as estimator; got {self.estimator!r}."
                )
            units = self._fit_units(frames, transcripts)
            self.transcripts_ = [
                " ".join(transcripts[index]) for index in first_copies(frames, transcripts)
            ]
            self.added_words_: list[str] = []
            self._set_language_model(units)
            is_gaussian = isinstance(self.estimator, FrameGMMClassifier)
            self.lm_weight_ = _GAUSSIAN_WEIGHT if is_gaussian else _NETWORK_WEIGHT
            self.word_penalty_ = 0.0
            self._settings()
            self.persistence_floor_ = persistence_floor(frames, self._rate(frames))
            self._train(frames, transcripts, units)
        return self

    def predict(self, X: Utterances) -> Array:
        """Recognise the words.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).

        Returns
        -------
        ndarray of str, of shape (n_utterances,)
            Words joined by spaces and spelled as in training; "" for silence.
        """
        frames = self._check_frames(X)
        settings = self._settings()
        found = self._by_speaker(
            lambda model, some: self._words(model, frames[some], settings), frames
        )
        return np.array([" ".join(words) for words in found], dtype=object)

    def decode(self, X: Utterances, *, n_best: int = 1) -> list[Hypothesis]:
        """Recognise the words, with their times, scores and confidences.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        n_best : int, default=1
            The most word sequences for each utterance. Only those near the best are found.

        Returns
        -------
        list of Hypothesis
            The best for each utterance, holding the others as ``alternatives``.
        """
        frames = self._check_frames(X)
        n_best = check_integer("n_best", n_best, at_least=1, at_most=MAX_N_BEST)
        find = partial(self._word_search().hypothesis, self._settings(), self._rate(frames), n_best)
        found = self._by_speaker(
            lambda model, some: self._map(model, find, frames[some], Hypothesis([])), frames
        )
        return self._identified(found, frames)

    def align(self, X: Utterances, y: Any) -> list[Alignment]:
        """Find when each word, phone and state of the transcripts is spoken.

        The search is exact for up to about a minute of speech, and has a wide beam beyond that.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        y : array-like of shape (n_utterances,)
            Transcripts: strings or lists of words.

        Returns
        -------
        list of Alignment
            One for each utterance. One that fails is empty, has an ``error``, and is named in
            a warning.
        """
        frames = self._check_frames(X)
        spoken, states = self._spoken(y, frames), self._states()
        paths = self._by_speaker(
            lambda model, some: states.align(model, frames[some], [spoken[i] for i in some]),
            frames,
            spoken,
        )
        warn_unaligned(frames, paths, "have empty results")
        found = [
            states.describe(*each, self._rate(frames))
            for each in zip(paths, spoken, frames.lengths, strict=True)
        ]
        return self._identified(found, frames)

    def score(self, X: Utterances, y: Any, sample_weight: Any = None) -> float:
        """Word accuracy: 1 less the word error rate, pooled and blind to letter case.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        y : array-like of shape (n_utterances,)
            The reference transcripts.
        sample_weight : array-like of shape (n_utterances,), optional
            The weight of each utterance's words.

        Returns
        -------
        float
            1 is perfect; insertions can take it below 0.
        """
        frames = self._check_frames(X)
        references = check_transcripts(y, len(frames))
        counts = Counter(fold(word) for words in references for word in words)
        unknown = sorted(counts.keys() - self._word_search().vocabulary)
        if 2 * sum(counts[word] for word in unknown) > counts.total():
            warnings.warn(
                f"Most reference words were never trained and cannot be recognised, such as "
                f"{unknown[:5]}. If the data is sorted, shuffle it: cv=KFold(shuffle=True).",
                stacklevel=2,
            )
        return word_accuracy(references, self.predict(frames), sample_weight)

    def tune(self, X: Utterances, y: Any) -> Self:
        """Choose ``lm_weight_`` and ``word_penalty_`` again, on development data.

        Use it after changing the language model, or if that was made from the training
        transcripts, which misleads the tuning in ``fit``.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features) that were not trained on.
        y : array-like of shape (n_utterances,)
            Their transcripts.

        Returns
        -------
        self
            This decoder. Parameters that are not "auto" stay as they are.
        """
        frames = self._check_frames(X)
        transcripts = check_transcripts(y, len(frames))
        scores = self._by_speaker(lambda model, some: model.map(kept_scores, frames[some]), frames)
        self._tune_on(self._word_search(), scores, transcripts)
        return self

    def add_words(self, pronunciations: Any) -> Self:
        """Make more words recognisable, without training.

        A word that the language model lacks gets the probability of an average word.

        Parameters
        ----------
        pronunciations : dict, Lexicon or path
            Words and their phones, as in ``{"zed": "Z EH D"}``.

        Returns
        -------
        self
            This decoder.
        """
        check_is_fitted(self)
        if self.lexicon_ is None:
            raise ValueError("Whole-word models cannot take new words. Fit with a lexicon.")
        lexicon = self.lexicon_.with_words(pronunciations)
        if unknown := sorted(set(lexicon.phones) - set(self.units_)):
            raise ValueError(f"The model has no phones {unknown}; it has {self.units_[2:]}.")
        new = [word for word in Lexicon(pronunciations) if word not in self.added_words_]
        self.lexicon_, self.added_words_ = lexicon, [*self.added_words_, *new]
        # A new way to say a known word must not count as one that is never used.
        keys, counts = {*map(fold, self.added_words_)}, self.pronunciation_counts_
        self.pronunciation_counts_ = {key: counts[key] for key in counts if key not in keys}
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A fitted decoder reads or fits a new language model at once.

        Parameters
        ----------
        **params : dict
            Values by name.

        Returns
        -------
        self
            This decoder.
        """
        before = self.language_model
        super().set_params(**params)
        if self.__sklearn_is_fitted__() and any(key.startswith("language_model") for key in params):
            try:
                self._set_language_model(self._states().units)
            except Exception:
                self.language_model = before
                raise
        return self

    def _set_language_model(self, units: Units) -> None:
        model = make_language_model(self.language_model, self.transcripts_)
        check_vocabulary(model, units, self.transcripts_)
        self.language_model_, self.language_model_source_ = model, source_of(self.language_model)

    def _language_model(self) -> NGramLanguageModel:
        """The stored model, unless the parameter was assigned since."""
        source = source_of(self.language_model)
        is_ready = source is None and not learns_from_transcripts(self.language_model)
        if is_ready or source != self.language_model_source_:
            return make_language_model(self.language_model, self.transcripts_)
        return self.language_model_

    def _settings(self) -> Settings:
        weight = self.lm_weight_ if is_auto(self.lm_weight) else self.lm_weight
        penalty = self.word_penalty_ if is_auto(self.word_penalty) else self.word_penalty
        n_words = len(self.language_model_.vocabulary_)
        beam = (14.0 if n_words > _LARGE_VOCABULARY else 12.0) if is_auto(self.beam) else self.beam
        enough = max(500, round(500 * (n_words / 100) ** (1 / 3)))
        return Settings(
            check_number("lm_weight", weight, at_least=0, at_most=1e4),
            check_number("word_penalty", penalty, at_least=-1e6, at_most=1e6),
            check_number("beam", beam, above=0),
            check_integer(
                "max_active", enough if is_auto(self.max_active) else self.max_active, at_least=1
            ),
        )

    def _word_search(self) -> WordSearch:
        parts = [self.language_model, self.lexicon_, self.added_words_, self.pronunciation_counts_]
        parts += [self.tree_, self.questions_, self.n_states_, self.self_loops_]
        for model in (self.language_model, self.language_model_):
            parts += getattr(model, "__dict__", {}).values()
        known, search = _SEARCHES.get(self, ([], None))
        if search is None or len(known) != len(parts) or not all(map(is_, known, parts)):
            search = self._compile(self._language_model())
            _SEARCHES[self] = parts, search
        return search

    def _compile(self, model: NGramLanguageModel) -> WordSearch:
        spelled = spellings([self.added_words_])
        trained = spellings(text.split() for text in self.transcripts_)
        return WordSearch(
            self._states(),
            model.with_words(self.added_words_) if self.added_words_ else model,
            spellings=spelled | trained,
            pronunciation_counts=self.pronunciation_counts_,
            pause_probability=check_number(
                "pause_probability_", self.pause_probability_, above=0, below=1
            ),
        )

    def _map(
        self, acoustics: Acoustics, find: Callable[..., Result], frames: Sequences, silent: Result
    ) -> list[Result]:
        """What ``find`` makes of each utterance's scores, or ``silent`` for steady noise."""
        rate, floor = self._rate(frames), self.persistence_floor_
        heard = [index for index, each in enumerate(frames) if not is_steady(each, rate, floor)]
        found = dict(zip(heard, acoustics.map(find, frames[heard]) if heard else [], strict=True))
        return [found.get(index, silent) for index in range(len(frames))]

    def _words(self, acoustics: Acoustics, frames: Sequences, settings: Settings) -> Transcripts:
        return self._map(acoustics, partial(self._word_search().words, settings), frames, [])

    def _identified(self, results: list[Any], frames: Sequences) -> list[Any]:
        ids = [None] * len(frames) if frames.ids is None else frames.ids.tolist()
        durations = (frames.lengths / self._rate(frames)).tolist()
        return [
            replace(result, id=name, duration=duration)
            for result, name, duration in zip(results, ids, durations, strict=True)
        ]

    def _spoken(self, y: Any, frames: Sequences) -> Transcripts:
        transcripts = check_transcripts(y, len(frames))
        self._states().units.check_words(transcripts, strict=False)
        return transcripts

    def _transcribe(self, acoustics: Acoustics, frames: Sequences) -> Transcripts:
        return self._words(acoustics, frames, self._settings().narrowed())

    def _needs_tuning(self) -> bool:
        return is_auto(self.lm_weight) or is_auto(self.word_penalty)

    def _tune(
        self, acoustics: Acoustics, frames: Sequences, transcripts: Transcripts, rest: Transcripts
    ) -> None:
        others = [" ".join(words) for words in rest]
        model = self.language_model_
        if learns_from_transcripts(self.language_model):
            model = make_language_model(self.language_model, others, self.transcripts_)
        elif has_memorised(model, transcripts):
            model = make_language_model("bigram", others, self.transcripts_)
        self._tune_on(self._compile(model), acoustics.map(kept_scores, frames), transcripts)

    def _tune_on(self, search: WordSearch, scores: list[Any], transcripts: Transcripts) -> None:
        errors = partial(word_errors, search, scores, transcripts, self.n_jobs, self.verbose)
        weight, penalty = is_auto(self.lm_weight), is_auto(self.word_penalty)
        best = tune_settings(errors, self._settings(), weight=weight, penalty=penalty)
        self.lm_weight_ = best.lm_weight if weight else self.lm_weight_
        self.word_penalty_ = best.word_penalty if penalty else self.word_penalty_

    def _corrected(
        self, acoustics: Acoustics, frames: Sequences, transcripts: Transcripts, labels: list[Any]
    ) -> Any:
        for _ in range(self.n_corrections):
            search, settings = self._word_search(), self._settings()
            acoustics = correct(acoustics, search, settings, frames, transcripts, labels)
        return acoustics.estimator

    def _learn_from_paths(self, transcripts: Transcripts, paths: Sequence[StatePath]) -> None:
        lexicon = self.lexicon_ if self.learn_pronunciations else None
        self.pronunciation_counts_ = count_pronunciations(lexicon, transcripts, paths)
        self.pause_probability_ = pause_probability(paths)

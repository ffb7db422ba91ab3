"""The continuous speech recogniser."""

import math
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._alignment.copies import first_copies
from .._alignment.flat_start import warn_unaligned
from .._alignment.units import Transcripts, Units, spellings
from .._core.base import unchanged_on_error
from .._core.blas import single_blas_thread
from .._core.normalization import SpokenWord
from .._core.params import check_flag, check_integer, check_number
from .._core.sequences import Sequences
from .._core.spans import Span
from .._core.spelling import fold
from .._core.transcripts import transcript_texts
from .._core.types import Array, Seed, Utterances
from ..language import Grammar, Lexicon, NGramLanguageModel
from ..language._automaton import LanguageModel
from ._accuracy import word_accuracy
from ._acoustic_model import AcousticModel
from ._base import HybridHMM, is_auto
from ._confidence import ConfidenceModel
from ._decoding_graph import DecodingGraph, WordCounts
from ._forced_alignment import align_with_gaps
from ._keywords import KeywordModel, find_keywords
from ._language import check_vocabulary, make_language_model, source_of, tuning_language_model
from ._recipe import AlignedCorpus, bootstrap, correct, retrain, split, train
from ._recogniser import Recogniser, SearchSettings
from ._results import Alignment, Hypothesis, name_results
from ._tuning import TuningSet, calibrate, calibrate_on_training_data, tune, typical_values
from ._vocabulary import (
    Vocabulary,
    check_boost,
    is_letters,
    letter_lexicon,
    read_transcripts,
    suits_whole_words,
    words_of,
)

MAX_N_BEST = 10_000
_LARGE_VOCABULARY = 1000


class HybridHMMDecoder(HybridHMM):
    """A continuous speech recogniser: HMMs whose states are scored by a frame classifier.

    ``fit`` needs only frames and word transcripts. It aligns them with Gaussian mixtures from
    a flat start, ties the states of each phone by its neighbours (also across words), trains
    ``estimator`` on those states, tunes the search on held-out speakers, and then trains
    on everything. Decoding is a beam search through a lexical tree with exact n-gram
    scores.

    ``set_params`` changes ``language_model``, ``lm_weight``, ``word_penalty``, ``rejection``,
    ``boost``, ``beam``, ``max_active``, ``prior_weight`` and ``adaptation`` of a fitted decoder
    without training again.

    Parameters
    ----------
    estimator : classifier, optional
        The acoustic model. By default a :class:`FrameTDNNClassifier` sized from the data.
        :class:`FrameGMMClassifier` gives a classical GMM-HMM. Any scikit-learn classifier with
        ``predict_proba`` works, and sees one frame at a time.
    lexicon : Lexicon, dict, path or "letters", optional
        Pronunciations. With "letters" each word is pronounced as it is spelled, in any script.
        By default each word has a model of its own, which suits small vocabularies; but over 200
        words with under ten examples of most, or over 2,000 words, go by their letters.
    language_model : str, NGramLanguageModel, Grammar or path, default="bigram"
        "uniform", "bigram", "trigram" or an unfitted model is fitted on the training transcripts;
        a path is an ARPA file, or a JSGF grammar if it ends in ".gram" or ".jsgf". Its words that
        have a pronunciation are the vocabulary. With a grammar, the output is one of its phrases
        or empty. "letters" is a model of the transcripts' letters, which can spell any word; it
        needs ``lexicon="letters"``, and ``word_penalty`` then applies to each letter.
    language : str, optional
        A code such as "en", with which numbers in transcripts are spelled out. With or without
        it, transcripts may be as typed: see :func:`~skspeech.language.normalize_text`.
    guess_pronunciations : bool, default=True
        Whether a :class:`PronunciationModel` learns from a lexicon of 1,000 words or more to
        pronounce the words of the transcripts and the language model that it lacks. A garbage
        model stands in for a word of the transcripts that still has no pronunciation.
    lm_weight : float or "auto", default="auto"
        The factor on the language model's log probabilities. "auto" is tuned.
    word_penalty : float or "auto", default="auto"
        Taken from a path's score for each word; more gives fewer words. "auto" is tuned.
    rejection : float or "auto", default="auto"
        From 0 to 1. An utterance gives no words if the probability that they explain it, rather
        than a filler that fits any sound, is below this. More rejects more. "auto" is 0.5 with a
        grammar, and otherwise 0.
    boost : dict of str to float, optional
        Words to favour, each with a factor on its probability, such as 20. An n-gram model gains
        those that it lacks.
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
    n_realignments : int or "auto", default="auto"
        How often the acoustic model realigns the data and is trained again. "auto" is 0 for
        :class:`FrameTDNNClassifier`, and 1 for others.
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
        The pronunciations, guesses included.
    guessed_words_ : dict
        Each word that the given lexicon lacked, with its guessed phones.
    uses_letters_ : bool
        Whether words are pronounced by their letters.
    language_model_ : NGramLanguageModel
        The language model, made from ``language_model_source_`` if that is a name or a path.
    lm_weight_, word_penalty_ : float
        The values that "auto" stands for.
    confidence_model_ : dict
        The calibration of confidences and of rejection.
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
    speech_threshold_ : float
        The least ``Sequences.activity`` of a word: 0.5 after training on speech, and less after
        training on other sounds. Frames far from any that reach it are a pause.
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

    lexicon_: Lexicon | None
    uses_letters_: bool
    added_words_: list[str]
    guessed_words_: dict[str, str]
    pronunciation_counts_: dict[str, list[int]]

    def __init__(
        self,
        estimator: Any = None,
        *,
        lexicon: Any = None,
        language_model: Any = "bigram",
        language: str | None = None,
        guess_pronunciations: bool = True,
        lm_weight: float | str = "auto",
        word_penalty: float | str = "auto",
        rejection: float | str = "auto",
        boost: Any = None,
        beam: float | str = "auto",
        max_active: int | str = "auto",
        prior_weight: float = 0.8,
        n_states: int | str = "auto",
        max_tied_states: int | str = "auto",
        min_frames: int = 1,
        n_realignments: int | str = "auto",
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
        self.language = language
        self.guess_pronunciations = guess_pronunciations
        self.lm_weight = lm_weight
        self.word_penalty = word_penalty
        self.rejection = rejection
        self.boost = boost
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
        with unchanged_on_error(self), single_blas_thread():
            frames = self._check_frames(X, reset=True)
            recipe, n_corrections = self._recipe(frames), self._check_corrections()
            check_flag("learn_pronunciations", self.learn_pronunciations)
            transcripts, units = self._fit_vocabulary(frames, y)
            self.lm_weight_, confidence = typical_values(recipe.estimator, frames.rate)
            self.word_penalty_, self.confidence_model_ = 0.0, confidence.arrays()
            settings = self._search_settings()
            if not (is_auto(self.lm_weight) or is_auto(self.word_penalty)):
                recipe = replace(recipe, validation_fraction=0)

            corpus = bootstrap(frames, transcripts, units, recipe)
            training, held_out = split(corpus, recipe)
            model = train(training, recipe)
            if held_out is not None:
                graph = self._graph_for_tuning(model, training, held_out)
                recogniser = Recogniser(model, graph, settings, confidence)
                self._tune([TuningSet(recogniser, held_out.frames, held_out.transcripts)])
            corpus, model = retrain(corpus, recipe, model, training)

            counts = self._count_words(corpus)
            self.pronunciation_counts_ = counts.pronunciations
            self.pause_probability_ = counts.pause_probability
            self._keep(model)
            for _ in range(n_corrections):
                self._keep(model := correct(corpus, self._recogniser()))
            if held_out is None:
                seen = TuningSet(self._recogniser(), corpus.frames, corpus.transcripts)
                self.confidence_model_ = calibrate_on_training_data(seen).arrays()
            self._keep(model.with_scorer(speaker_model=corpus.speaker_model))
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
        texts = np.empty(len(frames), dtype=object)
        for indices, recogniser in self._by_speaker(frames):
            texts[indices] = [" ".join(words) for words in recogniser.transcribe(frames[indices])]
        return texts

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
        found = np.empty(len(frames), dtype=object)
        for indices, recogniser in self._by_speaker(frames):
            found[indices] = recogniser.decode(frames[indices], n_best)
        return name_results(found, frames)

    def align(self, X: Utterances, y: Any) -> list[Alignment]:
        """Find when each word, phone and state of the transcripts is spoken.

        Speech that a transcript lacks, and words that were not spoken, are set aside and
        listed. The search is exact for up to about a minute, and has a wide beam beyond that.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features).
        y : array-like of shape (n_utterances,)
            Transcripts: strings or lists of words, as typed.

        Returns
        -------
        list of Alignment
            One for each utterance, with its words as typed. One that fails is empty, has an
            ``error``, and is named in a warning.
        """
        frames = self._check_frames(X)
        spoken = self._spoken_words(y, len(frames))
        transcripts, found = words_of(spoken), np.empty(len(frames), dtype=object)
        vocabulary = self._knowing(self._vocabulary, chain.from_iterable(transcripts))
        units = Units(self._fitted_model.units.names, vocabulary.lexicon)
        units.check_words(transcripts, strict=False)
        # Only adaptation needs the language model, which may be slow to compile.
        models = [(np.arange(len(frames)), self._acoustic_model())]
        if self.adaptation is not None:
            models = [
                (indices, each.model) for indices, each in self._by_speaker(frames, transcripts)
            ]
        for indices, model in models:
            said = [spoken[index] for index in indices]
            found[indices] = align_with_gaps(replace(model, units=units), frames[indices], said)
        warn_unaligned(
            frames, [None if each.error else each for each in found], "have empty results"
        )
        return name_results(found, frames)

    def spot(
        self, X: Utterances, keywords: Any, *, min_confidence: float = 0.5
    ) -> list[list[Span]]:
        """Find keywords in running speech, whatever else is said.

        Parameters
        ----------
        X : frames
            Utterances of shape (n_frames, n_features), of any length.
        keywords : list of str
            Words or phrases. With a lexicon they need no training examples.
        min_confidence : float, default=0.5
            From 0 to 1. Less finds more keywords, and gives more false alarms.

        Returns
        -------
        list of lists of Span
            Each utterance's hits in order: the keyword as given, its times in seconds and its
            confidence.
        """
        frames = self._check_frames(X)
        least = check_number("min_confidence", min_confidence, at_least=0, at_most=1)
        labels = list(dict.fromkeys(transcript_texts(keywords, "keywords")))
        phrases = words_of(self._spoken_words(labels, len(labels)))
        if not phrases or not all(phrases):
            raise ValueError("keywords must be a list of words or phrases, none of them empty.")
        words = list(chain.from_iterable(phrases))
        units = self._units(self._knowing(self._vocabulary, words)).checked_for(words)
        model = replace(self._fitted_model, units=units)
        graph = DecodingGraph.compile(model, KeywordModel(phrases), self._word_counts(), {})
        spotter = self._recogniser(graph).with_settings(word_penalty=0, rejection=0)
        hits = [
            find_keywords(each.words, phrases, labels)
            for each in spotter.decode(frames, fine=False)
        ]
        return [[hit for hit in each if (hit.confidence or 0) >= least] for each in hits]

    def score(self, X: Utterances, y: Any, sample_weight: Any = None) -> float:
        """Word accuracy: 1 less the word error rate, pooled and blind to case and punctuation.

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
        references = self._transcripts(y, frames)
        counts = Counter(fold(word) for words in references for word in words)
        unknown = sorted(counts.keys() - self._graph.vocabulary)
        if not self._spells and 2 * sum(counts[word] for word in unknown) > counts.total():
            warnings.warn(
                f"Most reference words were never trained and cannot be recognised, such as "
                f"{unknown[:5]}. If the data is sorted, shuffle it: cv=KFold(shuffle=True).",
                stacklevel=2,
            )
        return word_accuracy(references, self.predict(frames), sample_weight)

    def tune(self, X: Utterances, y: Any) -> Self:
        """Choose ``lm_weight_`` and ``word_penalty_``, and calibrate confidences, on new data.

        Use it after changing the language model, or when the speech to be recognised differs
        from that of training.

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
        transcripts = self._transcripts(y, frames)
        self._tune(
            [
                TuningSet(recogniser, frames[indices], [transcripts[index] for index in indices])
                for indices, recogniser in self._by_speaker(frames)
            ]
        )
        return self

    def add_words(self, pronunciations: Any) -> Self:
        """Make more words recognisable, without training.

        A word that the language model lacks gets the probability of an average word.

        Parameters
        ----------
        pronunciations : dict, Lexicon, path or list of str
            Words and their phones, as in ``{"zed": "Z EH D"}``. Or a list of words alone, which
            are looked up in the lexicon, or guessed.

        Returns
        -------
        self
            This decoder.
        """
        check_is_fitted(self)
        vocabulary, names = self._vocabulary, self._fitted_model.units.names
        if isinstance(pronunciations, list) and all(isinstance(w, str) for w in pronunciations):
            vocabulary = self._knowing(vocabulary, pronunciations)
            pronunciations = vocabulary.pronunciations(pronunciations)
        vocabulary = vocabulary.with_words(pronunciations)
        if unknown := sorted(set(vocabulary.phones) - set(names)):
            raise ValueError(f"The model has no phones {unknown}; it has {names[2:]}.")
        new = [word for word in Lexicon(pronunciations) if word not in self.added_words_]
        self.added_words_ = [*self.added_words_, *new]
        self._keep_vocabulary(vocabulary)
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
        if "boost" in params:
            self.__dict__.pop("_graph", None)
        if self.__sklearn_is_fitted__() and any(key.startswith("language_model") for key in params):
            try:
                with unchanged_on_error(self):
                    self._set_language_model(self._vocabulary, self._fitted_model.units.names)
            except Exception:
                self.language_model = before
                raise
        return self

    def _check_corrections(self) -> int:
        n_corrections = check_integer("n_corrections", self.n_corrections, at_least=0)
        if n_corrections and not (self.estimator is None or hasattr(self.estimator, "adapt")):
            raise ValueError(f"n_corrections needs a network as estimator; got {self.estimator!r}.")
        return n_corrections

    def _fit_vocabulary(self, frames: Sequences, y: Any) -> tuple[Transcripts, Units]:
        """Settle the words, their pronunciations and the language model, before any training."""
        lexicon = (
            None if self.lexicon is None or is_letters(self.lexicon) else Lexicon(self.lexicon)
        )
        transcripts = words_of(read_transcripts(y, len(frames), self.language, lexicon))
        vocabulary = Vocabulary(lexicon, uses_letters=False)
        wants_letters = is_letters(self.lexicon) or is_letters(self.language_model)
        if lexicon is None and (wants_letters or not suits_whole_words(transcripts)):
            vocabulary = Vocabulary(letter_lexicon(transcripts), uses_letters=True)
        elif vocabulary.covers_most(transcripts):
            vocabulary = self._knowing(vocabulary, chain.from_iterable(transcripts))
        names = Units.for_training(transcripts, vocabulary.lexicon).names
        self.transcripts_ = [" ".join(transcripts[i]) for i in first_copies(frames, transcripts)]
        self.added_words_ = []
        self._set_language_model(vocabulary, names)
        return transcripts, Units(names, self._vocabulary.lexicon)

    def _set_language_model(self, vocabulary: Vocabulary, units: list[str]) -> None:
        self.language_model_ = make_language_model(self.language_model, self.transcripts_)
        self.language_model_source_ = source_of(self.language_model)
        if not self._spells:
            vocabulary = self._knowing(vocabulary, self.language_model_.vocabulary_)
            check_vocabulary(
                self.language_model_, Units(units, vocabulary.lexicon), self.transcripts_
            )
        elif not vocabulary.uses_letters:
            raise ValueError('language_model="letters" needs a fit with lexicon="letters".')
        self._keep_vocabulary(vocabulary)

    @property
    def _spells(self) -> bool:
        return is_letters(self.language_model_source_)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.lexicon_, self.uses_letters_, self.guessed_words_)

    def _keep_vocabulary(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self.lexicon_ = vocabulary, vocabulary.lexicon
        self.uses_letters_, self.guessed_words_ = vocabulary.uses_letters, vocabulary.guesses
        for outdated in ("_fitted_model", "_graph"):
            self.__dict__.pop(outdated, None)

    def _knowing(self, vocabulary: Vocabulary, words: Iterable[str]) -> Vocabulary:
        may_guess = check_flag("guess_pronunciations", self.guess_pronunciations)
        return vocabulary.knowing(words, may_guess=may_guess)

    def _count_words(self, corpus: AlignedCorpus) -> WordCounts:
        lexicon = corpus.units.lexicon if self.learn_pronunciations else None
        return WordCounts.of(lexicon, corpus.transcripts, corpus.paths)

    def _graph_for_tuning(
        self, model: AcousticModel, training: AlignedCorpus, held_out: AlignedCorpus
    ) -> DecodingGraph:
        texts = training.without_copies().transcripts, held_out.transcripts
        fair = tuning_language_model(self.language_model, self.language_model_, *texts)
        counts = self._count_words(training)
        return DecodingGraph.compile(model, fair, counts, {}, spells=self._spells)

    def _tune(self, sets: list[TuningSet]) -> None:
        weight, penalty = is_auto(self.lm_weight), is_auto(self.word_penalty)
        best = tune(sets, weight=weight, penalty=penalty)
        self.lm_weight_ = best.lm_weight if weight else self.lm_weight_
        self.word_penalty_ = best.word_penalty if penalty else self.word_penalty_
        self.confidence_model_ = calibrate(sets, best).arrays()

    @cached_property
    def _graph(self) -> DecodingGraph:
        language_model: LanguageModel = self.language_model_
        boosts = check_boost(self.boost)
        if isinstance(language_model, NGramLanguageModel) and (self.added_words_ or boosts):
            language_model = language_model.with_words([*self.added_words_, *boosts])
        vocabulary = self._knowing(self._vocabulary, boosts)
        units = self._units(vocabulary).checked_for(boosts)
        return DecodingGraph.compile(
            replace(self._fitted_model, units=units),
            self.language_model_ if self._spells else language_model,
            self._word_counts(),
            spellings([[*self.added_words_, *boosts]])
            | spellings(map(str.split, self.transcripts_)),
            spells=self._spells,
            boosts={fold(word): math.log(factor) for word, factor in boosts.items()},
        )

    def _units(self, vocabulary: Vocabulary) -> Units:
        return Units(self._fitted_model.units.names, vocabulary.lexicon)

    def _word_counts(self) -> WordCounts:
        pauses = check_number("pause_probability_", self.pause_probability_, above=0, below=1)
        return WordCounts(self.pronunciation_counts_, pauses)

    def _search_settings(self) -> SearchSettings:
        weight = self.lm_weight_ if is_auto(self.lm_weight) else self.lm_weight
        penalty = self.word_penalty_ if is_auto(self.word_penalty) else self.word_penalty
        n_words = 10 * _LARGE_VOCABULARY if self._spells else len(self.language_model_.vocabulary_)
        beam = (14.0 if n_words > _LARGE_VOCABULARY else 12.0) if is_auto(self.beam) else self.beam
        enough = max(500, round(500 * (n_words / 100) ** (1 / 3)))
        usual_rejection = 0.5 if isinstance(self.language_model_, Grammar) else 0.0
        rejection = usual_rejection if is_auto(self.rejection) else self.rejection
        return SearchSettings(
            check_number("lm_weight", weight, at_least=0, at_most=1e4),
            check_number("word_penalty", penalty, at_least=-1e6, at_most=1e6),
            check_number("beam", beam, above=0),
            check_integer(
                "max_active", enough if is_auto(self.max_active) else self.max_active, at_least=1
            ),
            check_number("rejection", rejection, at_least=0, at_most=1),
        )

    def _recogniser(self, graph: DecodingGraph | None = None) -> Recogniser:
        confidence = ConfidenceModel.checked(self.confidence_model_)
        settings = self._search_settings()
        return Recogniser(self._acoustic_model(), graph or self._graph, settings, confidence)

    def _spoken_words(self, y: Any, count: int) -> list[list[SpokenWord]]:
        units = self._fitted_model.units
        known = units.lexicon or set(units.names)
        return read_transcripts(y, count, self.language, known)

    def _transcripts(self, y: Any, frames: Sequences) -> Transcripts:
        return words_of(self._spoken_words(y, len(frames)))

"""The continuous speech recogniser."""

from dataclasses import KW_ONLY, replace
from functools import cached_property
from typing import Any, Self

from sklearn.utils.validation import check_is_fitted

from .._alignment.copies import first_copies
from .._alignment.units import Transcripts
from .._alignment.vocabulary import is_letters, read_training_text
from .._core.base import stores_parameters, unchanged_on_error
from .._core.blas import single_blas_thread
from .._core.docstrings import FITTED, FRAMES, documented
from .._core.params import check_flag, check_integer
from .._core.sequences import Sequences
from .._core.types import Utterances
from ._acoustic_model import SearchSettings
from ._base import HybridHMM
from ._calibration import calibrate_on_training_data
from ._confidence import ConfidenceModel
from ._decoding import LANGUAGE_PARAMETERS, DecoderMixin, is_auto
from ._decoding_graph import WordCounts
from ._frame_models import typical_lm_weight
from ._language import Language
from ._language_models import learns_from_transcripts, tuning_language_model
from ._recipe import AlignedCorpus, Recipe, bootstrap, correct, retrain, split, train
from ._tuning import TuningSet


@stores_parameters
class HybridHMMDecoder(DecoderMixin, HybridHMM):
    """A continuous speech recogniser: HMMs whose states are scored by a frame classifier.

    ``fit`` needs only frames and word transcripts. Each phone, or speech sound, is a hidden
    Markov model (HMM) of three states in a row. Gaussian mixtures first find which frames belong
    to which state. A phone sounds different beside different neighbours, so decision trees group
    its contexts into those that sound alike, called tied states. ``estimator`` learns to tell
    these apart, and the search's weights are tuned on held-out speakers. ``predict`` searches for
    the words that best fit both the sound and the language model.

    ``set_params`` changes ``language_model``, ``lm_weight``, ``word_penalty``, ``rejection``,
    ``boost``, ``beam``, ``max_active``, ``prior_weight`` and ``adaptation`` of a fitted decoder
    without training again.

    Parameters
    ----------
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
        From 0 to 1. An utterance gives no words if the probability that they were said, rather
        than other words, is below this. More rejects more. "auto" is 0.5 with a grammar, and
        otherwise 0.
    boost : dict of str to float, optional
        Words to favour, each with a factor on its probability, such as 20. An n-gram model gains
        those that it lacks.
    beam : float or "auto", default="auto"
        How far behind the best a path may fall, in natural-log units of the language model.
        "auto" is 12, or 14 with over 1,000 words and an acoustic model other than
        :class:`FrameTDNNClassifier`.
    max_active : int or "auto", default="auto"
        About how many paths are kept at each frame. "auto" grows with the vocabulary: 500 for
        100 words, 2,900 for 20,000.
    prior_weight : float, default=0.8
        Each state's probability is divided by its share of the training frames, raised to this
        power. 1 is what Bayes' rule gives; a little less trusts rare states less.
    n_states : int or "auto", default="auto"
        States in each phone or whole word. "auto" is 3 for a phone, and follows a word's length.
    max_tied_states : int or "auto", default="auto"
        The most states, over all phones and contexts. "auto" grows with the data: 400 for 40
        minutes, 1,400 for 4 hours. 1 gives states without context.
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
        known. With under 30 words held out, or 0, the weights keep typical values.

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
    language_model_ : NGramLanguageModel or Grammar
        The language model, made from ``language_model_source_`` if that is a name or a path.
    lm_weight_, word_penalty_ : float
        The values that "auto" stands for.
    confidence_model_ : dict
        How right and wrong words fit, from which all confidences and rejection follow.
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
        training on other sounds. Silence may take any sound that stays well below it.
    frame_rate_ : float or None
        Frames a second. Times assume 100 if X has no rate.
    n_features_in_ : int
        Features per frame.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import CMVN, FilterbankTransformer, HybridHMMDecoder
    >>> from skspeech.datasets import make_spoken_digits
    >>> digits = make_spoken_digits(70, n_classes=3, n_words=(2, 4))
    >>> decoder = HybridHMMDecoder(lexicon=digits.lexicon, random_state=0)
    >>> asr = make_pipeline(FilterbankTransformer(n_bands=40), CMVN(), decoder)
    >>> asr.fit(digits.data[:60], digits.target[:60]).score(digits.data[60:], digits.target[60:])
    1.0
    """

    estimator: Any = None
    _: KW_ONLY
    language_model: Any = "bigram"
    language: str | None = None
    guess_pronunciations: bool = True
    prior_weight: float = 0.8
    n_corrections: int = 0
    learn_pronunciations: bool = True

    @documented(FRAMES, returns=FITTED)
    def fit(self, X: Utterances, y: Any) -> Self:
        """Train on utterances and their words.

        Parameters
        ----------
        y : array-like of shape (n_utterances,)
            Transcripts: strings or lists of words. An utterance that is too short for its
            transcript is left out, with a warning that names it.
        """
        with unchanged_on_error(self), single_blas_thread():
            frames = self._check_frames(X, reset=True)
            self._record_parameters()
            recipe = self._recipe(frames)
            transcripts, language = self._read_language(frames, y)
            self.lm_weight_ = typical_lm_weight(recipe.estimator, frames.rate)
            self.word_penalty_, self.confidence_model_ = 0.0, ConfidenceModel().arrays()
            self._with_given(SearchSettings())  # so that a bad value is refused before training

            corpus = bootstrap(frames, transcripts, language.vocabulary.units, recipe)
            training, held_out = split(corpus, recipe)
            model = train(training, recipe)
            if held_out is not None:
                texts = training.without_copies().transcripts, held_out.transcripts
                fair = tuning_language_model(self.language_model, language.model, *texts)
                unboosted = replace(language, model=fair, counts=self._count(training), boost={})
                recogniser = self._recogniser(model, unboosted)
                # Weights that suit a stand-in for the user's model would not suit that model.
                is_alike = fair is language.model or learns_from_transcripts(self.language_model)
                tuning_set = TuningSet(recogniser, held_out.frames, held_out.transcripts)
                self._tune([tuning_set], weight=is_alike, penalty=is_alike)
            corpus, model = retrain(corpus, recipe, model, training)

            self._keep_language(replace(language, counts=self._count(corpus)))
            self._keep(model)
            for _ in range(self.n_corrections):
                self._keep(model := correct(corpus, self._recogniser()))
            if held_out is None:
                self.confidence_model_ = calibrate_on_training_data(corpus, recipe, model).arrays()
            self._keep(model.with_scorer(speaker_model=corpus.speaker_model))
        return self

    @documented(returns="self\n    This decoder.")
    def add_words(self, pronunciations: Any) -> Self:
        """Make more words recognisable, without training.

        A word that the language model lacks gets the probability of an average word.

        Parameters
        ----------
        pronunciations : dict, Lexicon, path or list of str
            Words and their phones, as in ``{"zed": "Z EH D"}``. Or a list of words alone, which
            are looked up in the lexicon, or guessed.
        """
        check_is_fitted(self)
        self._keep_language(self._language.with_words(pronunciations))
        return self

    def _change_language(self, changed: set[str]) -> None:
        if self.__sklearn_is_fitted__() and changed & LANGUAGE_PARAMETERS:
            language = self._stored_language()
            if "language_model" in changed:
                language = language.with_model(self.language_model)
            self._keep_language(language.with_boost(self.boost))

    def _recipe(self, frames: Sequences) -> Recipe:
        recipe = super()._recipe(frames)
        check_flag("learn_pronunciations", self.learn_pronunciations)
        corrects = check_integer("n_corrections", self.n_corrections, at_least=0) > 0
        if corrects and not hasattr(recipe.estimator, "adapt"):
            raise ValueError(f"n_corrections needs a network as estimator; got {self.estimator!r}.")
        is_tuned = is_auto(self.lm_weight) or is_auto(self.word_penalty)
        return recipe if is_tuned else replace(recipe, validation_fraction=0)

    def _read_language(self, frames: Sequences, y: Any) -> tuple[Transcripts, Language]:
        """The words, their pronunciations and the language model, so that errors come early."""
        transcripts, vocabulary = read_training_text(
            y,
            len(frames),
            self.lexicon,
            self.language,
            letters=is_letters(self.language_model),
            may_guess=check_flag("guess_pronunciations", self.guess_pronunciations),
        )
        texts = [" ".join(transcripts[index]) for index in first_copies(frames, transcripts)]
        language = Language.make(vocabulary, texts, self.language_model)
        return transcripts, language.with_boost(self.boost)

    def _count(self, corpus: AlignedCorpus) -> WordCounts:
        lexicon = corpus.units.lexicon if self.learn_pronunciations else None
        return WordCounts.of(lexicon, corpus.transcripts, corpus.paths)

    def _keep_language(self, language: Language) -> None:
        self.__dict__.pop("_fitted_model", None)  # which holds the lexicon
        self.__dict__.update(language.attributes(), _language=language)

    @cached_property
    def _language(self) -> Language:  # type: ignore[override]
        return self._stored_language().with_boost(self.boost)

    def _stored_language(self) -> Language:
        may_guess = check_flag("guess_pronunciations", self.guess_pronunciations)
        return Language.from_attributes(vars(self), self._fitted_model.units, may_guess)

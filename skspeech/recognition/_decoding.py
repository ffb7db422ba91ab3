"""What every decoder does, whatever its acoustic model."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from rapidfuzz.distance import Levenshtein
from sklearn.utils import check_array, check_consistent_length

from .._alignment.flat_start import warn_unaligned
from .._alignment.units import Transcripts
from .._alignment.vocabulary import words_of
from .._core.base import shares_parameters, unchanged_on_error
from .._core.containers import take
from .._core.docstrings import FITTED, documented
from .._core.normalization import SpokenWord
from .._core.params import check_integer, check_number
from .._core.sequences import Sequences
from .._core.spans import Span
from .._core.spelling import fold
from .._core.transcripts import transcript_texts
from .._core.types import Array, Utterances
from ..metrics._pairs import iterate_pairs
from ._acoustic_model import SearchSettings
from ._confidence import ConfidenceModel
from ._language import Language
from ._recogniser import Recogniser
from ._results import Alignment, Hypothesis, name_results
from ._tuning import TuningSet, tune, tune_confidences

MAX_N_BEST = 10_000
# As many words as a model of letters stands for.
_SPELLED_WORDS = 10_000
SETTINGS = ("lm_weight", "word_penalty", "beam", "max_active", "rejection")
LANGUAGE_PARAMETERS = {"language_model", "boost", "guess_pronunciations", "open_vocabulary"}
_RUNNING = ("prior_weight", "adaptation", "device", "memory", "n_jobs", "verbose")
_X = """X : utterances
    Of any length: frames of shape (n_frames, n_features) for :class:`HybridHMMDecoder`, and
    audio for :class:`PretrainedDecoder`."""


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


@shares_parameters
class _SearchParameters:
    lm_weight: float | str = "auto"
    word_penalty: float | str = "auto"
    rejection: float | str = "auto"
    boost: Any = None
    beam: float | str = "auto"
    max_active: int | str = "auto"


class DecoderMixin(_SearchParameters):
    """The methods of a decoder. It supplies frames, an acoustic model and a language."""

    _run_time_parameters: ClassVar = (*SETTINGS, *LANGUAGE_PARAMETERS, *_RUNNING)
    _as_fitted: Callable[..., Any]
    get_params: Callable[..., dict[str, Any]]
    _change_language: Callable[..., None]  # after these parameters have changed
    _language: Language
    _acoustic_model: Callable[..., Any]
    _check_frames: Callable[..., Sequences]
    # Utterances' indices with their recogniser, given the frames and perhaps the transcripts.
    _by_speaker: Callable[..., Iterator[tuple[Array, Recogniser]]]

    @documented(_X)
    def predict(self, X: Utterances) -> Array:
        """Recognise the words.

        Returns
        -------
        ndarray of str, of shape (n_utterances,)
            Words joined by spaces and spelled as in training, if any; "" for silence.
        """
        frames = self._check_frames(X)
        found = self._for_each(frames, lambda recogniser, own: recogniser.transcribe(frames[own]))
        return np.array([*map(" ".join, found)], dtype=object)

    @documented(_X)
    def decode(self, X: Utterances, *, n_best: int = 1) -> list[Hypothesis]:
        """Recognise the words, with their times, scores and confidences.

        Parameters
        ----------
        n_best : int, default=1
            The most word sequences for each utterance. Only those near the best are found.

        Returns
        -------
        list of Hypothesis
            The best for each utterance, holding the others as ``alternatives``.
        """
        n_best = check_integer("n_best", n_best, at_least=1, at_most=MAX_N_BEST)
        frames = self._check_frames(X)
        found = self._for_each(frames, lambda each, own: each.decode(frames[own], n_best))
        return name_results(found, frames)

    @documented(_X)
    def align(self, X: Utterances, y: Any) -> list[Alignment]:
        """Find when each word, phone and state of the transcripts is spoken.

        Speech that a transcript lacks, and words that were not spoken, are set aside and
        listed. The search is exact for up to about a minute, and has a wide beam beyond that.
        Confidences are stricter if the words of X fit unusually well, as training data does.

        Parameters
        ----------
        y : array-like of shape (n_utterances,)
            Transcripts: strings or lists of words, as typed.

        Returns
        -------
        list of Alignment
            One for each utterance, with its words as typed. One that fails is empty, has an
            ``error``, and is named in a warning.
        """
        frames = self._check_frames(X)
        spoken = self._spoken(y, len(frames))
        found = self._for_each(
            frames, lambda each, own: each.align(frames[own], take(spoken, own)), words_of(spoken)
        )
        aligned = [None if each.error else each for each in found]
        warn_unaligned(frames, aligned, "have empty results")
        return name_results(found, frames)

    @documented(_X)
    def spot(
        self, X: Utterances, keywords: Any, *, min_confidence: float = 0.5
    ) -> list[list[Span]]:
        """Find keywords in running speech, whatever else is said.

        Parameters
        ----------
        keywords : list of str
            Words or phrases. Unless words are modelled whole, they need no training examples.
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
        keywords = [keywords] if isinstance(keywords, str) else keywords
        labels = list(dict.fromkeys(transcript_texts(keywords, "keywords")))
        phrases = words_of(self._spoken(labels, len(labels)))
        if not phrases or not all(phrases):
            raise ValueError("keywords must be a list of words or phrases, none of them empty.")
        hits = self._for_each(frames, lambda each, own: each.spot(frames[own], phrases, labels))
        return [[hit for hit in each if (hit.confidence or 0) >= least] for each in hits]

    @documented(_X)
    def score(self, X: Utterances, y: Any, sample_weight: Any = None) -> float:
        """Word accuracy: 1 less the word error rate, pooled and blind to case and punctuation.

        Parameters
        ----------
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
        unknown = sorted(counts.keys() - self._recogniser().graph.vocabulary)
        is_open = self._language.spells or self._language.unknown is not None
        if not is_open and 2 * sum(counts[word] for word in unknown) > counts.total():
            warnings.warn(
                f"Most reference words were never trained and cannot be recognised, such as "
                f"{unknown[:5]}. If the data is sorted, shuffle it: cv=KFold(shuffle=True).",
                stacklevel=2,
            )
        return word_accuracy(references, self.predict(frames), sample_weight)

    @documented(_X, returns=FITTED)
    def tune(self, X: Utterances, y: Any) -> Self:
        """Choose ``lm_weight_`` and ``word_penalty_``, and calibrate confidences, on new data.

        Use it after changing the language model, or when the speech to be recognised differs
        from that of training. X must not have been trained on. Only what is "auto" is chosen.

        Parameters
        ----------
        y : array-like of shape (n_utterances,)
            Their transcripts.
        """
        frames = self._check_frames(X)
        said = self._transcripts(y, frames)
        speakers = self._by_speaker(frames)
        self._tune([TuningSet(each, frames[own], take(said, own)) for own, each in speakers])
        return self

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A fitted decoder reads or fits a new language model at once."""
        before = {name: value for name, value in self.get_params().items() if name in params}
        super().set_params(**params)  # type: ignore[misc]
        try:
            with unchanged_on_error(self):
                self._change_language({name.split("__")[0] for name in params})
        except Exception:
            super().set_params(**before)  # type: ignore[misc]
            raise
        return self

    def _tune(self, sets: list[TuningSet], weight: bool = True, penalty: bool = True) -> None:
        weight, penalty = weight and is_auto(self.lm_weight), penalty and is_auto(self.word_penalty)
        best = tune(sets, weight=weight, penalty=penalty)
        chosen = {"lm_weight_": weight, "word_penalty_": penalty}
        self.__dict__.update({name: getattr(best, name[:-1]) for name in chosen if chosen[name]})
        self.confidence_model_ = tune_confidences(self._confidence(), sets, best).arrays()

    def _confidence(self) -> ConfidenceModel:
        return ConfidenceModel.checked(self.confidence_model_)

    def _recogniser(self, model: Any = None, language: Language | None = None) -> Recogniser:
        """Under the present parameters, and by default with the fitted model and language."""
        model, language = model or self._acoustic_model(), language or self._language
        n_words = _SPELLED_WORDS if language.spells else len(language.model.vocabulary_)
        usual = model.usual_settings(n_words, is_closed=language.is_closed)
        tuned = {name: vars(self)[f"{name}_"] for name in SETTINGS if f"{name}_" in vars(self)}
        settings = self._with_given(replace(usual, rejection=0.5 * language.is_closed, **tuned))
        confidence = self._confidence()
        confidence = confidence.for_a_grammar() if language.is_closed else confidence
        return Recogniser(model, language, settings, confidence)

    def _with_given(self, settings: SearchSettings) -> SearchSettings:
        given = {name: getattr(self, name) for name in SETTINGS}
        return replace(settings, **{key: each for key, each in given.items() if not is_auto(each)})

    def _for_each(
        self,
        frames: Sequences,
        work: Callable[[Recogniser, Array], list[Any]],
        transcripts: Transcripts | None = None,
    ) -> Array:
        """A result for each utterance, from ``work`` on each speaker's indices."""
        results = np.empty(len(frames), dtype=object)
        for indices, recogniser in self._by_speaker(frames, transcripts):
            for index, result in zip(indices, work(recogniser, indices), strict=True):
                results[index] = result
        return results

    def _spoken(self, y: Any, count: int) -> list[list[SpokenWord]]:
        return self._language.vocabulary.spoken_words(y, count, self._as_fitted().language)

    def _transcripts(self, y: Any, frames: Sequences) -> Transcripts:
        return words_of(self._spoken(y, len(frames)))


def word_accuracy(
    y_true: Any, y_pred: Any, sample_weight: Any, *, normalize: bool = False
) -> float:
    """1 less the pooled word error rate, blind to letter case."""
    pairs = list(iterate_pairs(y_true, y_pred, True, normalize, None))
    weights = np.ones(len(pairs))
    if sample_weight is not None:
        weights = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
        check_consistent_length(weights, y_pred)
    errors, n_words = weights @ [(Levenshtein.distance(*pair), len(pair[0])) for pair in pairs]
    return float(1 - errors / (n_words or 1))

"""The recogniser that needs no training."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._alignment.units import Transcripts
from .._alignment.vocabulary import Vocabulary, read_transcripts
from .._core.base import Estimator, stores_parameters, tagged, unchanged_on_error
from .._core.docstrings import FITTED, documented
from .._core.normalization import SpokenWord
from .._core.params import check_flag
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from .._core.validation import MAX_FEATURE_VALUE, as_sequences, check_values
from ..frontends._base import Memory
from ..frontends._checkpoints import Checkpoint
from ..frontends._token_scores import CTCFrontEnd
from ._confidence import ConfidenceModel
from ._ctc_model import CTCModel, TokenScorer, TokenTopology
from ._decoding import SETTINGS, DecoderMixin
from ._decoding_graph import Unknown
from ._language import Language
from ._language_models import has_seen, learns_from_transcripts, tuning_language_model
from ._recogniser import Recogniser
from ._tokens import AnyWord, TokenUnits, check_tokens
from ._tuning import TuningSet

_FRAME_RATE = 50.0
_RUNNING = ("device", "memory", "n_jobs", "verbose")
# With no language model a word is all but free, so that a repeated token is not two words.
_FREE = Unknown(-1e-3)
# These were chosen on training speakers of AN4, learners' English, LibriSpeech and wake words.
_BESIDE_NGRAMS = Unknown(-12.0, -2.0)
_BESIDE_KEYWORDS = Unknown(-1e-3, -2.0)
_CONFIDENCE = ConfidenceModel(2.0, 7.0, weights=(-1.6, 0.68, 0.06, 0, 0, 0, 0))
# More words than these add nothing to tuning. A model of the transcripts keeps most for itself.
_TUNING_WORDS, _HELD_SHARE = 1500, 1 / 3


@dataclass(frozen=True)
class _SpelledLanguage(Language):
    def _with_filler(self, words: Sequence[str]) -> Language:
        vocabulary = self.vocabulary.requiring(words)
        return Language(vocabulary, [], AnyWord().with_words(words), None, unknown=_BESIDE_KEYWORDS)


@stores_parameters
@tagged(two_d_array=False, three_d_array=True, requires_fit=False)
class PretrainedDecoder(DecoderMixin, Estimator):
    """A speech recogniser that needs no training: a pretrained CTC network behind the search.

    A network that was trained with connectionist temporal classification (CTC) gives each frame a
    score for each letter or subword, called its tokens, and for a blank between them. This decoder
    finds the words in those scores, with a language model or a grammar if it has one. It takes
    audio of any length, and every method works without ``fit``.

    A checkpoint needs the extra ``skspeech[pretrained]``, and is downloaded on first use. No code
    from the hub is ever run. Scores from your own network need neither: see ``tokens``.

    Parameters
    ----------
    model : str or path, default="facebook/wav2vec2-base-960h"
        A name on the Hugging Face hub, or a folder written by ``save_pretrained``, with its
        tokenizer: wav2vec2 (with XLS-R, MMS and the conformer), HuBERT, WavLM, data2vec or
        UniSpeech, fine-tuned with CTC. The default knows English.
    language_model : str, NGramLanguageModel, Grammar or path, optional
        As for :class:`HybridHMMDecoder`; a name such as "bigram" needs ``fit``. By default the
        words are those that the network spells, in its letter case.
    language : str, optional
        A code such as "en", with which numbers in transcripts and JSGF files are spelled out. It
        does not choose the model. A letter that the tokens lack loses its accent. If that does not
        help, ``align`` lets any sound stand for the word, and a grammar or a keyword refuses it.
    adapter : str, optional
        For an MMS checkpoint, the language whose adapter to load, such as "fra".
    revision : str, optional
        A branch, tag or commit on the hub; by default the latest, which ``fit`` then keeps to.
    tokens : list of str or dict, optional
        If given, no checkpoint is used, and X holds your own network's logits, log probabilities
        or probabilities, each of shape (n_frames, n_tokens). Times assume 50 frames a second if X
        has no rate. Words are parted by a token "|" or " ", or by subwords' marks, "▁" or "##".
    blank : int or str, optional
        The blank's column or name among ``tokens``. By default "", "<pad>", "<blank>" or "<blk>".
    open_vocabulary : bool, default=True
        Whether a word that an n-gram model lacks may be spelled out. A grammar is always closed.
    lm_weight, word_penalty : float or "auto", default="auto"
        The factor on the language model's log probabilities, and what each word takes from a
        path's score. "auto" is 0.9 and 0 until ``fit`` or ``tune`` chooses them.
    rejection : float or "auto", default="auto"
        From 0 to 1. An utterance gives no words if the probability that they were said, rather
        than other words, is below this. "auto" is 0.5 with a grammar, and otherwise 0.
    boost : dict of str to float, optional
        Words to favour, such as names, each with a factor on its probability, such as 20.
    beam, max_active : number or "auto", default="auto"
        How far behind the best a path may fall, in natural-log units of the language model, and
        about how many paths are kept. "auto" is 10 and 100, or 100 and 500 with a grammar.
    sample_rate : int, optional
        The rate of bare arrays, in Hz. All audio is resampled to 16 kHz.
    device : str, default="cpu"
        Where PyTorch runs the network, such as "cuda" or "mps".
    memory : str, path or joblib.Memory, optional
        A folder that keeps each utterance's scores, so that a parameter search computes them once.

    Attributes
    ----------
    revision_ : str or None
        The checkpoint's commit on the hub, or the digest of a folder's files.
    language_model_ : NGramLanguageModel, Grammar or None
        The language model, read or fitted.
    transcripts_ : list of str
        Those that ``fit`` was given. The output is in small letters if they mostly are.
    lm_weight_, word_penalty_ : float
        The values that "auto" stands for.
    confidence_model_ : dict
        How right and wrong words fit, from which all confidences and rejection follow.

    Examples
    --------
    ``PretrainedDecoder().predict(["meeting.mp3"])`` transcribes a file. These scores are made up:

    >>> import numpy as np
    >>> from skspeech import Grammar, PretrainedDecoder
    >>> tokens = ["<pad>", "|", "g", "n", "o"]
    >>> scores = 2.5 * np.eye(5)[[0, 2, 4, 4, 1, 4, 0, 4, 3, 0]]
    >>> PretrainedDecoder(tokens=tokens).predict([scores])[0]
    'go oon'
    >>> commands = Grammar(["go on", "no"])
    >>> PretrainedDecoder(language_model=commands, tokens=tokens).predict([scores])[0]
    'go on'
    """

    model: str | os.PathLike[str] = "facebook/wav2vec2-base-960h"
    language_model: Any = None
    _: KW_ONLY
    language: str | None = None
    adapter: str | None = None
    revision: str | None = None
    tokens: Any = None
    blank: int | str | None = None
    open_vocabulary: bool = True
    sample_rate: float | None = None
    device: str = "cpu"
    memory: Memory = None
    n_jobs: int | None = None
    verbose: int = 0

    @documented(returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Tune the search's weights and the confidences. The network does not change.

        Parameters
        ----------
        X : Sequences, paths or waveforms
            One item per utterance. About 1,500 words of them are listened to.
        y : array-like of shape (n_utterances,), optional
            Transcripts: strings or lists of words. Without them nothing is tuned, and
            ``lm_weight_`` is not if the language model was made from them.
        """
        with unchanged_on_error(self):
            utterances = as_sequences(X)
            for name in [name for name in vars(self) if name != name.strip("_")]:
                if name.endswith("_") or name in ("_language", "_units", "_fitted_params"):
                    del self.__dict__[name]
            self._record_parameters()
            self.revision_ = None if self.tokens is not None else self._checkpoint().revision
            said = [] if y is None else self._transcripts(y, utterances)
            self.transcripts_ = [" ".join(words) for words in said]
            self._change_language({"language_model"})
            usual = self._acoustic_model().usual_settings(0, is_closed=False)
            self.lm_weight_, self.word_penalty_ = usual.lm_weight, usual.word_penalty
            self.confidence_model_ = _CONFIDENCE.arrays()
            if any(said):
                self._tune_on_a_sample(utterances, said)
            else:
                self._recogniser()
        return self

    def _tune_on_a_sample(self, utterances: Sequences, said: Transcripts) -> None:
        language, order = self._language, np.random.RandomState(0).permutation(len(said))
        learns = self.language_model is not None and learns_from_transcripts(self.language_model)
        counts = np.cumsum([0, *(len(said[index]) for index in order)])
        is_held = counts[:-1] < min(_TUNING_WORDS, counts[-1] * (_HELD_SHARE if learns else 1))
        held, rest = ([said[index] for index in order[mask]] for mask in (is_held, ~is_held))
        has_weights = self.language_model is not None and not language.is_closed
        if learns and any(rest):
            fair = tuning_language_model(self.language_model, language.model, rest, held)
            language = replace(language, model=fair)
        # A model that has seen the text would be trusted too much.
        is_fair = has_weights and not has_seen(language.model, held)
        frames = self._check_frames(utterances[order[is_held]])
        self._tune(
            [TuningSet(self._recogniser(language=language), frames, held)], is_fair, has_weights
        )

    def _checkpoint(self) -> Checkpoint:
        fitted = self._as_fitted()
        found = Checkpoint.find(fitted.model, getattr(self, "revision_", fitted.revision))
        return replace(found, adapter=fitted.adapter)

    @cached_property
    def _units(self) -> TokenUnits:
        fitted = self._as_fitted()
        is_own = fitted.tokens is not None
        return TokenUnits(
            check_tokens(fitted.tokens, fitted.blank) if is_own else self._checkpoint().tokens
        )

    @cached_property
    def _language(self) -> Language:  # type: ignore[override]
        model = getattr(self, "language_model_", self.language_model)
        texts = getattr(self, "transcripts_", [])
        if model is not None and learns_from_transcripts(model) and not texts:
            raise ValueError(
                f"language_model={model!r} is made from transcripts. Pass them to fit, or give a "
                "fitted model, a Grammar or the path of a file."
            )
        given, code = AnyWord() if model is None else model, self._as_fitted().language
        language = _SpelledLanguage.make(Vocabulary(self._units), texts, given, code)
        is_open = check_flag("open_vocabulary", self.open_vocabulary) and not language.is_closed
        unknown = _FREE if model is None else _BESIDE_NGRAMS if is_open else None
        return replace(language, unknown=unknown).with_boost(self.boost)

    def _spoken(self, y: Any, count: int) -> list[list[SpokenWord]]:
        return read_transcripts(y, count, self._as_fitted().language, ())

    def _change_language(self, changed: set[str]) -> None:
        """Searching again with other weights should not compile the graph again."""
        if not changed - {*SETTINGS, *_RUNNING}:
            return
        for name in ("_units", "_language", *["language_model_"] * ("language_model" in changed)):
            self.__dict__.pop(name, None)
        if hasattr(self, "transcripts_"):
            model = self._language.model
            self.language_model_ = None if isinstance(model, AnyWord) else model

    def _confidence(self) -> ConfidenceModel:
        return super()._confidence() if hasattr(self, "confidence_model_") else _CONFIDENCE

    def _acoustic_model(self) -> CTCModel:
        units = self._units
        return CTCModel(units, TokenTopology(), TokenScorer(units, self.n_jobs, self.verbose))

    def _by_speaker(self, frames: Sequences, _: Any = None) -> Iterator[tuple[Array, Recogniser]]:
        yield np.arange(len(frames)), self._recogniser()

    def _check_frames(self, X: Utterances) -> Sequences:
        """The network's scores, which X may already be."""
        given, width, fitted = as_sequences(X), len(self._units.texts), self._as_fitted()
        self._recogniser()  # so that a bad parameter is refused before the network runs
        shapes = [item.shape[1:] if isinstance(item, np.ndarray) else () for item in given._items]
        if fitted.tokens is None and set(shapes) != {(width,)}:
            front_end = CTCFrontEnd(
                fitted.model,
                fitted.adapter,
                revision=getattr(self, "revision_", fitted.revision),
                sample_rate=fitted.sample_rate,
                **{name: getattr(self, name) for name in _RUNNING},
            )
            return front_end.fit_transform(X)
        for index, shape in enumerate(shapes):
            if shape != (width,):
                raise ValueError(
                    f"With tokens, X must hold scores of shape (n_frames, {width}), a column for "
                    f"each token and the blank; {given._name(index)} has "
                    f"{f'{shape[0]} columns' if len(shape) == 1 else 'none'}."
                )
            # Minus infinity is the log of a probability of 0.
            check_values(given[index].clip(-1), given._name(index), MAX_FEATURE_VALUE)
        return given if given.rate else Sequences(given, _FRAME_RATE)

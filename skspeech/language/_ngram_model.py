"""The n-gram language model."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.utils.validation import check_is_fitted

from .._core.base import TextEstimator, stores_parameters
from .._core.docstrings import FITTED, NO_Y, documented
from .._core.params import check_choice, check_flag, check_integer, check_number
from .._core.types import Array
from ._automaton import Automaton, backoff_automaton
from ._kneser_ney import estimate
from ._trie import ABSENT, END, MARKS, MAX_ORDER, NEVER, ROOT, START, UNKNOWN, Trie
from ._vocabulary import check_words, choose_vocabulary, is_typed, look_up, normalized, tokenize

# The highest count cut-off to look for, and the fewest n-grams that show one.
_MAX_CUT_OFF, _ENOUGH_NGRAMS = 5, 20
_TEXT = "X : iterable of sentences, or path\n    As for ``fit``."


@stores_parameters
class NGramLanguageModel(TextEstimator):
    """An n-gram language model with interpolated modified Kneser-Ney smoothing.

    Every word has a probability above zero after every history, however little text there
    is. :func:`skspeech.io.read_arpa` gives a fitted model too. ``clone`` keeps what a model
    has learned, so a fitted one can be a decoder's parameter in a search.

    Parameters
    ----------
    order : int, default=3
        Words in the longest n-gram, 1 to 10.
    vocabulary : list of str or Lexicon, optional
        The words to model, matched to the text in any letter case. Those that the text
        lacks get a small probability; other words count as ``<unk>``. By default, the
        text's words.
    max_words : int, optional
        Keep only this many words, the commonest.
    min_count : int or sequence of int, default=1
        Drop n-grams seen fewer times. A sequence gives the count for single words, bigrams
        and so on, its last entry serving the higher orders: ``(1, 2, 3)`` keeps bigrams
        seen twice and trigrams seen three times. It drops no word of ``vocabulary``.
    normalize : bool or "auto", default="auto"
        Whether the text is turned into spoken words as by :func:`normalize_text`, as a decoder
        does with transcripts. Words of ``vocabulary`` stay as typed. "auto" does so if over a
        tenth of the sentences have punctuation, or ``language`` is given. Otherwise the text is
        only split at white space.
    language : str, optional
        A code such as "en", for spelling out numbers.

    Attributes
    ----------
    normalized_ : bool
        Whether the text was normalised. Text to be scored is treated alike.
    vocabulary_ : list of str
        The word of each id: ``<unk>``, ``<s>``, ``</s>``, then the words.
    n_ngrams_ : ndarray of shape (n_orders,)
        How many n-grams each order has. Empty orders are left out.
    contexts_ : ndarray of shape (n_rows,)
        Row 0 of this and the next three arrays is the empty n-gram, and each other row one
        n-gram. This is the row of the n-gram without its last word.
    words_ : ndarray of shape (n_rows,)
        The id of the last word.
    log_probs_ : ndarray of shape (n_rows,)
        The natural log of its probability after the context.
    backoffs_ : ndarray of shape (n_rows,)
        The natural log of the n-gram's back-off weight.

    Examples
    --------
    >>> from skspeech import NGramLanguageModel
    >>> model = NGramLanguageModel(order=2).fit(["turn left", "turn right", "go left"])
    >>> model.vocabulary_
    ['<unk>', '<s>', '</s>', 'go', 'left', 'right', 'turn']
    >>> round(model.perplexity(["turn left"]), 1), round(model.perplexity(["left turn"]), 1)
    (2.2, 10.0)
    """

    order: int = 3
    _: KW_ONLY
    vocabulary: Iterable[str] | None = None
    max_words: int | None = None
    min_count: int | Sequence[int] = 1
    normalize: bool | str = "auto"
    language: str | None = None

    @documented(NO_Y, returns=FITTED)
    def fit(self, X: Any, y: None = None) -> Self:
        """Count the n-grams of a text and smooth them.

        Parameters
        ----------
        X : iterable of sentences, or path
            Strings or lists of words; or a UTF-8 file (also ``.gz`` or ``.xz``) with a
            sentence a line. In text that is not normalised, and without a ``vocabulary``,
            words in different letter case are different words.
        """
        min_counts = self._min_counts()
        max_words = check_integer("max_words", self.max_words, at_least=1, if_none=None)
        normalize = check_choice("normalize", self.normalize, ("auto", True, False))
        allowed = None if self.vocabulary is None else check_words("vocabulary", self.vocabulary)
        seen, tokens = tokenize(X)
        if normalize == "auto":
            normalize = self.language is not None or is_typed(seen, tokens)
        if normalize:
            seen, tokens = normalized(seen, tokens, self.language, allowed)
        counts = np.bincount(tokens, minlength=len(seen))
        vocabulary = choose_vocabulary(seen, counts, allowed, max_words, min_counts[0])
        if len(vocabulary) == len(MARKS):
            raise ValueError(
                f"The text has no word that is seen at least {min_counts[0]} time(s). Give more "
                "text, or lower min_count."
            )
        tokens = look_up(vocabulary, seen, any_case=allowed is not None)[tokens]
        trie = estimate(tokens, len(vocabulary), min_counts)
        self._record_parameters()
        return self._store(vocabulary, trie, normalized=bool(normalize))

    @classmethod
    def uniform(cls, words: Iterable[str]) -> Self:
        """Make the model in which each word, and the end of the sentence, is equally likely.

        Parameters
        ----------
        words : list of str or Lexicon
            The vocabulary.

        Returns
        -------
        NGramLanguageModel
            A fitted model of order 1.
        """
        vocabulary = [*MARKS, *check_words("words", words)]
        size = len(vocabulary)
        if size == len(MARKS):
            raise ValueError("words is empty: at least 1 word is needed.")
        log_probs = np.full(size, -np.log(size - 2))
        log_probs[[UNKNOWN, START]] = NEVER
        unigrams = np.full(size, ROOT), np.arange(size), log_probs, np.zeros(size)
        return cls(order=1)._store(vocabulary, Trie.from_blocks([unigrams]))

    def score_samples(self, X: Any) -> Array:
        """Give the natural log of each sentence's probability, its end included.

        Parameters
        ----------
        X : iterable of sentences, or path
            As for ``fit``. A word outside the vocabulary is scored as ``<unk>``.

        Returns
        -------
        ndarray of shape (n_sentences,)
            Divide by ``np.log(10)`` for the units of ARPA files.
        """
        tokens, scores = self._score_tokens(X, skip_unknown=False)
        return np.add.reduceat(scores, np.append(0, np.flatnonzero(tokens == END)[:-1] + 1))

    @documented(_TEXT, NO_Y)
    def score(self, X: Any, y: None = None) -> float:
        """Give the mean log probability per word, which is minus the log of the perplexity.

        Returns
        -------
        float
            Greater is better. It compares models of one vocabulary only.
        """
        return float(self._score_tokens(X, skip_unknown=False)[1].mean())

    @documented(_TEXT)
    def perplexity(self, X: Any, *, skip_unknown: bool = False) -> float:
        """Give the perplexity of a text, counting each word and each sentence end.

        Parameters
        ----------
        skip_unknown : bool, default=False
            Leave words outside the vocabulary out of the mean. By default they are scored
            as ``<unk>``, as KenLM does.

        Returns
        -------
        float
            Lower is better.
        """
        scores = self._score_tokens(X, check_flag("skip_unknown", skip_unknown))[1]
        return float(np.exp(-scores.mean()))

    def word_ids(self, words: Iterable[str]) -> Array:
        """Find words in ``vocabulary_``: as spelled, or else in another letter case.

        Parameters
        ----------
        words : list of str
            The words.

        Returns
        -------
        ndarray of shape (n_words,)
            Their ids; 0, which is ``<unk>``, for a word that the model lacks.
        """
        check_is_fitted(self)
        return look_up(
            self.vocabulary_, [words] if isinstance(words, str) else words, any_case=True
        )

    def with_words(self, words: Iterable[str], probability: float | None = None) -> Self:
        """Return a copy that knows more words. The others make room in proportion.

        Parameters
        ----------
        words : list of str or Lexicon
            The words to add. Those that the model has, in any letter case, stay as they are.
        probability : float, optional
            The unigram probability of each. By default that of an average word.

        Returns
        -------
        NGramLanguageModel
            A new fitted model, in which the old words keep their ids.
        """
        trie = self._trie()
        words = check_words("words", words)
        new = [word for word, id_ in zip(words, self.word_ids(words), strict=True) if not id_]
        if not new:
            return copy.copy(self)
        usual = 1 / (trie.n_words - 2 + len(new))
        each = check_number("probability", probability, above=0, below=1 / len(new), if_none=usual)
        trie = trie.with_words(len(new), each)
        return copy.copy(self)._store([*self.vocabulary_, *new], trie, normalized=self.normalized_)

    def automaton(self) -> Automaton:
        """Give the model in the form that a decoder searches.

        Returns
        -------
        Automaton
            Flat arrays with a state for each history that the model tells apart.
        """
        return backoff_automaton(self._trie())

    def __sklearn_clone__(self) -> Self:
        # A copy rather than self, so that refitting the clone leaves this model alone.
        return copy.copy(self) if hasattr(self, "vocabulary_") else super().__sklearn_clone__()

    def _has_seen(self, transcripts: Sequence[Sequence[str]]) -> bool:
        """Whether it holds nearly all their longest n-grams that reach some count cut-off."""
        trie = self._trie()
        ids = self.word_ids([word for words in transcripts for word in (MARKS[START], *words)])
        if not 2 <= trie.order <= len(ids):
            return False
        ngrams = sliding_window_view(ids, trie.order)
        ngrams, counts = np.unique(
            ngrams[ngrams.min(axis=1) >= len(MARKS)], axis=0, return_counts=True
        )
        rows = 1 + ngrams[:, 0]
        for words in ngrams.T[1:]:
            rows = trie.find(rows, words)
        for cut_off in range(1, _MAX_CUT_OFF + 1):
            is_held = rows[counts >= cut_off] != ABSENT
            if len(is_held) >= (_ENOUGH_NGRAMS if cut_off > 1 else 1) and is_held.mean() > 0.99:
                return True
        return False

    def _min_counts(self) -> list[int]:
        order = check_integer("order", self.order, at_least=1, at_most=MAX_ORDER)
        given: Any = self.min_count if np.ndim(self.min_count) else [self.min_count]
        counts = [check_integer("min_count", count, at_least=1) for count in given]
        if not counts or counts != sorted(counts):
            raise ValueError(
                "min_count must give a count for single words, bigrams and so on, none lower "
                f"than the one before; got {self.min_count!r}."
            )
        return (counts + counts[-1:] * order)[:order]

    def _score_tokens(self, X: Any, skip_unknown: bool) -> tuple[Array, Array]:
        """The id and log probability of each word and sentence end."""
        trie = self._trie()
        seen, tokens = tokenize(X)
        if self.normalized_:
            seen, tokens = normalized(seen, tokens, self._as_fitted().language, self.vocabulary_)
        ids = self.word_ids(seen)
        tokens = ids[tokens]
        counted = tokens != START
        if skip_unknown:
            counted &= tokens != UNKNOWN
        elif trie.log_probs[1 + UNKNOWN] < NEVER / 2 and (tokens == UNKNOWN).any():
            unknown = [seen[index] for index in np.flatnonzero(ids == UNKNOWN)[1:6]]
            warnings.warn(
                f"The model gives no probability to words outside its vocabulary, such as "
                f"{unknown}. Add them with with_words, or use perplexity(X, skip_unknown=True).",
                stacklevel=3,
            )
        return tokens[counted], trie.score(tokens, tokens == START)[counted]

    def _store(self, vocabulary: list[str], trie: Trie, *, normalized: bool = False) -> Self:
        self.normalized_ = normalized
        self.vocabulary_ = vocabulary
        self.n_ngrams_ = trie.sizes
        self.contexts_ = trie.contexts
        self.words_ = trie.words
        self.log_probs_ = trie.log_probs
        self.backoffs_ = trie.backoffs
        return self

    def _trie(self) -> Trie:
        """The fitted arrays, checked so that they are safe to hand to a kernel."""
        check_is_fitted(self)
        sizes = self._fitted_array("n_ngrams_", (None,), np.int64)
        shape, n_words = (1 + int(sizes.sum()),), len(self.vocabulary_)
        trie = Trie(
            sizes,
            self._fitted_array("contexts_", shape, np.int32),
            self._fitted_array("words_", shape, np.int32, indexes=n_words),
            self._fitted_array("log_probs_", shape),
            self._fitted_array("backoffs_", shape),
        )
        if not _is_sorted_by_order(trie, n_words):
            raise ValueError(
                "The fitted model is damaged: contexts_, words_ and n_ngrams_ do not describe "
                "sorted n-grams of vocabulary_. Load or fit it again."
            )
        return trie


def _is_sorted_by_order(trie: Trie, n_words: int) -> bool:
    if not (trie.order and trie.sizes.min() > 0 and trie.n_words == n_words >= len(MARKS)):
        return False
    blocks = [slice(ROOT, ROOT + 1), *trie.blocks()]
    return bool(
        trie.contexts[ROOT] == ABSENT
        and (trie.keys[1:] > trie.keys[:-1]).all()
        and all(
            below.start <= trie.contexts[block.start] <= trie.contexts[block.stop - 1] < below.stop
            for below, block in pairwise(blocks)
        )
    )

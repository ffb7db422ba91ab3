"""A language model that allows only what it lists."""

from collections.abc import Mapping
from functools import cached_property
from reprlib import repr as short_repr
from typing import Any, Self

import numpy as np

from .._core.normalization import Normalizer, has_punctuation
from .._core.params import check_number
from .._core.spelling import WordIndex
from .._core.transcripts import transcript_texts
from .._core.types import Array
from ._automaton import NO_STATE, Automaton, check_automaton
from ._determinize import determinize
from ._expansions import Alternatives, Concatenation, Expansion, GrammarError, expand
from ._trie import MARKS, UNKNOWN
from ._vocabulary import check_words, is_mark

# Sums of weights then stay finite.
MAX_WEIGHT = 1e30


class Grammar:
    """A language model that allows the given phrases and nothing else.

    Pass it as a decoder's ``language_model``. For options, repeats and rules, write a JSGF file
    and use :func:`skspeech.io.read_jsgf`. A grammar never changes, and needs no ``fit``.

    Parameters
    ----------
    phrases : list of str, list of lists of str, or dict of str to float
        What may be said, all equally likely; or each phrase with its weight. Letter case does not
        matter. A phrase with punctuation loses it, as by :func:`normalize_text`.
    language : str, optional
        A code such as "en", for spelling out numbers.

    Attributes
    ----------
    vocabulary_ : list of str
        The word of each id: ``<unk>``, ``<s>``, ``</s>``, then the words.
    is_closed : bool
        True: a decoder gives one of its sentences, or no words.

    Examples
    --------
    >>> from skspeech.language import Grammar
    >>> grammar = Grammar(["lights on", "lights off", "Wait 5 minutes!"], language="en")
    >>> "wait five minutes" in grammar, "lights" in grammar
    (True, False)
    >>> grammar
    Grammar(6 words, 5 states)
    """

    is_closed = True

    def __init__(self, phrases: Any, *, language: str | None = None) -> None:
        if isinstance(phrases, str) or hasattr(phrases, "__fspath__"):
            raise ValueError(
                f"phrases must be a list; got {short_repr(phrases)}. Wrap one phrase in a list, or "
                "read a grammar file with skspeech.io.read_jsgf."
            )
        given = sorted(phrases) if isinstance(phrases, set | frozenset) else phrases
        texts = transcript_texts(list(given) if isinstance(given, Mapping) else given, "phrases")
        weights = [1.0] * len(texts)
        if isinstance(phrases, Mapping):
            weights = [
                check_number("The weight of a phrase", weight, at_least=0, at_most=MAX_WEIGHT)
                for weight in phrases.values()
            ]
        normalizer = Normalizer(language)
        items: list[Expansion] = []
        for text in texts:
            if "|" in text or any(map(is_mark, text.split())):
                raise ValueError(
                    f"The phrase {text[:80]!r} must be plain words. List each alternative, or "
                    "write a JSGF file and use skspeech.io.read_jsgf."
                )
            is_typed = language is not None or has_punctuation(text)
            items.append(Concatenation([*(normalizer.words(text) if is_typed else text.split())]))
        if not any(text.strip() for text in texts):
            raise ValueError("phrases is empty: at least 1 phrase is needed.")
        self._compile(Alternatives(items, weights), {}, language)

    def automaton(self) -> Automaton:
        """Give the grammar in the form that a decoder searches.

        Returns
        -------
        Automaton
            Flat arrays. No state backs off, and a sentence may end in only some.
        """
        return self._automaton

    def score_samples(self, X: Any) -> Array:
        """Give the natural log of each sentence's probability.

        Parameters
        ----------
        X : list of str, or list of lists of str
            The sentences, in any letter case.

        Returns
        -------
        ndarray of shape (n_sentences,)
            Minus infinity for a sentence that the grammar does not allow.
        """
        normalizer = Normalizer(self._language, self._index)
        return np.array([self._score(normalizer.words(text)) for text in transcript_texts(X, "X")])

    def __contains__(self, sentence: Any) -> bool:
        return bool(self.score_samples([sentence])[0] > -np.inf)

    def __repr__(self) -> str:
        n_states = len(self._automaton.backoff_state)
        return f"Grammar({len(self.vocabulary_) - len(MARKS)} words, {n_states} states)"

    def __sklearn_clone__(self) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        words = self.vocabulary_[len(MARKS) :]
        return {"words": words, "language": self._language, "automaton": self._automaton._asdict()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.vocabulary_ = [*MARKS, *check_words("words", state["words"])]
        self._automaton = check_automaton(state["automaton"], len(self.vocabulary_))
        self._language = state["language"]

    def _compile(self, root: Expansion, rules: dict[str, Expansion], language: str | None) -> Self:
        self.vocabulary_, self._automaton = determinize(expand(root, rules))
        self._language = language
        if len(self.vocabulary_) == len(MARKS):
            raise GrammarError("The grammar has no word that can be said.")
        return self

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.vocabulary_)}

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self._ids)

    def _score(self, words: list[str]) -> float:
        total, state = 0.0, self._automaton.start
        for word in words:
            found = self._index.find(word)
            log_prob, state = self._automaton.step(state, self._ids[found[0]] if found else UNKNOWN)
            total += log_prob
        return total if state == NO_STATE else total + float(self._automaton.final_log_prob[state])

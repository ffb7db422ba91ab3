"""Guessing how words are pronounced."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, pairwise
from reprlib import repr as short_repr
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from .._core.base import TextEstimator, stores_parameters
from .._core.docstrings import FITTED, documented
from .._core.params import check_integer
from .._core.spelling import folded_letters
from .._core.types import Array
from ._automaton import backoff_automaton, check_automaton
from ._graphone_alignment import MAX_LETTERS, align_lexicon, offsets_of
from ._graphones import search
from ._kneser_ney import estimate
from ._lexicon import Lexicon
from ._trie import END, MARKS, MAX_ORDER, START

# In natural-log units. A wider beam finds nothing more on CMUdict.
_BEAM_WIDTH = 10.0
_WORDS_PER_CALL = 4096
_FILLER = re.compile(r"[<\[{+!].*[>\]}+]|!sil")
_DIGIT = re.compile(r"\d")


@stores_parameters
class PronunciationModel(TextEstimator):
    """Learns from a lexicon to pronounce the words that it lacks (grapheme to phoneme).

    This is a joint-sequence model (Bisani and Ney, 2008). ``fit`` finds which phones each letter
    gives in each word, and estimates a Kneser-Ney n-gram model of these pairs, called graphones.
    ``predict`` searches for the likeliest graphones that spell a word. It suits any script whose
    letters stand for sounds, and ignores letter case.

    Parameters
    ----------
    order : int, default=7
        Letters in the longest n-gram, 1 to 10. A lower order gives a smaller model, which is
        enough for a language with regular spelling.

    Attributes
    ----------
    graphones_ : list of str
        Each letter followed by the phones that it may give, as in ``"x K S"``, sorted by letter.
    automaton_ : dict
        The arrays of the n-gram model, which reads a word from its last letter to its first.

    Examples
    --------
    >>> from skspeech.language import PronunciationModel
    >>> lexicon = {"cat": "K AE T", "bit": "B IH T", "tax": "T AE K S", "kit": "K IH T"}
    >>> model = PronunciationModel().fit(lexicon)
    >>> model.predict(["bat", "Tic", "dog"]).tolist()  # it has seen no d, o or g
    ['B AE T', 'T IH K', '']
    """

    order: int = 7

    @documented(returns=FITTED)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how letters sound.

        Parameters
        ----------
        X : Lexicon, dict or path; or list of str
            A lexicon, in any form that :class:`Lexicon` takes; or, with ``y``, the words. Fillers
            such as ``<unk>`` and abbreviations with many phones to a letter are passed over.
        y : list of str, optional
            The pronunciation of each word, as in ``"W AH N"``.
        """
        order = check_integer("order", self.order, at_least=1, at_most=MAX_ORDER)
        lexicon = _as_lexicon(X, y)
        words = [word for word in lexicon if not _FILLER.fullmatch(word.lower())]
        # A few entries such as "3d" cannot teach how to read numbers. Tone numbers are common.
        plain = [word for word in words if not _DIGIT.search(word)]
        words = plain if 2 * len(plain) > len(words) else words
        aligned = align_lexicon(
            [(folded_letters(word)[::-1], way[::-1]) for word in words for way in lexicon[word]]
        )
        starts, stops = aligned.offsets[:-1], aligned.offsets[1:]
        marks = np.repeat([END, START], len(starts))
        tokens = np.insert(aligned.tokens + len(MARKS), np.append(stops, starts), marks)
        tokens = tokens if len(tokens) else np.array([START, END])
        trie = estimate(tokens.astype(np.int32), len(MARKS) + len(aligned.letters), [1] * order)
        pairs = zip(aligned.letters, aligned.phones, strict=True)
        self.graphones_ = [" ".join([letter, *phones[::-1]]) for letter, phones in pairs]
        self.automaton_ = backoff_automaton(trie)._asdict()
        return self

    def predict(self, X: Iterable[str]) -> Array:
        """Give the likeliest pronunciation of each word.

        Parameters
        ----------
        X : list of str
            The words. An accent that the lexicon never has is ignored, as is punctuation.

        Returns
        -------
        ndarray of str, of shape (n_words,)
            Phones joined by spaces. It is "" for a word that cannot be pronounced: one with a
            letter or digit that was never seen, with no sound, or with over 64 letters.
        """
        check_is_fitted(self)
        automaton = check_automaton(self.automaton_, len(MARKS) + len(self.graphones_))
        alphabet, firsts = np.unique([each[0] for each in self.graphones_], return_index=True)
        ids = {letter: index for index, letter in enumerate(alphabet.tolist())}
        bounds = (len(MARKS) + np.append(firsts, len(self.graphones_))).astype(np.int32)
        sounds = [""] * len(MARKS) + [each[2:] for each in self.graphones_]
        has_phones = np.array(list(map(bool, sounds)), dtype=np.uint8)
        spelled = [_letter_ids(word, ids)[::-1] for word in _check_words(X)]
        guesses = []
        for batch in gen_batches(len(spelled), _WORDS_PER_CALL) if spelled else ():
            letters = np.fromiter(chain.from_iterable(spelled[batch]), np.int32)
            offsets, found = offsets_of(spelled[batch]), np.empty_like(letters)
            search(automaton, bounds, has_phones, letters, offsets, _BEAM_WIDTH, found)
            said = [sounds[index] for index in found.clip(min=0).tolist()]
            guesses += [
                " ".join(filter(None, reversed(said[start:stop])))
                for start, stop in pairwise(offsets.tolist())
            ]
        return np.array(guesses, dtype=object)

    @documented(like=fit)
    def score(self, X: Any, y: Any = None) -> float:
        """Give the share of words whose guess is exactly one of their pronunciations.

        Returns
        -------
        float
            From 0 to 1.
        """
        lexicon = _as_lexicon(X, y)
        pairs = zip(self.predict(lexicon), lexicon.values(), strict=True)
        return float(np.mean([tuple(guess.split()) in ways for guess, ways in pairs]))


def _as_lexicon(X: Any, y: Any) -> Lexicon:
    if y is None:
        return Lexicon(X)
    words, ways = _check_words(X), list(y)
    if len(words) != len(ways):
        raise ValueError(f"y has {len(ways)} pronunciations for {len(words)} words. Give one each.")
    return Lexicon(list(zip(words, ways, strict=True)))


def _check_words(X: Any) -> list[str]:
    is_list = isinstance(X, Iterable) and not isinstance(X, str) and not hasattr(X, "columns")
    words: list[Any] = list(X) if is_list else [None]
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f"X must be a list of words; got {short_repr(X)}.")
    return words


def _letter_ids(word: str, ids: dict[str, int]) -> list[int]:
    """The ids of a word's letters, or none if it cannot be pronounced."""
    if _FILLER.fullmatch(word.lower()) or not any(map(str.isalpha, word)):
        return []
    found = []
    for letter in folded_letters(word):
        for part in letter if letter in ids else unicodedata.normalize("NFKD", letter.casefold()):
            if part in ids:
                found.append(ids[part])
            elif unicodedata.category(part)[0] in "LNS":
                return []
    return found if len(found) <= MAX_LETTERS else []

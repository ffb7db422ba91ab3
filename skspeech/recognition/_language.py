"""The decoder's ``language_model`` parameter."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from .._alignment.units import Units, spellings
from .._core.transcripts import fold
from ..language import NGramLanguageModel
from ..language._arpa import read_arpa
from ..language._automaton import build_automaton
from ..language._trie import MARKS, ROOT

ORDERS = {"uniform": 0, "bigram": 2, "trigram": 3}


def source_of(language_model: Any) -> str | None:
    """The name or path that a model is made from; None for a model itself."""
    if isinstance(language_model, NGramLanguageModel):
        return None
    if not isinstance(language_model, str | os.PathLike):
        raise ValueError(_expected(language_model))
    return os.fspath(language_model)


def learns_from_transcripts(language_model: Any) -> bool:
    source = source_of(language_model)
    return not hasattr(language_model, "vocabulary_") if source is None else source in ORDERS


def make_language_model(
    language_model: Any, transcripts: Sequence[str], unseen: Sequence[str] = ()
) -> NGramLanguageModel:
    """The fitted model. One made of ``transcripts`` has the words of ``unseen`` too."""
    source = source_of(language_model)
    if not learns_from_transcripts(language_model):
        if source is not None and not os.path.exists(source):  # noqa: PTH110
            raise ValueError(_expected(language_model) + " There is no such file.")
        return language_model if source is None else read_arpa(source)
    spelled = spellings(text.split() for text in (*transcripts, *unseen))
    words = sorted(spelled.values())
    if source == "uniform":
        return NGramLanguageModel.uniform(words)
    sentences = [[spelled[fold(word)] for word in text.split()] for text in transcripts]
    model = clone(language_model) if source is None else NGramLanguageModel(ORDERS[source])
    if source is not None:
        model.set_params(vocabulary=words)
    return model.fit(sentences)


def check_vocabulary(model: NGramLanguageModel, units: Units, transcripts: Sequence[str]) -> None:
    """Refuse a model with no word that can be said, and warn if that is true of most."""
    words = model.vocabulary_[len(MARKS) :]
    missing = [word for word in words if not units.pronunciations(word)]
    problem = (
        f"{len(missing)} of the language model's {len(words)} words have no pronunciation and "
        f"cannot be recognised, such as {missing[:5]}. Add them to the lexicon."
    )
    if len(missing) == len(words):
        raise ValueError(problem)
    # Training has already warned about the words of its own transcripts.
    trained = spellings(text.split() for text in transcripts)
    if 2 * sum(fold(word) not in trained for word in missing) > len(words):
        warnings.warn(problem, stacklevel=4)


def has_memorised(model: NGramLanguageModel, transcripts: Sequence[Sequence[str]]) -> bool:
    """Whether the model holds nearly all these n-grams, as one fitted on them would."""
    automaton, found = build_automaton(model), []
    for words in transcripts:
        state = automaton.start
        for word in model.word_ids(words):
            followers = automaton.arc_word[slice(*automaton.arc_offsets[state : state + 2])]
            found.append(state != ROOT and word in followers)
            state = automaton.step(state, word)[1]
    return sum(found) > 0.95 * len(found)


def _expected(value: Any) -> str:
    return (
        f"language_model must be one of {', '.join(map(repr, ORDERS))}, an NGramLanguageModel or "
        f"the path of an ARPA file; got {value!r}."
    )

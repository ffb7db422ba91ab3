"""The decoder's ``language_model`` parameter."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from .._alignment.letters import letter_tokens
from .._alignment.units import Transcripts, spellings
from .._alignment.vocabulary import Vocabulary
from .._core.spelling import fold
from ..language import NGramLanguageModel
from ..language._arpa import read_arpa
from ..language._automaton import LanguageModel, is_closed
from ..language._jsgf import read_jsgf
from ..language._trie import MARKS

ORDERS = {"uniform": 0, "bigram": 2, "trigram": 3, "letters": 6}


def source_of(language_model: Any) -> str | None:
    """The name or path that a model is made from; None for a model itself."""
    if hasattr(language_model, "automaton") and not isinstance(language_model, type):
        return None
    if not isinstance(language_model, str | os.PathLike):
        raise ValueError(_expected(language_model))
    return os.fspath(language_model)


def is_jsgf(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike)
    return is_path and os.fspath(source).lower().endswith((".gram", ".jsgf"))


def learns_from_transcripts(language_model: Any) -> bool:
    source = source_of(language_model)
    return not hasattr(language_model, "vocabulary_") if source is None else source in ORDERS


def make_language_model(
    language_model: Any,
    transcripts: Sequence[str],
    unseen: Sequence[str] = (),
    language: str | None = None,
) -> LanguageModel:
    """The fitted model. One made of ``transcripts`` has the words of ``unseen`` too."""
    source = source_of(language_model)
    if not learns_from_transcripts(language_model):
        if source is None:
            return language_model
        if not os.path.exists(source):  # noqa: PTH110
            raise ValueError(_expected(language_model) + " There is no such file.")
        return read_jsgf(source, language=language) if is_jsgf(source) else read_arpa(source)
    if source == "letters":
        transcripts, unseen = (
            [" ".join(letter_tokens(text.split())) for text in part]
            for part in (transcripts, unseen)
        )
    spelled = spellings(text.split() for text in (*transcripts, *unseen))
    words = sorted(spelled.values())
    if source == "uniform":
        return NGramLanguageModel.uniform(words)
    sentences = [[spelled[fold(word)] for word in text.split()] for text in transcripts]
    model = clone(language_model) if source is None else NGramLanguageModel(ORDERS[source])
    if source is not None:
        model.set_params(vocabulary=words, normalize=False)
    return model.fit(sentences)


def check_vocabulary(
    model: LanguageModel, vocabulary: Vocabulary, transcripts: Sequence[str]
) -> None:
    """Refuse a model with no word that can be said, and warn if that is true of most."""
    words = model.vocabulary_[len(MARKS) :]
    missing = [word for word in words if not vocabulary.units.pronunciations(word)]
    remedy = vocabulary.remedy(missing)
    if missing and all(map(str.isdigit, missing)):
        remedy = 'Write numbers as words, or give the language model a language, such as "en".'
    problem = (
        f"{len(missing)} of the language model's {len(words)} words have no pronunciation and "
        f"cannot be recognised, such as {missing[:5]}. {remedy}"
    )
    # A grammar's phrases would silently go missing with the word.
    if missing and (len(missing) == len(words) or is_closed(model)):
        raise ValueError(problem)
    # Training has already warned about the words of its own transcripts.
    trained = spellings(text.split() for text in transcripts)
    if 2 * sum(fold(word) not in trained for word in missing) > len(words):
        warnings.warn(problem, stacklevel=4)


def tuning_language_model(
    language_model: Any, fitted: LanguageModel, training: Transcripts, held_out: Transcripts
) -> LanguageModel:
    """A model that has not seen the held-out text. One that has would be trusted too much.

    A grammar is set aside too, since it need not allow the transcripts.
    """
    if not learns_from_transcripts(language_model):
        if not is_closed(fitted) and not has_seen(fitted, [*training, *held_out]):
            return fitted
        language_model = "bigram"
    seen, unseen = ([" ".join(words) for words in part] for part in (training, held_out))
    return make_language_model(language_model, seen, unseen)


def has_seen(model: LanguageModel, transcripts: Transcripts) -> bool:
    return hasattr(model, "_has_seen") and model._has_seen(transcripts)


def _expected(value: Any) -> str:
    return (
        f"language_model must be one of {', '.join(map(repr, ORDERS))}, an NGramLanguageModel, a "
        f"Grammar or the path of an ARPA or JSGF file; got {value!r}."
    )

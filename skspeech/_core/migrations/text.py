"""Migrations from format 1, by the name of a class or of one of its bases."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from ..spelling import compose, fold


def _old_fold(word: str) -> str:
    return compose(word.casefold().replace("\u2019", "'"))


def refold_words(state: dict[str, Any]) -> None:
    """Keep a decoder's words as it learned them, when "Maße" and "Masse" had one key."""
    if "transcripts_" not in state:
        return
    trained = Counter(word for text in state["transcripts_"] for word in text.split())
    words = [*trained, *state["added_words_"], *state["language_model_"].vocabulary_]
    changed = {_old_fold(word) for word in words if fold(word) != _old_fold(word)}
    affected = [word for word in words if _old_fold(word) in changed]
    counts = state["pronunciation_counts_"]
    state["pronunciation_counts_"] = counts | {
        fold(word): counts[_old_fold(word)] for word in affected if _old_fold(word) in counts
    }
    if (lexicon := state["lexicon_"]) is None:
        # Words with one key shared a model, which is named after the commonest of them.
        named = {_old_fold(unit): unit for unit in state["units_"] if _old_fold(unit) in changed}
        state["transcripts_"] = [
            " ".join(named.get(_old_fold(word), word) for word in text.split())
            for text in state["transcripts_"]
        ]
    elif lost := [word for word in words if word not in lexicon]:
        known = {_old_fold(word): word for word in lexicon}
        found = {word: lexicon[known[key]] for word in lost if (key := _old_fold(word)) in known}
        state["lexicon_"] = lexicon.with_words(found) if found else lexicon


def keep_text_as_typed(state: dict[str, Any]) -> None:
    """An n-gram model only split its text at white space."""
    if "vocabulary_" in state:
        state["normalized_"] = False


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {
    "HybridHMMDecoder": refold_words,
    "NGramLanguageModel": keep_text_as_typed,
}

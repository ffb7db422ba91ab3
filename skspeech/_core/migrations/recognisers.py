"""Migrations of recognisers and language models."""

from collections import Counter

import numpy as np

from ..spelling import compose, fold
from ..types import Migrations, State


def _old_fold(word: str) -> str:
    return compose(word.casefold().replace("\u2019", "'"))


def refold_words(state: State) -> None:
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


def _keep_text_as_typed(state: State) -> None:
    """An n-gram model only split its text at white space."""
    if "vocabulary_" in state:
        state["normalized_"] = False


def _hear_any_sound(state: State) -> None:
    if "estimator_" in state:
        state.pop("persistence_floor_", None)
        del state["constant_is_silence_"]
        # Whether it learned speech is unknown, so any sound may be a word.
        state["speech_threshold_"] = 1e-6
    if "transcripts_" in state:
        deficit = 2.3 if type(state["estimator_"]).__name__ == "FrameGMMClassifier" else 0.9
        state["confidence_model_"] = {
            "typical_deficit": deficit,
            "weights": np.array([0.5, 0.45, -4, 0, 0, 0, 0]),
        }
        state.update(guessed_words_={}, uses_letters_=False)


def _add_wrong_words(state: State) -> None:
    """Only right words were measured. Wrong ones are put where rejection stays as it was."""
    if "confidence_model_" not in state:
        return
    right, weights = (state["confidence_model_"][name] for name in ("typical_deficit", "weights"))
    # The odds fell with the fourth power of a deficit, and were even at so many typical ones.
    slope, even = 4.0, 2.2 if state["lexicon_"] is None else 4.0
    # The filler was the best state and not the sum of all, which adds about this to a deficit.
    deficit, right = even * right + 0.3, right + 0.3
    weights = np.array(weights, dtype=float)
    weights[0] += weights[2] * np.log(deficit / right)
    weights[2] /= -slope
    # Today's odds are even at 0.3 of the way from right to wrong.
    right, wrong = 0.49 * deficit, 2.19 * deficit
    state["confidence_model_"] = {"right": right, "wrong": wrong, "weights": weights}


MIGRATIONS: Migrations = {
    (1, "HybridHMMDecoder"): refold_words,
    (1, "NGramLanguageModel"): _keep_text_as_typed,
    (1, "HybridHMM"): _hear_any_sound,
    (2, "HybridHMMDecoder"): _add_wrong_words,
}

"""Bringing an estimator that an earlier release saved up to date.

Each migration changes the saved attributes of one class, or of all that derive from it.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .spelling import compose, fold

State: TypeAlias = dict[str, Any]

# Format 1 is release 0.1.0, whose files name no format.
FORMAT = 2


def migrate(kind: type, state: State, saved_format: int) -> None:
    """Change the saved attributes in place to those that the class has today."""
    if saved_format > FORMAT:
        raise ValueError(
            f"This {kind.__name__} was saved by a later release of skspeech, in format "
            f"{saved_format}; this one reads up to format {FORMAT}. Upgrade skspeech."
        )
    if saved_format == 1:
        for base in reversed(kind.__mro__):
            if base.__name__ in _FROM_FORMAT_1:
                _FROM_FORMAT_1[base.__name__](state)


def _record_fitted_parameters(state: State) -> None:
    if "sample_rate_" in state:
        names = [name for name in state if name == name.strip("_")]
        state["_fitted_parameters"] = {name: state[name] for name in names}


def _keep_ordinary_pauses(state: State) -> None:
    """Later steps were trained on statistics that included the pauses round an utterance."""
    if "n_features_in_" in state:
        state["margin_"] = 0.5


def _keep_every_pause(state: State) -> None:
    """Later steps learned which segments hold the pauses."""
    if "n_features_in_" in state:
        state["margin_"] = None


def _name_weights(names: Callable[[State], list[str]], state: State) -> None:
    """Networks kept two lists, ``coefs_`` and ``intercepts_``, in the order of their layers."""
    if "coefs_" not in state:
        return
    ordered = names(state)
    is_intercept = [name.endswith((".intercept", ".logit")) for name in ordered]
    arrays = {False: iter(state.pop("coefs_")), True: iter(state.pop("intercepts_"))}
    state["weights_"] = {
        name: next(arrays[kind]) for name, kind in zip(ordered, is_intercept, strict=True)
    }
    state.pop("depth_", None)
    state["_fitted_params"] = {
        name: value for name, value in state.items() if "_" not in (name[0], name[-1])
    }


def _dense(*layers: str) -> list[str]:
    return [f"{layer}.{kind}" for layer in layers for kind in ("coef", "intercept")]


def _hidden(count: int) -> list[str]:
    return [f"hidden{depth + 1}" for depth in range(count)]


def _plain(state: State) -> list[str]:
    has_memory = len(state["intercepts_"]) > len(state["coefs_"])  # a gamma filter
    return ["memory.logit"] * has_memory + _dense(*_hidden(len(state["coefs_"]) - 1), "output")


def _bottleneck(state: State) -> list[str]:
    layers = _hidden(len(state["coefs_"]) - 2)
    layers.insert(max(len(layers) - 1, 1), "bottleneck")
    return _dense(*layers, "output")


def _recurrent(state: State) -> list[str]:
    names = []
    for depth in range(1, len(state["intercepts_"])):
        names += [*_dense(f"gates{depth}"), f"recurrent{depth}.coef"]
    if len(state["coefs_"]) % 2 == 0:
        names[-1:] = "feedback.coef", "feedback.class_coef"
    return names + _dense("output")


def _predictive(state: State) -> list[str]:
    upper = _hidden(len(state["coefs_"]) - 3)
    return [*_dense("past"), "control.biases", *_dense(*upper, "output")]


def _time_delay(state: State) -> None:
    if "coefs_" in state:
        state["feature_distortion_"] = float(state["distortion"])
        state["multilabel_"] = state["uses_bands_"] = False
    _name_weights(_plain, state)


def _add_recent_examples(state: State) -> None:
    if "node_degrees_" in state:
        width = state["n_features_in_"] + 1 + len(state.get("target_ranges_", ()))
        state["recent_examples_"] = np.zeros((0, width))


def _add_early_rows(state: State) -> None:
    if "components_" in state:
        state["early_rows_"] = np.zeros((0, state["n_features_in_"]))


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


_FROM_FORMAT_1: dict[str, Callable[[State], None]] = {
    "FrontEnd": _record_fitted_parameters,
    "CMVN": _keep_ordinary_pauses,
    "TimePooling": _keep_every_pause,
    "BCMClassifier": partial(_name_weights, _plain),
    "BottleneckMLP": partial(_name_weights, _bottleneck),
    "FrameMLPClassifier": partial(_name_weights, _plain),
    "FrameMapper": partial(_name_weights, _plain),
    "FrameRNNClassifier": partial(_name_weights, _recurrent),
    "PredictiveNetwork": partial(_name_weights, _predictive),
    "TDNNClassifier": _time_delay,
    "EvolvingNet": _add_recent_examples,
    "BCMProjectionPursuit": _add_early_rows,
    "HybridHMMDecoder": refold_words,
    "NGramLanguageModel": _keep_text_as_typed,
    "HybridHMM": _hear_any_sound,
}

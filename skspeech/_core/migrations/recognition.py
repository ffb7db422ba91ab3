"""Migrations from format 1, by the name of a class or of one of its bases."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _recogniser(state: dict[str, Any]) -> None:
    if "estimator_" in state:
        state.pop("persistence_floor_", None)
        del state["constant_is_silence_"]
        # Whether it learned speech is unknown, so any sound may be a word.
        state["speech_threshold_"] = 1e-6
    if "transcripts_" in state:
        deficit = 2.3 if type(state["estimator_"]).__name__ == "FrameGMMClassifier" else 0.9
        state["confidence_model_"] = {
            "typical_deficit": deficit,
            "weights": np.array([0.5, 0.45, -4]),
        }
        state.update(guessed_words_={}, uses_letters_=False)


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {"HybridHMM": _recogniser}

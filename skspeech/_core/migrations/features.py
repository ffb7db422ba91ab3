"""Migrations from format 1, by the name of a class or of one of its bases."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _add_recent_examples(state: dict[str, Any]) -> None:
    if "node_degrees_" in state:
        width = state["n_features_in_"] + 1 + len(state.get("target_ranges_", ()))
        state["recent_examples_"] = np.zeros((0, width))


def _add_early_rows(state: dict[str, Any]) -> None:
    if "components_" in state:
        state["early_rows_"] = np.zeros((0, state["n_features_in_"]))


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {
    "EvolvingNet": _add_recent_examples,
    "BCMProjectionPursuit": _add_early_rows,
}

"""Migrations from format 1, by the name of a class or of one of its bases."""

from collections.abc import Callable
from typing import Any


def _record_fitted_parameters(state: dict[str, Any]) -> None:
    if "sample_rate_" in state:
        names = [name for name in state if name == name.strip("_")]
        state["_fitted_parameters"] = {name: state[name] for name in names}


def _keep_ordinary_pauses(state: dict[str, Any]) -> None:
    """Later steps were trained on statistics that included the pauses round an utterance."""
    if "n_features_in_" in state:
        state["margin_"] = 0.5


def _keep_every_pause(state: dict[str, Any]) -> None:
    """Later steps learned which segments hold the pauses."""
    if "n_features_in_" in state:
        state["margin_"] = None


FROM_FORMAT_1: dict[str, Callable[[dict[str, Any]], None]] = {
    "FrontEnd": _record_fitted_parameters,
    "CMVN": _keep_ordinary_pauses,
    "TimePooling": _keep_every_pause,
}

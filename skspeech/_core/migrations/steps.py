"""Migrations of front ends and frame steps."""

from ..types import Migrations, State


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


MIGRATIONS: Migrations = {
    (1, "FrontEnd"): _record_fitted_parameters,
    (1, "CMVN"): _keep_ordinary_pauses,
    (1, "TimePooling"): _keep_every_pause,
}

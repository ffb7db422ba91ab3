"""Migrations of front ends and frame steps."""

from ..activity import ANY_SOUND, SPEECH
from ..types import Migrations, State


def _keep_fitted_parameters(state: State) -> None:
    """Only networks and front ends knew them. For the others, the saved ones stand in."""
    if any(name.endswith("_") for name in state):
        state.setdefault("_fitted_params", state.pop("_fitted_parameters", {}))


def _keep_ordinary_pauses(state: State) -> None:
    """Later steps were trained on statistics that included the pauses round an utterance."""
    if "n_features_in_" in state:
        state["margin_"] = 0.5


def _keep_every_pause(state: State) -> None:
    """Later steps learned which segments hold the pauses."""
    if "n_features_in_" in state:
        state["margin_"] = None


def _add_speech_threshold(state: State) -> None:
    """A margin that was chosen by hand keeps every sound, as it did."""
    state["speech_threshold_"] = SPEECH if state.get("margin", "auto") == "auto" else ANY_SOUND


def _keep_own_statistics(state: State) -> None:
    """No training statistics were kept, and later steps learned from unshrunk ones."""
    if "n_features_in_" in state:
        state["mean_"] = state["var_"] = state["var_of_means_"] = None
        _add_speech_threshold(state)


def _keep_numbered_columns(state: State) -> None:
    """Later steps may have learned the column names x0_mean0 and so on."""
    if "n_features_in_" in state:
        state["frame_names_"] = None
        _add_speech_threshold(state)


def _hold_gains(state: State) -> None:
    """Later steps learned from gains that were set once for an utterance."""
    state["adaptation_time"] = None


def _track_sound_as_it_is(state: State) -> None:
    """Later steps learned from a pitch and a voicing that no envelope had helped to find."""
    state["restore_fundamental"] = False


MIGRATIONS: Migrations = {
    (1, "CMVN"): _keep_ordinary_pauses,
    (1, "TimePooling"): _keep_every_pause,
    (2, "Estimator"): _keep_fitted_parameters,
    (2, "EfferentTransformer"): _hold_gains,
    (2, "PitchTransformer"): _track_sound_as_it_is,
    (2, "CMVN"): _keep_own_statistics,
    (2, "TimePooling"): _keep_numbered_columns,
}

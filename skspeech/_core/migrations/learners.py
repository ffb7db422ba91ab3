"""Migrations of networks, evolving systems and projections."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..types import Migrations, State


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


def _keep_all_units(state: State) -> None:
    state["fallback"] = None
    if "components_" in state:
        state["n_units_"] = len(state["components_"])


MIGRATIONS: Migrations = {
    (1, "BCMClassifier"): partial(_name_weights, _plain),
    (1, "BottleneckMLP"): partial(_name_weights, _bottleneck),
    (1, "FrameMLPClassifier"): partial(_name_weights, _plain),
    (1, "FrameMapper"): partial(_name_weights, _plain),
    (1, "FrameRNNClassifier"): partial(_name_weights, _recurrent),
    (1, "PredictiveNetwork"): partial(_name_weights, _predictive),
    (1, "TDNNClassifier"): _time_delay,
    (1, "EvolvingNet"): _add_recent_examples,
    (1, "BCMProjectionPursuit"): _add_early_rows,
    (2, "VotingNet"): lambda state: state.update(metric="fuzzy"),
    (2, "BCMProjectionPursuit"): _keep_all_units,
}

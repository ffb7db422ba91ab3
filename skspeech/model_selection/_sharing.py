"""Finding the leading steps that pipelines have in common, so that they run once."""

import pickle
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import joblib
from sklearn.pipeline import Pipeline

# Leading steps, and by name the steps that follow them in each pipeline.
Group = tuple[list[Any], dict[Any, list[Any]]]


def steps_of(estimator: Any) -> list[Any]:
    """A Pipeline's steps, or else the estimator alone. A subclass may run its steps another way."""
    if type(estimator) is not Pipeline:
        return [estimator]
    *leading, last = (step for _, step in estimator.steps)
    return [step for step in leading if step not in (None, "passthrough")] + steps_of(last)


def group_by_leading_steps(pipelines: Mapping[Any, list[Any]]) -> list[Group]:
    """Group those that begin alike, and split off the transformers that a whole group shares."""
    groups: dict[Any, dict[Any, list[Any]]] = defaultdict(dict)
    for name, steps in pipelines.items():
        fingerprints = list(map(_fingerprint, steps[:-1]))
        groups[tuple(fingerprints[:1])][name] = fingerprints
    found = []
    for group in groups.values():
        are_alike = [len(set(column)) == 1 for column in zip(*group.values(), strict=False)]
        n_shared = [*are_alike, False].index(False)
        shared = pipelines[next(iter(group))][:n_shared]
        found.append((shared, {name: pipelines[name][n_shared:] for name in group}))
    return found


def _fingerprint(step: Any) -> Any:
    try:
        return joblib.hash(step)
    except (pickle.PicklingError, AttributeError, TypeError):  # it holds a lambda, for example
        return id(step)

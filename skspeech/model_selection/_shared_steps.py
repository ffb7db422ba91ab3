"""Running many pipelines on one data set, with the steps that they share run once."""

import pickle
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib
from sklearn.base import clone
from sklearn.pipeline import Pipeline

Key = TypeVar("Key")


@dataclass(frozen=True)
class Chain:
    """Transformers and a last estimator. Steps with equal fingerprints give equal output."""

    steps: list[Any]
    fingerprints: list[str]
    last: Any

    @classmethod
    def from_estimator(cls, estimator: Any) -> "Chain":
        steps: list[Any] = []
        # A subclass may run its steps another way.
        while type(estimator) is Pipeline:
            *leading, estimator = (step for _, step in estimator.steps)
            steps += [step for step in leading if step not in (None, "passthrough")]
        return cls(steps, [_fingerprint(step) or f"object {id(step)}" for step in steps], estimator)


def fit_chains(chains: Mapping[Key, Chain], X: Any, y: Any) -> dict[Key, Chain]:
    """Fit clones of the chains."""

    def fit(step: Any, data: Any) -> tuple[Any, Any]:
        step = clone(step)
        if hasattr(step, "fit_transform"):
            output = step.fit_transform(data, y)
        else:
            output = step.fit(data, y).transform(data)
        return (step, _fingerprint(step) or uuid.uuid4().hex), output

    return {
        key: Chain(
            [step for step, _ in done],
            [fingerprint for _, fingerprint in done],
            clone(chains[key].last).fit(data, y),
        )
        for key, done, data in _walk(chains, X, fit, [])
    }


def transform_chains(chains: Mapping[Key, Chain], X: Any) -> Iterator[tuple[Key, Any]]:
    """Yield what each fitted chain hands to its last estimator."""
    for key, _, data in _walk(chains, X, lambda step, data: (step, step.transform(data)), []):
        yield key, data


def _walk(
    chains: Mapping[Key, Chain],
    data: Any,
    run: Callable[[Any, Any], tuple[Any, Any]],
    done: list[Any],
) -> Iterator[tuple[Key, list[Any], Any]]:
    """Go depth first, so that only the outputs along one branch are held."""
    depth = len(done)
    branches: dict[str, dict[Key, Chain]] = defaultdict(dict)
    for key, chain in chains.items():
        if depth == len(chain.steps):
            yield key, done, _own_copy(data)
        else:
            branches[chain.fingerprints[depth]][key] = chain
    for branch in branches.values():
        record, output = run(next(iter(branch.values())).steps[depth], _own_copy(data))
        yield from _walk(branch, output, run, [*done, record])


def _own_copy(data: Any) -> Any:
    """A step with ``copy=False`` writes into a table; ``Sequences`` are immutable."""
    return data.copy() if hasattr(data, "copy") else data


def _fingerprint(step: Any) -> str | None:
    try:
        return str(joblib.hash(step))
    except (pickle.PicklingError, AttributeError, TypeError):  # it holds a lambda, for example
        return None

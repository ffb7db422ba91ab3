"""Rule nodes as data that people can read, write and store."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._core.params import check_number, check_range
from .._core.types import Array
from ._fuzzy import ranges_of, refuzzify, term_names
from ._nodes import BIRTH, COUNT, RADIUS, STATISTICS, Nodes

Degrees = Mapping[str, float]


@dataclass(frozen=True)
class FuzzyRule:
    """One rule node of an evolving net: IF the conditions THEN the conclusion.

    ``extract_rules`` returns these and ``insert_rules`` takes them. ``str(rule)`` is its text.
    All fields are builtins, so ``dataclasses.asdict(rule)`` can be saved as JSON.

    Parameters
    ----------
    conditions : dict
        For each feature's name, a term such as "low", or a dict of terms and their degrees,
        which are scaled to sum to 1. A feature that is left out does not matter to the rule.
    conclusion : label, float or list of float, optional
        The class, or the regression value. A clusterer ignores it.
    count : float, default=1
        How many examples the rule stands for. This is the weight of its vote.
    radius : float, optional
        The distance within which it learns from an example; by default ``1 - sensitivity``.
    ranges : dict, optional
        For each feature's name, the values at which its lowest and highest terms peak. By
        default they are the net's, so an unfitted net needs them for all its features.
    features : sequence of str, optional
        The order of the net's columns, for an unfitted net; by default that of ``ranges``.
    terms : sequence of str, optional
        All the terms of a feature, lowest first. A net with other terms refuses the rule.
    state : int, default=0
        Which part of its word or phone the rule describes.
    per_utterance : bool, default=False
        Whether the conclusion is about a whole utterance, rather than a row or frame.
    unseen_classes : sequence of labels, default=()
        Classes that the net was told of but has no rule for. They keep their columns in
        ``predict_proba``.
    number : int, optional
        The node's column in ``transform``, when it was extracted.
    links : sequence of (int, float), default=()
        Short-term memory: the numbers of the rules that follow this one, and how strongly.

    Examples
    --------
    >>> from skspeech import EFuNN, FuzzyRule
    >>> hertz = {"f1": (250, 850), "f2": (800, 2400)}
    >>> rules = [
    ...     FuzzyRule({"f1": "low", "f2": {"high": 0.8, "medium": 0.2}}, "i", ranges=hertz),
    ...     FuzzyRule({"f1": "high"}, "a", ranges=hertz),
    ... ]
    >>> print(rules[0])
    IF f1 is low (1) AND f2 is high (0.8) or medium (0.2) THEN i
    >>> import pandas as pd
    >>> EFuNN().insert_rules(rules).predict(pd.DataFrame({"f1": [280, 750], "f2": [2300, 1200]}))
    array(['i', 'a'], dtype='<U1')
    """

    conditions: Mapping[str, str | Degrees]
    conclusion: Any = None
    _: KW_ONLY
    count: float = 1
    radius: float | None = None
    ranges: Mapping[str, Sequence[float]] | None = field(default=None, repr=False)
    features: Sequence[str] | None = field(default=None, repr=False)
    terms: Sequence[str] | None = field(default=None, repr=False)
    state: int = 0
    per_utterance: bool = False
    unseen_classes: Sequence[Any] = field(default=(), repr=False)
    number: int | None = None
    links: Sequence[tuple[int, float]] = field(default=(), repr=False)

    def __str__(self) -> str:
        return f"IF {describe(self.conditions)} THEN {self.conclusion}"


def describe(
    conditions: Mapping[str, str | Degrees], threshold: float = 0.1, decimals: int = 2
) -> str:
    """Each variable's strongest term, and its others from ``threshold`` up."""
    clauses = []
    for name, degrees in conditions.items():
        ranked = sorted(_as_degrees(degrees).items(), key=lambda item: -item[1])
        shown = ranked[:1] + [item for item in ranked[1:] if item[1] >= threshold]
        terms = " or ".join(f"{term} ({round(degree, decimals):g})" for term, degree in shown)
        clauses.append(f"{name} is {terms}")
    return " AND ".join(clauses)


def as_conditions(degrees: Array, names: Sequence[str]) -> dict[str, Degrees]:
    """Name the positive entries of (n_variables, n_terms) degrees."""
    terms = term_names(degrees.shape[1])
    return {
        name: {term: degree for term, degree in zip(terms, row, strict=True) if degree > 0}
        for name, row in zip(names, degrees.tolist(), strict=True)
        if any(row)
    }


def to_rules(
    nodes: Nodes, names: Sequence[str], order: Array, conclusions: Sequence[Mapping[str, Any]]
) -> list[FuzzyRule]:
    """One rule for each node; ``conclusions`` holds the fields that the estimator knows."""
    ranges = dict(zip(names, map(tuple, nodes.ranges.tolist()), strict=True))
    terms, ranked = term_names(nodes.degrees.shape[2]), [names[column] for column in order]
    make, rules = partial(FuzzyRule, ranges=ranges, features=tuple(names), terms=terms), []
    for number, fields in enumerate(conclusions):
        conditions = as_conditions(nodes.degrees[number, order], ranked)
        count, radius = nodes.statistics[number, [COUNT, RADIUS]].tolist()
        strengths = nodes.links[number].tolist() if nodes.links.size else []
        links = tuple(link for link in enumerate(strengths) if link[1] > 0)
        rules.append(
            make(conditions, count=count, radius=radius, number=number, links=links, **fields)
        )
    return rules


def check_rules(rules: Any) -> list[FuzzyRule]:
    rules = [rules] if isinstance(rules, FuzzyRule | str | Mapping) else list(rules)
    if not rules:
        raise ValueError("rules is empty. Give at least one FuzzyRule.")
    for index, rule in enumerate(rules):
        if not isinstance(rule, FuzzyRule):
            raise TypeError(
                f"Rule {index} is a {type(rule).__name__}, not a FuzzyRule. Build one from a "
                "dict of its fields with FuzzyRule(**fields)."
            )
        if not isinstance(rule.conditions, Mapping) or not rule.conditions:
            raise ValueError(f"Rule {index} needs a dict of conditions, such as {{'x0': 'low'}}.")
    return rules


def with_rules(
    nodes: Nodes,
    rules: Sequence[FuzzyRule],
    names: Sequence[str],
    codes: Array,
    values: Array,
    radius: float,
) -> Nodes:
    """Append a node for each rule."""
    columns = {name: column for column, name in enumerate(names)}
    terms = term_names(nodes.degrees.shape[2])
    degrees = [_degrees(rule, index, columns, terms) for index, rule in enumerate(rules)]
    present = np.where(nodes.in_use[:, None], nodes.ranges, np.nan)
    own_ranges = [_ranges(rule, index, columns, present) for index, rule in enumerate(rules)]
    widest = np.column_stack([np.fmin.reduce(own_ranges)[:, 0], np.fmax.reduce(own_ranges)[:, 1]])
    nodes = nodes.covering(np.nan_to_num(widest), ranges_of(values))

    statistics = np.zeros((len(rules), len(STATISTICS)))
    statistics[:, BIRTH] = nodes.n_rows_seen
    for index, (rule, ranges) in enumerate(zip(rules, own_ranges, strict=True)):
        degrees[index] = refuzzify(degrees[index][None], np.nan_to_num(ranges), nodes.ranges)[0]
        statistics[index, COUNT] = check_number(f"The count of rule {index}", rule.count, above=0)
        statistics[index, RADIUS] = check_number(
            f"The radius of rule {index}", rule.radius, at_least=0, at_most=1, if_none=radius
        )
    grown = replace(
        nodes,
        degrees=np.concatenate([nodes.degrees, degrees]),
        codes=np.concatenate([nodes.codes, codes]),
        values=np.concatenate([nodes.values, values]),
        statistics=np.concatenate([nodes.statistics, statistics]),
        n_rows_seen=nodes.n_rows_seen + len(rules),
    )
    if nodes.links.size or any(rule.links for rule in rules):
        grown = replace(grown, links=np.pad(nodes.links, (0, len(grown) - len(nodes.links))))
        place = {rule.number: len(nodes) + index for index, rule in enumerate(rules)}
        for index, rule in enumerate(rules):
            for number, strength in rule.links:
                if number in place:
                    strength = check_number(f"A link of rule {index}", strength, at_least=0)
                    grown.links[len(nodes) + index, place[number]] = strength
    return grown


def _as_degrees(condition: str | Degrees) -> Degrees:
    return condition if isinstance(condition, Mapping) else {condition: 1.0}


def _column(name: str, index: int, columns: Mapping[str, int]) -> int:
    if name not in columns:
        raise ValueError(f"Rule {index} names the feature {name!r}; the net has {list(columns)}.")
    return columns[name]


def _degrees(
    rule: FuzzyRule, index: int, columns: Mapping[str, int], terms: Sequence[str]
) -> Array:
    if rule.terms is not None and list(rule.terms) != list(terms):
        raise ValueError(
            f"Rule {index} has {len(rule.terms)} terms for a feature, but the net has {terms}. "
            f"Use a net with n_membership_functions={len(rule.terms)}."
        )
    degrees = np.zeros((len(columns), len(terms)), np.float32)
    for name, condition in rule.conditions.items():
        if not isinstance(condition, str | Mapping):
            raise ValueError(
                f"Rule {index} says {name} is {condition!r}. Give a term, or a dict of degrees."
            )
        row = degrees[_column(name, index, columns)]
        for term, degree in _as_degrees(condition).items():
            if term not in terms:
                raise ValueError(f"Rule {index} says {name} is {term!r}; the terms are {terms}.")
            what = f"The degree of '{name} is {term}' in rule {index}"
            row[terms.index(term)] = check_number(what, degree, at_least=0, at_most=1.001)
        if not row.any():
            raise ValueError(f"Rule {index} gives {name} no positive degree. Leave it out.")
        if abs(row.sum() - 1) > 1e-3:  # extracted degrees come back bit for bit
            row /= row.sum()
    return degrees


def _ranges(rule: FuzzyRule, index: int, columns: Mapping[str, int], present: Array) -> Array:
    """The ranges that the rule's terms refer to; NaN where neither it nor the net has one."""
    ranges = present.copy()
    for name, ends in (rule.ranges or {}).items():
        ranges[_column(name, index, columns)] = check_range(f"{name} in rule {index}", ends, 0)
    for name in rule.conditions:
        if np.isnan(ranges[columns[name], 0]):
            raise ValueError(
                f"The net has seen no value of {name}, so its terms have no meaning yet. Give "
                f"rule {index} ranges={{{name!r}: (low, high)}}, or train on some data first."
            )
    return ranges

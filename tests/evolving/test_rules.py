import json
import re
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skspeech import EFuNN, EFuNNClusterer, EFuNNRegressor, FuzzyRule
from tests.conformance.case import outputs
from tests.conformance.data import make_corpus

pytestmark = pytest.mark.filterwarnings("error")
UNIT = {"x0": (0, 1), "x1": (0, 1)}


def rebuilt(net):
    saved = json.dumps([asdict(rule) for rule in net.extract_rules()], sort_keys=True)
    return clone(net).insert_rules(FuzzyRule(**fields) for fields in json.loads(saved))


@pytest.mark.parametrize(
    ("net", "y"),
    [
        (EFuNN(max_nodes=40), "labels"),
        (EFuNN(max_nodes=40, memory=0.05, n_membership_functions=7), "frame_labels"),
        (EFuNN(max_nodes=40, output="one_of_n"), "frame_labels"),
        (EFuNNRegressor(max_nodes=40), "values"),
        (EFuNNRegressor(max_nodes=40), "frames"),
        (EFuNNClusterer(20, memory=0.05), None),
    ],
)
def test_a_net_rebuilt_from_json_rules_predicts_the_same(net, y):
    X, y = make_corpus("frames", y)
    expected, found = outputs(net.fit(X, y), X), outputs(rebuilt(net), X)
    for method, results in expected.items():
        for one, other in zip(found[method], results, strict=True):
            assert_array_equal(one, other)


def test_real_vowels_keep_their_names_and_can_learn_on(vowels):
    X, y, _ = vowels
    net = EFuNN(max_nodes=50).fit(X[::2], y[::2])
    copy = rebuilt(net)
    assert list(copy.feature_names_in_) == list(X.columns)
    assert_array_equal(copy.predict_proba(X), net.predict_proba(X))
    assert copy.partial_fit(X[1::2], y[1::2]).score(X, y) > 0.83


def test_sorted_keys_do_not_reorder_the_columns():
    X = np.random.RandomState(0).rand(30, 12)
    net = EFuNNClusterer().fit(X)
    assert_array_equal(rebuilt(net).transform(X), net.transform(X))


def test_text_of_each_kind():
    X = pd.DataFrame({"f1": [300, 320, 700], "f2": [1000, 1000, 2000]})
    assert EFuNN().fit(X[::-1], ["a", "u", "u"]).export_text(threshold=0.01).splitlines() == [
        "Weights: f2 0.51, f1 0.49",
        "1: IF f2 is low (1) AND f1 is low (0.95) or medium (0.05) THEN u [2 examples]",
        "0: IF f2 is high (1) AND f1 is high (1) THEN a [1 example]",
    ]
    text = EFuNNRegressor().fit(X, [10, 10, 30]).export_text(["a", "b"], max_rules=1, decimals=1)
    assert text.endswith("AND a is low (0.9) THEN y is low (1), about 10 [2 examples]")
    assert "THEN cluster 1 [" in EFuNNClusterer().fit(X).export_text()


def test_rules_put_the_telling_features_first():
    rng = np.random.RandomState(0)
    X, y = rng.randn(300, 30) * 10 ** rng.uniform(-3, 3, 30), rng.randint(2, size=300)
    X[:, [17, 4]] += np.outer(y, [4, 2] * X[:, [17, 4]].std(axis=0))
    net = EFuNN().fit(X, y)
    assert list(net.extract_rules()[0].conditions)[:2] == ["x17", "x4"]
    weights, rule = net.export_text(max_rules=1, max_features=2).splitlines()
    assert re.fullmatch(r"Weights: x17 0\.\d+, x4 0\.\d+", weights)
    assert re.fullmatch(r"\d+: IF x17 is [^A]+ AND x4 is [^A]+ AND \.\.\. THEN . \[.*", rule)


def test_a_written_rule_adds_a_class_and_ignores_other_features():
    X = np.random.RandomState(0).rand(200, 2) * [0.5, 1]
    net = EFuNN().fit(X, np.where(X[:, 1] > 0.5, "up", "down"))
    net.insert_rules(FuzzyRule({"x0": "high"}, "beyond", count=10, ranges={"x0": (0, 1)}))
    probes = [[1, 0], [1, 1], [0.2, 0.1], [0.2, 0.9]]
    assert list(net.predict(probes)) == ["beyond", "beyond", "down", "up"]
    assert_allclose(net.transform([[1, 0.3], [0.75, 0.9]])[:, -1], [1, 0.5])


def test_rules_over_different_ranges_keep_their_meaning():
    low, high = (EFuNNClusterer().fit(np.array([[0.0], [3], [10]]) + shift) for shift in (0, 50))
    joined = EFuNNClusterer().insert_rules(low.extract_rules() + high.extract_rules())
    assert_allclose(joined.node_centers_[:, 0], [0, 3, 10, 50, 53, 60], atol=1e-4)


def test_degrees_are_scaled_to_sum_to_one():
    rule = FuzzyRule({"x1": {"low": 0.2, "medium": 0.2}}, ranges=UNIT)
    assert_array_equal(
        EFuNNClusterer().insert_rules(rule).node_degrees_, [[[0, 0, 0], [0.5, 0.5, 0]]]
    )


def test_an_inserted_regression_rule_keeps_the_outputs_shape():
    net = EFuNNRegressor().fit([[0.0], [1.0]], [[1, 2], [3, 4]])
    net.insert_rules(FuzzyRule({"x0": "medium"}, [7, 8]))
    assert_allclose(net.predict([[0.5]]), [[7, 8]], atol=1e-3)
    with pytest.raises(ValueError, match="1 outputs, but the net has 2"):
        net.insert_rules(FuzzyRule({"x0": "low"}, 1.0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"conditions": {"f9": "low"}}, "'f9'; the net has"),
        ({"conditions": {"x0": "tall"}}, "'tall'; the terms are"),
        ({"conditions": {"x0": {"low": np.nan}}}, "degree of 'x0 is low'"),
        ({"conditions": {"x0": {"low": 0}}}, "no positive degree"),
        ({"conditions": {"x0": ["low", "high"]}}, "Rule 1 .* a dict of degrees"),
        ({"ranges": {"x0": 5}}, "range of x0 in rule 1"),
        ({"conditions": {}}, "needs a dict of conditions"),
        ({"conclusion": None}, "must conclude a class"),
        ({"conclusion": 3}, "string and number"),
        ({"count": 0}, "count of rule 1"),
        ({"radius": 2}, "radius of rule 1"),
        ({"state": -1}, "state of rule 1"),
        ({"ranges": {"x0": (1, 0)}}, "high end of x0"),
        ({"ranges": None}, "no value of x0"),
        ({"terms": ["low", "high"]}, "n_membership_functions=2"),
    ],
)
def test_a_bad_rule_is_named_and_changes_nothing(change, message):
    good, net = FuzzyRule({"x0": "low"}, "a", ranges=UNIT), EFuNN()
    with pytest.raises(ValueError, match=message):
        net.insert_rules([good, replace(good, **change)])
    with pytest.raises(NotFittedError):
        check_is_fitted(net)

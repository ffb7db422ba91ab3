"""Every public object is documented, with an example that runs, and has joined the suites."""

import ast
import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest
from numpydoc.docscrape import NumpyDocString
from sklearn.base import BaseEstimator

import skspeech
from tests.conformance.registry import all_cases

PACKAGE = Path(skspeech.__file__).parent
MODULES = [skspeech] + [
    importlib.import_module(f"skspeech.{path.parent.name}")
    for path in sorted(PACKAGE.glob("[a-z]*/__init__.py"))
]
PUBLIC = {name: getattr(module, name) for module in MODULES for name in module.__all__}
NEEDS = {"PretrainedTransformer": "transformers", "to_torch": "torch"}


@pytest.mark.parametrize(
    "name",
    [name for name in PUBLIC if inspect.isroutine(PUBLIC[name]) or inspect.isclass(PUBLIC[name])],
)
def test_docstring_covers_parameters_and_its_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstring = NumpyDocString(inspect.getdoc(PUBLIC[name]))
    documented = {
        each.strip(" *")
        for entry in docstring["Parameters"] + docstring["Attributes"]
        for each in entry.name.split(",")
    }
    assert set(inspect.signature(PUBLIC[name]).parameters) <= documented
    assert docstring["Examples"]
    for entry in docstring["Parameters"]:  # an inherited entry must not keep another's default
        stated = re.search(r"default=([\w.\"]+)$", entry.type)
        if stated and (parameter := inspect.signature(PUBLIC[name]).parameters.get(entry.name)):
            assert ast.literal_eval(stated[1]) == parameter.default, entry.name

    if name in NEEDS:
        pytest.importorskip(NEEDS[name])
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(PUBLIC[name], name, module=False):
        assert runner.run(test).failed == 0


def test_every_estimator_is_in_the_conformance_suite():
    joined = {type(case.estimator) for case in all_cases()}
    estimators = {
        each
        for each in PUBLIC.values()
        if inspect.isclass(each) and issubclass(each, BaseEstimator)
    }
    text_models = {PUBLIC["NGramLanguageModel"], PUBLIC["PronunciationModel"]}
    assert estimators - joined - text_models == set()


def test_the_reference_lists_every_public_name():
    page = Path(__file__).parent.parent / "doc" / "api.md"
    assert set(PUBLIC) <= set(page.read_text("utf-8").split())


def test_every_estimator_is_importable_from_the_top():
    estimators = {name for name, each in PUBLIC.items() if hasattr(each, "get_params")}
    assert estimators <= set(skspeech.__all__)

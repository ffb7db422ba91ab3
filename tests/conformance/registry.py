"""All the cases, gathered from each part's ``test_conformance.py``."""

import importlib
from pathlib import Path


def all_cases():
    cases = []
    for path in sorted(Path(__file__).parent.parent.glob("*/test_conformance.py")):
        module = importlib.import_module(f"tests.{path.parent.name}.test_conformance")
        cases += module.test_conformance.cases
    return cases

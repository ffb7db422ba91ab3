"""The benchmark scripts take too long to run here, but must find all that they import from us."""

import ast
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent.parent / "benchmarks"
SCRIPTS = sorted(FOLDER.glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_imported_names_exist(script, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    ours = {"skspeech", *(path.stem for path in SCRIPTS)}
    missing = [
        f"{node.module}.{alias.name}"
        for node in ast.walk(ast.parse(script.read_text("utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] in ours
        for alias in node.names
        if not hasattr(__import__(node.module, fromlist=[alias.name]), alias.name)
    ]
    assert missing == []

"""The benchmark scripts take too long to run here, but must find all that they import from us."""

import ast
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent.parent / "benchmarks"
SCRIPTS = sorted(FOLDER.glob("*.py"))
ALWAYS_INSTALLED = {"joblib", "numpy", "pandas", "rapidfuzz", "scipy", "sklearn", "skspeech"}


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


def imported_packages(script):
    packages = set()
    for node in ast.parse(script.read_text("utf-8")).body:
        if isinstance(node, ast.Import):
            packages.update(alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            packages.add(node.module.split(".")[0])
    return packages


def test_shared_scripts_need_no_peer():
    # The test above imports them, and `make test` installs no peer.
    imports = {script.stem: imported_packages(script) for script in SCRIPTS}
    shared = set().union(*imports.values()) & set(imports)
    needed = set().union(*(imports[name] for name in shared))
    assert needed - shared - sys.stdlib_module_names <= ALWAYS_INSTALLED

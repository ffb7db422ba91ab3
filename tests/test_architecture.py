"""Imports run one way, and reach only scikit-learn's public API."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import skspeech

PACKAGE = Path(skspeech.__file__).parent
LAYERS = [
    {"_core", "_version"},
    {"metrics", "frontends", "augmentation", "_engine", "language"},
    {"_search"},
    {"_alignment"},
    {"preprocessing", "networks", "evolving"},
    {"projection"},
    {"recognition"},
    {"io"},
    {"datasets", "model_selection"},
    {"plotting"},
    {"_cli"},
]
LAYER_OF = {part: number for number, parts in enumerate(LAYERS) for part in parts}


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def test_a_part_imports_only_from_lower_layers():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path in PACKAGE.glob("*/**/*.py")
        for name in imports(path)
        if name.startswith("skspeech.")
        and (source := name.split(".")[1]) != (part := path.relative_to(PACKAGE).parts[0])
        and LAYER_OF[source] >= LAYER_OF[part]
    ]
    assert upward == []


def test_no_private_scikit_learn_import():
    private = {
        name
        for path in PACKAGE.rglob("*.py")
        for name in imports(path)
        if name.startswith("sklearn") and "._" in name
    }
    assert private == set()


def test_import_needs_no_extra_and_reaches_every_part_late():
    parts = sorted(path.parent.name for path in PACKAGE.glob("[a-z]*/__init__.py"))
    code = f"""
import sys
class NoExtras:
    def find_spec(self, name, *rest):
        if name in ("matplotlib", "dask", "pandas", "torch", "transformers"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoExtras())
import skspeech
assert "skspeech.datasets" not in sys.modules and "skspeech.plotting" not in sys.modules
assert set({parts}) <= set(dir(skspeech)) and not hasattr(skspeech, "nothing")
assert all(getattr(skspeech, part).__all__ for part in {parts})
"""
    subprocess.run([sys.executable, "-c", code], check=True)

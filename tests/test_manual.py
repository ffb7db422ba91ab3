"""The Python snippets of the README and the manual run, a page at a time."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SNIPPET = re.compile(r"(<!-- not run: .*? -->\n)?```python\n(.*?)```", re.DOTALL)


def snippets(page):
    return [code for skip, code in SNIPPET.findall(page.read_text("utf-8")) if not skip]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("doc/**/*.md"))] if snippets(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code in snippets(page):
        exec(compile(code, str(page), "exec"), namespace)

"""The README and the manual: their Python snippets run, a page at a time, and their links hold."""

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


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def test_links_lead_to_a_file_and_a_heading():
    """Sphinx checks the manual's links too, but it never reads the README or the changelog."""
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("doc/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:|gallery/)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert not broken

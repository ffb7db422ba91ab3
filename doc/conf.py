"""Sphinx configuration. Build with ``make doc``."""

from importlib import import_module
from pathlib import Path

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx_gallery.sorting import ExplicitOrder

import skspeech

project = "skspeech"
author = copyright = "the skspeech developers"
release = skspeech.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
html_theme = "furo"
html_title = f"skspeech {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
smartquotes = False  # the quotes in docstrings are Python's

myst_heading_anchors = 3
autodoc_typehints = "none"
autosummary_ignore_module_all = False
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"  # with its class, a method overflows the margin

# The gallery begins with the main jobs.
FIRST_EXAMPLES = ["front_end_comparison", "tdnn", "alignment", "hybrid_decoder", "commands"]
examples = [f"plot_{name}.py" for name in FIRST_EXAMPLES]
examples += sorted({path.name for path in Path("../examples").glob("plot_*.py")} - {*examples})
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": r"demo\.py",
    "within_subsection_order": ExplicitOrder(examples),
    "capture_repr": (),
    "remove_config_comments": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "abort_on_example_error": True,
}

# Docstrings inherited from scikit-learn refer to labels in its own manual.
suppress_warnings = ["ref.ref"]

# Where a name is exported twice, the last module has its page.
PARTS = "datasets io language metrics model_selection networks plotting recognition"
MODULES = [*(f"skspeech.{name}" for name in PARTS.split()), "skspeech"]
PUBLIC = {name: f"{module}.{name}" for module in MODULES for name in import_module(module).__all__}


def link_public_names(app, doctree):
    """Link each public name in backticks to its API page, and keep the Markdown plain."""
    if app.env.docname.startswith("generated/"):
        return
    for literal in list(doctree.findall(nodes.literal)):
        target = PUBLIC.get(literal.astext().partition("(")[0])
        if target and isinstance(literal.parent, nodes.paragraph):  # not in a title or a link
            link = pending_xref("", refdomain="py", reftype="obj", reftarget=target)
            literal.replace_self(link)
            link += literal


def setup(app):
    app.connect("doctree-read", link_public_names)

"""Sphinx configuration. Build with ``make doc``."""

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

myst_heading_anchors = 3
autodoc_typehints = "none"
autosummary_ignore_module_all = False
numpydoc_show_class_members = False

# The gallery begins with these examples.
JOBS = ["front_end_comparison", "tdnn", "alignment", "hybrid_decoder", "commands"]
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "ignore_pattern": r"demo\.py",
    "within_subsection_order": ExplicitOrder([*(f"plot_{name}.py" for name in JOBS), "*"]),
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
    "abort_on_example_error": True,
}

# Docstrings inherited from scikit-learn refer to labels in its own manual.
suppress_warnings = ["ref.ref"]

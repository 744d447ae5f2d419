"""Sphinx configuration: sphinx-build -W -c docs . site"""

from importlib.metadata import version as get_version

project = "painbench"
author = "the painbench contributors"
project_copyright = f"2027, {author}"
release = get_version("painbench")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/*.md", "leaderboards/**.md"]
html_theme = "furo"
myst_heading_anchors = 3
suppress_warnings = [
    "misc.highlighting_failure",  # examples abbreviate their JSON and CSV
    "toc.not_included",  # the leaderboards' index links its own pages
]

autodoc_default_options = {"members": True}
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types
napoleon_google_docstring = False
napoleon_use_ivar = True

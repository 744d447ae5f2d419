"""Escapes user-supplied text for Markdown, LaTeX, spreadsheets, terminals and file names."""

import re

_MAX_FILE_NAME_LENGTH = 60

# An underscore inside a word starts no emphasis, so emg_trapezius needs no escaping.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_FORMULA_PREFIX = re.compile(r"\s*(?:[=@]|[+-](?![\d.]+$))|[\t\r]")

_LATEX_ESCAPES = str.maketrans(
    {symbol: f"\\{symbol}" for symbol in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "≤": r"$\leq$"}
)


def remove_control_characters(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text)


def escape_markdown(text: str) -> str:
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", remove_control_characters(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_latex(text: str) -> str:
    return remove_control_characters(text).translate(_LATEX_ESCAPES)


def escape_spreadsheet_cell(text: str) -> str:
    """Escape a CSV cell, so that a spreadsheet does not evaluate it as a formula."""
    return f"'{text}" if _FORMULA_PREFIX.match(text) else text


def sanitize_file_name(text: str) -> str:
    """Return a name that is valid on any file system. Append a digest if it must be unique."""
    slug = re.sub(r"[^a-z0-9]+", "-", text.lower())
    return slug[:_MAX_FILE_NAME_LENGTH].strip("-") or "unnamed"

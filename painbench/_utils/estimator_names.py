"""Converts an object's `repr` to a publishable name, without local paths and memory addresses."""

import re
from typing import Any

_WRAPPED_STRING = re.compile(r"'\s*\n\s*'")
_ADDRESS = re.compile(r" (?:object )?at 0x[0-9a-fA-F]+")
_CALLABLE = re.compile(r"<(?:built-in )?(?:function|class) '?(?:[\w.]|<locals>)*?(<lambda>|\w+)'?>")
_STRING = re.compile(r"""(\w*Path\()?('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?(1)\))""")
_BARE_PATH = re.compile(r"(?<==)[^='\"(),]*[/\\][^=(),]*")


def describe_estimator(estimator: Any) -> str:
    """Name an estimator with its parameters, so that each configuration is a separate leaderboard entry."""
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    return " + ".join(map(describe_object, steps))


def describe_object(value: Any) -> str:
    is_sklearn_estimator = hasattr(value, "_repr_html_") and hasattr(value, "get_params")
    # scikit-learn would truncate a long repr, which could remove the quotation marks around a path.
    text = value.__repr__(N_CHAR_MAX=100_000) if is_sklearn_estimator else repr(value)
    text = _WRAPPED_STRING.sub("", text)
    text = " ".join(text.split())
    text = _ADDRESS.sub("", text)
    text = _CALLABLE.sub(r"\1", text)
    text = _STRING.sub(_redact_path, text)
    return _BARE_PATH.sub("PATH", text)


def _redact_path(match: re.Match[str]) -> str:
    path_constructor, literal = match.groups()
    is_path = path_constructor or "/" in literal or "\\\\" in literal
    return "PATH" if is_path else match[0]

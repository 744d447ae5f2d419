"""The definition of a conformance rule, and how a rule reports a violation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from painbench.api.session import Session
from painbench.registry.component import Component


@dataclass(frozen=True)
class Rule:
    name: str
    """Public: it appears in the manual and in the output of `painbench check`."""
    function: Callable[[Component[Any], Session], None]


def assert_true(condition: object, message: str, remedy: str) -> None:
    """Like the `assert` statement, but not disabled by `python -O`."""
    if not condition:
        raise AssertionError(f"{message}\n{remedy}")

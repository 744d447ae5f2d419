"""Why a fold or an entry has no result."""

from dataclasses import dataclass
from traceback import format_exception
from typing import Self

from painbench._utils.errors import LeakError, describe_error


@dataclass(frozen=True, kw_only=True)
class Failure:
    """Stored as text, since not every exception survives pickling. The runner adds the model, package and protocol."""

    model: str = ""
    package: str = ""
    protocol: str = ""
    cause: str
    traceback: str = ""
    is_leak: bool = False
    """Whether a guard rejected it, so that its earlier results are not valid either."""

    @classmethod
    def from_exception(cls, error: BaseException, *, cause: str = "") -> Self:
        traceback = "".join(format_exception(error))
        return cls(cause=cause or describe_error(error), traceback=traceback, is_leak=isinstance(error, LeakError))

    def __str__(self) -> str:
        return f"{self.model} (from {self.package}) failed under {self.protocol}: this run adds no entry.\n{self.cause}"

"""Detects state that a fit stored in its module's globals or in a file."""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from painbench.cache.source_hashing import is_user_module

_MAX_DEPTH = 3
_MAX_MEMBERS = 200
_read_logs: list[list[str]] = []


def snapshot_globals(function: Callable[..., Any]) -> dict[object, object]:
    """What the globals of the function's package refer to. It changes when a fit stores an object there."""
    package = _find_model_package(function)
    modules = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == package]
    return {
        (module.__name__, name): _describe_state(value, package, _MAX_DEPTH)
        for module in modules
        for name, value in list(vars(module).items())
        if not name.startswith("__") and not isinstance(value, ModuleType)
    }


@contextmanager
def record_file_reads() -> Iterator[list[str]]:
    """Collect the paths that are opened for reading inside the block."""
    _install_audit_hook()
    paths: list[str] = []
    _read_logs.append(paths)
    try:
        yield paths
    finally:
        _read_logs.pop()


def is_checkpoint(path: str, written_after: float, written_before: float) -> bool:
    """Whether it is a user's file from that interval. Libraries keep downloads and compiled code elsewhere."""
    with suppress(OSError):
        resolved = Path(path).resolve()
        roots = [root for root in (Path.cwd(), Path(tempfile.gettempdir())) if resolved.is_relative_to(root.resolve())]
        is_cache = any(part.startswith(".") or "cache" in part.lower() for part in resolved.parts)
        return bool(roots) and not is_cache and written_after <= resolved.stat().st_mtime <= written_before
    return False


def get_file_time() -> float:
    """Return the current time minus the maximum lag of a file system's clock."""
    return time.time() - 0.02


def _find_model_package(function: Callable[..., Any]) -> str:
    """For a model from the Python API, its own package rather than the adapter's; none for a library's."""
    arguments: tuple[object, ...] = ()
    while isinstance(function, partial):
        arguments = function.args
        function = function.func
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    if package != "painbench":
        return package
    modules = [str(getattr(argument, "__module__", "")) for argument in arguments]
    return next((module.partition(".")[0] for module in modules if module and is_user_module(module)), "")


def _describe_state(value: Any, package: str, depth: int) -> object:
    if hasattr(value, "cache_info") and not isinstance(value, type):
        return value.cache_info().currsize
    if isinstance(value, type) and value.__module__.partition(".")[0] != package:
        return id(value)
    members: Collection[Any]
    if isinstance(value, dict):
        members = value.values()
    elif isinstance(value, list | set | tuple):
        members = value
    else:
        attributes = getattr(value, "__dict__", {}) if isinstance(value, type) or not callable(value) else {}
        members = [member for name, member in attributes.items() if not name.startswith(("__", "_abc", "_sklearn"))]
    children = [_describe_state(member, package, depth - 1) for member in list(members)[:_MAX_MEMBERS] if depth]
    return id(value), len(members), children


@cache
def _install_audit_hook() -> None:
    def log_read(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _read_logs:
            path, _, flags = arguments
            if isinstance(path, str | os.PathLike) and not flags & (os.O_WRONLY | os.O_RDWR):
                _read_logs[-1].append(os.fspath(path))

    sys.addaudithook(log_read)

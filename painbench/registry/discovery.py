"""Discovers plugins in installed packages and in single files."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

from painbench._utils.errors import PluginError, UsageError
from painbench._utils.hashing import digest
from painbench._utils.imports import list_imports


@dataclass(frozen=True)
class Origin:
    package: str
    version: str = ""
    module: str | None = None
    """The entry-point module. None for an object passed to the Python API, whose results are not cached."""
    file: Path | None = None
    """The source file of a plugin that is not installed."""

    def __str__(self) -> str:
        return f"{self.package} {self.version}".strip()


@dataclass(frozen=True)
class DiscoveredPlugin:
    origin: Origin
    load: Callable[[], object]


PYTHON_API = Origin("the Python API")


def find_installed_plugins() -> list[DiscoveredPlugin]:
    entry_points = metadata.entry_points(group="painbench")
    distributions = {entry_point.dist for entry_point in entry_points}
    metadata_by_distribution = {distribution: distribution.metadata for distribution in distributions if distribution}
    plugins = []
    for entry_point in entry_points:
        if entry_point.dist:
            package_metadata = metadata_by_distribution[entry_point.dist]
            origin = Origin(package_metadata["Name"], package_metadata["Version"], entry_point.module)
            plugins.append(DiscoveredPlugin(origin, entry_point.load))
    return sorted(plugins, key=_get_load_order)


def find_file_plugin(path: Path) -> DiscoveredPlugin:
    if path.suffix != ".py" or not path.is_file():
        raise UsageError(f"Cannot use {path} as a plugin: it is not a Python file.", remedy="Check the path.")
    resolved_path = path.resolve()
    # The file's stem may be the name of another module.
    module_name = f"painbench_file_{digest(str(resolved_path))[:12]}"
    origin = Origin(path.name, module=module_name, file=resolved_path)
    return DiscoveredPlugin(origin, partial(import_file, origin))


def import_file(origin: Origin) -> object:
    """Import a single-file plugin, which can import the modules in its directory."""
    assert origin.module
    assert origin.file
    directory = str(origin.file.parent)
    if directory not in sys.path:
        sys.path.append(directory)
    source = origin.file.read_bytes()
    _reject_shadowed_imports(origin.file, source)
    spec = spec_from_file_location(origin.module, origin.file)
    assert spec
    module = module_from_spec(spec)
    sys.modules[origin.module] = module
    # Cached bytecode has a timestamp resolution of 1 s, so it could miss an edit that changes the cache key.
    code = compile(source, origin.file, "exec", dont_inherit=True)
    exec(code, vars(module))
    return module


def _get_load_order(plugin: DiscoveredPlugin) -> tuple[bool, str, str | None]:
    # Built-in plugins load first, so that a name collision cannot redefine a built-in name on a leaderboard.
    is_third_party = plugin.origin.package != "painbench"
    return is_third_party, plugin.origin.package, plugin.origin.module


def _reject_shadowed_imports(file: Path, source: bytes) -> None:
    for name in sorted(list_imports(source)):
        sibling = file.with_name(f"{name}.py")
        if sibling == file or not sibling.is_file():
            continue
        spec = find_spec(name)
        if spec and Path(str(spec.origin)).resolve() != sibling.resolve():
            message = f"Its import of {name} would load {spec.origin}, not {sibling}."
            raise PluginError(message, remedy=f"Rename {sibling.name}.")

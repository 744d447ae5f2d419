"""Digests of the code that produces a result: a plugin, painbench, their local imports and their libraries."""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from painbench._utils.hashing import digest
from painbench._utils.imports import list_imports
from painbench.cache.store import Cache

# The subpackages of painbench that can affect each stage's results. Editing any other keeps that stage's cache valid.
LOADING_PACKAGES = ("_utils", "cache", "core", "data", "toolkit")
FITTING_PACKAGES = ("_utils", "cache", "core", "evaluation", "toolkit")

_PROCESS_START_NS = time.time_ns()


@dataclass(frozen=True, kw_only=True)
class _PackageSource:
    digest: str
    imports: set[str]
    process_salt: str
    """Nonempty if edited after this process started, so that results of the old code are not cached for the new."""
    modifies_sys_path: bool


@dataclass(frozen=True)
class _Dependencies:
    sources: list[_PackageSource]
    """The root packages, and the uninstalled modules that they import transitively."""
    libraries: set[str]
    """The names of their other imports, except the standard library."""


class SourceHasher:
    """Hashes source code. It reads each package only once, so create a new instance for each run."""

    def __init__(self, cache: Cache, packages: Sequence[str] = FITTING_PACKAGES) -> None:
        self._packages = packages
        self._cache = cache
        self._library_versions: dict[str, list[str]] = {}
        self._sources: dict[str, _PackageSource] = {}
        self._nonce = uuid4().hex
        self._dependencies: dict[tuple[frozenset[str], str], _Dependencies] = {}
        self.edits: dict[str, str] = {}
        """The modules edited after this process started. Workers that imported the old code must be restarted."""

    def compute_key(self, module: str | None) -> str:
        """Hash `module`, painbench and their dependencies for a cache key."""
        # An object from a notebook has no source file, so no cached result can be attributed to it.
        if module is None:
            return uuid4().hex
        dependencies = self._resolve_dependencies({"painbench", _get_top_level_name(module)})
        versions = {name: self.get_library_versions().get(name) for name in dependencies.libraries}
        salts = sorted(source.process_salt for source in dependencies.sources)
        modifies_sys_path = any(source.modifies_sys_path for source in dependencies.sources)
        if modifies_sys_path and not all(_locate_module(name) for name in dependencies.libraries):
            # It imports from a directory that it adds to sys.path, where edits cannot be detected.
            self.edits[module] = self._nonce
            salts.append(self._nonce)
        return digest(sorted(source.digest for source in dependencies.sources), versions, salts)

    def hash_own_source(self, module: str) -> str:
        """Hash `module` and its uninstalled imports, without painbench and library versions."""
        dependencies = self._resolve_dependencies({_get_top_level_name(module)}, excluded="painbench")
        return digest(sorted(source.digest for source in dependencies.sources))

    def get_library_versions(self) -> dict[str, list[str]]:
        """Return the distributions, with versions, that provide each importable name."""
        if not self._library_versions:
            key = digest(_list_metadata_directories())
            self._library_versions = self._cache.read("libraries", key) or {}
            if not self._library_versions:
                self._library_versions = _read_library_versions()
                self._cache.write("libraries", key, self._library_versions)
        return self._library_versions

    def _resolve_dependencies(self, roots: set[str], excluded: str = "") -> _Dependencies:
        key = (frozenset(roots), excluded)
        if key in self._dependencies:
            return self._dependencies[key]
        sources = {}
        libraries = set()
        pending = set(roots)
        while pending:
            name = pending.pop()
            location = _locate_module(name)
            if name in roots or _is_uninstalled(location):
                sources[name] = self._get_source(name, location)
                pending |= sources[name].imports - sources.keys() - sys.stdlib_module_names - {excluded}
            else:
                libraries.add(name)
        self._dependencies[key] = _Dependencies(list(sources.values()), libraries)
        return self._dependencies[key]

    def _get_source(self, name: str, location: Path | None) -> _PackageSource:
        if name in self._sources:
            return self._sources[name]
        paths = self._list_source_files(name, location)
        contents = {path.relative_to(location or path).as_posix(): path.read_bytes() for path in paths}
        source_digest = digest({file_name: sha256(content).hexdigest() for file_name, content in contents.items()})
        is_edited = any(_PROCESS_START_NS < _get_change_time_ns(path) <= time.time_ns() for path in paths)
        if is_edited:
            self.edits[name] = source_digest
        imports = self._cache.read("imports", source_digest)  # parsing takes longer than the rest of a cached run
        if imports is None:
            imports = sorted({module for content in contents.values() for module in list_imports(content)})
            self._cache.write("imports", source_digest, imports)
        self._sources[name] = _PackageSource(
            digest=source_digest,
            imports=set(imports),
            process_salt=str(_PROCESS_START_NS) if is_edited else "",
            modifies_sys_path=name != "painbench" and any(b"sys.path" in content for content in contents.values()),
        )
        return self._sources[name]

    def _list_source_files(self, name: str, location: Path | None) -> list[Path]:
        if location is None:
            return []
        if not location.is_dir():
            return [location]
        paths = sorted(location.rglob("*.py"))
        if name == "painbench":
            return [path for path in paths if path.relative_to(location).parts[0] in self._packages]
        return paths


def is_user_module(module: str) -> bool:
    """Return whether `module` is editable source, and neither painbench nor an installed library."""
    package = _get_top_level_name(module)
    if package in ("painbench", "__main__", *sys.stdlib_module_names):
        return False
    return _is_uninstalled(_locate_module(package))


def _list_metadata_directories() -> list[str]:
    """List the `.dist-info` and `.egg-info` names, which include versions and are faster to read than the metadata."""
    directories = [path for path in sys.path if os.path.isdir(path)]
    return sorted(name for directory in directories for name in os.listdir(directory) if name.endswith("-info"))


def _read_library_versions() -> dict[str, list[str]]:
    distributions_by_module = metadata.packages_distributions()
    versions = {name: metadata.version(name) for names in distributions_by_module.values() for name in names if name}
    return {
        module: sorted({f"{name} {versions[name]}" for name in names if name})
        for module, names in distributions_by_module.items()
    }


def _get_top_level_name(module: str) -> str:
    return module.partition(".")[0]


def _is_uninstalled(location: Path | None) -> bool:
    return location is not None and {"site-packages", "dist-packages"}.isdisjoint(location.parts)


def _locate_module(name: str) -> Path | None:
    """Return the directory of a package, or the file of a module."""
    try:
        spec = find_spec(name)
    except ValueError:  # a module created at run time, such as __main__
        return None
    if spec is None:
        return None
    if spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    if spec.origin and spec.has_location:
        return Path(spec.origin)
    return None


def _get_change_time_ns(path: Path) -> int:
    status = path.stat()
    return max(status.st_mtime_ns, status.st_ctime_ns)  # renaming a file preserves its mtime

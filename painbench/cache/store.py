"""Caches arrays, bytes, JSON and directories by key. Writes are atomic, and a corrupt entry is a cache miss."""

import json
import mmap
import os
import shutil
import time
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from painbench._utils.filesystem import TEMPORARY_PREFIX, check_writable_directory, write_atomically, write_bytes
from painbench._utils.hashing import digest
from painbench._utils.types import Array

Arrays = Mapping[str, Array]

_FINGERPRINT_FILE = ".seal"
_HEADERS_FILE = "arrays.json"
_MAX_TEMPORARY_AGE_SECONDS = 24 * 3600


class _MemoryMap(mmap.mmap):
    """The `base` of a complete cached array. The base of a slice is that array, so a slice has no stored digest."""

    path: str
    digest: str


class Cache:
    def __init__(self, directory: Path | None = None) -> None:
        location = directory or os.environ.get("PAINBENCH_CACHE") or user_cache_path("painbench")
        self.directory = Path(location).absolute()
        # A dedicated subdirectory, so that its permissions and `clear` cannot affect the user's other files.
        self._entries_directory = self.directory / "painbench-entries"

    def get_arrays(self, stage: str, key: str, produce_batches: Callable[[], Iterable[Arrays]]) -> dict[str, Array]:
        """Return read-only memory-mapped arrays. On a miss, the batches are concatenated on disk to bound memory."""
        path = self.get_directory(stage, key, lambda directory: _write_arrays(directory, produce_batches()))
        return _open_arrays(path)

    def map_array(self, array: Array) -> Array:
        """Return `array` backed by a file, which workers memory-map instead of receiving a copy for each fold."""
        if is_cached(array):
            return array
        arrays = self.get_arrays("arrays", digest(array), lambda: [{"array": array}])
        return arrays["array"]

    def get_directory(self, stage: str, key: str, write_content: Callable[[Path], None]) -> Path:
        """Return a directory that `write_content` has completed, and that has not been modified since."""
        path = self._entries_directory / stage / key
        if os.path.exists(path):
            with suppress(OSError):
                if (path / _FINGERPRINT_FILE).read_bytes() == _compute_fingerprint(path):
                    return path
            shutil.rmtree(path, ignore_errors=True)
        self._ensure_writable(stage)
        _remove_stale_temporary_directories(path.parent)
        try:
            with write_atomically(path) as temporary_directory:
                temporary_directory.mkdir()
                write_content(temporary_directory)
                (temporary_directory / _FINGERPRINT_FILE).write_bytes(_compute_fingerprint(temporary_directory))
        except OSError:
            if not path.exists():  # otherwise a concurrent process has written the entry
                raise
        return path

    def read(self, stage: str, key: str) -> Any:
        """Return the JSON value, or None on a miss."""
        return json.loads(self.read_bytes(stage, key) or "null")

    def write(self, stage: str, key: str, value: object) -> None:
        self.write_bytes(stage, key, json.dumps(value).encode())

    def read_bytes(self, stage: str, key: str) -> bytes | None:
        path = os.path.join(self._entries_directory, stage, key)  # building a Path takes longer than reading the file
        with suppress(OSError, zlib.error), open(path, "rb", buffering=0) as file:
            return zlib.decompress(file.read())
        return None

    def write_bytes(self, stage: str, key: str, content: bytes) -> None:
        self._ensure_writable(stage)
        checksummed_content = zlib.compress(content, level=0)
        write_bytes(self._entries_directory / stage / key, checksummed_content)

    def measure_stages(self) -> dict[str, tuple[int, int]]:
        """Return the entry count and the size in bytes of each stage."""
        sizes = {}
        for stage_directory in sorted(self._entries_directory.glob("*")):
            entry_count = len(list(stage_directory.iterdir()))
            byte_count = sum(path.stat().st_size for path in stage_directory.rglob("*"))
            sizes[stage_directory.name] = (entry_count, byte_count)
        return sizes

    def clear(self) -> None:
        if self._entries_directory.exists():
            shutil.rmtree(self._entries_directory)

    def _ensure_writable(self, stage: str) -> None:
        check_writable_directory(self._entries_directory / stage, "Set PAINBENCH_CACHE to a writable directory.")
        if not self._entries_directory.is_dir():
            for directory in (self.directory, self._entries_directory):
                directory.mkdir(mode=0o700, parents=True, exist_ok=True)  # it will contain licensed data


def is_cached(array: Array) -> bool:
    return isinstance(array.base, _MemoryMap)


def pickle_by_path(array: Array) -> Any:
    """Reduce a cached array to its path for a local worker, unless the cache has been cleared."""
    if isinstance(array.base, _MemoryMap) and os.path.exists(array.base.path):
        return _map_array_file, (array.base.path, array.dtype.str, array.shape, array.base.digest)
    return array.__reduce__()


def _write_arrays(directory: Path, batches: Iterable[Arrays]) -> None:
    headers: dict[str, dict[str, Any]] = {}
    files = {}
    hashers = {}
    with ExitStack() as stack:
        for batch in batches:
            for name, array in batch.items():
                if name not in headers:
                    file_name = f"{len(headers)}.bin"
                    headers[name] = {"file": file_name, "dtype": array.dtype.str, "shape": [0, *array.shape[1:]]}
                    files[name] = stack.enter_context((directory / file_name).open("wb"))
                    hashers[name] = sha256()
                header = headers[name]
                if array.dtype.str != header["dtype"] or list(array.shape[1:]) != header["shape"][1:]:
                    raise ValueError(
                        f"array {name!r} changes its dtype or shape between batches, to {array.dtype}{array.shape}"
                    )
                header["shape"][0] += len(array)
                content = array.ravel().view(np.uint8).data
                files[name].write(content)
                hashers[name].update(content)
    for name, header in headers.items():
        header["digest"] = hashers[name].hexdigest()
    (directory / _HEADERS_FILE).write_text(json.dumps(headers))


def _open_arrays(directory: Path) -> dict[str, Array]:
    headers = json.loads((directory / _HEADERS_FILE).read_bytes())
    return {
        name: _map_array_file(
            path=str(directory / header["file"]),
            dtype=header["dtype"],
            shape=tuple(header["shape"]),
            content_digest=header["digest"],
        )
        for name, header in headers.items()
    }


def _compute_fingerprint(directory: Path) -> bytes:
    """Hash the name, size and mtime of each file. Hashing the content would cost the time that the cache saves."""
    paths = []
    for parent, _, file_names in os.walk(directory):
        paths += [os.path.join(parent, name) for name in file_names if not name.startswith(".")]
    fingerprints = []
    for path in sorted(paths):
        status = os.stat(path)
        relative_path = path.removeprefix(str(directory))
        fingerprints.append(f"{relative_path}|{status.st_size}|{status.st_mtime_ns}")
    return digest(fingerprints).encode()


def _remove_stale_temporary_directories(stage_directory: Path) -> None:
    """Remove the partial output of killed processes, which can occupy gigabytes."""
    for directory in stage_directory.glob(f"{TEMPORARY_PREFIX}*"):
        with suppress(OSError):
            paths = (directory, *directory.rglob("*"))
            if all(time.time() - path.stat().st_mtime > _MAX_TEMPORARY_AGE_SECONDS for path in paths):
                shutil.rmtree(directory)


def _map_array_file(path: str, dtype: str, shape: tuple[int, ...], content_digest: str) -> Array:
    if 0 in shape:  # an empty file cannot be memory-mapped
        return np.empty(shape, dtype)
    with open(path, "rb") as file:
        memory_map = _MemoryMap(file.fileno(), 0, access=mmap.ACCESS_READ)
    memory_map.path = path
    memory_map.digest = content_digest
    return np.ndarray(shape, np.dtype(dtype), buffer=memory_map)

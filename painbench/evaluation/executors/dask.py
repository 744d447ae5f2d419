"""Runs folds on a Dask cluster. Its workers need the same code, but no shared file system."""

import os
import pickle
import re
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, Executor, Future
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from painbench._utils.errors import UsageError
from painbench._utils.hashing import digest
from painbench._utils.types import Array
from painbench.cache.source_hashing import SourceHasher
from painbench.cache.store import Cache, is_cached
from painbench.evaluation.executors.base import run_on_pool
from painbench.evaluation.failures import Failure
from painbench.registry.discovery import Origin, import_file

MAX_WORKER_COUNT = 64
"""How many workers to keep busy, since more may join at any time."""
_SCHEMES = ("tcp", "tls", "ucx", "ucxx", "ws", "wss")
_FIT_LOCK = threading.Lock()  # a fit seeds NumPy's process-wide generator


@dataclass(frozen=True)
class DaskExecutor:
    address: str
    source_digests: Mapping[Origin, str]
    """The digest that each plugin's code must have on a worker, or its results would be cached under the wrong key."""
    is_remote = True

    def run_calls[T, R](
        self, calls: Iterable[tuple[T, Callable[[], R]]], *, serial: bool = False
    ) -> Iterator[tuple[T, R | Failure]]:
        """Each worker fits one fold at a time on its own device, so `serial` changes nothing."""
        with _connect_to_scheduler(self.address) as client:
            from distributed import KilledWorker

            pool = _DaskPool(client, self.source_digests)
            try:
                yield from run_on_pool(
                    calls, lambda: pool, worker_count=MAX_WORKER_COUNT, termination_error=KilledWorker
                )
            except (CancelledError, OSError) as error:
                if client.status == "running" and isinstance(error, OSError):
                    raise
                message = f"Lost the connection to the Dask scheduler at {self.address}."
                raise UsageError(message, remedy="Restart it and rerun; finished folds are cached.") from error

    def run_in_new_process[R](self, call: Callable[[], R]) -> R | None:
        """Dask offers no new process, and a local one may round differently."""
        return None


def validate_address(address: str) -> None:
    """Dask would retry a malformed address until its timeout."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        has_host = re.fullmatch(r"[\w.:%-]+", parts.hostname or "") and not parts.username
        is_valid = bool(parts.scheme in _SCHEMES and has_host and parts.port and not (parts.path or parts.query))
    except ValueError:
        is_valid = False
    if not is_valid:
        remedy = "Pass the address that dask scheduler prints, such as tcp://127.0.0.1:8786."
        raise UsageError(f"--cluster {address!r} is not an address of the form tcp://HOST:PORT.", remedy=remedy)


def _connect_to_scheduler(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, timeout=10, set_as_default=False)
    except ImportError as error:
        remedy = "In painbench's source directory, run: pip install '.[cluster]'"
        raise UsageError("--cluster needs Dask.", remedy=remedy) from error
    except (OSError, ValueError) as error:
        remedy = "Start one with: dask scheduler. Pass the address that it prints, such as tcp://127.0.0.1:8786."
        raise UsageError(f"Cannot reach a Dask scheduler at {address}.", remedy=remedy) from error


class _DaskPool(Executor):
    """Sends each cached array as a task's result, which reaches a worker once and, unlike `scatter`, outlives it."""

    def __init__(self, client: Any, source_digests: Mapping[Origin, str]) -> None:
        self._client = client
        self._source_digests = source_digests
        self._executor = client.get_executor(pure=False)
        self._array_futures: dict[str, Any] = {}

    def submit[R](self, function: Callable[..., R], /, *arguments: Any, **_: Any) -> Future[R]:
        import cloudpickle

        array_futures = {}
        used_packages = set()

        class CallPickler(cloudpickle.Pickler):
            def persistent_id(_, value: Any) -> str | None:
                used_packages.add(_get_top_level_package(getattr(value, "__module__", "")))
                if isinstance(value, np.ndarray) and is_cached(value):
                    key = digest(value)
                    array_futures[key] = self._upload_array(key, value)
                    return key
                return None

        buffer = BytesIO()
        CallPickler(buffer).dump((function, arguments))
        required_digests = [
            (origin, source_digest)
            for origin, source_digest in self._source_digests.items()
            if _get_top_level_package(origin.module) in used_packages
        ]
        future: Future[R] = self._executor.submit(
            _run_pickled_call, buffer.getvalue(), array_futures, pickle.dumps(required_digests)
        )
        return future

    def shutdown(self, *_: object, **__: object) -> None:
        """The workers belong to the cluster. Closing the client cancels the pending calls."""

    def _upload_array(self, key: str, array: Array) -> Any:
        if key not in self._array_futures:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # Dask suggests scatter
                self._array_futures[key] = self._client.submit(np.asarray, array, pure=False)
        return self._array_futures[key]


def _get_top_level_package(module_name: object) -> str:
    return str(module_name).partition(".")[0]


def _run_pickled_call(pickled_call: bytes, arrays: Mapping[str, Array], pickled_digests: bytes) -> Any:
    class CallUnpickler(pickle.Unpickler):
        def persistent_load(self, key: str) -> Array:
            return arrays[key]

    with _FIT_LOCK:
        required_digests = tuple(pickle.loads(pickled_digests))
        if mismatch := _find_environment_mismatch(required_digests):
            return Failure(cause=mismatch)
        function, arguments = CallUnpickler(BytesIO(pickled_call)).load()
        return function(*arguments)


@lru_cache(maxsize=1)  # each check reimports plugin files, so only the last result describes the imported code
def _find_environment_mismatch(required_digests: Sequence[tuple[Origin, str]]) -> str | None:
    """Return why this worker's results could differ from a local worker's, or None."""
    if os.environ.get("OMP_NUM_THREADS") != "1":
        return "A Dask worker may use several threads, which changes predictions. Start it with OMP_NUM_THREADS=1."
    for origin, expected_digest in required_digests:
        if origin.file and origin.file.is_file():
            import_file(origin)
        if SourceHasher(Cache()).compute_key(origin.module) != expected_digest:
            return (
                f"A Dask worker lacks the plugin {origin}, or has another version of it, of painbench or of a library. "
                "Give the workers the same environment and plugin files as this command, and restart them."
            )
    return None

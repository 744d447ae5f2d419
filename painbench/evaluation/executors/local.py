"""Runs folds in worker processes on this machine."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from painbench.cache.store import pickle_by_path
from painbench.evaluation.executors.base import get_result, run_on_pool, submit_call
from painbench.evaluation.failures import Failure
from painbench.registry.discovery import Origin, import_file

# Thread counts change predictions, so a fit gets one thread however many workers there are.
_SINGLE_THREAD_ENV = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "BLIS_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
# loky replaces a worker that grows by 300 MB, which importing torch or mapping the inputs does without any leak.
_LOKY_MEMORY_LIMIT_ENV = {"LOKY_MAX_MEMORY_LEAK_SIZE": "8e9"}
_IDLE_TIMEOUT = 300  # seconds
_PARENT_POLL_INTERVAL = 0.2  # seconds


@dataclass(frozen=True)
class LocalExecutor:
    worker_count: int
    edited_modules: Mapping[str, str]
    """Workers are reused between runs, and restarted when this changes."""
    plugin_files: Sequence[Origin]
    is_remote = False

    def run_calls[T, R](
        self, calls: Iterable[tuple[T, Callable[[], R]]], *, serial: bool = False
    ) -> Iterator[tuple[T, R | Failure]]:
        from loky import get_reusable_executor

        worker_count = 1 if serial else self.worker_count

        def get_pool() -> Any:
            return get_reusable_executor(worker_count, timeout=_IDLE_TIMEOUT, **self._get_pool_options())

        return run_on_pool(calls, get_pool, worker_count=worker_count, termination_error=BrokenExecutor)

    def run_in_new_process[R](self, call: Callable[[], R]) -> R | None:
        from loky import ProcessPoolExecutor

        with ProcessPoolExecutor(1, **self._get_pool_options()) as pool:
            result = get_result(submit_call(pool, call))
        return None if isinstance(result, Failure) else result

    def _get_pool_options(self) -> dict[str, Any]:
        return {
            "job_reducers": {np.ndarray: pickle_by_path},
            "result_reducers": {},
            "initializer": _initialize_worker,
            "initargs": (os.getpid(), list(self.plugin_files), dict(self.edited_modules)),
            "env": _SINGLE_THREAD_ENV | _LOKY_MEMORY_LIMIT_ENV,
        }


def count_cores() -> int:
    from loky import cpu_count

    return int(cpu_count())


def exit_when_parent_exits(parent_id: int) -> None:
    """Poll the parent's status: on Windows the direct parent is a launcher, so `getppid` never changes."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_INTERVAL)
    os._exit(1)


def _initialize_worker(parent_id: int, plugin_files: Sequence[Origin], _edited_modules: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    os.dup2(2, 1)  # what a model prints must not end up in --json
    threading.Thread(target=exit_when_parent_exits, args=(parent_id,), daemon=True).start()
    for origin in plugin_files:
        import_file(origin)

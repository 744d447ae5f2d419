"""The executor interface. A call that raises, or terminates its worker, does not affect the other calls."""

import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from itertools import islice
from typing import Protocol

from painbench.evaluation.failures import Failure

CALLS_PER_WORKER = 4
"""The number of calls queued per worker. Later calls are created lazily, so their arguments take no memory."""


class FoldExecutor(Protocol):
    @property
    def is_remote(self) -> bool:
        """Whether its workers may have other hardware than this process."""

    def run_calls[T, R](
        self, calls: Iterable[tuple[T, Callable[[], R]]], *, serial: bool = False
    ) -> Iterator[tuple[T, R | Failure]]:
        """Yield each call's tag and result as it finishes. With `serial`, each call has a device to itself."""

    def run_in_new_process[R](self, call: Callable[[], R]) -> R | None:
        """Return the result from a process that has run nothing else, or None if the call fails or there is none."""


def run_on_pool[T, R](
    calls: Iterable[tuple[T, Callable[[], R]]],
    get_pool: Callable[[], Executor],
    *,
    worker_count: int,
    termination_error: type[BaseException],
) -> Iterator[tuple[T, R | Failure]]:
    """`get_pool` returns a working pool, and `termination_error` is what it raises for a worker that died."""
    pending = iter(calls)
    pool = get_pool()
    running: dict[Future[R | Failure], tuple[T, Callable[[], R]]] = {}
    try:
        while True:
            for tag, call in islice(pending, CALLS_PER_WORKER * worker_count - len(running)):
                running[submit_call(pool, call)] = tag, call
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            if any(isinstance(future.exception(), termination_error) for future in done):
                done = wait(running).done
            interrupted = []
            for future in done:
                tag, call = running.pop(future)
                if isinstance(future.exception(), termination_error):
                    interrupted.append((tag, call))
                else:
                    yield tag, get_result(future)
            # A dead worker fails every pending call, so each is run again alone to find the cause.
            for tag, call in interrupted:
                yield tag, get_result(submit_call(get_pool(), call))
            if interrupted:
                pool = get_pool()
    except BaseException:
        pool.shutdown(kill_workers=True)  # type: ignore[call-arg]
        raise


def submit_call[R](pool: Executor, call: Callable[[], R]) -> Future[R | Failure]:
    try:
        with _defer_interrupts():
            return pool.submit(_catch_failure, call)
    except BrokenExecutor as error:
        failed_future: Future[R | Failure] = Future()
        failed_future.set_exception(error)
        return failed_future


def get_result[R](future: Future[R | Failure]) -> R | Failure:
    error = future.exception()
    if error is None:
        return future.result()
    if isinstance(error, BrokenExecutor) and error.__cause__ is None:
        cause = "Its worker process died (crash, exit or out of memory). Decrease --jobs or the option `batch`."
        return Failure.from_exception(error, cause=cause)
    return Failure.from_exception(error)


def _catch_failure[R](call: Callable[[], R]) -> R | Failure:
    try:
        return call()
    except BaseException as error:
        return Failure.from_exception(error)


@contextmanager
def _defer_interrupts() -> Iterator[None]:
    """A worker that starts here inherits the mask, so Ctrl-C cannot reach it before it ignores that signal."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous_mask)

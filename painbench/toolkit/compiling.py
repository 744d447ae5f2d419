"""A numba decorator with the settings that every compiled function in painbench uses."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit
from numba.core.caching import FunctionCache


class _CorruptionTolerantCache(FunctionCache):
    """A numba cache that treats a corrupt file as a cache miss."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a corrupt file can raise any exception
            self.flush()
            return None


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function with numba on first use, and cache the machine code on disk.

    The compiled function releases the GIL, and handles division by zero as NumPy does. A corrupt cache file causes
    recompilation instead of an error.

    Parameters
    ----------
    function : callable
        A function that numba can compile in nopython mode. It must be defined in a file.

    Returns
    -------
    callable
        The numba dispatcher, with the signature of ``function``.
    """
    dispatcher: Any = njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _CorruptionTolerantCache(function)
    return cast(F, dispatcher)

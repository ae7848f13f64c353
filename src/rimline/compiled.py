"""The one compile policy for all Numba kernels."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.dispatcher import Dispatcher

F = TypeVar("F", bound=Callable[..., Any])

# These flags let loops vectorise. "nnan" and "ninf" stay off: NaN marks an ignored pixel.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
_digests: dict[str, int] = {}


def kernel(function: F) -> F:
    """Compile `function` on first use, as a serial kernel that releases the GIL and is cached on disk.

    A kernel may call the kernels that its module imports by name.
    """
    # Numba checks only the kernel's own file for staleness. Its cache files are named after the function, so a
    # digest in that name makes an edited callee, or bounds checking, a different entry.
    function.__qualname__ += f"_{_digest(function):08x}"
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no cache folder is writable
        return cast(F, numba.njit(**_OPTIONS)(function))


def subkernel(function: F) -> F:
    """Like `kernel`, for a function that only kernels call. It compiles faster; a call from Python would crash."""
    _digest(function)
    return cast(F, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _digest(function: Callable[..., Any]) -> int:
    """Checksum of the function's module, of every module whose kernels it can reach, and of this policy."""
    module = function.__module__
    if module not in _digests:
        callees = {_digest(v.py_func) for v in function.__globals__.values() if isinstance(v, Dispatcher)}
        context = repr((sorted(callees), bool(getattr(numba.config, "BOUNDSCHECK", False)), sorted(_FAST_MATH)))
        _digests[module] = zlib.crc32(Path(function.__code__.co_filename).read_bytes() + context.encode())
    return _digests[module]

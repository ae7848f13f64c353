"""The one compile policy for all Numba kernels."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.core.sigutils import normalize_signature

F = TypeVar("F", bound=Callable[..., Any])

# These flags let loops vectorise. "nnan" and "ninf" stay off: NaN marks an ignored pixel.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}
_digests: dict[str, int] = {}


class _Cache(FunctionCache):
    """Numba's cache on disk, loaded without starting the compiler.

    Numba's own imports the implementation of all that it can compile, and SciPy's BLAS, which takes longer than
    importing Numba. Machine code needs only the memory runtime; the compiler starts itself if there is a miss.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            loaded = self._load_overload(sig, target_context)
            # Two first runs at once can each save another signature under one file name.
            return loaded if loaded and loaded.signature.args == tuple(normalize_signature(sig)[0]) else None


def kernel(function: F) -> F:
    """Compile `function` on first use, as a serial kernel that releases the GIL and is cached on disk.

    A kernel may call the kernels that its module imports by name.
    """
    # Numba checks only the kernel's own file for staleness. Its cache files are named after the function, so a
    # digest in that name makes an edited callee, or bounds checking, a different entry.
    function.__qualname__ += f"_{_digest(function):08x}"
    compiled: Any = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no cache folder is writable
        compiled._cache = _Cache(function)
    return cast(F, compiled)


def subkernel(function: F) -> F:
    """Like `kernel`, for a function that only kernels call. It compiles faster; a call from Python would crash."""
    _digest(function)
    options: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}
    return cast(F, numba.njit(**options)(function))


def inlined(function: F) -> F:
    """A `subkernel` for inner loops, where passing its arrays to a real call would cost more than its body."""
    compiled = subkernel(function)
    compiled.targetoptions["forceinline"] = True  # type: ignore[attr-defined]
    return compiled


def _digest(function: Callable[..., Any]) -> int:
    """Checksum of the function's module, of every module whose kernels it can reach, and of this policy."""
    module = function.__module__
    if module not in _digests:
        callees = {_digest(v.py_func) for v in function.__globals__.values() if isinstance(v, Dispatcher)}
        context = repr((sorted(callees), bool(getattr(numba.config, "BOUNDSCHECK", False)), sorted(_FAST_MATH)))
        _digests[module] = zlib.crc32(Path(function.__code__.co_filename).read_bytes() + context.encode())
    return _digests[module]

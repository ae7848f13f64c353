"""Kernels that must dissolve into their callers."""

from rimline.compiled import F, subkernel


def inlined(function: F) -> F:
    """A `subkernel` for inner loops, where passing its arrays to a real call would cost more than its body."""
    compiled = subkernel(function)
    compiled.targetoptions["forceinline"] = True  # type: ignore[attr-defined]
    return compiled

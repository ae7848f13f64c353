"""Symmetric, cyclic, banded normal equations.

A k × k matrix A is held as `band` (k, width + 1), with band[i, d] = A[i, (i + d) % k]. Entries that wrap onto the same
place add up, so any k will do. An open curve simply leaves the wrapping entries zero.
"""

import numpy as np

from rimline.compiled import kernel, subkernel

# A pivot that has lost all but this share of its diagonal entry is rounding noise.
_SINGULAR = 1e-13


@subkernel
def _folded(i: int, count: int) -> int:
    """The place of unknown i in the order 0, k − 1, 1, k − 2, …, which makes a cyclic band plain, twice as wide."""
    return 2 * i if 2 * i < count else 2 * (count - i) - 1


@kernel
def solve_banded(band: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve A·x = `right` (k, m) for a positive semi-definite A, in time linear in k.

    Unknowns that the equations leave undetermined come out as zero. The arguments are not changed.
    """
    count, columns = right.shape
    width = 2 * (band.shape[1] - 1)
    upper = np.zeros((count, width + 1))
    work, solution = np.empty((count, columns)), np.empty((count, columns))
    floor = np.empty(count)
    for i in range(count):
        a, j = _folded(i, count), i
        floor[a] = _SINGULAR * band[i, 0]
        for d in range(band.shape[1]):
            b = _folded(j, count)
            upper[a if a < b else b, b - a if a < b else a - b] += band[i, d] * (2 if a == b and d else 1)
            j = j + 1 if j + 1 < count else 0
        for c in range(columns):
            work[a, c] = right[i, c]
    for a in range(count):
        upper[a, 0] = inverse = 1 / upper[a, 0] if upper[a, 0] > floor[a] else 0.0
        for d in range(1, width + 1 if a + width < count else count - a):
            factor = upper[a, d] * inverse
            for e in range(d, width + 1):
                upper[a + d, e - d] -= factor * upper[a, e]
            for c in range(columns):
                work[a + d, c] -= factor * work[a, c]
    for a in range(count - 1, -1, -1):
        for c in range(columns):
            total = work[a, c]
            for d in range(1, width + 1 if a + width < count else count - a):
                total -= upper[a, d] * work[a + d, c]
            work[a, c] = solution[count - 1 - (a >> 1) if a & 1 else a >> 1, c] = total * upper[a, 0]
    return solution

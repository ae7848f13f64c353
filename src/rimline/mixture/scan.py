"""A Hilbert scan of an array of any shape."""

from functools import cache

import numpy as np


def hilbert_scan(shape: tuple[int, ...]) -> np.ndarray:
    """Flat indices of all pixels along the Hilbert curve of the smallest enclosing cube with a side of 2ⁿ.

    Cells are halved level by level, and those outside the array are dropped, so the work is linear in the pixels.
    """
    shape = tuple(n for n in shape if n > 1)
    if len(shape) < 2:
        return np.arange(shape[0] if shape else 1)
    corners, successors = _rules(len(shape))
    cells, states = [np.zeros(1, np.int32) for _ in shape], np.zeros(1, np.uint8)
    for level in reversed(range((max(shape) - 1).bit_length())):
        cells = [(2 * cell[:, None] + (corners[states] >> axis & 1)).ravel() for axis, cell in enumerate(cells)]
        inside = np.logical_and.reduce([cell <= (n - 1) >> level for cell, n in zip(cells, shape, strict=True)])
        cells, states = [cell[inside] for cell in cells], successors[states].ravel()[inside]
    return np.ravel_multi_index(cells, shape)


@cache
def _rules(ndim: int) -> tuple[np.ndarray, np.ndarray]:
    """For each state of a cell, its children's corners (one bit per axis) and states, in the order of their visits.

    A state is the corner where the curve enters, and the axis along which its exit lies. The children follow a Gray
    code, turned and mirrored to fit these.
    """
    n = 1 << ndim

    def gray(i: int) -> int:
        return i ^ i >> 1

    def turned(bits: int, by: int) -> int:
        return (bits << by | bits >> (ndim - by)) % n

    corners, successors = np.empty((2, n * ndim, n), np.uint8)
    for entry, axis, child in np.ndindex(n, ndim, n):
        odd = child - 1 | 1 if child else 0
        child_entry = gray((child - 1) // 2 * 2) if child else 0
        child_axis = (odd ^ odd + 1).bit_length() - 1
        state = entry * ndim + axis
        corners[state, child] = entry ^ turned(gray(child), axis + 1)
        successors[state, child] = (entry ^ turned(child_entry, axis + 1)) * ndim + (axis + child_axis + 1) % ndim
    return corners, successors

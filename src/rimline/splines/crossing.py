"""Does a polygon or a curve cross itself?"""

import numpy as np

from rimline.compiled import kernel, subkernel
from rimline.splines.polynomials import flatten

#: The thinnest loop of a curve that is sure to be seen, as a share of its extent.
LOOP_TOLERANCE = 2e-5
# Neighbouring vertices that agree to this share of their coordinates differ by rounding alone.
_SAME_VERTEX = 1e-13
# Each level of the tree leaves at most two pairs waiting, and two trees of 2**64 leaves have 128 levels.
_STACK = 256


def crossing_pieces(pieces: np.ndarray, closed: bool, extent: float) -> tuple[int, int] | None:
    """Two of a curve's polynomial pieces that cross or touch, or None."""
    finer = min(4 / pieces.shape[1], 1) ** 2  # pieces above the cubic tie smaller loops
    polygon, starts = flatten(pieces, closed, LOOP_TOLERANCE * finer * extent or 1.0)
    i, j = find_crossing(polygon, closed)
    return None if i < 0 else (int(starts.searchsorted(i, "right")) - 1, int(starts.searchsorted(j, "right")) - 1)


@subkernel
def _straddles(points: np.ndarray, a: int, b: int, c: int, d: int) -> bool:
    """Whether the line through a and b meets the segment from c to d."""
    y, x = points[a, 0], points[a, 1]
    dy, dx = points[b, 0] - y, points[b, 1] - x
    c1, c2 = dy * (points[c, 1] - x), dx * (points[c, 0] - y)
    d1, d2 = dy * (points[d, 1] - x), dx * (points[d, 0] - y)
    return not ((c1 > c2 and d1 > d2) or (c1 < c2 and d1 < d2))


@kernel
def find_crossing(points: np.ndarray, closed: bool) -> tuple[int, int]:
    """Two edges i < j that cross or touch though they are not neighbours, or (−1, −1) if the polygon is simple.

    Edge i runs from vertex i to the next; repeated vertices are skipped. Runs of edges are boxed in a binary tree, and
    only boxes that overlap are opened, so the time is close to linear.
    """
    starts = np.empty(len(points) + 1, np.int64)
    n = 0
    for i in range(len(points) if closed else len(points) - 1):
        j = i + 1 if i + 1 < len(points) else 0
        step = abs(points[j, 0] - points[i, 0]) + abs(points[j, 1] - points[i, 1])
        if step > _SAME_VERTEX * (abs(points[i, 0]) + abs(points[i, 1])):
            starts[n] = i
            n += 1
    if n < 3:
        return -1, -1
    starts[n] = starts[0] if closed else len(points) - 1
    boxes = np.empty((2 * n, 4))  # lowest row and col, then the highest negated; edge i is node n + i
    onward = np.empty(2 * n, np.int64)  # a bit for each of the four directions in which all of a node's edges advance
    for i in range(n):
        onward[n + i] = 0
        for c in range(2):
            p, q = points[starts[i], c], points[starts[i + 1], c]
            boxes[n + i, c], boxes[n + i, c + 2] = p if p < q else q, -q if p < q else -p
            onward[n + i] |= (1 if p < q else 2 if q < p else 0) << 2 * c
    onward[n] = 0  # the nodes above the first edge may hold the last one too
    for node in range(n - 1, 0, -1):
        onward[node] = onward[2 * node] & onward[2 * node + 1]
        for c in range(4):
            p, q = boxes[2 * node, c], boxes[2 * node + 1, c]
            boxes[node, c] = p if p < q else q
    stack = np.empty((_STACK, 2), np.int64)
    for parent in range(1, n):
        stack[0, 0], stack[0, 1] = 2 * parent, 2 * parent + 1
        size = 0 if onward[parent] else 1  # a run that never turns back cannot cross itself
        while size:
            size -= 1
            a, b = stack[size, 0], stack[size, 1]
            if a > b:
                a, b = b, a
            apart = False
            for c in range(4):
                apart |= boxes[a, c] > -boxes[b, c ^ 2]
            if apart:
                continue
            if a < n:
                stack[size, 0], stack[size, 1], stack[size + 1, 0], stack[size + 1, 1] = 2 * a, b, 2 * a + 1, b
                size += 2
            elif b - a > 1 and not (closed and b - a == n - 1):
                i, i_end, j, j_end = starts[a - n], starts[a - n + 1], starts[b - n], starts[b - n + 1]
                if _straddles(points, i, i_end, j, j_end) and _straddles(points, j, j_end, i, i_end):
                    return i, j
    return -1, -1

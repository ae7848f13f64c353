"""Distances along a polygon."""

import math

import numpy as np

from rimline.compiled import kernel


@kernel
def arc_lengths(points: np.ndarray, closed: bool) -> np.ndarray:
    """The distance from the first vertex to each vertex; if `closed`, one more entry holds the whole perimeter."""
    n = len(points)
    lengths = np.empty(n + 1 if closed else n)
    lengths[0] = 0.0
    for i in range(1, len(lengths)):
        j = i if i < n else 0
        dy, dx = points[j, 0] - points[i - 1, 0], points[j, 1] - points[i - 1, 1]
        lengths[i] = lengths[i - 1] + math.sqrt(dy * dy + dx * dx)
    return lengths


@kernel
def resample(points: np.ndarray, count: int, closed: bool) -> np.ndarray:
    """`count` points evenly spaced along the polygon from its first vertex, to the last vertex if it is open."""
    lengths = arc_lengths(points, closed)
    step = lengths[-1] / (count if closed or count < 2 else count - 1)
    result = np.empty((count, 2))
    i = 0
    for r in range(count):
        while i + 2 < len(lengths) and lengths[i + 1] <= r * step:
            i += 1
        j = i + 1 if i + 1 < len(points) else 0
        edge = lengths[i + 1] - lengths[i] if i + 1 < len(lengths) else 0.0
        share = (r * step - lengths[i]) / edge if edge > 0 else 0.0
        for c in range(2):
            result[r, c] = points[i, c] + share * (points[j, c] - points[i, c])
    return result

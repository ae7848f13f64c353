"""Measures of polygons, given as (n, 2) points."""

import numpy as np

from rimline.compiled import kernel


def signed_area(points: np.ndarray) -> float:
    """Positive for an outline, which runs anticlockwise in (row, col), and negative for a hole."""
    rows, cols = (points - points[0]).T
    return float(rows[:-1] @ cols[1:] - cols[:-1] @ rows[1:]) / 2


@kernel
def nearest(points: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the index of the nearest of `others`, and the squared distance to it."""
    indices, distances = np.empty(len(points), np.int64), np.empty(len(points))
    for i in range(len(points)):
        index, least = 0, np.inf
        for j in range(len(others)):
            dy, dx = points[i, 0] - others[j, 0], points[i, 1] - others[j, 1]
            if dy * dy + dx * dx < least:
                index, least = j, dy * dy + dx * dx
        indices[i], distances[i] = index, least
    return indices, distances

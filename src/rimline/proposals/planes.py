"""Small operations on float32 planes."""

import math

import numpy as np

from rimline.compiled import kernel


@kernel
def stretch(plane: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Bilinear values at every pair of `rows` and `cols`; the plane is continued flat beyond its border."""
    height, width = plane.shape
    lines, out = np.empty((height, len(cols)), np.float32), np.empty((len(rows), len(cols)), np.float32)
    for j in range(len(cols)):
        col = min(max(cols[j], 0.0), width - 1)
        left = int(col)
        right, share = min(left + 1, width - 1), col - left
        for i in range(height):
            lines[i, j] = plane[i, left] + share * (plane[i, right] - plane[i, left])
    for i in range(len(rows)):
        row = min(max(rows[i], 0.0), height - 1)
        above = int(row)
        below, share = min(above + 1, height - 1), np.float32(row - above)
        for j in range(len(cols)):
            out[i, j] = lines[above, j] + share * (lines[below, j] - lines[above, j])
    return out


@kernel
def binned(plane: np.ndarray, size: int, smooth: int) -> np.ndarray:
    """Means of the known values in blocks of `size`, each widened by `smooth` on all sides; NaN where there is none."""
    rows, cols = plane.shape
    out = np.empty(((rows + size - 1) // size, (cols + size - 1) // size), np.float32)
    totals, counts = np.empty(cols, np.float32), np.empty(cols, np.float32)
    for i in range(out.shape[0]):
        for col in range(cols):
            totals[col] = counts[col] = 0
        for row in range(max(i * size - smooth, 0), min((i + 1) * size + smooth, rows)):
            for col in range(cols):
                value = plane[row, col]
                totals[col] += value if value == value else np.float32(0)
                counts[col] += np.float32(value == value)
        for j in range(out.shape[1]):
            total = count = np.float32(0)
            for col in range(np.uint64(max(j * size - smooth, 0)), np.uint64(min((j + 1) * size + smooth, cols))):
                total += totals[col]
                count += counts[col]
            out[i, j] = total / count
    return out


@kernel
def depth_of(polygon: np.ndarray, inside: np.ndarray, limit: float) -> np.ndarray:
    """The distance of each entry from a polygon whose mask is `inside`, at most `limit`, and negative outside."""
    rows, cols = inside.shape
    depth = np.empty((rows, cols), np.float32)
    for row in range(rows):
        for col in range(cols):
            depth[row, col] = limit * limit
    for n in range(len(polygon)):
        y, x = polygon[n, 0], polygon[n, 1]
        dy, dx = polygon[n - 1, 0] - y, polygon[n - 1, 1] - x
        inverse = 1 / (dy * dy + dx * dx + 1e-12)
        first, last = (
            np.uint64(max(x + min(dx, 0) - limit, 0)),
            np.uint64(max(min(x + max(dx, 0) + limit + 1, cols), 0)),
        )
        for row in range(int(max(y + min(dy, 0) - limit, 0)), int(min(y + max(dy, 0) + limit + 1, rows))):
            for col in range(first, last):
                a, b = row - y, col - x
                along = min(max((a * dy + b * dx) * inverse, 0.0), 1.0)
                a, b = a - along * dy, b - along * dx
                depth[row, col] = min(depth[row, col], np.float32(a * a + b * b))
    for row in range(rows):
        for col in range(cols):
            depth[row, col] = math.sqrt(depth[row, col]) * (1 if inside[row, col] else -1)
    return depth

"""From a list of points to what a fit works on: no repeats, no units, one order, and dense runs averaged."""

import math
from typing import NamedTuple

import numpy as np

from rimline.compiled import kernel

# Standard coordinates are multiples of this, so that a change of units or order leaves them the same to the last bit.
_GRID = 2.0**-32
# Points closer than this share of the extent are one point, such as the two ends of a circle from `linspace`.
_SAME_POINT = 1e-9
# Coordinates lie on a lattice if they miss it by less than this share of its step, which covers storage as float32.
_ON_LATTICE = 1e-3
# A lattice finer than this share of the extent does not matter.
_FINEST_LATTICE = 1e-5
# Neighbouring bins lie this many of their own deviations apart, so that noise rarely changes their order.
_BIN_SEPARATION = 2.5
# However noisy the points are, averaging leaves enough bins for a shape.
_FEWEST_BINS = 32


class Samples(NamedTuple):
    """Averages (m, 2) of consecutive points, how many points each one holds, and how many there are in all."""

    points: np.ndarray
    weights: np.ndarray
    n_points: int


@kernel
def survey(points: np.ndarray, closed: bool) -> tuple[np.ndarray, np.ndarray]:
    """Which points differ from the last one kept (and from the first, at a closed end); and the bounds (2, 2)."""
    n = len(points)
    bounds = np.empty((2, 2))
    for c in range(2):
        low = high = points[0, c]
        for i in range(n):
            low = points[i, c] if points[i, c] < low else low
            high = points[i, c] if points[i, c] > high else high
        bounds[0, c], bounds[1, c] = low, high
    near = _SAME_POINT * (bounds[1, 0] - bounds[0, 0] + bounds[1, 1] - bounds[0, 1])
    keep = np.empty(n, np.bool_)
    last = 0
    for i in range(n):
        keep[i] = i == 0 or abs(points[i, 0] - points[last, 0]) + abs(points[i, 1] - points[last, 1]) > near
        last = i if keep[i] else last
    if closed and last and abs(points[0, 0] - points[last, 0]) + abs(points[0, 1] - points[last, 1]) <= near:
        keep[last] = False
    return keep, bounds


@kernel
def is_flat(points: np.ndarray, tolerance: float) -> bool:
    """Whether no point is further from one line than `tolerance` times their extent."""
    reach = dy = dx = 0.0
    for i in range(len(points)):
        y, x = points[i, 0] - points[0, 0], points[i, 1] - points[0, 1]
        if abs(y) + abs(x) > reach:
            reach = abs(y) + abs(x)
            dy, dx = y / reach, x / reach
    for i in range(len(points)):
        if abs(dy * (points[i, 1] - points[0, 1]) - dx * (points[i, 0] - points[0, 0])) > tolerance * reach:
            return False
    return True


@kernel
def standardise(
    points: np.ndarray, bounds: np.ndarray, closed: bool
) -> tuple[np.ndarray, int, int, float, float, float]:
    """The points about their mean, in units of their root mean square radius, in an order set by their shape alone.

    Returns them, `start` and `step` (result i is point (start + step·i) % n), the mean's row and col, and the radius.
    """
    n = len(points)
    size = bounds[1, 0] - bounds[0, 0] + bounds[1, 1] - bounds[0, 1]
    scaled = np.empty((n, 2))
    row = col = squares = area = 0.0
    for i in range(n):
        scaled[i, 0], scaled[i, 1] = (points[i, 0] - bounds[0, 0]) / size, (points[i, 1] - bounds[0, 1]) / size
        row += scaled[i, 0] / n
        col += scaled[i, 1] / n
    for i in range(n):
        squares += (scaled[i, 0] - row) * (scaled[i, 0] - row) + (scaled[i, 1] - col) * (scaled[i, 1] - col)
        area += scaled[i - 1, 0] * scaled[i, 1] - scaled[i - 1, 1] * scaled[i, 0]
    radius = math.sqrt(squares / n)
    start, farthest = 0, -1.0
    for i in range(n):
        y = scaled[i, 0] = np.rint((scaled[i, 0] - row) / (radius * _GRID)) * _GRID
        x = scaled[i, 1] = np.rint((scaled[i, 1] - col) / (radius * _GRID)) * _GRID
        reach = y * y + x * x + 1e-6 * (y + x / math.pi)  # the small term settles ties in symmetric shapes
        if reach > farthest and (closed or i == 0 or i == n - 1):
            start, farthest = i, reach
    step = 1 if (area >= 0 if closed else start == 0) else -1
    standard = np.empty((n, 2))
    for i in range(n):
        j = start + step * i
        j = j - n if j >= n else j
        standard[i, 0], standard[i, 1] = scaled[j, 0], scaled[j, 1]
    return standard, start, step, bounds[0, 0] + row * size, bounds[0, 1] + col * size, radius * size


@kernel
def rounding_variance(points: np.ndarray, bounds: np.ndarray) -> tuple[float, float]:
    """Per axis, the variance that rounding adds if the points lie on a lattice such as the pixel grid, or else zero.

    It is given as a share of the squared extent (rows plus cols).
    """
    size = bounds[1, 0] - bounds[0, 0] + bounds[1, 1] - bounds[0, 1]
    steps = np.zeros(2)
    for c in range(2):
        step = 0.0
        for i in range(1, len(points)):
            a, b = abs(points[i, c] - points[i - 1, c]) / size, step
            if a < _SAME_POINT:
                continue
            while b > _ON_LATTICE * (a if a < step else step) and a >= _FINEST_LATTICE:  # Euclid
                a, b = b, abs(a - np.rint(a / b) * b)
            step = a
            if step < _FINEST_LATTICE:
                return 0.0, 0.0
        steps[c] = step
    if steps[0] == 0 or steps[1] == 0:
        return 0.0, 0.0
    # The outline of a mask runs through the midpoints of pixel edges: every other node of a lattice twice as fine.
    coarse = 2.0
    for i in range(1, len(points)):
        nodes = (points[i, 0] - points[i - 1, 0]) / steps[0] + (points[i, 1] - points[i - 1, 1]) / steps[1]
        if round(nodes / size) & 1:
            coarse = 1.0
            break
    return coarse * coarse * steps[0] * steps[0] / 12, coarse * coarse * steps[1] * steps[1] / 12


@kernel
def local_noise(points: np.ndarray) -> float:
    """The noise's deviation, from how far each point lies off the line through its neighbours. Bends add to it."""
    total = 0.0
    for i in range(1, len(points) - 1):
        dy, dx = points[i + 1, 0] - points[i - 1, 0], points[i + 1, 1] - points[i - 1, 1]
        across = dy * (points[i, 1] - points[i - 1, 1]) - dx * (points[i, 0] - points[i - 1, 0])
        total += abs(across) / math.sqrt(dy * dy + dx * dx + _GRID * _GRID)
    return total / (len(points) - 1) * math.sqrt(math.pi / 3)  # E|x| = √(2/π)·σ, and the offset's variance is 1.5·σ²


@kernel
def average_runs(points: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Averages and their weights. Where noise hides the order of the points, enough are averaged to show it again.

    A bin's size is judged from the runs before and after it, so that its own noise does not select it.
    """
    n = len(points)
    sums = np.zeros((n + 1, 2))
    for i in range(n):
        sums[i + 1, 0], sums[i + 1, 1] = sums[i, 0] + points[i, 0], sums[i, 1] + points[i, 1]
    means, weights = np.empty((n, 2)), np.empty(n)
    needed = 4 * _BIN_SEPARATION * _BIN_SEPARATION * noise * noise
    count = start = 0
    while start < n:
        size = 1
        while size < n // _FEWEST_BINS:
            at = start if start + 2 * size <= n else n - 2 * size
            at = at if at >= size else size
            dy = sums[at + 2 * size, 0] - sums[at + size, 0] - sums[at, 0] + sums[at - size, 0]
            dx = sums[at + 2 * size, 1] - sums[at + size, 1] - sums[at, 1] + sums[at - size, 1]
            if dy * dy + dx * dx >= needed * size:
                break
            size += 1 + size // 8
        size = size if start + size + size // 2 <= n else n - start
        for c in range(2):
            means[count, c] = (sums[start + size, c] - sums[start, c]) / size if size > 1 else points[start, c]
        weights[count] = size
        count += 1
        start += size
    return means[:count], weights[:count]

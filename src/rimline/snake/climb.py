"""One step of Algorithm 1 of Figueiredo et al.: measure where the boundary lies, and move the spline there.

Curves are closed uniform cubic splines of positive area, given by their control points. The image is seen as a plane
of votes, which average +gain inside the object and −gain outside.
"""

import math

import numpy as np

from rimline.compiled import inlined, kernel
from rimline.splines.banded import solve_banded
from rimline.splines.crossing import find_crossing

#: The columns of a table of stations on the curve: place, outward normal, length of curve, span, parameter in it.
ROW, COL, NORMAL_ROW, NORMAL_COL, LENGTH, SPAN, PARAMETER = range(7)
#: Pixels by which an object that meets the frame is taken to go on, so that the curve need not form the corners.
OVERHANG = 2.0

_LEAST_STATIONS = 4  # per span: enough to determine its cubic
_MOST_VOTES = 4  # on each side of a station; a longer stretch is sampled more sparsely
_BEYOND_FRAME = 0.05  # the weight of a station outside the frame
# Sliding along the curve costs this share of missing the boundary. It lets control points gather where they are
# needed, which the paper's projection does only over very many steps, and yet keeps the step from overshooting.
_SLIDE = 0.02
_CHECKS_PER_SPAN = 6
_MOST_RETREATS = 30


@inlined
def _weights(u: float) -> tuple[float, float, float, float]:
    v = 1 - u
    return v * v * v / 6, 2 / 3 + u * u * (u / 2 - 1), 2 / 3 + v * v * (v / 2 - 1), u * u * u / 6


@kernel
def stations(control: np.ndarray, spacing: float) -> np.ndarray:
    """A table of points about `spacing` apart on the curve. With an infinite spacing, a few on each span."""
    k = len(control)
    counts = np.empty(k, np.int64)
    total = 0
    for span in range(k):
        length = 0.0
        for i in range(3):
            a, b = (span + i) % k, (span + i + 1) % k
            dy, dx = control[b, 0] - control[a, 0], control[b, 1] - control[a, 1]
            length += math.sqrt(dy * dy + dx * dx) * (2 / 3 if i == 1 else 1 / 6)
        counts[span] = max(_LEAST_STATIONS, int(length / spacing) + 1) if spacing < np.inf else _CHECKS_PER_SPAN
        total += counts[span]
    table = np.empty((total, 7))
    n = 0
    for span in range(k):
        b, c, d = (span + 1) % k, (span + 2) % k, (span + 3) % k
        y0, y1, y2, y3 = control[span, 0], control[b, 0], control[c, 0], control[d, 0]
        x0, x1, x2, x3 = control[span, 1], control[b, 1], control[c, 1], control[d, 1]
        step = 1 / counts[span]
        for i in range(counts[span]):
            u = (i + 0.5) * step
            w0, w1, w2, w3 = _weights(u)
            d0, d2 = (1 - u) * (1 - u) / 2, u * u / 2
            dy = d0 * (y1 - y0) + (1 - d0 - d2) * (y2 - y1) + d2 * (y3 - y2)
            dx = d0 * (x1 - x0) + (1 - d0 - d2) * (x2 - x1) + d2 * (x3 - x2)
            speed = math.sqrt(dy * dy + dx * dx) + 1e-12
            table[n, ROW], table[n, COL] = w0 * y0 + w1 * y1 + w2 * y2 + w3 * y3, w0 * x0 + w1 * x1 + w2 * x2 + w3 * x3
            table[n, NORMAL_ROW], table[n, NORMAL_COL] = dx / speed, -dy / speed
            table[n, LENGTH], table[n, SPAN], table[n, PARAMETER] = speed * step, span, u
            n += 1
    return table


@inlined
def interpolate(plane: np.ndarray, row: float, col: float) -> float:
    """The bilinear value of a plane that is continued flat beyond its border."""
    last_row, last_col = plane.shape[0] - 1, plane.shape[1] - 1
    row, col = min(max(row, 0.0), last_row), min(max(col, 0.0), last_col)
    i, j = np.uint64(row), np.uint64(col)
    down, right = row - i, col - j
    below, beside = i + np.uint64(down > 0), j + np.uint64(right > 0)
    upper = plane[i, j] + right * (plane[i, beside] - plane[i, j])
    return upper + down * (plane[below, j] + right * (plane[below, beside] - plane[below, j]) - upper)


@kernel
def measure(table: np.ndarray, votes: np.ndarray, reach: float, gain: float) -> tuple[np.ndarray, np.ndarray]:
    """How far outwards the boundary lies at each station, and the weight of that station.

    The distance is the sum of the votes over `reach` pixels to either side. A `gain` of 0 is estimated from them,
    which is right for votes that are twice a posterior probability less one.
    """
    offsets, weights = np.empty(len(table)), np.empty(len(table))
    half = min(math.ceil(reach), _MOST_VOTES)
    step = reach / half
    rows, cols = votes.shape
    strength = 0.0
    for i in range(len(table)):
        row, col, dr, dc = table[i, ROW], table[i, COL], table[i, NORMAL_ROW], table[i, NORMAL_COL]
        total = 0.0
        for j in range(-half, half):
            r, c = row + (j + 0.5) * step * dr, col + (j + 0.5) * step * dc
            total += interpolate(votes, r, c)
        offsets[i] = total * step / 2
        vote = votes[int(min(max(row + 0.5, 0), rows - 1)), int(min(max(col + 0.5, 0), cols - 1))]
        strength += vote * vote
    if gain == 0:
        gain = max(strength / len(table), 1e-6)
    for i in range(len(table)):
        row, col = table[i, ROW], table[i, COL]
        beyond = max(-row, -col, row - rows + 1, col - cols + 1) - 0.5
        offsets[i] = min(
            max(offsets[i] / gain, -4 * reach), 4 * reach, OVERHANG - beyond if beyond > -reach else np.inf
        )
        weights[i] = table[i, LENGTH] * (_BEYOND_FRAME if beyond > 0 and offsets[i] > -beyond else 1.0)
    return offsets, weights


@kernel
def move(
    control: np.ndarray, table: np.ndarray, offsets: np.ndarray, weights: np.ndarray, pinned: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Project the offsets onto the splines, but never into a crossing.

    Returns the control points, and the greatest and the root-mean-square distance that the curve moved.
    """
    k = len(control)
    band, right = np.zeros((2 * k + 6, 8)), np.zeros((2 * k + 6, 1))  # rows and columns alternate
    for n in range(len(table)):
        first, basis = 2 * int(table[n, SPAN]), _weights(table[n, PARAMETER])
        y, x = table[n, NORMAL_ROW], table[n, NORMAL_COL]
        yy, xx, xy = y * y + _SLIDE, x * x + _SLIDE, x * y
        for i in range(4):
            at, weight = np.uint64(first + 2 * i), weights[n] * basis[i]
            to = at + np.uint64(1)
            right[at, 0] += weight * offsets[n] * y
            right[to, 0] += weight * offsets[n] * x
            for j in range(4 - i):
                pair = weight * basis[i + j]
                band[at, 2 * j] += pair * yy
                band[at, 2 * j + 1] += pair * xy
                band[to, 2 * j] += pair * xx
                if j:
                    band[to, 2 * j - 1] += pair * xy
    for i in range(6):
        right[i, 0] += right[2 * k + i, 0]
        for d in range(8):
            band[i, d] += band[2 * k + i, d]
    for i in range(2 * k):
        band[i, 0] = band[i, 0] * (1e12 if pinned[i // 2] else 1.0 + _SLIDE / 10) + 1e-6
    change = solve_banded(band[: 2 * k], right[: 2 * k])
    shares, moved = np.empty(k), np.empty((k, 2))
    for i in range(k):
        shares[i] = 0.0 if pinned[i] else 1.0
    for retreat in range(_MOST_RETREATS + 1):
        for i in range(k):
            share = shares[i] if retreat < _MOST_RETREATS else 0.0
            moved[i, 0], moved[i, 1] = (
                control[i, 0] + share * change[2 * i, 0],
                control[i, 1] + share * change[2 * i + 1, 0],
            )
        a, b = crossing(moved)
        if a < 0:
            break
        for i in range(k):
            if (i - a) % k < 4 or (i - b) % k < 4:
                shares[i] = shares[i] / 2 if shares[i] > 0.2 else 0.0
    greatest = squares = total = 0.0
    for n in range(0, len(table), 2):
        span, basis = int(table[n, SPAN]), _weights(table[n, PARAMETER])
        distance = 0.0
        for i in range(4):
            j = span + i if span + i < k else span + i - k
            dy, dx = moved[j, 0] - control[j, 0], moved[j, 1] - control[j, 1]
            distance += basis[i] * (dy * table[n, NORMAL_ROW] + dx * table[n, NORMAL_COL])
        greatest = max(greatest, abs(distance)) if weights[n] == table[n, LENGTH] else greatest
        squares += weights[n] * distance * distance
        total += weights[n]
    return moved, greatest, math.sqrt(squares / (total + 1e-12))


@kernel
def polygon_of(table: np.ndarray) -> np.ndarray:
    points = np.empty((len(table), 2))
    for i in range(len(table)):
        points[i, 0], points[i, 1] = table[i, ROW], table[i, COL]
    return points


@kernel
def crossing(control: np.ndarray) -> tuple[int, int]:
    """Two spans that cross, or (−1, −1). A curve that has turned inside out counts as crossed."""
    points = polygon_of(stations(control, np.inf))
    area = 0.0
    for i in range(len(points)):
        area += (points[i - 1, 0] - points[0, 0]) * (points[i, 1] - points[i - 1, 1])
        area += (points[i, 0] - points[i - 1, 0]) * (points[i, 1] - points[i - 1, 1]) / 2
    a, b = find_crossing(points, len(points) > 0)  # a literal True would compile it a second time
    if a < 0 and not area > 0:
        return 0, len(control) // 2
    return a // _CHECKS_PER_SPAN, b // _CHECKS_PER_SPAN

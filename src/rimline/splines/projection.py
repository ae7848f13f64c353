"""Parameter correction: each point takes the parameter of the nearest place on the curve, near where it was."""

import math

import numpy as np

from rimline.compiled import kernel, subkernel
from rimline.splines.basis import find_span, variable

# Steps towards the foot point; the next fit moves the curve anyway, so more would be wasted.
_STEPS = 2
# A point this many of its distances from a corner may belong to the other side.
_CORNER_REACH = 2.0
# A step that would take less than this share off the squared distance is not taken.
_SETTLED = 0.01
# The curve between two samples may be this many times as long as their chord, as a half circle is, before it detours.
_DIRECT = 1.5


@subkernel
def place(pieces: np.ndarray, span: int, u: float) -> tuple[float, float, float, float]:
    """Row, col, and their derivatives with respect to u."""
    y = x = dy = dx = 0.0
    for m in range(pieces.shape[1] - 1, -1, -1):
        dy, dx = dy * u + y, dx * u + x
        y, x = y * u + pieces[span, m, 0], x * u + pieces[span, m, 1]
    return y, x, dy, dx


@subkernel
def within(t: float, start: float, end: float, closed: bool) -> float:
    """`t` wrapped (if closed) or clamped into the range from `start` to `end`."""
    if start <= t < end:
        return t
    if closed:
        return t - np.floor((t - start) / (end - start)) * (end - start)
    return start if t < start else end


@kernel
def project(
    points: np.ndarray, weights: np.ndarray, t: np.ndarray, knots: np.ndarray, pieces: np.ndarray, closed: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Better parameters, the unit tangents there, each point's weighted squared distance, and the sum of those.

    The two ends of an open curve keep their parameters, and get no tangent, so that the curve keeps its reach.
    """
    n, degree, spans = len(t), pieces.shape[1] - 1, len(knots) - 1
    feet, tangents, squares = np.empty(n), np.zeros((n, 2)), np.empty(n)
    span, total = variable(0), 0.0
    for r in range(n):
        pinned = not closed and (r == 0 or r == n - 1)
        trial, best, steps, crossed = t[r], np.inf, _STEPS, False
        feet[r] = trial
        corner = np.inf
        while True:
            trial = within(trial, knots[0], knots[spans], closed)
            span = find_span(knots, trial, span)
            low, high = knots[span], knots[span + 1]
            y, x, dy, dx = place(pieces, span, (trial - low) / (high - low))
            y, x, speed = points[r, 0] - y, points[r, 1] - x, dy * dy + dx * dx
            square, shift = y * y + x * x, (y * dy + x * dx) / speed if speed > 0 else 0.0
            if square < best:
                best, feet[r] = square, trial
                if pinned or speed == 0:
                    break
                rate = 1 / math.sqrt(speed)
                tangents[r, 0], tangents[r, 1] = dy * rate, dx * rate
                reach = _CORNER_REACH * math.sqrt(square) * rate * (high - low)
                corner = np.inf
                opening = span if span else spans  # the seam's copies stand at the end
                if trial - low < reach and opening >= degree and knots[opening + 1 - degree] == knots[opening]:
                    corner = low - reach / _CORNER_REACH
                elif high - trial < reach and span + degree <= spans and knots[span + degree] == high:
                    corner = high + reach / _CORNER_REACH
            if steps and shift * shift * speed > _SETTLED * square:
                trial += (shift if abs(shift) < 1 else 1.0 if shift > 0 else -1.0) * (high - low)
                steps -= 1
            elif corner < np.inf and not crossed:
                trial, steps, crossed = corner, _STEPS, True
            else:
                break
        squares[r] = weights[r] * best
        total += squares[r]
    return feet, tangents, squares, total


@kernel
def by_arc_length(t: np.ndarray, knots: np.ndarray, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parameters `t` and the knots as distances along the curve, taking its speed as a parabola on each span."""
    spans = len(knots) - 1
    lengths, terms = np.zeros(spans + 1), np.empty((spans, 3))
    for j in range(spans):
        for i in range(3):
            _, _, dy, dx = place(pieces, j, i / 2)
            terms[j, i] = math.sqrt(dy * dy + dx * dx) + 1e-6 * (knots[j + 1] - knots[j])  # no span may vanish
        start, middle, end = terms[j, 0], terms[j, 1], terms[j, 2]
        terms[j, 1], terms[j, 2] = (4 * middle - 3 * start - end) / 2, 2 * (start - 2 * middle + end) / 3
        lengths[j + 1] = lengths[j] + (start + 4 * middle + end) / 6
    distances = np.empty(len(t))
    span = variable(0)
    for r in range(len(t)):
        span = find_span(knots, t[r], span)
        u = (t[r] - knots[span]) / (knots[span + 1] - knots[span])
        distances[r] = lengths[span] + u * (terms[span, 0] + u * (terms[span, 1] + u * terms[span, 2]))
    return distances, lengths


@kernel
def detours(points: np.ndarray, distances: np.ndarray, length: float, closed: bool, slack: float) -> float:
    """How far the curve strays between neighbouring samples: the sum of its excess arcs, each in units of the chord.

    `distances` are the samples' places along a curve of this `length`, and `slack` is what noise may add to an arc.
    """
    total = 0.0
    n = len(points)
    for i in range(n if closed else n + 1):
        j = i if closed or 0 < i < n else 1 if i == 0 else n - 1  # an open end is held against the chord next to it
        dy, dx = points[j, 0] - points[j - 1, 0], points[j, 1] - points[j - 1, 1]
        arc = abs((distances[i] if i < n else length) - (distances[i - 1] if i or closed else 0.0))
        arc = length - arc if closed and 2 * arc > length else arc
        excess = arc / (math.sqrt(dy * dy + dx * dx) + slack) - _DIRECT
        total += excess if excess > 0 else 0.0
    return total

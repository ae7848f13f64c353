"""Control points for given knots and parameters.

The degree comes as `unrolled`, any tuple of degree + 1 integers: its length is known to the compiler, which unrolls the
loops over a point's basis functions.
"""

import numpy as np

from rimline.compiled import kernel, subkernel
from rimline.splines.banded import solve_banded
from rimline.splines.basis import basis_polynomials, find_span, variable

# A pull between neighbouring control points, in points' weights: it places those that no point determines.
_TIE = 1e-9
# The residuals' squares are the points' less the fit's. Below this share too few digits are left.
_CANCELLED = 1e-5


@subkernel
def _weight(table: np.ndarray, span: int, u: float, i: int, unrolled: tuple[int, ...]) -> float:
    """The weight of control point span + i."""
    total = 0.0
    for m in range(len(unrolled) - 1, -1, -1):
        total = total * u + table[span, m, i]
    return total


@kernel
def fit_points(
    points: np.ndarray, weights: np.ndarray, t: np.ndarray, knots: np.ndarray, unrolled: tuple[int, ...], closed: bool
) -> tuple[np.ndarray, np.ndarray, float, float]:
    """The least-squares control points (eq. 16), the band of BᵀWB, and the squared residuals' sum on each axis."""
    degree = len(unrolled) - 1
    count = len(knots) - 1 + (0 if closed else degree)
    table, row, span = basis_polynomials(knots, variable(degree), closed), np.empty(degree + 1), variable(0)
    band, right = np.zeros((count, degree + 1)), np.zeros((count, 2))
    rows = cols = 0.0
    for r in range(len(t)):
        rows += weights[r] * points[r, 0] * points[r, 0]
        cols += weights[r] * points[r, 1] * points[r, 1]
        span = find_span(knots, t[r], span)
        u = (t[r] - knots[span]) / (knots[span + 1] - knots[span])
        for i in range(degree + 1):
            row[i] = _weight(table, span, u, i, unrolled)
        at = span
        for i in range(degree + 1):
            weight = weights[r] * row[i]
            right[at, 0] += weight * points[r, 0]
            right[at, 1] += weight * points[r, 1]
            for d in range(degree + 1 - i):
                band[at, d] += weight * row[i + d]
            at = at + 1 if at + 1 < count else 0
    for i in range(count if closed else count - 1):
        band[i, 0] += _TIE
        band[i + 1 - count, 0] += _TIE
        band[i, 1] -= _TIE
    control = solve_banded(band, right)
    along_rows, along_cols = rows, cols
    for i in range(count):
        along_rows -= control[i, 0] * right[i, 0]
        along_cols -= control[i, 1] * right[i, 1]
    if along_rows > _CANCELLED * rows and along_cols > _CANCELLED * cols:
        return control, band, along_rows, along_cols
    along_rows = along_cols = 0.0
    for r in range(len(t)):
        span = find_span(knots, t[r], span)
        u = (t[r] - knots[span]) / (knots[span + 1] - knots[span])
        for i in range(degree + 1):
            row[i] = _weight(table, span, u, i, unrolled)
        dy, dx = points[r, 0], points[r, 1]
        at = span
        for i in range(degree + 1):
            dy -= row[i] * control[at, 0]
            dx -= row[i] * control[at, 1]
            at = at + 1 if at + 1 < count else 0
        along_rows += weights[r] * dy * dy
        along_cols += weights[r] * dx * dx
    return control, band, along_rows, along_cols


@kernel
def fit_tangents(
    points: np.ndarray,
    weights: np.ndarray,
    t: np.ndarray,
    tangents: np.ndarray,
    knots: np.ndarray,
    unrolled: tuple[int, ...],
    closed: bool,
    grip: float,
) -> np.ndarray:
    """Like `fit_points`, but a residual along a point's unit tangent counts only `grip` times as much as one across.

    The curve can then slide along the points: a damped Gauss–Newton step on the orthogonal distances. The unknowns
    are the rows and cols of the control points, interleaved.
    """
    degree = len(unrolled) - 1
    count = len(knots) - 1 + (0 if closed else degree)
    table, row, span = basis_polynomials(knots, variable(degree), closed), np.empty(degree + 1), variable(0)
    band, right = np.zeros((2 * count, 2 * degree + 2)), np.zeros((2 * count, 1))
    for r in range(len(t)):
        span = find_span(knots, t[r], span)
        u = (t[r] - knots[span]) / (knots[span + 1] - knots[span])
        for i in range(degree + 1):
            row[i] = _weight(table, span, u, i, unrolled)
        slack = weights[r] * (1 - grip)
        yy = weights[r] - slack * tangents[r, 0] * tangents[r, 0]
        xx = weights[r] - slack * tangents[r, 1] * tangents[r, 1]
        xy = -slack * tangents[r, 0] * tangents[r, 1]
        at = 2 * span
        for i in range(degree + 1):
            right[at, 0] += row[i] * (yy * points[r, 0] + xy * points[r, 1])
            right[at + 1, 0] += row[i] * (xy * points[r, 0] + xx * points[r, 1])
            for d in range(degree + 1 - i):
                product = row[i] * row[i + d]
                band[at, 2 * d] += product * yy
                band[at, 2 * d + 1] += product * xy
                band[at + 1, 2 * d] += product * xx
                if d:
                    band[at + 1, 2 * d - 1] += product * xy
            at = at + 2 if at + 2 < 2 * count else 0
    for i in range(2 * (count if closed else count - 1)):
        band[i, 0] += _TIE
        band[i + 2 - 2 * count, 0] += _TIE
        band[i, 2] -= _TIE
    solution = solve_banded(band, right)
    control = np.empty((count, 2))
    for i in range(count):
        control[i, 0], control[i, 1] = solution[2 * i, 0], solution[2 * i + 1, 0]
    return control

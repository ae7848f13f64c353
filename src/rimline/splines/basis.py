"""The B-spline basis.

Knots are listed once from the start of the curve to its end, so that n + 1 knots make n spans; a repeated knot makes
an empty span. Span j depends on the control points j to j + degree, counted cyclically on a closed curve. Hence a
closed curve has n control points, and an open one n + degree.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rimline.compiled import kernel, subkernel

#: In a kernel, makes a plain integer of a constant. A callee would be compiled once more for the constant itself.
variable: Callable[[int], Any] = np.int64


def span_count(n_control_points: int, degree: int, closed: bool) -> int:
    return n_control_points if closed else n_control_points - degree


def fewest_control_points(degree: int, closed: bool) -> int:
    """The lowest order of a fit."""
    return max(degree + 1, 3 if closed else 2)


def uniform_knots(n_control_points: int, degree: int, closed: bool) -> np.ndarray:
    """Evenly spaced knots from 0 to 1."""
    spans = span_count(n_control_points, degree, closed)
    return np.arange(spans + 1) / spans


@kernel
def padded_knots(knots: np.ndarray, degree: int, closed: bool) -> np.ndarray:
    """The knot vector of the textbooks: `degree` more knots at each end, periodic if closed and clamped if open."""
    spans = len(knots) - 1
    padded = np.empty(spans + 1 + 2 * degree)
    for i in range(spans + 1):
        padded[degree + i] = knots[i]
    for i in range(1, degree + 1):
        before, after = degree - i, degree + spans + i
        padded[before] = knots[0] - (knots[spans] - padded[before + spans] if closed else 0.0)
        padded[after] = knots[spans] + (padded[after - spans] - knots[0] if closed else 0.0)
    return padded


@kernel
def basis_polynomials(knots: np.ndarray, degree: int, closed: bool) -> np.ndarray:
    """The basis on each span, in a local parameter u that runs from 0 to 1 (the Cox–de Boor recursion).

    Entry [j, m, i] is the coefficient of u**m in the weight of control point j + i. Empty spans hold zeros.
    """
    padded = padded_knots(knots, degree, closed)
    table = np.empty((len(knots) - 1, degree + 1, degree + 1))
    for j in range(len(knots) - 1):
        start, width = knots[j], knots[j + 1] - knots[j]
        for m in range(degree + 1):
            for i in range(degree + 1):
                table[j, m, i] = 0.0
        if width <= 0:
            continue
        table[j, 0, 0] = 1.0
        for d in range(1, degree + 1):
            for i in range(d - 1, -1, -1):  # function i passes a rising share of itself to function i + 1
                low, high = padded[degree + j + i + 1 - d], padded[degree + j + i + 1]
                offset, slope = (start - low) / (high - low), width / (high - low)
                for m in range(d, -1, -1):
                    share = offset * table[j, m, i] + (slope * table[j, m - 1, i] if m else 0.0)
                    table[j, m, i + 1] += share
                    table[j, m, i] -= share
    return table


@kernel
def curve_pieces(control: np.ndarray, knots: np.ndarray, degree: int, closed: bool) -> np.ndarray:
    """A curve's polynomials: entry [j, m] is the coefficient (2,) of u**m on span j. Empty spans hold no curve."""
    table = basis_polynomials(knots, degree, closed)
    pieces = np.empty((len(table), degree + 1, 2))
    for j in range(len(table)):
        for m in range(degree + 1):
            # Working from the span's first control point keeps a straight side straight, and a distant curve accurate.
            y = x = 0.0
            at = j
            for i in range(1, degree + 1):
                at = at + 1 if at + 1 < len(control) else 0
                y += table[j, m, i] * (control[at, 0] - control[j, 0])
                x += table[j, m, i] * (control[at, 1] - control[j, 1])
            pieces[j, m, 0], pieces[j, m, 1] = (y, x) if m else (y + control[j, 0], x + control[j, 1])
    return pieces


@subkernel
def find_span(knots: np.ndarray, t: float, guess: int) -> int:
    """The non-empty span that holds `t`, or the nearest one. A `guess` that is right saves the search."""
    if knots[guess] <= t < knots[guess + 1]:
        return guess
    low, high = 0, len(knots) - 1
    end = knots[high]
    t = t if t > knots[0] else knots[0]
    while high - low > 1:
        middle = (low + high) >> 1
        if knots[middle] <= t and knots[middle] < end:
            low = middle
        else:
            high = middle
    return low


@kernel
def basis_rows(knots: np.ndarray, table: np.ndarray, t: np.ndarray, derivative: int) -> tuple[np.ndarray, np.ndarray]:
    """The non-zero entries of the design matrix, or of a derivative of it, at the parameters `t`.

    Returns `first` (n,) and `weights` (n, degree + 1): row r weighs control point (first[r] + i) % k by
    weights[r, i]. Given a curve's own polynomials (spans, degree + 1, 2) as `table`, `weights` holds its points.
    """
    first = np.empty(len(t), np.int64)
    weights = np.empty((len(t), table.shape[2]))
    span = variable(0)
    for r in range(len(t)):
        span = find_span(knots, t[r], span)
        first[r] = span
        rate = 1 / (knots[span + 1] - knots[span])
        u = (t[r] - knots[span]) * rate
        for i in range(table.shape[2]):
            total = 0.0
            for m in range(table.shape[1] - 1, derivative - 1, -1):
                term = table[span, m, i]
                for d in range(derivative):
                    term *= (m - d) * rate
                total = total * u + term
            weights[r, i] = total
    return first, weights

"""Curves as polynomial pieces: entry [j, m, axis] is the coefficient of u**m on piece j, for u from 0 to 1."""

import math
from functools import lru_cache

import numpy as np

from rimline.compiled import kernel

# Halving the unit interval this often reaches the resolution of a float.
_BISECTIONS = 53


def derived(pieces: np.ndarray) -> np.ndarray:
    """The pieces of the derivative with respect to u."""
    return pieces[:, 1:] * np.arange(1, pieces.shape[1])[:, None]


def hull_points(pieces: np.ndarray) -> np.ndarray:
    """The Bézier points of each piece, whose convex hull holds it."""
    return _to_bezier(pieces.shape[1]) @ pieces


@lru_cache
def _to_bezier(order: int) -> np.ndarray:
    return np.array([[math.comb(i, m) / math.comb(order - 1, m) for m in range(order)] for i in range(order)])


def at_gauss_nodes(pieces: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points and velocities (pieces, count, 2), and weights (count,) that integrate degree 2·count − 1 exactly."""
    powers, slopes, weights = _gauss_rule(pieces.shape[1], count)
    return powers @ pieces, slopes @ pieces, weights


@lru_cache
def _gauss_rule(order: int, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    u, m = (nodes[:, None] + 1) / 2, np.arange(order)
    return u**m, m * u ** (m - 1), weights / 2


@kernel
def sign_changes(coefficients: np.ndarray) -> np.ndarray:
    """For each row of rising coefficients, the places in [0, 1] where the polynomial changes sign, then NaNs.

    A polynomial is monotone between the sign changes of its derivative, so these are found from the highest derivative
    down, by bisection. That needs no leading coefficient, which may be zero or rounding noise.
    """
    count, order = coefficients.shape
    roots = np.empty((count, order))
    terms = np.empty(order)
    for r in range(count):
        found = 0
        for level in range(order - 2, -1, -1):
            for m in range(level, order):
                terms[m] = coefficients[r, m]
                for d in range(level):
                    terms[m] *= m - d
            roots[r, found] = 1.0
            intervals, found = found + 1, 0
            start, start_positive = 0.0, terms[level] > 0
            for i in range(intervals):
                low = start
                start = high = u = roots[r, i]
                for step in range(_BISECTIONS + 1):
                    value = 0.0
                    for m in range(order - 1, level - 1, -1):
                        value = value * u + terms[m]
                    if (value > 0) != start_positive:
                        high = u
                    elif step:
                        low = u
                    else:
                        break
                    u = (low + high) / 2
                else:
                    roots[r, found] = u
                    found += 1
                    start_positive = not start_positive
        for i in range(found, order):
            roots[r, i] = np.nan
    return roots


@kernel
def flatten(pieces: np.ndarray, closed: bool, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """A polygon within `tolerance` of the curve, and the index of the vertex at which each piece starts.

    A chord across a step h strays by at most h² · max|second derivative| / 8.
    """
    count, order = pieces.shape[:2]
    starts = np.empty(count + 1, np.int64)
    starts[0] = 0
    for j in range(count):
        # The terms up to u³ bend most at an end of the piece; higher terms add at most their own size.
        ends = higher = 0.0
        for u in range(2):
            y = x = 0.0
            for m in range(2, order):
                term_y, term_x = m * (m - 1) * pieces[j, m, 0] / tolerance, m * (m - 1) * pieces[j, m, 1] / tolerance
                if m < 3 + u:
                    y, x = y + term_y, x + term_x
                elif u:
                    higher += math.sqrt(term_y * term_y + term_x * term_x)
            ends = y * y + x * x if y * y + x * x > ends else ends
        starts[j + 1] = starts[j] + 1 + int(math.sqrt((math.sqrt(ends) + higher) / 8))
    points = np.empty((starts[count] + (0 if closed else 1), 2))
    for j in range(count):
        step = 1 / (starts[j + 1] - starts[j])
        for i in range(starts[j], starts[j + 1] if j + 1 < count else len(points)):
            place, y, x = (i - starts[j]) * step, 0.0, 0.0
            for m in range(order - 1, -1, -1):
                y, x = y * place + pieces[j, m, 0], x * place + pieces[j, m, 1]
            points[i, 0], points[i, 1] = y, x
    return points, starts

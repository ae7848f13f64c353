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

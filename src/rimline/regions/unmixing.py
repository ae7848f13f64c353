"""The rotation that makes uncorrelated components independent."""

import math

import numpy as np

from rimline.compiled import kernel, subkernel

# Pairwise rotations settle in three or four sweeps; components that are all Gaussian never do, and need not.
_MAX_SWEEPS = 6
# Radians. Smaller turns are below the sampling error of any class.
_SETTLED = 0.003
# The contrast has at most two peaks in a quarter turn, so this many trial angles bracket the higher one.
_ANGLES = 16


@kernel
def rotate_to_independence(components: np.ndarray, matrix: np.ndarray, first: int) -> None:
    """Rotate the rows from `first` on of white `components` (m, n), and those of `matrix` with them, in place.

    Each pair in turn takes the angle that maximises the sum of skewness² + kurtosis² / 4, which is, to second order,
    the angle of least mutual information.
    """
    m, n = components.shape
    for _ in range(_MAX_SWEEPS if m - first > 2 else 1):
        largest = 0.0
        for i in range(first, m):
            for j in range(i + 1, m):
                angle = _best_angle(components[i], components[j], n)
                _rotate(components[i], components[j], angle)
                _rotate(matrix[i], matrix[j], angle)
                largest = max(largest, abs(angle))
        if largest < _SETTLED:
            break


@subkernel
def _rotate(x: np.ndarray, y: np.ndarray, angle: float) -> None:
    c, s = math.cos(angle), math.sin(angle)
    for t in range(len(x)):
        x[t], y[t] = c * x[t] + s * y[t], c * y[t] - s * x[t]


@subkernel
def _best_angle(x: np.ndarray, y: np.ndarray, n: int) -> float:
    m30 = m21 = m12 = m03 = m40 = m31 = m22 = m13 = m04 = 0.0
    for t in range(n):
        xx, xy, yy = x[t] * x[t], x[t] * y[t], y[t] * y[t]
        m30 += xx * x[t]
        m21 += xx * y[t]
        m12 += yy * x[t]
        m03 += yy * y[t]
        m40 += xx * xx
        m31 += xx * xy
        m22 += xx * yy
        m13 += xy * yy
        m04 += yy * yy
    best, step = 0.0, math.pi / 2 / _ANGLES
    while step > _SETTLED / _ANGLES:
        centre, highest = best, -1.0
        for trial in range(-_ANGLES // 2, _ANGLES // 2 + 1):
            angle = centre + trial * step
            c, s, contrast = math.cos(angle), math.sin(angle), 0.0
            for _ in range(2):
                cc, cs, ss = c * c, c * s, s * s
                skewness = (cc * (c * m30 + 3 * s * m21) + ss * (3 * c * m12 + s * m03)) / n
                kurtosis = (cc * (cc * m40 + 4 * cs * m31 + 6 * ss * m22) + ss * (4 * cs * m13 + ss * m04)) / n - 3
                contrast += skewness * skewness + kurtosis * kurtosis / 4
                c, s = -s, c
            if contrast > highest:
                best, highest = angle, contrast
        step /= _ANGLES // 2
    return best

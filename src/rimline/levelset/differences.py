"""Finite differences on the flat layout, in float32. NaN marks a wall, across which nothing changes."""

from typing import cast

import numpy as np

from rimline.compiled import inlined
from rimline.levelset.terrain import Triple

# Plain numbers would widen the arithmetic to float64.
HALF, ONE, ZERO, TINY = (cast(float, np.float32(x)) for x in (0.5, 1, 0, 1e-12))
# The gap between two pixels bends a front by at most this much per finest side.
_MAX_BEND = cast(float, np.float32(2))


@inlined
def _difference(phi: np.ndarray, q: int, here: float) -> float:
    """φ[q] − here, and 0 across a wall, where φ is NaN."""
    difference = phi[np.uint64(q)] - here
    return difference if difference == difference else ZERO


@inlined
def larger(a: float, b: float) -> float:
    """The larger of the two, and `b` if `a` is NaN."""
    return a if a > b else b


@inlined
def _twist(phi: np.ndarray, p: int, a: int, b: int, product: float, bends: float) -> float:
    """−2 φ_a φ_b φ_ab for the strides a and b, given φ_a φ_b and the sum of the two second differences."""
    here, along = phi[np.uint64(p)], a - b if product > 0 else a + b
    return abs(product) * (_difference(phi, p + along, here) + _difference(phi, p - along, here) - bends)


@inlined
def derivatives(phi: np.ndarray, p: int, stride: int, inverse: float) -> tuple[float, float]:
    """The first derivative and the second difference along one axis."""
    here = phi[np.uint64(p)]
    ahead, behind = _difference(phi, p + stride, here), _difference(phi, p - stride, here)
    return (ahead - behind) * HALF * inverse, ahead + behind


@inlined
def curvature_at(phi: np.ndarray, strides: Triple, inverse: tuple, p: int) -> tuple[float, float, float, float]:
    """κ = div(∇φ / |∇φ|), and the unit normal. `inverse` holds the reciprocals of the pixel's sides."""
    (sz, sy, sx), (iz, iy, ix) = strides, inverse
    y, yy = derivatives(phi, p, sy, iy)
    x, xx = derivatives(phi, p, sx, ix)
    z = zz = twist = ZERO
    if sz:
        z, zz = derivatives(phi, p, sz, iz)
        twist = _twist(phi, p, sz, sy, z * y * iz * iy, zz + yy) + _twist(phi, p, sz, sx, z * x * iz * ix, zz + xx)
    twist += _twist(phi, p, sy, sx, y * x * iy * ix, yy + xx)
    z2, y2, x2 = z * z + TINY, y * y + TINY, x * x + TINY
    shrink = ONE / np.sqrt(z2 + y2 + x2)
    bend = (zz * iz * iz * (y2 + x2) + yy * iy * iy * (z2 + x2) + xx * ix * ix * (z2 + y2) + twist) * shrink**3
    limit = _MAX_BEND
    return -larger(-larger(bend, -limit), -limit), z * shrink, y * shrink, x * shrink

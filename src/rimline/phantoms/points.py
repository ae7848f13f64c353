"""Ordered, noisy points along known curves, a few hundred units across."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rimline.phantoms.regions import random_boundary

# A multiple of every polygon's number of sides, so that corners are vertices of the true curve.
_TRUTH_STEPS = 2400
_CENTRE = 128.0


class PointSet(NamedTuple):
    """Points (row, col), the true curve as a dense polyline, whether it is closed, and the noise's deviation."""

    points: np.ndarray
    truth: np.ndarray
    closed: bool
    noise: float


def _polar(radius: np.ndarray, angle: np.ndarray) -> np.ndarray:
    return radius * np.exp(1j * angle)


def _through(corners: np.ndarray, t: np.ndarray) -> np.ndarray:
    return np.interp(t, np.linspace(0, 1, len(corners)), corners)


def _horseshoe(t: np.ndarray) -> np.ndarray:
    return _polar(75 + 22 * np.sin(2 * np.pi * t), 2.6 * np.cos(2 * np.pi * t))


# Each maps t from 0 to 1 to complex numbers row + i·col.
_CURVES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ellipse": lambda t: 100 * np.cos(2 * np.pi * t) + 55j * np.sin(2 * np.pi * t),
    "flower": lambda t: _polar(80 + 25 * np.cos(12 * np.pi * t), 2 * np.pi * t),
    "horseshoe": _horseshoe,
    "box": lambda t: _through(np.array([-80 - 55j, 80 - 55j, 80 + 55j, -80 + 55j, -80 - 55j]), t),
    "star": lambda t: _through(_polar(np.resize([105, 48], 11), np.linspace(0, 2 * np.pi, 11)), t),
    "spiral": lambda t: _polar(20 + 85 * t, 4.5 * np.pi * t),
    "chirp": lambda t: 220 * (t - 0.5) + 40j * np.sin(7 * np.pi * t * t),
    "zigzag": lambda t: _through(np.array([-100 - 50j, -50 + 50j, -10 - 40j, 60 + 60j, 100 - 10j]), t),
}
_OPEN = ("spiral", "chirp", "zigzag")
#: "blob" is a random spline with 11 control points; "box", "star" and "zigzag" have corners; the last three are open.
SHAPES = ("blob", *_CURVES)
#: Equal steps along the curve; a pace that varies smoothly by a factor of nine; and independent random places.
SPACINGS = ("even", "uneven", "random")


def noisy_points(
    shape: str = "blob", n: int = 200, noise: float = 2.0, seed: int = 0, spacing: str = "even"
) -> PointSet:
    """`n` points in order along one of `SHAPES`, turned at random, with Gaussian noise on both coordinates."""
    if shape not in SHAPES or spacing not in SPACINGS:
        raise ValueError(f"shape={shape!r} must be one of {SHAPES}, and spacing={spacing!r} one of {SPACINGS}")
    rng, closed = np.random.default_rng([seed, 2]), shape not in _OPEN
    if shape == "blob":
        curve = (random_boundary(2 * int(_CENTRE), seed) - _CENTRE) @ [1, 1j]
        curve = np.append(curve, curve[0])
    else:
        curve = _CURVES[shape](np.linspace(0, 1, _TRUTH_STEPS + 1)) * np.exp(2j * np.pi * rng.random())
    share = np.linspace(0, 1, n, endpoint=not closed)
    if spacing == "uneven":
        share = share + 0.8 * np.sin(4 * np.pi * share) / (4 * np.pi)
    elif spacing == "random":
        share = np.sort(rng.random(n))
        share = share if closed else (share - share[0]) / np.ptp(share)
    distance = np.append(0, np.abs(np.diff(curve)).cumsum())
    exact = np.interp(((share + rng.random()) % 1 if closed else share) * distance[-1], distance, curve)
    points, truth = (np.column_stack([z.real, z.imag]) + _CENTRE for z in (exact, curve[:-1] if closed else curve))
    return PointSet(points + noise * rng.standard_normal((n, 2)), truth, closed, noise)

"""A simple curve for points whose polygon is simple, where the best fit crosses itself."""

import numpy as np

from rimline.splines.arclength import arc_lengths
from rimline.splines.basis import fewest_control_points
from rimline.splines.crossing import find_crossing
from rimline.splines.leastsquares import fit_points
from rimline.splines.spline import Spline

# Each round halves the spans at one crossing. Points that need more have no smooth reading.
_MAX_ROUNDS = 100


def is_simple_polygon(points: np.ndarray, closed: bool) -> bool:
    return find_crossing(points, closed)[0] < 0


def untangled(polygon: np.ndarray, places: np.ndarray, degree: int, closed: bool) -> tuple[Spline, np.ndarray]:
    """A simple curve along a simple `polygon`, and the parameters of its vertices.

    It starts with knots at the vertex numbers `places`, and is fitted to the edges, not just to the vertices. Spans
    that cross are split, which draws them to the polygon; the last resort is the polygon itself.
    """
    chords = arc_lengths(polygon, closed)
    path = np.vstack([polygon, polygon[:1]]) if closed else polygon
    even = np.linspace(0, chords[-1], fewest_control_points(degree, closed) + 1)
    knots = np.union1d(np.interp(np.rint(places), np.arange(len(chords)), chords), chords[[0, -1]])
    knots = knots if len(knots) >= len(even) else even
    shares = (np.arange(degree + 1) + 0.5) / (degree + 1)
    for _ in range(_MAX_ROUNDS):
        t = np.union1d(chords, knots[:-1, None] + np.diff(knots)[:, None] * shares)
        targets = np.column_stack([np.interp(t, chords, path[:, axis]) for axis in (0, 1)])
        control = fit_points(targets, np.ones(len(t)), t, knots, (0,) * (degree + 1), closed)[0]
        curve = Spline(control, degree, closed, knots)
        if curve.crossing is None:
            return curve, chords[: len(polygon)]
        near = (np.array(curve.crossing)[:, None] + (-1, 0, 1)) % (len(knots) - 1)
        knots = np.union1d(knots, (knots[near] + knots[near + 1]) / 2)
    steps = np.arange(degree)[:, None] / degree
    control = (path[:-1, None] + np.diff(path, axis=0)[:, None] * steps).reshape(-1, 2)
    knots = chords.repeat(degree)[degree - 1 :]
    if not closed:
        control, knots = np.vstack([control, path[-1:]]), knots[: len(knots) - degree + 1]
    return Spline(control, degree, closed, knots), chords[: len(polygon)]

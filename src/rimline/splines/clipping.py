"""Cut a closed spline to a rectangle: keep its arcs inside, and join them along the sides (Weiler and Atherton)."""

from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rimline.splines.basis import padded_knots
from rimline.splines.polynomials import hull_points, sign_changes

if TYPE_CHECKING:
    from rimline.splines.spline import Spline

#: A point this close to a side, as a share of the rectangle's size, lies on it.
ON_SIDE = 1e-9


class Arc(NamedTuple):
    """An open spline; `knots` start at 0."""

    control_points: np.ndarray
    knots: np.ndarray


def clip(curve: "Spline", low: np.ndarray, high: np.ndarray) -> list[Arc]:
    """The control points and knots of each closed curve that bounds a part of `curve` within the rectangle."""
    frame = _Frame(low, high, curve.orientation)
    arcs = [_section(curve, start, end) for start, end in _inner_stretches(curve, frame)]
    pace = float(np.ptp(curve.breaks)) / curve.length  # sides advance as the curve does on average
    if not arcs:
        around = [*frame.corners, frame.corners[0]]
        covered = curve.contains((low + high) / 2)
        return [_joined(_sides(around, curve.degree, pace, frame.slack), curve.degree)] if covered else []
    entries, exits = ([frame.snap(arc.control_points[end]) for arc in arcs] for end in (0, -1))
    loops, unused = [], list(range(len(arcs)))
    while unused:
        first = current = unused.pop(0)
        parts = []
        while True:
            gaps = {i: frame.gap(exits[current], entries[i]) for i in (first, *unused)}
            following = min(gaps, key=gaps.__getitem__)
            corners = frame.corners_after(exits[current], gaps[following])
            path = [arcs[current].control_points[-1], *corners, arcs[following].control_points[0]]
            parts += [arcs[current], *_sides(path, curve.degree, pace, frame.slack)]
            if following == first:
                break
            unused.remove(current := following)
        loops.append(_joined(parts, curve.degree))
    return loops


class _Frame:
    """The rectangle's outline, run through in the curve's direction. A place on it is a distance from `low`."""

    def __init__(self, low: np.ndarray, high: np.ndarray, orientation: int) -> None:
        self.low, self.high = low, high
        self.slack = ON_SIDE * float((high - low).max())
        self.corners = np.array([low, (high[0], low[1]), high, (low[0], high[1])])[[0, orientation, 2, -orientation]]
        self.perimeter = 2 * float((high - low).sum())
        self.orientation = orientation
        self.corner_places = [self.snap(corner) for corner in self.corners]

    def snap(self, point: np.ndarray) -> float:
        """Move `point` onto the nearest side, and return its place."""
        side = int(np.abs([point - self.low, point - self.high]).argmin())
        point[side % 2] = (self.low, self.high)[side // 2][side % 2]
        distance = float((point - self.low).sum())
        return self.orientation * (distance if side in (1, 2) else -distance) % self.perimeter

    def gap(self, start: float, end: float) -> float:
        return (end - start) % self.perimeter

    def corners_after(self, start: float, distance: float) -> list[np.ndarray]:
        ahead = sorted((self.gap(start, place), i) for i, place in enumerate(self.corner_places))
        return [self.corners[i] for gap, i in ahead if gap < distance]


def _inner_stretches(curve: "Spline", frame: _Frame) -> list[tuple[float, float]]:
    """The parameter intervals on which the curve is strictly inside. The last may run on past the seam."""
    breaks, pieces = curve.breaks, curve.pieces
    hull = hull_points(pieces)
    lines = np.array([frame.low, frame.high])[:, None]
    line, piece, axis = np.nonzero((hull.min(axis=1) <= lines) & (lines <= hull.max(axis=1)))
    offsets = np.ascontiguousarray(pieces[piece, :, axis])
    offsets[:, 0] -= lines[line, 0, axis]
    cuts = breaks[piece, None] + np.diff(breaks)[piece, None] * sign_changes(offsets)
    cuts = cuts[np.isfinite(cuts)]
    period = breaks[-1] - breaks[0]
    cuts = cuts[np.abs(cuts[:, None] - breaks).min(axis=1) > ON_SIDE * period]
    cuts = np.sort(np.concatenate([breaks, cuts]))
    # Two probes, since a stretch may touch a side at one point without leaving.
    probes = curve(cuts[:-1, None] + np.diff(cuts)[:, None] * np.array([0.37, 0.61]))
    inside = ((probes > frame.low + frame.slack) & (probes < frame.high - frame.slack)).all(axis=2).any(axis=1)
    starts, ends = cuts[:-1][inside & ~np.roll(inside, 1)], cuts[1:][inside & ~np.roll(inside, -1)]
    if len(starts) and ends[0] <= starts[0]:
        ends = np.roll(ends, -1)
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _section(curve: "Spline", start: float, end: float) -> Arc:
    """The part of a closed curve from `start` to `end`, which lies in the next turn if it is not beyond `start`."""
    degree, once = curve.degree, curve.all_knots
    period = once[-1] - once[0]
    end = end if end > start else once[-1] + (end - once[0])
    knots = padded_knots(np.concatenate([once, once[0] + period + (once[1:] - once[0])]), degree, True)
    points = curve.control_points[np.arange(len(knots) - degree - 1) % len(curve.control_points)]
    start, end = (_nearest_knot(knots, t, ON_SIDE * period) for t in (start, end))
    for t in (start, end):
        while np.count_nonzero(knots == t) < degree:
            knots, points = _insert_knot(knots, points, degree, t)
    first, last = np.searchsorted(knots, start, "right"), np.searchsorted(knots, end, "left")
    return Arc(points[first - degree - 1 : last].copy(), knots[first - 1 : last + 1] - start)


def _nearest_knot(knots: np.ndarray, t: float, slack: float) -> float:
    nearest = float(knots[np.abs(knots - t).argmin()])
    return nearest if abs(nearest - t) <= slack else t


def _insert_knot(knots: np.ndarray, points: np.ndarray, degree: int, t: float) -> tuple[np.ndarray, np.ndarray]:
    """Boehm's algorithm: the same curve with one more knot."""
    after = int(np.searchsorted(knots, t, "right"))
    i = np.arange(after - degree, min(after, len(points)))
    share = ((t - knots[i]) / (knots[i + degree] - knots[i]))[:, None]
    blended = points[i - 1] + share * (points[i] - points[i - 1])
    return np.concatenate([knots[:after], [t], knots[after:]]), np.vstack([points[: i[0]], blended, points[i[-1] :]])


def _sides(path: list[np.ndarray], degree: int, pace: float, slack: float) -> list[Arc]:
    share = np.arange(degree + 1)[:, None] / degree
    steps = [(a, b - a, float(np.hypot(*(b - a)))) for a, b in pairwise(path)]
    return [Arc(a + share * step, np.array([0, pace * length])) for a, step, length in steps if length > slack]


def _joined(parts: list[Arc], degree: int) -> Arc:
    """Arcs end to end as one closed curve, with a corner at each joint."""
    knots = [np.zeros(1)]
    for part in parts:
        knots.append(knots[-1][-1] + np.concatenate([part.knots[1:], np.full(degree - 1, part.knots[-1])]))
    return Arc(np.vstack([part.control_points[:-1] for part in parts]), np.concatenate(knots) / knots[-1][-1])

"""The last word of the user's points: a curve that misses one is cut or extended until it does not."""

from typing import Any

import numpy as np

from rimline.polygons import nearest
from rimline.proposals.hints import Hints, covered
from rimline.snake.order import MAX_CONTROL_POINTS, anticlockwise, orders, project
from rimline.splines import Spline

_ON_BOUNDARY = 2.0  # pixels; a lone click this near the curve names the object without being part of it
_CLEARANCE = 1.2  # pixels around a point, enough to hold the centre of its pixel
_GUARD = 0.3  # pixels around a point and its pixel's centre that no other point's corridor may take
_CORRIDOR = 0.2  # half the width of a corridor to a point, over its length
_ATTEMPTS = 12
_SAMPLES = 16  # of the curve, for each control point


def _with_pixels(points: np.ndarray) -> np.ndarray:
    """Each point and the centre of its pixel, so that both the curve and the mask obey."""
    return np.concatenate([points, np.rint(points)])


def obeys(curve: Spline, hints: Hints) -> bool:
    polygon = curve.polygon(0.005)
    held = [[covered(polygon - p, (1, 1)).item() for p in _with_pixels(points)] for points in (hints.at, hints.avoid)]
    if hints.is_one_click and not all(held[0]):
        return distance(curve, hints.at[0]) <= _ON_BOUNDARY
    return all(held[0]) and not any(held[1])


def distance(curve: Spline, point: np.ndarray) -> float:
    return float(np.sqrt(nearest(np.array([point]), curve.sample(2048))[1][0]))


def corrected(curve: Spline, hints: Hints) -> Spline:
    """A simple curve near `curve` that holds the `at` points and none of `avoid`, as far as that is possible."""
    import shapely

    inside, outside = (shapely.points(_with_pixels(points)) for points in (hints.at, hints.avoid))
    shape = _main(shapely.Polygon(curve.sample(_SAMPLES * len(curve.control_points))).buffer(0), inside)
    shape = shape or shapely.Point(curve.control_points[0]).buffer(_GUARD)  # the frame may have left only a sliver
    keep, drop = (shapely.multipoints(points).buffer(_GUARD) for points in (inside, outside))
    for attempt in range(_ATTEMPTS):
        for point in inside:
            if not shape.contains(point.buffer(_GUARD / 2)):
                shape = _main(shape.union(_corridor(point, shape, drop, attempt)), inside)
        for point in outside:
            if shape.intersects(point.buffer(_GUARD / 2)):
                shape = _main(shape.difference(_corridor(point, shape, keep, attempt)), inside) or shape
        if shapely.contains(shape, inside).all() and not shapely.intersects(shape, outside).any():
            break
    polygon = anticlockwise(np.array(shape.exterior.coords)[:-1])
    for count in orders(min(len(curve.control_points) + 4, MAX_CONTROL_POINTS), 1.4):
        smooth = Spline(project(polygon, count))
        if obeys(smooth, hints) and smooth.is_simple:
            return smooth
    return Spline(polygon, degree=1)


def _corridor(point: Any, shape: Any, spared: Any, attempt: int) -> Any:
    """A way from a point to the shape's boundary: the shortest at first, then ever further to either side."""
    import shapely

    ring = shape.exterior
    detour = (-2) ** (attempt // 2) / 2 * (point.distance(ring) + 1) if attempt > 1 else 0
    end = ring.interpolate((ring.project(point) + detour) % ring.length)
    # A wider way would leave a point of the other kind on an island.
    clearance = _CLEARANCE if spared.is_empty else min(_CLEARANCE, max(point.distance(spared), _GUARD))
    width = clearance + (_CORRIDOR * point.distance(end) if attempt == 0 else 0)
    head = clearance + width / 3 * (clearance == _CLEARANCE)
    return shapely.union(point.buffer(head), end.buffer(width)).convex_hull.difference(spared)


def _main(shape: Any, inside: np.ndarray) -> Any:
    """The part that holds most of the points, or else the largest, without its holes."""
    import shapely

    parts = [shapely.Polygon(part.exterior) for part in shapely.get_parts(shape) if part.area > 0]
    return max(parts, key=lambda part: (shapely.contains(part, inside).sum(), part.area), default=None)

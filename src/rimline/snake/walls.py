"""Curves that overlap give way to a wall between them, each by as much as it is unsure of its place."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rimline.polygons import nearest
from rimline.proposals.hints import Hints
from rimline.snake.corrections import obeys
from rimline.snake.crowd import Steps
from rimline.snake.order import anticlockwise, orders, project
from rimline.snake.result import Outline
from rimline.splines import Spline
from rimline.splines.arclength import resample

# Lengths in pixels.
_TOLERANCE = 0.01  # between a curve and the polygon that stands for it
_CLEAR = 3 * _TOLERANCE  # between two such polygons, so that their curves cannot meet
_WALL = 0.16  # the width of a wall, which leaves a smooth curve room to round its ends
_STRAY = 0.5  # the furthest that a smooth curve may lie from the shape that it rounds
_STEP = 0.75  # between the points that give way
_SHORTEST_SPAN = 1.0
_GROWTH = 1.4
_REMNANT = 0.1  # a curve that keeps less of its area than this had found only its neighbours
_REPEAT = 0.8  # Dice above which two outlines are of one object


def as_duplicate(outline: Outline) -> Outline:
    """The result for a click whose object another click has."""
    return Outline(status="duplicate", grid=outline.grid, options=outline.options, scene=outline.scene)


def repeats(outlines: list[Outline]) -> set[int]:
    """The indices of the outlines that repeat an earlier one."""
    shapes = _shapes(outlines)
    return {
        j
        for i, j in _pairs(shapes, 0)
        if i < j and 2 * shapes[i].intersection(shapes[j]).area > _REPEAT * (shapes[i].area + shapes[j].area)
    }


def separated(outlines: list[Outline], steps: Steps) -> list[Outline]:
    """The outlines, changed where they overlap. Each in turn keeps clear of the others as they then are."""
    shapes = _shapes(outlines)
    rivals: dict[int, list[int]] = {}
    for i, j in _pairs(shapes, _CLEAR):
        rivals.setdefault(i, []).append(j)
    near: dict[int, list[int]] = {}
    for i, j in _pairs(shapes, 4 * _STRAY, list(rivals)):
        near.setdefault(i, []).append(j)
    points = {i: outlines[i].curve.sample(max(int(shapes[i].length / _STEP), 32)) for i in rivals}  # type: ignore[union-attr]
    yielded = {i: _yielded(i, rivals[i], outlines, shapes, points) for i in rivals}
    for i, shape in yielded.items():
        shapes[i] = shape
    outlines = list(outlines)
    # The larger goes first, so that an object within another stays whole.
    for i in steps(sorted(rivals, key=lambda i: -shapes[i].area)):
        outlines[i] = _kept_clear(outlines[i], shapes[i], shapes[near[i]])
        shapes[i] = _shapes([outlines[i]])[0]
    return outlines


def _shapes(outlines: list[Outline]) -> np.ndarray:
    import shapely

    return np.array([_valid(shapely.Polygon(o.curve and o.curve.polygon(_TOLERANCE))) for o in outlines], object)


def _valid(shape: Any) -> Any:
    return shape if shape.is_valid else shape.buffer(0)


def _pairs(shapes: np.ndarray, distance: float, among: list[int] | None = None) -> list[tuple[int, int]]:
    """Each of `among` with each other shape within `distance` of it."""
    import shapely

    asked = np.arange(len(shapes)) if among is None else np.array(among, int)
    firsts, seconds = shapely.STRtree(shapes).query(shapes[asked], "dwithin", distance)
    return sorted((i, j) for i, j in zip(asked[firsts].tolist(), seconds.tolist(), strict=True) if i != j)


def _yielded(
    index: int, rivals: list[int], outlines: list[Outline], shapes: np.ndarray, points: dict[int, np.ndarray]
) -> Any:
    """A shape after its points within a rival have moved their share of the way to that rival's boundary."""
    import shapely

    own = points[index].copy()
    variance = outlines[index].uncertainty(len(own)) ** 2
    for rival in rivals:
        (within,) = np.nonzero(shapely.contains_xy(shapes[rival], *own.T))
        facing = nearest(own[within], points[rival])[0]
        ends = points[rival][facing]
        share = variance[within] / (variance[within] + outlines[rival].uncertainty(len(points[rival]))[facing] ** 2)
        own[within] += (share * shapely.contains_xy(shapes[index], *ends.T))[:, None] * (ends - own[within])
    return _valid(shapely.Polygon(own)).intersection(shapes[index])


def _kept_clear(outline: Outline, shape: Any, others: np.ndarray) -> Outline:
    import shapely

    assert outline.curve is not None
    click = Hints(np.array(outline.options["at"]))
    taken, point = shapely.union_all(others), shapely.Point(click.at[0])
    room = _one_piece(shape.difference(taken.buffer(_WALL, quad_segs=2)), point)
    if room is None or room.area < _REMNANT * outline.curve.area:
        nothing = as_duplicate(outline)
        return nothing if shapely.dwithin(taken, point, _STRAY) else replace(nothing, status="no-object")
    curve = _rounded(room, taken, len(outline.curve.control_points), outline.grid.shape)
    count = len(outline.deviations)
    facing, moved = nearest(curve.sample(count), outline.curve.sample(count))
    spacing = (outline.curve.length / count) ** 2 / 4  # what the distance between samples alone explains
    given_up = (outline.curve.area - curve.area) / outline.curve.area * outline.area
    return replace(
        outline,
        status=outline.status if obeys(curve, click) else "hints-not-met",
        curve=curve,
        # The wall may lie anywhere in what was contested.
        deviations=np.sqrt(outline.deviations[facing] ** 2 + np.maximum(moved - spacing, 0) / 3),
        area_std=float(np.hypot(outline.area_std, given_up / 3**0.5)),
    )


def _one_piece(shape: Any, click: Any) -> Any:
    """The part nearest to the click, with a slit from each hole to the outside, since a curve has no holes."""
    import shapely

    while parts := [part for part in shapely.get_parts(shape) if part.area > _WALL]:
        part = min(parts, key=click.distance)
        if not part.interiors:
            return part
        slits = shapely.shortest_line(np.array(part.interiors, object), part.exterior)
        shape = part.difference(shapely.union_all(shapely.buffer(slits, _CLEAR, cap_style="square")))
    return None


def _rounded(room: Any, taken: Any, least: int, frame: tuple[int, ...]) -> Spline:
    """The simplest smooth curve that follows `room` and keeps clear of `taken`, or else the polygon itself."""
    import shapely

    polygon = anticlockwise(shapely.get_coordinates(room.exterior)[:-1])
    target = resample(polygon, math.ceil(room.length / _STRAY * 3), True)
    shapely.prepare(taken)
    for count in orders(int(least * _GROWTH), _GROWTH):
        if count * _SHORTEST_SPAN > room.length:
            break
        curve = Spline(project(polygon, count))
        if nearest(curve.sample(4 * count), target)[1].max() > _STRAY**2:
            continue
        if not shapely.dwithin(taken, shapely.Polygon(curve.polygon(_TOLERANCE)), _CLEAR) and curve.is_simple:
            return curve.clipped((-0.5, -0.5, *np.subtract(frame, 0.5)))
    return Spline(polygon, degree=1)

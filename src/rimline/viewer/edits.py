"""What each gesture makes of a result. Images and points are those of the result's own plane or sequence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import rimline
from rimline.image import Image

Point = tuple[float, ...]

#: Two curves that overlap by more than this Dice are one object.
SAME_OBJECT = 0.9
_POLYGON_TOLERANCE = 0.1  # pixels; far below what any of these comparisons can notice
_SAME_SPOT = 1.0  # pixels; `outline` refuses an inside and an outside point that are closer


def overlap(first: Any, second: Any) -> float:
    """The Dice overlap of two outlines."""
    if first.curve is None or second.curve is None:
        return 0.0
    a, b = _polygon(first), _polygon(second)
    return float(2 * a.intersection(b).area / (a.area + b.area))


def with_point(image: Image, found: Any, point: Point, inside: bool) -> Any:
    """An outline that also has `point` inside, or outside."""
    hints = _plus(_hints(found), point, inside)
    if not hints["at"] and hints["box"] is None and hints["start"] is None:
        raise ValueError("That is the object's only inside point. Press Delete to remove the object.")
    return rimline.outline(image, **hints, **_choices(found))


def next_alternative(result: Any) -> Any:
    """The first runner-up, with the result itself as its last."""
    if not getattr(result, "alternatives", ()):
        raise ValueError("There is no alternative. Add a point inside or outside instead.")
    following, *others = result.alternatives
    return replace(following, alternatives=(*others, replace(result, alternatives=())))


def polished(image: Image, found: Any) -> Any:
    """A runner-up at the full resolution, which only leaders get at first. It keeps its own curve as its start."""
    if found.options.get("start") is not None:
        return found
    start = found.curve.polygon(_POLYGON_TOLERANCE)
    fine = rimline.outline(image, **_hints(found) | {"start": start}, **_choices(found))
    if overlap(fine, found) > SAME_OBJECT:
        return replace(fine, alternatives=found.alternatives)
    return replace(found, options={**found.options, "start": start})


def pinned(found: Any) -> tuple[int, ...]:
    return tuple(found.options.get("pinned", ()))


def dragged(image: Image, found: Any, handle: int, point: Point | None) -> Any:
    """An outline with a control point pinned at `point` or, with None, set free."""
    from rimline.snake import handles

    control_points, held = handles(found).copy(), set(pinned(found)) - {handle}
    if point is not None:
        control_points[handle] = point
        held.add(handle)
    return replace(rimline.adjust(image, found, control_points, held), alternatives=found.alternatives)


def tracked(frames: Image, found: Any, frame: int, progress: Callable[[float], Any]) -> Any:
    """The track from an outline, which stays as it is in its own frame."""
    track = rimline.track(frames, **_hints(found), **_choices(found), frame=frame, progress=progress)
    return with_frames(track, {frame: found})


def retracked(frames: Image, track: Any, frame: int, point: Point, inside: bool, progress: Any) -> Any:
    """A track with a correction in one frame. Other frames that the user has shaped stay as they are."""
    options, found = track.options, track[frame]
    corrections = dict(options.get("corrections", {}))
    first = {name: options.get(name) for name in ("at", "avoid", "box", "start")}
    if frame == options["frame"]:
        first = _plus(first, point, inside)
    else:
        given = dict(corrections.get(frame) or {})
        if inside and not given.get("at") and found.curve and _is_near(found, point):
            given["at"] = [interior_point(found)]  # the user extends this outline, and does not replace it
        corrections[frame] = _plus(given, point, inside)
    again = rimline.track(
        frames, **first, **_choices(track), frame=options["frame"], corrections=corrections, progress=progress
    )
    kept = {i: one for i, one in enumerate(track) if i != frame and (pinned(one) or i == options["frame"])}
    return with_frames(again, kept)


def with_frames(track: Any, outlines: Mapping[int, Any]) -> Any:
    own = {frame: replace(found, alternatives=()) for frame, found in outlines.items()}
    return replace(track, outlines=tuple(own.get(frame, found) for frame, found in enumerate(track)))


def interior_point(found: Any) -> Point:
    """The point deepest inside an outline."""
    from shapely.ops import polylabel

    return tuple(polylabel(_polygon(found)).coords[0])


def _is_near(found: Any, point: Point) -> bool:
    """Whether a point is less than the outline's radius away from it."""
    import shapely

    return bool(_polygon(found).distance(shapely.Point(point)) < math.sqrt(found.curve.area / math.pi))


def _polygon(found: Any) -> Any:
    import shapely

    return shapely.Polygon(found.curve.polygon(_POLYGON_TOLERANCE)).buffer(0)


def _hints(found: Any) -> dict[str, Any]:
    """What the user has said about an outline. A curve that was dragged is the best start."""
    hints = {name: found.options.get(name) for name in ("at", "avoid", "box", "start")}
    return hints | {"start": found.curve} if pinned(found) else hints


def _choices(result: Any) -> dict[str, Any]:
    return {name: result.options.get(name, "auto") for name in ("model", "method")}


def _plus(hints: dict[str, Any], point: Point, inside: bool) -> dict[str, Any]:
    """Hints with one more point, which replaces any other on its spot."""
    kept = {
        name: [old for old in hints.get(name) or () if np.abs(np.subtract(old, point)).max() >= _SAME_SPOT]
        for name in ("at", "avoid")
    }
    kept["at" if inside else "avoid"].append(point)
    return hints | kept

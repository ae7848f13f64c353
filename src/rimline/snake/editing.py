"""Dragging control points: the pinned ones stay, and the rest of the curve fits the image again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rimline.proposals.candidates import Candidate, close_up, propose
from rimline.proposals.hints import Hints, as_hints, covered
from rimline.proposals.planes import depth_of
from rimline.proposals.views import CELLS
from rimline.scene import as_scene
from rimline.snake.order import MAX_CONTROL_POINTS, anticlockwise, orders, project
from rimline.snake.refinement import pinned_contour
from rimline.snake.result import Outline
from rimline.snake.single import as_outline
from rimline.splines import Spline

_SAME_AREA = 0.01  # the share by which an editable copy of a curve may differ in area
_STRAY = 16  # pixels that control points may lie outside even the smallest image
_CUSP = 0.01  # of the mean speed along a curve; where it is slower, it may tie a loop too fine to be seen
_SLOPE = 2.0  # log-odds per cell of the user's own curve as a prior, about what the network gives on a soft edge


def handles(found: Outline) -> np.ndarray:
    """The control points to offer for dragging: the curve's own or, if it has corners, those of a smooth copy."""
    if found.curve is None:
        raise ValueError(f"there is no curve to edit: the status is {found.status!r}")
    if "control_points" in found.options:  # already edited, and perhaps cut by the frame since
        return found.options["control_points"]
    curve = found.curve
    if curve.knots is None and curve.degree == 3:
        return curve.control_points
    polygon = anticlockwise(curve.polygon())
    for count in orders(min(len(curve.control_points), MAX_CONTROL_POINTS // 10), 1.3):
        smooth = Spline(project(polygon, count))
        if smooth.is_simple and abs(smooth.area - curve.area) < _SAME_AREA * curve.area:
            break
    return smooth.control_points


def adjust(image: Any, found: Outline, control_points: Any, pinned: Iterable[int], *, valid: Any = None) -> Outline:
    """Refit an outline from edited `control_points` (see `handles`), holding those whose indices are `pinned`.

    The result keeps the control points' number and order, and lists the pinned ones in `options["pinned"]`.
    """
    scene = replace(as_scene(image, 2, valid=valid), grid=found.grid)
    if scene.data.shape[:2] != found.grid.shape:
        raise ValueError(f"image has shape {scene.data.shape}, but the outline was found in one of {found.grid.shape}")
    curve, indices = Spline(control_points), sorted(set(pinned))
    count = len(curve.control_points)
    if (np.abs(curve.control_points / found.grid.shape - 0.5) > 0.5 + _STRAY / np.array(found.grid.shape) + 1).any():
        raise ValueError("control_points lie further outside the image than its own size; they are (row, col)")
    if count < 4 or not curve.is_simple or curve.orientation < 0:
        raise ValueError("control_points give a curve that crosses itself or is inside out; move the point less far")
    if not all(0 <= index < count for index in indices):
        raise ValueError(f"pinned={indices} must be indices of control points, from 0 to {count - 1}")
    hints = as_hints(found.grid.shape, start=curve)
    view = close_up(scene, hints, np.reshape(curve.bounds, (2, 2)))
    polygon = view.to_cells(curve.polygon(0.05))
    own = Candidate(view, _SLOPE * depth_of(polygon, covered(polygon, (CELLS, CELLS)), 8.0), polygon, 0.0)
    proposed = propose(scene, hints, view)
    candidate = proposed if proposed and proposed.overlap(own) > 0.6 else own
    held = np.isin(np.arange(count), indices)
    contour = pinned_contour(scene, candidate, found.options.get("model", "auto"), curve.control_points, held)
    moved = Spline(np.where(held[:, None], curve.control_points, contour.curve.control_points))
    options = {**found.options, "pinned": tuple(indices), "control_points": moved.control_points}
    contour = replace(
        contour, curve=moved if moved.is_simple and not _has_cusp(moved) else curve, saving=np.inf, converged=True
    )
    return as_outline(scene, Hints(), contour, options)


def _has_cusp(curve: Spline) -> bool:
    t = np.linspace(curve.breaks[0], curve.breaks[-1], round(2 / _CUSP) * len(curve.control_points))
    speeds = np.hypot(*curve(t, 1).T)
    return bool(speeds.min() < _CUSP * speeds.mean())

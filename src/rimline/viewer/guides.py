"""The aids for editing one outline: its control points and its error band."""

from typing import Any, NamedTuple

import numpy as np

from rimline.viewer.edits import Point, pinned
from rimline.viewer.places import Place

_DEVIATIONS = 2  # how far the band reaches to each side
_SAMPLES = 128  # along the curve; enough to look smooth when it fills the screen
_ARC_SEGMENTS = 4  # per quarter turn of the band's rounded corners
_STRIP = (np.arange(2 * _SAMPLES)[:, None] + np.arange(3)) % (2 * _SAMPLES)


class Guides(NamedTuple):
    """`handles` are positions, and `pinned` says which are held. `band` is a mesh: positions, and their triangles."""

    handles: np.ndarray
    pinned: np.ndarray
    band: tuple[np.ndarray, np.ndarray]


def guides_of(found: Any, plane: Place) -> Guides:
    from rimline.snake import handles

    control_points, reach = handles(found), _DEVIATIONS * found.uncertainty(_SAMPLES)
    vertices, faces = _strip(found.curve, reach), _STRIP
    if _folds(vertices):
        vertices, faces = _swept(found.curve.sample(_SAMPLES), reach, found.grid.shape)
    held = np.isin(np.arange(len(control_points)), pinned(found))
    return Guides(plane.lift(control_points), held, (plane.lift(vertices), faces))


def while_dragged(found: Any, plane: Place, handle: int, point: Point, reach: float) -> Guides:
    """With one control point moved and nothing refitted yet. The band is a line that shows where the curve went."""
    from rimline.snake import handles
    from rimline.splines import Spline

    control_points = handles(found).copy()
    control_points[handle] = point
    held = np.isin(np.arange(len(control_points)), (*pinned(found), handle))
    vertices = _strip(Spline(control_points), np.full(_SAMPLES, reach))
    return Guides(plane.lift(control_points), held, (plane.lift(vertices), _STRIP))


def _strip(curve: Any, reach: np.ndarray) -> np.ndarray:
    """Points inside and outside the curve, in turn."""
    middle, across = curve.sample(_SAMPLES), reach[:, None] * curve.normals(_SAMPLES)
    return np.stack([middle - across, middle + across], axis=1).reshape(-1, 2)


def _folds(strip: np.ndarray) -> bool:
    """Whether a side of the strip runs backwards, as it does where the band is wider than the curve is round."""
    steps = np.roll(strip, -2, axis=0) - strip
    return bool(((steps[::2] * steps[1::2]).sum(axis=1) < 0).any())


def _swept(middle: np.ndarray, reach: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """All of the image within reach of the curve, as triangles that do not overlap and so never hide the image."""
    import shapely

    discs = shapely.buffer(shapely.points(middle), reach, quad_segs=_ARC_SEGMENTS)
    links = shapely.convex_hull(shapely.geometrycollections(np.column_stack([discs, np.roll(discs, 1)])))
    band = shapely.union_all(links).intersection(shapely.box(-0.5, -0.5, shape[0] - 0.5, shape[1] - 0.5))
    rings = shapely.get_coordinates(shapely.constrained_delaunay_triangles(band)).reshape(-1, 4, 2)
    return rings[:, :3].reshape(-1, 2), np.arange(3 * len(rings)).reshape(-1, 3)

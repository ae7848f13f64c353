"""The zero level of a level-set function as contours in 2D and as a mesh in 3D."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rimline.polygons import signed_area
from rimline.records import Record

if TYPE_CHECKING:
    from rimline.splines import Spline


@dataclass(frozen=True, eq=False, kw_only=True)
class Contour(Record):
    """One closed, simple polygon. `points` is (n, 2) in array indices, and its first point is not repeated."""

    points: np.ndarray
    is_hole: bool = False

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.points, dtype=dtype, copy=copy)

    def __len__(self) -> int:
        return len(self.points)

    def to_spline(self) -> "Spline":
        """The spline that `rimline.fit` finds for the polygon."""
        from rimline.splines import fit

        return fit(self.points).curve


@dataclass(frozen=True, eq=False, kw_only=True)
class Mesh(Record):
    """A watertight surface: `vertices` (n, 3) in array indices, and `faces` (m, 3) that index them.

    Faces run anticlockwise seen from outside when the three indices are read as x, y and z.
    """

    vertices: np.ndarray
    faces: np.ndarray


def box_around(inside: np.ndarray) -> tuple[tuple[slice, ...], np.ndarray]:
    """The box of a mask's pixels and of those beside them, and the index of its first pixel."""
    used = [np.flatnonzero(inside.any(axis=tuple(set(range(inside.ndim)) - {axis}))) for axis in range(inside.ndim)]
    box = tuple(slice(max(at[0] - 1, 0), at[-1] + 2) if len(at) else slice(0, 1) for at in used)
    return box, np.array([side.start for side in box])


def closed_off(phi: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`phi` in a positive rim, which closes the boundary along the outer side of the frame's pixels; and its origin."""
    closed = np.pad(phi, 1, mode="edge")
    np.abs(closed, out=closed)
    closed[(slice(1, -1),) * phi.ndim] = phi
    return closed, origin - 1


def zero_curves(phi: np.ndarray) -> list[np.ndarray]:
    """The closed curves around the negative pixels of `phi`, whose outermost pixels must be positive."""
    from skimage.measure import find_contours

    return [curve[:-1] for curve in find_contours(phi, 0.0, fully_connected="high", positive_orientation="low")]


def nested_contours(phi: np.ndarray, origin: np.ndarray) -> tuple[Contour, ...]:
    """The outlines from largest to smallest, each followed by its holes. `origin` is the index of `phi[0, 0]`."""
    curves = sorted(((signed_area(c), c + origin) for c in zero_curves(phi)), key=lambda pair: -abs(pair[0]))
    families = [[Contour(points=curve)] for area, curve in curves if area > 0]
    holes = [curve for area, curve in curves if area <= 0]
    parents = np.zeros(len(holes), int)
    if holes and len(families) > 1:
        import shapely

        outlines = [shapely.Polygon(family[0].points) for family in families]
        around, within = shapely.STRtree(shapely.points([hole[0] for hole in holes])).query(outlines, "contains")
        np.maximum.at(parents, within, around)  # the smallest outline around a hole owns it
    for parent, hole in zip(parents, holes, strict=True):
        families[parent].append(Contour(points=hole, is_hole=True))
    return tuple(contour for family in families for contour in family)


def closed_mesh(phi: np.ndarray, origin: np.ndarray) -> Mesh:
    """The surface around the negative voxels of `phi`, whose outermost voxels must be positive."""
    from skimage.measure import marching_cubes

    if phi.min() > 0:
        return Mesh(vertices=np.empty((0, 3)), faces=np.empty((0, 3), np.int32))
    vertices, faces, _, _ = marching_cubes(phi, 0.0)
    return Mesh(vertices=vertices + origin.astype(float), faces=np.ascontiguousarray(faces))

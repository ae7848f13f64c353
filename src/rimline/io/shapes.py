"""The form in which contour formats take and give curves."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rimline.image import Grid

#: An outline and then its holes; each is (n, 2) in (row, col), and does not repeat its first point.
Polygon = tuple[np.ndarray, ...]
#: Coordinates in an image are written with this many decimals: far below any error, and exact enough in float32.
DECIMALS = 4


class Shape(NamedTuple):
    """One object in one plane. `slice` and `frame` are its position in the source, counted from 0.

    A line or a set of points is not `closed`, and has one polygon of one ring.
    """

    polygons: tuple[Polygon, ...]
    closed: bool = True
    number: int = 1
    slice: int | None = None
    frame: int | None = None
    grid: Grid | None = None
    kind: str = "object"

    @property
    def name(self) -> str:
        return f"{self.kind} {self.number}"

    def rings(self) -> Iterator[np.ndarray]:
        return (ring for polygon in self.polygons for ring in polygon)

    def to_xy(self, ring: np.ndarray, offset: float = 0.5) -> np.ndarray:
        """A ring as (x, y), by default with pixel corners on integers."""
        xy = ring[:, ::-1] + offset
        return xy if self.grid is None else xy.round(DECIMALS)


def from_xy(xy: Any, *, closed: bool, offset: float = 0.5) -> np.ndarray:
    """Points (x, y), by default with pixel corners on integers, as a ring."""
    ring = np.array(xy, float, ndmin=2)[:, 1::-1] - offset
    return ring[:-1] if closed and len(ring) > 1 and (ring[0] == ring[-1]).all() else ring


def as_valid(polygons: tuple[Polygon, ...]) -> tuple[Polygon, ...]:
    """The same area as polygons that neither cross nor touch themselves. Most already are, and come back unchanged."""
    import shapely

    parts = [shapely.Polygon(polygon[0], polygon[1:]) for polygon in polygons]
    geometry = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    if geometry.is_valid:
        return polygons
    mended = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    precision = 10.0**-DECIMALS
    if mended.length > 1:  # a curve in an image, whose new corners will be rounded like the rest
        mended = shapely.set_precision(mended, precision)
    parts = sorted((part for part in shapely.get_parts(mended) if part.area), key=lambda part: -part.area)
    return tuple(tuple(np.array(ring.coords)[:-1] for ring in shapely.get_rings(part)) for part in parts)

"""What the user said about the object: points inside and outside, a box, a start."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rimline.proposals.tracing import trace_mask
from rimline.scene import as_mask, as_points
from rimline.splines import Spline
from rimline.splines.scanline import fill_polygon


def _no_points() -> np.ndarray:
    return np.empty((0, 2))


@dataclass(frozen=True, eq=False)
class Hints:
    """`at` and `avoid` are (n, 2), `box` holds two corners and `start` is a polygon, all in array indices."""

    at: np.ndarray = field(default_factory=_no_points)
    avoid: np.ndarray = field(default_factory=_no_points)
    box: np.ndarray | None = None
    start: np.ndarray | None = None

    @property
    def is_one_click(self) -> bool:
        return len(self.at) == 1 and not len(self.avoid) and self.box is None and self.start is None

    @property
    def uncorrected(self) -> "Hints | None":
        """These hints without the clicks after the first, if there are any."""
        return Hints(self.at[:1], box=self.box, start=self.start) if len(self.at) > 1 or len(self.avoid) else None

    @property
    def anchor(self) -> np.ndarray:
        """The points on which the search is centred."""
        return next(points for points in (self.at, self.start, self.box) if points is not None and len(points))

    def as_options(self) -> dict[str, Any]:
        """The hints as plain arguments of `outline`."""
        return {
            "at": _plain(self.at),
            "avoid": _plain(self.avoid),
            "box": None if self.box is None else tuple(self.box.ravel().tolist()),
            "start": self.start,
        }


def _plain(points: np.ndarray) -> tuple[tuple[float, ...], ...] | None:
    return tuple(map(tuple, points.tolist())) or None


def as_hints(shape: tuple[int, ...], at: Any = None, avoid: Any = None, box: Any = None, start: Any = None) -> Hints:
    """Check the hints against the image and against each other."""
    inside, outside = as_points(at, shape, "at"), as_points(avoid, shape, "avoid")
    if not len(inside) and box is None and start is None:
        raise ValueError("at=None: say where the object is with at=(row, col), a box or a start")
    corners = None if box is None else _as_box(box, shape)
    for point in inside:
        where = f"at=({point[0]:g}, {point[1]:g})"
        if len(outside) and (np.abs(outside - point).max(axis=1) < 1).any():
            raise ValueError(f"{where} is less than a pixel from a point of avoid; remove one of the two")
        if corners is not None and ((point < corners[0]) | (point > corners[1])).any():
            raise ValueError(f"{where} lies outside box={box!r}; a box is (row0, col0, row1, col1)")
    return Hints(inside, outside, corners, None if start is None else _as_start(start, shape, inside))


def _as_box(box: Any, shape: tuple[int, ...]) -> np.ndarray:
    try:
        corners = np.sort(np.array(box, float).reshape(2, 2), axis=0)
    except (TypeError, ValueError):
        raise ValueError(f"box={box!r} must be four numbers: (row0, col0, row1, col1)") from None
    corners = np.clip(corners, -0.5, np.subtract(shape, 0.5))
    if not (corners[1] - corners[0] >= 1).all():
        raise ValueError(f"box={box!r} must span at least a pixel of the {shape[0]}×{shape[1]} image each way")
    return corners


def _as_start(start: Any, shape: tuple[int, ...], at: np.ndarray) -> np.ndarray:
    """A polygon: the given one, or the outline of the mask's part under the first click, or else its largest."""
    if isinstance(start, Spline):
        start = start.polygon(0.1)
    try:
        array = np.asarray(start)
        array = array if array.dtype == bool else array.astype(float)
    except (TypeError, ValueError):
        raise TypeError(f"start={start!r} must be a mask, an (n, 2) polygon or a Spline") from None
    if array.shape == shape or array.dtype == bool:
        mask = as_mask(array, shape, "start")
        if not mask.any():
            raise ValueError("start is an empty mask; mark the pixels of the object, or pass at instead")
        return trace_mask(mask, at[0] if len(at) else None)
    if array.ndim != 2 or array.shape[1] != 2 or len(array) < 3 or not np.isfinite(array).all():
        raise ValueError(
            f"start has shape {array.shape}; pass a mask of shape {shape}, or at least 3 finite (row, col) points"
        )
    polygon = np.ascontiguousarray(np.clip(array, -0.5, np.subtract(shape, 0.5)))
    low, extent = polygon.min(axis=0), np.ptp(polygon, axis=0)
    if not (extent > 0).all() or not covered((polygon - low) * 63 / extent, (64, 64)).any():
        raise ValueError(f"start encloses nothing of the {shape[0]}×{shape[1]} image; its points are (row, col)")
    return polygon


def covered(polygon: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The mask of a polygon."""
    mask = np.zeros(shape, bool)
    fill_polygon(polygon, mask)
    return mask

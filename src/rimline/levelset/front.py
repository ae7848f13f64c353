"""The result of `evolve`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rimline.compiled import kernel
from rimline.image import Grid
from rimline.levelset.distance import signed_distance
from rimline.levelset.shapes import Contour, Mesh, box_around, closed_mesh, closed_off, nested_contours
from rimline.polygons import signed_area
from rimline.records import read_only
from rimline.results import Result

#: `band_phi` counts in this fraction of the finest pixel side: far below any error, and short in JSON.
PHI_STEPS = 1024


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Front(Result):
    """Where an evolving front came to rest, in 2D or 3D.

    `threshold` (intensity per unit length) and `sigma` (a length) are those used. `status` is "ok", "leaked",
    "no-object", "not-converged", "cancelled" or, while it is watched, "running". `steps` counts a solver's
    iterations, and is 0 for a flood.

    The shape is stored in proportion to its boundary, and all else is derived on first use. `runs` (n, 2) holds the
    rising [start, stop) ranges of the inside in the flattened image. `band` holds flat indices of pixels beside the
    boundary, and `band_phi` their |φ| in 1/1024 of the finest pixel side; a pixel left out lies half a side away.
    """

    grid: Grid
    runs: np.ndarray
    band: np.ndarray
    band_phi: np.ndarray
    threshold: float
    sigma: float
    status: str = "ok"
    steps: int = 0
    alternatives: tuple["Front", ...] = ()

    @property
    def ndim(self) -> int:
        return len(self.grid.shape)

    @cached_property
    def mask(self) -> np.ndarray:
        """True at the pixels whose centres lie inside."""
        mask = np.zeros(self.grid.shape, bool)
        _paint(mask.reshape(-1), self.runs.astype(np.int64).reshape(-1))
        return read_only(mask)

    @cached_property
    def phi(self) -> np.ndarray:
        """Signed distance to the boundary as float32, in physical units and negative inside."""
        near, origin = self._near_phi()
        beside = np.nonzero(_beside_boundary(near < 0))
        indices = np.ravel_multi_index(tuple(i + o for i, o in zip(beside, origin, strict=True)), self.grid.shape)
        values = near[beside] * (min(self.grid.spacing) / PHI_STEPS)
        del near
        return read_only(signed_distance(self.mask, indices, values, tuple(self.grid.spacing)))

    @cached_property
    def contours(self) -> tuple[Contour, ...]:
        """The outlines from largest to smallest, each followed by its holes."""
        self._require(2, "contours", "mesh")
        return nested_contours(*closed_off(*self._near_phi()))

    @cached_property
    def polygons(self) -> tuple[tuple[Contour, ...], ...]:
        """`contours` in groups: an outline, then its holes."""
        starts = [i for i, contour in enumerate(self.contours) if not contour.is_hole]
        return tuple(self.contours[a:b] for a, b in zip(starts, [*starts[1:], None], strict=False))

    @cached_property
    def mesh(self) -> Mesh:
        """The watertight surface of a 3D front."""
        self._require(3, "mesh", "contours")
        return closed_mesh(*closed_off(*self._near_phi()))

    @cached_property
    def area(self) -> float:
        """The area within the outlines, less the holes."""
        self._require(2, "area", "volume")
        return sum(signed_area(contour.points) for contour in self.contours) * math.prod(self.grid.spacing)

    @cached_property
    def perimeter(self) -> float:
        """The length of all contours, those of holes included."""
        self._require(2, "perimeter", "mesh")
        sides = ((c.points - np.roll(c.points, 1, axis=0)) * self.grid.spacing for c in self.contours)
        return float(sum(np.hypot(*side.T).sum() for side in sides))

    @cached_property
    def volume(self) -> float:
        """The volume from the sub-pixel lengths of all chords along the coarsest axis.

        Across thick slices the chords use what partly filled voxels say, and they do not cut corners as the mesh does.
        """
        self._require(3, "volume", "area")
        coarsest = self.ndim - 1 - int(np.argmax(self.grid.spacing[::-1]))
        phi = np.moveaxis(self._near_phi()[0], coarsest, -1)
        inside = phi < 0
        crossed = np.nonzero(inside[..., 1:] != inside[..., :-1])
        a, b = phi[..., 1:][crossed].astype(float), phi[..., :-1][crossed].astype(float)
        beyond_midway = -(a + b) / (2 * np.abs(a - b))
        return float(np.count_nonzero(inside) + beyond_midway.sum()) * math.prod(self.grid.spacing)

    @cached_property
    def centroid(self) -> tuple[float, ...] | None:
        """The mean index of the mask's pixels, or None if it has none."""
        if not len(self.runs):
            return None
        counts = (self.mask.sum(axis=tuple(set(range(self.ndim)) - {axis})) for axis in range(self.ndim))
        return tuple(float(np.arange(len(count)) @ count / count.sum()) for count in counts)

    def measurements(self) -> dict[str, Any]:
        if self.ndim == 2:
            holes = sum(contour.is_hole for contour in self.contours)
            sizes = {"area": self.area, "perimeter": self.perimeter, "pieces": len(self.polygons), "holes": holes}
        else:
            sizes = {"volume": self.volume}
        centroid = self.centroid and list(self.centroid)
        settings = {"threshold": self.threshold, "sigma": self.sigma}
        return {"status": self.status, **sizes, "unit": self.grid.unit, "centroid": centroid, **settings}

    def _require(self, ndim: int, name: str, instead: str) -> None:
        if self.ndim != ndim:
            raise AttributeError(f"a {self.ndim}D front has no {name}; use its {instead}")

    def _near_phi(self) -> tuple[np.ndarray, np.ndarray]:
        """φ as int16 in a box around the mask, exact beside the boundary only; and the box's origin."""
        box, origin = box_around(self.mask)
        inside = self.mask[box]
        phi = np.full(inside.shape, PHI_STEPS // 2, np.int16)
        where = np.array(np.unravel_index(self.band.astype(np.intp), self.grid.shape)).T - origin
        seen = ((where >= 0) & (where < inside.shape)).all(axis=1)
        phi[tuple(where[seen].T)] = np.maximum(self.band_phi[seen], 1)
        return np.negative(phi, out=phi, where=inside), origin


def _beside_boundary(inside: np.ndarray) -> np.ndarray:
    """The pixels that share a face with one on the other side."""
    beside = np.zeros_like(inside)
    for axis in range(inside.ndim):
        lines, marks = np.moveaxis(inside, axis, 0), np.moveaxis(beside, axis, 0)
        differs = lines[1:] != lines[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    return beside


@kernel
def _paint(mask: np.ndarray, bounds: np.ndarray) -> None:
    for i in range(0, len(bounds) - 1, 2):
        run = mask[max(bounds[i], 0) : max(bounds[i + 1], 0)]
        for x in range(len(run)):
            run[x] = True

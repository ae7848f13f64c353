"""The adaptive multigrid narrow band algorithm of Wang and Ghosh (section IV), in 2D."""

import math

import numpy as np
from scipy.ndimage import map_coordinates

from rimline.compiled import kernel
from rimline.levelset.flood import Flood
from rimline.levelset.shapes import zero_curves
from rimline.levelset.speed import Speed
from rimline.levelset.states import GRADE, SWEPT, WALL
from rimline.levelset.terrain import Terrain, dilated
from rimline.splines.scanline import row_crossings

# The paper's Δt. It is shortened until no node moves more than a pixel in q steps.
_TIME_STEP = 0.5
# An explicit step of curvature flow on a unit grid is stable up to this ε Δt.
_STABLE_DIFFUSION = 0.25
# The polygon's corners have no finite curvature; this is that of a single pixel.
_MAX_BEND = 1.0
# Half the length of a column, in finest sides: a pixel of travel, and room for the differences.
_DIST = 3
# Relinking smooths a curve a little, which would add to its curvature flow. It waits for this travel, in pixels.
_RELINK = 0.9
# How far from an edge pixel's centre the front stays, in finest sides.
_STANDOFF = 0.05


class NarrowBand:
    """The curves around the ranges `seeds`, on a grid with a rim of one pixel. It uses up `state`."""

    def __init__(
        self, terrain: Terrain, state: np.ndarray, seeds: np.ndarray, speed: Speed, l_max: int, q: int
    ) -> None:
        self.terrain, self.speed, self.l_max, self.q, self.size = terrain, speed, l_max, q, len(state)
        self.sides = np.array(terrain.sides[1:])
        Flood(terrain, state, seeds)
        self.started_inside = self._grid(state) >= SWEPT
        self.walls = self._grid(state) == WALL
        self.edges = (self._grid(state) & GRADE > 0) & ~self.started_inside
        self.by_wall = dilated(self.walls.copy())
        self.crossed = np.zeros_like(self.walls)
        self.psi = np.where(self.started_inside, -0.5, 0.5)
        self.curves = zero_curves(self.psi)  # step 0
        fastest = max(1.0, -speed.on_edge) * (abs(speed.push) + speed.curvature * _MAX_BEND)
        self.time_step = min(_TIME_STEP, 1 / (q * max(fastest, speed.curvature / _STABLE_DIFFUSION)))
        self.steps, self.time, self.travelled = 0, 0.0, 0.0

    @property
    def at_rest(self) -> bool:
        return not self.curves

    @property
    def phi(self) -> np.ndarray:
        """Ψ in the terrain's layout."""
        phi = np.full(self.size, np.nan, np.float32)
        self._grid(phi)[...] = np.where(self.walls, np.nan, self.psi)
        return phi

    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels near the front, and their signed distances from it in finest sides."""
        phi = self.phi
        pixels = np.flatnonzero(np.abs(phi) <= self.sides.max())
        return pixels, phi[pixels]

    def advance(self, duration: float, max_steps: int) -> int:
        """One pass through steps 1 to 7, whatever `duration`. Returns how many pixels were newly crossed."""
        # Steps 1 to 3. The curves come from marching squares, so their nodes leave no gaps.
        psi = self._signed_distance(self.curves)
        moved = [self._move(curve, psi) for curve in self.curves]
        self.travelled += max(np.abs(new - old).max() for new, old in zip(moved, self.curves, strict=True))
        # Step 7. One distance for all curves drops the stretches that overlap, and its zero level links the rest.
        against_wall, self.psi = self.by_wall & (self.psi < 0), self._signed_distance(moved)
        np.minimum(self.psi, -0.5, out=self.psi, where=against_wall)  # the frame's corners are not the front's
        np.maximum(self.psi, _STANDOFF, out=self.psi, where=self.edges)
        self.psi[self.psi == 0] = _STANDOFF
        self.curves = moved
        if self.travelled > _RELINK:
            self.curves, self.travelled = zero_curves(self.psi), 0.0
        self.steps += 1
        self.time += self.q * self.time_step
        reached = ((self.psi < 0) != self.started_inside) & ~self.crossed
        self.crossed |= reached
        return int(np.count_nonzero(reached))

    def _move(self, nodes: np.ndarray, psi: np.ndarray) -> np.ndarray:
        normals, bends = self._geometry(nodes, psi)
        # The pixel half a side ahead is the one that the node is about to cross.
        on_edge = _sample(self.edges, nodes + 0.5 * normals / np.abs(normals).max(axis=1, keepdims=True).clip(1e-9), 0)
        # Step 5: every l_max-th node, and all at an edge, where skipping would cut through it.
        chosen = np.flatnonzero(((np.arange(len(nodes)) + self.steps) % min(self.l_max, len(nodes)) == 0) | on_edge)
        lengths = np.hypot(*((np.roll(nodes, -1, axis=0) - nodes) * self.sides).T)
        arc, total = np.cumsum(lengths) - lengths, lengths.sum()
        offsets = np.arange(-_DIST, _DIST + 1)
        phi = _sample(psi, nodes[chosen, None] + offsets[:, None] * normals[chosen, None])
        gaps = np.maximum(np.diff(arc[chosen], append=arc[chosen[0]] + total), 1.0)[:, None]
        stopping = np.where(on_edge[chosen], self.speed.on_edge, 1.0)
        speeds = stopping * (self.speed.push - self.speed.curvature * bends[chosen])
        start = _crossing(phi, 0 * speeds)
        for _ in range(self.q):  # step 6
            phi = phi - self.time_step * speeds[:, None] * _upwind_slope(phi, gaps, np.sign(speeds)[:, None])
        shifts = np.clip(_crossing(phi, self.q * self.time_step * speeds) - start, -1, 1)
        return nodes + np.interp(arc, arc[chosen], shifts, period=total)[:, None] * normals

    def _geometry(self, nodes: np.ndarray, psi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Step 4: the normals, in pixels per finest side, and the curvatures."""
        around = _sample(psi, nodes + np.moveaxis(np.mgrid[-1:2, -1:2], 0, -1)[:, :, None])
        hy, hx = self.sides
        y, x = (around[2, 1] - around[0, 1]) / (2 * hy), (around[1, 2] - around[1, 0]) / (2 * hx)
        yy = (around[2, 1] - 2 * around[1, 1] + around[0, 1]) / hy**2
        xx = (around[1, 2] - 2 * around[1, 1] + around[1, 0]) / hx**2
        xy = (around[2, 2] - around[2, 0] - around[0, 2] + around[0, 0]) / (4 * hy * hx)
        norm = np.maximum(np.hypot(y, x), 1e-9)
        bends = np.clip((xx * y**2 - 2 * x * y * xy + yy * x**2) / norm**3, -_MAX_BEND, _MAX_BEND)
        # The curve's own direction stays defined where another curve is near enough to fold Ψ.
        along = (np.roll(nodes, -1, axis=0) - np.roll(nodes, 1, axis=0)) * self.sides
        normals = along[:, ::-1] * (1, -1) / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
        return normals / self.sides, bends

    def _signed_distance(self, curves: list[np.ndarray]) -> np.ndarray:
        """Negative where the curves wind around a pixel more often than holes do."""
        (height, width), dist = self.psi.shape, _DIST + 2 * self.sides.max()
        psi, turns = np.full((height, width), dist), np.zeros((height, width + 1), np.int16)
        for curve in curves:
            _draw_distance(curve, self.sides[0], self.sides[1], dist, psi)
            rows, cols, signs = row_crossings(curve, height, width).T
            np.subtract.at(turns, (rows, cols), signs)
        return np.negative(psi, out=psi, where=turns.cumsum(axis=1, dtype=np.int16)[:, :-1] > 0)

    def _grid(self, flat: np.ndarray) -> np.ndarray:
        (_, rows, cols), stride = self.terrain.shape, self.terrain.strides[1]
        return flat[: (rows + 2) * stride].reshape(-1, stride)[:, : cols + 2]


def _sample(grid: np.ndarray, points: np.ndarray, order: int = 1) -> np.ndarray:
    return map_coordinates(grid, np.moveaxis(points, -1, 0), order=order, mode="nearest")


def _upwind_slope(phi: np.ndarray, gaps: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """|∇φ| on the curved grid, whose columns lie `gaps` apart, from the side that the front comes from."""
    across = np.pad(np.diff(phi, axis=1), ((0, 0), (1, 1)), mode="edge") * sign
    along = (np.roll(phi, -1, axis=0) - phi) / gaps
    normal = np.maximum(np.maximum(across[:, :-1], -across[:, 1:]), 0)
    return np.hypot(normal, np.maximum(np.maximum(np.roll(along, 1, axis=0) * sign, -along * sign), 0))


def _crossing(phi: np.ndarray, lost: np.ndarray) -> np.ndarray:
    """Step 7: where each column rises through zero nearest to its middle; `lost` where it no longer does."""
    low, high = phi[:, :-1], phi[:, 1:]
    rises = (low <= 0) & (high > 0)
    places = np.where(rises, np.arange(-_DIST, _DIST) - low / np.where(rises, high - low, 1), np.inf)
    nearest = places[np.arange(len(phi)), np.abs(places).argmin(axis=1)]
    return np.where(np.abs(nearest) < _DIST - 1, nearest, lost)


@kernel
def _draw_distance(curve: np.ndarray, hy: float, hx: float, dist: float, psi: np.ndarray) -> None:
    """Lower `psi` to the distance from a closed curve, within `dist` of it."""
    for i in range(len(curve)):
        y0, x0 = curve[i - 1, 0] * hy, curve[i - 1, 1] * hx
        dy, dx = curve[i, 0] * hy - y0, curve[i, 1] * hx - x0
        squared = max(dy * dy + dx * dx, 1e-18)
        near = dist + math.sqrt(squared)
        for row in range(max(int((y0 - near) / hy), 0), min(int((y0 + near) / hy) + 1, psi.shape[0])):
            for col in range(max(int((x0 - near) / hx), 0), min(int((x0 + near) / hx) + 1, psi.shape[1])):
                y, x = row * hy - y0, col * hx - x0
                t = min(max((y * dy + x * dx) / squared, 0.0), 1.0)
                psi[row, col] = min(psi[row, col], math.sqrt((y - t * dy) ** 2 + (x - t * dx) ** 2))

"""Where a front starts, and how much of the image it is given."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rimline.compiled import kernel
from rimline.image import Grid
from rimline.levelset.harvest import find_runs
from rimline.levelset.states import FENCE, SWEPT
from rimline.levelset.terrain import Terrain, Triple, Window, gradient_magnitude, smooth, squared_gradient
from rimline.scene import Scene

# The side of the first window around the start, by rank. Each further window is 16 times as large.
_FIRST_SIDE = {2: 256, 3: 64}
_GROWTH = 16
# A window is not worth a try if it holds more than this share of the image.
_WORTHWHILE = 1 / 12
# Frame pixels within this many median deviations of the frame's median are background; linear shading spans two.
_BACKGROUND_DEVIATIONS = 3.0
# A click slides to a neighbour only if the intensity changes by at most this many times slope × step.
_JUMP = 1.1
# A click is on an edge if the gradient there is this many times the median of its surroundings.
_ON_EDGE = 3.0
# An edge has ended where its gradient is down to this share; it is followed for at most so many finest sides.
_EDGE_END, _EDGE_REACH = 0.25, 24


class Origin(NamedTuple):
    """The clicked pixels, the start mask if any, and the direction.

    Solvers only ever sweep outwards. A shrinking front is the outside growing, and its object is what stays unswept.
    """

    clicks: list[list[int]]
    start: np.ndarray | None = None
    shrinks: bool = False

    def seeds(self, terrain: Terrain, state: np.ndarray) -> np.ndarray:
        """The ranges (n, 2) that count as swept from the outset."""
        if self.shrinks:
            from_frame = self.start is None or self.start.all()
            return ranges_of(terrain, len(state), _background_frame(terrain) if from_frame else ~self.start)  # type: ignore[operator]
        pixels = np.array([terrain.locate(click) for click in self.clicks], np.int64)
        seeds = _settle(terrain.values, state, terrain.strides, terrain.sides, pixels)
        if self.start is None:
            return seeds
        return np.vstack([seeds, ranges_of(terrain, len(state), self.start[terrain.window])])

    def windows(self, grid: Grid) -> Iterator[Window]:
        """Ever larger parts of the image around the start, the last being all of it."""
        pixels, ndim = math.prod(grid.shape), len(grid.shape)
        side = float(_FIRST_SIDE[ndim])
        while not self.shrinks and self.start is None and side**ndim <= _WORTHWHILE * pixels:
            window = _around(self.clicks, side / 2, grid)
            if math.prod(part.stop - part.start for part in window) > _WORTHWHILE * pixels:
                break
            yield window
            side *= _GROWTH ** (1 / ndim)
        yield tuple(slice(0, n) for n in grid.shape)


def ranges_of(terrain: Terrain, size: int, mask: np.ndarray) -> np.ndarray:
    """The ranges of a mask of the terrain's window; `size` is the length of its states."""
    marks = np.zeros(size, np.uint8)
    np.multiply(mask, np.uint8(SWEPT), out=terrain.inner(marks))
    return find_runs(terrain, marks, True)


def sides_of_edge(scene: Scene, click: list[int], sigma: float) -> list[list[int]]:
    """The flat pixels on either side of the edge under `click`, the nearer first; none if there is no edge."""
    terrain = smooth(scene, _around([click], _EDGE_REACH, scene.grid), sigma)
    steepness = terrain.inner(gradient_magnitude(terrain))
    corner, p = np.array([part.start for part in terrain.window]), terrain.locate(click)
    here = click - corner
    if steepness[tuple(here)] <= _ON_EDGE * np.median(steepness):
        return []
    strides, sides = np.array(terrain.strides[-len(click) :]), np.array(terrain.sides[-len(click) :])
    slopes = (terrain.values[:, p + strides] - terrain.values[:, p - strides]) / sides
    normal = np.linalg.svd(slopes)[2][0] / sides
    ends = []
    for step in (normal, -normal):
        path = np.rint(here + np.arange(_EDGE_REACH)[:, None] * step / np.abs(step).max()).astype(int)
        path = path.clip(0, np.array(steepness.shape) - 1)
        along = steepness[tuple(path.T)]
        ended = np.flatnonzero(along <= _EDGE_END * np.maximum.accumulate(along))
        ends += [(int(k), (path[k] + corner).tolist()) for k in ended[:1]]
    return [pixel for _, pixel in sorted(ends)]


def _around(clicks: list[list[int]], margin: float, grid: Grid) -> Window:
    """The box that reaches `margin` finest sides beyond the clicks."""
    reach = (math.ceil(margin * min(grid.spacing) / side) for side in grid.spacing)
    ranges = zip(zip(*clicks, strict=True), reach, grid.shape, strict=True)
    return tuple(slice(max(min(xs) - r, 0), min(max(xs) + r + 1, n)) for xs, r, n in ranges)


def _background_frame(terrain: Terrain) -> np.ndarray:
    """The frame's pixels, without those of an object that it cuts."""
    frame = np.ones(terrain.shape[-terrain.ndim :], bool)
    frame[(slice(1, -1),) * terrain.ndim] = False
    if terrain.walls is not None:
        from scipy.ndimage import binary_dilation, binary_propagation

        outside = binary_propagation(frame & terrain.walls, mask=terrain.walls)
        frame = (frame | binary_dilation(outside)) & ~terrain.walls
    colours = np.array([terrain.inner(channel)[frame] for channel in terrain.values])
    if colours.size:
        deviations = np.linalg.norm(colours - np.median(colours, axis=1, keepdims=True), axis=0)
        frame[frame.copy()] = deviations <= max(_BACKGROUND_DEVIATIONS * np.median(deviations), deviations.min())
    return frame


@kernel
def _settle(
    values: np.ndarray, state: np.ndarray, strides: Triple, sides: tuple[float, float, float], pixels: np.ndarray
) -> np.ndarray:
    """One-pixel ranges at the flattest pixel downhill of each click, so that no speck or slope holds the front."""
    seeds = np.empty((len(pixels), 2), np.int64)
    for i in range(len(pixels)):
        p, best = -1, pixels[i]
        least = squared_gradient(values, strides, sides, best) if state[best] < FENCE else np.inf
        while best != p:
            p, here = best, least
            for neighbour in range(27 if strides[0] else 9):
                dz, dy, dx = neighbour // 9 - 1, neighbour // 3 % 3 - 1, neighbour % 3 - 1
                q = p + dz * strides[0] + dy * strides[1] + dx
                if state[q] < FENCE:
                    steepness, change = squared_gradient(values, strides, sides, q), 0.0
                    for channel in range(len(values)):
                        change += (values[channel, q] - values[channel, p]) ** 2
                    length = (dz * sides[0]) ** 2 + (dy * sides[1]) ** 2 + (dx * sides[2]) ** 2
                    # A greater change than the slope here accounts for is the edge of a tiny object, jumped over.
                    if steepness < least and change <= _JUMP**2 * here * length:
                        best, least = q, steepness
        seeds[i, 0], seeds[i, 1] = p, p + 1
    return seeds

"""Turn swept pixels into the compact fields of a `Front`."""

import math

import numpy as np

from rimline.compiled import inlined, kernel, subkernel
from rimline.levelset.front import PHI_STEPS
from rimline.levelset.states import SWEPT, WALL, skip
from rimline.levelset.terrain import Terrain, Triple

# A point smoothed by σ has a half-height radius of 1.18 σ. Islands up to this radius are unresolved specks.
_SPECK_SIGMAS = 2.0
# ... and so is a single pixel, however little the image is smoothed.
_SPECK_PIXELS = 1.5
_MAX_INT16 = 2**15 - 1


def find_runs(terrain: Terrain, state: np.ndarray, swept: bool) -> np.ndarray:
    """The ranges (n, 2) of the window's swept, or unswept, pixels; rising, and none longer than a row."""
    return _find_runs(state.view(np.uint64), terrain.shape, terrain.strides, swept)


def drop_specks(terrain: Terrain, state: np.ndarray) -> None:
    """Sweep the islands that are too small to be resolved, or that hold only ignored pixels."""
    extent = _SPECK_SIGMAS * terrain.sigma / terrain.unit
    ball = math.pi if terrain.ndim == 2 else 4 / 3 * math.pi
    size = max(ball * math.prod(extent / side for side in terrain.sides[-terrain.ndim :]), _SPECK_PIXELS)
    _drop_specks(state, find_runs(terrain, state, False), terrain.strides, size, terrain.walls is not None)


def keep_islands_at(terrain: Terrain, state: np.ndarray, pixels: list[int]) -> None:
    """Sweep the islands that hold none of `pixels`."""
    runs = find_runs(terrain, state, False)
    islands = _label(runs, terrain.strides)
    holding = np.searchsorted(runs[:, 0], [p for p in pixels if state[p] < SWEPT and state[p] != WALL], "right") - 1
    for start, stop in runs[~np.isin(islands, islands[holding])].tolist():
        state[start:stop] |= SWEPT


def encode(
    terrain: Terrain, state: np.ndarray, swept: bool, pixels: np.ndarray, distances: np.ndarray, shape: tuple[int, ...]
) -> dict[str, np.ndarray]:
    """`runs`, `band` and `band_phi` in an image of `shape`, from the `distances` of `pixels` beyond the swept area."""
    targets = (shape[1] * shape[2], shape[2]) if len(shape) == 3 else (0, shape[1])
    corner = sum(part.start * stride for part, stride in zip(terrain.window[::-1], (1, *targets[::-1]), strict=False))
    runs = find_runs(terrain, state, swept)
    farthest = min(max(terrain.sides) * PHI_STEPS, _MAX_INT16)
    band, band_phi = _encode(state, terrain.strides, (*targets, corner), runs, pixels, distances, farthest)
    return {"runs": runs, "band": band, "band_phi": band_phi}


@kernel
def _find_runs(words: np.ndarray, shape: Triple, strides: Triple, swept: bool) -> np.ndarray:
    runs = np.empty((4 * shape[0] * shape[1], 2), np.int64)
    count = _list_runs(words, shape, strides, swept, runs)
    if count > len(runs):
        runs = np.empty((count, 2), np.int64)
        _list_runs(words, shape, strides, swept, runs)
    return runs[:count]


@subkernel
def _list_runs(words: np.ndarray, shape: Triple, strides: Triple, swept: bool, runs: np.ndarray) -> int:
    """Count all runs, and list as many as fit."""
    count = 0
    for z in range(shape[0]):
        for y in range(shape[1]):
            row = (z + 1) * strides[0] + (y + 1) * strides[1] + 1
            end = row + shape[2]
            start = skip(words, row, end, not swept)
            while start < end:
                stop = skip(words, start, end, swept)
                if count < len(runs):
                    runs[count, 0], runs[count, 1] = start, stop
                count += 1
                start = skip(words, stop, end, not swept)
    return count


@inlined
def _root(parents: np.ndarray, i: int) -> int:
    while parents[np.uint64(i)] != i:
        parents[np.uint64(i)] = parents[np.uint64(parents[np.uint64(i)])]
        i = parents[np.uint64(i)]
    return i


@kernel
def _label(runs: np.ndarray, strides: Triple) -> np.ndarray:
    """For each run, the first run of its connected island."""
    parents = np.empty(len(runs), np.int64)
    for i in range(len(runs)):
        parents[i] = i
    for axis in range(0 if strides[0] else 1, 2):
        behind = 0
        for i in range(len(runs)):
            start, stop = runs[i, 0] - strides[axis], runs[i, 1] - strides[axis]
            while runs[np.uint64(behind), 1] <= start:
                behind += 1
            j = behind
            while runs[np.uint64(j), 0] < stop:
                a, b = _root(parents, i), _root(parents, j)
                parents[np.uint64(max(a, b))] = min(a, b)
                j += 1
    for i in range(len(runs)):
        parents[i] = parents[np.uint64(parents[i])]
    return parents


@kernel
def _drop_specks(state: np.ndarray, runs: np.ndarray, strides: Triple, size: float, has_walls: bool) -> None:
    islands = _label(runs, strides)
    sizes = np.empty(len(runs), np.int64)
    largest = 0
    for i in range(len(runs)):
        sizes[i] = 0
        known = runs[i, 1] - runs[i, 0]
        for p in range(runs[i, 0], runs[i, 1] if has_walls else 0):
            known -= state[p] == WALL
        sizes[islands[i]] += known
        largest = max(largest, sizes[islands[i]])
    for i in range(len(runs)):
        # Ignored pixels that the front has gone around are filled; those that reach the frame are not.
        if sizes[islands[i]] < min(size, largest):
            for p in range(runs[i, 0], runs[i, 1]):
                state[p] |= SWEPT


@inlined
def _in_image(p: int, strides: Triple, targets: Triple) -> int:
    p -= strides[0] + strides[1] + 1
    z = p // strides[0] if strides[0] else 0
    y = (p - z * strides[0]) // strides[1]
    return p + z * (targets[0] - strides[0]) + y * (targets[1] - strides[1]) + targets[2]


@kernel
def _encode(
    state: np.ndarray,
    strides: Triple,
    targets: Triple,
    runs: np.ndarray,
    pixels: np.ndarray,
    distances: np.ndarray,
    farthest: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Move `runs` into the image's indices in place, and keep the `pixels` that lie beside the boundary."""
    for i in range(len(runs)):
        start = _in_image(runs[i, 0], strides, targets)
        runs[i, 0], runs[i, 1] = start, start + runs[i, 1] - runs[i, 0]
    kept = np.empty(len(pixels) + 1, np.int64)
    count = 0
    for i in range(len(pixels)):
        p = pixels[i]
        here = state[np.uint64(p)]
        differing = 0
        for s in strides:
            differing |= (state[np.uint64(p - s)] ^ here) | (state[np.uint64(p + s)] ^ here)
        kept[np.uint64(count)] = i
        count += differing >= SWEPT
    band, band_phi = np.empty(count, np.int64), np.empty(count, np.int16)
    for j in range(count):
        p, distance = pixels[kept[j]], distances[kept[j]]
        away = -distance if state[np.uint64(p)] >= SWEPT else distance
        band[j], band_phi[j] = _in_image(p, strides, targets), min(max(away * PHI_STEPS + 0.5, 1), farthest)
    return band, band_phi

"""Carry a front from the near side of the edge band to the middle of the edge."""

import math

import numpy as np

from rimline.compiled import inlined, kernel, subkernel
from rimline.levelset.differences import curvature_at
from rimline.levelset.states import FENCE, GRADE, LISTED, SWEPT, WALL
from rimline.levelset.terrain import Terrain, Triple, squared_gradient

# An edge ends where its slope falls to this share of its peak. Slopes count by their excess over it.
_EDGE_END = 0.1
# An edge is followed for at most this many sigmas and pixels, enough for the ramp of Fig. 1 at 45°.
_REACH_SIGMAS, _REACH_PIXELS = 5.0, 8.0
# The nearest axis sees at least 1/√3 of a gradient. More than this is noise, or a line along the edge.
_MAX_SLANT = 2.0
# Enough curvatures for their mean to be good to a few per cent.
_BEND_SAMPLES = 256
# The columns of an edge's description; the unit direction of its change of colour follows them.
LEVEL, SLOPE, DEPTH, CONTRAST, COLOUR = range(5)


def reach(terrain: Terrain) -> float:
    """How far an edge is followed, in finest sides."""
    return min(_REACH_SIGMAS * terrain.sigma / terrain.unit + _REACH_PIXELS, 2.0 * max(terrain.shape))


def snap(terrain: Terrain, state: np.ndarray, front: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Sweep on from the pixels of `front`, each up to the middle intensity of its own edge.

    Returns the pixels that were looked at and their signed distances in finest sides, or None if a fence is too near.
    """
    values, strides, sides = terrain.values, terrain.strides, terrain.sides
    front = np.sort(front)  # so that the result does not depend on the solver's order
    edges = np.empty((len(front), COLOUR + len(values)), np.float32)
    if not describe_edges(values, state, strides, sides, reach(terrain), front, edges):
        return None
    _undo_shrinkage(values, strides, sides, terrain.sigma / terrain.unit, front, edges)
    pixels, distances, fenced = _advance(values, state, strides, front, edges)
    return None if fenced else (pixels, distances)


@kernel
def _undo_shrinkage(
    values: np.ndarray,
    strides: Triple,
    sides: tuple[float, float, float],
    sigma: float,
    front: np.ndarray,
    edges: np.ndarray,
) -> None:
    """Smoothing moves an edge inwards by σ²κ / 2. Move all edges back by the mean of that: each κ alone is noisy."""
    inverse = (np.float32(1 / sides[0]), np.float32(1 / sides[1]), np.float32(1 / sides[2]))
    curved = 2 if strides[0] else 1
    total, weights = 0.0, 0.0
    for i in range(0, len(front), len(front) // _BEND_SAMPLES + 1):
        for channel in range(len(values)):
            bend = curvature_at(values[channel], strides, inverse, front[i])[0] * np.sign(edges[i, COLOUR + channel])
            weight = (edges[i, CONTRAST] * edges[i, COLOUR + channel]) ** 2
            total += weight * bend / max(1 + bend * edges[i, DEPTH] / curved, 0.5)  # as it is in the edge's middle
            weights += weight
    shift = min(max(sigma * total / weights, -1.0), 1.0) * sigma / 2 if weights > 0 else 0.0
    for i in range(len(front)):
        edges[i, LEVEL] += shift * edges[i, SLOPE]


@inlined
def _along(values: np.ndarray, edges: np.ndarray, i: int, p: int) -> float:
    """The intensity at `p` along the colour direction of edge `i`, which rises outwards."""
    total = edges[np.uint64(i), COLOUR] * values[0, np.uint64(p)]
    for channel in range(1, len(values)):
        total += edges[np.uint64(i), COLOUR + channel] * values[channel, np.uint64(p)]
    return total


@kernel
def describe_edges(
    values: np.ndarray,
    state: np.ndarray,
    strides: Triple,
    sides: tuple[float, float, float],
    reach: float,
    front: np.ndarray,
    edges: np.ndarray,
) -> bool:
    """Fill a row of `edges` for each pixel of `front`. False if an edge runs into a fence.

    An edge is read along the grid axis nearest to its normal: a slant stretches it, but leaves its middle
    intensity alone, and no value has to be interpolated. LEVEL is that intensity, weighted by the slope; SLOPE is the
    peak gradient; DEPTH counts the pixels up to the middle; CONTRAST is the whole rise.
    """
    middle = int(reach) + 4
    profile = np.empty(2 * middle + 1, np.float32)
    clear = True
    for i in range(len(front)):
        p = front[i]
        step, side, steepest = 0, 1.0, 0.0
        for axis in range(3):
            s = strides[axis]
            rise = 0.0
            for channel in range(len(values)):
                rise += (values[channel, np.uint64(p + s)] - values[channel, np.uint64(p - s)]) ** 2
            behind, ahead = state[np.uint64(p - s)] >= SWEPT, state[np.uint64(p + s)] >= SWEPT
            if (behind | ahead) & (rise > steepest):
                step, side, steepest = s if behind else -s, sides[axis], rise
        if (
            steepest == 0 or (state[np.uint64(p)] | state[np.uint64(p + step)]) & GRADE == 0
        ):  # no edge here: the front stays
            for column in range(edges.shape[1]):
                edges[i, column] = 0
            continue
        steepest = math.sqrt(steepest)
        for channel in range(len(values)):
            change = values[channel, np.uint64(p + step)] - values[channel, np.uint64(p - step)]
            edges[i, COLOUR + channel] = change / steepest

        limit = int(reach / side) + 2
        profile[middle] = _along(values, edges, i, p)
        peak, first, last = np.float32(0), 0, 0
        for direction in (1, -1):
            k, previous = 0, profile[middle]
            while abs(k) < limit:
                q = p + (k + direction) * step
                if FENCE <= state[np.uint64(q)] <= WALL:
                    clear &= state[np.uint64(q)] == WALL
                    break
                value = _along(values, edges, i, q)
                slope = (value - previous) * np.float32(direction)
                if slope <= np.float32(_EDGE_END) * peak:
                    break
                k += direction
                profile[np.uint64(middle + k)], previous, peak = value, value, max(peak, slope)
            first, last = min(first, k), max(last, k)

        weights, weighted = np.float32(0), np.float32(0)
        for k in range(middle + first, middle + last):
            low, high = profile[np.uint64(k)], profile[np.uint64(k + 1)]
            weight = max(high - low - np.float32(_EDGE_END) * peak, np.float32(0))
            weights += weight
            weighted += weight * (low + high)
        level = weighted / (2 * weights) if weights > 0 else profile[middle]
        depth = 0
        while depth < last and profile[np.uint64(middle + depth)] < level:
            depth += 1
        slant = min(2 * math.sqrt(squared_gradient(values, strides, sides, p)) / steepest, _MAX_SLANT)
        edges[i, LEVEL], edges[i, SLOPE], edges[i, DEPTH] = level, peak * slant, depth
        edges[i, CONTRAST] = profile[middle + last] - profile[middle + first]
    return clear


@inlined
def _distance(values: np.ndarray, edges: np.ndarray, i: int, p: int) -> float:
    return (_along(values, edges, i, p) - edges[np.uint64(i), LEVEL]) / edges[np.uint64(i), SLOPE]


@subkernel
def _longer(array: np.ndarray, used: int, size: int) -> np.ndarray:
    longer = np.empty(size, array.dtype)
    for i in range(used):
        longer[i] = array[i]
    return longer


@kernel
def _advance(
    values: np.ndarray, state: np.ndarray, strides: Triple, front: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Breadth first, so that each pixel is judged by the nearest edge of the front."""
    room = 12 * len(front) + 8
    pixels, owners, distances = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
    count = 0
    for i in range(len(front)):
        pixels[count], owners[count] = front[i], i
        count += edges[i, SLOPE] > 0
    start, layer, fenced = 0, 0, False
    while start < count:
        stop = count
        if stop + 6 * (stop - start) >= len(pixels):
            room = 2 * stop + 6 * (stop - start)
            pixels, owners = _longer(pixels, stop, room), _longer(owners, stop, room)
            distances = _longer(distances, start, room)
        for j in range(start, stop):
            p, i = pixels[np.uint64(j)], owners[np.uint64(j)]
            distance = _distance(values, edges, i, p)
            distances[np.uint64(j)] = distance
            if state[np.uint64(p)] >= SWEPT:
                continue
            # Around a corner the way is longer than straight ahead; beyond that, the edge says nothing.
            passes = distance < 0 and layer <= 1.5 * edges[np.uint64(i), DEPTH] + 1
            if passes:
                state[np.uint64(p)] |= SWEPT
            # A pixel that is passed hands on to those ahead; one that is not, to those behind that have no distance.
            wanted = 0 if passes else SWEPT
            for axis in range(0 if strides[0] else 1, 3):
                for q in (p - strides[axis], p + strides[axis]):
                    there = state[np.uint64(q)]
                    taken = there & (SWEPT | LISTED) == wanted
                    pixels[np.uint64(count)], owners[np.uint64(count)] = q, i
                    state[np.uint64(q)] = there | (LISTED if taken else 0)
                    count += taken
                    fenced |= there == FENCE
        start, layer = stop, layer + 1
    return pixels[:count], distances[:count], fenced

"""A sparse-field level-set solver (after Whitaker) that moves only the pixels on the front.

A pixel is active while |φ| ≤ ½. Its neighbours hold φ ± 1, so φ measures distance along the grid, whatever the
spacing. Mixed derivatives use the two diagonal neighbours along the front, so no second layer is needed.
"""

import math
from typing import cast

import numpy as np

from rimline.compiled import inlined, kernel, subkernel
from rimline.levelset.differences import HALF, ONE, TINY, ZERO, curvature_at, derivatives, larger
from rimline.levelset.flood import Flood
from rimline.levelset.speed import Speed
from rimline.levelset.states import GRADE, SWEPT, WALL
from rimline.levelset.terrain import Terrain, Triple

_IDLE = cast(float, np.float32(0.5001))  # the least |φ| of a pixel that is not active
_FAR = 1.5
# A pixel with a smaller g is at rest and leaves the list. The paper's γ = 1 + 2e-5 falls under it.
AT_REST = 1e-4
# The most pixel updates in one call, so that Ctrl-C and cancelling take effect within about 50 ms.
_UPDATES_PER_CALL = 2**20


class SparseField:
    """The front that starts around the ranges `seeds`. It uses up `state`."""

    def __init__(self, terrain: Terrain, state: np.ndarray, seeds: np.ndarray, speed: Speed) -> None:
        self.terrain, self.state, self.speed = terrain, state, speed
        start = Flood(terrain, state, seeds)
        start.rise(-1)
        self.active, self.count = np.resize(start.stopped_at, 8 * len(start.stopped_at)), len(start.stopped_at)
        self.phi = np.empty(len(state), np.float32)
        self.inverse = tuple(np.float32(bool(s) / side) for s, side in zip(terrain.strides, terrain.sides, strict=True))
        _begin(self.phi, state, terrain.strides, self.active[: self.count])
        # A binary stop lets a pixel cross its whole range in a step; a smooth one has to be met half way.
        squares = float(sum(x * x for x in self.inverse))
        rate = math.sqrt(squares) * (abs(speed.push) + speed.doublet) + 2 * speed.curvature * squares
        self.time_step = (0.5 if len(speed.stopping) else 1.0) / (rate * max(1.0, -speed.on_edge))
        self.steps, self.time = 0, 0.0

    @property
    def at_rest(self) -> bool:
        return self.count == 0

    def advance(self, duration: float, max_steps: int) -> int:
        """Go on for about `duration`. Returns how many pixels the front reached for the first time."""
        if 8 * self.count > len(self.active):
            self.active = np.resize(self.active, 16 * self.count)
        wanted = min(math.ceil(duration / self.time_step), _UPDATES_PER_CALL // max(self.count, 1) + 1, max_steps)
        speed = self.speed
        numbers = tuple(map(np.float32, (speed.push, speed.curvature, speed.on_edge, speed.doublet, self.time_step)))
        steps, self.count, reached = _advance(
            self.phi,
            self.state,
            speed.stopping,
            self.terrain.strides,
            self.inverse,
            numbers,
            self.active,
            self.count,
            wanted,
        )
        self.steps += steps
        self.time += steps * self.time_step
        return reached

    def distances(self) -> tuple[np.ndarray, np.ndarray]:
        """The pixels near the front, and their signed distances from it in finest sides."""
        pixels = np.flatnonzero((self.phi <= 1) & (self.phi >= -1))
        return pixels, _distances(self.phi, self.terrain.strides, self.inverse, pixels)


@inlined
def _slope(phi: np.ndarray, strides: Triple, inverse: tuple, p: int, outward: float) -> float:
    """|∇φ| from the side that a front moving outward (1) or inward (−1) comes from."""
    here, total, steepest = phi[np.uint64(p)], ZERO, ZERO
    for axis in range(3):
        s = strides[axis]
        drop = larger((here - phi[np.uint64(p - s)]) * outward, larger((here - phi[np.uint64(p + s)]) * outward, ZERO))
        total += (drop * inverse[axis]) ** 2
        steepest = larger(drop, steepest)
    # φ rises by 1 along the nearest axis. Where two fronts meet it does not, and they would creep for ever.
    return np.sqrt(total) / steepest if steepest > np.float32(1e-3) else larger(inverse[1], inverse[2])


@inlined
def _follow(phi: np.ndarray, strides: Triple, q: int) -> None:
    """Put an idle pixel one step behind its neighbour nearest to the front."""
    sign = ONE if phi[np.uint64(q)] > 0 else -ONE
    nearest = -ONE
    for s in strides:
        if s:
            nearest = larger(-sign * phi[np.uint64(q - s)], larger(-sign * phi[np.uint64(q + s)], nearest))
    phi[np.uint64(q)] = sign * larger(ONE - nearest, _IDLE)


@subkernel
def _refresh(phi: np.ndarray, strides: Triple, active: np.ndarray, count: int) -> None:
    """Update the idle neighbours of the active pixels. They are listed first, to spare an unpredictable branch."""
    idle, listed = np.empty(6 * count + 1, np.int64), 0
    for i in range(count):
        for s in strides:
            if s:
                for q in (active[i] - s, active[i] + s):
                    idle[np.uint64(listed)] = q
                    listed += abs(phi[np.uint64(q)]) > HALF
    for i in range(listed):
        _follow(phi, strides, idle[i])


@kernel
def _begin(phi: np.ndarray, state: np.ndarray, strides: Triple, active: np.ndarray) -> None:
    for p in range(len(phi)):
        phi[p] = np.nan if state[p] == WALL else (-_FAR if state[p] >= SWEPT else _FAR)
    for p in active:
        phi[p] = HALF
    _refresh(phi, strides, active, len(active))


@kernel
def _advance(
    phi: np.ndarray,
    state: np.ndarray,
    stopping: np.ndarray,
    strides: Triple,
    inverse: tuple,
    numbers: tuple,
    active: np.ndarray,
    count: int,
    steps: int,
) -> tuple[int, int, int]:
    """Take up to `steps` steps, fewer if `active` may overflow. The SWEPT bit marks pixels that were ever active."""
    push, curvature, on_edge, doublet, time_step = numbers
    binary = len(stopping) == 0
    moved, leavers = np.empty(len(active) // 7 + 1, np.float32), np.empty(len(active) // 7 + 1, np.int64)
    reached = 0
    for step in range(steps):
        if count == 0 or 7 * count >= len(active):
            return step, count, reached
        moving = 0
        for i in range(count):
            p = active[i]
            g = (on_edge if state[np.uint64(p)] & GRADE else ONE) if binary else stopping[np.uint64(p)]
            if abs(g) < AT_REST and doublet == 0:
                continue
            bend, nz, ny, nx = curvature_at(phi, strides, inverse, p)
            speed = g * (push - curvature * bend)
            if doublet != 0:
                speed -= doublet * nz * derivatives(stopping, p, strides[0], inverse[0])[0]
                speed -= doublet * ny * derivatives(stopping, p, strides[1], inverse[1])[0]
                speed -= doublet * nx * derivatives(stopping, p, strides[2], inverse[2])[0]
            change = time_step * speed * _slope(phi, strides, inverse, p, ONE if speed > 0 else -ONE)
            active[np.uint64(moving)] = p
            moved[np.uint64(moving)] = phi[np.uint64(p)] + larger(-larger(change, -ONE), -ONE)
            moving += 1
        count = leaving = 0
        for i in range(moving):
            p, stays = active[i], abs(moved[i]) <= HALF
            phi[np.uint64(p)] = moved[i]
            active[np.uint64(count)] = leavers[np.uint64(leaving)] = p
            count += stays
            leaving += not stays
        for i in range(leaving):
            p = leavers[i]
            here = phi[np.uint64(p)]
            if abs(here) <= HALF:  # a neighbour that left the other way has called it back
                continue
            ahead = ONE if here < 0 else -ONE
            for s in strides:
                if s:
                    for q in (p - s, p + s):
                        there, flags = phi[np.uint64(q)] * ahead, state[np.uint64(q)]
                        wakes = there > HALF
                        # The front may be past `q` already, unless that is an edge pixel.
                        least = TINY if binary & (flags & GRADE != 0) else -HALF
                        woken = larger(here * ahead + ONE, least)
                        phi[np.uint64(q)] = (woken if woken < there else there) * ahead
                        state[np.uint64(q)] = flags | (SWEPT if wakes else 0)
                        active[np.uint64(count)] = q
                        count += wakes
                        reached += wakes & (flags < SWEPT)
        _refresh(phi, strides, active, count)
    return steps, count, reached


@kernel
def _distances(phi: np.ndarray, strides: Triple, inverse: tuple, pixels: np.ndarray) -> np.ndarray:
    distances = np.empty(len(pixels), np.float32)
    for i in range(len(pixels)):
        here = phi[pixels[i]]
        distances[i] = here / _slope(phi, strides, inverse, pixels[i], ONE if here > 0 else -ONE)
    return distances

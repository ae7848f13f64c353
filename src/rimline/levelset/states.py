"""One byte per pixel: how steep the image is there, and whether the front has passed."""

import math

import numpy as np

from rimline.compiled import inlined, kernel
from rimline.levelset.terrain import CHUNK, Terrain, Triple, radius

#: The low six bits grade the gradient, in four grades to the octave. Grade 0 lies below the base threshold.
GRADE = 63
TOP_GRADE = 61
#: The pixel is on a list: a front pixel waiting to be passed, or one that has its sub-pixel value.
LISTED = 64
#: The front has passed the pixel.
SWEPT = 128
#: Beyond the frame, or ignored. As it counts as listed and steeper than any grade, most loops need no test for it.
WALL = LISTED | 63
#: Near a side of the window beyond which the image goes on: a front that gets here needs a larger window.
FENCE = LISTED | 62

# Eight states are tested at once, as the bytes of a word.
ONES = np.uint64(0x0101010101010101)
HIGH_BITS = np.uint64(0x8080808080808080)


def grade_threshold(grade: int) -> float:
    """The multiple of the base threshold that the pixels up to `grade` stay below."""
    return math.sqrt(2 ** (grade // 2) * (1 + grade % 2 / 2))


def grade_pixels(terrain: Terrain, base: float, image_shape: tuple[int, ...]) -> np.ndarray:
    """The states of a terrain before any front moves; `base` is a gradient in its own units."""
    state = np.empty((terrain.values.shape[1] + 15) // 8 * 8, np.uint8)
    _grade(terrain.values, terrain.shape, terrain.strides, terrain.sides, 0.5 / base, state)
    for axis, (part, n) in enumerate(zip(terrain.window, image_shape, strict=True)):
        if part.start > 0 or part.stop < n:
            lines = terrain.inner(state).swapaxes(0, axis)
            depth = radius(terrain.sigma, terrain.sides[axis - terrain.ndim] * terrain.unit) + 1
            lines[: depth * (part.start > 0)] = FENCE
            lines[max(len(lines) - depth * (part.stop < n), 0) :] = FENCE
    if terrain.walls is not None:
        inner = terrain.inner(state)
        inner[terrain.walls & (inner != FENCE)] = WALL
    return state


@kernel
def _grade(
    values: np.ndarray,
    shape: Triple,
    strides: Triple,
    sides: tuple[float, float, float],
    gain: float,
    state: np.ndarray,
) -> None:
    (nz, ny, nx), (sz, sy, _) = shape, strides
    gz, gy, gx = np.float32(gain / sides[0]), np.float32(gain / sides[1]), np.float32(gain / sides[2])
    first = sz + sy + 1
    end = first + (nz - 1) * sz + (ny - 1) * sy + nx
    squares = np.empty(CHUNK, np.float32)
    bits = squares.view(np.int32)
    for start in range(first, end, CHUNK):
        n = min(CHUNK, end - start)
        for i in range(n):
            squares[i] = 0
        for channel in range(len(values)):
            v = values[channel]
            for i in range(n):
                p = start + i
                dz = gz * (v[np.uint64(p + sz)] - v[np.uint64(p - sz)])
                dy = gy * (v[np.uint64(p + sy)] - v[np.uint64(p - sy)])
                dx = gx * (v[np.uint64(p + 1)] - v[np.uint64(p - 1)])
                squares[i] += dz * dz + dy * dy + dx * dx
        for i in range(n):
            # A float's exponent and first mantissa bit are its logarithm; those of 1.0 read 254.
            state[np.uint64(start + i)] = min(max(np.int32((bits[i] >> 22) - 253), np.int32(0)), np.int32(TOP_GRADE))
    walled = 0
    for z in range(nz):
        for y in range(ny):
            row = first + z * sz + y * sy
            for p in range(walled, row):
                state[np.uint64(p)] = WALL
            walled = row + nx
    for p in range(walled, len(state)):
        state[np.uint64(p)] = WALL


@inlined
def skip(words: np.ndarray, p: int, stop: int, swept: bool) -> int:
    """The first pixel from `p` whose being swept differs from `swept`, or `stop`."""
    flip = HIGH_BITS if swept else np.uint64(0)
    word = p >> 3
    differing = ((words[np.uint64(word)] ^ flip) & HIGH_BITS) >> np.uint64(8 * (p & 7)) << np.uint64(8 * (p & 7))
    while differing == 0 and 8 * word + 8 < stop:
        word += 1
        differing = (words[np.uint64(word)] ^ flip) & HIGH_BITS
    return min(8 * word + bytes_before(differing), stop)


@inlined
def bytes_before(flags: np.uint64) -> int:
    """How many bytes of a little-endian word come before the first with its high bit set; 8 if there is none."""
    below = ((flags - np.uint64(1)) & ~flags & HIGH_BITS) >> np.uint64(7)
    return np.int64((below * ONES) >> np.uint64(56))  # type: ignore[return-value]

"""The smoothed image that a front moves over, in one flat layout for 2D and 3D."""

import functools
import math
from typing import NamedTuple

import numpy as np

from rimline.compiled import inlined, kernel, subkernel
from rimline.scene import Scene

Window = tuple[slice, ...]
Triple = tuple[int, int, int]

# The Gaussian is cut off at this many sigmas, which leaves out 0.3% of it.
_TRUNCATE = 3.0
# Even with no smoothing a neighbour has this weight, so that an ignored pixel can borrow its value.
_LEAST_WEIGHT = 1e-6
# Sums of squares in this range leave float32 room for squared gradients; other images are rescaled first.
_SAFE_ENERGY = (1e-16, 1e24)
# No gradient of such values comes near this, or near its reciprocal.
_EXTREME = 1e30
# Pixels filtered at a time, so that the work stays in the first-level cache.
CHUNK = 2048
# Pixels converted at a time on the careful path, which bounds its temporaries.
_SLAB = 2**22


class Terrain(NamedTuple):
    """A window of the image, smoothed.

    `values` is (channels, n) float32, and a pixel's index in it is `strides · (position + 1)`, so that a rim of one
    pixel surrounds the window. A 2D image has one plane and a plane stride of 0: that axis then adds nothing to any
    difference, and the same kernels serve both ranks. `sides` are the pixel's sides in units of the finest, `unit`.
    A difference of `values` times `scale` is a difference of intensities. `walls` flags ignored pixels, or is None.
    """

    values: np.ndarray
    shape: Triple
    strides: Triple
    sides: tuple[float, float, float]
    unit: float
    scale: float
    sigma: float
    window: Window
    walls: np.ndarray | None

    @property
    def ndim(self) -> int:
        return len(self.window)

    def inner(self, flat: np.ndarray) -> np.ndarray:
        """A view of the window's own pixels in an array with this layout."""
        steps = [stride * flat.itemsize for stride in self.strides[-self.ndim :]]
        return np.ndarray(self.shape[-self.ndim :], flat.dtype, flat.data, sum(steps), steps)

    def steepness(self, threshold: float) -> float:
        """A threshold in intensity per unit length as `values` per finest side, kept within reach of float32."""
        return min(max(threshold / self.scale * self.unit, 1 / _EXTREME), _EXTREME)

    def locate(self, pixel: list[int]) -> int:
        """The flat index of a pixel of the image."""
        return sum(
            (x - w.start + 1) * s for x, w, s in zip(pixel, self.window, self.strides[-self.ndim :], strict=True)
        )


def radius(sigma: float, side: float) -> int:
    """How many pixels of a given side the filter reaches."""
    return max(math.ceil(_TRUNCATE * sigma / side - 0.5), 1)


def smooth(scene: Scene, window: Window, sigma: float) -> Terrain:
    """G_σ ∗ I in `window`, mirrored at its sides. Ignored pixels have no weight."""
    shape, padded, strides, sides, inner, weights = _layout(
        tuple(w.stop - w.start for w in window), scene.grid.spacing, sigma
    )
    values = np.empty((scene.channels, math.prod(padded)), np.float32)
    block = values.reshape(-1, *padded[-len(window) :])[(slice(None), *inner)]
    scale, known = 1.0, None
    if scene.valid is not None or not _load_plain(scene.raw(window), block, values, shape, padded):
        scale, ignored = _load_carefully(scene, window, block)
        if ignored is not None:
            known = np.empty((1, values.shape[1]), np.float32)
            np.logical_not(ignored, out=known.reshape(padded[-len(window) :])[inner])
            _mirror(known, shape, padded, False)
            _blur(known, strides, *weights)
        _mirror(values, shape, padded, False)
    _blur(values, strides, *weights)
    terrain = Terrain(values, shape, strides, sides, min(scene.grid.spacing), scale, sigma, window, None)
    if known is None or ignored is None:
        return terrain
    values /= np.maximum(known, _LEAST_WEIGHT**4, out=known)
    del known
    walls = dilated(~dilated(~ignored))  # dead pixels and lines are bridged; areas three pixels thick are not
    return terrain._replace(walls=walls if walls.any() else None)


def dilated(mask: np.ndarray) -> np.ndarray:
    """`mask`, grown in place by a pixel along each axis in turn."""
    for axis in range(mask.ndim):
        lines = mask.swapaxes(0, axis)
        lines[1:] |= lines[:-1].copy()
        lines[:-1] |= lines[1:].copy()
    return mask


@functools.lru_cache(maxsize=64)
def _layout(size: tuple[int, ...], spacing: tuple[float, ...], sigma: float) -> tuple:
    weights = []
    for n, side in zip(size, spacing, strict=True):
        offsets = np.arange(min(radius(sigma, side), n) + 1)
        half = np.maximum(np.exp(-0.5 * (offsets / max(sigma / side, _LEAST_WEIGHT)) ** 2), _LEAST_WEIGHT)
        weights.append((half / (2 * half.sum() - half[0])).astype(np.float32))
    absent = 3 - len(size)
    inner = tuple(slice(len(half), len(half) + n) for half, n in zip(weights, size, strict=True))
    padded = (1,) * absent + tuple(side.start + side.stop for side in inner)
    strides = (0 if absent else padded[1] * padded[2], padded[2], 1)
    sides = (1.0,) * absent + tuple(side / min(spacing) for side in spacing)
    return (1,) * absent + size, padded, strides, sides, inner, weights[:absent] + weights


def _load_plain(raw: np.ndarray, block: np.ndarray, values: np.ndarray, shape: Triple, padded: Triple) -> bool:
    """Copy `raw` into `block`, centre it and fill the margins. False if the values need more care than that."""
    # A volume stored with its first axis fastest (NIfTI) is turned slice by slice, within the cache.
    parts = [np.s_[:, y] for y in range(raw.shape[1])] if raw.ndim == 4 and raw.strides[0] < raw.strides[2] else [...]
    for channel in range(len(block)):
        source, target = raw[..., channel], block[channel]
        if raw.dtype.itemsize <= (4 if raw.dtype.kind == "f" else 2):  # exact in float32
            for part in parts:
                target[part] = source[part]
            continue
        typical = sorted(float(source.flat[source.size * quarter // 4]) for quarter in (1, 2, 3))[1]
        with np.errstate(all="ignore"):
            for part in parts:
                np.subtract(source[part], typical, out=target[part], dtype=np.float64, casting="unsafe")
    return _SAFE_ENERGY[0] < _mirror(values, shape, padded, True) < _SAFE_ENERGY[1]


def _load_carefully(scene: Scene, window: Window, block: np.ndarray) -> tuple[float, np.ndarray | None]:
    """Fill `block` with normalised values, 0 where ignored. Returns their scale and the ignored pixels, if any."""
    ignored = np.empty(block.shape[1:], bool)
    thickness = max(_SLAB * len(ignored) // ignored.size, 1)
    slabs = []
    for top in range(0, len(ignored), thickness):
        rows = slice(top, min(top + thickness, len(ignored)))
        pixels = scene.pixels((slice(window[0].start + rows.start, window[0].start + rows.stop), *window[1:]))
        missing = np.isnan(pixels.values[..., 0], out=ignored[rows])
        pixels.values[missing] = 0
        block[:, rows] = np.moveaxis(pixels.values, -1, 0)
        if not missing.all():
            varies = [block[channel, rows].any() for channel in range(len(block))]
            slabs.append((rows, pixels.offset / 2, pixels.scale * varies))  # halves have finite differences
    if not slabs:
        return 1.0, ignored
    centre = slabs[len(slabs) // 2][1]
    scale = float(max(max(spread.max(), np.abs(offset - centre).max()) for _, offset, spread in slabs)) or 1.0
    for rows, offset, spread in slabs:
        for channel, slab in enumerate(block[:, rows]):
            slab *= float(spread[channel] / scale)
            np.add(slab, float((offset - centre)[channel] / scale * 2), out=slab, where=~ignored[rows])
    return scale, ignored if ignored.any() else None


@subkernel
def _reflected(i: int, margin: int, n: int) -> int:
    """The padded index whose value index `i` takes, for a margin of at most n + 1."""
    i -= margin
    return margin + min(max(-1 - i if i < 0 else (2 * n - 1 - i if i >= n else i), 0), n - 1)


@kernel
def _mirror(values: np.ndarray, shape: Triple, padded: Triple, centre: bool) -> float:
    """Fill the margins by reflection; with `centre`, first subtract a typical value. Returns the sum of squares."""
    (nz, ny, nx), (pz, py, px) = shape, padded
    mz, my, mx = (pz - nz) // 2, (py - ny) // 2, (px - nx) // 2
    energy = np.float64(0)
    for channel in range(len(values)):
        v = values[channel]
        first = (mz * py + my) * px + mx
        a, b = v[first], v[first + (nz // 2 * py + ny // 2) * px + nx // 2]
        c = v[first + ((nz - 1) * py + ny - 1) * px + nx - 1]
        typical = max(min(a, b), min(max(a, b), c)) if centre else np.float32(0)
        for z in range(mz, mz + nz):
            for y in range(my, my + ny):
                row = (z * py + y) * px
                for x in range(mx):
                    left = min(x, nx - 1)
                    v[np.uint64(row + mx - 1 - x)] = v[np.uint64(row + mx + left)]
                    v[np.uint64(row + mx + nx + x)] = v[np.uint64(row + mx + nx - 1 - left)]
            rows = v[(z * py + my) * px : (z * py + my + ny) * px]
            squares = np.float32(0)
            for i in range(len(rows)):
                rows[i] -= typical
                squares += rows[i] * rows[i]
            energy += squares
            for y in range(py):
                _copy(v, (z * py + _reflected(y, my, ny)) * px, (z * py + y) * px, px)
        for z in range(pz):
            _copy(v, _reflected(z, mz, nz) * py * px, z * py * px, py * px)
    return float(energy)


@inlined
def _copy(v: np.ndarray, source: int, target: int, n: int) -> None:
    if source != target:
        for i in range(n):
            v[np.uint64(target + i)] = v[np.uint64(source + i)]


@kernel
def _blur(values: np.ndarray, strides: Triple, wz: np.ndarray, wy: np.ndarray, wx: np.ndarray) -> None:
    """Filter in place. Each pass moves the image back by its radius, so it never overwrites what it has yet to read."""
    total = np.empty(CHUNK, np.float32)
    for channel in range(len(values)):
        v = values[channel]
        size = len(v)
        for axis in range(3):
            stride, weights = strides[axis], wz if axis == 0 else (wy if axis == 1 else wx)
            reach = (len(weights) - 1) * stride
            size -= 2 * reach
            for start in range(0, size if stride else 0, CHUNK):
                n = min(CHUNK, size - start)
                _filter(v, start + reach, stride, weights, total, n)
                for i in range(n):
                    v[np.uint64(start + i)] = total[i]


@subkernel
def _filter(v: np.ndarray, centre: int, stride: int, weights: np.ndarray, total: np.ndarray, n: int) -> None:
    """Four pairs of taps a pass: with fewer, loading and storing the total takes most of the time."""
    last, zero = len(weights) - 1, np.float32(0)
    middle = weights[0]
    for i in range(n):
        total[i] = middle * v[np.uint64(centre + i)]
    for k in range(1, last + 1, 4):
        a, b, c, d = k * stride, min(k + 1, last) * stride, min(k + 2, last) * stride, min(k + 3, last) * stride
        wa, wb = weights[k], weights[k + 1] if k + 1 <= last else zero
        wc, wd = weights[k + 2] if k + 2 <= last else zero, weights[k + 3] if k + 3 <= last else zero
        a0, a1, b0, b1 = v[centre - a :], v[centre + a :], v[centre - b :], v[centre + b :]
        c0, c1, d0, d1 = v[centre - c :], v[centre + c :], v[centre - d :], v[centre + d :]
        for i in range(n):
            total[i] += wa * (a0[i] + a1[i]) + wb * (b0[i] + b1[i]) + wc * (c0[i] + c1[i]) + wd * (d0[i] + d1[i])


@inlined
def squared_gradient(values: np.ndarray, strides: Triple, sides: tuple[float, float, float], p: int) -> float:
    """|∇I|² at one pixel, summed over the channels, per finest side."""
    total = 0.0
    for channel in range(len(values)):
        for axis in range(3):
            s = strides[axis]
            total += ((values[channel, np.uint64(p + s)] - values[channel, np.uint64(p - s)]) / sides[axis]) ** 2
    return total / 4


def gradient_magnitude(terrain: Terrain) -> np.ndarray:
    """|∇G_σ ∗ I| in the terrain's layout and units."""
    magnitude = np.zeros(terrain.values.shape[1], np.float32)
    _magnitudes(terrain.values, terrain.strides, terrain.sides, magnitude)
    return magnitude


@kernel
def _magnitudes(values: np.ndarray, strides: Triple, sides: tuple[float, float, float], out: np.ndarray) -> None:
    first = strides[0] + strides[1] + 1
    for p in range(first, len(out) - first):
        out[p] = math.sqrt(squared_gradient(values, strides, sides, p))

"""The door of every solver: check what the caller gave, and hand out pixels in one form."""

import math
import operator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rimline.image import PIXELS, UNNAMED_UNIT, Grid, Image, checked_spacing

#: More channels than this are almost surely a spatial or time axis in the wrong place.
MAX_CHANNELS = 16
# Enough values to place the centre and the spread, few enough to cost nothing.
_LEVEL_SAMPLES = 509
# Outliers are clipped this many spreads from the centre, so that their squares stay finite in float32.
_MAX_DEVIATION = 2.0**40
_LEAST_FLOAT32 = 2.0**-126


class Pixels(NamedTuple):
    """Intensities as kernels see them: the true value is `values * scale + offset`.

    `values` is a fresh, C-ordered float32 array with channels last, NaN in every channel of an ignored pixel.
    `offset` and `scale` have one entry per channel; scales are powers of two, so that integers stay exact.
    """

    values: np.ndarray
    offset: np.ndarray
    scale: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    """A checked input. `data` is the caller's array, unread: spatial axes first, then a channel axis if it has one."""

    data: Any
    grid: Grid
    valid: Any = None

    @property
    def channels(self) -> int:
        return int(self.data.shape[-1]) if self.data.ndim > len(self.grid.shape) else 1

    def raw(self, window: tuple[slice, ...] = ()) -> np.ndarray:
        """The caller's values in `window`, with channels last. Nothing else of a lazy array is read."""
        block = np.asarray(self.data[window] if window else self.data)
        return block if block.ndim > len(self.grid.shape) else block[..., None]

    def pixels(self, window: tuple[slice, ...] = ()) -> Pixels:
        """The normalised values in `window`, by default the whole image."""
        return normalise(self.raw(window), None if self.valid is None else np.asarray(self.valid[window or ...], bool))


def as_scene(image: Any, ndim: int, *, spacing: Any = None, valid: Any = None) -> Scene:
    """Check an `Image` or an array that should have `ndim` spatial axes."""
    known = image if isinstance(image, Image) else None
    data = _as_array(image) if known is None else _spatial_data(known, ndim)
    if np.dtype(data.dtype).kind not in "buif":
        raise TypeError(f"image has dtype {data.dtype}; pass real numbers, such as the magnitude of complex data")
    if data.ndim not in (ndim, ndim + 1):
        raise ValueError(f"image has shape {data.shape}; expected {ndim} spatial axes, then at most a channel axis")
    if 0 in data.shape:
        raise ValueError(f"image has shape {data.shape}, so it holds no pixels; check how it was cropped")
    if data.ndim > ndim and data.shape[-1] > MAX_CHANNELS:
        raise ValueError(
            f"image has shape {data.shape}, which would be {ndim}D with {data.shape[-1]} channels (the limit is "
            f"{MAX_CHANNELS}); channels go in the last axis, and of a volume or a sequence pass one slice"
        )
    shape = tuple(int(n) for n in data.shape[:ndim])
    if isinstance(data, np.ma.MaskedArray):
        unmasked = ~np.ma.getmaskarray(data).reshape(*shape, -1).any(axis=-1)
        data, valid = data.data, unmasked if valid is None else unmasked & as_mask(valid, shape, "valid")
    if valid is not None:
        valid = _as_array(valid)
        _check_shape(valid, shape, "valid")
    return Scene(data, _grid(shape, spacing, known), valid)


def as_points(points: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """One point or a list of them as an (n, ndim) float array. Each must lie in the image; None gives no rows."""
    ndim = len(shape)
    order = "(row, col)" if ndim == 2 else f"{ndim} array indices"
    try:
        array = np.array(() if points is None else points, dtype=float, ndmin=2, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name}={points!r} is not a point or a list of points; points are {order}") from None
    if array.size == 0:
        return np.empty((0, ndim))
    if array.ndim != 2 or array.shape[1] != ndim:
        raise ValueError(f"{name}={points!r} needs {ndim} coordinates per point; points are {order}")
    for point in array.tolist():
        if not all(-0.5 <= x <= n - 0.5 for x, n in zip(point, shape, strict=True)):
            where, size = ", ".join(f"{x:g}" for x in point), "×".join(map(str, shape))
            raise ValueError(f"{name}=({where}) lies outside the {size} image; points are {order}")
    return array


def as_mask(mask: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    """`mask` as a boolean array of the image's spatial shape."""
    array = np.asarray(mask)
    _check_shape(array, shape, name)
    return array.astype(bool, copy=False)


def as_count(value: Any, name: str, least: int, most: float = math.inf) -> int:
    """`value` as a whole number from `least` to `most`."""
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name}={value!r} must be a whole number") from None
    if not least <= count <= most:
        limits = f"from {least} to {most}" if most < math.inf else f"at least {least}"
        raise ValueError(f"{name}={count} must be {limits}")
    return count


def check_choice(value: Any, choices: Any, name: str) -> None:
    """Refuse a `value` that is not among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name}={value!r} is unknown; choose from {', '.join(map(repr, choices))}")


def normalise(block: np.ndarray, valid: np.ndarray | None = None) -> Pixels:
    """Centre and scale each channel (the last axis) of `block`, and turn ignored pixels into NaN."""
    channels = block.shape[-1]
    values = np.empty(block.shape, np.float32)
    offset, scale = np.zeros(channels), np.ones(channels)
    if block.dtype.kind != "f" and block.dtype.itemsize <= 2:  # exact in float32 as they are
        values[...] = block
    else:
        for c in range(channels):
            offset[c], scale[c] = _level(block[..., c], valid)
            narrow = block.dtype.kind == "f" and block.dtype.itemsize <= 4 and scale[c] > _LEAST_FLOAT32
            exact = np.float32 if narrow else np.float64
            with np.errstate(over="ignore", invalid="ignore"):
                # Scaling first keeps the difference of two extreme values finite.
                scaled = np.divide(block[..., c], scale[c].astype(exact), dtype=exact)
                np.subtract(scaled, exact(offset[c] / scale[c]), out=values[..., c], casting="unsafe")
        if not (values.min() > -_MAX_DEVIATION and values.max() < _MAX_DEVIATION):
            np.clip(values, -_MAX_DEVIATION, _MAX_DEVIATION, out=values)
            values[~np.isfinite(block).all(axis=-1)] = np.nan
    if valid is not None:
        values[~valid] = np.nan
    return Pixels(values, offset, scale)


def _level(channel: np.ndarray, valid: np.ndarray | None) -> tuple[float, float]:
    """A typical value of the channel, and a power of two near its spread."""
    for stride in (channel.size // _LEVEL_SAMPLES | 1, 1):
        sample = channel.flat[::stride]
        keep = np.isfinite(sample) if valid is None else np.isfinite(sample) & valid.flat[::stride]
        sample = np.sort(sample[keep])
        n = len(sample)
        for trim in (n // 8, 0) if n else ():
            half_spread = float(sample[n - 1 - trim]) / 2 - float(sample[trim]) / 2
            if half_spread > 0:
                return float(sample[n // 2]), math.ldexp(1.0, math.frexp(half_spread)[1] - 1)
    return float(sample[0]) if len(sample) else 0.0, 1.0


def _as_array(value: Any) -> Any:
    """NumPy, Zarr and Dask arrays pass through unread; anything else becomes a NumPy array."""
    lazy = hasattr(value, "chunks") and not hasattr(value, "dims")
    return value if isinstance(value, np.ndarray) or lazy else np.asarray(value)


def _check_shape(mask: Any, shape: tuple[int, ...], name: str) -> None:
    if tuple(mask.shape) != shape:
        raise ValueError(f"{name} has shape {tuple(mask.shape)}; it must match the image's spatial shape {shape}")


def _spatial_data(image: Image, ndim: int) -> Any:
    image.require(ndim)
    return np.moveaxis(image.data, image.axes.index("channel"), -1) if "channel" in image.axes[:-1] else image.data


def _grid(shape: tuple[int, ...], spacing: Any, known: Image | None) -> Grid:
    ndim = len(shape)
    unit, affine, source = (known.unit, known.affine, known.source) if known else (PIXELS, None, None)
    if spacing is None:
        return Grid(shape, known.spacing if known and known.spacing else (1.0,) * ndim, unit, affine, source)
    return Grid(shape, checked_spacing(spacing, ndim), UNNAMED_UNIT if unit == PIXELS else unit, affine, source)

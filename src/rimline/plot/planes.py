"""The part of an image that a picture shows, as shades for a screen. Nothing outside it is read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rimline.image import Grid, Image
from rimline.scene import Scene, as_scene

#: Rows and columns, each with a step.
Window = tuple[slice, slice]

#: Of an image with more pixels than this, only the object's surroundings are shown.
MAX_WHOLE = 4096**2
# More pixels along a side than a panel has on a screen are skipped.
_PANEL_PIXELS = 1200
# The margin on each side of an object as a share of its size, and the least half-width of a window in pixels.
_MARGIN, _LEAST_HALF = 0.3, 12
# This share of the values at each end saturates, so that a hot pixel does not darken the rest.
_SATURATED = 0.002
_LEVEL_SAMPLES = 4096
_IGNORED_COLOUR = (40, 50, 90)


@dataclass(frozen=True)
class Plane:
    """An image, or the plane at `index` on the axis `across` of a volume. `scene` is None if its pixels are unknown."""

    grid: Grid
    scene: Scene | None
    across: int | None = None
    index: int = 0

    @classmethod
    def of(cls, result: Any, image: Any = None) -> "Plane":
        """The image of a result; of a volume, the middle slice."""
        grid = result.grid
        scene = result.scene if image is None else as_scene(image, len(grid.shape))
        if scene and scene.grid.shape != grid.shape:
            raise ValueError(f"image has the shape {scene.grid.shape}, but the result was found on {grid.shape}")
        if len(grid.shape) < 3:
            return cls(grid, scene)
        return cls(grid, scene, grid.slice_axis, grid.shape[grid.slice_axis] // 2)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._kept(self.grid.shape)

    @property
    def spacing(self) -> tuple[float, ...]:
        return self._kept(self.grid.spacing)

    @property
    def names(self) -> tuple[str, ...]:
        """What the vertical and the horizontal axis are called."""
        return self._kept(self._all_names)

    @property
    def place(self) -> str:
        """Where the plane lies in its volume."""
        return "" if self.across is None else f"{self._all_names[self.across]} {self.index}"

    @property
    def is_huge(self) -> bool:
        return math.prod(self.shape) > MAX_WHOLE

    def whole(self, most: int = _PANEL_PIXELS) -> Window:
        return _window(np.zeros(2), np.array(self.shape), most)

    def around(self, points: Iterable[Any], most: int = _PANEL_PIXELS) -> Window:
        """A window, square in space where the image allows, that holds some arrays of points with a margin."""
        every = np.concatenate([np.empty((0, 2)), *(np.reshape(some, (-1, 2)) for some in points if some is not None)])
        shape, spacing = np.array(self.shape), np.array(self.spacing)
        if not len(every):
            if not self.is_huge:
                return self.whole(most)
            every = shape[None] / 2
        low, high = every.min(axis=0), every.max(axis=0)
        half = max(((high - low) * spacing).max() * (0.5 + _MARGIN), _LEAST_HALF * spacing.min())
        size = np.minimum(np.ceil(2 * half / spacing) + 1, shape)
        return _window(np.clip(np.rint((low + high + 1 - size) / 2), 0, shape - size), size, most)

    def widest(self, points: Iterable[Any]) -> Window:
        """The whole plane, or of a huge one the surroundings of `points`."""
        return self.around(points) if self.is_huge else self.whole()

    def cut(self, array: Any, window: Window) -> np.ndarray:
        """The window of an array that lies on the grid."""
        return np.asarray(array[self._index(window)])

    def shades(self, window: Window, levels: np.ndarray | None = None) -> np.ndarray | None:
        """The window as bytes, (rows, cols) or (rows, cols, 3), stretched between `levels` or else its own."""
        if self.scene is None:
            return None
        values, ignored = self._values(self.scene, window)
        low, high = _levels(values, ignored) if levels is None else levels
        with np.errstate(all="ignore"):  # halves keep the difference of extreme values finite
            shares = (values / 2 - low / 2) / np.where(high > low, high / 2 - low / 2, np.inf)
        shares[ignored] = 0
        shades = (np.clip(shares + (high <= low) / 2, 0, 1) * 255).round().astype(np.uint8)
        source = self.grid.source or self.scene.grid.source
        shades = 255 - shades if source and source.inverted else shades
        if shades.shape[-1] == 1 and not ignored.any():
            return shades[..., 0]
        colours = shades[..., {1: [0, 0, 0], 2: [0, 1, 0], 3: [0, 1, 2]}[shades.shape[-1]]]
        colours[ignored] = _IGNORED_COLOUR
        return np.ascontiguousarray(colours)

    def levels(self, window: Window) -> np.ndarray | None:
        """The values (2, channels) that `shades` would show as black and as white."""
        return None if self.scene is None else _levels(*self._values(self.scene, window))

    def _values(self, scene: Scene, window: Window) -> tuple[np.ndarray, np.ndarray]:
        values = self.cut(scene.data, window)
        values = values[..., None] if values.ndim == 2 else values[..., :3]
        ignored = ~np.isfinite(values).all(axis=-1)
        return values, ignored if scene.valid is None else ignored | ~self.cut(scene.valid, window).astype(bool)

    def _index(self, window: Window) -> tuple[Any, ...]:
        return window if self.across is None else (*window[: self.across], self.index, *window[self.across :])

    def _kept(self, values: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(value for axis, value in enumerate(values) if axis != self.across)

    @property
    def _all_names(self) -> tuple[str, ...]:
        source, ndim = self.grid.source, len(self.grid.shape)
        names = "ijk" if source and source.order == "F" else ("slice", "row", "col")
        is_known = source and len(source.kept) == ndim and (source.order == "F" or len(source.sizes("space")) == 3)
        return tuple(names[axis] for axis in (source.kept if source and is_known else range(3 - ndim, 3)))


def frame_plane(track: Any, index: int, image: Any = None) -> Plane:
    """The plane of one of a track's outlines; `image` holds all frames."""
    if image is not None:
        image = (image.sequence().data if isinstance(image, Image) else image)[index]
    return Plane.of(track[index], image)


def edges_of(window: Window) -> tuple[float, float, float, float]:
    """The left, right, bottom and top of the pixels that a window shows, in array indices."""
    (top, bottom), (left, right) = (
        (side.start - side.step / 2, range(side.start, side.stop, side.step)[-1] + side.step / 2) for side in window
    )
    return left, right, bottom, top


def rings_of(mask: np.ndarray, window: Window) -> list[np.ndarray]:
    """The boundaries of a mask that was cut to `window`, in the indices of the whole plane."""
    from skimage.measure import find_contours

    start, step = ([getattr(side, name) for side in window] for name in ("start", "step"))
    return [(ring[:-1] - 1) * step + start for ring in find_contours(np.pad(mask, 1), 0.5)]


def fullest(mask: np.ndarray, across: int) -> int:
    """The index of the plane that holds most of a volume's mask; the middle one if it is empty."""
    counts = np.count_nonzero(mask, axis=tuple({0, 1, 2} - {across}))
    return int(counts.argmax()) if counts.any() else len(counts) // 2


def _window(start: np.ndarray, size: np.ndarray, most: int) -> Window:
    rows, cols = (slice(int(at), int(at + n), math.ceil(n / most)) for at, n in zip(start, size, strict=True))
    return rows, cols


def _levels(values: np.ndarray, ignored: np.ndarray) -> np.ndarray:
    usable = values[~ignored]
    if not len(usable):
        return np.zeros((2, values.shape[-1]))
    sample = np.sort(usable[:: len(usable) // _LEVEL_SAMPLES | 1].astype(float), axis=0)
    trim = int(_SATURATED * len(sample))
    levels = sample[[trim, -1 - trim]]
    levels = np.where(levels[0] < levels[1], levels, [usable.min(axis=0), usable.max(axis=0)])
    if values.dtype == np.uint8 and values.shape[-1] == 3:  # a photograph keeps its hues
        levels[0], levels[1] = levels[0].min(), levels[1].max()
    return levels

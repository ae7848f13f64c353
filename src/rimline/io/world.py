"""Put a result back where its image lies: in the source file's volume, and in the world."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rimline.image import PIXELS, Grid, Image

#: Turns RAS+ into the LPS+ of DICOM and ITK, and back.
FLIP_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def affine_of(grid: Grid) -> np.ndarray:
    """The grid's affine. With none, the one that ITK assumes: columns along x, rows along y and slices along z."""
    if grid.affine is not None:
        return grid.affine
    ndim = len(grid.shape)
    affine = np.eye(4)
    affine[:ndim, :ndim] = np.diag(grid.spacing)[::-1]
    return FLIP_LPS @ affine


def unit_normal(across: Sequence[float], down: Sequence[float]) -> tuple[float, ...] | None:
    """The direction in which slices rise, from those along a row and down a column; None if they span no plane."""
    (a, b, c), (d, e, f) = across, down
    normal = b * f - c * e, c * d - a * f, a * e - b * d
    length = math.hypot(*normal)
    return tuple(x / length for x in normal) if length > 0 else None


def image_on(grid: Grid, data: np.ndarray, *, time: bool = False, frame_interval: float | None = None) -> Image:
    """`data` with the geometry of `grid`. One more axis than the grid has holds channels, or else `time`."""
    axes = ("time",) * time + ("space",) * len(grid.shape) + ("channel",) * (data.ndim - time > len(grid.shape))
    spacing = None if grid.unit == PIXELS else grid.spacing
    return Image(data, axes, spacing, grid.unit, grid.affine, grid.source, frame_interval)  # type: ignore[arg-type]


def volume_around(plane: Grid) -> tuple[Grid, int] | None:
    """The grid of the file's volume that a plane was cut from, with the slices first, and the plane's slice."""
    source = plane.source
    if source is None or len(plane.shape) != 2 or len(source.sizes("space")) != 3:
        return None
    sizes, across = source.sizes("space"), 3 - sum(source.kept)
    if tuple(sizes[i] for i in source.kept) != plane.shape:
        return None
    index, affine = source.selection.get("slice", 0), plane.affine
    if affine is not None:
        affine = affine[:, [2, 0, 1, 3]]
        affine[:, 3] -= index * affine[:, 0]
    known = source.spacing[across] if source.spacing and len(source.spacing) == 3 else 1.0
    depth = known if affine is None else float(np.linalg.norm(affine[:3, 0]))
    selection = {word: at for word, at in source.selection.items() if word not in ("slice", "axis")}
    whole = replace(source, kept=(across, *source.kept), selection=selection)
    return Grid((sizes[across], *plane.shape), (depth, *plane.spacing), plane.unit, affine, whole), index


def in_source(image: Image, fill: int = 0) -> Image:
    """A mask or labels in the whole volume of the source file, with the axes that `read` finds there."""
    data, grid, first = image.data, image.grid, image.axes.index("space")
    if around := volume_around(grid):
        grid, index = around
        data = np.zeros((*data.shape[:first], grid.shape[0], *data.shape[first:]), data.dtype)
        if fill:
            data.fill(fill)
        data[(slice(None),) * first + (index,)] = image.data
    if grid.source and len(grid.source.kept) == 3:
        data, grid = _reordered(data, grid, np.argsort(grid.source.kept).tolist(), first)
    return image_on(grid, data, time=bool(first), frame_interval=image.frame_interval)


def stored_as(image: Image, order: str) -> tuple[np.ndarray, np.ndarray]:
    """The data and its affine for a file that stores its last ("C") or its first ("F") index fastest.

    An image with a place in the world gets the extent and the voxel order of its source file, since ITK-based tools
    lay a mask over an image only if their grids are the same. Any other keeps its axes.
    """
    if image.affine is None:
        return image.data, affine_of(image.grid)
    image = in_source(image, fill=-1 if image.data.dtype.kind == "i" else 0)
    data, grid, first = image.data, image.grid, image.axes.index("space")
    if grid.source and grid.source.order != order:
        data, grid = _reordered(data, grid, list(range(len(grid.shape)))[::-1], first)
    affine = affine_of(grid)
    if len(grid.shape) == 3 or not affine[2, [0, 1, 3]].any():
        return data, affine
    # ITK keeps a plane's place in three dimensions only if the file has three.
    if order == "F":
        return np.expand_dims(data, first + 2), affine
    return np.expand_dims(data, first), affine[:, [2, 0, 1, 3]]


def _reordered(data: np.ndarray, grid: Grid, order: list[int], first: int) -> tuple[np.ndarray, Grid]:
    """The spatial axes, which start at axis `first` of `data`, in another `order`."""
    ndim = len(order)
    data = data.transpose(*range(first), *(first + i for i in order), *range(first + ndim, data.ndim))
    affine = None if grid.affine is None else grid.affine[:, [*order, *range(ndim, 4)]]
    source = grid.source
    if source and source.kept:
        source = replace(source, kept=tuple(source.kept[i] for i in order))
    shape, spacing = tuple(grid.shape[i] for i in order), tuple(grid.spacing[i] for i in order)
    return data, Grid(shape, spacing, grid.unit, affine, source)

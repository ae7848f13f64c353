"""Starts, masks and point lists, from a mask image, a table, ImageJ's ROIs, GeoJSON or rimline's JSON."""

import os
from importlib import import_module
from pathlib import Path

import numpy as np

from rimline.image import Grid
from rimline.io import forms, stored
from rimline.io.guards import FileError, check_readable, explained
from rimline.io.masks import read_mask_image
from rimline.io.reading import suffix_of
from rimline.io.shapes import Shape

_TABLES = (".csv", ".tsv", ".txt", ".xls")  # ImageJ gives its tab-separated tables the last


def read_points(path: str | os.PathLike[str], grid: Grid | None = None) -> np.ndarray:
    """The points in a file as (n, ndim) array indices: one contour, one line, or clicks. A mask gives its boundary."""
    path = Path(path)
    found = _contents(path, grid)
    if isinstance(found, np.ndarray):
        return _boundary(path, found)
    rings = [ring for shape in found for ring in shape.rings()]
    if len(rings) > 1 and any(shape.closed for shape in found):
        raise FileError(f"{path} holds {len(rings)} contours, but a list of points is one; save one by itself")
    return np.concatenate(rings)


def read_start(path: str | os.PathLike[str], grid: Grid | None = None) -> np.ndarray:
    """A boolean mask or an (n, 2) polygon to start from. Several contours become a mask on the image's `grid`."""
    path = Path(path)
    found = _contents(path, grid)
    if isinstance(found, np.ndarray):
        return found
    rings = [ring for shape in found for ring in shape.rings()]
    return rings[0] if len(rings) == 1 and (grid is None or len(grid.shape) == 2) else _filled(path, found, grid)


def read_mask(path: str | os.PathLike[str], grid: Grid | None = None) -> np.ndarray:
    """A boolean mask that fits the image's `grid`: the non-zero pixels of an image, or the inside of contours."""
    path = Path(path)
    found = _contents(path, grid)
    return found if isinstance(found, np.ndarray) else _filled(path, found, grid)


def _contents(path: Path, grid: Grid | None) -> np.ndarray | list[Shape]:
    """A mask, or the shapes that lie in the grid's plane."""
    check_readable(path)
    with explained(path, "cannot be read as contours or points"):
        shapes = _shapes(path, grid)
    if shapes is None:
        return read_mask_image(path, grid)
    if not all(np.isfinite(ring).all() for shape in shapes for ring in shape.rings()):
        raise FileError(f"{path} holds coordinates that are not finite")
    shapes = [shape for shape in shapes if any(len(ring) for ring in shape.rings())]
    if not shapes:
        raise FileError(f"{path} holds no contours or points")
    return shapes if grid and len(grid.shape) == 3 else _in_plane(path, shapes, grid)


def _shapes(path: Path, grid: Grid | None) -> list[Shape] | None:
    suffix = suffix_of(path)
    if suffix in _TABLES:
        return import_module("rimline.io.points").read(path, grid)
    if suffix in (".roi", ".zip"):
        return import_module("rimline.io.imagej").read(path)
    if suffix in (".json", ".geojson"):
        document = stored.read_document(path)
        if stored.is_ours(document):
            return forms.shapes_of(stored.from_document(path, document))
        return import_module("rimline.io.geojson").shapes_in(document)
    if suffix == ".npy":
        array = import_module("rimline.io.npy").read_array(path)
        if array.shape[1:] == (len(grid.shape) if grid else 2,) and array.dtype != bool:
            return [Shape(((array.astype(float),),), closed=False)]
    return None


def _in_plane(path: Path, shapes: list[Shape], grid: Grid | None) -> list[Shape]:
    """Of shapes on several planes, those on the image's. Shapes that share a plane serve on any."""
    if len({(shape.slice, shape.frame) for shape in shapes}) == 1:
        return shapes
    chosen = grid.source.selection if grid and grid.source else {}
    words = [word for word in ("slice", "frame") if word in chosen]
    here = [shape for shape in shapes if all(getattr(shape, word) in (None, chosen[word]) for word in words)]
    if not words or not here:
        raise FileError(f"{path} holds contours on several slices or frames; choose one of them that has a contour")
    return here


def _filled(path: Path, shapes: list[Shape], grid: Grid | None) -> np.ndarray:
    from rimline.splines.scanline import fill_polygon

    if grid is None:
        raise FileError(f"{path} holds contours, which make a mask only on an image; pass the image's grid")
    mask = np.zeros(grid.shape, bool)
    for shape in shapes:
        plane = mask
        if mask.ndim == 3:
            if shape.slice not in range(grid.shape[grid.slice_axis]):
                raise FileError(f"{path} holds a contour that is on none of the volume's slices; use a mask image")
            plane = np.moveaxis(mask, grid.slice_axis, 0)[shape.slice]
        points = np.concatenate(list(shape.rings()))
        window, corner = forms.window_around((points.min(axis=0), points.max(axis=0)), plane.shape)
        inside = np.zeros(plane[window].shape, bool)
        for ring in shape.rings():
            if len(ring) < 3:
                raise FileError(f"{path} holds a contour of {len(ring)} points; an area needs at least 3")
            fill_polygon(np.subtract(ring, corner, dtype=float, order="C"), filled := np.zeros_like(inside))
            inside ^= filled
        plane[window] |= inside
    return mask


def _boundary(path: Path, mask: np.ndarray) -> np.ndarray:
    from skimage.measure import find_contours

    if mask.ndim != 2 or not mask.any():
        raise FileError(f"{path} has no boundary to follow; it must be one plane with some pixels that are not zero")
    return max(find_contours(np.pad(mask, 1), 0.5, fully_connected="high"), key=len)[:-1] - 1

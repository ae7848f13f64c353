"""Reduce every kind of result to the few forms that formats take: labels, shapes and a mesh.

Results are told apart by their members, so that saving one kind loads no solver of another.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rimline.image import Grid, Image
from rimline.io.shapes import DECIMALS, Polygon, Shape, as_valid
from rimline.io.world import image_on, volume_around

# A polygon strays from its curve by at most this many pixels, and by at most that share of the curve's size.
_TOLERANCE = 0.005
_RELATIVE_TOLERANCE = 1e-4


class Part(NamedTuple):
    """One result among several: object `number` (from 1) on one `slice` and `frame`, where there are such."""

    result: Any
    number: int
    slice: int | None
    frame: int | None
    grid: Grid | None


def is_track(result: Any) -> bool:
    return hasattr(result, "outlines")


def is_classes(result: Any) -> bool:
    return hasattr(result, "probabilities")


def is_front(result: Any) -> bool:
    return hasattr(type(result), "phi")  # asking the instance would compute it


def is_several(result: Any) -> bool:
    return isinstance(result, list | tuple) or is_track(result)


def grid_of(result: Any) -> Grid | None:
    """The grid of a result, or of the first in a list."""
    first = result[0] if isinstance(result, list | tuple) and result else result
    return getattr(first, "grid", None)


def parts_of(result: Any) -> Iterator[Part]:
    for number, one in enumerate(result if isinstance(result, list | tuple) else [result], start=1):
        grid = grid_of(one)
        if not is_track(one):
            yield _part(one, number, grid)
            continue
        assert grid is not None
        for i, outline in enumerate(one.outlines):
            if len(grid.shape) == 3:
                yield _part(outline, number, _plane(grid, 0, i), slice=i)
            else:
                yield _part(outline, number, grid, frame=i)


def labels_of(result: Any) -> Image:
    """A boolean mask of one object, the numbers of several, or the labels of classes."""
    grid = grid_of(result)
    if grid is None:
        raise ValueError("there is no image to make a mask on; use .csv, .svg, .geojson, .roi or .json")
    if not is_several(result):
        return image_on(grid, result.labels if is_classes(result) else result.mask)
    parts = list(parts_of(result))
    if any(is_classes(part.result) for part in parts):
        raise ValueError("classes cannot share a label image with other results; save each by itself")
    grid, frames, by_slice = _common_grid(result, parts)
    dtype = bool if is_track(result) else np.min_scalar_type(len(result))
    labels = np.zeros((frames, *grid.shape) if frames else grid.shape, dtype)
    for part in reversed(parts):  # where objects overlap, the earlier one wins
        plane = labels[(part.frame,) * bool(frames) + (part.slice,) * by_slice]
        window, mask = _patch(part.result, plane.shape)
        plane[window][mask] = part.number
    return image_on(grid, labels, time=bool(frames), frame_interval=getattr(result, "frame_interval", None))


def probabilities_of(result: Any) -> Image:
    if not is_classes(result):
        raise ValueError("only the result of classify has probabilities")
    return image_on(result.grid, result.probabilities)


def shapes_of(result: Any) -> list[Shape]:
    """The contours of each object in each plane where it has any."""
    shapes = [shape for part in parts_of(result) for shape in _shapes(part)]
    return [shape for shape in map(_rounded, shapes) if shape.polygons]


def mesh_of(result: Any) -> tuple[Grid, np.ndarray, np.ndarray]:
    """The grid, the vertices in its indices, and the faces."""
    grid = grid_of(result)
    if grid is None or len(grid.shape) != 3 or is_classes(result) or isinstance(result, list | tuple):
        raise ValueError("a mesh needs one object in a volume, from evolve or from track through slices")
    if is_track(result):
        from rimline.levelset.shapes import closed_mesh

        mesh = closed_mesh(*_closed(_levels(labels_of(result).data)))
    else:
        mesh = result.mesh
    return grid, mesh.vertices, mesh.faces


def _part(result: Any, number: int, grid: Grid | None, **position: int) -> Part:
    chosen = {**(grid.source.selection if grid and grid.source else {}), **position}
    return Part(result, number, chosen.get("slice"), chosen.get("frame"), grid)


def _plane(grid: Grid, axis: int, index: int) -> Grid:
    return image_on(grid, np.broadcast_to(False, grid.shape)).select(slice=index, axis=axis).grid


def _common_grid(result: Any, parts: list[Part]) -> tuple[Grid, int, bool]:
    """The grid that holds all parts, its number of frames (0 if it has none), and whether parts are its slices."""
    grid = grid_of(result)
    assert grid is not None
    if len({part.grid and (part.grid.shape, part.grid.source and part.grid.source.kept) for part in parts}) > 1:
        raise ValueError("the results lie on different grids, so one label image cannot hold them")
    frames = 0
    if len({part.frame for part in parts}) > 1 or (is_track(result) and len(grid.shape) == 2):
        frames = max([*(grid.source.sizes("time") if grid.source else ()), *((part.frame or 0) + 1 for part in parts)])
    if len({part.slice for part in parts}) > 1 and (around := volume_around(grid)):
        grid = around[0]
    return grid, frames, len(grid.shape) == 3 and parts[0].slice is not None


def _patch(result: Any, shape: tuple[int, ...]) -> tuple[Any, np.ndarray]:
    """A window and the result's mask in it. A thousand cells must not each cost a whole image."""
    if is_front(result):
        return ..., result.mask
    if result.curve is None:
        return (slice(0), slice(0)), np.zeros((0, 0), bool)
    window, corner = window_around(result.curve.bounds, shape)
    return window, result.curve.transformed(shift=-corner).mask(tuple(side.stop - side.start for side in window))


def window_around(bounds: Any, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], np.ndarray]:
    """The pixels of a plane that lie within the two corners `bounds`, and the index of the first."""
    low, high = np.clip(np.floor(bounds).reshape(2, 2) + np.array([[0], [1]]), 0, shape).astype(int)
    return tuple(map(slice, low, high)), low


def _shapes(part: Part) -> Iterator[Shape]:
    result, grid = part.result, part.grid
    base = Shape((), True, part.number, part.slice, part.frame, grid)
    if hasattr(result, "curve") or hasattr(result, "control_points"):
        if (curve := getattr(result, "curve", result)) is not None:
            size = float(np.ptp(curve.control_points, axis=0).max()) or 1.0
            ring = curve.polygon(min(_TOLERANCE, _RELATIVE_TOLERANCE * size))
            yield base._replace(polygons=((ring,),), closed=curve.closed)
    elif grid is None or len(grid.shape) < 2:
        raise ValueError("a signal has no contours; use .csv, .npy or .json")
    elif is_classes(result):
        for label in range(result.classes):
            yield from _traced(base._replace(number=label, kind="class"), _levels(result.labels == label))
    elif len(grid.shape) == 2:
        yield base._replace(polygons=tuple(tuple(c.points for c in polygon) for polygon in result.polygons))
    else:
        yield from _traced(base, result.phi)


def _traced(base: Shape, phi: np.ndarray) -> Iterator[Shape]:
    """The zero level of `phi`, slice by slice if it is a volume."""
    from rimline.levelset.shapes import nested_contours

    assert base.grid is not None
    axis = base.grid.slice_axis
    for index, plane in enumerate(np.moveaxis(phi, axis, 0)) if phi.ndim == 3 else [(0, phi)]:
        if plane.min() >= 0:
            continue
        polygons: list[Polygon] = []
        for contour in nested_contours(*_closed(plane)):
            polygons.append((*polygons.pop(), contour.points) if contour.is_hole else (contour.points,))
        shape = base._replace(polygons=tuple(polygons))
        yield shape._replace(slice=index, grid=_plane(base.grid, axis, index)) if phi.ndim == 3 else shape


def _levels(mask: np.ndarray) -> np.ndarray:
    return 1 - 2 * mask.view(np.int8)


def _closed(phi: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The part of `phi` around its negative values, in a positive rim; and the index of its first value."""
    from rimline.levelset.shapes import box_around, closed_off

    box, origin = box_around(phi < 0)
    return closed_off(phi[box], origin)


def _rounded(shape: Shape) -> Shape:
    """A shape in an image as it will be written: rounded, and still simple."""
    if shape.grid is None or not shape.closed or not shape.polygons:
        return shape
    polygons = tuple(tuple(ring.round(DECIMALS) for ring in polygon) for polygon in shape.polygons)
    return shape._replace(polygons=as_valid(polygons))

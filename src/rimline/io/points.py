"""Tables of points: contours out, and contours or clicks in."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rimline.image import Grid
from rimline.io.guards import FileError
from rimline.io.shapes import Shape
from rimline.io.tables import Table, read_table, write_table

# The headers of each convention, in array order; a 2D table has the last two. napari and scikit-image number theirs.
_HEADERS = (("slice", "row", "col"), ("slice", "row", "column"), ("slice", "r", "c"), ("z", "y", "x"))
_NUMBERED = (("i", "j", "k"), ("axis_0", "axis_1", "axis_2"), ("centroid_0", "centroid_1", "centroid_2"))
_GROUPS = ("object", "class", "slice", "frame")
_IN_PIXELS = re.compile(r"(_|_?[(\[])(px|pixels?)[)\]]?$")


def read(path: Path, grid: Grid | None) -> list[Shape]:
    table = read_table(path)
    if "ring" not in table.columns:
        return [Shape(((table.array(_coordinate_columns(table, grid)),),), closed=False)]
    points = table.array(_coordinate_columns(table, None))
    groups = [name for name in (*_GROUPS, "ring") if name in table.columns]
    rings: dict[tuple[float, ...], dict[float, list[int]]] = {}
    for index, (*key, ring) in enumerate(table.array(groups).tolist()):
        rings.setdefault(tuple(key), {}).setdefault(ring, []).append(index)
    shapes = []
    for number, (place, members) in enumerate(rings.items(), start=1):
        at = dict(zip(groups, map(int, place), strict=False))
        polygon = tuple(points[indices] for indices in members.values())
        shapes.append(Shape((polygon,), True, number, at.get("slice"), at.get("frame")))
    return shapes


def write(shapes: list[Shape], path: Path) -> None:
    """Write `row,col`; where there are several rings, columns in front say which each point belongs to."""
    several = sum(1 for shape in shapes for _ in shape.rings()) > 1
    columns = []
    if several:
        columns = [word for word in ("slice", "frame") if any(getattr(shape, word) is not None for shape in shapes)]
        columns = [shapes[0].kind, *columns, "ring", "hole"]

    def rows() -> Iterator[dict[str, Any]]:
        for shape in shapes:
            holes = [i > 0 for polygon in shape.polygons for i in range(len(polygon))]
            for index, (ring, hole) in enumerate(zip(shape.rings(), holes, strict=True)):
                place = {shapes[0].kind: shape.number, "slice": shape.slice, "frame": shape.frame}
                place |= {"ring": index, "hole": int(hole)}
                yield from ({**place, "row": row, "col": col} for col, row in shape.to_xy(ring, 0.0).tolist())

    write_table(path, rows(), [*columns, "row", "col"])


def _coordinate_columns(table: Table, grid: Grid | None) -> list[str]:
    ndim = len(grid.shape) if grid else 2
    if not table.has_header and len(table.columns) == ndim:
        return list(table.columns)
    names = {_IN_PIXELS.sub("", column): column for column in table.columns}
    conventions = [header[-ndim:] for header in _HEADERS] + [header[:ndim] for header in _NUMBERED]
    conventions += [("centroid_row", "centroid_col")] * (ndim == 2)
    if ndim == 3 and grid and grid.slice_axis == 2:
        conventions = [("row", "col", "slice"), ("x", "y", "z"), *_NUMBERED]
    for convention in conventions:
        if set(convention) <= set(names):
            return [names[name] for name in convention]
    found = f"the columns {', '.join(table.columns)}" if table.has_header else f"{len(table.columns)} unnamed columns"
    wanted = "row,col or x,y" if ndim == 2 else "i,j,k or x,y,z"
    raise FileError(f"{table.path} has {found}; give the coordinates in pixels, under the headers {wanted}")

"""NRRD, with the slowest axis first: (slice, row, col)."""

import math
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from rimline.image import PIXELS, UNNAMED_UNIT, Axis, Image
from rimline.io import units
from rimline.io.guards import DEFLATE_RATIO, FileError, check_complete, check_size
from rimline.io.request import Header, Request, inflated, positive, raw_array
from rimline.io.world import FLIP_LPS, stored_as, unit_normal

# The signs that turn each space into RAS+. Any other is taken as ITK takes it, for LPS.
_SIGNS = {
    "ras": (1, 1, 1),
    "right-anterior-superior": (1, 1, 1),
    "las": (-1, 1, 1),
    "left-anterior-superior": (-1, 1, 1),
}
_SPATIAL_KINDS = ("domain", "space", "none", "???")
# Masks shrink a hundredfold even at the quickest level.
_GZIP_LEVEL = 1


def read(request: Request) -> Image:
    with request.path.open("rb") as file:
        fields = nrrd.read_header(file)
        header = _header(request.path, fields)
        return request.image(header, lambda index: _values(request.path, file, fields, header.shape)[index])


def write(image: Image, path: Path) -> None:
    data, affine = stored_as(image, "C")
    timed, coloured = "time" in image.axes, "channel" in image.axes
    ndim = data.ndim - timed - coloured
    lps = (FLIP_LPS @ affine)[:ndim] + 0.0
    none = [np.full(ndim, np.nan)]
    fields: dict[str, Any] = {"space": "left-posterior-superior"} if ndim == 3 else {"space dimension": 2}
    fields |= {
        "space directions": np.array(none * coloured + list(lps.T[:ndim][::-1]) + none * timed),
        "space origin": lps[:, 3],
        "space units": [units.in_ascii(image.unit)] * ndim,
        "kinds": ["vector"] * coloured + ["domain"] * ndim + ["list"] * timed,
    }
    data = data.view(np.uint8) if data.dtype == bool else data
    nrrd.write(str(path), data, fields, compression_level=_GZIP_LEVEL, index_order="C")


def _header(path: Path, fields: dict[str, Any]) -> Header:
    shape = tuple(fields["sizes"].tolist()[::-1])
    directions = list(fields.get("space directions", ()))[::-1]
    axes = _axes(fields.get("kinds", ["domain"] * len(shape))[::-1], directions)
    if max(axes.count("time"), axes.count("channel")) > 1 or "space" not in axes:
        raise FileError(f"{path} has the axes {axes}; the limit is three of space, one of time and one of channels")
    space = [i for i, axis in enumerate(axes) if axis == "space"]
    if directions:
        unit = units.length_unit(fields.get("space units", ["mm"])[0] or "mm")
        affine = None if unit == PIXELS else _affine([directions[i][:3] for i in space], fields)
        return Header(shape, axes, None, unit, affine)
    steps: Any = tuple(positive(abs(fields["spacings"][::-1][i])) for i in space) if "spacings" in fields else (None,)
    unit = units.length_unit(fields["units"][::-1][space[-1]]) if "units" in fields else UNNAMED_UNIT
    return Header(shape, axes, steps if all(steps) else None, unit)


def _axes(kinds: list[str], directions: list[Any]) -> tuple[Axis, ...]:
    spatial = [kind.lower() in _SPATIAL_KINDS for kind in kinds]
    if directions:
        spatial = [
            d is not None and math.isfinite(d[0]) and kind != "time" for d, kind in zip(directions, kinds, strict=True)
        ]
    axes: list[Axis] = []
    for i, (kind, is_spatial) in enumerate(zip(kinds, spatial, strict=True)):
        if is_spatial:
            axes.append("space" if sum(spatial[i:]) <= 3 else "time")
        else:
            axes.append("time" if kind == "time" or (i == 0 and kind in ("list", *_SPATIAL_KINDS)) else "channel")
    return tuple(axes)


def _affine(columns: list[np.ndarray], fields: dict[str, Any]) -> np.ndarray | None:
    if len(columns) < 2:
        return None
    affine = np.diag([0.0, 0.0, 0.0, 1.0])
    affine[: len(columns[0]), : len(columns)] = np.transpose(columns)
    if len(columns) == 2:
        affine[:3, 2] = unit_normal(*affine[:3, 1::-1].T.tolist()) or 0
    origin = fields.get("space origin", ())[:3]
    affine[: len(origin), 3] = origin
    name = fields.get("space", "").lower().removesuffix("-time").removesuffix("t")
    return np.diag([*_SIGNS.get(name, (-1, -1, 1)), 1]) @ affine


def _values(path: Path, file: BinaryIO, fields: dict[str, Any], shape: tuple[int, ...]) -> np.ndarray:
    dtype = nrrd.reader._determine_datatype(fields)
    detached = fields.get("data file", fields.get("datafile"))
    stored = path.parent / detached if detached else path
    offset, size = 0 if detached else file.tell(), math.prod(shape) * dtype.itemsize
    skips = any(fields.get(name) for name in ("line skip", "lineskip", "byte skip", "byteskip"))
    if fields["encoding"] == "raw" and not skips:
        return raw_array(stored, offset, shape, dtype)
    check_size(path, shape, dtype.itemsize)
    if fields["encoding"] in ("gzip", "gz"):
        check_complete(path, size, stored.stat().st_size * DEFLATE_RATIO)
        if not skips and (content := inflated(stored.read_bytes()[offset:], size)) is not None:
            return content.view(dtype).reshape(shape)
    return nrrd.read_data(fields, file, str(path), index_order="C")

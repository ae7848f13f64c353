"""TIFF: plain, ImageJ hyperstacks and OME."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from rimline.image import PIXELS, Axis, Image
from rimline.io import units
from rimline.io.bitmap import unsigned
from rimline.io.guards import DEFLATE_RATIO, FileError, check_complete, check_size, complaints
from rimline.io.request import ALL, Header, Index, Request, positive, raw_array

_AXES: dict[str, Axis] = {"X": "space", "Y": "space", "Z": "space", "T": "time", "C": "channel", "S": "channel"}
_PREVIEWS = ("Thumbnail", "Label", "Macro", "Overview")
# tifffile carries on after these, with pages left out or filled with zeros.
_DAMAGE = re.compile(r"invalid page offset|invalid offset|corrupted|missing data|failed to read|data offset tag", re.I)
# Pixels per unit are stored as a ratio of two 32-bit integers.
_MAX_RESOLUTION = 2**32 - 1
# Drawing programs stamp these dots per inch on every file; they say nothing of the specimen.
_PRINT_RESOLUTIONS = frozenset((1, 72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200))
_DOTS_PER_INCH = {tifffile.RESUNIT.INCH: 1.0, tifffile.RESUNIT.CENTIMETER: 2.54, tifffile.RESUNIT.MILLIMETER: 25.4}
# How tightly each common compression can pack at best.
_BEST_RATIOS = {
    tifffile.COMPRESSION.NONE: 1,
    tifffile.COMPRESSION.PACKBITS: 64,
    tifffile.COMPRESSION.LZW: 2048,
    tifffile.COMPRESSION.ADOBE_DEFLATE: DEFLATE_RATIO,
}
_MICROMETRES_PER_INCH = 25400
_STRAIGHT_LINE = 0  # ImageJ's code for a linear calibration of values, which is how it stores signed integers


def read(request: Request) -> Image:
    with complaints("tifffile") as logged, tifffile.TiffFile(request.path) as file:
        every = [s for s in file.series if not (s.keyframe.is_reduced or s.name in _PREVIEWS)] or file.series
        _check_whole(request.path, logged)
        if len(every) > 1 and all(s.kind == "shaped" and (s.shape, len(s)) == (every[0].shape, 1) for s in every):
            # A stack that was written page by page.
            pages = [series.keyframe for series in every]
            every = [tifffile.TiffPageSeries(pages, (len(pages), *pages[0].shape), pages[0].dtype, f"I{pages[0].axes}")]
        position = None
        if len(every) > 1 or request.series is not None:
            labels = [f"{s.name or s.axes} ({'×'.join(map(str, s.shape))})" for s in every]
            position = request.choose_series(labels, [[s.name] for s in every])
        series = every[position or 0]
        header = _header(file, series, position)
        image = request.image(*_with_values(request.path, file, series, header))
        _check_whole(request.path, logged)
        return image


def write(image: Image, path: Path) -> None:
    """Write an ImageJ hyperstack; masks are 255 inside, as ImageJ expects."""
    if len(image.shape) < 2:
        raise ValueError("a signal is no picture; use .csv, .npy or .json")
    data = unsigned(image.data)
    data = data.astype(np.float32, copy=False) if data.dtype.itemsize > 2 else data  # ImageJ has no wider integers
    space = "ZYX"[-len(image.shape) :]
    axes = "T" * ("time" in image.axes) + space
    if "channel" in image.axes:
        data, axes = np.moveaxis(data, -1, -3), f"{axes[:-2]}CYX"
    metadata: dict[str, Any] = {"axes": axes}
    resolution = None
    if image.spacing:
        resolution = 1 / image.spacing[-1], 1 / image.spacing[-2]
        if not all(1 / _MAX_RESOLUTION < value < _MAX_RESOLUTION for value in resolution):
            raise ValueError(f"TIFF cannot hold the spacing {image.spacing}; give it in another unit, or write .nrrd")
        metadata["unit"] = units.in_ascii(image.unit)
        metadata |= {"spacing": image.spacing[0]} if "Z" in space else {}
    if image.frame_interval:
        metadata["finterval"] = image.frame_interval
    tifffile.imwrite(path, data, imagej=True, resolution=resolution, metadata=metadata, photometric="minisblack")


def _check_whole(path: Path, logged: list[str]) -> None:
    for message in logged:
        if _DAMAGE.search(message):
            raise FileError(f"{path} is truncated or damaged: {' '.join(message.rpartition('> ')[2].split())}")


def _header(file: Any, series: Any, position: int | None) -> Header:
    named: list[Any] = [_AXES.get(letter) for letter in series.axes]
    free = [axis for axis, most in (("space", 3), ("time", 1), ("channel", 1)) if named.count(axis) < most]
    # Unnamed axes are slices first, then frames, from the innermost outwards.
    axes = tuple(axis or (free.pop(0) if free else None) for axis in reversed(named))[::-1]
    if None in axes or axes.count("channel") > 1:
        raise FileError(f"{file.filehandle.path} has the axes {series.axes}; split it into at most TZCYX")
    page = series.keyframe
    if series.kind == "ome":
        steps, unit, interval = _ome_scale(file.ome_metadata, position or 0)
    elif file.is_imagej:
        steps, unit, interval = _imagej_scale(file.imagej_metadata, page)
    else:
        steps, unit, interval = _plain_scale(page), units.MICROMETRES, None
    known = steps if steps[0] and axes.count("space") == 3 else steps[1:]
    spacing = known if all(known) and unit != PIXELS else None
    inverted = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE
    return Header(series.shape, axes, spacing, unit, frame_interval=interval, inverted=inverted, series=position)  # type: ignore[arg-type]


def _ome_scale(xml: str, position: int) -> tuple[tuple[Any, ...], str, float | None]:
    from xml.etree import ElementTree

    images = [image for image in ElementTree.fromstring(xml).findall("{*}Image") if image.get("Name") not in _PREVIEWS]
    pixels: Any = images[position].find("{*}Pixels")
    names = [units.length_unit(pixels.get(f"PhysicalSize{axis}Unit", units.MICROMETRES)) for axis in "ZYX"]
    steps = [positive(pixels.get(f"PhysicalSize{axis}")) for axis in "ZYX"]
    interval = units.seconds(positive(pixels.get("TimeIncrement")), pixels.get("TimeIncrementUnit", "s"))
    return _in_one_unit(steps, names), names[-1], interval


def _imagej_scale(metadata: dict[str, Any], page: Any) -> tuple[tuple[Any, ...], str, float | None]:
    names = [units.length_unit(str(metadata.get(f"{axis}unit", metadata.get("unit", "")))) for axis in "zyx"]
    across, down = (positive(value) for value in page.resolution)
    # ImageJ leaves the depth out when it is 1.
    steps = [positive(abs(metadata.get("spacing", 1.0))), down and 1 / down, across and 1 / across]
    interval = units.seconds(positive(metadata.get("finterval")), metadata.get("tunit", "sec"))
    return _in_one_unit(steps, names), names[-1], interval


def _plain_scale(page: Any) -> tuple[Any, ...]:
    across, down = (value * _DOTS_PER_INCH.get(page.resolutionunit, 0) for value in page.resolution)
    if min(across, down) <= 0 or page.resolution[0] == 1 or round(across) in _PRINT_RESOLUTIONS:
        return None, None, None
    return None, _MICROMETRES_PER_INCH / down, _MICROMETRES_PER_INCH / across


def _in_one_unit(steps: list[float | None], names: list[str]) -> tuple[float | None, ...]:
    ratios = [units.length_ratio(name, names[-1]) for name in names]
    return tuple(step and ratio and step * ratio for step, ratio in zip(steps, ratios, strict=True))


def _with_values(path: Path, file: Any, series: Any, header: Header) -> tuple[Header, Any]:
    """The header and the reader of what the stored values stand for: a palette's colours, or colours without alpha."""
    page = series.keyframe
    metadata = file.imagej_metadata or {}
    # ImageJ's palettes are only a way to show measured values.
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE and not file.is_imagej and "channel" not in header.axes:
        palette = (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)
        coloured = header._replace(shape=(*header.shape, 3), axes=(*header.axes, "channel"))
        return coloured, lambda index: palette[:, index[-1]][_stored(path, file, series, index[:-1])]
    if page.photometric == tifffile.PHOTOMETRIC.RGB and series.axes[-1] == "S" and page.extrasamples in ((1,), (2,)):
        opaque = header._replace(shape=(*header.shape[:-1], 3))
        return opaque, lambda index: _stored(path, file, series, (*index[:-1], ALL))[..., :3][..., index[-1]]
    if metadata.get("cf") == _STRAIGHT_LINE:
        return header, lambda index: _stored(path, file, series, index) * np.float32(metadata["c1"]) + metadata["c0"]
    return header, lambda index: _stored(path, file, series, index)


def _stored(path: Path, file: Any, series: Any, index: Index) -> np.ndarray:
    page = series.keyframe
    if series.dataoffset is not None and page.is_final and not series.is_multifile:
        return raw_array(path, series.dataoffset, series.shape, series.dtype.newbyteorder(file.byteorder))[index]
    outer = series.ndim - page.ndim
    wanted = np.arange(math.prod(series.shape[:outer])).reshape(series.shape[:outer])[index[:outer]]
    check_size(path, (*wanted.shape, *page.shape), series.dtype.itemsize)
    if all(page.databytecounts) and page.compression in _BEST_RATIOS:
        held = sum(page.databytecounts) * _BEST_RATIOS[page.compression]
        check_complete(path, page.imagelength * page.imagewidth * page.bitspersample // 8, held)
    last = series[len(series) - 1] or page
    ends = map(sum, zip(last.dataoffsets, last.databytecounts, strict=True))
    check_complete(path, max(ends), last.parent.filehandle.size)
    if wanted.size == len(series) or series.shape[outer:] != page.shape:
        return series.asarray()[index]
    pages = file.asarray(key=wanted.ravel().tolist(), series=series).reshape(*wanted.shape, *page.shape)
    return pages[(..., *index[outer:])]

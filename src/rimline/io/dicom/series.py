"""Arrange planes by time, position and echo, and work out their geometry. No spacing is ever invented."""

import math
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rimline.image import Axis
from rimline.io.dicom.calibration import calibration, frame_interval
from rimline.io.dicom.folder import planes_in
from rimline.io.dicom.planes import LONE_DEFER_BYTES, Plane, open_dataset, planes_of, value
from rimline.io.guards import FileError
from rimline.io.request import Header, Request, positive
from rimline.io.world import unit_normal

# Headers round their numbers: positions within this share of a pixel are the same, and so are cosines within that.
_SAME_POSITION = 0.05
_SAME_COSINE = 1e-3
# A slice may lie this share of a step from its place on the grid. A missing slice moves one by at least a quarter.
_STRAY = 0.1
# What tells apart the planes at one position, most telling first.
_ORDER = ("TemporalPositionIndex", "TemporalPositionIdentifier", "NominalCardiacTriggerDelayTime", "TriggerTime")
_CHANNEL = ("ReferencedSegmentNumber", "EffectiveEchoTime", "EchoTime")
_MOSAIC = "The image is a mosaic of slices, so it has no world coordinates."


class Series(NamedTuple):
    """`planes[frame][slice][channel]`, under a header with the axes (time, slice, row, col, channel)."""

    planes: list[list[list[Plane]]]
    header: Header


def open_series(request: Request) -> Series:
    path, position = request.path, None
    if path.is_dir():
        planes, position = planes_in(request)
        _check_alike(path, planes)
    else:
        planes = planes_of(path, open_dataset(path, LONE_DEFER_BYTES))
    first = planes[0]
    spacing, regions, notes = calibration(first)
    axes = _orientation(path, planes)
    if "MOSAIC" in value(first.dataset, "ImageType", ()):
        axes, notes = None, (*notes, _MOSAIC)
    affine = None
    depth: float | None
    if axes is not None:
        stacks, step, origin = _by_position(path, planes, axes[2])
        depth = _dot(step, axes[2])
        if spacing:
            down, across = (x * spacing[0] for x in axes[1]), (x * spacing[1] for x in axes[0])
            left, posterior, superior = zip(step, down, across, origin, strict=True)
            affine = np.array([[-x for x in left], [-x for x in posterior], superior, (0, 0, 0, 1)]) + 0.0
    else:
        stacks, depth = _unplaced(planes)
    arranged = _by_time(path, stacks)
    dataset = first.dataset
    photometric = value(dataset, "PhotometricInterpretation")
    samples = 3 if photometric == "PALETTE COLOR" else value(dataset, "SamplesPerPixel", 1)
    if samples > 1 and len(arranged[0][0]) > 1:
        raise FileError(f"{path} holds several colour images for each slice and frame; read one file")
    shape = len(arranged), len(stacks), dataset.Rows, dataset.Columns, samples * len(arranged[0][0])
    names: tuple[Axis, ...] = ("time", "space", "space", "space", "channel")
    interval = frame_interval([frame[0][0] for frame in arranged]) if len(arranged) > 1 else None
    spacing = (depth, *spacing) if spacing and depth else spacing
    inverted = photometric == "MONOCHROME1"
    return Series(
        arranged, Header(shape, names, spacing, "mm", affine, interval, regions, "C", inverted, notes, position)
    )


def position_of(plane: Plane, normal: tuple[float, ...]) -> tuple[float, ...]:
    """The centre of a plane's first pixel in LPS+. A dose grid gives its frames as offsets from the first."""
    corner = plane.numbers("ImagePositionPatient")
    offsets = plane.numbers("GridFrameOffsetVector") if plane.total > 1 else ()
    shift = offsets[plane.frame] - offsets[0] if offsets else 0.0
    return tuple(x + shift * n for x, n in zip(corner, normal, strict=True))


def _check_alike(path: Path, planes: list[Plane]) -> None:
    _orientation(path, planes)  # the likeliest cause of any other difference
    sizes = Counter((value(plane.dataset, "Rows"), value(plane.dataset, "Columns")) for plane in planes)
    if len(sizes) > 1:
        listed = ", ".join(f"{count} of {rows}×{cols}" for (rows, cols), count in sizes.items())
        raise FileError(f"{path} holds images of mixed sizes ({listed}); read one file, or a folder of one size")
    spacings = [calibration(plane)[0] or (0.0, 0.0) for plane in planes]
    if not np.allclose(spacings, spacings[0], rtol=_SAME_COSINE):
        raise FileError(f"{path} holds images of mixed pixel spacings; read one file, or a folder of one spacing")


def _orientation(path: Path, planes: list[Plane]) -> tuple[tuple[float, ...], ...] | None:
    """The directions of a row, a column and the normal, or None if the planes have no place in the patient."""
    every = {plane.numbers("ImageOrientationPatient") for plane in planes}
    cosines = planes[0].numbers("ImageOrientationPatient")
    if any(len(other) != len(cosines) or math.dist(other, cosines) > _SAME_COSINE for other in every):
        raise FileError(
            f"{path} holds slices of mixed orientations, as a localiser does; read one file, or a folder of one "
            "orientation"
        )
    if len(cosines) != 6 or any(len(plane.numbers("ImagePositionPatient")) != 3 for plane in planes):
        return None
    normal = unit_normal(cosines[:3], cosines[3:])
    return (cosines[:3], cosines[3:], normal) if normal else None


def _by_position(path: Path, planes: list[Plane], normal: tuple[float, ...]) -> tuple[list[list[Plane]], Any, Any]:
    """The planes at each position along the normal, the step from one position to the next, and the first one."""
    placed = sorted(((position_of(plane, normal), plane) for plane in planes), key=lambda pair: _dot(pair[0], normal))
    same = _SAME_POSITION * (positive(planes[0].number("PixelSpacing")) or 1.0)
    corners: list[tuple[float, ...]] = []
    stacks: list[list[Plane]] = []
    for corner, plane in placed:
        if not corners or math.dist(corner, corners[-1]) > same:
            corners.append(corner)
            stacks.append([])
        stacks[-1].append(plane)
    if len(stacks) == 1:
        thickness = positive(planes[0].number("SpacingBetweenSlices", "SliceThickness")) or 1.0
        return stacks, [thickness * x for x in normal], corners[0]
    step = np.subtract(corners[-1], corners[0]) / (len(corners) - 1)
    strays = np.linalg.norm(corners - np.outer(range(len(corners)), step) - corners[0], axis=1)
    gaps = [_dot(b, normal) - _dot(a, normal) for a, b in pairwise(corners)]
    if min(gaps) <= same or strays.max() > _STRAY * _dot(step, normal):
        if min(gaps) <= same or max(gaps) - min(gaps) < _STRAY * min(gaps):
            raise FileError(f"{path} holds slices that are shifted against each other in their plane; read one file")
        raise FileError(
            f"{path} has a gap or uneven slice spacing: {max(gaps):.4g} mm after slice {np.argmax(gaps)}, but "
            f"{min(gaps):.4g} mm elsewhere; add the missing slices, or read one file"
        )
    return stacks, step.tolist(), corners[0]


def _unplaced(planes: list[Plane]) -> tuple[list[list[Plane]], float | None]:
    """Planes with no position are frames, unless the file calls them slices, as nuclear medicine does."""
    first = planes[0]
    if len(set(first.numbers("SliceVector"))) == len(planes) > 1:
        return [[plane] for plane in planes], positive(abs(first.number("SpacingBetweenSlices") or 0))
    return [planes], None


def _by_time(path: Path, stacks: list[list[Plane]]) -> list[list[list[Plane]]]:
    if all(len(stack) == 1 for stack in stacks):
        return [stacks]
    columns = []
    for stack in stacks:
        channels: dict[float, list[Plane]] = {}
        for plane in sorted(stack, key=_moment) if stack[0].total < len(stack) or stack[0].groups else stack:
            channels.setdefault(plane.number(*_CHANNEL) or 0.0, []).append(plane)
        columns.append([channels[key] for key in sorted(channels)])
    if len({(len(column), len(frames)) for column in columns for frames in column}) > 1:
        counts = [len(stack) for stack in stacks]
        raise FileError(
            f"{path} has from {min(counts)} to {max(counts)} images at each position, so some are missing or extra; "
            "complete the series, or read one file"
        )
    return [[[frames[t] for frames in column] for column in columns] for t in range(len(columns[0][0]))]


def _moment(plane: Plane) -> tuple[Any, ...]:
    return (*(plane.numbers(keyword) for keyword in (*_ORDER, "InstanceNumber")), plane.frame)


def _dot(a: Any, b: Any) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]

"""Fit an image and the user's points to each other: spacing, world coordinates, and the slice or frame clicked.

Each function takes the options that it has dealt with out of `options`, and rewrites the points there.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rimline.image import PIXELS, Image, checked_spacing
from rimline.io.units import length_ratio, length_unit
from rimline.io.world import FLIP_LPS

_POINTS = ("at", "avoid")


def from_world(image: Image, options: dict[str, Any]) -> None:
    """Turn points in world coordinates, RAS+ or with `lps` DICOM's LPS+, into array indices."""
    is_lps = options.pop("lps", False)
    if not (options.pop("world", False) or is_lps):
        return
    if others := [name for name in ("box", "points") if name in options]:
        raise ValueError(f"--{others[0]} is in array indices; give points in world coordinates with --at and --avoid")
    for name in set(_POINTS) & set(options):
        if any(len(point) != 3 for point in options[name]):
            raise ValueError(f"--{name} needs three numbers, x,y,z, in world coordinates")
        points = np.array(options[name]) @ FLIP_LPS[:3, :3] if is_lps else options[name]
        options[name] = list(map(tuple, image.to_index(points).tolist()))


def with_spacing(image: Image, options: dict[str, Any], is_final: bool = True) -> Image:
    """The image with the spacing that the user gave, in `unit`: by default the file's, or else mm.

    Two numbers do not fit a volume, and wait for its slice unless the image `is_final`.
    """
    if "spacing" not in options:
        if "unit" in options:
            raise ValueError(f"--unit {options['unit']} is the unit of --spacing; give both")
        return image
    if len(options["spacing"]) == 2 and len(image.shape) == 3 and not is_final:
        return image
    spacing, unit = options.pop("spacing"), options.pop("unit", "mm" if image.unit == PIXELS else image.unit)
    steps, unit = checked_spacing(spacing[0] if len(spacing) == 1 else spacing, len(image.shape)), length_unit(unit)
    affine = image.affine
    if affine is not None:  # the image keeps its place in the world, so that masks still lie over it
        ratio = length_ratio(image.unit, unit) or 1.0
        affine = np.diag([ratio, ratio, ratio, 1.0]) @ affine
    source = image.source and replace(image.source, notes=tuple(n for n in image.notes if "in pixels" not in n))
    return replace(image, spacing=steps, unit=unit, affine=affine, source=source, regions=())


def on_one_slice(image: Image, options: dict[str, Any]) -> Image:
    """The slice of a volume that was chosen, or else the one that points with three coordinates lie in."""
    index, axis = options.pop("slice", None), options.pop("axis", None)
    if len(image.shape) == 3:
        index = _flatten(options, image.shape, image.slice_axis if axis not in (0, 1, 2) else axis, index, "slice")
    return with_spacing(image.select(slice=index, axis=axis), options, is_final=False)


def as_sequence(image: Image, options: dict[str, Any], frame: int | None) -> tuple[Image, int]:
    """The frames or slices to follow, and the number of the one that was clicked."""
    through, has_time = options.pop("through", None), "time" in image.axes
    if through not in (None, "time", "slices"):
        raise ValueError(f"--through {through} is unknown; choose time or slices")
    if has_time and through != "slices":
        frames = on_one_slice(image, options).sequence()
        return frames, _flatten(options, frames.data.shape[:3], 0, frame, "frame") or 0
    if options.pop("axis", None) not in (None, image.slice_axis):
        raise ValueError(f"track follows the slices on axis {image.slice_axis} only; leave --axis out")
    index = options.pop("slice", None)
    if has_time:
        image = image.select(frame=frame)
    elif frame is not None:  # many stacks do not say that their planes are frames
        if index is not None:
            raise ValueError("--frame and --slice both name the plane that was clicked in this file; give one")
        index = frame
    frames = image.sequence()
    position = _flatten(options, image.shape, image.slice_axis, index, "slice") or 0
    if through == "time":
        axes, spacing = ("time", *frames.axes[1:]), frames.spacing and frames.spacing[1:]
        source = frames.source and replace(frames.source, kept=())
        frames = replace(frames, axes=axes, spacing=spacing, affine=None, source=source)
    return with_spacing(frames, options), position


def plane_of(frames: Image, position: int) -> Image:
    """One frame or slice of a sequence."""
    return frames.select(frame=position) if "time" in frames.axes else frames.select(slice=position, axis=0)


def _flatten(options: dict[str, Any], shape: tuple[int, ...], axis: int, index: int | None, word: str) -> int | None:
    """Drop the coordinate on `axis` from points that have three, and give the plane in which they all lie."""
    for name in (name for name in _POINTS if name in options):
        flat = []
        for point in options[name]:
            if len(point) == 3:
                own, typed = round(point[axis]), ",".join(f"{x:g}" for x in point)
                if not 0 <= own < shape[axis]:
                    raise ValueError(f"--{name} {typed} lies outside the {'×'.join(map(str, shape))} image")
                if index is not None and own != (index + shape[axis] if index < 0 else index):
                    raise ValueError(f"--{name} {typed} lies in {word} {own}, not in {word} {index}; keep to one")
                index, point = own, (*point[:axis], *point[axis + 1 :])
            flat.append(point)
        options[name] = flat
    return index

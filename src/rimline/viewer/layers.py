"""From an `Image` to napari's image layers, and back."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rimline.image import PIXELS, UNNAMED_UNIT, Image
from rimline.io import read
from rimline.viewer.places import as_frames, extent, has_frames, slice_axis, usual_axes, with_source

#: Keys of a layer's metadata: the `Image` that it was made from, and whether its first axis is time.
IMAGE, IS_MOVIE = "rimline_image", "rimline_is_movie"
_CHANNEL_COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
_TIME_LABELS = ("t", "time", "frame", "frames")
# This share of the values at each end saturates, so that a hot pixel does not darken the rest.
_SATURATED = 0.001
_LEVEL_SAMPLES = 2**18
_RGB = 3


def get_reader(path: str | list[str]) -> Callable[[str], list[Any]] | None:
    """napari's reader for one file, or one folder of DICOM files."""
    return None if isinstance(path, list) else lambda path: layers_of(read(path))


def layers_of(image: Image) -> list[tuple[Any, dict[str, Any], str]]:
    """One layer for a grey or a colour image; otherwise one for each channel."""
    name = Path(image.source.path).name if image.source and image.source.path else "image"
    is_colour = image.channels == _RGB and (image.data.dtype == np.uint8 or name.lower().endswith(".png"))
    if is_colour or "channel" not in image.axes:
        look = {"rgb": True} if is_colour else _grey(image, "gray_r" if image.inverted else "gray")
        return [(image.data, _geometry(image) | look | {"name": name}, "image")]
    layers = []
    for c in range(image.channels):
        one = image.select(channel=c)
        look = _grey(one, _CHANNEL_COLOURS[c % len(_CHANNEL_COLOURS)]) | {"blending": "additive"}
        layers.append((one.data, _geometry(one) | look | {"name": f"channel {c} of {name}"}, "image"))
    return layers


def image_of(layer: Any) -> Image:
    """The pixels of a layer at full resolution, unread if they are lazy, at the layer's scale."""
    if not 2 <= layer.ndim <= 4:
        raise ValueError(f"{layer.name} has {layer.ndim} axes; take at most frames, slices, rows and columns of it")
    data, known = _sliceable(layer), layer.metadata.get(IMAGE)
    if known is None or tuple(known.data.shape) != tuple(data.shape):
        timed = layer.ndim == 4 or (layer.ndim == 3 and _says_time(layer))
        axes: Any = ("time",) * timed + ("space",) * (layer.ndim - timed) + ("channel",) * layer.rgb
        known = with_source(Image(data, axes), str(layer.source.path or ""))
    image = replace(known, data=data)
    if can_be_movie(layer) and layer.metadata.get(IS_MOVIE) and not has_frames(image):
        image = as_frames(image)
    spacing, unit = _calibration(layer, int(has_frames(image)))
    if unit == image.unit and np.allclose(spacing or 1.0, image.grid.spacing, rtol=1e-6, atol=0):
        return image
    assert image.source is not None
    source = replace(image.source, spacing=spacing) if len(image.source.sizes("space")) == len(image.shape) else None
    return replace(image, spacing=spacing, unit=unit, affine=None, regions=(), source=source or image.source)


def can_be_movie(layer: Any) -> bool:
    """Whether nothing says what the first of a layer's three axes is."""
    known = layer.metadata.get(IMAGE)
    if known is None:
        return layer.ndim == 3 and not _says_time(layer)
    return len(extent(known)) == 3 and slice_axis(known) == 0 and known.unit == PIXELS


def geometry_like(layer: Any, offset: Any = None) -> dict[str, Any]:
    """What puts another layer exactly on this one, with its first pixel at the position `offset`."""
    from napari.utils.transforms import CompositeAffine

    placed = {name: getattr(layer, name) for name in ("scale", "translate", "rotate", "shear")}
    if offset is not None:
        placed["translate"] = CompositeAffine(**placed)(offset)
    return placed | {"affine": layer.affine.affine_matrix, "units": layer.units, "axis_labels": layer.axis_labels}


def pixel_sides(layer: Any) -> np.ndarray:
    """The length in the world of one step along each axis."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    return np.array([np.linalg.norm(layer.data_to_world(step) - origin) for step in np.eye(layer.ndim)])


def _geometry(image: Image) -> dict[str, Any]:
    timed, rows_and_cols = has_frames(image), dict(zip(usual_axes(image), ("row", "col"), strict=False))
    names = [rows_and_cols.get(axis, "slice") for axis in range(timed, len(extent(image)))]
    unit = "pixel" if image.unit in (PIXELS, UNNAMED_UNIT) else image.unit
    return {
        "scale": (1.0,) * timed + image.grid.spacing,
        "units": ("pixel",) * timed + (unit,) * len(image.shape),
        "axis_labels": ("frame",) * timed + tuple(names),
        "metadata": {IMAGE: image},
    }


def _grey(image: Image, colormap: str) -> dict[str, Any]:
    step = max(1, round((image.data.size / _LEVEL_SAMPLES) ** (1 / image.data.ndim)))
    sample = np.asarray(image.data[(slice(None, None, step),) * image.data.ndim], float)
    sample = sample[np.isfinite(sample)]
    low, high = np.quantile(sample, [_SATURATED, 1 - _SATURATED]) if sample.size else (0, 0)
    return {"rgb": False, "colormap": colormap, "contrast_limits": (low, high) if low < high else None}


def _sliceable(layer: Any) -> Any:
    data = layer.data[0] if layer.multiscale else layer.data
    data = data.data if hasattr(data, "dims") else data  # xarray
    has_alpha = layer.rgb and data.shape[-1] > _RGB
    if not isinstance(data, np.ndarray) and (layer.ndim > 2 or has_alpha):
        import dask.array

        data = dask.array.asarray(data)  # Zarr would read the whole of any plane that is picked from it
    return data[..., :_RGB] if has_alpha else data


def _says_time(layer: Any) -> bool:
    return layer.axis_labels[0].lower() in _TIME_LABELS or "[time]" in layer.units[0].dimensionality


def _calibration(layer: Any, first: int) -> tuple[tuple[float, ...] | None, str]:
    """The spacing and unit of the axes from `first` on, all in the unit of the last."""
    sides, units = pixel_sides(layer)[first:], layer.units[first:]
    if not all("[length]" in unit.dimensionality for unit in units):
        return (None, PIXELS) if np.allclose(sides, 1) else (tuple(sides.tolist()), UNNAMED_UNIT)
    spacing = tuple(float((side * unit).m_as(units[-1])) for side, unit in zip(sides.tolist(), units, strict=True))
    return spacing, f"{units[-1]:~}".replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}")

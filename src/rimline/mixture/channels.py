"""The caller's image in the one form that the estimator reads."""

import math
import operator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rimline.image import Image
from rimline.mixture.histograms import Histogram
from rimline.regions.generalised import Generalised
from rimline.scene import MAX_CHANNELS, Scene, as_scene

#: Each pixel costs about 12 bytes per class and as many per channel; a 512 × 512 × 1024 scan is at the limit.
MAX_PIXELS = 2**28
# A last axis of up to this many entries, after axes that are all longer than any channel axis, holds channels.
_USUAL_CHANNELS = 4
# Pixels that set the channels' order.
_ORDER_SAMPLES = 1024


class Channels(NamedTuple):
    """`values` (channels, *shape), 0 where not `valid`, with no axis of length 1 unless it is the only one.

    The caller's channel c is `values[places[c]] * scale[c] + offset[c]`. The order of `values` follows from the data
    alone, so that the caller's order cannot matter even through rounding.
    """

    values: np.ndarray
    valid: np.ndarray
    spacing: tuple[float, ...]
    places: np.ndarray
    scale: np.ndarray
    offset: np.ndarray

    def is_constant(self) -> bool:
        return all(np.ptp(channel[self.valid]) == 0 for channel in self.values)

    def original_model(self, model: Generalised) -> Generalised:
        mean, std = (np.atleast_1d(moment)[self.places] for moment in (model.mean, model.std))
        return replace(model, mean=mean, std=std, matrix=model.matrix[:, self.places]).rescaled(self.scale, self.offset)

    def original_histograms(self, histograms: tuple[Histogram, ...]) -> tuple[Histogram, ...]:
        return tuple(histograms[at].rescaled(self.scale[c], self.offset[c]) for c, at in enumerate(self.places))


def scene_of(image: Any, channel_axis: int | None, spacing: Any, valid: Any) -> Scene:
    """Check `image`, with one to three spatial axes."""
    if not isinstance(image, Image):
        image = image if hasattr(image, "chunks") else np.asanyarray(image)
    shape = tuple(image.data.shape if isinstance(image, Image) else image.shape)
    if channel_axis is not None:
        image = _with_channels_last(image, shape, channel_axis)
    if isinstance(image, Image):
        ndim = image.axes.count("space")
    else:
        ndim = len(shape) - (channel_axis is not None or _ends_in_channels(shape, spacing, valid))
    if not 1 <= ndim <= 3:
        raise ValueError(f"image has shape {shape}, with {ndim} spatial axes; classify takes 1 to 3, and channels")
    scene = as_scene(image, ndim, spacing=spacing, valid=valid)
    if math.prod(scene.grid.shape) > MAX_PIXELS:
        raise ValueError(f"image has shape {shape}, over the limit of {MAX_PIXELS:,} pixels; crop or downsample it")
    return scene


def channels_of(scene: Scene) -> Channels:
    pixels = scene.pixels()
    axes = [axis for axis, n in enumerate(scene.grid.shape) if n > 1] or [0]
    values = pixels.values.reshape(*(scene.grid.shape[axis] for axis in axes), -1)
    valid = ~np.isnan(values[..., 0])
    sites = np.flatnonzero(valid)
    if not len(sites):
        raise ValueError("image has no pixel that is both finite and valid; check the image and the valid mask")
    sample = values.reshape(valid.size, -1)[sites[:: len(sites) // _ORDER_SAMPLES | 1]]
    # Ranks are the same after any scaling and shifting.
    order = np.lexsort(np.transpose([np.searchsorted(np.sort(channel), channel) for channel in sample.T]))
    ordered = np.zeros((len(order), *valid.shape), np.float32)
    for channel, source in zip(ordered, order, strict=True):
        np.copyto(channel, values[..., source], where=valid)
    spacing = tuple(scene.grid.spacing[axis] for axis in axes)
    return Channels(ordered, valid, spacing, np.argsort(order), pixels.scale, pixels.offset)


def _ends_in_channels(shape: tuple[int, ...], spacing: Any, valid: Any) -> bool:
    if valid is not None and np.ndim(valid) in (len(shape), len(shape) - 1):
        return np.ndim(valid) < len(shape)
    if np.ndim(spacing) == 1 and len(spacing) in (len(shape), len(shape) - 1):
        return len(spacing) < len(shape)
    return len(shape) > 3 or (len(shape) > 1 and 1 < shape[-1] <= _USUAL_CHANNELS and min(shape[:-1]) > MAX_CHANNELS)


def _with_channels_last(image: Any, shape: tuple[int, ...], channel_axis: Any) -> Any:
    try:
        axis = range(len(shape))[operator.index(channel_axis)]
    except (TypeError, IndexError):
        raise ValueError(f"channel_axis={channel_axis!r} is not an axis of the image, whose shape is {shape}") from None
    order = [*range(axis), *range(axis + 1, len(shape)), axis]
    if not isinstance(image, Image):
        return image.transpose(order) if hasattr(image, "transpose") else np.transpose(image, order)
    axes = image.axes[:axis] + image.axes[axis + 1 :]
    if "channel" in axes:
        raise ValueError(f"channel_axis={channel_axis} contradicts the image's axes {image.axes}; leave it out")
    if image.axes[axis] == "space":
        at = image.axes[:axis].count("space")
        image = replace(image, spacing=image.spacing and image.spacing[:at] + image.spacing[at + 1 :], affine=None)
    return replace(image, data=np.transpose(image.data, order), axes=(*axes, "channel"))

"""A few thousand pixels of each side of a boundary, from which a model is chosen."""

import math

import numpy as np

from rimline.proposals.hints import covered
from rimline.regions.models import Samples
from rimline.scene import Pixels

_SAMPLES = 2500  # pixels in a lattice; enough to tell the models apart


def planar(pixels: Pixels) -> np.ndarray:
    """The values with channels first."""
    return np.ascontiguousarray(pixels.values.transpose(2, 0, 1))


def lattice_stride(rows: float, cols: float) -> int:
    return max(1, round(math.sqrt(rows * cols / _SAMPLES)))


def known(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The pixels (channels, n) of `values` (channels, rows, cols) that are in the mask and are not NaN."""
    return values.reshape(len(values), -1).compress((mask & (values[0] == values[0])).ravel(), axis=1)


def either_side(pixels: Pixels, polygon: np.ndarray) -> Samples | None:
    """Samples from inside a polygon and from the rest of the image; None if either side has none."""
    values = pixels.values.transpose(2, 0, 1)
    shape = values.shape[1:]
    low, high = (np.clip(end, 0, shape).astype(int) for end in (polygon.min(axis=0), polygon.max(axis=0) + 1))
    near, far = lattice_stride(*(high - low)), lattice_stride(*shape)
    box, whole = values[:, low[0] : high[0] : near, low[1] : high[1] : near], values[:, ::far, ::far]
    inside = known(box, covered((polygon - low) / near, box.shape[1:]))
    outside = known(whole, ~covered(polygon / far, whole.shape[1:]))
    return Samples(inside, outside, pixels.offset, pixels.scale) if inside.size and outside.size else None

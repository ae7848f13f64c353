"""What a track remembers of an object in one frame: its shape, and how it stands out."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rimline.polygons import signed_area
from rimline.proposals.candidates import close_up
from rimline.proposals.hints import Hints, covered
from rimline.proposals.planes import binned, depth_of
from rimline.proposals.views import CELLS, View
from rimline.scene import Pixels, Scene

_OCTAVES = 60  # a change of gain between frames counts as at most this large, which keeps its products finite
_MARGIN = 1.7  # the view's side over the object's
_RING = 6.0  # cells of surroundings that an object is compared with
_DEEPEST = 11.0  # cells; deeper ones count as this deep
_FINEST = 0.02  # the least spread, over the contrast; exact data have none
_DEEP = 0.8  # of the greatest depth
_INDEX = np.arange(CELLS)


class Contrast(NamedTuple):
    """The inside less the surroundings: each channel's mean, then each one's deviation, over `scale`.

    `spread` is the deviation of the pixels on either side, and `pixels` the number on the side that has fewer.
    """

    values: np.ndarray
    scale: np.ndarray
    spread: np.ndarray
    pixels: float

    @property
    def strength(self) -> float:
        """In deviations of a pixel."""
        return float(np.linalg.norm(self.values / self.spread))

    @property
    def significance(self) -> float:
        """In standard errors."""
        return self.strength * math.sqrt(self.pixels / 2)

    def share_of(self, other: "Contrast") -> float:
        """How much of another contrast this one has: in the image's units or, if the gain has fallen, in deviations."""
        theirs = other.values / other.spread
        gain = np.exp2(np.clip(np.log2(self.scale) - np.log2(other.scale), -_OCTAVES, _OCTAVES))
        ours = (self.values * gain / other.spread, self.values / self.spread)
        return max(float(own @ theirs / (theirs @ theirs)) for own in ours)


class Sighting:
    """A polygon in a scene, with a `view` that shows it well."""

    def __init__(self, scene: Scene, polygon: np.ndarray) -> None:
        self.scene, self.polygon = scene, polygon
        self.corners = np.array([polygon.min(axis=0), polygon.max(axis=0)])
        self.view = close_up(scene, Hints(), self.corners, _MARGIN)

    @cached_property
    def depth(self) -> np.ndarray:
        """Of each cell of the view, in cells."""
        return self._depth_in(self.view)

    def depth_in(self, view: View) -> np.ndarray:
        return self.depth if view is self.view else self._depth_in(view)

    def _depth_in(self, view: View) -> np.ndarray:
        return depth_of(view.to_cells(self.polygon), self.cells_in(view), _DEEPEST)

    def cells_in(self, view: View) -> np.ndarray:
        return covered(view.to_cells(self.polygon), (CELLS, CELLS))

    @cached_property
    def area(self) -> float:
        """In pixels."""
        return abs(signed_area(self.polygon))

    def sides(self, values: np.ndarray, ring: float) -> tuple[np.ndarray, np.ndarray]:
        """The known `values` of the view's cells, (channels, n): inside, and within `ring` cells outside."""
        known = np.isfinite(values[0])
        return values[:, known & (self.depth > 0)], values[:, known & (self.depth < 0) & (self.depth > -ring)]

    @cached_property
    def core(self) -> np.ndarray:
        """The deep point that is nearest to the middle of all deep points."""
        deepest = self.depth.max()
        deep = np.argwhere(self.depth >= min(_DEEP * deepest, deepest))
        return self.view.to_pixels(deep[((deep - deep.mean(axis=0)) ** 2).sum(axis=1).argmin()])

    @cached_property
    def contrast(self) -> Contrast | None:
        """None if either side has no pixels."""
        values, _, scale = sampled(self.scene, self.view)
        sides = self.sides(values, _RING)
        if not all(side.size for side in sides):
            return None
        inside, outside = (np.concatenate([side.mean(axis=1), side.std(axis=1)]).astype(float) for side in sides)
        channels = len(values)
        spread = (
            np.hypot(inside[channels:], outside[channels:]) / math.sqrt(2) + _FINEST * abs(inside - outside)[:channels]
        )
        pixels = min(side.shape[1] for side in sides) * min(float(self.view.step.prod()), 1.0)
        return Contrast(inside - outside, np.tile(scale, 2), np.tile(spread + 1e-12, 2), pixels)

    def resembling(self, view: View) -> np.ndarray:
        """The cells of a view that look more like the inside than like the surroundings."""
        values, inside = smoothed(sampled(self.scene, view).values), self.cells_in(view)
        known = np.isfinite(values[0])
        if not (known & inside).any() or not (known & ~inside).any():
            return np.zeros_like(inside)
        own, other = (np.median(values[:, known & side], axis=1)[:, None, None] for side in (inside, ~inside))
        return ((values - own) ** 2).sum(axis=0) < ((values - other) ** 2).sum(axis=0)


def sampled(scene: Scene, view: View) -> Pixels:
    """A pixel near each cell, NaN beyond the frame. Here the channels come first."""
    window, picks, beyond = [], [], []
    for origin, step, size in zip(view.origin.tolist(), view.step.tolist(), scene.grid.shape, strict=True):
        where = np.rint(origin + step * _INDEX).astype(int)
        kept, stride = np.clip(where, 0, size - 1), max(int(step), 1)
        window.append(slice(kept[0], kept[-1] + 1, stride))
        picks.append((kept - kept[0]) // stride)
        beyond.append(where != kept)
    pixels = scene.pixels(tuple(window))
    values = pixels.values.transpose(2, 0, 1).take(picks[0], 1).take(picks[1], 2)
    values[:, beyond[0]] = values[:, :, beyond[1]] = np.nan
    return pixels._replace(values=values)


def smoothed(values: np.ndarray) -> np.ndarray:
    """Each channel's means over three by three cells."""
    return np.array([binned(plane, 1, 1) for plane in values])

"""The result of `classify`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rimline.image import Grid
from rimline.mixture.histograms import Histogram
from rimline.records import Record, read_only
from rimline.regions.generalised import Generalised
from rimline.results import Result
from rimline.scene import as_points

#: The label of pixels that are masked out or not finite.
IGNORED = -1
# Smaller regions are mostly noise, and have too few pixels to fit a contour's models to.
_MIN_REGION_PIXELS = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class Region(Record):
    """A connected set of pixels of one class: `patch` is its mask within its bounding box, which starts at `corner`."""

    label: int
    corner: tuple[int, ...]
    patch: np.ndarray
    grid: Grid

    @property
    def pixels(self) -> int:
        return int(np.count_nonzero(self.patch))

    @property
    def mask(self) -> np.ndarray:
        """The region in the whole image, as `outline` and `evolve` take it for `start`."""
        mask = np.zeros(self.grid.shape, bool)
        mask[tuple(slice(at, at + n) for at, n in zip(self.corner, self.patch.shape, strict=True))] = self.patch
        return mask

    @cached_property
    def point(self) -> tuple[int, ...]:
        """The pixel deepest inside the region, as `outline` and `evolve` take it for `at`."""
        from scipy.ndimage import distance_transform_edt

        depth = distance_transform_edt(np.pad(self.patch, 1), self.grid.spacing)
        deepest = np.unravel_index(depth.argmax(), depth.shape)
        return tuple(int(at + index - 1) for at, index in zip(self.corner, deepest, strict=True))


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Classes(Result):
    """The class of every pixel, and each class's fitted model.

    `labels` count from 0, by rising mean of the first channel; ignored pixels have −1. `probabilities` has the classes
    in its last axis, and is 0 at ignored pixels. `strength` is the prior's estimated pull towards equal neighbours, in
    nats, and `reach` is the distance in pixels over which it acts.

    `description_lengths` maps each number of classes tried to nats. `histograms[label][channel]` and
    `component_histograms[label][component]` set the fitted densities beside the data.

    `status` is "ok", "not-converged", "constant" when all pixels are equal, or "fewer-classes" when the image does not
    hold as many as were asked for.
    """

    grid: Grid
    labels: np.ndarray
    probabilities: np.ndarray
    models: tuple[Generalised, ...]
    strength: float
    description_lengths: Mapping[int, float]
    status: str
    reach: int = 0
    histograms: tuple[tuple[Histogram, ...], ...]
    component_histograms: tuple[tuple[Histogram, ...], ...]

    @property
    def classes(self) -> int:
        return len(self.models)

    @property
    def families(self) -> tuple[tuple[str, ...], ...]:
        """For each class, the family of each independent component."""
        return tuple(model.families for model in self.models)

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of pixels in each class."""
        return read_only(np.array([np.count_nonzero(self.labels == label) for label in range(self.classes)]))

    @property
    def proportions(self) -> np.ndarray:
        """Each class's share of the pixels that were not ignored."""
        return self.counts / self.counts.sum()

    @property
    def sizes(self) -> np.ndarray:
        """Each class's length, area or volume, in powers of `grid.unit`."""
        return self.counts * float(math.prod(self.grid.spacing))

    def regions(self, label: int | None = None, *, min_pixels: int = _MIN_REGION_PIXELS) -> Iterator[Region]:
        """The face-connected regions of one class, or of all, largest first. A `label` of −1 is the last class."""
        from scipy import ndimage

        if label is not None and label not in range(-self.classes, self.classes):
            raise ValueError(f"label={label!r} is not a class; choose from 0 to {self.classes - 1}")
        regions = []
        for chosen in range(self.classes) if label is None else [int(label) % self.classes]:
            parts, _ = ndimage.label(self.labels == chosen)
            boxes = ndimage.find_objects(parts)
            large = np.flatnonzero(np.bincount(parts.ravel())[1:] >= min_pixels)
            regions += [self._region(chosen, parts, index + 1, boxes[index]) for index in large.tolist()]
        return iter(sorted(regions, key=lambda region: -region.pixels))

    def region_at(self, at: Any) -> Region:
        """The face-connected region of one class that holds the point `at`."""
        from scipy import ndimage

        points = as_points(at, self.grid.shape, "at")
        if len(points) != 1:
            raise ValueError(f"at={at!r} holds {len(points)} points; pass exactly one")
        pixel = tuple(np.minimum(np.floor(points[0] + 0.5).astype(int), np.array(self.grid.shape) - 1))
        if self.labels[pixel] == IGNORED:
            raise ValueError(f"at={at!r} is on an ignored pixel, which has no class; choose a valid one")
        parts, _ = ndimage.label(self.labels == self.labels[pixel])
        return self._region(int(self.labels[pixel]), parts, parts[pixel], ndimage.find_objects(parts)[parts[pixel] - 1])

    def _region(self, label: int, parts: np.ndarray, part: int, box: tuple[slice, ...]) -> Region:
        return Region(label=label, corner=tuple(side.start for side in box), patch=parts[box] == part, grid=self.grid)

    def measurements(self) -> dict[str, Any]:
        return {
            "status": self.status,
            "classes": self.classes,
            "prior": self.options.get("prior"),
            "strength": self.strength,
            "reach": self.reach,
            "unit": self.grid.unit,
            "counts": self.counts.tolist(),
            "proportions": self.proportions.tolist(),
            "sizes": self.sizes.tolist(),
            "means": [np.asarray(model.mean).tolist() for model in self.models],
            "stds": [np.asarray(model.std).tolist() for model in self.models],
            "families": [list(families) for families in self.families],
            "description_lengths": dict(self.description_lengths),
        }

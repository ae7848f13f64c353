"""The result of `track`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rimline.image import Grid
from rimline.records import read_only
from rimline.results import Result
from rimline.snake.result import Outline


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Track(Result, Sequence[Outline]):
    """One object in every frame or slice: a sequence of `Outline`.

    A frame without the object has no curve, and the status "ended" (it shrank away or left the image) or "lost".
    `status` is "ok" if no frame is lost or in doubt, and otherwise that of such a frame. `grid` is 3D over slices and
    2D over time. `frame_interval` is in seconds, or None.
    """

    grid: Grid = field(kw_only=True)
    status: str
    outlines: tuple[Outline, ...]
    frame_interval: float | None = None

    def __len__(self) -> int:
        return len(self.outlines)

    def __getitem__(self, index: Any) -> Any:
        return self.outlines[index]

    def __iter__(self) -> Iterator[Outline]:
        return iter(self.outlines)

    @property
    def through(self) -> str:
        """What the first axis runs through: "time" or "slices"."""
        return "slices" if len(self.grid.shape) == 3 else "time"

    @property
    def unit(self) -> str:
        return self.grid.unit

    @cached_property
    def found(self) -> np.ndarray:
        """Whether each frame has a curve."""
        return read_only(np.array([outline.curve is not None for outline in self.outlines]))

    @cached_property
    def mask(self) -> np.ndarray:
        """The masks of all frames, (frames, rows, cols)."""
        mask = np.zeros((len(self), *self.grid.shape[-2:]), bool)
        for plane, outline in zip(mask, self.outlines, strict=True):
            if outline.curve:
                plane[...] = outline.curve.mask(plane.shape)
        return read_only(mask)

    @property
    def positions(self) -> np.ndarray:
        """Of each frame from the first, in `position_unit`."""
        return np.arange(len(self)) * (self.grid.spacing[0] if self.through == "slices" else self.frame_interval or 1.0)

    @property
    def position_unit(self) -> str:
        return self.unit if self.through == "slices" else "s" if self.frame_interval else "frame"

    @property
    def areas(self) -> np.ndarray:
        """In each frame: 0 where the object has ended, and NaN where it is unknown."""
        return self._per_frame("area")

    @property
    def area_stds(self) -> np.ndarray:
        return self._per_frame("area_std")

    def _per_frame(self, name: str) -> np.ndarray:
        return np.array([getattr(o, name) if o.curve or o.status == "ended" else np.nan for o in self.outlines])

    @property
    def volume(self) -> float | None:
        """The sum of the areas that were found, times the distance between slices; None over time."""
        return float(np.nansum(self.areas)) * self.grid.spacing[0] if self.through == "slices" else None

    @property
    def volume_std(self) -> float | None:
        """From the areas' errors, and from what lies between the slices; None over time.

        An edge that is placed too far out in one slice tends to be so in all, so the areas' errors add up in full.
        The error of sampling at slices follows from the areas' second differences: a step of height h between two
        slices may lie anywhere, which has variance h² / 12, and gives two second differences of h.
        """
        if self.through != "slices":
            return None
        sampling = float((np.diff(np.nan_to_num(self.areas), 2) ** 2).sum()) / 24
        return math.sqrt(float(np.nansum(self.area_stds)) ** 2 + sampling) * self.grid.spacing[0]

    def measurements(self) -> dict[str, Any]:
        (present,) = np.nonzero(self.found)
        areas = self.areas[present].tolist()
        volume = {"volume": self.volume, "volume_std": self.volume_std} if self.through == "slices" else {}
        return {
            "status": self.status,
            "through": self.through,
            "unit": self.unit,
            "frames": len(self),
            "frames_found": len(present),
            "first_frame": int(present[0]) if areas else None,
            "last_frame": int(present[-1]) if areas else None,
            "min_area": min(areas, default=None),
            "max_area": max(areas, default=None),
            **volume,
            "position_unit": self.position_unit,
            "positions": self.positions.tolist(),
            "areas": _known(self.areas),
            "area_stds": _known(self.area_stds),
            "statuses": [outline.status for outline in self.outlines],
        }


def _known(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]

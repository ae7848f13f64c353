"""The result of `outline`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rimline.image import Grid
from rimline.records import read_only
from rimline.results import Result
from rimline.splines import Spline


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Outline(Result):
    """One object's boundary, with its measurements and their errors.

    `status` is "ok", "not-converged", "hints-not-met" or, with no `curve`, "no-object", "background" or "no-data".
    `curve` and `start` (the polygon that refinement began from) are in array indices; lengths and areas are in `unit`.
    `inside` and `outside` are the fitted region models, and `description_lengths` holds nats by number of control
    points. `confidence` is the Dice overlap with the true object that the tuned method expects. `alternatives` are up
    to three distinct runners-up.
    """

    grid: Grid = field(kw_only=True)
    status: str
    curve: Spline | None = None
    inside: Any = None
    outside: Any = None
    description_lengths: Mapping[int, float] = field(default_factory=dict)
    deviations: np.ndarray = field(default_factory=lambda: np.zeros(0))
    area_std: float = 0.0
    confidence: float | None = None
    start: np.ndarray | None = None
    alternatives: tuple["Outline", ...] = ()

    @cached_property
    def mask(self) -> np.ndarray:
        """The pixels whose centres lie inside the curve, in the image's shape."""
        return read_only(self.curve.mask(self.grid.shape) if self.curve else np.zeros(self.grid.shape, bool))

    @property
    def unit(self) -> str:
        return self.grid.unit

    @cached_property
    def _in_space(self) -> Spline | None:
        return self.curve and self.curve.transformed(self.grid.spacing)

    @property
    def area(self) -> float:
        return self.curve.area * math.prod(self.grid.spacing) if self.curve else 0.0

    @property
    def perimeter(self) -> float:
        return self._in_space.length if self._in_space else 0.0

    @property
    def centroid(self) -> np.ndarray | None:
        """In array indices."""
        return self.curve.centroid if self.curve else None

    @property
    def axes(self) -> tuple[float, float]:
        """The major and minor axis of the ellipse that has the object's second moments."""
        major, minor = self._in_space.principal_axes[0].tolist() if self._in_space else (0.0, 0.0)
        return major, minor

    def uncertainty(self, n: int) -> np.ndarray:
        """The standard deviation along the normal at `curve.sample(n)`, in pixels like the curve itself."""
        if self.curve is None:
            raise ValueError(f"there is no curve to be uncertain about: the status is {self.status!r}")
        count = len(self.deviations)
        shares = (self.curve.parameters(n) - self.curve.breaks[0]) / (self.curve.breaks[-1] - self.curve.breaks[0])
        return np.interp(shares * count, np.arange(count), self.deviations, period=count)

    def measurements(self) -> dict[str, Any]:
        found = self.curve is not None
        major, minor = self.axes
        sides = {"inside": self.inside, "outside": self.outside}
        return {
            "status": self.status,
            "unit": self.unit,
            "area": self.area,
            "area_std": self.area_std,
            "perimeter": self.perimeter,
            "centroid": self.curve.centroid.tolist() if self.curve else None,
            "major_axis": major,
            "minor_axis": minor,
            "confidence": self.confidence,
            "control_points": len(self.curve.control_points) if self.curve else 0,
            "model": self.inside.name if found else None,
            **{
                f"{side}_{name}": np.asarray(getattr(region, name)).tolist() if found else None
                for side, region in sides.items()
                for name in ("mean", "std")
            },
        }

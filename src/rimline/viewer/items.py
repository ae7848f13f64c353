"""One row of the table: a result, where it lies, and the lines and points that show it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rimline.plot import colours
from rimline.plot.kinds import kind_of
from rimline.plot.words import number, power, with_error
from rimline.viewer.places import Place

_COLOURS = (colours.CURVE, colours.ALTERNATIVE, *colours.SERIES[1:])  # the brightest first
_TOLERANCE = 0.03  # pixels between a drawn polygon and its curve; the best curves err by more


@dataclass(frozen=True, eq=False)
class Item:
    """`turn` picks the colour, `along` is a track's axis, and `choice` counts the alternatives passed over."""

    result: Any
    place: Place
    turn: int
    along: int | None = None
    choice: int = 0

    @property
    def kind(self) -> str:
        """One of "outline", "track", "front" and "classes"."""
        return kind_of(self.result)

    @property
    def colour(self) -> str:
        return _COLOURS[self.turn % len(_COLOURS)]

    @property
    def is_solid(self) -> bool:
        return self.kind == "front" and self.result.ndim == 3

    @property
    def is_one_click(self) -> bool:
        """Whether it is an outline that the user has not corrected."""
        options = self.result.options
        hinted = any(options.get(name) is not None for name in ("avoid", "box", "start", "pinned"))
        return self.kind == "outline" and len(options.get("at") or ()) == 1 and not hinted

    @cached_property
    def outlines(self) -> dict[Place, Any]:
        """The item's outline in each plane."""
        if self.along is None:
            return {self.place: self.result} if self.kind == "outline" else {}
        return {self.place.moved(self.along, i): found for i, found in enumerate(self.result)}

    @cached_property
    def rings(self) -> list[np.ndarray]:
        """The closed contours in all planes, as positions."""
        if self.kind == "front" and not self.is_solid:
            return [self.place.lift(contour.points) for contour in self.result.contours]
        return [place.lift(found.curve.polygon(_TOLERANCE)) for place, found in self.outlines.items() if found.curve]

    @cached_property
    def size(self) -> str:
        """The main measurement, with its error and unit."""
        result, unit = self.result, self.result.grid.unit
        if self.kind == "classes":
            return f"{result.classes} classes"
        if self.kind == "front":
            return f"{number(result.volume if self.is_solid else result.area)} {power(unit, result.ndim)}"
        if not self.rings:
            return "–"
        if self.kind == "outline":
            return f"{with_error(result.area, result.area_std)} {power(unit, 2)}"
        if result.volume is not None:
            return f"{with_error(result.volume, result.volume_std)} {power(unit, 3)}"
        areas = result.areas[result.found]
        return f"{number(areas.min())} to {number(areas.max())} {power(unit, 2)}"

    def prepared(self) -> "Item":
        """The item with its costly members computed, so that the interface thread need not."""
        _ = self.size, self.rings, self.is_solid and self.result.mesh
        return self

    def contains(self, plane: Place, point: tuple[float, ...]) -> bool:
        if self.kind == "front" and self.place.holds(plane):
            pixel = np.rint(plane.lift(point)[0, self.place.axes]).astype(int)
            return bool(self.result.mask[tuple(np.clip(pixel, 0, np.subtract(self.result.grid.shape, 1)))])
        found = self.outlines.get(plane)
        if found is None or found.curve is None:
            return False
        top, left, bottom, right = found.curve.bounds
        return top <= point[0] <= bottom and left <= point[1] <= right and bool(found.curve.contains(point))

    def clicks(self, name: str) -> np.ndarray:
        """The positions of the user's points "at" or "avoid"."""
        options = self.result.options
        given = {self.place: options}
        if self.along is not None:
            frames = {**options.get("corrections", {}), options["frame"]: options}
            given = {self.place.moved(self.along, frame): hints or {} for frame, hints in frames.items()}
        points = (place.lift(() if hints.get(name) is None else hints[name]) for place, hints in given.items())
        return np.concatenate(list(points))

"""Pixel data with its geometry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from rimline.records import Record

Axis = Literal["space", "time", "channel"]

#: The unit of lengths where the spacing is unknown.
PIXELS = "px"
#: The unit of lengths where a caller gave a spacing with no unit.
UNNAMED_UNIT = "unit"


@dataclass(frozen=True, eq=False)
class Source(Record):
    """The file that an image came from, and the part of it that was chosen (series, slice, frame, channel)."""

    path: str
    selection: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Grid(Record):
    """The spatial geometry that a result lives on.

    `affine` is 4 × 4 and maps spatial indices, padded with zeros to three, to RAS+ world coordinates in `unit`.
    """

    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    unit: str = PIXELS
    affine: np.ndarray | None = None
    source: Source | None = None


@dataclass(frozen=True, eq=False)
class Image(Record):
    """An array with the meaning of its axes and its geometry.

    `axes` names each axis of `data`. `spacing` has one entry per spatial axis, in `unit`, or is None where unknown.
    `affine` is as in `Grid`.
    """

    data: Any
    axes: tuple[Axis, ...]
    spacing: tuple[float, ...] | None = None
    unit: str = PIXELS
    affine: np.ndarray | None = None
    source: Source | None = None

"""Where a result lies in an image that may have frames and slices.

Positions have one coordinate for each axis of the image but its channels: the frame first, then space.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rimline.image import Image, Source

_ALL = slice(None)


@dataclass(frozen=True)
class Place:
    """A plane or a volume: its index on each axis of the image, and None on those that it extends along."""

    index: tuple[int | None, ...]

    @classmethod
    def through(cls, position: Sequence[float], axes: Sequence[int]) -> "Place":
        """The place that holds `position` and extends along `axes`."""
        return cls(tuple(None if axis in axes else round(float(x)) for axis, x in enumerate(position)))

    @property
    def axes(self) -> list[int]:
        return [axis for axis, at in enumerate(self.index) if at is None]

    @property
    def window(self) -> tuple[Any, ...]:
        """The index that cuts the place from an array."""
        return tuple(_ALL if at is None else at for at in self.index)

    def moved(self, axis: int, index: int | None) -> "Place":
        return Place((*self.index[:axis], index, *self.index[axis + 1 :]))

    def holds(self, other: "Place") -> bool:
        return all(at is None or at == theirs for at, theirs in zip(self.index, other.index, strict=True))

    def lift(self, points: Any) -> np.ndarray:
        """Positions (n, axes of the image) of points that are given within the place."""
        points = np.reshape(points, (-1, len(self.axes)))
        positions = np.tile(np.array([at or 0 for at in self.index], float), (len(points), 1))
        positions[:, self.axes] = points
        return positions


def extent(image: Image) -> tuple[int, ...]:
    """The length of each axis that a position has."""
    return (image.frames,) * has_frames(image) + image.shape


def has_frames(image: Image) -> bool:
    return "time" in image.axes


def slice_axis(image: Image) -> int | None:
    """The axis of a position that numbers the file's slices, if it has any."""
    return has_frames(image) + image.slice_axis if len(image.shape) == 3 else None


def usual_axes(image: Image) -> list[int]:
    """The two axes of the file's own slices or frames."""
    return [axis for axis in range(has_frames(image), len(extent(image))) if axis != slice_axis(image)]


def volume_of(image: Image, place: Place) -> Place:
    """All of space, in the frame of `place`."""
    return Place(place.index[: has_frames(image)] + (None,) * len(image.shape))


def part(image: Image, place: Place) -> Image:
    """The pixels and the geometry of a place."""
    first = int(has_frames(image))
    for axis, at in enumerate(place.index[first:]):
        if at is not None:
            image = image.select(slice=at, axis=axis)
    return image.select(frame=place.index[0]) if first else image


def describe(image: Image, place: Place) -> str:
    """Such as "frame 3, slice 12"."""
    names = {0: "frame"} if has_frames(image) else {}
    words = (
        f"{names.get(axis, 'slice' if axis == slice_axis(image) else f'axis {axis}:')} {at}"
        for axis, at in enumerate(place.index)
        if at is not None
    )
    return ", ".join(words)


def with_source(image: Image, path: str) -> Image:
    """An image whose results remember their slice and frame, as those from a file do."""
    if image.source and image.source.kept:
        return image
    shape, kept = tuple(map(int, image.data.shape)), tuple(range(len(image.shape)))
    return replace(image, source=Source(path, {}, shape, image.axes, kept, spacing=image.spacing))


def as_frames(image: Image) -> Image:
    """A stack of slices, taken as the frames of a movie."""
    stack = image.sequence()
    axes = ("time", *stack.axes[1:])
    spacing = stack.spacing and stack.spacing[1:]
    frames = Image(stack.data, axes, spacing, stack.unit)
    return with_source(frames, image.source.path if image.source else "")

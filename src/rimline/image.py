"""Pixel data with its geometry."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rimline.records import Record

Axis = Literal["space", "time", "channel"]

#: The unit of lengths where the spacing is unknown.
PIXELS = "px"
#: The unit of lengths where a caller gave a spacing with no unit.
UNNAMED_UNIT = "unit"
# Headers round their direction cosines; axes this close to a right angle are taken as square.
_SQUARE_COSINE = 1e-3
# Squares and cubes of steps stay finite in float32, and a picometre can still be given in metres.
_MAX_STEP = 1e12
# Thick slices are a hundred times their pixels; far beyond that, the axes are in different units.
_MAX_ANISOTROPY = 1e6
_ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Source(Record):
    """The file that an image came from, and the part of it that was chosen.

    `read(path, **selection)` gives that part again. `shape`, `axes` and `spacing` describe the whole file, and `kept`
    names the file's spatial axis that each remaining one runs along. `order` is "F" where the first index is the one
    stored fastest (NIfTI). `inverted` images are shown with low values white. `notes` are sentences for the user.
    """

    path: str
    selection: Mapping[str, Any] = field(default_factory=dict)
    shape: tuple[int, ...] = ()
    axes: tuple[Axis, ...] = ()
    kept: tuple[int, ...] = ()
    order: str = "C"
    inverted: bool = False
    notes: tuple[str, ...] = ()
    spacing: tuple[float, ...] | None = None

    def sizes(self, axis: Axis) -> tuple[int, ...]:
        """The lengths of the file's axes of one kind."""
        return tuple(n for n, kind in zip(self.shape, self.axes, strict=True) if kind == axis)

    @property
    def slice_axis(self) -> int:
        """The spatial axis that numbers the slices of a volume in this file."""
        return 2 if self.order == "F" else 0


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

    @property
    def slice_axis(self) -> int:
        """The axis that numbers the slices of a volume."""
        source = self.source
        return source.kept.index(source.slice_axis) if source and len(source.kept) == 3 else 0

    def to_world(self, points: Any) -> np.ndarray:
        """World coordinates (..., 3) of array indices (..., ndim)."""
        affine, ndim = self._known_affine(), len(self.shape)
        return _coordinates(points, ndim) @ affine[:3, :ndim].T + affine[:3, 3]

    def to_index(self, points: Any) -> np.ndarray:
        """Array indices (..., ndim) of world coordinates (..., 3), which must lie in the slice of a 2D image."""
        affine, ndim = self._known_affine(), len(self.shape)
        indices = (_coordinates(points, 3) - affine[:3, 3]) @ np.linalg.inv(affine[:3, :3]).T
        off_plane = np.abs(indices[..., ndim:]).max(initial=0.0)
        if off_plane > 0.5:
            raise ValueError(f"the world point {points!r} lies {off_plane:.3g} slices off this one; choose its slice")
        return indices[..., :ndim]

    def _known_affine(self) -> np.ndarray:
        if self.affine is None:
            raise ValueError("the image has no world coordinates; give points as array indices")
        return self.affine


@dataclass(frozen=True, eq=False)
class ScaleRegion(Record):
    """A part of an ultrasound image with its own spacing in mm. `box` is (row0, col0, row1, col1), ends included."""

    box: tuple[int, int, int, int]
    spacing: tuple[float, float]

    def holds(self, row: float, col: float) -> bool:
        top, left, bottom, right = self.box
        return top - 0.5 <= row <= bottom + 0.5 and left - 0.5 <= col <= right + 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Image(Record):
    """An array with the meaning of its axes and its geometry.

    `axes` names each axis of `data`. Left out, all are spatial but for channels in the last: a fourth axis, one more
    than `spacing` has entries or, with no spacing, a third of length 3 or 4. `spacing` has one entry per spatial axis,
    in `unit`; it follows from `affine` (as in `Grid`) if left out, and is None where unknown. `frame_interval` is in
    seconds. `regions` are the calibrated parts of an ultrasound image.
    """

    data: Any
    axes: tuple[Axis, ...] = ()
    spacing: tuple[float, ...] | None = None
    unit: str = PIXELS
    affine: np.ndarray | None = None
    source: Source | None = None
    frame_interval: float | None = None
    regions: tuple[ScaleRegion, ...] = ()

    def __post_init__(self) -> None:
        data = self.data if hasattr(self.data, "shape") else np.asarray(self.data)
        axes = _checked_axes(tuple(self.axes or default_axes(data.shape, self.spacing)), data.shape)
        ndim = axes.count("space")
        affine = None if self.affine is None else _checked_affine(self.affine)
        spacing = spacing_of(affine, ndim) if self.spacing is None and affine is not None else self.spacing
        if spacing is not None:
            spacing = checked_spacing(spacing, ndim)
        elif self.unit != PIXELS:
            raise ValueError(f"unit={self.unit!r} needs a spacing; give one number per spatial axis")
        if self.frame_interval is not None and not 0 < self.frame_interval < math.inf:
            raise ValueError(f"frame_interval={self.frame_interval!r} must be a positive number of seconds, or None")
        unit = UNNAMED_UNIT if spacing and self.unit == PIXELS else self.unit
        self.__dict__.update(data=data, axes=axes, spacing=spacing, unit=unit, affine=affine)
        super().__post_init__()

    def __repr__(self) -> str:
        spacing = f", spacing={tuple(float(f'{s:.6g}') for s in self.spacing)}" if self.spacing else ""
        return f"Image({self.data.dtype} {tuple(self.data.shape)}, axes={self.axes}{spacing}, unit={self.unit!r})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.data, dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the spatial axes."""
        return tuple(int(self.data.shape[i]) for i in self._positions("space"))

    @property
    def frames(self) -> int:
        return math.prod(self.data.shape[i] for i in self._positions("time"))

    @property
    def channels(self) -> int:
        return math.prod(self.data.shape[i] for i in self._positions("channel"))

    @property
    def grid(self) -> Grid:
        shape = self.shape
        return Grid(shape, self.spacing or (1.0,) * len(shape), self.unit, self.affine, self.source)

    @property
    def slice_axis(self) -> int:
        """The spatial axis that numbers the slices of a volume."""
        return self.grid.slice_axis

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know about how the file was read."""
        return self.source.notes if self.source else ()

    @property
    def inverted(self) -> bool:
        """Whether low values are shown white, as in DICOM's MONOCHROME1."""
        return bool(self.source and self.source.inverted)

    def to_world(self, points: Any) -> np.ndarray:
        """RAS+ world coordinates (..., 3) of array indices (..., ndim)."""
        return self.grid.to_world(points)

    def to_index(self, points: Any) -> np.ndarray:
        """Array indices (..., ndim) of RAS+ world coordinates (..., 3)."""
        return self.grid.to_index(points)

    def select(
        self, slice: int | None = None, frame: int | None = None, channel: int | None = None, axis: int | None = None
    ) -> "Image":
        """One slice, frame or channel, counted from 0, with its geometry. `axis` is the spatial axis to slice."""
        image = self
        if slice is not None:
            image = image._slice(slice, axis)
        elif axis is not None:
            raise ValueError(f"axis={axis!r} says where to slice, so it needs a slice as well")
        if frame is not None:
            image = image._pick("time", "frame", frame, frame_interval=None)
        if channel is not None:
            image = image._pick("channel", "channel", channel)
        return image

    def require(self, ndim: int) -> "Image":
        """This image if it has `ndim` spatial axes and no time axis; otherwise an error that lists the choices."""
        shape = self.shape
        if len(shape) != ndim and (len(shape), ndim) != (3, 2):
            raise ValueError(f"{self._name} has {len(shape)} spatial axes of lengths {shape}, but {ndim} are needed")
        counts = {"slice": shape[self.slice_axis]} if len(shape) > ndim else {}
        counts |= {"frame": self.frames} if "time" in self.axes else {}
        if counts:
            held = " and ".join(f"{n} {word}s" for word, n in counts.items())
            choices = " and ".join(f"a {word} from 0 to {n - 1}" for word, n in counts.items())
            raise ValueError(f"{self._name} has {held}; choose {choices}")
        return self

    def sequence(self) -> "Image":
        """The image as 2D planes along its first axis, which is time or else the slices, with channels last."""
        space, time = self._positions("space"), self._positions("time")
        if len(space) + len(time) > 3:
            raise ValueError(
                f"{self._name} has {self.shape[self.slice_axis]} slices and {self.frames} frames; choose a slice to "
                "follow it through time, or a frame to follow it through the slices"
            )
        if len(space) + len(time) < 3:
            raise ValueError(f"{self._name} is a single image; a sequence needs frames or slices")
        order = [0, 1] if time else [self.slice_axis, *(i for i in range(3) if i != self.slice_axis)]
        moved = [*time, *(space[i] for i in order), *self._positions("channel")]
        data = self.data if moved == sorted(moved) else np.transpose(self.data, moved)
        return replace(self, data=data, axes=tuple(self.axes[i] for i in moved), **self._along(order))

    def calibrated(self, at: Any) -> "Image":
        """The image with the spacing of the ultrasound region under the points `at`; in pixels if there is none."""
        if not self.regions or at is None:
            return self
        try:
            points = np.asarray(at, float).reshape(-1, np.shape(at)[-1])[:, -2:].tolist()
            # Readers list the smallest region first, so that an inset wins over what it covers.
            scales = {next((r.spacing for r in self.regions if r.holds(*point)), None) for point in points}
        except (TypeError, ValueError, IndexError):
            return self  # the solver explains what is wrong with the points
        scale = scales.pop() if len(scales) == 1 else None
        notes = () if scale else ("The clicks do not lie in one calibrated region, so lengths are in pixels.",)
        source = self.source and replace(self.source, notes=notes)
        return replace(self, spacing=scale, unit="mm" if scale else PIXELS, affine=None, source=source)

    @property
    def _name(self) -> str:
        return self.source.path if self.source else "the image"

    def _positions(self, axis: Axis) -> list[int]:
        return [i for i, kind in enumerate(self.axes) if kind == axis]

    def _slice(self, index: int, axis: int | None) -> "Image":
        shape, usual = self.shape, self.slice_axis
        if len(shape) < 3:
            self._checked_index("slice", index, 1)
            return self
        if axis not in (None, 0, 1, 2):
            raise ValueError(f"axis={axis!r} is not a spatial axis; choose 0, 1 or 2")
        axis = usual if axis is None else axis
        index = self._checked_index("slice", index, shape[axis])
        changes = self._along([i for i in range(3) if i != axis], index)
        if self.source:
            across = self.source.kept[axis] if self.source.kept else axis
            chosen = {"slice": index} | ({} if across == self.source.slice_axis else {"axis": across})
            changes["source"] = replace(changes["source"], selection={**self.source.selection, **chosen})
        return self._without(self._positions("space")[axis], index, changes)

    def _pick(self, axis: Axis, word: str, index: int, **changes: Any) -> "Image":
        if axis not in self.axes:
            self._checked_index(word, index, 1)
            return self
        position = self.axes.index(axis)
        index = self._checked_index(word, index, self.data.shape[position])
        source = self.source and replace(self.source, selection={**self.source.selection, word: index})
        return self._without(position, index, changes | {"source": source})

    def _without(self, position: int, index: int, changes: dict[str, Any]) -> "Image":
        axes = self.axes[:position] + self.axes[position + 1 :]
        return replace(self, data=self.data[(_ALL,) * position + (index,)], axes=axes, **changes)

    def _along(self, order: list[int], index: int = 0) -> dict[str, Any]:
        """The geometry of the spatial axes in `order`, at `index` on the axis that is left out."""
        spacing = self.spacing and tuple(self.spacing[i] for i in order)
        affine, source = self.affine, self.source
        if affine is not None:
            affine = affine[:, [*order, *(i for i in range(4) if i not in order)]]
            affine[:, 3] += index * affine[:, 2]
            if is_sheared(affine) and self.spacing == spacing_of(self.affine, len(self.shape)):
                spacing = spacing_of(affine, len(order))
        if source and source.kept:
            source = replace(source, kept=tuple(source.kept[i] for i in order))
        return {"spacing": spacing, "affine": affine, "source": source}

    def _checked_index(self, word: str, index: Any, count: int) -> int:
        if not hasattr(index, "__index__"):
            raise TypeError(f"{word}={index!r} must be a whole number, counted from 0")
        if not -count <= index < count:
            held = f"{count} {word}s; choose from 0 to {count - 1}" if count > 1 else f"only one {word}; leave it out"
            raise ValueError(f"{word}={index} is out of range: {self._name} has {held}")
        return operator.index(index) % count


def is_sheared(affine: np.ndarray) -> bool:
    """Whether the axes of `affine` are not at right angles."""
    (aa, ab, ac), (_, bb, bc), (_, _, cc) = (affine[:3, :3].T @ affine[:3, :3]).tolist()
    return max(ab * ab / (aa * bb), ac * ac / (aa * cc), bc * bc / (bb * cc)) > _SQUARE_COSINE**2


def spacing_of(affine: Any, ndim: int) -> tuple[float, ...]:
    """The steps along the first `ndim` axes of `affine`.

    Where axes are sheared, each step is measured at right angles to the shorter ones, as a slice's thickness is.
    The product of the steps is then the true area or volume of a voxel.
    """
    columns = affine[:3, :ndim]
    steps = [math.hypot(*column) for column in columns.T.tolist()]
    if is_sheared(affine):
        order = np.argsort(steps, kind="stable")
        steps = np.abs(np.diag(np.linalg.qr(columns[:, order], mode="r")))[np.argsort(order)].tolist()
    return tuple(steps)


def checked_spacing(spacing: Any, ndim: int) -> tuple[float, ...]:
    """`spacing` as one positive float per axis; a single number serves all axes."""
    try:
        steps = tuple(map(float, spacing)) if np.iterable(spacing) else (float(spacing),) * ndim
    except (TypeError, ValueError):
        steps = ()
    if len(steps) != ndim or not all(0 < step < math.inf for step in steps):
        raise ValueError(f"spacing={spacing!r} must be {ndim} positive numbers, one per spatial axis in array order")
    if min(steps) < 1 / _MAX_STEP or max(steps) > min(_MAX_STEP, _MAX_ANISOTROPY * min(steps)):
        raise ValueError(
            f"spacing={spacing!r} is out of range; give steps from {1 / _MAX_STEP:g} to {_MAX_STEP:g}, in one unit and "
            f"within a factor of {_MAX_ANISOTROPY:g} of each other"
        )
    return steps


def is_affine(matrix: np.ndarray) -> bool:
    """Whether `matrix` is a finite, invertible 4 × 4 map of points."""
    if matrix.shape != (4, 4):
        return False
    (a, b, c, x), (d, e, f, y), (g, h, i, z), last = matrix.tolist()
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return last == [0, 0, 0, 1] and determinant != 0 and math.isfinite(determinant + x + y + z)


def _checked_affine(affine: Any) -> np.ndarray:
    matrix = np.array(affine, float)
    if not is_affine(matrix):
        raise ValueError(f"affine={matrix.tolist()} must be a finite, invertible 4×4 matrix ending in (0, 0, 0, 1)")
    return matrix


def default_axes(shape: tuple[int, ...], spacing: Any = None) -> tuple[Axis, ...]:
    """The axes of an array that does not name them, as `Image` describes."""
    if np.iterable(spacing):
        has_channels = len(shape) == len(tuple(spacing)) + 1
    else:
        has_channels = len(shape) == 4 or (len(shape) == 3 and shape[-1] in (3, 4))
    axes: tuple[Any, ...] = ("space",) * (len(shape) - has_channels) + ("channel",) * has_channels
    return axes


def _checked_axes(axes: tuple[Axis, ...], shape: tuple[int, ...]) -> tuple[Axis, ...]:
    space, time, channel = axes.count("space"), axes.count("time"), axes.count("channel")
    if not (len(shape) == len(axes) == space + time + channel and 1 <= space <= 3 and time <= 1 and channel <= 1):
        raise ValueError(
            f"axes={axes} does not fit data of shape {tuple(shape)}; name each axis, with one to three of 'space' "
            "and at most one each of 'time' and 'channel'"
        )
    return axes


def _coordinates(points: Any, count: int) -> np.ndarray:
    array = np.asarray(points, float)
    if array.shape[-1:] != (count,):
        raise ValueError(f"points={points!r} needs {count} coordinates per point")
    return array

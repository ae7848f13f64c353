"""The door of `track`: a checked sequence that hands out one frame at a time."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from rimline.image import PIXELS, UNNAMED_UNIT, Axis, Grid, Image, checked_spacing
from rimline.scene import Scene, as_count, as_scene

_READ_WHOLE = 2**22  # values; a lazy frame up to this size is read at once, and of a larger one only windows


class _Plane:
    """One frame of a Zarr or Dask array, unread."""

    chunks = None  # marks it as lazy

    def __init__(self, stack: Any, index: int) -> None:
        self._stack, self._index = stack, index
        self.shape, self.dtype, self.ndim = tuple(stack.shape[1:]), stack.dtype, len(stack.shape) - 1

    def __getitem__(self, window: Any) -> np.ndarray:
        return np.asarray(self._stack[self._index, *(window if isinstance(window, tuple) else (window,))])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self._stack[self._index], dtype)


class Frames:
    """2D scenes along the first axis. `grid` is 3D if they are slices."""

    def __init__(self, frames: Any, at: Any, spacing: Any, valid: Any) -> None:
        image = frames.sequence().calibrated(at) if isinstance(frames, Image) else _as_image(frames, spacing)
        if spacing is not None:
            unit = UNNAMED_UNIT if image.unit == PIXELS else image.unit
            image = replace(image, spacing=checked_spacing(spacing, len(image.shape)), unit=unit)
        self.grid, self.interval = image.grid, image.frame_interval
        self.through = "slices" if len(self.grid.shape) == 3 else "time"
        self._data, self._valid = image.data, None if valid is None else _as_stack(valid)
        shape = tuple(image.data.shape[:3])
        if self._valid is not None and tuple(self._valid.shape) not in (shape, shape[1:]):
            raise ValueError(f"valid has shape {tuple(self._valid.shape)}; it must be {shape[1:]} or {shape}")
        self._geometry = replace(image, data=np.broadcast_to(False, image.data.shape))

    def __len__(self) -> int:
        return int(self._data.shape[0])

    def index(self, frame: Any, name: str) -> int:
        """A frame's number, counted from the start."""
        return as_count(frame, name, -len(self), len(self) - 1) % len(self)

    def kept(self, index: int) -> Scene:
        """A frame as a result may keep it, without holding a lazy stack in memory."""
        valid = self._valid if self._valid is None or self._valid.ndim == 2 else _frame(self._valid, index)
        return replace(as_scene(_frame(self._data, index), 2, valid=valid), grid=self._grid(index))

    def scenes(self, index: int) -> tuple[Scene, Scene]:
        """A frame to work on, and the same frame to keep."""
        kept = self.kept(index)
        if isinstance(kept.data, _Plane) and math.prod(kept.data.shape) <= _READ_WHOLE:
            return replace(kept, data=np.asarray(kept.data)), kept
        return kept, kept

    def _grid(self, index: int) -> Grid:
        image = self._geometry
        return (image.select(slice=index, axis=0) if self.through == "slices" else image.select(frame=index)).grid


def _frame(stack: Any, index: int) -> Any:
    return stack[index] if isinstance(stack, np.ndarray) else _Plane(stack, index)


def _as_stack(value: Any) -> Any:
    return value if hasattr(value, "chunks") and not hasattr(value, "dims") else np.asanyarray(value)


def _as_image(frames: Any, spacing: Any) -> Image:
    try:
        data = _as_stack(frames)
    except ValueError:
        raise ValueError("frames differ in shape; crop or pad them to one size") from None
    if data.ndim not in (3, 4) or 0 in data.shape:
        raise ValueError(f"frames has shape {data.shape}; expected (frames, rows, cols), then at most a channel axis")
    axes: tuple[Axis, ...] = ("space" if np.size(spacing) == 3 else "time", "space", "space", "channel")
    return Image(data, axes[: data.ndim])

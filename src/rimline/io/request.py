"""What every image reader shares: from a header and the caller's choices to an `Image`, reading no more than that."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rimline.image import PIXELS, Axis, Image, ScaleRegion, Source, is_sheared
from rimline.io.guards import FileError, check_complete

#: One entry per axis of the file: a position, or `ALL`.
Index = tuple[Any, ...]
ALL = slice(None)
# Smaller files are read at once: that is as quick, and leaves no file open.
_MAP_BYTES = 2**23
_RANK = {"time": 0, "space": 1, "channel": 2}
# A folder can hold hundreds of series; a message cannot.
_MAX_LISTED = 24
_NO_DEPTH = "The file does not give the distance between slices, so lengths are in pixels."
_SHEARED = "The axes are not at right angles: areas and volumes are exact, but oblique lengths are approximate."


class Header(NamedTuple):
    """What a file says of its pixels, with axes in the file's own order. `series` is set where there was a choice.

    A stack whose slices lie an unknown distance apart has a `spacing` for its rows and columns only.
    """

    shape: tuple[int, ...]
    axes: tuple[Axis, ...]
    spacing: tuple[float, ...] | None = None
    unit: str = PIXELS
    affine: np.ndarray | None = None
    frame_interval: float | None = None
    regions: tuple[ScaleRegion, ...] = ()
    order: str = "C"
    inverted: bool = False
    notes: tuple[str, ...] = ()
    series: int | None = None


class Request(NamedTuple):
    """The arguments of `read`."""

    path: Path
    series: int | str | None = None
    slice: int | None = None
    frame: int | None = None
    channel: int | None = None
    axis: int | None = None

    def choose_series(self, labels: Sequence[str], names: Sequence[Sequence[str]] = ()) -> int:
        """The position of the series asked for, by its position or by one of its `names`."""
        wanted = str(0 if self.series is None and len(labels) == 1 else self.series)
        matches = [i for i in range(len(labels)) if str(i) == wanted]
        matches = matches or [i for i, known in enumerate(names) if wanted.lower() in map(str.lower, known)]
        if len(matches) == 1:
            return matches[0]
        listed = "; ".join(f"{i}: {' '.join(label.split())}" for i, label in enumerate(labels[:_MAX_LISTED]))
        listed += f"; and so on to {len(labels) - 1}" if len(labels) > _MAX_LISTED else ""
        asked = "" if self.series is None else f"series={self.series!r} does not name one series: "
        raise FileError(f"{asked}{self.path} holds {len(labels)} series; choose a series from {listed}")

    def image(self, header: Header, fetch: Callable[[Index], np.ndarray]) -> Image:
        """The chosen part of the file. `fetch(index)` reads what `array[index]` would be."""
        if 0 in header.shape or not header.shape:
            raise FileError(f"{self.path} holds no pixels: its shape is {header.shape}")
        if self.series is not None and header.series is None:
            self.choose_series(["the only one"])
        index = _without_unit_axes(header)
        if self.slice is self.frame is self.channel is self.axis is None:
            return self._assemble(header, index, _arranged(header, index, fetch(index)))
        hollow = np.broadcast_to(False, header.shape)[index]
        try:
            chosen = self._assemble(header, index, _arranged(header, index, hollow)).select(*self[2:])
        except (ValueError, TypeError) as error:
            raise FileError(str(error)) from None
        source = chosen.source
        assert source is not None
        index = _with_selection(header, index, source)
        changes: dict[str, Any] = {"data": _arranged(header, index, fetch(index))}
        if _NO_DEPTH in source.notes and source.kept == (1, 2):
            changes |= {"spacing": header.spacing, "unit": header.unit, "source": replace(source, notes=header.notes)}
        return replace(chosen, **changes)

    def _assemble(self, header: Header, index: Index, data: np.ndarray) -> Image:
        space = [at for at, axis in zip(index, header.axes, strict=True) if axis == "space"]
        kept = tuple(i for i, at in enumerate(space) if at is ALL)
        axes = sorted((axis for at, axis in zip(index, header.axes, strict=True) if at is ALL), key=_RANK.__getitem__)
        spacing, affine, notes = header.spacing, header.affine, header.notes
        if spacing and len(spacing) < len(space) and kept != (1, 2):
            spacing, notes = None, (*notes, _NO_DEPTH)
        elif spacing:
            spacing = tuple(spacing[i - len(space)] for i in kept)
        if affine is not None and len(kept) < len(space):
            affine = affine[:, [*kept, *(i for i in range(4) if i not in kept)]]
        if affine is not None and len(kept) == 3 and is_sheared(affine):
            notes = (*notes, _SHEARED)
        selection = {} if header.series is None else {"series": header.series}
        path = str(self.path.absolute())
        source = Source(path, selection, *header[:2], kept, header.order, header.inverted, notes, header.spacing)
        unit = header.unit if spacing or affine is not None else PIXELS
        interval = header.frame_interval if "time" in axes else None
        return Image(data, tuple(axes), spacing, unit, affine, source, interval, header.regions)


def raw_array(path: Path, offset: int, shape: Sequence[int], dtype: Any, order: Any = "C") -> np.ndarray:
    """Uncompressed pixels in a file; memory-mapped if they are many."""
    count = math.prod(shape)
    size = count * np.dtype(dtype).itemsize
    check_complete(path, offset + size, path.stat().st_size)
    if size >= _MAP_BYTES:
        return np.memmap(path, dtype, "r", offset, tuple(shape), order)
    return np.fromfile(str(path), dtype, count, offset=offset).reshape(shape, order=order)


def inflated(packed: bytes, size: int) -> np.ndarray | None:
    """The bytes in one gzip stream of exactly `size`, twice as fast as by zlib; None for any other stream."""
    import imagecodecs

    if int.from_bytes(packed[-4:], "little") != size:
        return None
    return np.frombuffer(imagecodecs.gzip_decode(packed, out=np.empty(size, np.uint8).data), np.uint8)


def indexed_shape(shape: Sequence[int], index: Index) -> list[int]:
    return [n for n, at in zip(shape, index, strict=True) if at is ALL]


def positive(value: Any) -> float | None:
    """A header's value as a positive, finite number, or None if it is anything else."""
    try:
        return float(value) if 0 < float(value) < math.inf else None
    except (TypeError, ValueError):
        return None


def _without_unit_axes(header: Header) -> Index:
    """The index that drops axes of length 1, but leaves at least a 2D image."""
    index: list[Any] = [0 if n == 1 and axis != "space" else ALL for n, axis in zip(*header[:2], strict=True)]
    space = [i for i, axis in enumerate(header.axes) if axis == "space"]
    thin = [i for i in space if header.shape[i] == 1]
    if len(space) == 3 and thin:
        index[thin[-1 if header.order == "F" else 0]] = 0
    return tuple(index)


def _with_selection(header: Header, index: Index, source: Source) -> Index:
    chosen = list(index)
    space = [i for i, axis in enumerate(header.axes) if axis == "space"]
    if "slice" in source.selection:
        chosen[space[source.selection.get("axis", source.slice_axis)]] = source.selection["slice"]
    for word, axis in ("frame", "time"), ("channel", "channel"):
        if word in source.selection:
            chosen[header.axes.index(axis)] = source.selection[word]
    return tuple(chosen)


def _arranged(header: Header, index: Index, data: np.ndarray) -> np.ndarray:
    """`data` with time first and channels last."""
    ranks = [_RANK[axis] for at, axis in zip(index, header.axes, strict=True) if at is ALL]
    if not data.dtype.isnative and not isinstance(data, np.memmap):
        data = data.astype(data.dtype.newbyteorder("="))
    return data.transpose(sorted(range(len(ranks)), key=ranks.__getitem__))

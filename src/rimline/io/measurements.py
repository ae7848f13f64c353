"""A result's measurements as plain values, and as the flat rows of a table."""

import math
import os
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from rimline.image import PIXELS
from rimline.io import forms
from rimline.io.tables import write_table
from rimline.records import Record

# A class's column is the singular of the list that `Classes.measurements` gives.
_PER_CLASS = {"counts": "pixels", "proportions": "proportion", "means": "mean", "stds": "std", "families": "family"}
_SIZES = {1: "length", 2: "area", 3: "volume"}


def plain(value: Any) -> Any:
    """`value` as what strict JSON holds: arrays become lists, and NaN becomes None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Record):
        value = value.stored_fields()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def measurements_of(result: Any) -> Any:
    """The plain measurements of a result or a bare spline, or a list of them."""
    if isinstance(result, list | tuple):
        return [measurements_of(one) for one in result]
    if hasattr(result, "measurements"):
        return plain(result.measurements())
    enclosed = {"area": result.area, "centroid": result.centroid} if result.closed and result.area else {}
    return plain({"length": result.length, **enclosed, "unit": PIXELS})


def measurement_rows(result: Any) -> list[dict[str, Any]]:
    """One flat row for each object, slice, frame or class. Coordinates are array indices."""
    rows = []
    wholes = result if isinstance(result, list | tuple) else [result]
    totals: list[Any] = [measurements_of(one) if forms.is_track(one) else {} for one in wholes]
    for part in forms.parts_of(result):
        whole = wholes[part.number - 1]
        place = {"object": part.number if isinstance(result, list | tuple) else None}
        place |= {"slice": part.slice, "frame": part.frame}
        known = {word: at for word, at in place.items() if at is not None}
        measured = measurements_of(part.result)
        if forms.is_track(whole):
            measured = _in_track(measured, whole, part.frame or 0, totals[part.number - 1])
        elif forms.is_front(part.result):
            measured |= {name: value for name, value in _of_mask(part.result).items() if name not in measured}
        every = _class_rows(measured, part.result.labels.ndim) if forms.is_classes(part.result) else [measured]
        rows += [known | _flat(one) for one in every]
    return rows


def write(result: Any, path: Path) -> None:
    rows = measurement_rows(result)
    write_table(path, rows, None if rows else ["object"])


def _in_track(measured: dict[str, Any], track: Any, frame: int, total: dict[str, Any]) -> dict[str, Any]:
    """A frame's measurements with its time, or a slice's with the whole volume. A lost object has no area, not 0."""
    if measured["status"] == "lost":
        measured = {name: value if isinstance(value, str) else None for name, value in measured.items()}
    if "volume" in total:
        return measured | {"track_volume": total["volume"], "track_volume_std": total["volume_std"]}
    return {"seconds": frame * track.frame_interval} | measured if track.frame_interval else measured


def _of_mask(result: Any) -> dict[str, Any]:
    """The axes of the ellipse or ellipsoid with the mask's moments and, while the image is at hand, its intensities."""
    mask, spacing = result.mask, np.array(result.grid.spacing)
    if not (count := np.count_nonzero(mask)):
        return {}
    moments = np.zeros((mask.ndim, mask.ndim))
    for a, b in combinations(range(mask.ndim), 2):
        share = mask.sum(axis=tuple({*range(mask.ndim)} - {a, b})) / count
        places: Any = np.nonzero(share)
        moments[[[a], [b]], [a, b]] = np.cov(places, aweights=share[places], ddof=0)
    moments += np.eye(mask.ndim) / 12  # each pixel's own extent
    lengths = 2 * np.sqrt((mask.ndim + 2) * np.linalg.eigvalsh(moments * np.outer(spacing, spacing)))
    measured = {"major_axis": lengths[-1], "minor_axis": lengths[0]}
    if mask.ndim == 3:
        measured["middle_axis"] = lengths[1]
    if (scene := result.scene) is not None:
        values = scene.raw()[mask if scene.valid is None else mask & np.asarray(scene.valid, bool)]
        if len(values := values[np.isfinite(values).all(axis=1)]):
            shares = values.astype(float)
            unit = np.maximum(np.abs(shares).max(axis=0), np.finfo(float).tiny)  # keeps squares finite
            shares /= unit
            measured |= {"inside_mean": shares.mean(axis=0) * unit, "inside_std": shares.std(axis=0) * unit}
    return plain(measured)


def _class_rows(measured: dict[str, Any], ndim: int) -> list[dict[str, Any]]:
    columns = {"sizes": _SIZES[ndim]} | _PER_CLASS
    shared = {name: measured[name] for name in ("status", "unit")}
    return [
        {"class": label} | {column: measured[name][label] for name, column in columns.items()} | shared
        for label in range(measured["classes"])
    ]


def _flat(measured: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Lists and named parts spread over columns. Curves and values by number, such as by order, are left out."""
    row: dict[str, Any] = {}
    for name, value in measured.items():
        if isinstance(value, dict):
            row |= _flat({k: v for k, v in value.items() if not k.isdigit()}, f"{prefix}{name}_")
        elif not isinstance(value, list):
            if value is not None or name != "centroid":
                row[prefix + name] = value
        elif len(value) == 1 and not isinstance(value[0], list | dict):
            row[prefix + name] = value[0]
        elif not any(isinstance(item, list | dict) for item in value):
            ends = ("row", "col") if name == "centroid" and len(value) == 2 else range(len(value))
            row |= {f"{prefix}{name}_{end}": item for end, item in zip(ends, value, strict=True)}
    return row

"""A small view of a result as inline SVG, for a contact sheet. Matplotlib would take longer than the solver."""

import base64
import io
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rimline.plot.colours import CLICK, CURVE, NO_IMAGE, START, series
from rimline.plot.kinds import kind_of
from rimline.plot.planes import Plane, Window, edges_of, frame_plane, fullest, rings_of

#: The colours of the result's boundary and of the reference's.
FOUND, REFERENCE = CURVE, START
# Pixels along a side, JPEG quality and polygon tolerance: ten thousand thumbnails still make a page that opens.
_STORED, _QUALITY, _TOLERANCE = 160, 70, 0.1
# Up to twice as many pixels are read, since averaging them calms noise, which JPEG stores badly.
_SIDE = 2 * _STORED
_MAX_POINTS = 500


def thumbnail(result: Any, reference: np.ndarray | None = None) -> str:
    """The object's surroundings with its boundary, and that of a `reference` mask on the same grid."""
    kind = kind_of(result)
    if kind == "fit":
        return _fit(result)
    if kind == "track":  # the frame whose area is least certain
        index = min(range(len(result)), key=lambda i: (not result[i].curve, _sureness(result[i])))
        reference = reference if reference is None or reference.ndim == 2 else reference[index]
        return _outlines(frame_plane(result, index), [result[index]], reference)
    if kind in ("outline", "outlines"):
        outlines = result if kind == "outlines" else [result]
        return _outlines(Plane.of(outlines[0]), outlines, reference) if outlines else ""
    plane = Plane.of(result)
    if len(plane.shape) == 1:
        return ""
    if kind == "classes":
        window = plane.whole(_SIDE)
        palette = np.array([list(bytes.fromhex(c[1:])) for c in (*map(series, range(result.classes)), NO_IMAGE)])
        return _svg(plane, window, palette.astype(np.uint8)[plane.cut(result.labels, window)], "", reference)
    if plane.across is not None:
        plane = replace(plane, index=fullest(result.mask, plane.across))
    window = plane.around([_corners(plane, result.mask), _corners(plane, reference)], _SIDE)
    marks = _path(rings_of(plane.cut(result.mask, window), window), FOUND)
    return _svg(plane, window, plane.shades(window), marks, reference)


def _outlines(plane: Plane, outlines: list[Any], reference: np.ndarray | None) -> str:
    polygons = [found.curve.polygon(_TOLERANCE) for found in outlines if found.curve]
    clicks = [np.reshape(found.options["at"], (-1, 2)) for found in outlines if found.options.get("at")]
    is_wide = not polygons and not plane.is_huge
    window = plane.whole(_SIDE) if is_wide else plane.around([*polygons, *clicks, _corners(plane, reference)], _SIDE)
    dots = _path(np.concatenate(clicks)[:, None], CLICK, 5) if clicks and len(polygons) < 2 else ""
    return _svg(plane, window, plane.shades(window), _path(polygons, FOUND) + dots, reference)


def _sureness(found: Any) -> float:
    """Without a curve, the clicked frame comes first."""
    return -found.area_std / found.area if found.curve else -bool(found.options.get("at"))


def _fit(fit: Any) -> str:
    points = fit.points[:: len(fit.points) // _MAX_POINTS + 1]
    curve = fit.curve.sample(_MAX_POINTS)
    curve = curve if fit.curve.closed else np.vstack([curve, curve[::-1]])
    low, high = fit.points.min(axis=0), fit.points.max(axis=0)
    middle, scale = (low + high) / 2, 0.85 * _SIDE / (high - low).max()
    marks = _path((points[:, None] - middle) * scale, CLICK, 2) + _path([(curve - middle) * scale], FOUND)
    return f'<svg viewBox="{-_SIDE / 2} {-_SIDE / 2} {_SIDE} {_SIDE}">{marks}</svg>'


def _corners(plane: Plane, mask: np.ndarray | None) -> np.ndarray | None:
    """Two corners of the box around a mask's part in the plane."""
    if mask is None:
        return None
    part = plane.cut(mask, (slice(None), slice(None)))
    rows, cols = np.flatnonzero(part.any(axis=1)), np.flatnonzero(part.any(axis=0))
    return np.array([(rows[0], cols[0]), (rows[-1], cols[-1])]) if len(rows) else None


def _svg(plane: Plane, window: Window, shades: np.ndarray | None, marks: str, reference: np.ndarray | None) -> str:
    from PIL import Image

    left, right, bottom, top = edges_of(window)
    if reference is not None:
        marks = _path(rings_of(plane.cut(reference, window), window), REFERENCE) + marks
    if shades is not None:
        content = io.BytesIO()
        size = min(shades.shape[1], _STORED), min(shades.shape[0], _STORED)
        Image.fromarray(shades).resize(size, Image.Resampling.BILINEAR).save(content, "jpeg", quality=_QUALITY)
        place = f'x="{left}" y="{top}" width="{right - left}" height="{bottom - top}" preserveAspectRatio="none"'
        marks = f'<image {place} href="data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}"/>{marks}'
    stretch = plane.spacing[0] / plane.spacing[1]
    view = f"{left} {top * stretch:.7g} {right - left} {(bottom - top) * stretch:.7g}"
    return f'<svg viewBox="{view}"><g transform="scale(1 {stretch:.7g})">{marks}</g></svg>'


def _path(polygons: Iterable[np.ndarray], colour: str, width: float = 1.5) -> str:
    """Closed polygons of (row, col); one of a single point is a dot."""
    moves = "".join(map(_moves, polygons))
    style = 'fill="none" stroke-linecap="round" stroke-linejoin="round" vector-effect="non-scaling-stroke"'
    return f'<path d="{moves}" stroke="{colour}" stroke-width="{width}" transform="scale(.1)" {style}/>'


def _moves(ring: np.ndarray) -> str:
    """A polygon in few characters: whole tenths of a pixel, each step from the last point, and equal steps as one."""
    points = np.rint(10 * ring[:, ::-1]).astype(int)
    if len(points) > 2:
        points = points[np.concatenate([[True], np.diff(points, 2, axis=0).any(axis=1), [True]])]
    steps = " ".join(map(str, np.diff(points, axis=0).ravel().tolist())).replace(" -", "-")
    return f"M{points[0, 0]} {points[0, 1]}l{steps or '0 0'}Z"

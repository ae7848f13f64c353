"""The picture of an `Outline`: where it lies, a close view with its error band, and the search over k."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rimline.plot import panels
from rimline.plot.colours import ALTERNATIVE, CONTROL, CURVE, START
from rimline.plot.orders import draw_description_lengths
from rimline.plot.planes import Plane
from rimline.plot.words import summary

#: Standard deviations to each side that hold 95% of a normal distribution.
BAND = 1.96
_BAND_POINTS = 400
# The whole image gets a panel of its own if the close view shows less than this share of it.
_CLOSE = 0.5


def compose(page: Figure, found: Any, image: Any) -> None:
    plane = Plane.of(found, image)
    window = plane.around(_extent(found)) if found.curve else plane.widest(_extent(found))
    shown = math.prod(side.stop - side.start for side in window) / math.prod(plane.shape)
    has_overview = shown < _CLOSE and not plane.is_huge and plane.scene is not None
    row = panels.panels(page, has_overview + 1 + bool(found.description_lengths))
    if has_overview:
        draw(row.pop(0), found, image)
    close = row.pop(0)
    panels.show(close, plane, window)
    if found.curve:
        _details(close, found)
    panels.hints(close, found.options)
    if row:
        draw_description_lengths(row.pop(), found)
    lines = dict(summary(found))
    panels.heading(page, found.grid, f"area {lines['area']}, {found.status}" if found.curve else found.status)
    panels.legend(page, close)


def draw(axes: Axes, found: Any, image: Any) -> None:
    plane = Plane.of(found, image)
    panels.show(axes, plane, plane.widest(_extent(found)))
    if found.curve:
        panels.rings(axes, [found.curve.polygon(panels.TOLERANCE)], CURVE)
    else:
        panels.hints(axes, found.options)


def band(axes: Axes, found: Any) -> None:
    """Draw the curve within its 95% band."""
    curve = found.curve
    if len(found.deviations):
        points = curve.sample(_BAND_POINTS)
        reach = BAND * found.uncertainty(_BAND_POINTS)[:, None] * curve.normals(_BAND_POINTS)
        outer, inner = (np.vstack([side, side[:1]]) for side in (points + reach, points - reach))
        rows, cols = np.vstack([outer, inner[::-1]]).T
        axes.fill(cols, rows, color=CURVE, alpha=0.3, linewidth=0, label="95% band")
    panels.rings(axes, [curve.polygon(panels.TOLERANCE)], CURVE, label="curve", zorder=3)


def _details(axes: Axes, found: Any) -> None:
    band(axes, found)
    rows, cols = found.curve.control_points.T
    axes.plot(cols, rows, "o", color=CONTROL, markersize=4.5, markeredgewidth=0, label="control points", zorder=4)
    panels.rings(axes, [found.curve.control_points], CONTROL, 0.5, alpha=0.7)
    if found.start is not None:
        panels.rings(axes, [found.start], START, 1.0, linestyles="dashed", label="start")
    others = (other.curve.polygon(panels.TOLERANCE) for other in found.alternatives if other.curve)
    panels.rings(axes, others, ALTERNATIVE, 1.0, linestyles="dotted", label="alternatives")


def _extent(found: Any) -> list[Any]:
    """The points that a close view must hold."""
    curve = [found.curve.control_points] if found.curve else []
    return [*curve, found.start, *(found.options.get(name) for name in ("at", "avoid", "box"))]

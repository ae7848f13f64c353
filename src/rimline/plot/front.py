"""The picture of a `Front`: its contours in 2D, and three planes through a volume."""

from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rimline.plot import panels
from rimline.plot.colours import ALTERNATIVE, CURVE, START
from rimline.plot.planes import Plane, fullest, rings_of
from rimline.plot.words import summary


def compose(page: Figure, front: Any, image: Any) -> None:
    if front.ndim == 2:
        axes = page.subplots()
        draw(axes, front, image)
        panels.fit_page(page, axes, 1.5 * panels.PANEL)
        others = (contour for other in front.alternatives for contour in other.contours)
        panels.rings(axes, others, ALTERNATIVE, 1.0, linestyles="dotted", label="alternatives", zorder=1.5)
        panels.hints(axes, front.options)
        if (start := front.options.get("start")) is not None:
            panels.rings(axes, [start], START, 1.0, linestyles="dashed", label="start")
        panels.legend(page, axes)
    else:
        plane = Plane.of(front, image)
        for across, axes in enumerate(panels.panels(page, 3)):
            _section(axes, front, replace(plane, across=across, index=fullest(front.mask, across)))
    size = "area" if front.ndim == 2 else "volume"
    panels.heading(page, front.grid, f"{size} {dict(summary(front))[size]}, {front.status}")


def draw(axes: Axes, front: Any, image: Any) -> None:
    plane = Plane.of(front, image)
    if plane.across is None:
        panels.show(axes, plane, plane.widest(front.contours))
        panels.rings(axes, front.contours, CURVE, label="front")
    else:
        _section(axes, front, replace(plane, index=fullest(front.mask, plane.across)))


def _section(axes: Axes, front: Any, plane: Plane) -> None:
    window = plane.whole()
    panels.show(axes, plane, window)
    panels.rings(axes, rings_of(plane.cut(front.mask, window), window), CURVE)
    axes.set_title(plane.place)

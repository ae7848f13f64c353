"""The picture of several outlines in one image, numbered from 1 as in their label image."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from rimline.plot import panels
from rimline.plot.colours import AVOID, series
from rimline.plot.planes import Plane
from rimline.plot.words import counted

# More numbers than this hide the objects.
_MAX_NUMBERED = 150


def compose(page: Figure, outlines: Any, image: Any) -> None:
    axes = page.subplots()
    draw(axes, outlines, image)
    if outlines:
        panels.fit_page(page, axes, 2 * panels.PANEL)
    panels.heading(page, outlines[0].grid if outlines else None, f"objects: {counted(one.status for one in outlines)}")
    panels.legend(page, axes)


def draw(axes: Axes, outlines: Any, image: Any) -> None:
    if not outlines:
        axes.set_axis_off()
        return
    plane = Plane.of(outlines[0], image)
    found = {number: one.curve for number, one in enumerate(outlines, start=1) if one.curve}
    missed = [np.ravel(one.options["at"])[:2] for one in outlines if not one.curve and one.options.get("at")]
    polygons = [curve.polygon(panels.TOLERANCE) for curve in found.values()]
    panels.show(axes, plane, plane.widest([*polygons, *missed]))
    is_sparse = len(outlines) <= _MAX_NUMBERED
    panels.rings(axes, polygons, [series(number - 1) for number in found], 1.5 if is_sparse else 0.8)
    if missed:
        axes.plot(*np.transpose(missed)[::-1], "x", color=AVOID, label="nothing found")
    halo = [withStroke(linewidth=2, foreground="black")]
    for number, curve in found.items() if is_sparse else ():
        row, col = curve.centroid
        axes.text(col, row, str(number), color="white", size=8, ha="center", va="center", path_effects=halo)

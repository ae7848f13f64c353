"""The picture of a `Fit` or a bare `Spline`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rimline.plot import panels
from rimline.plot.colours import CHOSEN, INK
from rimline.plot.orders import draw_description_lengths

# More points than this only blacken the picture.
_MAX_POINTS = 5000
_POINTS_PER_SPAN = 32


def compose(page: Figure, result: Any, image: Any) -> None:
    row = panels.panels(page, 2 if hasattr(result, "curve") else 1)
    draw(row[0], result, image)
    page.legend(loc="outside lower center", ncols=3, fontsize="small")
    if hasattr(result, "curve"):
        draw_description_lengths(row[1], result)
        text = f"{len(result.points)} points, {result.n_control_points} control points"
        panels.heading(page, None, f"{text}, residual std {result.residual_std:.3g}")


def draw(axes: Axes, result: Any, image: Any) -> None:
    curve = getattr(result, "curve", result)
    if image is not None:
        axes.imshow(np.asarray(image), cmap="gray", origin="upper")
    if result is not curve:
        rows, cols = result.points[:: len(result.points) // _MAX_POINTS + 1].T
        axes.plot(cols, rows, ".", color="0.55", markersize=3, label="points")
    along = np.linspace(curve.breaks[:-1], curve.breaks[1:], _POINTS_PER_SPAN, axis=1).ravel()
    axes.plot(*curve(along).T[::-1], color=INK, label="curve")
    control = np.vstack([curve.control_points, curve.control_points[: int(curve.closed)]])
    axes.plot(*control.T[::-1], "o-", color=CHOSEN, linewidth=0.5, markersize=4, label="control points")
    axes.set(xlabel="col", ylabel="row")
    axes.set_aspect(1, adjustable="datalim" if image is None else "box")
    axes.yaxis.set_inverted(True)

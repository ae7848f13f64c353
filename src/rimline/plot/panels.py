"""What all pictures are made of: an image behind, curves and points in front, and labels."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from rimline.plot.colours import AVOID, CLICK, NO_IMAGE
from rimline.plot.planes import Plane, Window, edges_of

#: The side of a panel, in inches.
PANEL = 4.2
#: Pixels that a drawn polygon may stray from its curve.
TOLERANCE = 0.02
# A file's name is cut to this many characters, and a page is at least this share of its width high.
_MAX_NAME, _FLATTEST = 60, 0.3


def show(axes: Axes, plane: Plane, window: Window, levels: np.ndarray | None = None) -> None:
    """Show a window of the image, true to its spacing, with row 0 at the top."""
    left, right, bottom, top = edges = edges_of(window)
    if (shades := plane.shades(window, levels)) is not None:
        axes.imshow(shades, cmap="gray", vmin=0, vmax=255, extent=edges, origin="upper", interpolation="antialiased")
    axes.set(xlim=(left, right), ylim=(bottom, top), facecolor=NO_IMAGE, ylabel=plane.names[0], xlabel=plane.names[1])
    axes.set_aspect(plane.spacing[0] / plane.spacing[1])
    axes.ticklabel_format(useOffset=False, style="plain")


def rings(axes: Axes, polygons: Iterable[Any], colour: Any, width: float = 1.5, **style: Any) -> None:
    """Draw closed polygons of (row, col)."""
    lines = [np.concatenate([polygon, polygon[:1]])[:, ::-1] for polygon in map(np.asarray, polygons)]
    if lines:
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, **style), autolim=False)


def hints(axes: Axes, options: Any) -> None:
    """Mark the points inside and outside, and the box."""
    for name, marker, colour in (("at", "P", CLICK), ("avoid", "X", AVOID)):
        if options.get(name) is not None:
            rows, cols = np.reshape(options[name], (-1, 2)).T
            axes.plot(cols, rows, marker, color=colour, markeredgecolor="black", markersize=8, label=name)
    if options.get("box") is not None:
        top, left, bottom, right = np.ravel(options["box"])
        rings(axes, [[(top, left), (top, right), (bottom, right), (bottom, left)]], CLICK, 1.0, label="box")


def panels(page: Figure, columns: int) -> list[Axes]:
    """A row of square panels, with room for a title and a legend."""
    page.set_size_inches(PANEL * columns + 0.4, PANEL + 0.8)
    return list(page.subplots(1, columns, squeeze=False)[0])


def fit_page(page: Figure, axes: Axes, width: float) -> None:
    """Shape a page of one panel like the image in it."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    tallness = (bottom - top) / (right - left) * float(axes.get_aspect())
    page.set_size_inches(width, width * np.clip(tallness, _FLATTEST, 1) + 0.5)


def heading(page: Figure, grid: Any, text: str) -> None:
    """Put the name of the image's file, the part of it that was chosen, and `text` at the top."""
    source = grid and grid.source
    if source:
        chosen = (f"{word} {source.selection[word]}" for word in ("slice", "frame") if word in source.selection)
        name = "".join(c if c.isprintable() else "?" for c in Path(source.path).name[-_MAX_NAME:])
        text = f"{', '.join([name, *chosen])}: {text}"
    page.suptitle(text, parse_math=False, usetex=False, wrap=False)


def legend(page: Figure, axes: Axes) -> None:
    """Explain the marks of one panel, under the picture and on a ground that shows light colours."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        style: dict[str, Any] = {"facecolor": NO_IMAGE, "labelcolor": "white", "framealpha": 1, "fontsize": "small"}
        page.legend(handles, labels, loc="outside lower center", ncols=min(len(labels), 8), **style)

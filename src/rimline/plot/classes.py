"""The picture of `Classes`: the labels, and each class's fitted densities over its histograms."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rimline.plot import panels
from rimline.plot.colours import NO_IMAGE, series
from rimline.plot.orders import draw_description_lengths
from rimline.plot.planes import Plane, edges_of

# Small graphs fill rows of this many, each this high in inches. Beyond the most, only the first channels get one.
_COLUMNS, _ROW_HEIGHT, _MAX_GRAPHS = 6, 1.7, 48
_MAX_SIGNAL_POINTS = 5000


def compose(page: Figure, classes: Any, image: Any) -> None:
    graphs = _graphs(classes)
    each = len(graphs) // classes.classes
    columns = min(len(graphs), each * max(_COLUMNS // each, 1))
    rows = -(-len(graphs) // columns)
    page.set_size_inches(3 * panels.PANEL, panels.PANEL + rows * _ROW_HEIGHT + 0.5)
    whole = page.add_gridspec(2, 1, height_ratios=[panels.PANEL, rows * _ROW_HEIGHT])
    plane = Plane.of(classes, image)
    has_image, has_search = plane.scene is not None and len(plane.shape) == 2, len(classes.description_lengths) > 1
    top = [page.add_subplot(place) for place in whole[0].subgridspec(1, has_image + 1 + has_search)]  # type: ignore[attr-defined]
    if has_image:
        panels.show(top[0], plane, plane.whole())
        top.pop(0).set_title(plane.place)
    draw(top.pop(0), classes, image)
    if has_search:
        draw_description_lengths(top.pop(), classes)
    places = whole[1].subgridspec(rows, columns)
    for index, graph in enumerate(graphs):
        _density(page.add_subplot(places[index]), *graph)
    panels.heading(page, classes.grid, f"{classes.classes} class{'es' * (classes.classes > 1)}, {classes.status}")


def draw(axes: Axes, classes: Any, image: Any) -> None:
    plane = Plane.of(classes, image)
    if len(plane.shape) == 1:
        _signal(axes, classes, plane)
        return
    window = plane.whole()
    panels.show(axes, Plane(plane.grid, None, plane.across, plane.index), window)
    colours = _palette(classes)[plane.cut(classes.labels, window)]
    axes.imshow(colours, extent=edges_of(window), origin="upper", aspect=axes.get_aspect(), interpolation="antialiased")
    axes.set_title(f"labels, {plane.place}" if plane.place else "labels")


def _signal(axes: Axes, classes: Any, plane: Plane) -> None:
    shown = slice(0, len(classes.labels), len(classes.labels) // _MAX_SIGNAL_POINTS + 1)
    labels = classes.labels[shown]
    values = labels if plane.scene is None else plane.scene.raw((shown,))[:, 0]
    axes.scatter(range(shown.start, shown.stop, shown.step), values, s=6, c=_palette(classes)[labels])
    axes.set(xlabel="index", ylabel="label" if plane.scene is None else "channel 0", title="labels")


def _palette(classes: Any) -> np.ndarray:
    """The colour of each label; the last is that of −1."""
    return np.array([to_rgb(colour) for colour in (*map(series, range(classes.classes)), NO_IMAGE)])


def _graphs(classes: Any) -> list[tuple[int, Any, str]]:
    """Each class's channels and, where there are several, its independent components: (label, histogram, title)."""
    graphs = []
    for label, families in enumerate(classes.families):
        if len(families) == 1:
            own = [(classes.histograms[label][0], families[0])]
        else:
            own = [(histogram, f"channel {c}") for c, histogram in enumerate(classes.histograms[label])]
            own += zip(classes.component_histograms[label], (f"{family} component" for family in families), strict=True)
        graphs += [(label, *graph) for graph in own[: max(_MAX_GRAPHS // classes.classes, 1)]]
    return graphs


def _density(axes: Axes, label: int, histogram: Any, title: str) -> None:
    axes.stairs(histogram.observed, histogram.edges, fill=True, color=series(label))
    axes.plot(histogram.centres, histogram.fitted, color="black", linewidth=1.2)
    axes.set_title(f"class {label}: {title}", fontsize="small")
    axes.set_yticks([])
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.tick_params(labelsize="small")
    axes.spines[["left", "top", "right"]].set_visible(False)

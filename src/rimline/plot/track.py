"""The picture of a `Track`: some of its frames, and the area against time or position, with its errors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rimline.plot import panels
from rimline.plot.colours import AVOID, CHOSEN, INK
from rimline.plot.outline import BAND, band
from rimline.plot.planes import frame_plane
from rimline.plot.words import power, summary

_SHOWN_FRAMES = 6


def compose(page: Figure, track: Any, image: Any) -> None:
    found, clicked = np.flatnonzero(track.found), _clicked(track)
    spread = np.linspace(0, len(found) - 1, min(_SHOWN_FRAMES, len(found))).round().astype(int)
    shown = found[spread].tolist() or [clicked]
    page.set_size_inches(3 * panels.PANEL, 1.5 * panels.PANEL)
    places = page.add_gridspec(2, len(shown), height_ratios=[2, 3])
    first = frame_plane(track, clicked, image)
    window = first.around([track[index].curve.bounds for index in found])
    levels = first.levels(window)  # the same for all frames, so that a change of brightness shows
    for column, index in enumerate(shown):
        axes = page.add_subplot(places[0, column])
        panels.show(axes, frame_plane(track, index, image), window, levels)
        if track[index].curve:
            band(axes, track[index])
        axes.set(xticks=[], yticks=[], xlabel="", ylabel="", title=f"{_step(track)} {index}")
    draw(page.add_subplot(places[1, :]), track, image)
    lines = dict(summary(track))
    volume = f"volume {lines['volume']}, " if "volume" in lines else ""
    panels.heading(page, track.grid, f"{volume}{track.status} ({lines[_step(track) + 's']})")


def draw(axes: Axes, track: Any, image: Any) -> None:
    along, areas, errors = track.positions, track.areas, BAND * track.area_stds
    axes.plot(along, areas, ".-", color=INK, label="area")
    axes.fill_between(
        along, np.maximum(areas - errors, 0), areas + errors, color=INK, alpha=0.2, lw=0, label="95% band"
    )
    axes.axvline(along[_clicked(track)], color=CHOSEN, linestyle="dotted", label=f"clicked {_step(track)}")
    if (lost := np.isnan(areas)).any():
        axes.plot(
            along[lost], np.full(lost.sum(), 0.03), "x", c=AVOID, transform=axes.get_xaxis_transform(), label="lost"
        )
    quantity = "time" if track.through == "time" else "position"
    across = "frame" if track.position_unit == "frame" else f"{quantity} ({track.position_unit})"
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(f"area ({power(track.unit, 2)})", parse_math=False)
    axes.grid(alpha=0.25)
    axes.legend(fontsize="small")


def _clicked(track: Any) -> int:
    return int(track.options.get("frame", 0))


def _step(track: Any) -> str:
    return "frame" if track.through == "time" else "slice"

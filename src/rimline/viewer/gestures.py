"""The mouse on napari's canvas. A drag that does not begin on a control point still pans."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rimline.viewer.tool import Tool

# On the screen, in pixels: how near a press must be to a control point, and how far a click may slip.
_GRIP, _SLIP = 8, 4
_LEFT, _RIGHT = 1, 2
# Control is Meta on a Mac, and many window managers keep Alt for themselves.
_OUTSIDE_KEYS = ("Control", "Meta", "Alt")


def on_press(tool: Tool, event: Any) -> Iterator[None]:
    """napari steps this generator with each move, and last with the release. `event` changes as it does."""
    active = tool.viewer.layers.selection.active
    if not tool.session or event.button not in (_LEFT, _RIGHT) or getattr(active, "mode", "pan_zoom") != "pan_zoom":
        return
    is_flat, pressed = tool.viewer.dims.ndisplay == 2, tuple(event.pos)
    plane, point = tool.locate(event.position)
    inside = "Shift" in event.modifiers
    outside = event.button == _RIGHT or any(key in event.modifiers for key in _OUTSIDE_KEYS)
    handle = _handle_at(tool, event) if is_flat and not (inside or outside) else None
    item, moved = tool.session.state.item, False
    event.handled = handle is not None
    yield
    while event.type == "mouse_move":
        moved = moved or math.dist(event.pos, pressed) > _SLIP
        if handle is not None and tool.drawing and item:
            event.handled = True
            if moved:
                tool.drawing.show_drag(item, plane, handle, tool.locate(event.position)[1])
        yield
    moved = moved or math.dist(event.pos, pressed) > _SLIP
    if handle is not None and tool.drawing and tool.drawing.guides and (moved or tool.drawing.guides.pinned[handle]):
        target = tool.locate(event.position)[1] if moved else None
        tool.run("Refitting", lambda session, _: session.drag(plane, handle, target))
    elif moved:
        return
    elif not is_flat:
        tool.said.emit("Clicks work in the 2D view. Ctrl+Y goes back to it.", False)
    elif inside or outside:
        tool.run("Correcting", lambda session, progress: session.add_point(plane, point, not outside, progress))
    else:
        tool.run("Outlining", lambda session, _: session.click(plane, point))


def _handle_at(tool: Tool, event: Any) -> int | None:
    """The control point under the mouse. While work is under way, those on show may be about to change."""
    if not tool.drawing or not tool.drawing.guides or tool.worker.job:
        return None
    shown = [axis - len(event.position) for axis in event.dims_displayed]
    world = np.array([tool.layer.data_to_world(handle) for handle in tool.drawing.guides.handles])
    distances = np.linalg.norm(world[:, shown] - np.take(event.position, shown), axis=1) * event.camera_zoom
    return int(distances.argmin()) if distances.min() <= _GRIP else None

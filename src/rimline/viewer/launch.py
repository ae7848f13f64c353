"""`rimline view`: napari, with an image and the panel."""

import os
import sys
from pathlib import Path
from typing import Any

from rimline.image import Image
from rimline.io import read
from rimline.viewer import saved
from rimline.viewer.session import Session


def view(path: str | Path | None = None, **selection: Any) -> None:
    """Open an image, or a saved result with its image, and return when the window closes.

    `selection` takes the keywords of `read`.
    """
    image, results = opened(path, **selection) if path is not None else (None, [])
    if not has_display():
        raise OSError("there is no display to open a window on; use a desktop, or `rimline outline` without one")
    import napari

    open_window(image, results)
    napari.run()


def has_display() -> bool:
    """Qt ends the whole process if it finds none."""
    return sys.platform != "linux" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def opened(path: str | Path, **selection: Any) -> tuple[Image, list[Any]]:
    """The image of a file and, if it is a saved JSON, its results. A file that cannot be shown raises here."""
    if not saved.is_saved(path):
        return Session(read(path, **selection)).image, []
    if selection:
        raise ValueError(f"{path} names its own image, so leave out {' and '.join(selection)}")
    results = saved.load_results(path)
    image = saved.image_behind(results, path)
    for result in results:
        saved.place_of(image, result)
    return image, results


def open_window(image: Image | None = None, results: list[Any] | None = None) -> Any:
    """Show napari with the panel in it, and return the panel."""
    import napari

    from rimline.viewer.panel import Panel

    viewer = napari.Viewer(title="rimline")
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel, name="rimline", area="right", add_vertical_stretch=False)
    if image is not None:
        panel.tool.show_image(image, results or [])
    return panel

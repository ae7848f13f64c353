"""Join a napari viewer to the session of one of its image layers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Image as ImageLayer
from qtpy.QtCore import QObject, QTimer, Signal

from rimline.image import Image
from rimline.viewer import layers, places, saved
from rimline.viewer.drawing import Drawing
from rimline.viewer.launch import opened
from rimline.viewer.places import Place
from rimline.viewer.progress import Progress
from rimline.viewer.session import Session
from rimline.viewer.worker import Worker

# Work belongs to its image layer, and so outlives a panel that is closed.
_sessions: WeakKeyDictionary[Any, Session] = WeakKeyDictionary()
_GEOMETRY_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units", "data")
_SETTLE_MS = 120  # after the last turn of the wheel, before all lines are given a new width


class Tool(QObject):
    """`layer`, `session` and `drawing` are those of the image in use, or None."""

    changed = Signal()
    moved = Signal()
    said = Signal(str, bool)

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer, self.worker = viewer, Worker()
        self.layer: Any = None
        self.session: Session | None = None
        self.drawing: Drawing | None = None
        self._drawings: dict[Any, Drawing] = {}
        self._seen: list[Any] = []
        self._settled = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settled.timeout.connect(self._on_settled)
        self.worker.finished.connect(self._on_finished)
        self._links = [
            (viewer.layers.events.inserted, self._on_layers),
            (viewer.layers.events.removed, self._on_layers),
            (viewer.dims.events.point, self._on_moved),
            (viewer.dims.events.order, self._on_moved),
            (viewer.dims.events.ndisplay, self._on_display),
            (viewer.scene.camera.events.zoom, self._on_zoom),
        ]

    def start(self) -> None:
        for event, callback in self._links:
            event.connect(callback)
        if self.layer not in self.images:
            self._use_any()

    def stop(self) -> None:
        for event, callback in self._links:
            event.disconnect(callback)

    @property
    def images(self) -> list[Any]:
        return [layer for layer in self.viewer.layers if isinstance(layer, ImageLayer)]

    @property
    def plane(self) -> Place | None:
        """The plane of the image that is on show; in 3D, the one that would be."""
        return None if self.session is None else self.locate(self.viewer.dims.point)[0]

    def locate(self, world: Any) -> tuple[Place, tuple[float, ...]]:
        """The plane on show, and a point of the world within it."""
        extra = self.viewer.dims.ndim - self.layer.ndim
        axes = [axis - extra for axis in self.viewer.dims.order if axis >= extra][-2:]
        position = np.asarray(self.layer.world_to_data(world))
        plane = Place.through(position.tolist(), axes)
        return plane, tuple(position[plane.axes].tolist())

    def use(self, layer: Any) -> None:
        """Work on this image layer from now on."""
        if self.drawing and self.layer in self.viewer.layers:
            self.drawing.show_guides(None, None)
        for name in _GEOMETRY_EVENTS if self.layer is not None else ():
            getattr(self.layer.events, name).disconnect(self._on_geometry)
        self.layer, self.session, self.drawing, self._seen = layer, None, None, self.images
        if layer is not None:
            for name in _GEOMETRY_EVENTS:
                getattr(layer.events, name).connect(self._on_geometry)
            self._on_geometry()
        self.changed.emit()

    def run(self, label: str, command: Callable[[Session, Progress], Any], then: Any = None) -> None:
        """Queue a command for the session that is in use now."""
        if (session := self.session) is None:
            self.said.emit("Open an image first.", True)
        else:
            self.worker.run(label, lambda progress: command(session, progress), then)

    def open(self, path: str | Path) -> None:
        """Show an image file, or add saved results: to the image in use, unless they name another file."""
        session = self.session

        def read(_: Progress) -> Any:
            if session and saved.is_saved(path) and saved.belong_to(session.image, results := saved.load_results(path)):
                return session.restore(results)
            return opened(path)

        self.worker.run(
            "Opening", read, lambda got: self._reveal(got) if isinstance(got, str) else self.show_image(*got)
        )

    def show_image(self, image: Image, results: list[Any]) -> str:
        added = [self.viewer.add_image(data, **settings) for data, settings, _ in layers.layers_of(image)]
        self.use(added[0])
        self.viewer.reset_view()
        if results:
            self.run("Opening", lambda session, _: session.restore(results), self._reveal)
        return " ".join(image.notes)

    def select(self, index: int) -> None:
        self.run("Selecting", lambda session, _: session.select(index), self._reveal)

    def set_movie(self, is_movie: bool) -> None:
        """Say whether the first of three axes is time."""
        self.layer.metadata[layers.IS_MOVIE] = is_movie
        self._on_geometry()

    def _reveal(self, message: Any) -> Any:
        """Go to a plane that shows the selected object."""
        item, plane = self.session and self.session.state.item, self.plane
        if not item or not plane or (plane in item.outlines and item.outlines[plane].curve):
            return message
        shown = np.concatenate([item.clicks("at"), *item.rings[:1], item.place.lift(np.zeros(len(item.place.axes)))])
        if not (item.kind == "classes" and item.place.holds(plane)):
            if item.outlines:
                self._turn_to(next(iter(item.outlines)).axes)
            dims = self.viewer.dims
            dims.set_point(range(dims.ndim - self.layer.ndim, dims.ndim), self.layer.data_to_world(shown[0]))
        return message

    def _turn_to(self, axes: list[int]) -> None:
        dims = self.viewer.dims
        shown = [axis + dims.ndim - self.layer.ndim for axis in axes]
        if set(dims.order[-2:]) != set(shown):
            dims.order = (*(axis for axis in range(dims.ndim) if axis not in shown), *shown)

    def _use_any(self) -> None:
        active = self.viewer.layers.selection.active
        self.use(active if active in self.images else next(reversed(self.images), None))

    def _on_geometry(self) -> None:
        layer = self.layer
        try:
            image = layers.image_of(layer)
        except ValueError as error:
            self.session = self.drawing = None
            self.said.emit(str(error), True)
            return
        if layer not in self._drawings:
            self._drawings[layer] = Drawing(self.viewer, layer)
        self.drawing, self.session = self._drawings[layer], _sessions.get(layer)
        if self.session and self.session.fits(image):
            self.drawing.prepare()
            self.drawing.follow_image()
            self.run("Measuring", lambda session, _: session.recalibrate(image))
            return
        self.drawing.remove()
        self.session = _sessions[layer] = Session(image)
        if places.slice_axis(image) is not None:
            self._turn_to(places.usual_axes(image))
        self.drawing.prepare()
        self.said.emit(" ".join(image.notes), False)
        self.changed.emit()

    def _on_finished(self, message: str, failed: bool) -> None:
        self.said.emit(message, failed)
        self.changed.emit()
        if self.session and self.drawing and self.layer in self.viewer.layers:
            self.drawing.show(self.session.state, self.plane)

    def _on_layers(self, event: Any) -> None:
        if isinstance(event.value, ImageLayer):
            QTimer.singleShot(0, self._on_images)  # napari must finish with this layer before we add or remove ours

    def _on_images(self) -> None:
        for layer in [layer for layer in self._drawings if layer not in self.viewer.layers]:
            self._drawings.pop(layer).remove()
        if new := [layer for layer in self.images if layer not in self._seen]:
            self.use(new[0])  # it now covers the one in use
        elif self.layer not in self.images:
            self._use_any()
        self.changed.emit()

    def _on_moved(self) -> None:
        if self.session and self.drawing and self.layer in self.viewer.layers and self.session.state.item:
            self.drawing.show_guides(self.session.state.item, self.plane)
            self.moved.emit()

    def _on_display(self) -> None:
        for drawing in self._drawings.values():
            drawing.follow_display()

    def _on_zoom(self) -> None:
        self._settled.start()

    def _on_settled(self) -> None:
        for drawing in self._drawings.values():
            drawing.follow_zoom()

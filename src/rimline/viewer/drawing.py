"""Keep ordinary napari layers in step with a session."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Labels, Points, Shapes, Surface
from napari.utils import Colormap, DirectLabelColormap
from napari.utils.colormaps.standardize_color import transform_color

from rimline.plot import colours
from rimline.viewer.edits import Point
from rimline.viewer.guides import Guides, guides_of, while_dragged
from rimline.viewer.items import Item
from rimline.viewer.layers import geometry_like, pixel_sides
from rimline.viewer.places import Place
from rimline.viewer.session import State

# The key, in the metadata of our layers, of the image layer that they belong to.
_OWNER = "rimline_owner"
# On the screen, in pixels.
_LINE, _MARKERS = 2.0, np.array([5.0, 9.0])
_MARKER_SHARE = 0.3  # of the gap between control points, so that they do not bury a small object
_BAND_OPACITY, _LABELS_OPACITY = 0.3, 0.45
_CLEAR = np.zeros(4)
_CLICK, _AVOID, _PINNED, _FREE = transform_color([colours.CLICK, colours.AVOID, colours.CONTROL, colours.START])


class Drawing:
    """The layers over one image layer. The session holds the truth, so a layer that is deleted comes back."""

    def __init__(self, viewer: Any, image_layer: Any) -> None:
        self._viewer, self._image = viewer, image_layer
        self._layers: dict[Any, Any] = {}
        self._owners: list[Item] = []  # of each shape
        self._guided: tuple[Item | None, Any] | None = None, None
        self._side = 1.0
        self.guides: Guides | None = None
        for layer in list(viewer.layers):
            if layer.metadata.get(_OWNER) == image_layer.unique_id:  # left by a panel that was closed
                viewer.layers.remove(layer)
        self.follow_image()

    @property
    def outlines(self) -> Any:
        """The Shapes layer."""
        return self._layers.get("outlines")

    def prepare(self) -> None:
        """Make the layers that the first click needs; that takes napari longer than a click may."""
        self._band()
        self._shapes()
        self._points()

    def show(self, state: State, plane: Place | None) -> None:
        self._show_outlines(state.items)
        self._show_volumes(state.items)
        self.show_guides(state.item, plane)

    def show_guides(self, item: Item | None, plane: Place | None) -> None:
        """The user's points, and the control points and error band of the item's outline in `plane`."""
        found = item.outlines.get(plane) if item and plane else None
        if self._guided != (item, found):
            self._guided = item, found
            self.guides = guides_of(found, plane) if plane and found and found.curve else None
            self._draw_guides(item, self.guides)

    def show_drag(self, item: Item, plane: Place, handle: int, point: Point) -> None:
        """Where a drag has taken a control point and the curve so far."""
        self._guided = None
        self._draw_guides(item, while_dragged(item.outlines[plane], plane, handle, point, _LINE * self._screen_pixel()))

    def _draw_guides(self, item: Item | None, guides: Guides | None) -> None:
        band, points, nothing = self._band(), self._points(), np.empty((0, self._image.ndim))
        if guides or len(band.vertices) > 1:
            _set_quietly(band, guides.band if guides else self._no_band())
        inside, outside = (item.clicks(name) if item else nothing for name in ("at", "avoid"))
        handles, held = guides[:2] if guides else (nothing, ())
        faces = [_PINNED if one else _FREE for one in held] + [_CLICK] * len(inside) + [_AVOID] * len(outside)
        _set_quietly(points, np.concatenate([handles, inside, outside]))
        if faces:
            points.set_view_slice()  # napari leaves that of a hidden layer stale, and then fails to colour it
            points.face_color = np.array(faces)
            gaps = np.linalg.norm(handles - np.roll(handles, 1, axis=0), axis=1)
            least, most = _MARKERS * self._screen_pixel()
            points.size = max(_MARKER_SHARE * gaps.mean(), least) if guides else most

    def follow_image(self) -> None:
        """Lay all layers on the image again, after it was moved or scaled."""
        self._side = float(pixel_sides(self._image)[-2:].mean())
        for key, layer in self._layers.items():
            for name, value in self._geometry(key).items():
                setattr(layer, name, value)

    def follow_zoom(self) -> None:
        """Keep lines thin, so that a close look shows where they run within a pixel."""
        if (shapes := self.outlines) is not None and shapes.nshapes:
            shapes.edge_width = _LINE * self._screen_pixel()
            shapes.refresh(thumbnail=False, extent=False)

    def follow_display(self) -> None:
        """In 3D a front shows as a surface, and in 2D as its labels. Editing is for 2D."""
        flat = self._viewer.dims.ndisplay == 2
        for key, layer in self._layers.items():
            if key in ("band", "points") or (isinstance(key, tuple) and key[0].is_solid):
                layer.visible = flat != (key[1] == "surface")

    def add_labels(self, labels: np.ndarray) -> None:
        """A Labels layer that is the user's own from now on."""
        self._append(Labels(labels, name="labels", **geometry_like(self._image)))

    def remove(self) -> None:
        for key in list(self._layers):
            self._drop(key)

    def _show_outlines(self, items: tuple[Item, ...]) -> None:
        shapes, wanted = self._shapes(), set(items)
        if shapes.nshapes != len(self._owners):  # changed behind our back
            shapes.data, self._owners = [], []
        with shapes.block_thumbnail_update():
            if stale := [i for i, owner in enumerate(self._owners) if owner not in wanted]:
                shapes.remove(stale)
                self._owners = [owner for owner in self._owners if owner in wanted]
            drawn = set(self._owners)
            if new := [(item, ring) for item in items if item not in drawn for ring in item.rings]:
                shapes.add(
                    [ring for _, ring in new],
                    shape_type="polygon",
                    edge_width=_LINE * self._screen_pixel(),
                    edge_color=[item.colour for item, _ in new],
                    face_color=_CLEAR,
                )
                self._owners += [item for item, _ in new]
        shapes.editable = False  # napari's own tools would change the picture but not the measurements

    def _show_volumes(self, items: tuple[Item, ...]) -> None:
        for key in [key for key in self._layers if isinstance(key, tuple) and key[0] not in items]:
            self._drop(key)
        for number, item in enumerate(items, 1):
            if item.kind == "classes":
                self._layer((item, "labels"), "classes", self._classes)
            elif item.is_solid:
                self._layer((item, "labels"), f"object {number}", self._mask)
                self._layer((item, "surface"), f"surface {number}", self._surface)

    def _classes(self, item: Item, **common: Any) -> Any:
        """Label 0 is napari's background, so class c is label c + 1."""
        palette = {c + 1: colours.series(c) for c in range(item.result.classes)}
        return self._labels(item, (item.result.labels + 1).astype(np.uint8), palette, common)

    def _mask(self, item: Item, **common: Any) -> Any:
        layer = self._labels(item, item.result.mask.astype(np.uint8), {1: item.colour}, common)
        layer.visible = self._viewer.dims.ndisplay == 2
        return layer

    def _labels(self, item: Item, labels: np.ndarray, palette: dict[Any, str], common: dict[str, Any]) -> Any:
        colormap = DirectLabelColormap(color_dict={**palette, None: "transparent"})
        in_frame = labels[(None,) * (self._image.ndim - labels.ndim)]
        layer = Labels(in_frame, colormap=colormap, opacity=_LABELS_OPACITY, **common)
        layer.editable = False
        return layer

    def _surface(self, item: Item, **common: Any) -> Any:
        mesh, visible = item.result.mesh, self._viewer.dims.ndisplay == 3
        data = item.place.lift(mesh.vertices), np.array(mesh.faces)
        return Surface(data, colormap=_plain(item.colour), shading="smooth", visible=visible, **common)

    def _shapes(self) -> Any:
        return self._layer("outlines", "outlines", lambda **common: Shapes(ndim=self._image.ndim, opacity=1, **common))

    def _band(self) -> Any:
        def band(**common: Any) -> Any:
            look = {"shading": "none", "blending": "translucent_no_depth", "opacity": _BAND_OPACITY}
            return Surface(self._no_band(), colormap=_plain(colours.CURVE), contrast_limits=(0, 1), **look, **common)

        return self._layer("band", "error band", band)

    def _no_band(self) -> tuple[np.ndarray, np.ndarray]:
        """A triangle with no area, since a surface cannot be empty."""
        return np.zeros((1, self._image.ndim)), np.zeros((1, 3), int)

    def _points(self) -> Any:
        def points(**common: Any) -> Any:
            look = {"canvas_size_limits": (0, _MARKERS[1]), "border_width": 0}
            return Points(ndim=self._image.ndim, blending="translucent_no_depth", **look, **common)

        layer = self._layer("points", "points", points)
        layer.editable = False
        return layer

    def _layer(self, key: Any, name: str, make: Callable[..., Any]) -> Any:
        if (layer := self._layers.get(key)) is None or layer not in self._viewer.layers:
            item = key[:1] if isinstance(key, tuple) else ()
            layer = make(*item, name=name, metadata={_OWNER: self._image.unique_id}, **self._geometry(key))
            self._layers[key] = layer
            self._append(layer)
        return layer

    def _geometry(self, key: Any) -> dict[str, Any]:
        in_frame = isinstance(key, tuple) and key[1] == "labels"
        return geometry_like(self._image, [at or 0 for at in key[0].place.index] if in_frame else None)

    def _append(self, layer: Any) -> None:
        """Add a layer, and leave the keys and the layer controls with the image."""
        self._viewer.add_layer(layer)
        if self._image in self._viewer.layers:
            self._viewer.layers.selection.active = self._image

    def _drop(self, key: Any) -> None:
        if (layer := self._layers.pop(key)) in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _screen_pixel(self) -> float:
        """In pixels of the image."""
        return float(1 / (self._viewer.scene.camera.zoom * self._side))


def _set_quietly(layer: Any, data: Any) -> None:
    """Redraw a layer of guides without napari working out the range of its sliders anew, which is slow."""
    with layer.events.data.blocker():
        layer.data = data


def _plain(colour: str) -> Colormap:
    return Colormap([colour, colour], name=colour)

"""GeoJSON as QuPath has it: (x, y) in pixels with their corners on integers, and later rings as holes."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rimline.io.shapes import Polygon, Shape, as_valid, from_xy


def shapes_in(document: Any) -> list[Shape]:
    return [_shape(geometry, number) for number, geometry in enumerate(_geometries(document), start=1)]


def write(shapes: list[Shape], path: Path) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": _geometry(shape),
            "properties": {"objectType": "annotation", "name": shape.name},
        }
        for shape in shapes
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features}, separators=(",", ":"), allow_nan=False)
    path.write_bytes(text.encode())


def _geometry(shape: Shape) -> dict[str, Any]:
    if shape.closed:
        # A curve that was fitted to bare points may cross itself.
        polygons = [_rings(shape, polygon) for polygon in (shape.polygons if shape.grid else as_valid(shape.polygons))]
        kind, coordinates = ("Polygon", polygons[0]) if len(polygons) == 1 else ("MultiPolygon", polygons)
    else:
        kind, coordinates = "LineString", shape.to_xy(shape.polygons[0][0]).tolist()
    plane = {"plane": {"c": -1, "z": shape.slice or 0, "t": shape.frame or 0}} if shape.slice or shape.frame else {}
    return {"type": kind, "coordinates": coordinates, **plane}


def _rings(shape: Shape, polygon: Polygon) -> list[Any]:
    """Closed rings: the outline anticlockwise in (x, y) and the holes clockwise, as RFC 7946 asks."""
    rings = []
    for i, ring in enumerate(polygon):
        xy = shape.to_xy(np.concatenate([ring, ring[:1]]))
        x, y = (xy - xy[0]).T
        anticlockwise = x[:-1] @ y[1:] > y[:-1] @ x[1:]
        rings.append((xy if anticlockwise == (i == 0) else xy[::-1]).tolist())
    return rings


def _geometries(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict) and "coordinates" in node:
        yield node
    elif isinstance(node, dict):
        for key in ("features", "geometry", "geometries"):
            yield from _geometries(node.get(key))
    elif isinstance(node, list):
        for item in node:
            yield from _geometries(item)


def _shape(geometry: dict[str, Any], number: int) -> Shape:
    kind, coordinates = geometry["type"], geometry["coordinates"]
    closed = kind.endswith("Polygon")
    polygons = {"MultiPolygon": coordinates, "Polygon": [coordinates], "MultiLineString": [coordinates]}
    rings = tuple(tuple(from_xy(ring, closed=closed) for ring in p) for p in polygons.get(kind, [[coordinates]]))
    plane = geometry.get("plane", {})
    return Shape(rings, closed, number, plane.get("z", 0), plane.get("t", 0))

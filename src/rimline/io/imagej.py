"""ImageJ's ROI and ROI set. Areas have pixel corners on integers; lines and points have pixel centres there."""

import zipfile
from pathlib import Path

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from rimline.io.guards import check_complete, check_size, complaints
from rimline.io.shapes import Shape, from_xy

_AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED, ROI_TYPE.RECT, ROI_TYPE.OVAL)
_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a composite's path
_HEADER_BYTES = 64
_SECOND_HEADER = slice(60, 64)  # where the first header says that the second starts
# ImageJ reads sub-pixel coordinates only from version 222 on.
_VERSION = 228
# Coordinates are stored as float32, which beyond this cannot tell neighbouring pixels apart.
_MAX_COORDINATE = 2**24
# An oval of radius 500 then strays from its polygon by 0.01 px.
_OVAL_POINTS = 512


def read(path: Path) -> list[Shape]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if m.filename.lower().endswith(".roi") and "/._" not in m.filename]
            check_size(path, [sum(member.file_size for member in members)], 1)
            contents = [archive.read(member) for member in members]
    else:
        contents = [path.read_bytes()]
    for content in contents:
        if content.startswith(b"Iout"):  # the position in the stack comes last
            check_complete(path, int.from_bytes(content[_SECOND_HEADER], "big") + _HEADER_BYTES, len(content))
    with complaints("roifile"):
        return [_shape(ImagejRoi.frombytes(content), i) for i, content in enumerate(contents, start=1)]


def write(shapes: list[Shape], path: Path) -> None:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            for roi in map(_roi, shapes):
                archive.writestr(zipfile.ZipInfo(f"{roi.name}.roi"), roi.tobytes())  # undated, so always the same
    elif len(shapes) == 1:
        path.write_bytes(_roi(shapes[0]).tobytes())
    else:
        raise ValueError(f"a .roi file holds one contour, but there are {len(shapes)}; use .zip for a ROI set")


def _roi(shape: Shape) -> ImagejRoi:
    rings = [shape.to_xy(ring, 0.5 if shape.closed else 0.0) for ring in shape.rings()]
    places = [f"{word} {at}" for word, at in (("slice", shape.slice), ("frame", shape.frame)) if at is not None]
    points = np.concatenate(rings)
    if np.abs(points).max() > _MAX_COORDINATE:
        raise ValueError(f"ImageJ cannot hold coordinates above {_MAX_COORDINATE:,}; use .csv, .geojson or .json")
    roi = ImagejRoi.frompoints(points, name=" ".join([shape.name, *places]), **_position(shape))
    roi.version = _VERSION
    roi.roitype = ROI_TYPE.POLYGON if shape.closed else ROI_TYPE.POLYLINE
    if len(rings) > 1:
        roi.multi_coordinates = np.concatenate([_steps(ring) for ring in rings], dtype=np.float32)
        roi.roitype, roi.shape_roi_size, roi.n_coordinates = ROI_TYPE.RECT, len(roi.multi_coordinates), 0
        roi.integer_coordinates = roi.subpixel_coordinates = None
        roi.options = ImagejRoi().options
    return roi


def _steps(ring: np.ndarray) -> np.ndarray:
    steps = np.append(np.column_stack([np.full(len(ring), _LINE), ring]), _CLOSE)
    steps[0] = _MOVE
    return steps


def _position(shape: Shape) -> dict:
    """A plain stack counts its planes; a hyperstack has a channel, a slice and a frame."""
    source = shape.grid.source if shape.grid else None
    channel, layered = None, False
    if source and source.axes:
        # ImageJ shows colours that are stored pixel by pixel as one RGB plane.
        layered = "channel" in source.axes[:-1] and source.sizes("channel") > (1,)
        channel = source.selection.get("channel") if layered else None
    planes = [at for at in (shape.slice, shape.frame, channel) if at is not None]
    if len(planes) > 1 or (layered and planes):
        return {"c": channel, "z": shape.slice, "t": shape.frame}
    return {"position": planes[0] if planes else None}


def _shape(roi: ImagejRoi, number: int) -> Shape:
    closed = roi.roitype in _AREAS
    rings = _oval(roi) if roi.roitype == ROI_TYPE.OVAL else roi.coordinates(multi=True)
    polygon = tuple(from_xy(ring, closed=closed, offset=0.5 if closed else 0.0) for ring in rings)
    z, t = (roi.z_position, roi.t_position) if roi.z_position or roi.t_position else (roi.position, roi.position)
    return Shape((polygon,), closed, number, z - 1 if z else None, t - 1 if t else None)


def _oval(roi: ImagejRoi) -> list[np.ndarray]:
    if roi.subpixelrect:
        corner, size = np.array([roi.xd, roi.yd]), np.array([roi.widthd, roi.heightd])
    else:
        corner, size = np.array([roi.left, roi.top]), np.array([roi.right - roi.left, roi.bottom - roi.top])
    angles = np.linspace(0, 2 * np.pi, _OVAL_POINTS, endpoint=False)
    return [corner + size * (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2]

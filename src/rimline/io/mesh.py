"""Binary STL and PLY in world coordinates."""

from pathlib import Path

import numpy as np

from rimline.image import Grid
from rimline.io.units import in_ascii
from rimline.io.world import FLIP_LPS, affine_of

_STL_HEADER_BYTES = 80
_STL_FACE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
_PLY_FACE = np.dtype([("count", "u1"), ("corners", "<i4", 3)])


def write(mesh: tuple[Grid, np.ndarray, np.ndarray], path: Path) -> None:
    grid, vertices, faces = mesh
    # With no place in the world, x, y and z count up along columns, rows and slices, which ITK calls LPS.
    space, affine = ("LPS", FLIP_LPS @ affine_of(grid)) if grid.affine is None else ("RAS", grid.affine)
    points = (vertices @ affine[:3, :3].T + affine[:3, 3]).astype("<f4")
    faces = faces if np.linalg.det(affine) > 0 else faces[:, ::-1]
    comment = f"rimline SPACE={space} UNIT={' '.join(in_ascii(grid.unit).split())}"  # 3D Slicer reads the space
    with path.open("wb") as file:
        file.writelines((_stl if path.suffix == ".stl" else _ply)(points, faces, comment))


def _stl(points: np.ndarray, faces: np.ndarray, comment: str) -> list:
    records = np.zeros(len(faces), _STL_FACE)
    records["corners"] = corners = points[faces]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    np.divide(normals, lengths, out=records["normal"], where=lengths > 0)
    header = comment.encode().ljust(_STL_HEADER_BYTES)[:_STL_HEADER_BYTES]
    return [header, len(faces).to_bytes(4, "little"), records.tobytes()]


def _ply(points: np.ndarray, faces: np.ndarray, comment: str) -> list:
    records = np.empty(len(faces), _PLY_FACE)
    records["count"], records["corners"] = 3, faces
    lines = ["ply", "format binary_little_endian 1.0", f"comment {comment}", f"element vertex {len(points)}"]
    lines += [f"property float {axis}" for axis in "xyz"]
    lines += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header\n"]
    return ["\n".join(lines).encode(), points.tobytes(), records.tobytes()]

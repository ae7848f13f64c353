"""SVG paths that lie over the image at its size in pixels."""

from pathlib import Path

import numpy as np

from rimline.image import Grid
from rimline.io.shapes import Shape

_STYLE = 'fill="none" fill-rule="evenodd" stroke="#e69f00" stroke-linejoin="round"'
# Around a curve with no image there is a margin of this share of its size.
_MARGIN = 0.05
# A line is this share of the picture's longer side wide, and a curve with no image is drawn that many pixels large.
_LINE_WIDTH = 1 / 400
_BARE_SIZE = 512


def write(drawing: tuple[Grid | None, list[Shape]], path: Path) -> None:
    grid, shapes = drawing
    if grid is not None:
        plane = [n for axis, n in enumerate(grid.shape) if len(grid.shape) == 2 or axis != grid.slice_axis]
        corner, size = np.zeros(2), np.array(plane[::-1], float)
        width, height = size
    else:
        xy = np.concatenate([shape.to_xy(ring) for shape in shapes for ring in shape.rings()] or [np.zeros((1, 2))])
        margin = _MARGIN * (np.ptp(xy, axis=0).max() or 1.0)
        corner, size = xy.min(axis=0) - margin, np.ptp(xy, axis=0) + 2 * margin
        width, height = size * _BARE_SIZE / size.max()
    box = " ".join(f"{x:.12g}" for x in (*corner, *size))
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" viewBox="{box}">',
        f'<g {_STYLE} stroke-width="{size.max() * _LINE_WIDTH:.3g}">',
        *map(_path, shapes),
        "</g>",
        "</svg>\n",
    ]
    path.write_bytes("\n".join(lines).encode())


def _path(shape: Shape) -> str:
    steps = (" L".join(f"{x},{y}" for x, y in shape.to_xy(ring).tolist()) for ring in shape.rings())
    data = " ".join(f"M{step}{' Z' * shape.closed}" for step in steps)
    place = "".join(f' data-{k}="{at}"' for k, at in (("slice", shape.slice), ("frame", shape.frame)) if at is not None)
    return f'<path{place} d="{data}"><title>{shape.name}</title></path>'

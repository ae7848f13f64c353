"""World coordinates for the formats that must have them."""

import numpy as np

from rimline.image import Grid, Image

#: Turns RAS+ into the LPS+ of DICOM and ITK, and back.
FLIP_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


def affine_of(grid: Grid) -> np.ndarray:
    """The grid's affine. With none, the one that ITK assumes: columns along x, rows along y and slices along z."""
    if grid.affine is not None:
        return grid.affine
    ndim = len(grid.shape)
    affine = np.eye(4)
    affine[:ndim, :ndim] = np.diag(grid.spacing)[::-1]
    return FLIP_LPS @ affine


def stored_as(image: Image, order: str) -> tuple[np.ndarray, np.ndarray]:
    """The data and its affine for a file that stores its last ("C") or its first ("F") index fastest.

    An image with a place in the world gets the voxel order of its source file, since ITK-based tools lay a mask over
    an image only if their grids are the same. Any other keeps its axes.
    """
    data, affine, source = image.data, affine_of(image.grid), image.source
    if image.affine is None or source is None or source.order == order:
        return data, affine
    first, ndim = image.axes.index("space"), len(image.shape)
    backwards = list(range(ndim))[::-1]
    moved = [*range(first), *(first + i for i in backwards), *range(first + ndim, data.ndim)]
    return data.transpose(moved), affine[:, [*backwards, *range(ndim, 4)]]

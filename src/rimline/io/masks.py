"""Read a mask image, and lay it on the grid of the image that it belongs to."""

from pathlib import Path

import numpy as np

from rimline.image import Grid, Image
from rimline.io.bitmap import ON_WHITE
from rimline.io.guards import FileError
from rimline.io.reading import read, suffix_of
from rimline.io.world import affine_of

# Two grids are the same if their voxels lie within this share of a voxel of each other; headers hold float32.
_SAME_PLACE = 0.1


def read_mask_image(path: Path, grid: Grid | None) -> np.ndarray:
    """True where the image is not zero, cut and turned to fit `grid`."""
    image = read(path)
    if grid is None:
        return _inside(path, image)
    if image.axes == ("space", "space", "channel") and image.data.shape == grid.shape:
        return image.data != 0  # a volume in a format that does not name its axes
    chosen = grid.source.selection if grid.source else {}
    if "time" in image.axes:
        image = image.select(frame=chosen["frame"]) if "frame" in chosen else image.require(len(image.shape))
    if image.affine is not None and grid.affine is not None:
        if (placed := _placed(path, image, grid)) is not None:
            return placed
        if _has_place(image) and not np.allclose(image.affine, grid.affine, atol=_SAME_PLACE * min(grid.spacing)):
            raise FileError(f"{path} lies on another grid in the world than the image; resample it to the image's")
    if grid.source and "slice" in chosen and image.shape == grid.source.sizes("space"):
        image = image.select(slice=chosen["slice"], axis=chosen.get("axis", grid.source.slice_axis))
    if image.shape != grid.shape:
        raise FileError(f"{path} has the shape {image.shape}, but the image has {grid.shape}; they must be the same")
    return _inside(path, image)


def _inside(path: Path, image: Image) -> np.ndarray:
    data = np.asarray(image.data)
    if ON_WHITE in image.notes:
        data = np.iinfo(data.dtype).max - data
    # JPEG rings around every edge.
    inside = data > data.max() / 2 if suffix_of(path) in (".jpg", ".jpeg") else np.abs(data) > 0
    return inside.any(axis=-1) if "channel" in image.axes else inside


def _has_place(image: Image) -> bool:
    """Whether the affine is more than what a tool writes when it knows of none."""
    affine = affine_of(image.grid)
    return bool(affine[:3, 3].any() or np.count_nonzero(affine[:3, :3]) > 3)


def _placed(path: Path, image: Image, grid: Grid) -> np.ndarray | None:
    """The mask on `grid`, if their voxels coincide in the world and one holds the other; else None."""
    ndim = len(grid.shape)
    mapping = (np.linalg.inv(affine_of(image.grid)) @ affine_of(grid))[:3, [*range(ndim), 3]]
    whole = np.rint(mapping).astype(int)
    steps = np.abs(whole[:, :ndim])
    drift = np.abs(mapping - whole) @ (*grid.shape, 1)
    if drift.max() > _SAME_PLACE or (steps.sum(axis=0) != 1).any() or (steps.sum(axis=1) > 1).any():
        return None
    sizes = (*image.shape, 1)[:3]
    along = np.indices(grid.shape, sparse=True)
    indices = [row[-1] + sum(step * at for step, at in zip(row, along, strict=False) if step) for row in whole]
    covered = [(at >= 0) & (at < n) for at, n in zip(indices, sizes, strict=True)]
    holds = all(np.all(within) for within in covered)
    # A tool may crop a mask to its object, and then says where it lies.
    overlaps = all(np.count_nonzero(w) == n or np.all(w) or not np.ndim(w) for w, n in zip(covered, sizes, strict=True))
    if not holds and not (overlaps and _has_place(image)):
        return None
    clipped = tuple(np.clip(at, 0, n - 1) for at, n in zip(indices, sizes, strict=True))
    return _inside(path, image).reshape(sizes)[clipped] & covered[0] & covered[1] & covered[2]
